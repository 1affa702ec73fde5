// What the real clients were seen to get wrong must not reach them natively. test/clients runs the clients themselves.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TOOLS } from '../../generators/index.ts';
import { nativeCommand } from '../../generators/native.ts';
import { parseCommand } from '../../system/command-line.ts';
import { escapeReferences, literalText } from '../../system/references.ts';
import { reporting, reportOf } from '../support/entries.ts';
import { makeHome } from '../support/home.ts';
import { registryHome, toolNamed } from '../support/registry.ts';

const command = (fields) => ({ command: 'server', ...fields });
const hosted = (fields) => ({ url: 'https://h.example/mcp', ...fields });
const redirect = (redirectUri, fields = {}) => hosted({ oauth: { clientId: 'me', redirectUri, ...fields } });
const env = (value, name = 'A') => command({ env: { [name]: value } });

const QUIRKS = {
  claude: {
    native: [env('${B}'), env('${B:-}'), hosted({ headers: { Authorization: 'Bearer ${B}' } })],
    runner: [env('${B:-c}')],
    bridge: [hosted({ headers: { 'X-Key': '${B}' } })],
  },
  copilot: {
    native: [env('eu-west'), env('1')],
    runner: [env('${B:-c}'), env('REGION'), env('my_region'), env('exported'), env('production')],
  },
  gemini: {
    native: [
      env('1', 'NODE_ENV'),
      env('${HOME}/a'),
      redirect('http://127.0.0.1:3118/oauth/callback'),
      // The bridge would refuse to send this variable over plain http.
      hosted({ url: 'http://intranet.example/mcp', headers: { 'X-Team': '${TEAM}' } }),
    ],
    runner: [
      env('${DB_PASS}'),
      env('${MY_TOKEN}'),
      command({ command: 'sh', args: ['-c', 'printenv MY_TOKEN | server'] }),
      ...['PYTHONPATH', 'LD_LIBRARY_PATH', 'env', 'NODE_OPTIONS', 'JAVA_TOOL_OPTIONS'].map((name) => env('1', name)),
    ],
    bridge: [
      redirect('http://localhost:3118/callback'),
      hosted({ headers: { 'X-Team': '${TEAM}' } }),
      hosted({ headers: { Authorization: 'Bearer ${MY_TOKEN}' } }),
    ],
  },
  omp: {
    native: [hosted({ headers: { Authorization: 'Bearer ${B}', 'X-Team': 'core-team' } }), env('eu-west')],
    runner: [env(''), env('${B}'), env('!b'), env('REGION'), env('exported'), env('production'), env('a${B}')],
    bridge: [
      hosted({ headers: { 'X-Key': '${B}' } }),
      ...['exported', 'core'].map((word) => hosted({ headers: { 'X-Team': word } })),
    ],
  },
  opencode: {
    native: [hosted()],
    bridge: [
      hosted({ type: 'sse' }),
      hosted({ url: 'https://h.example/${B}' }),
      hosted({ headers: { Authorization: 'Bearer ${B}' } }),
    ],
  },
  pi: {
    native: [redirect('http://localhost:3118/back')],
    bridge: [redirect('https://localhost:3118/back'), redirect('http://localhost:3118/back?a=1')],
  },
  vscode: {
    native: [env('~/notes'), hosted()],
    runner: [env('/opt/bin', 'PATH'), env('${B}'), command({ args: ['~/notes'] })],
    bridge: [hosted({ url: 'https://h.example/mcp?a=b%26c' }), hosted({ url: 'https://${HOST}/mcp' })],
  },
  zed: { native: [env('$b')], runner: [command({ args: ['$b'] })] },
  qwen: {
    native: [env('${DB_PASS}'), env('1', 'PYTHONPATH'), redirect('http://localhost:3118/back')],
    runner: [env('a$b'), env('${B:-c}'), env('${SESSION_ID}')],
    bridge: [redirect('https://localhost:3118/back')],
  },
  cline: {
    native: [env('$b $${B}'), hosted({ oauth: { clientId: 'me' } })],
    runner: [env('${B}'), env('$${env:B}')],
    bridge: [hosted({ headers: { A: '${B}' } })],
  },
  kilo: {
    native: [command({ command: 'docker', args: ['run', '--rm', 'image'] }), hosted({ type: 'sse' })],
    runner: [command({ command: 'docker', args: ['run', 'image'] }), env('${B}'), env('/a', 'KILO_CONFIG')],
  },
  crush: {
    native: [
      env('"a" \'b\' (c)'),
      hosted({ url: 'http://localhost:8080/mcp', headers: { 'X-Team': 'core' } }),
      hosted({ url: 'http://intranet.example/mcp', headers: { 'X-Team': '${TEAM}' } }),
    ],
    runner: [
      ...['$$(id)', '`id`', 'a$b', 'a\\\\b', '${B}'].flatMap((text) => [env(text), command({ args: [text] })]),
      command({ filter: { allow: ['a'] } }),
    ],
    bridge: [
      hosted(),
      ...['${B}', '`id`', ''].map((text) => hosted({ url: 'http://localhost:8080/mcp', headers: { A: text } })),
    ],
  },
  droid: {
    native: [env('${B:-c}'), command({ args: ['$${B}'] }), hosted({ oauth: { scopes: ['a'] } })],
    runner: [env('$${B}'), command({ args: ['${B}'] })],
    bridge: [hosted({ url: 'https://${HOST}/mcp' }), hosted({ oauth: { clientId: 'me' } })],
  },
  // The rest were not run: these follow their source or docs.
  atomic: { native: [redirect('http://localhost:3118/back')], bridge: [redirect('https://localhost:3118/back')] },
  autoc: { native: [env('${B}')], runner: [command({ args: ['~/notes'] })] },
  amp: {
    native: [env('${B}'), command({ args: ['${B}', '$b'], env: { B: '${B}' } })],
    runner: [env('${B:-c}'), env('$${B}'), env('a', 'AWS_VAULT_PROMPT'), command({ args: ['${B}'], env: { B: 'c' } })],
  },
  kiro: { native: [env('$b')], runner: [env('${B}'), env('$${B}')], bridge: [hosted({ type: 'sse' })] },
  junie: { native: [hosted()], runner: [env('${B}')], bridge: [hosted({ type: 'sse' })] },
};

