import { readdirSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CACHE, lazyHome } from '../bridge/lazy/world.ts';

const tools = Array.from({ length: 20_000 }, (_, n) => `tool_${n}_${'x'.repeat(80)}`);

test('20 sessions at once on an empty cache all get the list, and leave one whole file', async () => {
  const { home, open, visit } = await lazyHome({ tools });
  const clients = await Promise.all(Array.from({ length: 20 }, () => open()));
  for (const client of clients) expect([client.tools.join(), client.stderr]).toEqual([tools.join(), '']);
  await Promise.all(clients.map((client) => client.close()));
  expect(readdirSync(home.path(CACHE))).toHaveLength(1);
  expect(await visit()).toEqual({ tools, started: false });
});

test('a kill during a write of the cache leaves the right list or a miss', async () => {
  const { home, start, visit } = await lazyHome({ tools });
  const isWriting = () => readdirSync(home.path(CACHE)).some((name) => name.endsWith('.tmp'));
  let killsInWrite = 0;
  for (const delay of fc.sample(fc.nat(2), { seed: 15, numRuns: 30 })) {
    rmSync(home.path(CACHE), { recursive: true, force: true });
    const client = start();
    await client.initialize();
    client.send({ id: 'list', method: 'tools/list' });
    // The wait is a busy one, since the write takes a few milliseconds.
    for (const end = Date.now() + 1000; !isWriting() && Date.now() < end; );
    if (delay > 0) await sleep(delay);
    client.child.kill('SIGKILL');
    await client.closed;
    if (isWriting()) killsInWrite++;
    expect((await visit()).tools.join()).toBe(tools.join());
    expect(readdirSync(home.path(CACHE))).toHaveLength(1);
  }
  expect(killsInWrite).toBeGreaterThan(0);
});
