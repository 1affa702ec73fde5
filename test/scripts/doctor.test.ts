import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../support/home.ts';
import { startMcpServer } from '../support/mcp-server.ts';
import { BROWSER, startProtectedServer } from '../support/oauth-provider.ts';
import { registryHome, STATE } from '../support/registry.ts';

const EVERYTHING = join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');

async function started(starting) {
  const server = await starting;
  onTestFinished(() => server.close());
  return server;
}

async function doctor(home, args = [], options = {}) {
  const { code, stdout } = await home.dotmcp(['doctor', '--json', ...args], options);
  const { servers, findings } = JSON.parse(stdout);
  return { code, findings, ...Object.fromEntries(servers.map(({ name, ...health }) => [name, health])) };
}

test('it connects to each kind of server, and counts the tools that a filter leaves', async () => {
  const { url } = await started(startMcpServer({ accepts: (token) => token === 'good-token' }));
  const home = registryHome(
    [
      { name: 'local', command: process.execPath, args: [EVERYTHING, '$(echo stdio)'], filter: { allow: ['echo'] } },
      { name: 'keyed', url, headers: { Authorization: 'Bearer ${KEY}' } },
      { name: 'bridged', url, token: '$(echo good-token)', filter: { deny: ['who*'] } },
      { name: 'native', url },
      { name: 'resting', command: 'none', enabled: false },
    ],
    ['claude'],
  );
  await home.ok(['apply']);
  expect(await doctor(home, [], { env: { KEY: 'good-token' } })).toEqual({
    code: 0,
    findings: [],
    local: { state: 'ok', tools: 1, milliseconds: expect.any(Number) },
    keyed: { state: 'ok', tools: 2, milliseconds: expect.any(Number) },
    bridged: { state: 'ok', tools: 1, milliseconds: expect.any(Number), token: { source: 'command' } },
    native: { state: 'tool-login', milliseconds: expect.any(Number) },
    resting: { state: 'off' },
  });
  expect(await doctor(home, ['keyed'], { env: { KEY: 'wrong' } })).toEqual({
    code: 1,
    findings: [],
    keyed: { state: 'failed', problem: expect.stringContaining('401') },
  });
});

test('a 401 to a key in X-Api-Secret is a failure, and not a login for the tool to do', async () => {
  const { url } = await started(startMcpServer({ accepts: () => false }));
  // With no tool, nothing routes the server through the bridge, so only the header shows that it has credentials.
  const home = registryHome([{ name: 'keyed', url, headers: { 'X-Api-Secret': '${SECRET}' } }], []);
  expect(await doctor(home, [], { env: { SECRET: 'wrong' } })).toEqual({
    code: 1,
    findings: [],
    keyed: { state: 'failed', problem: expect.stringContaining('401') },
  });
});

test('a server that does not let a client end its session is healthy', async () => {
  const intercept = ({ method }, response) => method === 'DELETE' && Boolean(response.writeHead(405).end());
  const { url } = await started(startMcpServer({ intercept }));
  const home = registryHome([{ name: 'a', url }], []);
  expect(await doctor(home)).toMatchObject({ code: 0, a: { state: 'ok', tools: 2 } });
});

test("DOTMCP_DEBUG=1 adds a failure's stack, without a secret that its cause quotes", async () => {
  const home = registryHome([{ name: 'a', command: '/no/such/${WORD}' }], []);
  const { a } = await doctor(home, [], { env: { WORD: 'correct-horse', DOTMCP_DEBUG: '1' } });
  expect(a.problem).toMatch(/^Cannot start \/no\/such\/\[secret\].*\n\[cannot-start\] .*\n +at /);
  expect(a.problem).not.toContain('correct-horse');
});

