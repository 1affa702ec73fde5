import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect } from 'vitest';
import { makeHome } from '../support/home.ts';
import { offline } from '../support/offline.ts';
import { HOSTED_PORT, MODEL_PORT } from './clients.ts';
import { BUNDLES } from './setup.ts';

export const hostedUrl = (name) => `http://127.0.0.1:${HOSTED_PORT}/mcp/${name}`;

/** A throw-away home in which real clients run, with `env` as all of their environment but HOME and PATH. */
export function makeDesk(context) {
  const home = makeHome({ 'project/.keep': '', 'events.jsonl': '' }, context.onTestFinished);
  const log = home.path('events.jsonl');
  const env = {};

  async function dotmcp(...args) {
    const result = await home.dotmcp(args, { env });
    expect(result, `dotmcp ${args.join(' ')}\n${result.stdout}${result.stderr}`).toMatchObject({ code: 0 });
    return result;
  }

  /** Runs the client in a network and a process table of its own, until it exits or the `awaited` servers connect. */
  async function run(client, args, { awaited = [], ...until } = { untilExit: true }) {
    home.write('events.jsonl', '');
    const session = {
      command: [...client.program, ...args],
      log,
      awaited,
      ...until,
      hostedPort: HOSTED_PORT,
      modelPort: MODEL_PORT,
    };
    const [program, ...rest] = offline(
      ...['unshare', '--pid', '--fork', '--mount-proc', '--kill-child'],
      ...[process.execPath, join(BUNDLES, 'session.cjs'), JSON.stringify(session)],
    );
    const { code, stdout, stderr } = await home.run(program, rest, {
      cwd: home.path('project'),
      env: { ...client.env, ...env },
    });
    const events = home
      .read('events.jsonl')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const ofType = (wanted) => events.filter(({ type }) => type === wanted);
    return {
      code,
      output: stripVTControlCharacters(stdout + stderr),
      started: ofType('started').map(({ name }) => name),
      /** What each server saw, by its name. */
      connected: Object.fromEntries(ofType('connected').map((event) => [event.name, event])),
      /** The command lines that matched `watched` when the session ended. */
      processes: ofType('processes').flatMap(({ list }) => list.split('\n').filter(Boolean)),
      firstPrompt: ofType('prompt')[0]?.body,
      prompts: ofType('prompt')
        .map(({ body }) => body)
        .join('\n'),
    };
  }

  return {
    home,
    env,
    dotmcp,
    run,
    /** The registry entry of a command server that records how it was started. */
    command: (name, { args = [], ...fields } = {}) => ({
      name,
      command: process.execPath,
      args: [join(BUNDLES, 'stdio-server.cjs'), log, name, ...args],
      ...fields,
    }),
    hosted: (name, fields = {}) => ({ name, url: hostedUrl(name), ...fields }),
    apply: (client, servers) =>
      dotmcp('apply', '--tools', client.tool, '--registry', home.write('registry.yaml', { mcp_servers: servers })),
    /** Has the client connect, and checks that each of these servers saw a handshake. */
    async connect(client, awaited, { untilPrompt = false, call = undefined, company = undefined } = {}) {
      const options = {
        awaited,
        untilPrompt,
        call,
        company,
        untilExit: client.lists && !untilPrompt,
        attempts: client.attempts,
      };
      const result = await run(client, untilPrompt ? client.prompt : client.connect, options);
      expect(
        awaited.filter((name) => !result.connected[name]),
        result.output,
      ).toEqual([]);
      return result;
    },
  };
}
