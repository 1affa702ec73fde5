// When a lazy server's opening comes from the cache, and when it must not.
import { existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { STATE } from '../../support/registry.ts';
import { CACHE, isChange, lazyHome, namesIn, SERVER } from './world.ts';

const cacheFile = (home) => `${CACHE}/${readdirSync(home.path(CACHE))[0]}`;

test('the second session gets the same opening, and starts nothing', async () => {
  const { home, open, methods } = await lazyHome({}, { env: { KEY: '$(echo run >> runs; echo 1)' } });
  const first = await open();
  first.child.kill('SIGKILL');
  const second = await open({ hello: { clientInfo: { name: 'test', version: '2' } } });
  expect(second.messages).toEqual(first.messages);
  expect((await second.request('ping')).result).toEqual({});
  expect(namesIn(await second.request('tools/list', { _meta: undefined }, 'any id'))).toEqual(['one', 'two']);
  expect(await second.close()).toEqual({ code: 0, signal: null });
  expect([methods(), home.read('runs'), second.stderr]).toEqual([[], 'run\n', '']);
  expect(home.mode(cacheFile(home))).toBe(0o600);
});

test('another client, revision, capability or folder has a cache of its own', async () => {
  const { home, starts } = await lazyHome({}, {}, { 'other/.keep': '' });
  await starts();
  for (const options of [
    { hello: { clientInfo: { name: 'another', version: '1' } } },
    { hello: { protocolVersion: '2025-06-18' } },
    { hello: { capabilities: { sampling: {} } } },
    { cwd: home.path('other') },
  ]) {
    expect([await starts(options), await starts(options)]).toEqual([true, false]);
  }
  expect(await starts()).toBe(false);
});

test('a change to the definition, a secret, a named variable or the program is a miss', async () => {
  const env = { KEY: '${secret:key}', MODE: '${MODE:-plain}' };
  const script = (comment) => `#!/bin/sh\n# ${comment}\nexec '${process.execPath}' '${SERVER}' "$HOME"\n`;
  const { home, define, starts, visit } = await lazyHome({}, { env }, { [`${STATE}/secrets/key`]: 'first-value' });
  await starts();
  home.write(`${STATE}/secrets/key`, 'second-value');
  expect([await starts(), await starts()]).toEqual([true, false]);
  for (const MODE of ['a', 'b']) expect(await starts({ env: { MODE } })).toBe(true);
  expect(JSON.stringify(Object.entries(home.files()).filter(([name]) => name.startsWith(CACHE)))).not.toContain(
    '-value',
  );

  home.write('bin/server', script('old'), 0o755);
  await define({ command: 'server', args: [], filter: { deny: ['one'] } });
  expect([await visit(), await visit()]).toEqual([true, false].map((started) => ({ tools: ['two'], started })));
  home.write('bin/server', script('upgraded'), 0o755);
  expect(await starts()).toBe(true);
});

test('an inherited variable counts, unless it has changed with no effect', async () => {
  const { visit, starts } = await lazyHome();
  await starts({ env: { CLAUDE_CODE_SESSION_ID: '1', SOME_TAB: '1', TOOLSETS: 'a' } });
  expect(await starts({ env: { CLAUDE_CODE_SESSION_ID: '2', SOME_TAB: '1', TOOLSETS: 'a' } })).toBe(false);
  expect(await starts({ env: { SOME_TAB: '2', TOOLSETS: 'a' } })).toBe(true);
  expect(await starts({ env: { SOME_TAB: '3', TOOLSETS: 'a' } })).toBe(false);
  for (const TOOLSETS of ['b', 'a', 'c']) {
    expect(await visit({ env: { SOME_TAB: '4', TOOLSETS } })).toEqual({ tools: [TOOLSETS], started: true });
  }
  expect(await visit()).toEqual({ tools: ['one', 'two'], started: true });
});

test('a variable that only some terminals set costs one miss, and another value of it still counts', async () => {
  const { visit, starts } = await lazyHome();
  const env = { TOOLSETS: 'one,two' };
  expect([await starts(), await starts({ env }), await starts(), await starts({ env })]).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(await visit({ env: { TOOLSETS: 'three' } })).toEqual({ tools: ['three'], started: true });
  expect(await visit()).toEqual({ tools: ['one', 'two'], started: true });
});

test('without a lock, the cache lasts a day', async () => {
  const { home, starts } = await lazyHome();
  await starts();
  for (const [hours, isMiss] of [
    [23, false],
    [25, true],
  ]) {
    const then = new Date(Date.now() - hours * 3_600_000);
    utimesSync(home.path(cacheFile(home)), then, then);
    expect(await starts()).toBe(isMiss);
  }
  expect(await starts()).toBe(false);
});

test('a damaged cache is a miss, and one that cannot be written does no harm', async () => {
  const { home, visit } = await lazyHome();
  await visit();
  const file = cacheFile(home);
  const good = readFileSync(home.path(file), 'utf8');
  for (const damaged of ['', '0\n', good.slice(0, -9), good.replace('"one"', '"own"'), Buffer.alloc(300, 0xff)]) {
    home.write(file, damaged);
    expect(await visit()).toEqual({ tools: ['one', 'two'], started: true });
  }
  const blocked = await lazyHome({}, {}, { [CACHE]: 'a file in place of the folder' });
  expect(await blocked.visit()).toEqual({ tools: ['one', 'two'], started: true });
});

test('a list in pages is cached only whole', async () => {
  const tools = ['a', 'b', 'c', 'd', 'e'];
  const { start, open, visit } = await lazyHome({ tools, pageSize: 2 });
  const partial = start();
  await partial.initialize();
  await partial.request('tools/list');
  await partial.close();
  expect([await visit(), await visit()]).toEqual([true, false].map((started) => ({ tools, started })));
  // The new process has other cursors, which is no change of the list.
  const woken = await open();
  await woken.call('a');
  await woken.close();
  expect(woken.messages.filter(isChange)).toEqual([]);
  expect(await visit()).toEqual({ tools, started: false });
});

test('resources come from the cache only as the tool connects', async () => {
  const { open, behave, methods } = await lazyHome({ resources: ['old'] });
  const resources = async (client) => (await client.request('resources/list')).result.resources.map(({ name }) => name);
  const first = await open();
  await resources(first);
  await first.close();
  behave({ resources: ['new'] });
  const again = await open();
  expect([await resources(again), methods()]).toEqual([['old'], []]);
  expect(await resources(again)).toEqual(['new']);
  await again.close();

  behave({ resources: ['newer'] });
  const late = await open();
  await sleep(2100);
  expect(await resources(late)).toEqual(['newer']);
});

test('a list that a call has changed is not cached', async () => {
  const { open, visit } = await lazyHome();
  const client = await open();
  await client.call('grow');
  expect(namesIn(await client.request('tools/list'))).toContain('grown');
  await client.close();
  expect(await visit()).toEqual({ tools: ['one', 'two'], started: false });
});

describe('a server does not sleep', () => {
  test.for([
    ['that lists no MCP tools', { tools: [] }],
    ['that is a channel', { experimental: { 'claude/channel': {} } }],
    ['that pushes a message', { pushes: 'notifications/resources/updated' }],
  ])('%s', async ([, behaviour]) => {
    const { starts } = await lazyHome(behaviour);
    expect([await starts(), await starts()]).toEqual([true, true]);
  });

  test('that changes its list by itself, even after a session too short to see that', async () => {
    const { open, starts } = await lazyHome({ addsToolAfterMs: 700 });
    const client = await open();
    await client.waitFor(isChange);
    await client.request('tools/list');
    await client.close();
    expect([await starts(), await starts()]).toEqual([true, true]);
  });

  test('whose list failed', async () => {
    const { start, behave, visit } = await lazyHome({ refuses: ['tools/list'] });
    const client = start();
    await client.initialize();
    expect((await client.request('tools/list')).error.message).toBe('Not today');
    await client.close();
    behave({});
    expect(await visit()).toEqual({ tools: ['one', 'two'], started: true });
  });

  test('under doctor', async () => {
    const { home, starts, behave } = await lazyHome();
    await starts();
    behave({ crash: 'Error: broken' });
    expect(await home.dotmcp(['doctor'])).toMatchObject({ code: 1, stdout: expect.stringContaining('Error: broken') });
  });

  test('with lazy: false', async () => {
    const { home, starts } = await lazyHome({}, { lazy: false, debug: true });
    expect([await starts(), await starts(), existsSync(home.path(CACHE))]).toEqual([true, true, false]);
    expect(home.read(`${STATE}/logs/bridge-a.log`)).toContain('tool → tools/list');
  });
});
