// `lock`, `update` and `apply` with the real npm. test/programs/locking*.test.ts has the slower cases.
import { existsSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LOCK, lockedHome, npx, PACKAGES, REGISTRY } from '../support/locked-home.ts';
import { serverPackage, startNpmRegistry } from '../support/npm-registry.ts';

test('a second home installs the locked tree and starts with no network, and a wrong hash is refused', async () => {
  const npm = await startNpmRegistry();
  npm.publish({ name: 'helper', version: '1.0.0' });
  npm.publish({ name: 'for-aix', version: '1.0.0', os: ['aix'] });
  const optionalDependencies = { 'for-aix': '1', 'never-published': '1' };
  npm.publish(serverPackage('@acme/notes', '1.0.0', { dependencies: { helper: '^1' }, optionalDependencies }));
  const servers = [npx('notes', ['@acme/notes', '--dir', '${HOME}']), npx('forked', 'github:acme/notes')];
  const first = lockedHome(npm, servers);
  const registryText = first.read(REGISTRY);

  const { stdout, stderr } = await first.succeeds('lock');
  expect(stdout).toMatch(/^notes +@acme\/notes +1\.0\.0 +locked 3 packages$/m);
  expect(stderr).toContain('Installing notes…');
  expect(stderr).toContain('forked is not locked, since its package comes from git');
  expect(first.read(REGISTRY)).toBe(registryText);
  expect(first.read(LOCK)).not.toMatch(/127\.0\.0\.1|http/);
  expect(first.json(LOCK).trees['@acme/notes']['node_modules/for-aix']).toMatchObject({ os: ['aix'] });
  expect(first.entry('notes').args).toEqual(['notes', '--run']);
  expect(first.entry('forked').command).toBe('npx');
  expect((await first.succeeds('import')).stderr).toContain('Nothing new to import.');

  npm.publish({ name: 'helper', version: '1.1.0' });
  npm.publish(serverPackage('@acme/notes', '2.0.0'));
  const second = lockedHome(npm, servers, { [LOCK]: first.read(LOCK) });
  npm.requests.length = 0;
  expect((await second.succeeds('diff')).stdout).toContain('install @acme/notes@1.0.0');
  expect(await second.dotmcp(['check'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is not installed'),
  });
  expect(npm.requests).toEqual([]);
  expect(existsSync(second.path(PACKAGES))).toBe(false);
  await second.succeeds('apply');
  expect(second.read(LOCK)).toBe(first.read(LOCK));
  expect(second.installs()).toEqual(first.installs());
  expect(second.json(`${PACKAGES}/${second.installs()[0]}/node_modules/helper/package.json`).version).toBe('1.0.0');

  const tampered = first.json(LOCK);
  tampered.trees['@acme/notes']['node_modules/helper'].integrity = `sha512-${'A'.repeat(86)}==`;
  first.write(LOCK, tampered);
  const refused = await first.dotmcp(['apply']);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('does not match the hash in the lock') });
  expect(first.installs()).toEqual(second.installs());

  npm.stop();
  expect(await first.about('notes')).toMatchObject({ version: '1.0.0' });
  // A desktop app's PATH has neither Node nor npm.
  const about = await second.about('notes', { env: { PATH: '/nowhere' } });
  expect(about).toMatchObject({ version: '1.0.0', program: 'notes', args: ['--dir', second.root] });
  expect((await second.succeeds('doctor', 'notes')).stdout).toMatch(/^notes +ok +1 /m);
  await second.succeeds('apply');
  await second.succeeds('check');
});

