import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { makeHome } from '../support/home.ts';
import { REGISTRY, registryHome } from '../support/registry.ts';

const SERVERS = [
  { name: 'files', command: 'run', cwd: '/srv', exclude_tools: ['codex'] },
  { name: 'docs', url: '$(touch ~/ran)' },
  { name: 'old', command: 'run', enabled: false },
  { name: 'job', url: 'https://a.example', bridge: true, work_only: true },
];

test('list shows servers by tools, and runs and writes nothing', async () => {
  const home = registryHome(SERVERS, ['claude', 'codex', 'claude-desktop']);
  expect(await home.ok(['ls', '--work'])).toMatchObject({
    stdout: `Registry ~/${REGISTRY}, profile work
SERVER  CLAUDE   CODEX    CLAUDE-DESKTOP  RUNS
files   runner   absent   runner          run
docs    native   native   bridged         $(touch ~/ran)
old     off      off      off             run
job     bridged  bridged  bridged         https://a.example
`,
    stderr: '',
  });
  expect(JSON.parse((await home.ok(['list', '--json', '--tools', 'codex'])).stdout).servers.at(-1)).toEqual({
    name: 'job',
    kind: 'hosted',
    runs: 'https://a.example',
    inProfile: false,
    tools: { codex: 'absent' },
  });
  expect(Object.keys(home.files())).toEqual([REGISTRY]);
});

test('list masks the secrets in what a server runs, and marks a lazy one', async () => {
  const home = registryHome(
    [
      {
        name: 'db',
        command: 'db',
        args: ['--password', 'hunter', 'two words', 'postgres://me:s3cret@db/x'],
        lazy: true,
      },
      { name: 'web', url: 'https://a.example/mcp?api_key=made-up-key-123' },
    ],
    ['claude'],
  );
  expect((await home.ok(['list'])).stdout).toContain(`
SERVER     CLAUDE   RUNS
db (lazy)  runner   db --password [secret] 'two words' postgres://me:[secret]@db/x
web        bridged  https://a.example/mcp?api_key=[secret]
`);
  const { stdout } = await home.ok(['list', '--json']);
  expect(JSON.parse(stdout).servers.map(({ lazy }) => lazy)).toEqual([true, undefined]);
  expect(stdout).not.toMatch(/hunter|s3cret|made-up/);
});

test('list points to import for an entry that was added in a tool, and for no other', async () => {
  const home = registryHome(
    [
      { name: 'kept', command: 'run' },
      { name: 'gone', command: 'run' },
    ],
    ['cursor', 'claude'],
  );
  await home.ok(['apply']);
  home.setServers([{ name: 'kept', command: 'run' }]);
  expect((await home.ok(['list'])).stderr).not.toContain('import');
  home.write('.cursor/mcp.json', { mcpServers: { ...home.entries('cursor'), fresh: { command: 'new' } } });
  home.write('.claude.json', '{ broken');
  expect((await home.ok(['list'])).stderr).toContain(
    'Not in the registry: fresh (in cursor). `dotmcp import` adds it.',
  );
  expect(JSON.parse((await home.ok(['list', '--json'])).stdout).unimported).toEqual([
    { name: 'fresh', tools: ['cursor'] },
  ]);
  await home.dotmcp(['import', 'cursor']);
  expect((await home.ok(['list'])).stderr).not.toContain('import');
});

test.each([
  [['show', 'fi'], 'files'],
  [['inspect', 'fi'], 'files'],
  [['call', 'fi'], 'files'],
  [['login', 'jo'], 'job'],
  [['ls', '--tools', 'zed,gem'], 'zed,gemini'],
  [['import', '--take', 'fi'], 'files'],
  [['add', '--only-tools', 'gem'], 'gemini'],
])('%j is completed', async (words, completed) => {
  const { stdout } = await registryHome(SERVERS, ['claude']).ok(['complete', '--', ...words]);
  expect(stdout.split('\t')[0]).toBe(completed);
});

test('list and doctor follow an override that switches a server off, or on', async () => {
  const home = registryHome(
    [
      { name: 'a', command: 'none', only_tools: ['codex'], overrides: { codex: { enabled: false } } },
      { name: 'b', command: 'none', enabled: false, overrides: { codex: { enabled: null } } },
      // Claude Code has no such key, so it starts the server all the same.
      { name: 'c', command: 'none', overrides: { claude: { disabled: true } } },
    ],
    ['claude', 'codex'],
  );
  expect(JSON.parse((await home.ok(['list', '--json'])).stdout).servers.map(({ tools }) => tools)).toEqual([
    { claude: 'absent', codex: 'off' },
    { claude: 'off', codex: 'native' },
    { claude: 'native', codex: 'native' },
  ]);
  const { servers } = JSON.parse((await home.dotmcp(['doctor', '--json'])).stdout);
  expect(servers.map(({ state }) => state)).toEqual(['off', 'failed', 'failed']);
});

test('the schema accepts what the loader accepts, and refuses a mistyped field or tool', async () => {
  const isValid = new Ajv({ allowUnionTypes: true }).compile(JSON.parse((await makeHome().dotmcp(['schema'])).stdout));
  expect(isValid({ chezmoi: 1, dotmcp: { tools: ['zed'] }, mcp_servers: SERVERS })).toBe(true);
  expect(
    isValid(
      parse(
        'mcp_servers: [{name: a, command: x, args: [8080, true]}, {name: b, url: x, oauth_by_tool: {pi: {callbackPort: 1}}}]',
      ),
    ),
  ).toBe(true);
  expect(isValid({ mcp_servers: [{ name: 'a', comand: 'x' }] })).toBe(false);
  expect(isValid({ mcp_servers: [{ name: 'a', url: 'x', oauth_by_tool: { claud: {} } }] })).toBe(false);
  expect(isValid({ mcp_servers: [{ name: 'a', url: 'x', oauth: { retryConnectTimeouts: [] } }] })).toBe(false);
  expect(isValid({})).toBe(false);
});

test('every command has examples in its help', async () => {
  const home = makeHome();
  const commands = [...(await home.dotmcp(['--help'])).stdout.matchAll(/^ {2}(?!dotmcp|help)([a-z]+) /gm)].map(
    ([, name]) => name,
  );
  expect(commands).toEqual(expect.arrayContaining(['apply', 'doctor', 'completions']));
  for (const name of commands)
    expect((await home.dotmcp([name, '--help'])).stdout).toMatch(new RegExp(`Examples:\n.*dotmcp ${name}`, 's'));
});
