// A home whose npm uses a registry of the tests' own, and the sessions that its Claude Code would start.
import { existsSync, readdirSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { makeHome } from './home.ts';
import { stdioClient } from './stdio-client.ts';

export const REGISTRY = '.config/dotmcp/mcp_servers.yaml';
export const LOCK = '.config/dotmcp/mcp_servers.lock';
export const PACKAGES = '.local/state/dotmcp/packages';

export const npx = (name, spec, fields = {}) => ({ name, command: 'npx', args: ['-y', ...[spec].flat()], ...fields });

export const registryOf = (servers) =>
  `dotmcp:\n  tools: [claude]\nmcp_servers:\n${servers.map((server) => `  - ${JSON.stringify(server)}\n`).join('')}`;

export const npmrcFor = (npmRegistry) => `registry=${npmRegistry.url}\naudit=false\nupdate-notifier=false\n`;

/** Adds the helpers below to a home. */
export function withSessions(home) {
  const entry = (name) => home.json('.claude.json').mcpServers[name];

  async function session(name, { command, args, env } = entry(name), options = {}) {
    const client = stdioClient(home.spawn(command, args, { env: { ...env, ...options.env } }));
    expect(await client.initialize()).toHaveProperty('result');
    const call = async (mcpTool, input) => (await client.call(mcpTool, input)).result.structuredContent.value;
    return Object.assign(client, { about: () => call('about'), remember: (note) => call('remember', { note }) });
  }

  async function once(name, work, options = {}) {
    const started = await session(name, undefined, options);
    const result = await work(started);
    await started.close();
    return result;
  }

  const folders = (path) => (existsSync(home.path(path)) ? readdirSync(home.path(path)) : []);
  return Object.assign(home, {
    entry,
    session,
    about: (name, options) => once(name, (started) => started.about(), options),
    remember: (name, note) => once(name, (started) => started.remember(note)),
    setServers: (servers) => home.write(REGISTRY, registryOf(servers)),
    lockedSpecs: (path = LOCK) => Object.keys(home.json(path).trees),
    /** Each as `group/install`, as in sources.json. */
    installs: () =>
      folders(PACKAGES).flatMap((group) =>
        folders(`${PACKAGES}/${group}`).flatMap((name) => (/^[\da-f]{12}/.test(name) ? `${group}/${name}` : [])),
      ),
    async succeeds(...args) {
      const result = await home.dotmcp(args);
      expect(result, result.stderr).toMatchObject({ code: 0 });
      return result;
    },
  });
}

export const lockedHome = (npmRegistry, servers, files = {}, onFinished = onTestFinished) =>
  withSessions(makeHome({ '.npmrc': npmrcFor(npmRegistry), [REGISTRY]: registryOf(servers), ...files }, onFinished));
