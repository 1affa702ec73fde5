// Usage: server.mjs FOLDER. A stdio server that behaves as FOLDER/behaviour.json says, and logs to FOLDER/received.jsonl.
import { appendFileSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const folder = process.argv[2];
const behaviour = JSON.parse(readFileSync(`${folder}/behaviour.json`, 'utf8'));
const log = (entry) => appendFileSync(`${folder}/received.jsonl`, `${JSON.stringify(entry)}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
let tools = process.env.TOOLSETS?.split(',') ?? behaviour.tools ?? ['one', 'two'];
let roots = [];

log({ method: 'started' });
if (behaviour.crash) {
  console.error(behaviour.crash);
  process.exit(3);
}

function page(cursor = `${process.pid}:0`) {
  const [pid, from] = cursor.split(':').map(Number);
  if (pid !== process.pid) return undefined;
  const end = from + (behaviour.pageSize ?? tools.length);
  const nextCursor = end < tools.length ? `${pid}:${end}` : undefined;
  return { tools: tools.slice(from, end).map((name) => ({ name, inputSchema: { type: 'object' } })), nextCursor };
}

function addTool(name) {
  tools = [...tools, name];
  send({ method: 'notifications/tools/list_changed' });
}

const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion: behaviour.revision ?? protocolVersion,
    capabilities: { tools: {}, resources: {}, logging: {}, experimental: behaviour.experimental },
    serverInfo: { name: 'scripted', version: '1' },
  }),
  ping: () => ({}),
  'logging/setLevel': () => ({}),
  'resources/subscribe': () => ({}),
  'resources/list': () => ({ resources: (behaviour.resources ?? []).map((name) => ({ name, uri: `note:${name}` })) }),
  'tools/list': (params) => page(params?.cursor),
  'tools/call'({ name }) {
    if (name === 'grow') addTool('grown');
    if (name === 'exit') process.stderr.write('Error: out of ink\n', () => process.exit(4));
    else return { content: [{ type: 'text', text: JSON.stringify({ pid: process.pid, roots, tools }) }] };
  },
};

function onInitialized() {
  const { asksRootsAfterMs, addsToolAfterMs, pushes } = behaviour;
  if (asksRootsAfterMs !== undefined) setTimeout(() => send({ id: 0, method: 'roots/list' }), asksRootsAfterMs);
  if (addsToolAfterMs !== undefined) setTimeout(() => addTool('late'), addsToolAfterMs);
  if (pushes) send({ method: pushes });
}

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params, result } = JSON.parse(line);
  log({ method, params });
  if (behaviour.ignores?.includes(method)) return;
  if (method === 'notifications/initialized') onInitialized();
  if (result?.roots) {
    setTimeout(() => {
      roots = result.roots.map(({ uri }) => uri);
    }, 15);
  }
  if (id === undefined || !method) return;
  const answer = behaviour.refuses?.includes(method) ? undefined : RESULTS[method]?.(params);
  const error = RESULTS[method]
    ? { code: -32603, message: 'Not today' }
    : { code: -32601, message: 'Method not found' };
  if (params?.name !== 'exit') send(answer ? { id, result: answer } : { id, error });
});
