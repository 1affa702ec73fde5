// A locked server under the other commands, and asleep.
import { existsSync, readdirSync, rmSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LOCK, lockedHome, npx } from '../support/locked-home.ts';
import { serverPackage, startNpmRegistry } from '../support/npm-registry.ts';
import { STATE } from '../support/registry.ts';

const COUNTS_STARTS = "fs.appendFileSync(process.env.HOME + '/starts', '.');";

test('a locked server sleeps, also a month later, and wakes on its own version after an update', async () => {
  const npm = await startNpmRegistry();
  npm.publish(serverPackage('notes', '1.0.0', { prelude: COUNTS_STARTS }));
  const home = lockedHome(npm, [npx('notes', 'notes')]);
  await home.succeeds('lock');
  async function open() {
    home.write('starts', '');
    const session = await home.session('notes');
    const { tools } = (await session.request('tools/list')).result;
    return { ...session, names: tools.map(({ name }) => name), started: home.read('starts') !== '' };
  }
  await (await open()).close();
  const folder = home.path(`${STATE}/openings/notes`);
  const longAgo = new Date(Date.now() - 30 * 24 * 3_600_000);
  for (const name of readdirSync(folder)) utimesSync(`${folder}/${name}`, longAgo, longAgo);
  const sleeping = await open();
  expect(sleeping).toMatchObject({ names: ['about'], started: false });

  npm.publish(serverPackage('notes', '1.1.0', { prelude: COUNTS_STARTS, mcpTools: { about: 'About', fresh: 'New' } }));
  await home.succeeds('update');
  // With no history, only the session needs the old install.
  rmSync(home.path(`${STATE}/history`), { recursive: true });
  await home.succeeds('apply');
  expect(await open()).toMatchObject({ names: ['about', 'fresh'], started: true });
  expect((await sleeping.about()).version).toBe('1.0.0');
});

test('doctor, list and show know of the lock, and rename and eject keep the notes', async () => {
  const npm = await startNpmRegistry();
  npm.publish(serverPackage('notes', '1.0.0'));
  const home = lockedHome(npm, [npx('notes', ['notes', '${HOME}/a'])]);
  await home.succeeds('apply');
  const before = await home.succeeds('doctor');
  expect(before.stdout).toMatch(
    /A session starts 1 server, and waits [\d,]+ ms for notes\.\nEach prompt carries 1 MCP tool, /,
  );
  expect(before.stdout).toContain('`dotmcp lock` would start notes only when called');

  await home.succeeds('lock');
  const { session } = JSON.parse((await home.succeeds('doctor', '--json')).stdout);
  expect(session).toMatchObject({ started: [], lazy: ['notes'], lockable: [], mcpTools: 1 });
  expect((await home.succeeds('list')).stdout).toMatch(/^notes.*locked, lazy/m);
  const shown = JSON.parse((await home.succeeds('show', 'notes', '--json')).stdout);
  expect(shown).toMatchObject({ locked: true, lazy: true, lock: { packages: 'notes@1.0.0', installed: true } });
  expect(shown.runs).toMatch(new RegExp(`/node_modules/\\.bin/notes ${home.root}/a$`));
  expect(shown.definition).toEqual(npx('notes', ['notes', '${HOME}/a']));

  await home.remember('notes', 'first');
  const lock = home.read(LOCK);
  await home.succeeds('rename', 'notes', 'journal');
  expect([home.read(LOCK), await home.remember('journal', 'second')]).toEqual([lock, ['first', 'second']]);

  rmSync(home.path('.npm/_npx'), { recursive: true });
  expect((await home.succeeds('eject')).stdout).toContain('loses its lock');
  rmSync(home.path(STATE), { recursive: true });
  expect(home.entry('journal').command).toBe('npx');
  expect(await home.remember('journal', 'third')).toEqual(['first', 'second', 'third']);
});

test("eject says not to delete dotmcp while it has the only copy of a server's notes", async () => {
  const npm = await startNpmRegistry();
  npm.publish(serverPackage('notes', '1.0.0'));
  const home = lockedHome(npm, [npx('notes', 'notes')]);
  await home.succeeds('lock');
  await home.remember('notes', 'first');
  npm.stop();
  rmSync(home.path('.npm'), { recursive: true });
  for (const _ of ['first', 'again']) {
    const { code, stderr } = await home.dotmcp(['eject']);
    expect([code, stderr]).toEqual([1, expect.stringContaining('Do not delete dotmcp yet')]);
  }
  expect(existsSync(home.path(`${STATE}/packages`))).toBe(true);
});
