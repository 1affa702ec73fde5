// A server on the official SDK that speaks only the stateless revision. It serves stdio when it is run as a program.
import { fileURLToPath } from 'node:url';
import { inputRequired, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

export const STATELESS_SERVER = fileURLToPath(import.meta.url);

export function statelessServer() {
  const server = new McpServer({ name: 'stateless', version: '1' });
  server.registerTool('where', {}, ({ mcpReq: { inputResponses } }) =>
    inputResponses
      ? { content: [{ type: 'text', text: inputResponses.roots.roots[0].uri }] }
      : inputRequired({ inputRequests: { roots: { method: 'roots/list' } } }),
  );
  return server;
}

if (process.argv[1] === STATELESS_SERVER) serveStdio(statelessServer, { legacy: 'reject' });
