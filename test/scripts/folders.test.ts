// `folders` in the commands. The cases that need git are in programs/folders.test.ts.
import { mkdirSync, rmSync, symlinkSync, unlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CLAUDE, homeWith, kept, mcp } from '../support/everyday.ts';
import { REPORT } from '../support/folders.ts';
import { REGISTRY, registryHome } from '../support/registry.ts';

const FOLDERS = { 'acme/.keep': '', 'beta/.keep': '', 'gamma/.keep': '' };
const DB = { name: 'db', ...REPORT, folders: ['~/acme'] };

test('a folder that could mean different places is refused', async () => {
  const folders = ['src/acme', '~bob/acme', '~/${PROJECT}', '~/src/*'];
  const home = registryHome(
    [
      { ...DB, folders, overrides: { codex: { cwd: '/tmp' } } },
      { ...DB, name: 'none', folders: [] },
      { ...DB, name: 'blank', folders: null },
    ],
    ['codex'],
  );
  const { code, stderr } = await home.dotmcp(['apply']);
  expect(code).toBe(2);
  expect(stderr.match(/starts with "~\/"/g)).toHaveLength(2);
  for (const text of ['no variable', 'not a pattern', 'own "cwd"', 'must name a folder', 'must be a list'])
    expect(stderr).toContain(text);
});

test('add --here keeps a server to the project, and a name alone adds the project to its folders', async () => {
  const home = homeWith({ ...FOLDERS, [CLAUDE]: '{}', [REGISTRY]: 'mcp_servers:\n  - { name: all, command: node }\n' });
  const add = (folder, ...args) => home.dotmcp(['add', '--here', ...args], { cwd: home.path(folder) });
  expect((await add('acme', 'db', '--', 'node')).stderr).toContain('db is only for ~/acme.');
  expect((await add('beta', 'db', '--', 'node')).stderr).toContain('`dotmcp add db --here`');
  await add('beta', 'db');
  await add('gamma', 'db', '--local');
  expect(home.servers().db.folders).toEqual(['~/acme', '~/beta']);
  expect((await home.report('list')).servers[1].folders).toEqual(['~/acme', '~/beta', '~/gamma']);

  expect(await add('.', 'top', '--', 'node')).toMatchObject({ code: 2 });
  expect((await add('acme', 'all')).stderr).toContain('in every folder already');
  await add('acme', 'all', '--force');
  expect(home.servers()).toEqual({ all: { command: 'node', folders: ['~/acme'] }, db: expect.anything() });
});

test('a tool that gives no folder gets a project file or nothing, and the reports say where', async () => {
  const own = '{\n  // Mine.\n  "mcpServers": { "mine": { "command": "node" } }\n}\n';
  const tools = ['vscode', 'cursor', 'windsurf', 'claude-desktop'];
  const home = registryHome([{ ...DB, folders: ['~/acme', '~/absent'] }], tools, { 'acme/.cursor/mcp.json': own });
  const before = home.configs();
  expect((await home.ok(['apply'])).stderr).toContain('Windsurf, Claude Desktop cannot keep a server to its "folders"');
  expect(Object.keys(home.configs()).sort()).toEqual(['acme/.cursor/mcp.json', 'acme/.vscode/mcp.json']);
  await home.ok(['check']);

  expect((await home.ok(['list'])).stdout).toMatch(/db \(in ~\/acme, ~\/absent\) +runner +runner +absent +absent/);
  for (const command of ['show', 'inspect', 'doctor']) {
    const { stdout, stderr } = await home.ok([command, 'db']);
    expect(stdout + stderr).toContain('~/acme, ~/absent (not on this machine). A session here does not get it.');
  }
  expect(await home.dotmcp(['eject'])).toMatchObject({ code: 1, stderr: expect.stringContaining('its "folders"') });

  await home.ok(['remove', 'db']);
  expect(home.configs()).toEqual(before);
  await home.ok(['undo']);
  expect(home.json('acme/.vscode/mcp.json').servers).toHaveProperty('db');
});

test("a project file is refused if it is behind a link, or is the tool's config for every folder", async () => {
  const home = registryHome([{ ...DB, folders: ['~/acme', '~'] }], ['cursor'], FOLDERS);
  symlinkSync(home.path('beta'), home.path('acme/.cursor'));
  const { code, stderr } = await home.dotmcp(['apply']);
  expect(code).toBe(1);
  expect(stderr).toContain('a link leads from there to ~/beta/mcp.json');
  expect(stderr).toContain('it is the config for every folder');
  // Newer versions of Node would list the link's files a second time.
  unlinkSync(home.path('acme/.cursor'));
  expect(Object.keys(home.configs()).sort()).toEqual(Object.keys(FOLDERS));
});

