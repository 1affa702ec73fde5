import { join } from 'node:path';
import { REGISTRY, registryHome, STATE } from '../../support/registry.ts';
import { stdioClient } from '../../support/stdio-client.ts';

export const SERVER = join(import.meta.dirname, 'server.mjs');
export const CACHE = `${STATE}/openings/a`;

export const namesIn = (reply) => reply.result.tools.map(({ name }) => name);
/** What the scripted server says of itself in answer to a call. */
export const stateIn = (reply) => JSON.parse(reply.result.content[0].text);
export const isChange = ({ method }) => method?.endsWith('/list_changed');

/** A home with one lazy server, `a`. By default that is server.mjs. */
export async function lazyHome(behaviour = {}, fields = {}, files = {}) {
  const home = registryHome([], ['claude'], { 'behaviour.json': behaviour, 'received.jsonl': '', ...files });
  const received = () => home.read('received.jsonl').split('\n').slice(0, -1).map(JSON.parse);

  async function define(more) {
    const server = more.url ? more : { command: process.execPath, args: [SERVER, home.root], ...more };
    home.write(REGISTRY, { dotmcp: { tools: ['claude'] }, mcp_servers: [{ name: 'a', lazy: true, ...server }] });
    await home.ok(['apply']);
  }

  /** Starts the entry as a tool would, with an empty log. It answers each request for roots with `roots`. */
  function start({ roots = [], ...options } = {}) {
    home.write('received.jsonl', '');
    const { command, args } = home.entries('claude').a;
    const client = stdioClient(home.spawn(command, args, options));
    const answerRoots = (from) =>
      client
        .waitFor(({ method }) => method === 'roots/list', from)
        .then((request) => {
          client.send({ id: request.id, result: { roots: roots.map((uri) => ({ uri })) } });
          return answerRoots(client.messages.indexOf(request) + 1);
        });
    answerRoots(0).catch(() => {});
    return client;
  }

  /** A session that has done the handshake, and has the list in `tools`. */
  async function open({ hello = {}, ...options } = {}) {
    const client = start(options);
    client.hello = await client.initialize(hello);
    client.tools = [];
    let cursor: string | undefined;
    do {
      const reply = await client.request('tools/list', { cursor });
      client.tools.push(...namesIn(reply));
      cursor = reply.result.nextCursor;
    } while (cursor);
    return client;
  }

  /** Opens a session and ends it. */
  async function visit(options = {}) {
    const client = await open(options);
    await client.close();
    return { tools: client.tools, started: received().length > 0 };
  }

  await define(fields);
  return {
    home,
    define,
    start,
    open,
    visit,
    received,
    methods: () => received().map(({ method }) => method),
    behave: (next) => home.write('behaviour.json', next),
    starts: async (options) => (await visit(options)).started,
  };
}
