// Which way a server takes to each tool, and the entry that results.
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { adviceOn } from '../../generators/advice.ts';
import { cursorMint } from '../../generators/cursor-mint.ts';
import { generate } from '../../generators/generate.ts';
import { TOOL_NAMES, TOOLS } from '../../generators/index.ts';
import { sourcesOf } from '../../generators/sources.ts';
import { entryFor } from '../../generators/target.ts';
import { parseRegistry } from '../../registry/load.ts';

import { machineAt } from '../support/machine.ts';

const MACHINE = machineAt('/h');
const LAUNCHER = '/h/.local/state/dotmcp/launchers/,mcp-token';
const RUNNER = { command: LAUNCHER, args: ['a', '--run'] };
const URL = 'https://a.example/mcp';

const serversOf = (...list) =>
  parseRegistry([{ path: '/r.yaml', text: stringify({ mcp_servers: list }) }], TOOL_NAMES).servers;
const targetsOf = (fields, bridgeCommand) =>
  generate(serversOf({ name: 'a', ...fields }), [...TOOLS, cursorMint], MACHINE, bridgeCommand);

function entries(fields, bridgeCommand = undefined) {
  const reached = targetsOf(fields, bridgeCommand).filter(({ routes }) => routes.length > 0);
  return Object.fromEntries(reached.map(({ tool, routes }) => [tool.name, entryFor(tool, tool, routes[0])]));
}

/** The tools that get the server without the runner or the bridge. */
const nativeIn = (fields) =>
  targetsOf(fields)
    .filter(({ tool, routes }) => tool !== cursorMint && routes.length > 0 && Object.keys(routes[0].needs).length === 0)
    .map(({ tool }) => tool.name);
const allBut = (...names) => TOOL_NAMES.filter((name) => !names.includes(name));

describe('a command', () => {
  test("has each tool's shape", () => {
    const plain = { command: 'run', args: ['x'], env: { MODE: 'read-only' } };
    expect(entries(plain)).toEqual({
      ...Object.fromEntries(TOOL_NAMES.map((name) => [name, plain])),
      omp: { type: 'stdio', ...plain },
      vscode: { type: 'stdio', ...plain },
      cline: { type: 'stdio', ...plain },
      crush: { type: 'stdio', ...plain },
      kilo: { type: 'local', command: ['run', 'x'], environment: plain.env },
      copilot: { type: 'local', ...plain, tools: ['*'] },
      opencode: { type: 'local', command: ['run', 'x'], environment: plain.env, enabled: true },
    });
  });

  test("has its variable in the tool's syntax, or else the runner", () => {
    expect(entries({ command: 'run', env: { KEY: '${KEY}' } })).toMatchObject({
      cursor: { env: { KEY: '${env:KEY}' } },
      claude: { env: { KEY: '${KEY}' } },
      gemini: RUNNER,
      codex: { command: 'run', env_vars: ['KEY'] },
      opencode: { command: [LAUNCHER, ...RUNNER.args] },
      zed: RUNNER,
    });
  });

  test('lists the variables that it names, and no others, where the tool strips the environment', () => {
    const all = entries({ command: 'run', env: { A: '${MY_KEY}-$(pass show "$MY_TOKEN")' } });
    expect(all.codex.env_vars).toEqual(['MY_KEY', 'MY_TOKEN']);
    expect(all.gemini.env).toEqual({ DOTMCP_FORWARDED_MY_KEY: '${MY_KEY}', DOTMCP_FORWARDED_MY_TOKEN: '${MY_TOKEN}' });
    expect(all.cursor.env).toEqual({
      DOTMCP_FORWARDED_MY_KEY: '${env:MY_KEY}',
      DOTMCP_FORWARDED_MY_TOKEN: '${env:MY_TOKEN}',
    });
    expect(all['claude-desktop'].env).toEqual({ DOTMCP_FROM_LOGIN: '1' });
  });

  test('goes through the runner where the tool would ignore its cwd or rewrite its text', () => {
    expect(nativeIn({ command: 'run', cwd: '/srv' })).toEqual([
      'gemini',
      'pi',
      'omp',
      'codex',
      'opencode',
      'copilot',
      'atomic',
      'antigravity',
      'vscode',
      'qwen',
      'cline',
    ]);
    expect(nativeIn({ command: 'bash', args: ['-lc', 'cd "$HOME"'] })).toEqual(
      allBut('gemini', 'copilot', 'autoc', 'zed', 'qwen', 'crush'),
    );
    expect(nativeIn({ command: 'run', args: ['$(pass show a)'] })).toEqual([]);
  });

  test('is native everywhere with ${HOME}, which becomes the real path', () => {
    const fields = { command: '${HOME}/bin/run', args: ['--in=${HOME}/notes'], env: { DATA: '${HOME}/data' } };
    expect(nativeIn(fields)).toEqual(TOOL_NAMES);
    expect(entries(fields).codex).toEqual({ command: '/h/bin/run', args: ['--in=/h/notes'], env: { DATA: '/h/data' } });
  });

  test('has a leading ~ spelled out in its program and cwd', () => {
    expect(entries({ command: '~/bin/run', cwd: '~/work' }).codex).toMatchObject({
      command: '/h/bin/run',
      cwd: '/h/work',
    });
  });
});

