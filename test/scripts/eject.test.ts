import { chmodSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { TOOL_NAMES } from '../../generators/index.ts';
import { reporting, reportOf } from '../support/entries.ts';
import { CLAUDE, CODEX, SECRETS } from '../support/everyday.ts';
import { REGISTRY, registryHome, STATE } from '../support/registry.ts';

const URL = 'https://a.example/mcp';
const KEY = 'made-up-key-4711';
const keyed = reporting('keyed', { env: { API_KEY: '${secret:keyed.KEY}' } });

async function applied(servers, tools, files = {}) {
  const home = registryHome(servers, tools, { [`${SECRETS}/keyed.KEY`]: KEY, ...files });
  await home.ok(['apply']);
  return home;
}

test('every kind of server stays in every tool, and no entry names dotmcp', async () => {
  const servers = [
    keyed,
    reporting('folder', { cwd: '~', args: ['$(echo one)', '$${literal}'], filter: { deny: ['drop_*'] }, debug: true }),
    { name: 'shared', url: URL, bridge: true, oauth: { clientId: 'me', clientSecret: '${secret:keyed.KEY}' } },
    { name: 'legacy', url: `${URL}/sse`, type: 'sse', token: '$(echo made-up-bearer)' },
    { name: 'borrowed', url: `${URL}/2`, token_source: 'cursor', oauth: { tokenBridge: 'borrowed' } },
  ];
  const home = await applied(servers, TOOL_NAMES);
  const before = home.configs();
  const { stdout, stderr } = await home.ok(['eject', '--inline-secrets']);
  for (const tool of TOOL_NAMES) {
    expect(Object.keys(home.entries(tool)), tool).toEqual(servers.map(({ name }) => name));
    expect(home.read(home.fileOf(tool)), tool).not.toMatch(/mcp-token|state\/dotmcp|DOTMCP|\$\{secret/);
    expect(home.mode(home.fileOf(tool)), tool).toBe(0o600);
  }
  for (const loss of ['its filter', 'the shared login', "Cursor's login", '$(echo one)', 'debug log', 'mcp-remote'])
    expect(stdout).toContain(loss);
  expect(stdout + stderr).not.toContain(KEY);
  expect(Object.keys(home.files()).filter((name) => /launchers|sources\.json/.test(name))).toEqual([]);

  await home.ok(['undo']);
  expect(home.configs()).toEqual(before);
  await home.ok(['check']);
});

test('the entries start with the state folder deleted, and a file with a secret is private', async () => {
  const home = await applied([keyed, reporting('folder', { cwd: '~/notes', args: ['$${x}'] })], ['claude'], {
    'notes/.keep': '',
  });
  chmodSync(home.path(CLAUDE), 0o644);
  await home.ok(['eject', '--inline-secrets']);
  rmSync(home.path(STATE), { recursive: true });
  expect(home.mode(CLAUDE)).toBe(0o600);
  expect((await reportOf(home, home.entries('claude').keyed)).env.API_KEY).toBe(KEY);
  expect(await reportOf(home, home.entries('claude').folder)).toMatchObject({
    cwd: home.path('notes'),
    args: ['${x}'],
  });
});

test.each([
  ['a stored secret', keyed, {}],
  ["a command's output", reporting('a', { env: { X: '$(echo out)' } }), {}],
  ['a key typed into the registry', reporting('a', { env: { API_KEY: 'hunter2hunter2' } }), {}],
  ['a secret variable that the tool cannot name', reporting('a', { env: { KEY: '${MY_TOKEN}' } }), { MY_TOKEN: KEY }],
])('%s is not written without consent', async (_what, server, env) => {
  const home = await applied([server], ['codex']);
  const before = home.files();
  const refused = await home.dotmcp(['eject', '--yes'], { env });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('--inline-secrets') });
  const { stdout } = await home.ok(['eject', '--dry-run', '--json'], { env });
  expect(JSON.parse(stdout).servers[0].secrets).toHaveLength(1);
  expect(home.files()).toEqual(before);
});

test("a variable stays a variable where the tool has a way to say so, and the tool's approvals stay", async () => {
  const home = await applied(
    [reporting('a', { env: { TOKEN: '${TOKEN:-}' }, lazy: true })],
    ['codex', 'gemini', 'opencode'],
  );
  home.write(CODEX, `${home.read(CODEX)}\n[mcp_servers.a.tools.report]\napproval_mode = "approve"\n`);
  expect((await home.ok(['eject'], { env: { TOKEN: KEY } })).stdout).toContain('loses lazy start (every tool)');
  expect(home.entries('codex').a).toMatchObject({
    env_vars: ['TOKEN'],
    tools: { report: { approval_mode: 'approve' } },
  });
  expect(home.entries('gemini').a.env).toEqual({ TOKEN: '${TOKEN:-}' });
  expect(home.entries('opencode').a.environment).toEqual({ TOKEN: '{env:TOKEN}' });
});

