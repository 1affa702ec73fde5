// Entries as people and the tools themselves write them: what `import` makes of them, and what `apply` keeps.
import { mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { makeHome } from '../support/home.ts';
import { REGISTRY, registryHome, toolNamed } from '../support/registry.ts';

const URL = 'https://a.example/mcp';

/** Imports these entries from one tool, applies, and gives the registry's servers by name. */
async function imported(tool, entries, settings = {}) {
  const home = registryHome([], [tool]);
  home.write(home.fileOf(tool), { ...settings, [toolNamed(tool).serversAt[0]]: entries });
  const { stdout, stderr } = await home.dotmcp(['import', '--no-input']);
  await home.ok(['apply']);
  await home.ok(['check']);
  const servers = parse(home.read(REGISTRY)).mcp_servers.map(({ name, ...fields }) => [name, fields]);
  return { home, servers: Object.fromEntries(servers), output: stdout + stderr };
}

/** By tool: an entry, and the server that it stands for. */
const MEANINGS = {
  qwen: [
    [
      { httpUrl: URL, discoveryTimeoutMs: 20_000 },
      { url: URL, startup_timeout: 20 },
    ],
    [{ url: `${URL}/sse` }, { url: `${URL}/sse`, type: 'sse' }],
    [
      { command: 'a', env: { A: '$REGION' }, excludeTools: ['x'] },
      { command: 'a', env: { A: '${REGION}' }, filter: { deny: ['x'] } },
    ],
  ],
  cline: [
    [
      { transport: { type: 'stdio', command: 'a', args: ['b'] }, disabled: true },
      { command: 'a', args: ['b'], enabled: false },
    ],
    [
      { transport: { type: 'streamableHttp', url: URL }, timeout: 90 },
      { url: URL, timeout: 90 },
    ],
    [{ url: `${URL}/sse` }, { url: `${URL}/sse`, type: 'sse' }],
    [
      { type: 'stdio', command: 'b', env: { A: '${env:REGION}' }, timeout: 60, disabled: false, autoApprove: ['x'] },
      { command: 'b', env: { A: '${REGION}' } },
    ],
  ],
  kilo: [
    [
      { type: 'local', command: ['a', 'b'], env: { A: '{env:REGION}' } },
      { command: 'a', args: ['b'], env: { A: '${REGION}' } },
    ],
    [
      { type: 'remote', url: URL, enabled: false },
      { url: URL, enabled: false },
    ],
  ],
  crush: [
    [
      { type: 'stdio', command: 'a', env: { A: '$(pass show a)', B: '$REGION', C: '5\\$' }, timeout: 120 },
      { command: 'a', env: { A: '$(pass show a)', B: '${REGION}', C: '5$' }, startup_timeout: 120 },
    ],
    [
      { type: 'http', url: URL, headers: { Authorization: 'Bearer $(echo $GH_PAT)' }, enabled_tools: ['x'] },
      { url: URL, headers: { Authorization: 'Bearer $(echo $GH_PAT)' }, filter: { allow: ['x'] } },
    ],
  ],
  droid: [
    [
      { type: 'stdio', command: 'a', args: ['${A}'], env: { A: '${B:-c}' }, disabled: false },
      { command: 'a', args: ['$${A}'], env: { A: '${B:-c}' } },
    ],
    [
      { type: 'http', url: URL, connectTimeout: 20_000, enabledTools: ['x'] },
      { url: URL, startup_timeout: 20, filter: { allow: ['x'] } },
    ],
  ],
  amp: [
    [{ url: 'https://${HOST}/mcp' }, { url: 'https://${HOST}/mcp' }],
    [
      { command: 'a', includeTools: ['x'] },
      { command: 'a', overrides: { amp: { includeTools: ['x'] } } },
    ],
  ],
  kiro: [
    [
      { command: 'a', env: { A: '${REGION}' }, disabled: false, autoApprove: ['x'], timeout: 90_000 },
      { command: 'a', env: { A: '${REGION}' }, timeout: 90 },
    ],
    [
      { command: 'b', timeout: 180 },
      { command: 'b', overrides: { kiro: { timeout: 180 } } },
    ],
    [
      { url: URL, oauthScopes: ['read'] },
      { url: URL, oauth_by_tool: { kiro: { scopes: ['read'] } } },
    ],
  ],
  junie: [
    [
      { url: URL, headers: { 'X-Team': 'core' } },
      { url: URL, headers: { 'X-Team': 'core' } },
    ],
  ],
};

test.each(Object.entries(MEANINGS))('entries from %s keep their meaning in the registry', async (tool, pairs) => {
  const named = (side) => Object.fromEntries(pairs.map((pair, index) => [`s${index}`, pair[side]]));
  expect((await imported(tool, named(0))).servers).toEqual(named(1));
});

test("shell syntax that the registry lacks stays in Crush's config, and is never run", async () => {
  const texts = ['`touch ran`', '$(touch $(echo ran))', '${A:?unset}'];
  const entries = Object.fromEntries(
    texts.map((A, index) => [`s${index}`, { type: 'stdio', command: 'a', env: { A } }]),
  );
  const { home, servers, output } = await imported('crush', entries);
  expect(servers).toEqual({});
  expect(output).toContain('${A:?unset}, which other tools cannot resolve');
  expect(home.entries('crush')).toEqual(entries);
  expect(home.files()).not.toHaveProperty('ran');
});

test("an argument that Amp fills in from the entry's own env stays in Amp", async () => {
  const { servers, output } = await imported('amp', { a: { command: 'a', args: ['${DIR}'], env: { DIR: '/srv' } } });
  expect(servers).toEqual({});
  expect(output).toContain('takes ${DIR} from its own env');
});

test("a server that Qwen's lists leave out is imported as off", async () => {
  const entries = Object.fromEntries(['web-a', 'web-bb', 'db'].map((name) => [name, { command: name }]));
  const { servers } = await imported('qwen', entries, { mcp: { allowed: ['web*', '(.'], excluded: ['web-?'] } });
  expect(Object.values(servers).map(({ enabled }) => enabled)).toEqual([false, undefined, false]);
});

test("Cline's tokens stay with their URL, and reach neither the registry nor a diff", async () => {
  const oauth = {
    tokens: { access_token: 'Zk39dLq20xPw77aaQ', refresh_token: 'Qp83mVb51tRe04ccW' },
    codeVerifier: 'Hs62nXc94yUi18ddEk5Lm0Pq7',
  };
  const { home } = await imported('cline', { a: { transport: { type: 'streamableHttp', url: URL }, oauth } });
  expect(home.read(REGISTRY)).not.toMatch(/Zk39|Qp83|Hs62/);
  expect(home.entries('cline').a).toEqual({ type: 'streamableHttp', url: URL, oauth });

  home.setServers([{ name: 'a', url: 'https://other.example/mcp' }]);
  expect((await home.ok(['diff'])).stdout).not.toMatch(/Zk39|Qp83|Hs62/);
  await home.ok(['apply']);
  expect(home.entries('cline').a).not.toHaveProperty('oauth');
});

test.each([
  ['cline', { disabled: true, autoApprove: ['x'], timeout: 60 }],
  ['kilo', { enabled: false }],
  ['droid', { disabled: true, disabledTools: ['x'] }],
  ['amp', { disabled: true }],
  ['kiro', { disabled: true, disabledTools: ['x'], autoApprove: ['y'] }],
  ['junie', { enabled: false }],
])('what the user switches in %s is no drift, and outlasts a change to the server', async (tool, state) => {
  const home = registryHome([{ name: 'a', command: 'old' }], [tool]);
  await home.ok(['apply']);
  home.write(home.fileOf(tool), { [toolNamed(tool).serversAt[0]]: { a: { ...home.entries(tool).a, ...state } } });
  await home.ok(['check']);
  home.setServers([{ name: 'a', command: 'new' }]);
  await home.ok(['apply']);
  expect(home.entries(tool).a).toMatchObject(state);
  expect([home.entries(tool).a.command].flat()).toEqual(['new']);
});

test.each([
  ['kilo', '.config/kilo/opencode.json'],
  ['amp', '.config/amp/settings.jsonc'],
])("%s's file is edited under its other name, %s", async (tool, file) => {
  const home = registryHome([{ name: 'a', command: 'run' }], [tool], { [file]: '{}\n' });
  await home.ok(['apply']);
  expect(Object.keys(home.configs())).toEqual([file]);
  expect(home.read(file)).toContain('"run"');
});

test('a tool is found by its own folder, before the folder of its MCP config exists', async () => {
  const home = makeHome({ [REGISTRY]: { mcp_servers: [{ name: 'a', command: 'run' }] } });
  const folders = ['.qwen', '.cline', '.config/kilo', '.config/crush', '.factory', '.config/amp', '.kiro', '.junie'];
  for (const folder of folders) mkdirSync(home.path(folder), { recursive: true });
  expect((await home.dotmcp(['apply'], { env: { PATH: '' } })).code).toBe(0);
  const written = Object.keys(home.files());
  expect(folders.filter((folder) => !written.some((file) => file.startsWith(`${folder}/`)))).toEqual([]);
});

test('apply names the servers that Droid takes for one', async () => {
  const long = 'x'.repeat(32);
  const servers = ['a-b', 'a--b', 'ab', `${long}1`, `${long}2`].map((name) => ({ name, command: 'run' }));
  const { stdout, stderr } = await registryHome(servers, ['droid', 'claude']).ok(['apply']);
  expect((stdout + stderr).match(/Droid reads .* as one name/g)).toEqual([
    'Droid reads a-b and a--b as one name',
    `Droid reads ${long}1 and ${long}2 as one name`,
  ]);
});
