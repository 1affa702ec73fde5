// The official client must not be able to tell the bridge from a direct connection to the reference server.
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ProgressNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { createServer as createEverything } from '@modelcontextprotocol/server-everything/dist/server/index.js';
import { expect, onTestFinished, test } from 'vitest';
import { MCP_TOKEN } from '../../support/home.ts';
import { startMcpServer } from '../../support/mcp-server.ts';
import { homeWith, listen } from './scripted.ts';

const EVERYTHING = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-everything/dist/index.js');
const LOG = '.local/state/dotmcp/logs/bridge-s.log';
const build = () => createEverything().server;
const stdio = (home, ...args) =>
  new StdioClientTransport({ command: process.execPath, args, env: home.env, stderr: 'ignore' });
const bridged = (endpoint) => stdio(homeWith({ endpoints: [endpoint] }), MCP_TOKEN, 's', '--bridge');

/** The transport of a second session, whose opening comes from the cache that a first one has filled. */
async function asleep(home, mode) {
  const transport = () => stdio(home, MCP_TOKEN, 's', mode, '--debug');
  await tour(transport());
  home.write(LOG, '');
  onTestFinished(() => expect(home.read(LOG)).toContain('tools/list is answered from the cache'));
  return transport();
}

const lazyBridged = (url) => asleep(homeWith({ endpoints: [{ url, lazy: true }] }), '--bridge');

// Its own HTTP programs listen on every interface, so the same server is put behind the SDK's transports on loopback.
async function sseUrl() {
  const sessions = new Map();
  const http = createServer((request, response) => {
    const session = sessions.get(request.url.split('sessionId=')[1]);
    if (session) return session.handlePostMessage(request, response);
    if (request.method !== 'GET') return response.writeHead(404).end();
    const transport = new SSEServerTransport('/message', response);
    sessions.set(transport.sessionId, transport);
    return build().connect(transport);
  });
  return `http://127.0.0.1:${await listen(http)}/sse`;
}

const TRANSPORTS = {
  async 'Streamable HTTP'() {
    const { url, close } = await startMcpServer({ build });
    onTestFinished(close);
    return [new StreamableHTTPClientTransport(new URL(url)), bridged({ url }), await lazyBridged(url)];
  },
  async 'HTTP+SSE'() {
    const url = await sseUrl();
    return [
      new SSEClientTransport(new URL(url)),
      bridged({ url }),
      bridged({ url, type: 'sse' }),
      await lazyBridged(url),
    ];
  },
  async stdio() {
    const s = { command: process.execPath, args: [EVERYTHING], filter: { deny: ['no-such-tool'] } };
    const home = homeWith({ endpoints: [] }, { s });
    const modes = [['--run'], ['--bridge', '--', process.execPath, EVERYTHING]];
    const lazy = await asleep(homeWith({ endpoints: [] }, { s: { ...s, lazy: true } }), '--run');
    return [stdio(home, EVERYTHING), ...modes.map((mode) => stdio(home, MCP_TOKEN, 's', ...mode)), lazy];
  },
};

async function tour(transport) {
  const client = new Client({ name: 'tour', version: '1' }, { capabilities: { sampling: {}, elicitation: {} } });
  const seen = { asked: [], progress: [] };
  const answering =
    (result) =>
    ({ params }) =>
      seen.asked.push(params) && result;
  client.setRequestHandler(
    CreateMessageRequestSchema,
    answering({ role: 'assistant', model: 'm', content: { type: 'text', text: 'sampled' } }),
  );
  client.setRequestHandler(ElicitRequestSchema, answering({ action: 'accept', content: { name: 'Ada' } }));
  client.setNotificationHandler(ProgressNotificationSchema, ({ params }) => void seen.progress.push(params));
  await client.connect(transport);
  const call = (name, args = {}) => client.callTool({ name, arguments: args, _meta: { progressToken: 'p' } });
  const { resources } = await client.listResources();
  Object.assign(seen, {
    server: [client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()],
    tools: [
      await client.listTools(),
      await call('echo', { message: 'é\u2028😀' }),
      await call('get-tiny-image'),
      await call('missing'),
    ],
    resources: [resources, await client.listResourceTemplates(), await client.readResource({ uri: resources[0].uri })],
    prompts: [await client.listPrompts(), await client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } })],
    long: await call('trigger-long-running-operation', { duration: 0.03, steps: 3 }),
    sampling: await call('trigger-sampling-request', { prompt: 'hello' }),
    elicitation: await call('trigger-elicitation-request'),
  });
  await client.close();
  return seen;
}

test.each(Object.keys(TRANSPORTS))(
  'tools, resources, prompts, progress, sampling and elicitation over %s',
  async (name) => {
    const [direct, ...throughBridge] = await Promise.all((await TRANSPORTS[name]()).map(tour));
    expect([direct.progress.length, direct.asked.length]).toEqual([3, 2]);
    for (const seen of throughBridge) expect(seen).toEqual(direct);
  },
);