test.each(Object.entries(QUIRKS))('%s gets only what it handles rightly', async (tool, routes) => {
  const servers = Object.entries(routes).flatMap(([route, list]) =>
    list.map((server, index) => ({ name: `${route}-${index}`, ...server })),
  );
  const home = makeHome({ 'registry.yaml': { mcp_servers: servers } });
  const { stdout } = await home.dotmcp(['render', tool, '--registry', 'registry.yaml'], { env: { exported: '1' } });
  const config = JSON.parse(stdout);
  const routeOf = ({ command, args }) => {
    const [, , mode] = [command, args].flat();
    return { '--run': 'runner', '--bridge': 'bridge' }[mode] ?? 'native';
  };
  const taken = Object.values(config[toolNamed(tool).serversAt[0]]).map((entry, index) => [
    servers[index].name,
    routeOf(entry),
  ]);
  expect(taken).toEqual(servers.map(({ name }) => [name, name.split('-')[0]]));
});

test("OpenCode's nested layout gets both time limits", async () => {
  const home = makeHome({
    'registry.yaml': { mcp_servers: [command({ name: 'a', timeout: 90, startup_timeout: 45 })] },
    '.config/opencode/opencode.json': { mcp: { servers: {} } },
  });
  await home.dotmcp(['apply', '--tools', 'opencode', '--registry', 'registry.yaml']);
  expect(home.json('.config/opencode/opencode.json').mcp.servers.a.timeout).toEqual({
    startup: 45_000,
    catalog: 90_000,
    execution: 90_000,
  });
});

test('text that a tool gets directly is text that its dialect leaves alone', () => {
  const awkward = fc.string({
    unit: fc.constantFrom(...'$\'"\\`!~*#;&|(){} \n\té=-aA', '${', '$(', '$A', '${A}', '{env:A}', '$env:A', '~/', '😀'),
    maxLength: 8,
  });
  fc.assert(
    fc.property(awkward, (text) => {
      const escaped = escapeReferences(text);
      for (const tool of TOOLS) {
        const arg = nativeCommand(tool, parseCommand({ command: 'run', args: [escaped] }, '/h'))?.args[0];
        const value = nativeCommand(tool, parseCommand({ command: 'run', env: { A: escaped } }, '/h'))?.env.A;
        if (arg !== undefined) expect(literalText(tool.dialect.read(arg, 'arg'))).toBe(text);
        if (value !== undefined) expect(literalText(tool.dialect.read(value, 'env'))).toBe(text);
      }
    }),
    { seed: 4, numRuns: 500 },
  );
});

test("Gemini's entry delivers a variable with a $ in it whole, and apply prints no value", async () => {
  const variables = { DB_PASSWORD: 'pa$word', DB_PASS: 'pa$word', API_KEY: 'costs 5$' };
  const names = Object.keys(variables);
  const home = registryHome(
    [reporting('a', { env: Object.fromEntries(names.map((name) => [`${name}_2`, `\${${name}}`])) })],
    ['gemini'],
  );
  const { stdout, stderr } = await home.ok(['apply'], { env: variables });
  expect(stdout + stderr).not.toContain('pa$word');

  // Gemini's copies lose the `$word`.
  const entry = home.entries('gemini').a;
  const copies = Object.fromEntries(Object.keys(entry.env).map((name) => [name, 'pa']));
  const report = await reportOf(home, entry, { env: { ...copies, ...variables } });
  expect(names.map((name) => report.env[`${name}_2`])).toEqual(Object.values(variables));
});