test("a server's notes follow it from npx through lock, update and undo, and back", async () => {
  const npm = await startNpmRegistry();
  npm.publish(serverPackage('notes', '1.0.0', { mcpTools: { about: 'About', old: 'Old', same: 'Same' } }));
  const home = lockedHome(npm, [npx('notes', 'notes')]);
  await home.succeeds('apply');
  const underNpx = await home.session('notes');
  await underNpx.remember('a');

  await home.succeeds('lock');
  await underNpx.remember('b');
  await underNpx.close();
  const oldSession = await home.session('notes');
  expect(await oldSession.remember('c')).toEqual(['a', 'b', 'c']);

  npm.publish(serverPackage('notes', '1.1.0', { mcpTools: { about: 'All about it', fresh: 'New', same: 'Same' } }));
  const { stdout } = await home.succeeds('update');
  expect(stdout).toContain('notes  notes  1.0.0 → 1.1.0\n  added: fresh\n  removed: old\n  reworded: about\n');
  const newSession = await home.session('notes');
  await newSession.remember('d');
  await oldSession.remember('e');
  expect(await newSession.remember()).toEqual(['a', 'b', 'c', 'd', 'e']);
  expect([(await oldSession.about()).version, (await newSession.about()).version]).toEqual(['1.0.0', '1.1.0']);
  await Promise.all([oldSession.close(), newSession.close()]);

  await home.succeeds('undo');
  expect(await home.about('notes')).toMatchObject({ version: '1.0.0' });
  expect(await home.remember('notes', 'f')).toHaveLength(6);

  rmSync(home.path(LOCK));
  await home.succeeds('apply');
  expect(home.entry('notes').command).toBe('npx');
  expect(await home.remember('notes')).toEqual(['a', 'b', 'c', 'd', 'e', 'f']);
});

test('the lock follows add, remove and an edit by hand, and check fails until it does', async () => {
  const npm = await startNpmRegistry();
  npm.publish(serverPackage('notes', '1.0.0'));
  npm.publish(serverPackage('wiki', '1.0.0'));
  const home = lockedHome(npm, [{ name: 'plain', command: 'true' }]);
  expect(await home.dotmcp(['update'])).toMatchObject({ code: 2, stderr: expect.stringContaining('no lock') });
  await home.succeeds('lock');
  expect((await home.succeeds('add', 'notes', '--', 'bunx', 'notes')).stderr).toContain(
    'Locked notes 1.0.0 for notes.',
  );
  expect(await home.remember('notes', 'a')).toEqual(['a']);

  home.write(REGISTRY, `${home.read(REGISTRY)}  - ${JSON.stringify(npx('wiki', 'wiki@^1', { work_only: true }))}\n`);
  const check = await home.dotmcp(['check', '--json']);
  expect(check).toMatchObject({ code: 1, stderr: expect.stringContaining('lacks wiki@^1, for wiki.') });
  expect(JSON.parse(check.stdout).packages).toMatchObject([{ action: 'lock', packages: 'wiki@^1' }]);
  await home.succeeds('apply');
  expect(home.lockedSpecs()).toEqual(['notes', 'wiki@^1']);
  expect(home.installs()).toEqual([expect.stringMatching(/^notes-/)]);

  const kept = /are kept in ~\/(\S+)\./.exec((await home.succeeds('remove', 'notes')).stderr)[1];
  expect(home.lockedSpecs()).toEqual(['wiki@^1']);
  await home.succeeds('check');
  rmSync(home.path('.local/state/dotmcp/history'), { recursive: true });
  await home.succeeds('apply');
  expect(home.installs()).toEqual([]);
  expect(home.read(`${kept}/notes/dist/notes.txt`)).toBe('a');
});

const entry = { version: '1.0.0', integrity: 'sha512-AAAA', bin: { notes: 'a.js' } };
const lockWith = (tree) => ({ version: 1, trees: { notes: tree } });

test.each([
  [
    'a merge conflict',
    '{\n<<<<<<< HEAD\n=======\n>>>>>>> main\n}',
    'mcp_servers.lock:2: The lock has a merge conflict.',
  ],
  ['a URL', lockWith({ 'node_modules/notes': { ...entry, resolved: 'file:a.tgz' } }), 'node_modules/notes.resolved"'],
  ['no hash', lockWith({ 'node_modules/notes': { ...entry, integrity: undefined } }), 'node_modules/notes.integrity"'],
  ['a path that leads out', lockWith({ 'node_modules/../../a': entry }), 'node_modules/../../a"'],
  ['no package of the spec', lockWith({ 'node_modules/other': entry }), '"notes" lacks its own package'],
  ['a later format', { version: 2 }, 'newer dotmcp'],
])('a lock with %s is refused, and nothing is written', async (_what, lock, message) => {
  const home = lockedHome(await startNpmRegistry(), [npx('notes', 'notes')], { [LOCK]: lock });
  const before = home.files();
  expect(await home.dotmcp(['apply'])).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(home.files()).toEqual(before);
});