test('a registry that is rebuilt from the entries keeps the folders', async () => {
  const home = homeWith({ ...FOLDERS, '.pi/agent/mcp.json': '{}', [REGISTRY]: { mcp_servers: [DB] } });
  await home.ok(['apply']);
  rmSync(home.path(REGISTRY));
  await home.ok(['init']);
  expect(home.servers().db).toEqual({ ...REPORT, folders: ['~/acme'] });
});

const TOKEN = 'ghp_Zk3vQ8mN1xR7tB5yW2cL9dF4hJ6sA0eU3gKp';
const node = (script, env = undefined) => ({ type: 'stdio', command: 'node', args: [script], env });

function writeClaude(home, user, projects) {
  for (const folder of Object.keys(projects)) if (folder !== 'gone') mkdirSync(home.path(folder), { recursive: true });
  const byPath = Object.entries(projects).map(([folder, project]) => [home.path(folder), project]);
  home.write(CLAUDE, { ...mcp(user), projects: Object.fromEntries(byPath) });
}

const privateNames = (home) =>
  Object.entries(home.json(CLAUDE).projects).flatMap(([path, { mcpServers }]) =>
    Object.keys(mcpServers).map((name) => `${path.slice(home.root.length + 1)}:${name}`),
  );

test("Claude Code's private servers move into the registry, and undo brings their entries back", async () => {
  const home = homeWith();
  const db = node('db.js', { GITHUB_TOKEN: TOKEN });
  writeClaude(
    home,
    { docs: node('docs.js') },
    { gamma: mcp({ db: node('other.js') }), acme: mcp({ db, docs: node('docs.js') }), beta: mcp({ db }) },
  );
  const before = home.read(CLAUDE);
  await home.ok(['init']);
  const servers = home.servers();
  expect(servers).toEqual({
    docs: { command: 'node', args: ['docs.js'] },
    db: expect.objectContaining({ env: { GITHUB_TOKEN: kept('db.GITHUB_TOKEN') }, folders: ['~/acme', '~/beta'] }),
    'db-gamma': { command: 'node', args: ['other.js'], folders: ['~/gamma'] },
  });
  await home.ok(['import']);
  expect([home.servers(), home.read(CLAUDE)]).toEqual([servers, before]);

  await home.ok(['apply']);
  expect(privateNames(home)).toEqual([]);
  expect(home.read(CLAUDE)).not.toContain(TOKEN);
  home.write(CLAUDE, { ...home.json(CLAUDE), numStartups: 2 });
  await home.ok(['undo']);
  expect(home.json(CLAUDE)).toEqual({ ...JSON.parse(before), numStartups: 2 });

  writeClaude(home, {}, { delta: mcp({ db }), acme: mcp({ db }) });
  expect((await home.ok(['import'])).stdout).toContain('also in ~/delta');
  expect(home.servers().db.folders).toEqual(['~/acme', '~/beta', '~/delta']);
  // An entry that is changed after the import is the only copy of that change.
  writeClaude(home, {}, { delta: mcp({ db: node('new.js') }), acme: mcp({ db }) });
  await home.ok(['apply']);
  expect(privateNames(home)).toEqual(['delta:db']);
});

test('a private server stays where moving it would change what runs', async () => {
  const home = homeWith({ 'team/.mcp.json': mcp({ shared: node('team.js') }) });
  writeClaude(
    home,
    { db: node('production.js') },
    {
      acme: mcp({ db: node('test.js') }),
      team: mcp({ shared: node('mine.js') }),
      beta: { ...mcp({ off: node('off.js') }), disabledMcpServers: ['off'] },
      gone: mcp({ old: node('old.js') }),
      '.': mcp({ top: node('top.js') }),
    },
  );
  const before = privateNames(home);
  const { left } = await home.report('init');
  expect(left.map(({ name }) => name.split(' ')[0]).sort()).toEqual(['db', 'off', 'old', 'shared', 'top']);
  await home.ok(['apply']);
  expect([Object.keys(home.servers()), privateNames(home)]).toEqual([['db'], before]);
});

test("eject makes it Claude Code's private server, asks before it writes a secret, and apply takes it back", async () => {
  const home = homeWith();
  writeClaude(home, {}, { acme: mcp({ db: node('db.js', { GITHUB_TOKEN: TOKEN }) }) });
  await home.ok(['init']);
  await home.ok(['apply', '--tools', 'claude,codex']);
  expect((await home.dotmcp(['eject'])).stderr).toContain('`dotmcp disable db --in codex`');
  await home.ok(['disable', 'db', '--in', 'codex']);
  expect((await home.dotmcp(['eject'])).stderr).toContain('--inline-secrets');
  await home.ok(['eject', '--inline-secrets']);
  const db = { command: 'node', args: ['db.js'], env: { GITHUB_TOKEN: TOKEN } };
  expect(home.json(CLAUDE)).toEqual({ ...mcp({}), projects: { [home.path('acme')]: mcp({ db }) } });
  await home.ok(['apply']);
  expect([Object.keys(home.entries('claude')), privateNames(home)]).toEqual([['db'], []]);
});
