// `--project`, as a team uses it.
import { mkdirSync, rmSync } from 'node:fs';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { makeRepository, teamRegistry } from '../support/repository.ts';

const DOCS = { name: 'docs', command: 'docs-mcp', env: { MODE: 'production', TOKEN: '${TOKEN}' } };
const WIKI = { name: 'wiki', url: 'https://wiki.invalid/mcp' };
const KEY = 'sk-live-4f9Qz7Lm2Xc8Vb1Nn6Rt';
const recordLines = (tree) => tree.read('.dotmcp-entries').split('\n').slice(3, -1);

test('two machines write the same bytes, and neither touches anything of its user', async () => {
  const registry = teamRegistry(['claude', 'copilot', 'codex', 'opencode', 'gemini', 'vscode', 'omp'], DOCS, WIKI);
  const first = makeRepository(registry);
  await first.ok(['apply']);

  const second = makeRepository(
    { ...registry, '.git/HEAD': '', 'src/deep/.keep': '' },
    {
      '.config/dotmcp/mcp_servers.yaml': {
        dotmcp: { tools: ['codex'] },
        mcp_servers: [{ name: 'own', command: 'own' }],
      },
      '.config/dotmcp/mcp_servers.local.yaml': { mcp_servers: [{ name: 'docs', command: 'local-docs' }] },
    },
  );
  const cwd = second.tree.path('src/deep');
  await second.home.dotmcp(['apply', '--work'], { cwd });
  expect(Object.keys(parse(second.home.read('.codex/config.toml')).mcp_servers)).toEqual(['own', 'docs']);
  const ofUser = second.home.files();
  const env = { TOKEN: KEY, CODEX_HOME: second.home.path('x'), DOTMCP_REGISTRY: 'gone.yaml', DOTMCP_PROFILE: 'work' };
  await second.ok(['apply'], { cwd, env });

  const { 'src/deep/.keep': _, ...written } = second.tree.files();
  expect(written).toEqual({ ...first.tree.files(), '.git/HEAD': '' });
  const outsideHistory = Object.entries(second.home.files()).filter(([name]) => !name.includes('/dotmcp/projects/'));
  expect(Object.fromEntries(outsideHistory)).toEqual(ofUser);

  const { tree } = first;
  expect(tree.json('.mcp.json').mcpServers).toEqual({
    docs: { type: 'stdio', command: 'docs-mcp', args: [], env: DOCS.env },
    wiki: { type: 'http', url: WIKI.url },
  });
  expect(tree.json('opencode.json')).toMatchObject({
    $schema: 'https://opencode.ai/config.json',
    mcp: { docs: { environment: { TOKEN: '{env:TOKEN}' } } },
  });
  expect(tree.json('.vscode/mcp.json').servers.docs.env.TOKEN).toBe('${env:TOKEN}');
  expect(['.mcp.json', '.dotmcp-entries', '.codex'].map(tree.mode)).toEqual(
    ['dotmcp.yaml', 'dotmcp.yaml', '.git'].map(tree.mode),
  );
});

test('check needs no home and no .git, accepts CRLF, and fails on drift', async () => {
  const author = makeRepository(teamRegistry(['claude', 'codex'], DOCS));
  await author.ok(['apply']);
  const withCrlf = Object.entries(author.tree.files()).map(([name, text]) => [name, text.replaceAll('\n', '\r\n')]);
  const { tree, ok, run, homeIsEmpty } = makeRepository(Object.fromEntries(withCrlf));
  rmSync(tree.path('.git'), { recursive: true });
  await ok(['check']);

  tree.write('dotmcp.yaml', teamRegistry(['claude', 'codex'], DOCS, WIKI)['dotmcp.yaml']);
  expect(await run(['check'])).toMatchObject({ code: 1, stderr: expect.stringContaining('`dotmcp apply --project`') });
  expect((await ok(['diff'])).stdout).toContain('+wiki .mcp.json');
  expect(homeIsEmpty()).toBe(true);
  await ok(['apply']);
  for (const name of ['.mcp.json', '.codex/config.toml', '.dotmcp-entries'])
    expect(tree.read(name)).not.toMatch(/[^\r]\n/);
});

