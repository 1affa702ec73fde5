// Usage: many-tools.cjs COUNT. A server with no start-up work, which lists that many MCP tools of about 1 KB each.
const text = 'Finds the “records” that match a query, and says why. '.repeat(8);
const tools = Array.from({ length: Number(process.argv[2]) }, (_, n) => ({
  name: `tool_${n}`,
  description: text,
  inputSchema: { type: 'object', properties: { query: { type: 'string', description: text } } },
}));
const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'many', version: '1' },
  }),
  'tools/list': () => ({ tools }),
};

require('node:readline')
  .createInterface({ input: process.stdin })
  .on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    const error = { code: -32602, message: 'The call has no name.' };
    const reply = method === 'tools/call' ? { error } : { result: RESULTS[method]?.(params) ?? {} };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
  });
