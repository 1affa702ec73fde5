import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { STATE } from '../../support/registry.ts';
import { HELLO, STATELESS_META } from '../../support/stdio-client.ts';
import { isChange, lazyHome, namesIn, stateIn } from './world.ts';

const OPENING = ['started', 'initialize', 'notifications/initialized', 'tools/list'];

test("the server gets the client's own opening in order, then the calls in order, and each session has its own", async () => {
  const { start, received, methods } = await lazyHome();
  async function open(version) {
    const client = start();
    expect((await client.request('server/discover', { _meta: STATELESS_META })).error.code).toBe(-32601);
    await client.initialize({ clientInfo: { name: 'test', version } });
    await client.request('logging/setLevel', { level: 'debug' });
    await client.request('tools/list');
    return client;
  }
  await (await open('1')).close();
  const [client, other] = [await open('2'), await open('2')];
  expect(methods()).toEqual([]);
  const replies = await Promise.all(['x', 'y', 'z'].map((name) => client.call(name)));
  expect(received().map(({ method, params }) => params?.name ?? method)).toEqual([
    ...['started', 'server/discover', 'initialize', 'notifications/initialized', 'logging/setLevel', 'tools/list'],
    ...['x', 'y', 'z'],
  ]);
  expect(received()[2].params.clientInfo.version).toBe('2');
  expect(client.messages.map(({ id }) => id)).toEqual([1, 2, 3, 4, 5, 6, 7]);
  expect(stateIn(await other.call('x')).pid).not.toBe(stateIn(replies[0]).pid);
});

test('a session that is sent in one write keeps its order, on a miss and on a hit', async () => {
  const { start, methods, starts } = await lazyHome();
  for (const _ of ['miss', 'hit']) {
    const client = start();
    client.child.stdin.cork();
    client.send({ id: 'hello', method: 'initialize', params: HELLO });
    client.notify('notifications/initialized');
    client.send({ id: 'list', method: 'tools/list' });
    const reply = client.call('one');
    client.child.stdin.uncork();
    client.child.stdin.end();
    expect(stateIn(await reply).tools).toEqual(['one', 'two']);
    expect(methods()).toEqual([...OPENING, 'tools/call']);
    await client.closed;
    await starts();
  }
});

test('a server/discover that the server ignores is refused at once in the next session, and not replayed', async () => {
  const { start, methods } = await lazyHome({ ignores: ['server/discover'] });
  const first = start();
  first.send({ id: 'probe', method: 'server/discover', params: { _meta: STATELESS_META } });
  await first.initialize();
  await first.request('tools/list');
  first.child.kill();
  const second = start();
  expect((await second.request('server/discover', { _meta: STATELESS_META })).error.code).toBe(-32601);
  await second.initialize();
  await second.request('tools/list');
  await second.call('one');
  expect(methods()).toEqual([...OPENING, 'tools/call']);
});

test('a changed list is announced before the reply to the call, and the cache is replaced', async () => {
  const { open, visit, behave } = await lazyHome();
  await visit();
  behave({ tools: ['one', 'three'] });
  const client = await open();
  expect(client.tools).toEqual(['one', 'two']);
  await client.call('one');
  expect(client.messages.slice(2).map(({ method }) => method)).toEqual(['notifications/tools/list_changed', undefined]);
  expect(namesIn(await client.request('tools/list'))).toEqual(['one', 'three']);
  await client.close();
  expect(await visit()).toEqual({ tools: ['one', 'three'], started: false });
});

test('the first call waits for an MCP tool that the server adds after the handshake', async () => {
  const { start, open, methods } = await lazyHome({ addsToolAfterMs: 200 });
  const first = start();
  await first.initialize();
  await first.waitFor(isChange);
  await first.request('tools/list');
  await first.close();
  const client = await open();
  expect([client.tools, methods()]).toEqual([['one', 'two', 'late'], []]);
  expect(stateIn(await client.call('late')).tools).toContain('late');
});

