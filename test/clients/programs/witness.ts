import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

export const TOOLS = ['read_note', 'read_secret', 'drop_table'];

export const record = (log, event) => appendFileSync(log, `${JSON.stringify(event)}\n`);

/** A server on the official SDK. Once a client has shaken hands with it, it records `describe()` in the log. */
export function witness(log, describe) {
  const server = new Server({ name: 'witness', version: '1.0.0' }, { capabilities: { tools: {} } });
  let isRecorded = false;
  function recordOnce() {
    if (!isRecorded) record(log, { type: 'connected', ...describe() });
    isRecorded = true;
  }
  server.oninitialized = recordOnce;
  server.setRequestHandler(ListToolsRequestSchema, () => {
    // Zed's `initialized` has `params: null`, so the SDK drops it. Its next request shows that the handshake is over.
    recordOnce();
    const inputSchema = { type: 'object', properties: {} };
    return { tools: TOOLS.map((name) => ({ name, description: `${name} of ${describe().name}`, inputSchema })) };
  });
  // `drop_table` takes a minute, for tests of time limits.
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    if (params.name === 'drop_table') await sleep(60_000);
    return { content: [{ type: 'text', text: `${params.name} has answered` }] };
  });
  return server;
}