test('a teammate removes only what the committed record lists, also after a merge conflict in it', async () => {
  const byHand = { command: 'by-hand' };
  const { tree, ok, run } = makeRepository({
    ...teamRegistry(['claude'], WIKI),
    '.mcp.json': { mcpServers: { ours: byHand, theirs: byHand, byHand } },
    '.cursor/mcp.json': { mcpServers: { ours: byHand, byHand } },
    '.dotmcp-entries':
      'version 1\nours .cursor/mcp.json\n<<<<<<< HEAD\nours .mcp.json\n=======\ntheirs .mcp.json\n>>>>>>> other\n',
  });
  await ok(['apply']);
  expect(Object.keys(tree.json('.mcp.json').mcpServers)).toEqual(['byHand', 'wiki']);
  expect(tree.json('.cursor/mcp.json').mcpServers).toEqual({ byHand });
  expect(recordLines(tree)).toEqual(['wiki .mcp.json']);

  tree.write('.dotmcp-entries', `${tree.read('.dotmcp-entries')}=======\n`);
  expect((await run(['check'])).code).toBe(1);
  await ok(['apply']);
  await ok(['check']);
});

test('add, disable, enable, rename, remove and undo work on the project', async () => {
  const { tree, ok } = makeRepository();
  await ok(['init', '--tools', 'copilot,codex']);
  expect(tree.mode('dotmcp.yaml')).toBe(tree.mode('.git/HEAD'));
  const empty = Object.keys(tree.files());
  await ok(['add', 'docs', '--', 'node', 'docs']);
  await ok(['undo']);
  expect(Object.keys(tree.files())).toEqual(empty);

  const inCodex = () => parse(tree.read('.codex/config.toml')).mcp_servers;
  await ok(['disable', 'docs']);
  expect(inCodex().docs.enabled).toBe(false);
  await ok(['enable', 'docs']);
  expect(inCodex().docs.enabled).toBeUndefined();
  await ok(['rename', 'docs', 'manual']);
  expect(recordLines(tree)).toEqual(['manual .codex/config.toml', 'manual .mcp.json']);
  const { servers } = JSON.parse((await ok(['list', '--json'])).stdout);
  expect(servers).toMatchObject([{ name: 'manual', tools: { copilot: 'native', codex: 'native' } }]);
  await ok(['remove', 'manual']);
  expect(tree.json('.mcp.json').mcpServers).toEqual({});
  await ok(['undo']);
  expect(recordLines(tree)).toEqual(['manual .codex/config.toml', 'manual .mcp.json']);
});

test("init starts from the repository's files, and leaves a key where it is", async () => {
  const keyed = { command: 'pay-mcp', env: { API_KEY: KEY } };
  const asked = { type: 'stdio', command: 'docs-mcp', env: { TOKEN: '${input:token}' } };
  const { tree, home, ok } = makeRepository(
    {
      '.mcp.json': { mcpServers: { docs: { command: 'docs-mcp', args: ['${DIR}'] }, keyed } },
      '.vscode/mcp.json': { servers: { docs: asked } },
      '.codex/config.toml': '# ours\n[mcp_servers.wiki]\nurl = "https://wiki.invalid/mcp"\n',
    },
    { '.cursor/mcp.json': { mcpServers: { own: { command: 'own' } } } },
  );
  const { stderr } = await ok(['init']);
  expect(stderr).toContain('keyed stays as it is in Claude Code: its "env.API_KEY" holds a secret');
  expect(tree.read('dotmcp.yaml')).toContain('tools: [claude, codex, vscode]');
  expect(tree.read('dotmcp.yaml')).not.toMatch(/keyed|name: own/);
  await ok(['apply']);
  await ok(['check']);
  expect(tree.json('.mcp.json').mcpServers).toMatchObject({ keyed, wiki: { url: WIKI.url } });
  expect(tree.json('.vscode/mcp.json').servers.docs).toEqual(asked);
  expect(Object.keys(tree.files()).filter((name) => tree.read(name).includes(KEY))).toEqual(['.mcp.json']);
  expect(Object.keys(home.files()).join()).not.toContain('secrets');

  const edited = tree.json('.mcp.json');
  edited.mcpServers.wiki.url = 'https://new.invalid/mcp';
  tree.write('.mcp.json', edited);
  await ok(['import', 'claude', '--take', 'wiki']);
  expect(tree.read('dotmcp.yaml')).toContain('https://new.invalid/mcp');
});

