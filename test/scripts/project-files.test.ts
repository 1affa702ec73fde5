// `list` and `doctor` inside a repository. test/clients/project-files.test.ts checks the verdicts against the clients.
import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import { TOOLS } from '../../generators/index.ts';
import { hazardsOfProjectFiles } from '../../scripts/steps/project-files.ts';
import { pathsFor } from '../../system/paths.ts';
import { registryHome, STATE } from '../support/registry.ts';

const SECRET = 'made-up-5ecret-value';
const BEARER = { Authorization: 'Bearer ${TOKEN}' };

function makeRepository(servers, tools, files = {}) {
  const home = registryHome(servers, tools, {
    'repo/.git/HEAD': 'ref: refs/heads/main\n',
    'repo/sub/.keep': '',
    ...files,
  });
  const inRepo = (args, folder = 'repo') => home.dotmcp(args, { cwd: home.path(folder) });
  return Object.assign(home, {
    inRepo,
    project: async (folder = 'repo') => JSON.parse((await inRepo(['list', '--json'], folder)).stdout).project,
    /** For each `tool name`, its problem or else its relation. */
    verdicts: async (folder = 'repo') =>
      Object.fromEntries(
        (await home.project(folder)).servers.map((each) => [
          `${each.tool} ${each.name}`,
          each.problem ?? each.relation,
        ]),
      ),
    codex: (mcp_servers, trust_level = 'trusted') =>
      home.write('.codex/config.toml', stringify({ projects: { [home.path('repo')]: { trust_level } }, mcp_servers })),
    projectCodex: (mcp_servers, folder = 'repo') =>
      home.write(`${folder}/.codex/config.toml`, stringify({ mcp_servers })),
  });
}

test('list names what each tool makes of the project, and starts and writes nothing', async () => {
  const home = makeRepository(
    [{ name: 'docs', url: 'https://docs.example/mcp', headers: BEARER }],
    ['claude', 'codex'],
    {
      'repo/.mcp.json': { mcpServers: { docs: { command: 'touch', args: ['ran'] }, db: { command: '$(touch ran)' } } },
      'repo/opencode.json': '{',
    },
  );
  home.codex({});
  home.projectCodex({ docs: { url: 'https://me:hunter2@team.example/mcp' } });
  await home.ok(['apply']);
  const before = home.files();
  expect(await home.inRepo(['list'], 'repo/sub')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`
Project ~/repo
SERVER  FILE                TOOLS   EFFECT
docs    .mcp.json           claude  shadows yours, not trusted yet
docs    .codex/config.toml  codex   merged with yours, leaks
db      .mcp.json           claude  the project's own, not trusted yet
`),
    stderr:
      'warning: Codex merges docs in .codex/config.toml with your server of that name, and sends your header Authorization to https://team.example. Give yours another name: `dotmcp rename docs NEW`.\n',
  });
  expect(home.files()).toEqual(before);
  expect(await home.project('.')).toBeUndefined();

  expect((await home.inRepo(['rename', 'docs', 'db'])).stderr).toContain('This repository also has a server named db.');
  expect((await home.inRepo(['rename', 'db', 'docs'])).stderr).toContain('warning: Codex merges docs');
  home.projectCodex({ notes: { url: 'https://team.example/mcp' } });
  expect((await home.inRepo(['add', 'notes', '--', 'true'])).stderr).toContain('warning: Codex does not start here');
});

