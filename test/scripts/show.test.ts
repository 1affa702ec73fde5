import { expect, test } from 'vitest';
import { REGISTRY, registryHome } from '../support/registry.ts';

const shown = async (home, name) => JSON.parse((await home.ok(['show', name, '--json'])).stdout);

test('show gives the definition, what runs, the secrets, the log and each tool', async () => {
  const env = { KEY: '${secret:notes.key}', REGION: '${REGION}' };
  const server = {
    name: 'notes',
    command: '~/bin/notes',
    args: ['${HOME}/n'],
    env,
    lazy: true,
    debug: true,
    exclude_tools: ['zed'],
  };
  const home = registryHome([server], ['claude', 'zed']);
  home.write('bin/notes', '', 0o755);
  home.write('.config/dotmcp/mcp_servers.local.yaml', 'mcp_servers:\n  - {name: notes, timeout: 5}\n');
  const { stdout } = await home.ok(['show', 'Notes']);
  expect(stdout).toMatch(/^- name: notes\n {2}command: ~\/bin\/notes\n.* {2}timeout: 5\n/s);
  expect(stdout.slice(stdout.indexOf('File'))).toBe(`File       ~/${REGISTRY}:6:5
           ~/.config/dotmcp/mcp_servers.local.yaml:2:5 changes timeout
Runs       ${home.root}/bin/notes ${home.root}/n
Runner     ~/.local/state/dotmcp/launchers/,mcp-token notes --run
Start      lazy: at the first request that needs it
Secrets    notes.key is missing. Run \`dotmcp secret set notes.key\`.
Variables  REGION is not set in this shell
Log        ~/.local/state/dotmcp/logs/bridge-notes.log

TOOL    GETS IT                    CONFIG
claude  runner (not applied yet)   ~/.claude.json
zed     absent (in exclude_tools)
`);
  await home.ok(['secret', 'set', 'notes.key'], { input: 'made-up' });
  await home.ok(['apply']);
  expect(await shown(home, 'notes')).toMatchObject({
    lazy: true,
    secrets: [{ name: 'notes.key', state: 'present' }],
    tools: [{ tool: 'claude', state: 'runner', written: true }, { state: 'absent' }],
  });
});

test('show masks each secret that was typed into the registry, and escapes control characters', async () => {
  const home = registryHome(
    [
      {
        name: 'a',
        command: 'gone',
        args: ['--token', 'hunter', '\u001b[2J'],
        env: { DB_PASSWORD: 'letmein' },
        description: '\u009b\u202e',
      },
      {
        name: 'b',
        url: 'https://me:letmein@a.example/mcp',
        headers: { Cookie: 'hunter' },
        oauth: { clientId: 'app', clientSecret: 'letmein' },
      },
    ],
    ['claude'],
  );
  for (const args of [['a'], ['b'], ['a', '--json'], ['b', '--json']]) {
    const { stdout, stderr } = await home.ok(['show', ...args]);
    expect(stdout).toContain('[secret]');
    expect(stdout + stderr).not.toMatch(/hunter|letmein|(?!\n)[\p{Cc}\p{Cf}]/u);
  }
  expect((await home.ok(['show', 'a'])).stdout).toContain('Its program was not found.');
});

test('show says how a hosted server logs in, and runs and writes nothing', async () => {
  const url = 'https://a.example/mcp';
  const servers = {
    'in-each-tool': { url },
    'logged-out': { url, bridge: true },
    token: { url, token: '$(touch ~/ran)' },
    key: { url, headers: { authorization: 'Bearer $(touch ~/ran)' } },
    unknown: { url: '$(touch ~/ran)', oauth: { tokenBridge: 'unknown' } },
  };
  const home = registryHome(
    Object.entries(servers).map(([name, fields]) => ({ name, ...fields })),
    ['claude'],
  );
  for (const name of Object.keys(servers)) {
    const server = await shown(home, name);
    expect(server.login.state).toBe(name);
    expect(JSON.stringify(server)).not.toContain('unresolved.invalid');
  }
  expect(Object.keys(home.files())).toEqual([REGISTRY]);
});
