// Switching a server in one tool, and what the commands say about the state that they leave.
import { expect, test } from 'vitest';
import { CLAUDE, CODEX, CURSOR, homeWith, mcp } from '../support/everyday.ts';
import { REGISTRY } from '../support/registry.ts';

const LOCAL = '.config/dotmcp/mcp_servers.local.yaml';

async function applied(fields = {}) {
  const home = homeWith({ [CLAUDE]: '{}', [CODEX]: '', [CURSOR]: '{}' });
  home.setServers([{ name: 'a', ...(fields.url ? {} : { command: 'node' }), ...fields }]);
  await home.ok(['apply']);
  const isOn = (tool) => home.entries(tool).a !== undefined && home.entries(tool).a.enabled !== false;
  return { home, toolsWithIt: () => ['claude', 'codex', 'cursor'].filter(isOn) };
}

test.each([[[]], [['--local']]])('disable --in and enable --in %j lead back to the same files', async (flags) => {
  const { home, toolsWithIt } = await applied();
  const before = home.read(REGISTRY);
  await home.ok(['disable', 'a', '--in', 'codex', ...flags]);
  expect([toolsWithIt(), home.has(LOCAL)]).toEqual([['claude', 'cursor'], flags.length > 0]);
  expect((await home.ok(['disable', 'a', '--in', 'codex', ...flags])).stderr).toContain('already disabled for Codex');
  expect((await home.ok(['enable', 'a'])).stderr).toContain('`dotmcp enable a --in codex`');
  await home.ok(['enable', 'a', '--in', 'codex', ...flags]);
  expect([toolsWithIt().length, home.read(REGISTRY), home.has(LOCAL)]).toEqual([3, before, false]);
});

test.each([
  [{ only_tools: ['claude'] }, ['claude', 'codex']],
  [{ enabled: false }, ['codex']],
  [{ overrides: { codex: { enabled: false } } }, ['claude', 'codex', 'cursor']],
  [{ url: 'https://a.example', oauth_by_tool: { claude: { clientId: 'me' } } }, ['claude', 'codex']],
])('enable --in codex lifts %j for Codex alone', async (fields, tools) => {
  const { home, toolsWithIt } = await applied(fields);
  await home.ok(['enable', 'a', '--in', 'codex']);
  expect(toolsWithIt()).toEqual(tools);
});

test('--in takes several tools, names a wrong one, and is what --tools points to', async () => {
  const { home, toolsWithIt } = await applied();
  expect((await home.dotmcp(['disable', 'a', '--in', 'codx'])).stderr).toContain('Did you mean "codex"?');
  expect((await home.dotmcp(['disable', 'a', '--tools', 'codex'])).stderr).toContain('`dotmcp disable a --in codex`');
  await home.ok(['disable', 'a', '--in', 'codex,zed', '--in', 'cursor']);
  expect(toolsWithIt()).toEqual(['claude']);
});

test('add names a missing program and an unset variable, and nothing that is there', async () => {
  const { home } = await applied();
  const { stderr } = await home.ok(['add', 'b', '-e', 'A=${UNSET}', '-e', 'B=${OPTIONAL:-x}', '--', 'absent']);
  expect(stderr.match(/^warning: .*/gm)).toEqual([
    expect.stringContaining('b runs absent, which is not on PATH'),
    expect.stringContaining('b needs the variable UNSET'),
  ]);
  home.write('own/serve', '', 0o755);
  expect((await home.ok(['add', 'c', '--cwd', '~/own', '-e', 'A=${HOME}', '--', './serve'])).stderr).not.toContain(
    'warning',
  );
});

test('undo says that the registry is unchanged, and diff --stat has a line for each file that differs', async () => {
  const { home } = await applied();
  expect((await home.ok(['diff', '--stat'])).stdout).toBe('');
  await home.ok(['disable', 'a', '--in', 'codex']);
  expect((await home.ok(['undo'])).stderr).toContain('The registry is unchanged');
  expect((await home.ok(['diff', '--stat'])).stdout).toBe('codex  ~/.codex/config.toml  to remove a\n');
});

test('import lists what is new, then what needs a look, then what it knew', async () => {
  const { home } = await applied();
  home.write(CURSOR, mcp({ ...home.entries('cursor'), odd: { command: '${workspaceFolder}/x' }, z: { command: 'z' } }));
  expect((await home.ok(['import'])).stdout.match(/^\w+/gm)).toEqual(['SERVER', 'z', 'odd', 'a']);
});
