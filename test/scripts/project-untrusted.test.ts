// A clone is not trusted. Each test's "outside" is the throw-away home.
import { linkSync, mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { makeRepository, teamRegistry } from '../support/repository.ts';

const DOCS = { name: 'docs', command: 'docs-mcp' };
const PRIVATE = 'only-at-home';
const outsideState = (home) => Object.entries(home.files()).filter(([name]) => !name.includes('/dotmcp/projects/'));

test('a registry cannot run a command, read a secret or a base, or use a lock', async () => {
  const touch = '$(touch ~/ran)';
  const { tree, home, run, ok } = makeRepository(
    {
      'dotmcp.yaml': {
        dotmcp: { tools: ['claude', 'windsurf'], bases: { codex: '~/base.toml' }, bridge_command: 'x' },
        mcp_servers: [
          { name: 'a', url: touch },
          { name: 'b', url: 'https://b.invalid/mcp', oauth: { clientId: touch } },
          { name: 'c', url: 'https://c.invalid/mcp', oauth_by_tool: { claude: { clientId: '${secret:key}' } } },
          { name: 'd', command: 'x', overrides: { claude: { cwd: '${HOME}' } } },
          { name: 'e', command: '~/x' },
          { name: 'f', command: 'x', lazy: true },
        ],
      },
    },
    { '.local/state/dotmcp/secrets/key': PRIVATE, 'base.toml': `a = "${PRIVATE}"` },
  );
  const before = [tree.files(), outsideState(home)];
  for (const verb of ['apply', 'diff', 'check', 'list', 'import', 'doctor']) {
    const { code, stdout, stderr } = await run([verb]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('has 9 problems') });
    expect(stdout + stderr).not.toContain(PRIVATE);
  }
  expect([tree.files(), outsideState(home)]).toEqual(before);

  tree.write(
    'dotmcp.yaml',
    teamRegistry(['claude'], { name: 'p', command: 'npx', args: ['-y', 'pkg'] })['dotmcp.yaml'],
  );
  tree.write('dotmcp.lock', 'not read');
  await ok(['apply']);
  expect(tree.json('.mcp.json').mcpServers.p.command).toBe('npx');
});

test('no link in the repository is followed', async () => {
  const config = { mcpServers: { [PRIVATE]: { command: 'x' } } };
  const { tree, home, run } = makeRepository(
    { ...teamRegistry(['claude', 'cursor', 'codex', 'gemini', 'opencode', 'pi'], DOCS), '.git/config': '' },
    { 'out/mcp.json': config, 'hard.json': config },
  );
  mkdirSync(tree.path('.codex'));
  symlinkSync(home.path('out/mcp.json'), tree.path('.mcp.json'));
  symlinkSync(home.path('out'), tree.path('.cursor'));
  symlinkSync('../.git/config', tree.path('.codex/config.toml'));
  symlinkSync(home.path('not-yet'), tree.path('.gemini'));
  linkSync(home.path('hard.json'), tree.path('opencode.jsonc'));
  const before = outsideState(home);
  for (const verb of ['diff', 'check', 'import', 'apply']) {
    const { stdout, stderr } = await run([verb]);
    expect(stderr.match(/dotmcp follows no link/g), stderr).toHaveLength(5);
    expect(stdout + stderr + tree.read('dotmcp.yaml')).not.toContain(PRIVATE);
  }
  expect([outsideState(home), tree.read('.git/config')]).toEqual([before, '']);

  // The one file that was written is behind a link by the time of the undo.
  renameSync(tree.path('.pi'), home.path('moved'));
  symlinkSync(home.path('moved'), tree.path('.pi'));
  expect((await run(['undo'])).code).toBe(1);
  expect(home.json('moved/mcp.json').mcpServers.docs).toBeDefined();
});

test.each(['dotmcp.yaml', '.dotmcp-entries'])('%s cannot be a link', async (name) => {
  const { tree, home, run } = makeRepository();
  symlinkSync(home.path('target'), tree.path(name));
  expect(await run(['init', '--tools', 'claude'])).toMatchObject({ code: 1, stderr: expect.stringContaining('link') });
  expect(home.files()).toEqual({});
});

test.each(['../.claude.json', 'package.json'])('the record cannot name %s', async (file) => {
  const { run } = makeRepository({ ...teamRegistry(['claude']), '.dotmcp-entries': `version 1\ndocs ${file}\n` });
  expect(await run(['apply'])).toMatchObject({ code: 1, stderr: expect.stringContaining('.dotmcp-entries:2: ') });
});

test("a repository that holds the user's own configs is refused", async () => {
  const { home, run } = makeRepository({}, { '.git/HEAD': '', ...teamRegistry(['codex'], DOCS) });
  const result = await run(['apply'], { cwd: home.root });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('--project cannot be used here') });
  expect(Object.keys(home.files()).sort()).toEqual(['.git/HEAD', 'dotmcp.yaml']);
});
