// A stdio server whose MCP tools each do one awkward thing. It is written without the SDK, so that it starts quickly and
// can send exact bytes.
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const waiting = new Map();
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const text = (words) => ({ result: { content: [{ type: 'text', text: words }] } });

const CALLS = {
  manual: () => text('read it'),
  echo: ({ text: words }) =>
    words === undefined ? { error: { code: -32602, message: 'Invalid params', data: { at: 'text' } } } : text(words),
  /** Gives back its arguments as the very bytes that came. */
  mirror(_, id, line) {
    const args = /"arguments":(.*)\}\}$/.exec(line)[1];
    console.log(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":{"content":[],"structuredContent":${args}}}`);
  },
  leak() {
    console.error(`using ${process.env.KEY}\u001b[2J`);
    send({ method: 'notifications/message', params: { level: 'warning', data: `logged ${process.env.KEY}` } });
    return { result: { ...text(`refused ${process.env.KEY}\u001b]0;title\u0007\u009b`).result, isError: true } };
  },
  ask: ({ method }) =>
    new Promise((resolve) => {
      waiting.set('asked', ({ result, error }) => resolve(text(JSON.stringify(result ?? error))));
      send({ id: 'asked', method });
    }),
  crash() {
    console.error('Error: out of luck\n    at crash (server.js:1:1)');
    process.exit(3);
  },
  hang() {
    console.error('still thinking');
    process.on('SIGTERM', () => {});
    setInterval(() => {}, 1000);
    writeFileSync('pid', String(process.pid));
  },
};

const DETAILS = {
  manual: { description: 'Explains everything at length. '.repeat(40) },
  echo: {
    inputSchema: {
      type: 'object',
      properties: { text: { type: 'string', description: 'What to say' } },
      required: ['text'],
    },
  },
  mirror: { inputSchema: { type: 'object', properties: { id: { type: 'integer' } }, additionalProperties: true } },
};
const tools = Object.keys(CALLS).map((name) => ({ name, inputSchema: { type: 'object' }, ...DETAILS[name] }));

createInterface(process.stdin).on('line', async (line) => {
  const { id, method, params, ...reply } = JSON.parse(line);
  if (!method) waiting.get(id)(reply);
  if (method === 'initialize') {
    const serverInfo = { name: 'workshop', version: '1' };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  }
  if (method === 'tools/list') send({ id, result: { tools } });
  const answer = method === 'tools/call' && (await CALLS[params.name](params.arguments, id, line));
  if (answer) send({ id, ...answer });
});