describe('a hosted server', () => {
  test("has each tool's shape", () => {
    const headers = { Authorization: 'Bearer ${T}' };
    expect(entries({ url: URL, headers })).toMatchObject({
      cursor: { url: URL, headers: { Authorization: 'Bearer ${env:T}' } },
      claude: { type: 'http', url: URL, headers },
      codex: { url: URL, bearer_token_env_var: 'T' },
      atomic: { url: URL, headers },
      autoc: { url: URL, headers },
      devin: { url: URL, headers: { Authorization: 'Bearer ${env:T}' } },
      windsurf: { serverUrl: URL, headers: { Authorization: 'Bearer ${env:T}' } },
      'claude-desktop': { command: LAUNCHER, args: ['a', '--bridge', '--url', URL] },
    });
    expect(entries({ url: URL })).toMatchObject({
      opencode: { type: 'remote', url: URL },
      vscode: { type: 'http', url: URL },
      antigravity: { serverUrl: URL },
      zed: { url: URL },
      qwen: { httpUrl: URL },
      cline: { type: 'streamableHttp', url: URL },
      kilo: { type: 'remote', url: URL },
      droid: { type: 'http', url: URL },
      amp: { url: URL },
      kiro: { url: URL },
      junie: { url: URL },
    });
  });

  test("has its OAuth client in each tool's keys, and is bridged where one is missing", () => {
    const all = entries({ url: URL, oauth: { clientId: 'id', scopes: 'a, b', callbackPort: 3118 } });
    expect(all).toMatchObject({
      cursor: {
        auth: { CLIENT_ID: 'id', scopes: ['a', 'b'] },
        oauth: { clientId: 'id', scopes: ['a', 'b'], redirectUri: 'https://localhost:3118/callback' },
      },
      claude: { oauth: { clientId: 'id', callbackPort: 3118, scopes: 'a b' } },
      pi: { oauth: { clientId: 'id', scope: 'a b', callbackPort: 3118 } },
      codex: { scopes: ['a', 'b'], oauth: { client_id: 'id', callback_port: 3118 } },
      copilot: { oauthClientId: 'id', oauthScopes: ['a', 'b'], auth: { redirectPort: 3118 } },
      atomic: { oauth: { clientId: 'id', scope: 'a b', callbackPort: 3118 } },
      vscode: { command: LAUNCHER },
      qwen: { oauth: { enabled: true, clientId: 'id', redirectUri: 'http://localhost:3118/oauth/callback' } },
      kilo: { oauth: { clientId: 'id', scope: 'a b', callbackPort: 3118 } },
      droid: { command: LAUNCHER },
    });
    expect(all.pi).not.toHaveProperty('auth');
  });

  test.each([
    ['a command in a header', { headers: { A: '$(b)' } }],
    ['a literal client secret', { oauth: { clientId: 'id', clientSecret: 'plain' } }],
    ['the device grant', { oauth: { grant: 'device' } }],
    ['a token', { token: '$(gh auth token)' }],
    ['retryConnectTimeouts', { oauth: { retryConnectTimeouts: true } }],
  ])('with %s is bridged everywhere', (_, fields) => expect(nativeIn({ url: URL, ...fields })).toEqual([]));

  test('over SSE is bridged where the tool has no SSE', () => {
    expect(nativeIn({ url: URL, type: 'sse' })).toEqual([
      'cursor',
      'claude',
      'gemini',
      'omp',
      'copilot',
      'vscode',
      'windsurf',
      'devin',
      'qwen',
      'cline',
      'kilo',
      'droid',
      'amp',
    ]);
  });

  test('has its URL in no entry when the bridge resolves it, and takes bridge_command', () => {
    expect(entries({ url: '$(pass show url)', bridge: true }, ',mcp-token').claude).toEqual({
      command: ',mcp-token',
      args: ['a', '--bridge'],
    });
  });

  test.each(['https://me:hunter2@a.example/mcp', `${URL}?api_key=abcdef123456`])('has %s on no command line', (url) => {
    expect(entries({ url, bridge: true }).claude.args).toEqual(['a', '--bridge']);
  });

  test('with a filter is reached through the list of sources only, so it never runs without the filter', () => {
    expect(entries({ url: URL, filter: { deny: ['x*'] } }).claude.args).toEqual(['a', '--bridge']);
  });

  test("rides on Cursor's login under its source's name, for the tools that have a block", () => {
    const fields = {
      url: URL,
      oauth_by_tool: {
        cursor: { ideClientId: 'ide', tokenBridge: 'src' },
        codex: { tokenBridge: 'src', retryConnectTimeouts: true },
        claude: {},
      },
    };
    const all = entries(fields);
    expect(Object.keys(all)).toEqual(['cursor', 'claude', 'codex', 'cursor-mint']);
    expect(all.claude).toEqual({ type: 'http', url: URL });
    expect(all.codex).toMatchObject({
      args: ['src', '--bridge', '--url', URL, '--retry-connect-timeouts'],
      startup_timeout_sec: 300,
    });
    expect(all['cursor-mint']).toEqual({ url: URL, auth: { CLIENT_ID: 'ide' } });
    expect(targetsOf(fields).at(-1).routes[0].server.name).toBe('src');
    const kindWith = (more) => sourcesOf(serversOf({ name: 'a', ...fields, ...more })).get('src').source.kind;
    expect([kindWith({}), kindWith({ token_source: 'oauth' })]).toEqual(['cursor', 'oauth']);
  });

  test('that shares a source needs a URL of its own', () => {
    const sharing = (name, url, more = {}) => ({ name, url, oauth: { tokenBridge: 'a' }, ...more });
    expect(sourcesOf(serversOf(sharing('b', `${URL}/b`), sharing('a', URL))).get('a').source.endpoints).toEqual([
      { url: URL },
      { url: `${URL}/b` },
    ]);
    expect(() => sourcesOf(serversOf(sharing('a', URL), sharing('b', URL, { filter: { deny: ['x'] } })))).toThrow(
      /r.yaml:\d+:\d+: b shares the token source "a"/,
    );
  });
});

