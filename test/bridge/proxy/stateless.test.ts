// Against the official SDK's server for 2026-07-28, with the handshake switched off.
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Client as StatelessClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as StatelessStdio } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { createMcpHandler, fromJsonSchema, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { MCP_TOKEN, makeHome } from '../../support/home.ts';
import { STATELESS_META } from '../../support/stdio-client.ts';
import { bridgeTo, homeWith, scripted, until } from './scripted.ts';

const say = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });
const said = ({ content }) => JSON.parse(content[0].text);
const REGION = { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } };
const QUESTIONS = {
  form: inputRequired.elicit({ message: 'Sure?', requestedSchema: z.object({ sure: z.boolean() }) }),
  link: inputRequired.elicitUrl({ message: 'Go', url: 'https://example.test/' }),
  model: inputRequired.createMessage({ messages: [], maxTokens: 1 }),
  roots: inputRequired.listRoots(),
};

function build() {
  const capabilities = { logging: {}, resources: { subscribe: true, listChanged: true } };
  const server = new McpServer({ name: 'modern', version: '2' }, { capabilities, instructions: 'Be kind' });
  server.registerTool('route', { inputSchema: fromJsonSchema(REGION) }, say);
  server.registerTool('list', { outputSchema: z.array(z.number()) }, () => ({ content: [], structuredContent: [1] }));
  server.registerTool('hang', {}, () => new Promise(() => {}));
  server.registerTool('ask', {}, ({ mcpReq }) =>
    mcpReq.inputResponses
      ? say([mcpReq.requestState(), mcpReq.inputResponses])
      : inputRequired({ inputRequests: QUESTIONS, requestState: 'state' }),
  );
  return server;
}

