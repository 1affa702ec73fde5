import { readdirSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { registryHome, STATE } from '../support/registry.ts';

const UNCHANGED = 'note: The registry is unchanged, so the next `dotmcp apply` writes it into the tools again.\n';
const run = (name, more = {}) => ({ name, command: 'run', ...more });
const append = (home, tool, text) => home.write(home.fileOf(tool), home.read(home.fileOf(tool)) + text);
const replace = (home, tool, old, text) =>
  home.write(home.fileOf(tool), home.read(home.fileOf(tool)).replace(old, text));
const savedCopies = (home) =>
  Object.entries(home.files()).filter(([name]) => name.startsWith(`${STATE}/history/saved/`));
const savedText = (home) =>
  savedCopies(home)
    .map(([, text]) => text)
    .join('');

const CODEX = '.codex/config.toml';
const CLAUDE = '.claude.json';
const MINE = { command: 'npx', args: ['-y', 'mine'] };
const MINE_TOML = '[mcp_servers.a]\ncommand = "npx"\nargs = ["-y", "mine"]\n';

test('it restores configs, own files, ownership and the profile, one apply at a time', async () => {
  const home = registryHome([run('a', { env: { K: '$(x)' }, work_only: true })], ['claude', 'codex']);
  await home.ok(['apply', '--work']);
  const applied = home.configs();
  await home.ok(['apply', '--profile', 'personal']);
  expect((await home.ok(['undo'])).stdout).toContain('added a');
  expect(home.configs()).toEqual(applied);
  await home.ok(['check']);
  await home.ok(['undo']);
  expect(Object.keys(home.files()).filter((name) => !name.endsWith('.yaml'))).toEqual([`${STATE}/ledger.json`]);
  expect(await home.dotmcp(['undo'])).toMatchObject({ code: 1, stderr: 'dotmcp: There is no apply to undo.\n' });
});

test('it keeps what the tool has written since, and leaves no half of an entry', async () => {
  const claude = '{"mcpServers": {"changed": {"command": "mine", "id": 9007199254740993}}}';
  const home = registryHome([run('changed'), run('added')], ['claude', 'codex'], {
    '.claude.json': claude,
    '.codex/config.toml': '[mcp_servers.changed]\nurl = "https://a.example"\n',
  });
  await home.ok(['apply']);
  home.write('.claude.json', { ...home.json('.claude.json'), starts: 2 });
  append(
    home,
    'codex',
    '\n[mcp_servers.changed.tools.x]\napproval_mode = "approve"\n[mcp_servers.added.tools.x]\napproval_mode = "approve"\n[mcp_servers.later]\ncommand = "own"\n',
  );
  await home.ok(['undo']);
  expect(home.config('claude')).toEqual({
    mcpServers: { changed: { command: 'mine', id: 9007199254740993n } },
    starts: 2,
  });
  expect(home.entries('codex')).toEqual({
    changed: { url: 'https://a.example', tools: { x: { approval_mode: 'approve' } } },
    later: { command: 'own' },
  });

  home.setServers([]);
  expect((await home.ok(['diff'])).stdout).toBe('');
});

test('a file that is broken by now is left alone, and undo finishes once it is fixed', async () => {
  const home = registryHome([run('a')], ['claude', 'codex'], { '.codex/config.toml': 'x = 1\n' });
  await home.ok(['apply']);
  const whole = home.read('.codex/config.toml');
  append(home, 'codex', '[oops');
  expect((await home.dotmcp(['undo'])).code).toBe(1);
  home.write('.codex/config.toml', whole);
  await home.ok(['undo']);
  expect(home.configs()).toEqual({ '.codex/config.toml': 'x = 1\n' });
});

test('the last 10 applies are kept, in private', async () => {
  const home = registryHome([], ['claude']);
  for (let n = 1; n <= 11; n++) {
    home.setServers([run(`s${n}`)]);
    await home.ok(['apply']);
  }
  expect(readdirSync(home.path(`${STATE}/history`))).toHaveLength(10);
  expect(home.mode(`${STATE}/history/11.json`)).toBe(0o600);
  await home.ok(['undo']);
  expect(Object.keys(home.entries('claude'))).toEqual(['s10']);
});

describe('an entry that the apply replaced comes back whole', () => {
  test('where an argument was added since, and the edited entry is saved', async () => {
    const home = registryHome([{ name: 'a', url: 'https://a.example/', bridge: true }], ['codex'], {
      [CODEX]: MINE_TOML,
    });
    await home.ok(['apply']);
    replace(home, 'codex', '"--bridge"', '"--bridge", "--debug"');
    append(home, 'codex', '[mcp_servers.a.tools.x]\napproval_mode = "prompt"\n');
    const { stderr } = await home.ok(['undo']);
    expect(home.entries('codex')).toEqual({ a: { ...MINE, tools: { x: { approval_mode: 'prompt' } } } });
    const [[name, text]] = savedCopies(home);
    expect(stderr).toBe(
      `warning: a in ~/${CODEX} has changed since the apply. The changed version is saved in ~/${name}.\n${UNCHANGED}`,
    );
    expect([text.includes('"--debug"'), home.mode(name)]).toEqual([true, 0o600]);
  });

  test("so its bearer does not go to the other origin's URL", async () => {
    const mine = { type: 'http', url: 'https://mine.example/mcp', headers: { Authorization: 'Bearer made-up' } };
    const home = registryHome([{ name: 'a', url: 'https://other.example/mcp' }], ['claude'], {
      [CLAUDE]: { mcpServers: { a: mine } },
    });
    await home.ok(['apply']);
    replace(home, 'claude', 'other.example/mcp', 'other.example/v2');
    await home.ok(['undo']);
    expect(home.entries('claude')).toEqual({ a: mine });
    expect(savedText(home)).toContain('other.example/v2');
  });

  test('where an edit far from the change left the file as long as it was', async () => {
    const args = ['x'.repeat(300), 'v1'];
    const home = registryHome([run('a', { args })], ['claude'], {
      [CLAUDE]: { mcpServers: { a: { command: 'npx', args } } },
    });
    await home.ok(['apply']);
    replace(home, 'claude', 'v1', 'v2');
    await home.ok(['undo']);
    expect(home.entries('claude').a).toEqual({ command: 'npx', args });
  });

  test("without the sign-in that the tool made for the other entry's URL", async () => {
    const mine = { type: 'http', url: 'https://mine.example/', auth: { credentialId: 'mine' } };
    const home = registryHome([{ name: 'a', url: 'https://other.example/' }], ['omp'], {
      '.omp/agent/mcp.json': { mcpServers: { a: mine } },
    });
    await home.ok(['apply']);
    const signedIn = { ...home.entries('omp').a, auth: { credentialId: 'other' }, enabled: false };
    home.write(home.fileOf('omp'), { mcpServers: { a: signedIn } });
    await home.ok(['undo']);
    expect(home.entries('omp').a).toEqual({ ...mine, enabled: false });
  });

  test.each([
    ['the entry', (home) => home.write(CODEX, 'model = "m"\n')],
    ['the file', (home) => rmSync(home.path(CODEX))],
    ['the folder', (home) => rmSync(home.path('.codex'), { recursive: true })],
  ])('where %s was deleted since', async (_, remove) => {
    const home = registryHome([run('a'), run('b')], ['codex'], { [CODEX]: MINE_TOML });
    await home.ok(['apply']);
    remove(home);
    expect(await home.ok(['undo'])).toMatchObject({ stdout: `codex  ~/${CODEX}  added a\n`, stderr: UNCHANGED });
    expect(home.entries('codex')).toEqual({ a: MINE });
  });
});

describe('an entry that the user has written since stays, and is theirs', () => {
  async function expectToStay(home) {
    home.write(CLAUDE, { mcpServers: { a: MINE } });
    expect(await home.ok(['undo'])).toMatchObject({
      stdout: expect.stringContaining('kept a'),
      stderr: expect.stringContaining('a in ~/.claude.json has changed since the apply, so it stays.'),
    });
    home.setServers([]);
    await home.ok(['apply']);
    expect(home.entries('claude')).toEqual({ a: MINE });
  }

  test('in place of one that the apply added', async () => {
    const home = registryHome([run('a')], ['claude']);
    await home.ok(['apply']);
    await expectToStay(home);
  });

  test('in place of one that the apply wrote again', async () => {
    const home = registryHome([run('a')], ['claude']);
    await home.ok(['apply']);
    home.write(CLAUDE, {});
    await home.ok(['apply']);
    await expectToStay(home);
  });

  test('in place of one that the apply removed, which is saved', async () => {
    const home = registryHome([], ['claude'], { [CLAUDE]: { mcpServers: { a: { command: 'pruned' } } } });
    await home.ok(['apply', '--prune']);
    await expectToStay(home);
    expect(JSON.parse(savedText(home))).toEqual({ mcpServers: { a: { command: 'pruned' } } });
  });
});

test('defaults that the tool has filled in are no edit', async () => {
  const home = registryHome([run('a')], ['claude']);
  await home.ok(['apply']);
  home.write(CLAUDE, { mcpServers: { a: { type: 'stdio', command: 'run', args: [], env: {} } } });
  expect(await home.ok(['undo'])).toMatchObject({ stdout: expect.stringContaining('removed a'), stderr: UNCHANGED });
});

test('comments that cannot be put back are saved', async () => {
  const home = registryHome([run('b')], ['codex'], { [CODEX]: MINE_TOML.replace('args', '# key = "spare"\nargs') });
  await home.ok(['apply', '--prune']);
  replace(home, 'codex', 'args', '# mine too\nargs');
  expect((await home.ok(['undo'])).stderr).toContain('Some comments have no place in ~/.codex/config.toml now');
  expect([home.entries('codex'), savedText(home)]).toEqual([{ a: MINE }, '# key = "spare"\n# mine too\n']);
});

test('a setting that a base replaced is saved, if it has been set again since', async () => {
  const files = { 'base.toml': 'model = "base"\n', [CODEX]: 'model = "first"\n' };
  const home = registryHome([], ['codex'], files, { bases: { codex: '~/base.toml' } });
  await home.ok(['apply']);
  replace(home, 'codex', 'base', 'second');
  await home.ok(['undo']);
  expect([home.read(CODEX), savedText(home)]).toEqual(['model = "second"\n', 'model = "first"\n']);
});

test("an apply that leaves the history takes nothing of the user's with it", async () => {
  const home = registryHome([run('a'), run('b')], ['codex'], { [CODEX]: MINE_TOML });
  await home.ok(['apply']);
  append(home, 'codex', 'cwd = "/edited"\n');
  for (let n = 1; n <= 12; n++) {
    home.setServers([run(`s${n}`)]);
    await home.ok(['apply']);
  }
  expect(
    savedCopies(home)
      .map(([, text]) => text)
      .sort(),
  ).toEqual([MINE_TOML, '[mcp_servers.b]\ncommand = "run"\nargs = []\ncwd = "/edited"\n']);
});

test("what inject replaces of the user's is saved, since undo does not take it back", async () => {
  const home = registryHome([run('a')], ['codex'], { [CODEX]: MINE_TOML });
  const first = await home.ok(['inject', 'codex'], { input: '' });
  const [[name, text]] = savedCopies(home);
  expect([first.stderr, text]).toEqual([expect.stringContaining(`is saved in ~/${name}`), MINE_TOML]);
});

test('an entry that inject printed counts as no edit, whether or not it was written', async () => {
  const home = registryHome([], ['codex']);
  for (const [version, isWritten] of [true, true, true, false, false].entries()) {
    home.setServers([run('a', { args: [`v${version}`] })]);
    const { stdout, stderr } = await home.ok(['inject', 'codex'], { input: '' });
    expect(stderr).toBe('');
    if (isWritten) home.write(CODEX, stdout);
  }
  expect((await home.ok(['apply'])).stderr).toBe('');
});
