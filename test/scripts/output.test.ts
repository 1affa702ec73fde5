// Text from a tool's config, a path or the command line must not control the terminal, whichever command shows it.
import { expect, test } from 'vitest';
import { registryHome } from '../support/registry.ts';

const ODD = 'a\u009b31m\u202eb\u001b[2J\u200b';
const UNPRINTABLE = /(?!\n)[\p{Cc}\p{Cf}]/u;

test.each([
  'apply',
  'apply --prune',
  'check',
  'diff --prune',
  'import --dry-run',
  'apply --json',
  'import --json',
  'list --json',
])('%s shows the control characters in a name as escapes', async (command) => {
  const home = registryHome([{ name: 'a', command: 'run' }], ['cursor']);
  home.write('.cursor/mcp.json', { mcpServers: { [ODD]: { command: 'other' }, [`${ODD}2`]: {} } });
  const { stdout, stderr } = await home.dotmcp(command.split(' '));
  expect(stdout).toContain('a\\u009b31m\\u202eb\\u001b[2J\\u200b');
  expect(stdout + stderr).not.toMatch(UNPRINTABLE);
  if (command === 'apply --json') expect(JSON.parse(stdout).tools[0].kept).toEqual([ODD, `${ODD}2`]);
});

test.each([[['remove', ODD]], [['apply', '--registry', ODD]], [['apply', `--${ODD}`]], [['render', ODD]]])(
  'the error for %j shows them as escapes too',
  async (args) => {
    const { code, stderr } = await registryHome([], ['cursor']).dotmcp(args);
    expect([code, stderr]).toEqual([2, expect.stringContaining('\\u009b31m\\u202e')]);
    expect(stderr).not.toMatch(UNPRINTABLE);
  },
);

test.each(['doctor', 'disable', 'enable', 'remove'])('%s finds a server by the same spellings', async (command) => {
  const home = registryHome([{ name: 'my-srv', command: 'run', enabled: false }], ['cursor']);
  expect(await home.dotmcp([command, 'my-srx'])).toMatchObject({
    code: 2,
    stderr: 'dotmcp: The registry has no server "my-srx". Did you mean "my-srv"?\n',
  });
  const { code, stdout, stderr } = await home.dotmcp([command, 'My_Srv']);
  expect([code, stdout + stderr]).toEqual([0, expect.stringContaining('my-srv')]);
});

test('piped help and messages are not wrapped, whatever COLUMNS says', async () => {
  const home = registryHome([], ['cursor']);
  const env = { COLUMNS: '40' };
  expect((await home.ok(['apply', '--help'], { env })).stdout).toMatch(
    /--registry <file> +the registry; repeat it .* last apply\)\n/,
  );
  expect((await home.mcpToken(['--help'], { env })).stdout).toMatch(/--bridge \[--url URL\] .* \[--debug\]\n/);
  expect((await home.dotmcp(['show', 'x'.repeat(90)], { env })).stderr).toMatch(/^dotmcp: .*its servers\.\n$/);
});