test('it opens no browser, and shows the life of the token that `dotmcp login` gets', async () => {
  const { url, provider } = await started(startProtectedServer());
  const home = registryHome([{ name: 'shared', url, bridge: true }], ['claude']);
  const options = { env: { BROWSER } };
  await home.ok(['apply']);
  expect((await doctor(home, [], options)).shared).toEqual({
    state: 'failed',
    problem: expect.stringContaining('dotmcp login shared'),
  });
  expect(provider.counts.logins).toBe(0);
  await home.ok(['login', 'shared'], options);
  expect((await home.ok(['doctor'])).stdout).toMatch(
    /^SERVER +STATE +TOOLS +CONNECT +TOKEN\nshared +ok +2 +\d+ ms +(59|60) min\n\nA session starts 1 server, /,
  );
  await home.ok(['logout', 'shared']);
  expect((await doctor(home)).code).toBe(1);
});

test('a server that the tools reach in different ways gets a row for each', async () => {
  const { url } = await started(startProtectedServer());
  const mixed = { name: 'mixed', url, oauth_by_tool: { claude: {}, gemini: {}, codex: { tokenBridge: 'mixed' } } };
  const home = registryHome(
    [mixed, { name: 'other', command: 'none', only_tools: ['pi'] }],
    ['claude', 'gemini', 'codex'],
  );
  await home.ok(['apply']);
  expect((await home.dotmcp(['doctor', 'mixed'])).stdout).toMatch(
    /\nmixed \(claude, gemini\) +login in tool .*\nmixed \(codex\) +failed/,
  );
  expect(await doctor(home, ['--tools', 'claude'])).toEqual({
    code: 0,
    findings: [],
    mixed: { state: 'tool-login', milliseconds: expect.any(Number) },
  });
});

test('it says why each server fails, with no secret', async () => {
  const home = registryHome(
    [
      { name: 'missing', command: 'no-such-program' },
      { name: 'unset', command: 'sh', env: { A: '${NOT_SET}' } },
      {
        name: 'crashing',
        command: 'sh',
        args: ['-c', 'echo "bad password $P" >&2; exit 3'],
        env: { P: '$(echo correct-horse)' },
      },
      { name: 'silent', command: 'sh', args: ['-c', 'cat >/dev/null'], startup_timeout: 0.2 },
      { name: 'homeless', command: 'sh', cwd: '/no/such/folder' },
      { name: 'unresolved', url: '$(exit 4)' },
    ],
    ['claude'],
  );
  const failed = (problem) => ({ state: 'failed', problem: expect.stringMatching(problem) });
  expect(await doctor(home)).toMatchObject({
    code: 1,
    missing: failed(/Cannot start no-such-program/),
    unset: failed(/NOT_SET is not set/),
    crashing: failed(/exited with code 3.\n\| bad password \[secret\]$/),
    silent: failed(/No answer in 0.2 s/),
    homeless: failed(/is not a folder/),
    unresolved: failed(/exit code 4/),
  });
});

test("it finds drift, a dead launcher, and a server that one tool picks up from another's config", async () => {
  const { url } = await started(startMcpServer());
  const home = registryHome([{ name: 'a', url, bridge: true, exclude_tools: ['omp'] }], ['claude', 'omp']);
  await home.ok(['apply']);
  rmSync(home.path(`${STATE}/launchers/,mcp-token`));
  expect(await doctor(home)).toMatchObject({
    code: 1,
    findings: [
      { level: 'error', message: expect.stringMatching(/,mcp-token does not start. Run `dotmcp apply`/) },
      { level: 'warning', message: expect.stringContaining('Not up to date') },
      { level: 'note', message: expect.stringContaining('OMP, which may still pick it up') },
    ],
  });
  await home.ok(['apply']);
  expect((await doctor(home)).code).toBe(0);
});

test('it asks all servers at once', async () => {
  const count = 20;
  const held = [];
  const intercept = () =>
    new Promise((release) => {
      if (held.push(release) >= count) for (const each of held) each();
    });
  const { url } = await started(startMcpServer({ intercept }));
  const home = registryHome(
    Array.from({ length: count }, (_, n) => ({ name: `s${n}`, url })),
    [],
  );
  expect((await home.ok(['doctor'])).stdout.match(/ ok /g)).toHaveLength(count);
});
