import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { reporting, reportOf, startEntry } from '../support/entries.ts';
import { CLAUDE, CODEX, GEMINI, homeWith, mcp, SECRETS } from '../support/everyday.ts';
import { DOTMCP } from '../support/home.ts';
import { textOf } from '../support/oauth-home.ts';
import { BROWSER, startProtectedServer } from '../support/oauth-provider.ts';
import { REGISTRY, registryHome, STATE } from '../support/registry.ts';

const LOCAL = '.config/dotmcp/mcp_servers.local.yaml';
const SETTINGS = '.claude/settings.json';
const TOKENS = `${STATE}/tokens`;
const approve = (home, name) =>
  home.write(CODEX, `${home.read(CODEX)}\n[mcp_servers.${name}.tools.read]\napproval_mode = "approve"\n`);
const APPROVED = { tools: { read: { approval_mode: 'approve' } } };

test('it changes the name in every layer and the local file, and no other byte', async () => {
  const files = {
    'team.yaml':
      'mcp_servers:\n  # The first.\n  - &base\n    name: old # why\n    command: a\n  - {<<: *base, name: b}\n',
    'mine.yaml': 'mcp_servers: [{name: Old, command: mine}]\r\n',
    [LOCAL]: '# Here only.\nmcp_servers:\n  - name: old\n    env: {A: b}\n',
  };
  const home = homeWith({ ...files, [CLAUDE]: '{}' });
  await home.ok(['apply', '--registry', 'team.yaml', '--registry', 'mine.yaml']);
  expect((await home.report('rename', 'OLD', 'fresh')).tools[0]).toMatchObject({ added: ['fresh'], removed: ['Old'] });
  for (const [path, text] of Object.entries(files)) expect(home.read(path)).toBe(text.replace(/old/i, 'fresh'));
  expect(home.entries('claude').fresh).toEqual({ command: 'mine', args: [], env: { A: 'b' } });
});