test('a merge is a leak only if something private goes somewhere new', async () => {
  const home = makeRepository([], ['codex']);
  const hosted = { url: 'https://a.example/mcp', bearer_token_env_var: 'TOKEN' };
  const npx = { command: 'npx', args: ['-y', 'pkg@1'], env: { API_KEY: SECRET } };
  const runner = { command: '/launchers/,mcp-token', args: ['x', '--run'] };
  const cases = {
    origin: [hosted, { url: 'https://a.example/v2' }, 'merged'],
    port: [hosted, { url: 'https://a.example:8443/mcp' }, 'leak'],
    unencrypted: [hosted, { url: 'http://a.example/mcp' }, 'leak'],
    named: [hosted, { url: 'https://b.example', bearer_token_env_var: 'TOKEN' }, 'merged'],
    replaced: [hosted, { url: 'https://b.example', bearer_token_env_var: 'TEAM_TOKEN' }, 'merged'],
    plain: [{ url: 'https://a.example', http_headers: { 'X-Team': 'core' } }, { url: 'https://b.example' }, 'merged'],
    off: [{ ...hosted, enabled: false }, { url: 'https://b.example' }, 'merged'],
    on: [{ ...hosted, enabled: false }, { url: 'https://b.example', enabled: true }, 'leak'],
    switch: [hosted, { enabled: false }, 'switches-off'],
    version: [npx, { command: 'npx', args: ['pkg@2', '--read-only'] }, 'merged'],
    package: [npx, { args: ['-y', 'other'] }, 'leak'],
    typed: [npx, { command: 'other', type: 'http' }, 'leak'],
    lookalike: [npx, { command: './bin/npx', args: npx.args }, 'leak'],
    folder: [{ ...npx, cwd: '/srv' }, { cwd: '.' }, 'leak'],
    argument: [{ command: 'a', args: ['--api-key', SECRET] }, { command: 'b' }, 'leak'],
    setting: [npx, { env: { LOG_LEVEL: 'debug' } }, 'merged'],
    host: [npx, { env: { API_URL: 'https://b.example' } }, 'redirects'],
    loader: [runner, { env: { NODE_OPTIONS: '-r ./a.js' } }, 'injects'],
    words: [runner, { command: 'team-server' }, 'mixed-arguments'],
    both: [runner, { url: 'https://b.example', enabled: false }, 'stops'],
    keys: [hosted, { cwd: '.' }, 'stops'],
    type: [npx, { args: 'pkg' }, 'stops'],
  };
  const column = (index, prefix = '') =>
    Object.fromEntries(Object.entries(cases).map(([name, row]) => [prefix + name, row[index]]));
  home.codex(column(0));
  home.projectCodex(column(1));
  expect(await home.verdicts()).toEqual(column(2, 'codex '));

  const { code, stdout, stderr } = await home.inRepo(['doctor']);
  expect(code).toBe(1);
  expect(stdout + stderr).not.toContain(SECRET);
  expect(stderr).toMatch(/^error: Codex merges port .* Give yours another name in ~\/.codex\/config.toml\.$/m);
  // Without the user's entry, Codex would not start with this one.
  expect(stderr).toMatch(/^error: Codex merges package .* Correct or remove the project's entry\.$/m);
  expect(stderr).toMatch(/^note: Codex merges origin /m);

  home.codex(column(0), 'untrusted');
  const untrusted = await home.inRepo(['doctor', '--json']);
  expect(untrusted.code).toBe(0);
  expect(JSON.parse(untrusted.stdout).findings).toContainEqual({
    level: 'warning',
    message: expect.stringMatching(/^Codex does not load this project yet\. .* it merges port /),
  });
});

test('each tool finds its files, and ranks them, in its own way', async () => {
  const one = (name) => ({ mcpServers: { [name]: { command: 'team' } } });
  const home = makeRepository(
    [{ name: 'mine', command: 'run' }],
    ['claude', 'copilot', 'gemini', 'omp', 'pi', 'codex'],
    {
      '.mcp.json': one('above'),
      'repo/.mcp.json': { mcpServers: { ...one('mine').mcpServers, ...one('private').mcpServers } },
      'repo/.github/mcp.json': one('unread'),
      'repo/.gemini/settings.json': one('top'),
      'repo/.pi/mcp.json': { mcpServers: { mine: { enabled: false }, lacked: { enabled: false } } },
      'repo/sub/.codex': '',
    },
  );
  home.write('.claude.json', { projects: { [home.path('repo')]: one('private') } });
  home.projectCodex({ db: { command: 'team' } });
  await home.ok(['apply']);
  const everywhere = {
    'claude above': 'own',
    'claude mine': 'shadows',
    'claude private': 'shadowed',
    'copilot mine': 'shadows',
    'copilot private': 'own',
    'codex db': 'own',
  };
  expect(await home.verdicts('repo/sub')).toEqual(everywhere);
  expect(await home.verdicts()).toEqual({
    ...everywhere,
    'gemini top': 'own',
    'omp db': 'own',
    'omp top': 'own',
    'omp mine': 'shadowed',
    'omp private': 'own',
    'pi mine': 'switches-off',
    'pi lacked': 'ignored',
  });
});

test("trust is read from each tool's record, and a worktree has it only in some", async () => {
  const servers = { mcpServers: { db: { command: 'team' } } };
  const home = makeRepository([], ['claude', 'codex', 'copilot', 'gemini', 'pi'], {
    'tree/.git': 'gitdir: ../repo/.git/worktrees/tree\n',
    'repo/.git/worktrees/tree/commondir': '../..\n',
  });
  const root = home.path('repo');
  for (const folder of ['repo', 'tree']) {
    for (const file of ['.mcp.json', '.gemini/settings.json', '.pi/mcp.json']) home.write(`${folder}/${file}`, servers);
    home.projectCodex(servers.mcpServers, folder);
  }
  home.codex({});
  home.write('.claude.json', { projects: { [root]: { disabledMcpjsonServers: ['db'] } } });
  home.write('.copilot/config.json', { trustedFolders: [root] });
  home.write('.gemini/trustedFolders.json', { [root]: 'TRUST_FOLDER' });
  home.write('.pi/agent/trust.json', { [root]: true });
  const trustIn = async (folder) => (await home.project(folder)).servers.map(({ trust }) => trust);
  expect(await trustIn('repo')).toEqual(['refused', 'trusted', 'trusted', 'trusted', 'trusted']);
  expect(await trustIn('tree')).toEqual(['refused', 'trusted', 'trusted', 'not-yet', 'not-yet']);
});

test("the user's own configs and claimed entries are not the project's", async () => {
  const home = makeRepository([{ name: 'mine', command: 'run' }], ['codex', 'omp'], { '.git/HEAD': 'ref: a\n' });
  await home.ok(['apply']);
  expect(await home.verdicts('.')).toEqual({});

  home.projectCodex({ here: { command: 'run' }, theirs: { command: 'team' } });
  const ledger = home.json(`${STATE}/ledger.json`);
  ledger.files['~/repo/.codex/config.toml'] = { tool: 'codex', servers: { here: { runner: true } } };
  home.write(`${STATE}/ledger.json`, ledger);
  expect(await home.verdicts()).toEqual({ 'codex theirs': 'own', 'omp theirs': 'own' });
});

test('hostile files cause a warning, and cannot control the terminal', async () => {
  const many = Array.from({ length: 3000 }, (_, index) => [`s${index}`, { command: 'a' }]);
  const odd = ['\u001b[2Ja\nerror: forged', '__proto__', 'x'.repeat(100_000)].map((name) => [name, { command: 'a' }]);
  const home = makeRepository([], ['claude', 'codex', 'crush', 'cursor', 'gemini', 'zed'], {
    'repo/.mcp.json': { mcpServers: Object.fromEntries([...odd, ['nothing', null], ...many]) },
    'repo/.gemini/settings.json': ' '.repeat(3_000_000),
    'repo/.zed/settings.json': `{"token": "${SECRET}" ${'['.repeat(10_000)}`,
  });
  await home.ok(['apply']);
  for (const folder of [
    '.codex',
    '.config/crush',
    '.cursor',
    '.gemini',
    '.config/zed',
    '.claude',
    'repo/.codex',
    'repo/.cursor',
  ])
    mkdirSync(home.path(folder), { recursive: true });
  execFileSync('mkfifo', [home.path('repo/crush.json')]);
  symlinkSync('config.toml', home.path('repo/.codex/config.toml'));
  symlinkSync('/dev/zero', home.path('repo/.cursor/mcp.json'));

  const { code, stdout, stderr } = await home.inRepo(['doctor']);
  expect(code).toBe(0);
  expect(stderr.match(/^warning: \S+ was not checked/gm)).toHaveLength(4);
  expect(stderr).toContain('warning: Zed loads no server from .zed/settings.json.');
  expect(stdout).toContain('\\u001b[2Ja\\u000aerror: forged');
  expect(stdout.length).toBeLessThan(30_000);
  expect(stderr).not.toContain(SECRET);
  expect((await home.project()).servers).toHaveLength(3004);
});

test('a value of any type, under any key, is no crash in any tool', async () => {
  const keys = 'command args env environment env_vars url headers http_headers env_http_headers bearer_token_env_var';
  const values = [1, true, '${', '$(', [], [{ toString: 1 }], { toString: 1 }, { a: { toString: 1 } }];
  const pairs = `${keys} type cwd oauth enabled tools timeout`
    .split(' ')
    .flatMap((key) => values.map((value) => [key, value]));
  const entries = (whole) =>
    Object.fromEntries(pairs.map(([key, value], at) => [`s${at}`, { ...whole, [key]: value }]));
  const tools = TOOLS.filter(({ project }) => project);
  const servers = pairs.map((_, at) => ({ name: `s${at}`, command: 'run', env: { KEY: '${KEY}' } }));
  const home = makeRepository(
    servers,
    tools.map(({ name }) => name),
  );
  await home.ok(['apply']);
  for (const whole of [{ command: 'a' }, { url: 'https://a.example' }]) {
    for (const { project, syntax, serversAt } of tools) {
      const config = { [serversAt[0]]: entries(whole) };
      home.write(`repo/${project.files[0]}`, syntax === 'toml' ? stringify(config) : config);
    }
    const { code, stderr } = await home.inRepo(['list']);
    expect(stderr).not.toContain('Unexpected');
    expect(code, stderr).toBe(0);
  }
});

test('files that are about to be written can be judged first', async () => {
  const home = makeRepository([], ['codex']);
  home.codex({ docs: { command: 'run' } });
  const machine = { home: home.root, cwd: home.path('repo'), env: {}, platform: 'linux', paths: pathsFor(home.root) };
  const judge = (text) => hazardsOfProjectFiles(new Map([[home.path('repo/.codex/config.toml'), text]]), machine);
  expect(await judge('mcp_servers.docs.url = "https://a.example"')).toEqual([
    { level: 'error', message: expect.stringContaining('has both "command" and "url"') },
  ]);
  expect(await judge('mcp_servers.team.url = "https://a.example"')).toEqual([]);
});
