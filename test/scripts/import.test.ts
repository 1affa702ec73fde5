import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CLAUDE, CODEX, CURSOR, GEMINI, homeWith, kept, mcp, printing, SECRETS } from '../support/everyday.ts';
import { ROOT } from '../support/home.ts';
import { startMcpServer } from '../support/mcp-server.ts';
import { REGISTRY, registryHome, STATE } from '../support/registry.ts';

const TOKEN = `ghp_${'a1B2'.repeat(9)}`;
const RUN = { command: 'run' };
const toolFiles = (home) => Object.entries(home.configs()).filter(([name]) => !name.startsWith('.config/dotmcp'));

test('init starts a registry that editors can check, and changes nothing the second time', async () => {
  const home = homeWith();
  expect((await home.ok(['init'])).stderr).toContain('dotmcp add --help');
  expect(home.read(REGISTRY)).toMatch(/^# yaml-language-server: \$schema=\.\/mcp_servers\.schema\.json\n/);
  expect(home.json('.config/dotmcp/mcp_servers.schema.json').properties).toHaveProperty('mcp_servers');
  const files = home.files();
  expect(await home.report('init')).toMatchObject({ created: false });
  expect(home.files()).toEqual(files);
});

test("import writes no tool's config, is idempotent before and after apply, and apply then loses nothing", async () => {
  const github = { command: 'npx', args: ['github'], env: { GITHUB_TOKEN: TOKEN } };
  const home = homeWith({
    [CLAUDE]: { ...mcp({ github, db: { command: 'prod' } }), projects: { '/a': mcp({ local: RUN }) } },
    [CURSOR]: mcp({ github, db: { command: 'dev' }, 'My Files': RUN }),
    [CODEX]: '[mcp_servers.db]\ncommand = "dev"\nrequired = true\n',
  });
  const before = toolFiles(home);
  const { stdout, stderr } = await home.ok(['init']);
  expect(stdout).toMatch(/^db +cursor, codex +added; not for claude$/m);
  expect(stderr).toContain('db stays as it is in Claude Code: it differs from the one in Cursor, Codex.');
  expect(stderr).toContain('local (for /a) stays as it is in Claude Code: that folder does not exist.');
  expect(stdout + stderr).not.toContain(TOKEN);
  expect(toolFiles(home)).toEqual(before);

  for (const step of ['import', 'apply']) {
    await home.ok([step]);
    const files = home.files();
    expect(await home.report('import')).toMatchObject({ added: [], secrets: [] });
    expect(home.files()).toEqual(files);
  }
  expect(home.entries('claude').db).toEqual({ command: 'prod' });
  expect(home.entries('codex').db).toEqual({ command: 'dev', required: true });
  expect(Object.keys(home.entries('cursor')).sort()).toEqual(['My-Files', 'db', 'github']);
});

test('a secret moves to a private file, and reaches its command unchanged', async () => {
  const odd = `it's "$(odd)" \${1 \\ %s`;
  const print = [
    '-e',
    'console.error(JSON.stringify([process.argv.slice(1), process.env.API_KEY, process.env.PEM]))',
    '--',
  ];
  const pem = '-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----\n';
  const args = ['--password', odd, 'postgres://me:hunter2pass@db/a', `\${env:A}"=${TOKEN}`];
  const home = homeWith({
    [CURSOR]: mcp({
      plain: {
        command: process.execPath,
        args: [...print, ...args],
        env: { API_KEY: odd, PEM: pem, UNSET: '${env:UNSET}' },
      },
      script: { command: 'sh', args: ['-c', `echo '${TOKEN}' "$1" >&2`, 'sh', 'first'] },
    }),
    [CLAUDE]: mcp({ fallback: { ...printing('API_KEY'), env: { API_KEY: `\${KEY:-${TOKEN}}` } } }),
    '.pi/agent/mcp.json': mcp({ command: { ...printing('KEY'), env: { KEY: `!echo ${TOKEN}` } } }),
  });
  expect((await home.ok(['init'])).stderr).toContain('To change a value, run `dotmcp secret set NAME`');
  await home.ok(['apply']);
  const outside = Object.entries(home.files()).filter(([name]) => !/\/(secrets|history)\//.test(name));
  expect(JSON.stringify(outside)).not.toMatch(/ghp_|hunter2|odd|BEGIN/);
  expect(home.servers().plain.env.API_KEY).toBe(kept('plain.password'));
  expect([home.mode(STATE), home.mode(SECRETS), home.mode(`${SECRETS}/plain.password`)]).toEqual([0o700, 0o700, 0o600]);

  const output = async (name) => {
    const { command, args } = home.entries('claude')[name];
    return (await home.run(command, args, { env: { A: 'a' } })).stderr;
  };
  expect(JSON.parse(await output('plain'))).toEqual([[...args.slice(0, 3), `a"=${TOKEN}`], odd, pem]);
  expect(await Promise.all(['script', 'fallback', 'command'].map(output))).toEqual([
    `${TOKEN} first\n`,
    `${TOKEN}\n`,
    `${TOKEN}\n`,
  ]);
});

test('a hosted server whose header or URL held a secret still connects', async () => {
  const server = await startMcpServer({ accepts: (token, request) => token === TOKEN || request.url.endsWith(TOKEN) });
  onTestFinished(() => server.close());
  const home = homeWith({
    [CURSOR]: mcp({
      header: { url: server.url, headers: { Authorization: `Bearer ${TOKEN}` } },
      keyed: { url: `${server.url}?key=${TOKEN}` },
    }),
    [GEMINI]: mcp({
      client: { url: 'https://a.example', oauth: { enabled: true, clientId: 'id', clientSecret: 'hunter2pass' } },
    }),
  });
  await home.ok(['init']);
  expect(home.servers()).toEqual({
    header: { url: server.url, headers: { Authorization: `Bearer ${kept('header.Authorization')}` } },
    keyed: { url: `${server.url}?key=${kept('keyed.key')}`, bridge: true },
    client: {
      url: 'https://a.example',
      oauth_by_tool: { gemini: { clientId: 'id', clientSecret: kept('client.clientSecret'), tokenBridge: 'client' } },
    },
  });
  expect(await home.report('import')).toMatchObject({ added: [], left: [] });
  await home.ok(['apply']);
  expect(JSON.stringify([home.configs(), home.read(`${STATE}/sources.json`)])).not.toMatch(/ghp_|hunter2/);
  expect((await home.report('doctor', 'header', 'keyed')).servers).toMatchObject([{ state: 'ok' }, { state: 'ok' }]);
});

test("a secret's file is never overwritten", async () => {
  const home = homeWith({ [CURSOR]: mcp({ a: { ...RUN, env: { TOKEN } } }), [`${SECRETS}/a.TOKEN`]: 'earlier' });
  await home.ok(['init']);
  expect(home.servers().a.env.TOKEN).toBe(kept('a.TOKEN.2'));
  expect([home.read(`${SECRETS}/a.TOKEN`), home.read(`${SECRETS}/a.TOKEN.2`)]).toEqual(['earlier', TOKEN]);
});

test('a broken file is named and skipped', async () => {
  const home = homeWith({ [CURSOR]: '{"mcpServers": {\n', [GEMINI]: mcp({ a: RUN }) });
  expect(await home.dotmcp(['init'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Cursor was skipped.*\n +~\/\.cursor\/mcp\.json:2:1/),
  });
  expect(home.servers()).toEqual({ a: RUN });
});

test("import extends a registry in place, and keeps a tool's different server from it", async () => {
  const text = '# mine\nmcp_servers:\n  - name: a # first\n    command: mine\n';
  const home = homeWith({
    [REGISTRY]: text,
    [CURSOR]: mcp({ a: RUN, b: { command: 'b' } }),
    [GEMINI]: mcp({ c: { command: 'c' } }),
  });
  expect((await home.report('import', 'cursor', '--dry-run')).added).toEqual([
    { name: 'b', from: ['cursor'], oldNames: [] },
  ]);
  expect(home.read(REGISTRY)).toBe(text);
  await home.ok(['import', 'cursor']);
  expect(home.read(REGISTRY)).toBe(`${text}    exclude_tools: [cursor]\n  - name: b\n    command: b\n`);
});

test("with the registry lost, dotmcp's own entries that differ are both kept", async () => {
  const home = homeWith({ [CURSOR]: '', [GEMINI]: '' });
  home.setServers([{ name: 'a', ...RUN }]);
  await home.ok(['apply']);
  home.write(GEMINI, mcp({ a: { command: 'edited' } }));
  rmSync(home.path(REGISTRY));
  await home.ok(['init']);
  await home.ok(['apply']);
  expect([home.entries('cursor'), home.entries('gemini')]).toEqual([
    { a: { ...RUN, args: [] } },
    { 'a-gemini': { command: 'edited', args: [] } },
  ]);
});

test('remove and disable reach imported servers that were never applied', async () => {
  const home = homeWith({
    [CURSOR]: mcp({ a: { ...RUN, env: { TOKEN } }, b: { command: 'b' } }),
    [GEMINI]: mcp({ a: { command: 'own' } }),
  });
  await home.ok(['init']);
  await home.ok(['disable', 'b', '--no-apply']);
  await home.ok(['remove', 'a']);
  expect([home.entries('cursor'), home.entries('gemini')]).toEqual([{}, { a: { command: 'own' } }]);
});

test('import without a registry names the way to one', async () => {
  expect(await homeWith().dotmcp(['import'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('dotmcp init'),
  });
});

test('the sample bases take the servers at their markers', async () => {
  const bases = {
    codex: join(ROOT, 'templates/bases/codex.toml'),
    opencode: join(ROOT, 'templates/bases/opencode.jsonc'),
  };
  const home = registryHome([{ name: 'a', ...RUN }], ['codex', 'opencode'], {}, { bases });
  await home.ok(['apply']);
  expect(home.read(CODEX)).toContain('# __MCP_SERVERS__\n');
  expect([home.entries('codex').a.command, home.entries('opencode').a.command]).toEqual(['run', ['run']]);
});
