// Lazy start in front of the official SDKs' servers, in each protocol revision and over each transport.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../../support/home.ts';
import { startMcpServer } from '../../support/mcp-server.ts';
import { textOf } from '../../support/oauth-home.ts';
import { startProtectedServer } from '../../support/oauth-provider.ts';
import { STATE } from '../../support/registry.ts';
import { BROWSER } from '../../support/stand-in-browser.mjs';
import { STATELESS_META as _meta } from '../../support/stdio-client.ts';
import { CACHE, isChange, lazyHome, namesIn } from './world.ts';

const EVERYTHING = join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');
const SUBSCRIPTION_ID = 'io.modelcontextprotocol/subscriptionId';

test.for(['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'])('server-everything, in %s', async (revision) => {
  const { home, open, visit } = await lazyHome({}, { args: [EVERYTHING], debug: true });
  const hello = { protocolVersion: revision };
  const { tools } = await visit({ hello });
  home.write(`${STATE}/logs/bridge-a.log`, '');
  const client = await open({ hello });
  expect([client.hello.result.protocolVersion, client.tools, client.stderr]).toEqual([revision, tools, '']);
  expect(home.read(`${STATE}/logs/bridge-a.log`)).toContain('tools/list is answered from the cache');
  expect(textOf(await client.call('echo', { message: 'hi' }))).toBe('Echo: hi');
});

test('a stateless server sleeps through a subscription, and then serves it', async () => {
  const { home, define, start, behave, methods } = await lazyHome({ tools: ['one'] });
  await define({ args: [join(import.meta.dirname, 'stateless-server.mjs'), home.root] });
  async function open(id) {
    const client = start();
    await client.request('server/discover', { _meta });
    client.send({ id, method: 'subscriptions/listen', params: { _meta, notifications: { toolsListChanged: true } } });
    const acknowledgement = await client.waitFor(({ method }) => method?.endsWith('/acknowledged'));
    expect(acknowledgement.params).toEqual({
      notifications: { toolsListChanged: true },
      _meta: { [SUBSCRIPTION_ID]: id },
    });
    return Object.assign(client, { tools: namesIn(await client.request('tools/list', { _meta })) });
  }
  await (await open('first')).close();
  expect(await (await open(77)).close()).toEqual({ code: 0, signal: null });
  expect(methods()).toEqual([]);

  behave({ tools: ['other'] });
  const client = await open('second');
  expect(client.tools).toEqual(['one', 'grow']);
  expect(textOf(await client.request('tools/call', { _meta, name: 'grow' }))).toBe('grow ran');
  // One is the bridge's, for the stale list, and one the server's, for the call.
  await expect.poll(() => client.messages.filter(isChange).length).toBe(2);
  expect(client.messages.filter(isChange).map(({ params }) => params._meta[SUBSCRIPTION_ID])).toEqual([
    'second',
    'second',
  ]);
  expect(client.messages.filter(({ method }) => method?.endsWith('/acknowledged'))).toHaveLength(1);
  await client.close();
  expect([(await open('third')).tools, methods()]).toEqual([['other', 'grow'], []]);
});

test('a hosted server gets no request, and its token command does not run, until a call', async () => {
  const server = await startMcpServer();
  onTestFinished(() => server.close());
  const { home, start } = await lazyHome({}, { url: server.url, token: '$(echo run >> ~/runs; echo fresh)' });
  async function open() {
    const client = start();
    expect((await client.request('server/discover', { _meta })).error).toBeDefined();
    await client.initialize();
    expect(namesIn(await client.request('tools/list'))).toEqual(['echo', 'whoami']);
    return client;
  }
  await (await open()).close();
  server.requests.length = 0;
  const [client, offline] = [await open(), await open()];
  expect([server.requests, home.read('runs')]).toEqual([[], 'run\n']);
  expect(textOf(await client.call('whoami'))).toBe('fresh');
  await server.close();
  expect((await offline.call('whoami')).error.message).toMatch(/^a did not start\. .*127\.0\.0\.1/);
});

test('a login opens only on waking, and one by command forgets the lists of the account before', async () => {
  const server = await startProtectedServer();
  onTestFinished(() => server.close());
  const { home, open, visit } = await lazyHome({}, { url: server.url });
  Object.assign(home.env, { BROWSER, BROWSER_LOG: home.path('tabs') });
  const tabs = () => home.read('tabs').trim().split('\n').length;
  await visit();
  await home.ok(['logout', 'a']);
  const client = await open();
  expect(tabs()).toBe(1);
  expect(textOf(await client.call('echo', { text: 'hi' }))).toBe('hi');
  expect(tabs()).toBe(2);
  await client.close();
  await home.ok(['login', 'a', '--force']);
  expect(existsSync(home.path(CACHE))).toBe(false);
});