test.for([0, 300])('the first call has the roots of this session, asked for after %i ms', async (asksRootsAfterMs) => {
  const { open, methods } = await lazyHome({ asksRootsAfterMs });
  const hello = { capabilities: { roots: {} } };
  const first = await open({ hello, roots: ['file:///first'] });
  await first.waitFor(({ method }) => method === 'roots/list');
  expect(stateIn(await first.call('one')).roots).toEqual(['file:///first']);
  await first.close();
  for (const root of ['file:///second', 'file:///third']) {
    const client = await open({ hello, roots: [root] });
    expect(methods()).toEqual([]);
    expect(stateIn(await client.call('one')).roots).toEqual([root]);
    await client.close();
  }
});

test.for([
  ['a subscription to a resource', (client) => client.request('resources/subscribe', { uri: 'note:a' })],
  ['a request that the cache lacks', (client) => client.request('prompts/list')],
  ['an unknown notification', (client) => client.notify('notifications/editor_opened')],
])('%s wakes it', async ([, act]) => {
  const { open, visit, methods } = await lazyHome();
  await visit();
  const client = await open();
  await act(client);
  await expect.poll(() => methods().length, { timeout: 20_000 }).toBe(OPENING.length + 1);
});

test('a call that is cancelled while the server wakes never reaches it', async () => {
  const { open, visit, received } = await lazyHome();
  await visit();
  const client = await open();
  client.child.stdin.cork();
  client.send({ id: 'gone', method: 'tools/call', params: { name: 'dangerous' } });
  client.notify('notifications/cancelled', { requestId: 'gone' });
  client.child.stdin.uncork();
  await client.call('harmless');
  expect(received().flatMap(({ params }) => params?.name ?? [])).toEqual(['harmless']);
  expect(client.messages.some(({ id }) => id === 'gone')).toBe(false);
});

describe('a server that fails to wake', () => {
  test.for([
    [
      { crash: 'Error: no database at key-0123456789' },
      /^a did not start\. It exited with code 3\.\n\| Error: no database at /,
    ],
    [{ refuses: ['initialize'] }, /^a did not start\. It refused initialize: Not today$/],
    [{ revision: '2024-11-05' }, /another protocol revision\. Restart the session\.$/],
    [{ ignores: ['initialize'] }, /It gave no answer in 2 s\. .* startup_timeout\.$/],
  ])('gives the call the cause, and is tried again by the next: %j', async ([behaviour, cause]) => {
    const fields = { startup_timeout: behaviour.ignores ? 2 : undefined, env: { KEY: '${secret:key}' } };
    const { open, visit, behave } = await lazyHome({}, fields, { [`${STATE}/secrets/key`]: 'key-0123456789' });
    await visit();
    behave(behaviour);
    const client = await open();
    const { message } = (await client.call('one')).error;
    expect(message).toMatch(cause);
    expect(message).not.toContain('key-0123456789');
    behave({});
    expect(stateIn(await client.call('one')).tools).toEqual(['one', 'two']);
  });

  test('is started at once by the next session, which shows the failure', async () => {
    const { home, start, open, visit } = await lazyHome({}, { env: { KEY: '$(cat ~/key)' } }, { key: 'open' });
    await visit();
    rmSync(home.path('key'));
    const client = await open();
    expect((await client.call('one')).error.message).toMatch(/^a did not start\. .*cat ~\/key/);
    expect((await start().initialize()).error.message).toMatch(/^a did not start\. .*cat ~\/key/);
  });

  test('or that exits later, ends the session with its exit code and its last words', async () => {
    const { open, visit } = await lazyHome();
    await visit();
    const client = await open();
    expect((await client.call('exit')).error.message).toMatch(/It exited with code 4\.\n\| Error: out of ink$/);
    expect(await client.closed).toEqual({ code: 4, signal: null });
    expect(client.stderr).toBe('Error: out of ink\n');
  });
});