async function statelessServer(isOn = () => true) {
  const handler = createMcpHandler(build, { legacy: 'reject' });
  onTestFinished(() => handler.close());
  // The first one loads the SDK's validators, which on a busy machine could outlast the probe.
  build();
  const server = await scripted(async ({ verb: method, headers, body, response }) => {
    if (!isOn()) return false;
    const answer = await handler.fetch(new Request(server.url, { method, headers, body: body || undefined }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    await pipeline(answer.body ? Readable.fromWeb(answer.body) : [], response).catch(() => {});
    return true;
  });
  return Object.assign(server, { notify: handler.notify });
}

async function connect(client, Transport, { url }) {
  const args = [MCP_TOKEN, 's', '--bridge', '--no-login', '--url', url];
  await client.connect(new Transport({ command: process.execPath, args, env: makeHome().env }));
  onTestFinished(() => client.close());
  return client;
}

describe('a stateless tool', () => {
  const request = (tool, method, params, id) => tool.request(method, { ...params, _meta: STATELESS_META }, id);

  test('on the official SDK works through the bridge', async () => {
    const server = await statelessServer();
    const client = new StatelessClient({ name: 't', version: '1' }, { versionNegotiation: { mode: 'auto' } });
    await connect(client, StatelessStdio, server);
    expect((await client.listTools()).tools.length).toBe(4);
    expect(said(await client.callTool({ name: 'route', arguments: { region: ' eu\n' } }))).toEqual({
      region: ' eu\n',
    });
    expect([server.all('initialize').length, server.all('tools/call').length]).toEqual([0, 1]);
  });

  test('that calls without listing gets its headers all the same', async () => {
    const server = await statelessServer();
    const { result } = await request(bridgeTo(server.url), 'tools/call', {
      name: 'route',
      arguments: { region: 'eu' },
    });
    expect(said(result)).toEqual({ region: 'eu' });
    expect(server.seen.map(({ headers }) => headers['mcp-param-region'] ?? headers['mcp-method'])).toEqual([
      'tools/call',
      'tools/list',
      'eu',
    ]);
  });

  test('names what it asks for in a header, encoded where it must be', async () => {
    const server = await scripted(({ reply }) => reply({}));
    const tool = bridgeTo(server.url);
    for (const uri of ['file:///a', 'file:///é', '=?base64?x?=']) await request(tool, 'resources/read', { uri });
    expect(server.seen.map(({ headers }) => headers['mcp-name'])).toEqual([
      'file:///a',
      '=?base64?ZmlsZTovLy/DqQ==?=',
      `=?base64?${btoa('=?base64?x?=')}?=`,
    ]);
  });

  test('that is lazy gets its opening from the cache, and on waking its headers and its subscription', async () => {
    const server = await statelessServer();
    const home = homeWith({ endpoints: [{ url: server.url, lazy: true }] });
    async function open() {
      const tool = bridgeTo(server.url, { home });
      await request(tool, 'server/discover');
      request(tool, 'subscriptions/listen', { notifications: { toolsListChanged: true } }, 'l').catch(() => {});
      await tool.waitFor(({ method }) => method === 'notifications/subscriptions/acknowledged');
      await request(tool, 'tools/list');
      return tool;
    }
    await (await open()).close();
    server.seen.length = 0;
    const tool = await open();
    expect(server.seen).toEqual([]);
    await request(tool, 'tools/call', { name: 'route', arguments: { region: 'eu' } });
    expect(server.seen.map(({ headers }) => headers['mcp-param-region'] ?? headers['mcp-method'])).toEqual([
      'server/discover',
      'subscriptions/listen',
      'tools/list',
      'eu',
    ]);
    server.notify.toolsChanged();
    await tool.waitFor(({ method }) => method === 'notifications/tools/list_changed');
    tool.notify('notifications/cancelled', { requestId: 'l' });
    await until(() => server.all('subscriptions/listen')[0].response.destroyed);
  });

  test('listens, and cancels by closing the stream', async () => {
    const server = await statelessServer();
    const tool = bridgeTo(server.url);
    request(tool, 'subscriptions/listen', { notifications: { toolsListChanged: true } }, 'l').catch(() => {});
    await tool.waitFor(({ method }) => method === 'notifications/subscriptions/acknowledged');
    server.notify.toolsChanged();
    await tool.waitFor(({ method }) => method === 'notifications/tools/list_changed');
    tool.notify('notifications/cancelled', { requestId: 'l' });
    await until(() => server.seen[0].response.destroyed);
    await tool.close();
    expect([server.seen.length, tool.messages.length]).toEqual([1, 2]);
  });
});

describe('a tool that needs a session, with a stateless server,', () => {
  const capabilities = { sampling: {}, roots: {}, elicitation: { form: {}, url: {} } };

  test('on the official SDK is translated for, input requests included', async () => {
    const server = await statelessServer();
    const client = new Client({ name: 'old', version: '1' }, { capabilities });
    const model = { role: 'assistant', model: 'm', content: { type: 'text', text: 'hi' } };
    const form = { action: 'accept', content: { sure: true } };
    client.setRequestHandler(ElicitRequestSchema, ({ params }) =>
      params.mode === 'url' ? { action: 'accept' } : form,
    );
    client.setRequestHandler(CreateMessageRequestSchema, () => model);
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [] }));
    await connect(client, StdioClientTransport, server);

    expect([client.getServerVersion().name, client.getInstructions(), await client.ping()]).toEqual([
      'modern',
      'Be kind',
      {},
    ]);
    expect((await client.listTools()).tools.length).toBe(4);
    expect(said(await client.callTool({ name: 'list' }))).toEqual([1]);
    await client.setLoggingLevel('debug');
    expect(said(await client.callTool({ name: 'ask' }))).toEqual([
      'state',
      { form, link: { action: 'accept' }, model, roots: { roots: [] } },
    ]);
    const [first, second] = server.all('tools/call').slice(-2);
    expect(second.id).not.toBe(first.id);
    expect(second.params._meta).toMatchObject({
      'io.modelcontextprotocol/logLevel': 'debug',
      'io.modelcontextprotocol/clientInfo': { name: 'old' },
    });
  });

  test('hears of changes, even those in a gap of the subscription', async () => {
    const server = await statelessServer();
    const tool = bridgeTo(server.url);
    expect((await tool.initialize({ protocolVersion: '2025-06-18' })).result.protocolVersion).toBe('2025-06-18');
    await tool.request('resources/subscribe', { uri: 'file:///a' });
    const hear = (name) => tool.waitFor(({ method }) => method === `notifications/${name}`, tool.lines.length);
    server.notify.resourceUpdated('file:///a');
    expect((await hear('resources/updated')).params.uri).toBe('file:///a');
    server.notify.toolsChanged();
    await hear('tools/list_changed');
    server.all('subscriptions/listen').at(-1).response.destroy();
    await hear('resources/updated');
    expect(tool.lines.join()).not.toContain('acknowledged');
  });

  test('can refuse an input request, or cancel the call that made it', async () => {
    const tool = bridgeTo((await statelessServer()).url);
    await tool.initialize({ capabilities });
    const next = (name) => tool.waitFor(({ method }) => method === name, tool.lines.length);
    const refused = tool.call('ask');
    tool.send({ id: (await next('elicitation/create')).id, error: { code: -1, message: 'busy' } });
    expect((await refused).error.message).toContain('which the tool refused: busy');
    tool.send({ id: 'c', method: 'tools/call', params: { name: 'ask' } });
    const { id } = await next('elicitation/create');
    tool.notify('notifications/cancelled', { requestId: 'c' });
    expect((await next('notifications/cancelled')).params.requestId).toBe(id);
  });

  test('outlives the upgrade of its server, with its big numbers intact', async () => {
    let isUpgraded = false;
    const server = await statelessServer(() => isUpgraded);
    const tool = bridgeTo(server.url);
    await tool.initialize();
    await tool.request('ping');
    isUpgraded = true;
    tool.send(
      '{"jsonrpc":"2.0","id":"big","method":"tools/call","params":{"name":"route","arguments":{"n":9007199254740993}}}',
    );
    expect((await tool.waitFor(({ id }) => id === 'big')).result).toBeDefined();
    expect(server.all('tools/call').at(-1).body).toContain('"n":9007199254740993');
  });
});
