// `folders` with the real git and npm.
import { cpSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { homeWith } from '../support/everyday.ts';
import { git, makeRepository, offeredAmong, REPORT } from '../support/folders.ts';
import { lockedHome, npx } from '../support/locked-home.ts';
import { serverPackage, startNpmRegistry } from '../support/npm-registry.ts';
import { REGISTRY, registryHome } from '../support/registry.ts';

const EXCLUDE = 'src/acme/.git/info/exclude';
const dbIn = (...folders) => [{ name: 'db', ...REPORT, folders }];

async function withRepositories(home) {
  home.write('src/acme/api [v2]/.keep', '');
  await makeRepository(home, 'src/acme');
  await git(home, 'src/acme', 'worktree', 'add', '-q', home.path('fix'));
  await git(home, 'src/acme', 'worktree', 'add', '-q', home.path('next'));
  await git(home, '.', 'clone', '-q', 'src/acme', 'clone');
  await git(home, '.', 'clone', '-q', '--bare', 'src/acme', 'bare.git');
  await git(home, 'bare.git', 'worktree', 'add', '-q', home.path('of-bare'));
  await git(home, 'bare.git', 'worktree', 'add', '-q', home.path('of-bare-2'));
  await makeRepository(home, 'fix/vendored');
  cpSync(home.path('fix'), home.path('copy'), { recursive: true });
  return home;
}

const WHOLE = ['src/acme', 'src/acme/api [v2]', 'fix', 'fix/api [v2]', 'fix/vendored', 'next'];

test.for([
  ['a repository', '~/src/acme', WHOLE],
  ['the parent of a repository', '~/src', WHOLE],
  ['a worktree', '~/fix', WHOLE],
  ['a subfolder of a repository', '~/src/acme/api [v2]', ['src/acme/api [v2]', 'fix/api [v2]']],
  ['a bare repository', '~/bare.git', ['of-bare', 'of-bare-2']],
  ['a worktree of a bare repository', '~/of-bare', ['of-bare', 'of-bare-2']],
])('%s stands for the same place in each worktree, and in no clone or copy', async ([, folder, expected]) => {
  const home = await withRepositories(registryHome(dbIn(folder), ['claude']));
  await home.ok(['apply']);
  expect(await offeredAmong(home, [...WHOLE, 'of-bare', 'of-bare-2', 'clone', 'copy'])).toEqual(expected);
});

test('add --here names the repository, unless that is the home', async () => {
  const home = await withRepositories(homeWith({ [REGISTRY]: 'mcp_servers: []\n', 'notes/.keep': '' }));
  await git(home, '.', 'init', '-q');
  const starts = { sub: 'src/acme/api [v2]', linked: 'fix/api [v2]', bare: 'of-bare', plain: 'notes' };
  for (const [name, folder] of Object.entries(starts))
    await home.ok(['add', name, '--here', '--', 'node'], { cwd: home.path(folder) });
  const folders = Object.values(home.servers()).flatMap((server) => server.folders);
  expect(folders).toEqual(['~/src/acme', '~/src/acme', '~/bare.git', '~/notes']);
});

test("project files leave git's status clean, and the exclude file ends as the user wrote it", async () => {
  const home = await withRepositories(registryHome(dbIn('~/src/acme', '~/src/acme/api [v2]'), ['vscode', 'cursor']));
  rmSync(home.path('fix/vendored'), { recursive: true });
  home.write(EXCLUDE, '*.log');
  const before = Object.keys(home.configs());
  const status = async () => (await git(home, 'src/acme', 'status', '-s')) + (await git(home, 'fix', 'status', '-s'));
  await home.ok(['apply']);
  expect(home.json('fix/api [v2]/.vscode/mcp.json').servers).toHaveProperty('db');
  expect(await status()).toBe('');

  await git(home, 'src/acme', 'worktree', 'remove', home.path('next'));
  await home.ok(['apply']);
  await home.ok(['check']);
  await home.ok(['disable', 'db']);
  expect(home.read(EXCLUDE)).toBe('*.log');
  expect(Object.keys(home.configs()).filter((name) => !before.includes(name))).toEqual([]);

  home.write(EXCLUDE, '*.log\n*.tmp\n');
  await home.ok(['undo']);
  expect(home.json('fix/.cursor/mcp.json').mcpServers).toHaveProperty('db');
  expect(await status()).toBe('');
  await home.ok(['undo']);
  await home.ok(['undo']);
  expect(home.read(EXCLUDE)).toBe('*.log\n*.tmp\n');
  expect(await status()).toBe('');
});

test('a project file that git tracks, or is told to show, is refused', async () => {
  const files = { 'acme/.vscode/mcp.json': '{}', 'acme/.gitignore': '.cursor/*\n!.cursor/*.json\n' };
  const home = registryHome(dbIn('~/acme'), ['vscode', 'cursor', 'claude'], files);
  await makeRepository(home, 'acme');
  const { code, stderr } = await home.dotmcp(['apply'], { env: { GIT_DIR: home.path('elsewhere') } });
  expect(code).toBe(1);
  expect(stderr).toContain('git tracks that file. Change that, or run `dotmcp disable db --in vscode`');
  expect(stderr).toContain('.gitignore:2 makes git show that file');
  expect(await git(home, 'acme', 'status', '-s', '--ignored')).toBe('');
  expect(home.entries('claude')).toHaveProperty('db');
  await home.ok(['disable', 'db', '--in', 'vscode,cursor']);
});

test('a locked server keeps to its folders', async () => {
  const npm = await startNpmRegistry();
  npm.publish(serverPackage('notes', '1.0.0'));
  const home = lockedHome(npm, [npx('db', 'notes', { folders: ['~/acme'] })], { 'acme/.keep': '' });
  await home.succeeds('lock');
  expect(home.installs()).toHaveLength(1);
  expect(await offeredAmong(home, ['acme', '.'])).toEqual(['acme']);
});
