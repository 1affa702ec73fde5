// Usage: stateless-server.mjs FOLDER. The official SDK's server of revision 2026-07-28, with the MCP tools that
// FOLDER/behaviour.json names.
import { appendFileSync, readFileSync } from 'node:fs';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const folder = process.argv[2];
appendFileSync(`${folder}/received.jsonl`, '{"method":"started"}\n');
serveStdio(() => {
  const server = new McpServer({ name: 'stateless', version: '1' });
  const register = (name, act = () => {}) =>
    server.registerTool(name, {}, () => {
      act();
      return { content: [{ type: 'text', text: `${name} ran` }] };
    });
  for (const name of JSON.parse(readFileSync(`${folder}/behaviour.json`, 'utf8')).tools) register(name);
  register('grow', () => register('grown'));
  return server;
});