describe('other fields', () => {
  test('a filter is native only where it means exactly that', () => {
    expect(nativeIn({ command: 'run', filter: { allow: ['a', 'b'], deny: ['b'] } })).toEqual([
      'gemini',
      'codex',
      'copilot',
      'qwen',
      'droid',
    ]);
    expect(nativeIn({ command: 'run', filter: { deny: ['b'] } })).toEqual([
      'gemini',
      'codex',
      'atomic',
      'autoc',
      'antigravity',
      'qwen',
      'crush',
      'droid',
      'kiro',
    ]);
    expect(nativeIn({ command: 'run', filter: { deny: ['b*'] } })).toEqual(['atomic', 'autoc']);
    expect(nativeIn({ command: 'run', filter: { allow: [] } })).toEqual([]);
    expect(entries({ command: 'run', filter: { allow: ['a', 'b'], deny: ['b'] } })).toMatchObject({
      copilot: { tools: ['a'] },
      claude: RUNNER,
    });
  });

  test('enabled: false uses a reliable off switch, or leaves the server out', () => {
    const all = entries({ command: 'run', enabled: false });
    expect(Object.keys(all)).toEqual([
      'pi',
      'omp',
      'codex',
      'opencode',
      'copilot',
      'atomic',
      'antigravity',
      'devin',
      'zed',
      'cline',
      'kilo',
      'crush',
      'droid',
      'kiro',
    ]);
    for (const entry of Object.values(all)) expect(entry.enabled === false || entry.disabled).toBe(true);
  });

  test("times are in each tool's unit", () => {
    expect(entries({ command: 'run', timeout: 90, startup_timeout: 45 })).toMatchObject({
      claude: { timeout: 90_000 },
      pi: { timeout: 90, requestTimeoutMs: 90_000 },
      codex: { tool_timeout_sec: 90, startup_timeout_sec: 45 },
      zed: { timeout: 90 },
      qwen: { timeout: 90_000, discoveryTimeoutMs: 45_000 },
      cline: { timeout: 90 },
      kilo: { timeout: 90_000 },
      crush: { timeout: 45 },
      droid: { timeout: 90_000, connectTimeout: 45_000 },
      kiro: { timeout: 90_000 },
    });
    // Cline has one limit for both, and a short start-up limit must not cut its calls short.
    expect(entries({ command: 'run', startup_timeout: 20 }).cline.timeout).toBe(60);
    expect(entries({ url: URL, bridge: true }).zed.timeout).toBe(300);
    expect(entries({ command: 'run', startup_timeout: 45 }).gemini).not.toHaveProperty('timeout');
  });

  test('overrides are merged last, and null removes a key', () => {
    const overrides = { atomic: { exposure: 'direct', env: { B: '2' }, args: null } };
    expect(entries({ command: 'run', env: { A: 'a' }, overrides }).atomic).toEqual({
      command: 'run',
      env: { A: 'a', B: '2' },
      exposure: 'direct',
    });
  });

  test('a name that a tool reserves fails that tool alone', () => {
    const failed = targetsOf({ name: 'workspace', command: 'run' }).filter(({ error }) => error);
    expect(failed.map(({ error }) => error.message)).toEqual([
      expect.stringMatching(/r.yaml:2:5: Claude Code reserves the name "workspace"/),
    ]);
  });

  test("advice names a long name, and a server that a tool picks up from another's config", () => {
    expect(adviceOn(targetsOf({ name: 'a'.repeat(40), command: 'run', exclude_tools: ['omp'] }))).toEqual([
      expect.stringMatching(/is not for OMP, which may still pick it up from Claude Code's config/),
      expect.stringMatching(/is a long name/),
    ]);
  });

  test.each([
    [URL, /can read it\. Run `dotmcp secret set a\.X-Api-Key`/],
    ['http://intranet.example/mcp', /only over https, so change the URL first\. Then run `dotmcp secret set/],
  ])('a key typed into a header for %s reaches no entry, and advice says how to move it out', (url, advice) => {
    const fields = { url, headers: { 'X-Api-Key': 'Zk39dLq20xPw77aaQ' } };
    expect(JSON.stringify(entries(fields))).not.toContain('Zk39');
    expect(adviceOn(targetsOf(fields))).toEqual([expect.stringMatching(advice)]);
  });

  test('a variable in a header over plain http stays with a tool that can send it, and any other is named', () => {
    const fields = { url: 'http://intranet.example/mcp', headers: { Authorization: 'Bearer ${T}', 'X-Team': 'core' } };
    expect(nativeIn(fields)).toEqual(expect.arrayContaining(['gemini', 'omp']));
    expect(nativeIn({ ...fields, url: URL })).not.toEqual(
      expect.arrayContaining([expect.stringMatching(/gemini|omp/)]),
    );
    expect(adviceOn(targetsOf(fields))).toContainEqual(expect.stringMatching(/^a will not start in OpenCode\..*https/));
  });

  test.each([
    ['claude', 'CLAUDE_CONFIG_DIR', '/x/.claude.json'],
    ['codex', 'CODEX_HOME', '/x/config.toml'],
    ['copilot', 'COPILOT_HOME', '/x/mcp-config.json'],
    ['gemini', 'GEMINI_CLI_HOME', '/x/.gemini/settings.json'],
    ['opencode', 'XDG_CONFIG_HOME', '/x/opencode/opencode.jsonc'],
    ['pi', 'PI_CODING_AGENT_DIR', '/x/mcp.json'],
    ['omp', 'PI_CODING_AGENT_DIR', '/x/mcp.json'],
    ['atomic', 'ATOMIC_CODING_AGENT_DIR', '/x/mcp.json'],
    ['vscode', 'XDG_CONFIG_HOME', '/x/Code/User/mcp.json'],
    ['devin', 'XDG_CONFIG_HOME', '/x/devin/mcp_config.json'],
    ['zed', 'XDG_CONFIG_HOME', '/x/zed/settings.json'],
    ['qwen', 'QWEN_HOME', '/x/settings.json'],
    ['cline', 'CLINE_DIR', '/x/data/settings/cline_mcp_settings.json'],
    ['cline', 'CLINE_DATA_DIR', '/x/settings/cline_mcp_settings.json'],
    ['cline', 'CLINE_MCP_SETTINGS_PATH', '/x'],
    ['kilo', 'XDG_CONFIG_HOME', '/x/kilo/kilo.jsonc'],
    ['crush', 'XDG_CONFIG_HOME', '/x/crush/crush.json'],
    ['crush', 'CRUSH_GLOBAL_CONFIG', '/x/crush.json'],
    ['droid', 'FACTORY_HOME_OVERRIDE', '/x/.factory/mcp.json'],
    ['amp', 'XDG_CONFIG_HOME', '/x/amp/settings.json'],
    ['amp', 'AMP_SETTINGS_FILE', '/x'],
    ['kiro', 'KIRO_HOME', '/x/settings/mcp.json'],
    ['junie', 'JUNIE_HOME', '/x/mcp/mcp.json'],
  ])('%s follows %s, unless it is empty', (name, variable, path) => {
    const fileWith = (env) => TOOLS.find((tool) => tool.name === name).files({ ...MACHINE, env })[0];
    expect(fileWith({ [variable]: '/x' })).toBe(path);
    expect(fileWith({ [variable]: '' })).toBe(fileWith({}));
  });

  test('desktop apps are found where macOS keeps them', () => {
    const onMac = (name) =>
      TOOLS.find((tool) => tool.name === name).files({
        home: '/h',
        env: { XDG_CONFIG_HOME: '/x' },
        platform: 'darwin',
      })[0];
    expect(['vscode', 'claude-desktop', 'zed'].map(onMac)).toEqual([
      '/h/Library/Application Support/Code/User/mcp.json',
      '/h/Library/Application Support/Claude/claude_desktop_config.json',
      '/h/.config/zed/settings.json',
    ]);
  });
});