test.each([
  [['a', 'B'], 'already has b'],
  [['a', 'a'], 'has that name already'],
  [['a', 'two words'], 'A name is'],
  [['a', 'workspace'], 'reserves the name'],
  [['a', 'mine'], 'a server of your own'],
  [['a', 'pool'], 'would share one login'],
  [['absent', 'b'], 'has no server "absent"'],
])('rename %j is refused', async (names, cause) => {
  const servers = [
    { name: 'a', url: 'https://a.example', bridge: true },
    { name: 'b', url: 'https://b.example', oauth: { tokenBridge: 'pool' } },
  ];
  const home = registryHome(servers, ['claude'], { [CLAUDE]: mcp({ mine: { command: 'mine' } }) });
  await home.ok(['apply']);
  const before = home.files();
  expect(await home.dotmcp(['rename', ...names])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  expect(home.files()).toEqual(before);
});

test("it carries the tools' approvals and off switches, keeps the secret, and undo takes all of it back", async () => {
  const recorded = (name) => ({
    [SETTINGS]: {
      permissions: { allow: [`mcp__${name}__read`, 'mcp__db2__read'], deny: [`mcp__${name}`, 'Bash(db)'] },
    },
    [CLAUDE]: { projects: { '/src': { disabledMcpServers: [name] } } },
    [GEMINI]: { mcp: { excluded: [name] }, tools: { allowed: [`mcp_${name}_read`] } },
    '.gemini/mcp-server-enablement.json': { [name]: { enabled: false } },
    '.cursor/cli-config.json': { permissions: { deny: [`Mcp(${name}:drop)`] } },
    '.copilot/permissions-config.json': {
      locations: { '/src': { tool_approvals: [{ kind: 'mcp', serverName: name }] } },
    },
    '.config/opencode/opencode.jsonc': {
      permission: { [`${name}_*`]: 'allow', 'db_admin_*': 'ask', '*_drop': 'deny' },
    },
    '.config/zed/settings.json': {
      agent: { tool_permissions: { tools: { [`mcp:${name}:read`]: { default: 'allow' } } } },
    },
  });
  const servers = [reporting('db', { env: { KEY: '${secret:db.KEY}' } }), reporting('db_admin')];
  const tools = ['claude', 'codex', 'gemini', 'cursor', 'copilot', 'opencode', 'zed'];
  const home = registryHome(servers, tools, { ...recorded('db'), [`${SECRETS}/db.KEY`]: 'made-up' });
  await home.ok(['apply']);
  approve(home, 'db');
  const before = home.configs();

  expect((await home.ok(['rename', 'db', 'store'])).stderr).toMatch(/still reads db\.KEY.*project's \.claude/s);
  for (const [path, data] of Object.entries(recorded('store'))) expect(home.json(path), path).toMatchObject(data);
  expect(Object.keys(home.config('opencode').permission)).toEqual(['store_*', 'db_admin_*', '*_drop']);
  expect(home.entries('codex').store).toMatchObject(APPROVED);
  expect((await reportOf(home, home.entries('claude').store)).env.KEY).toBe('made-up');
  await home.ok(['check']);

  await home.ok(['undo']);
  expect(home.configs()).toEqual(before);
  expect((await reportOf(home, home.entries('claude').db)).env.KEY).toBe('made-up');
});

test('a settings file that does not parse is named, and the rename goes on', async () => {
  const home = registryHome([reporting('a')], ['claude'], { [SETTINGS]: '{"permissions": ["mcp__a"' });
  await home.ok(['apply']);
  expect((await home.ok(['rename', 'a', 'b'])).stderr).toMatch(/settings\.json:1.*Change a to b there yourself/);
  expect(Object.keys(home.entries('claude'))).toEqual(['b']);
});

test("a source that others share takes the new name, and one with Cursor's login keeps its own", async () => {
  const home = homeWith({ [CLAUDE]: '{}' });
  home.setServers([
    { name: 'a', url: 'https://a.example/1', bridge: true },
    { name: 'sibling', url: 'https://a.example/2', oauth_by_tool: { claude: { tokenBridge: 'a' } } },
    { name: 'slack', url: 'https://b.example', bridge: true, token_source: 'cursor' },
  ]);
  await home.ok(['apply']);
  const { slack } = home.entries('claude');
  await home.ok(['rename', 'a', 'b']);
  await home.ok(['rename', 'slack', 'chat']);
  expect(home.servers().sibling.oauth_by_tool.claude.tokenBridge).toBe('b');
  expect(home.entries('claude').chat).toEqual(slack);
  expect(home.json(`${STATE}/sources.json`).sources).toMatchObject({ b: { kind: 'oauth' }, slack: { kind: 'cursor' } });
});

async function loggedIn() {
  const server = await startProtectedServer();
  onTestFinished(() => server.close());
  const definition = { url: server.url, bridge: true };
  const home = registryHome([{ name: 'old', ...definition }], ['claude', 'codex']);
  home.env.BROWSER = BROWSER;
  await home.ok(['apply']);
  await home.ok(['login', 'old']);
  const connect = async (name) => {
    const client = startEntry(home, home.entries('claude')[name]);
    await client.initialize();
    return client;
  };
  const expire = () => {
    const [file, ...others] = readdirSync(home.path(TOKENS)).map((name) => `${TOKENS}/${name}`);
    expect(others).toEqual([]);
    const login = home.json(file);
    home.write(file, { ...login, tokens: { ...login.tokens, issuedAt: 1, expiresAt: 2 } });
  };
  return { home, definition, connect, expire, provider: server.provider, counts: server.provider.counts };
}

const works = async (client) => expect(textOf(await client.call('echo', { text: 'hi' }))).toContain('hi');

test('running bridges, new ones and those after an undo share the one login', async () => {
  const { home, connect, expire, counts } = await loggedIn();
  const running = await connect('old');
  await home.ok(['rename', 'old', 'between']);
  await home.ok(['rename', 'between', 'fresh']);
  expect(readdirSync(home.path(TOKENS))).toEqual([expect.stringMatching(/^fresh-/)]);
  const clients = [running, await connect('fresh')];
  await home.ok(['undo']);
  clients.push(await connect('between'));
  expire();
  await Promise.all(clients.map(works));
  expect(counts).toMatchObject({ logins: 1, refreshes: 1, reuses: 0 });

  await home.ok(['rename', 'fresh', 'old']);
  clients.push(await connect('old'));
  expire();
  await Promise.all(clients.map(works));
  expect(counts).toMatchObject({ logins: 1, refreshes: 2, reuses: 0 });
});

test('it waits for a refresh that is under way, and a kill during that wait loses nothing', async () => {
  const { home, connect, expire, provider, counts } = await loggedIn();
  const running = await connect('old');
  let release = null;
  provider.intercept = (request) =>
    request.url.includes('token') &&
    !release &&
    new Promise((resolve) => {
      release = () => resolve(false);
    });
  expire();
  const call = works(running);
  await expect.poll(() => release, { timeout: 30_000 }).not.toBeNull();
  const killed = home.spawn(process.execPath, [DOTMCP, 'rename', 'old', 'fresh']);
  await expect
    .poll(() => readdirSync(home.path(`${STATE}/rotation`)), { timeout: 30_000 })
    .toContain('renamed-logins.json');
  killed.kill('SIGKILL');
  const renaming = home.ok(['rename', 'old', 'fresh']);
  release();
  await Promise.all([call, renaming]);
  expire();
  await works(await connect('fresh'));
  expect(counts).toMatchObject({ logins: 1, refreshes: 2, reuses: 0 });
});

test('a new server that takes the old name gets a login of its own', async () => {
  const { home, definition, counts } = await loggedIn();
  await home.ok(['rename', 'old', 'work']);
  await home.ok(['add', 'old', definition.url, '--bridge']);
  await home.ok(['login', 'old']);
  expect([counts.logins, readdirSync(home.path(TOKENS)).length]).toEqual([2, 2]);

  expect((await home.ok(['rm', 'old'])).stderr).toContain('The login to old is kept. `dotmcp logout old` ends it.');
  expect((await home.dotmcp(['rename', 'work', 'old'])).stderr).toContain('dotmcp logout old');
});

test('on a second machine, the apply of the renamed registry carries the login and the approvals', async () => {
  const { home, definition, connect, counts } = await loggedIn();
  approve(home, 'old');
  home.write(SETTINGS, { permissions: { deny: ['mcp__old__drop'] } });
  home.setServers([{ name: 'fresh', ...definition }]);
  expect((await home.ok(['diff'])).stdout).toContain('mcp__fresh__drop');
  expect((await home.ok(['apply'])).stderr).toContain('Moved the login of old to fresh.');
  await works(await connect('fresh'));
  expect(counts.logins).toBe(1);
  expect(home.entries('codex').fresh).toMatchObject(APPROVED);
  expect(home.json(SETTINGS).permissions.deny).toEqual(['mcp__fresh__drop']);
});

test.each([
  ['another definition', [reporting('b', { args: ['other'] })]],
  ['two that are alike', [reporting('b'), reporting('c')]],
  ['a server that has moved to another profile', [reporting('a', { work_only: true }), reporting('b')]],
])('an apply takes %s for no rename', async (_what, servers) => {
  const home = registryHome([reporting('a')], ['claude'], { [SETTINGS]: { permissions: { allow: ['mcp__a'] } } });
  await home.ok(['apply']);
  home.setServers(servers);
  await home.ok(['apply']);
  expect(home.json(SETTINGS).permissions.allow).toEqual(['mcp__a']);
});

test('on a second machine, the same command renames the item of the local file', async () => {
  const home = registryHome([reporting('a')], ['codex'], { [LOCAL]: 'mcp_servers: [{name: a, env: {A: b}}]\n' });
  await home.ok(['apply']);
  approve(home, 'a');
  home.setServers([reporting('tracker')]);
  const pulled = home.read(REGISTRY);
  expect((await home.ok(['diff'])).stderr).toContain('dotmcp rename a NEW');
  await home.ok(['rename', 'a', 'tracker']);
  expect(home.entries('codex').tracker).toMatchObject({ env: { A: 'b' }, ...APPROVED });
  expect(home.read(REGISTRY)).toBe(pulled);
});