test("mcp-remote gets a header's secret in a variable", async () => {
  const home = await applied(
    [{ name: 'a', url: URL, headers: { 'X-Key': '${secret:keyed.KEY}' } }],
    ['claude-desktop'],
  );
  await home.ok(['eject', '--inline-secrets']);
  expect(home.entries('claude-desktop').a).toEqual({
    command: 'npx',
    args: ['-y', 'mcp-remote', URL, '--header', 'X-Key:${MCP_HEADER_1}'],
    env: { MCP_HEADER_1: KEY },
  });
});

test.each([
  ['a missing secret', reporting('bad', { env: { A: '${secret:absent}' } }), 'secret set absent'],
  ['an unset variable', reporting('bad', { args: ['${ABSENT}'] }), 'ABSENT'],
  ['a command that fails', reporting('bad', { env: { A: '$(false)' } }), 'exit code 1'],
  ['a private key', { name: 'bad', url: URL, oauth: { clientId: 'me', privateKey: '$(echo k)' } }, 'privateKey'],
])('%s stops it before anything is written', async (_what, server, cause) => {
  const home = await applied([keyed, server], ['codex']);
  const before = home.files();
  const { code, stderr } = await home.dotmcp(['eject', '--inline-secrets']);
  expect([code, stderr]).toEqual([1, expect.stringContaining(cause)]);
  expect(stderr).toContain('dotmcp disable bad --in codex');
  expect(home.files()).toEqual(before);
});

test('servers that no tool runs are named, and their commands are not run', async () => {
  const off = reporting('off', { enabled: false, env: { A: '$(touch ran; echo x)' } });
  const home = await applied([off, reporting('job', { work_only: true })], ['codex']);
  const { stdout, stderr } = await home.ok(['eject']);
  expect(stdout).toMatch(/off\n +is switched off, and stays only in the registry/);
  expect(stderr).toContain('No tool here gets job');
  expect(home.files()).not.toHaveProperty('ran');
});

test('a tool that was written once is included, and an entry that the user copied is named', async () => {
  const home = await applied([reporting('a', { lazy: true })], ['claude']);
  await home.ok(['apply', '--tools', 'codex']);
  const { mcpServers } = home.json(CLAUDE);
  home.write(CLAUDE, { mcpServers, projects: { '/src': { mcpServers: { copy: mcpServers.a } } } });
  const { code, stderr } = await home.dotmcp(['eject']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('copy (for /src) in ~/.claude.json still needs dotmcp')]);
  expect(home.entries('codex').a.command).toBe(process.execPath);
  expect(await reportOf(home, mcpServers.a)).toMatchObject({ args: [] });
});

test("chezmoi's hook goes and comes back with undo, and a script that runs dotmcp is named", async () => {
  const source = '.local/share/chezmoi';
  const hook = `${source}/.chezmoiscripts/run_after_dotmcp.sh.tmpl`;
  const home = await applied([reporting('a')], ['claude'], { [`${source}/.keep`]: '' });
  await home.ok(['init', '--chezmoi']);
  rmSync(home.path(REGISTRY));
  const text = home.read(hook);
  await home.ok(['eject']);
  expect(home.files()).not.toHaveProperty([hook]);
  await home.ok(['undo']);
  expect(home.read(hook)).toBe(text);

  home.write(`${source}/dot_codex/modify_config.toml`, 'exec dotmcp inject codex');
  const { code, stderr } = await home.dotmcp(['eject']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('modify_config.toml still runs dotmcp')]);
});

test('every tool gets a command for a server whose text it would alter', async () => {
  const text = 'a\\b `c` $d ${E} {env:F} 100% "g"';
  const home = registryHome([reporting('odd', { args: ['${secret:odd}'], cwd: '~' })], TOOL_NAMES, {
    [`${STATE}/secrets/odd`]: text,
  });
  await home.ok(['apply']);
  await home.ok(['eject', '--inline-secrets']);
  for (const tool of TOOL_NAMES) expect(home.entries(tool).odd.command, tool).toBeTruthy();
  expect((await reportOf(home, home.entries('crush').odd)).args).toEqual([text]);
});