test('what init imports can be applied, whatever some of the tools lack', async () => {
  const withDefault = { type: 'http', url: '${BASE:-https://b.invalid}/mcp' };
  const remote = { command: 'npx', args: ['-y', 'mcp-remote', 'https://r.invalid/mcp'] };
  const { tree, ok } = makeRepository({
    '.mcp.json': { mcpServers: { withDefault, remote, old: { type: 'sse', url: 'https://s.invalid/sse', note: 1 } } },
    '.github/mcp.json': { mcpServers: { hidden: { type: 'local', command: 'x', tools: ['*'] } } },
    '.codex/config.toml': '',
  });
  const { stderr } = await ok(['init']);
  expect(stderr).toMatch(/withDefault stays as it is.*old is not for Codex/s);
  expect((await ok(['apply'])).stderr).toContain('Copilot CLI ignores .github/mcp.json');
  expect(tree.json('.mcp.json').mcpServers).toMatchObject({ withDefault, remote, old: { note: 1 }, hidden: {} });
  expect(Object.keys(parse(tree.read('.codex/config.toml')).mcp_servers)).toEqual(['remote', 'hidden']);
});

test("Claude Code gets its file where Copilot CLI's other one exists, in any order of the tools", async () => {
  const { tree, ok } = makeRepository({ ...teamRegistry(['copilot', 'claude'], WIKI), '.github/mcp.json': {} });
  await ok(['apply']);
  expect(recordLines(tree)).toEqual(['wiki .mcp.json']);
});

test('add refuses what a teammate could not use, names the cure, and writes nothing', async () => {
  const { tree, home, run } = makeRepository(teamRegistry(['claude', 'copilot', 'qwen', 'kilo']));
  const before = tree.files();
  const cases = [
    [['-e', `API_KEY=${KEY}`, '--', 'x'], 'Write ${API_KEY} in its place'],
    [[`https://a.invalid/mcp?api_key=${KEY}`], '"url" holds a secret'],
    [['https://a.invalid/mcp', '--bridge'], `"bridge" needs dotmcp's bridge`],
    [['--', 'x', home.path('notes')], '"args" holds a path of one machine'],
    [['--', tree.path('server.js')], '"command" holds a path of one machine'],
    [['-e', 'A=${A}', '--', 'x'], `Kilo cannot take the variable in "env.A"`],
    [['--exclude-tools', 'copilot', '--', 'x'], 'Claude Code and Copilot CLI both read .mcp.json'],
    [['--exclude-tools', 'qwen', '--', 'x'], 'Qwen Code, which would load it from .mcp.json'],
    [['--local', '--', 'x'], "cannot be used with option '--local'"],
  ];
  for (const [args, message] of cases) {
    const { code, stderr } = await run(['add', 'new', ...args]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
    expect(stderr).not.toContain(KEY);
  }
  expect(tree.files()).toEqual(before);
  expect(home.files()).toEqual({});
});

test("a tool that reads other tools' files gets an off switch for a server that is not for it", async () => {
  const servers = ['docs', 'notes'].map((name) => ({ name, command: name, only_tools: ['claude'] }));
  const { tree, ok } = makeRepository({
    ...teamRegistry(['claude', 'omp'], ...servers),
    '.omp/mcp.json': { mcpServers: { notes: { command: 'by-hand' } } },
  });
  await ok(['apply']);
  expect(tree.json('.omp/mcp.json').mcpServers).toEqual({
    notes: { command: 'by-hand' },
    docs: { type: 'stdio', command: 'false', enabled: false },
  });
  await ok(['check']);
  const { stderr } = await ok(['add', 'more', '--exclude-tools', 'qwen', '--', 'node']);
  expect(stderr).toContain('Qwen Code still loads it from .mcp.json');
});

test('only doctor starts a server, and it does so in the root', async () => {
  const starts = { name: 'starts', command: 'node', args: ['./start.js'] };
  const { tree, ok, run } = makeRepository({
    ...teamRegistry(['claude'], starts),
    'start.js': "require('fs').writeFileSync('started', '')",
  });
  mkdirSync(tree.path('sub'));
  expect((await ok(['apply'])).stderr).toContain('will not find ./start.js in a session of Claude Code');
  for (const args of [['list'], ['show', 'starts']]) await ok(args);
  expect(tree.files().started).toBeUndefined();
  await run(['doctor'], { cwd: tree.path('sub') });
  expect(tree.files().started).toBe('');
});
