// `login` with no name, `login --share`, and how `add` points to them. A real OAuth provider stands behind each server.
import { expect, onTestFinished, test } from 'vitest';
import { startMcpServer } from '../support/mcp-server.ts';
import { BROWSER, startProtectedServer } from '../support/oauth-provider.ts';
import { REGISTRY, registryHome } from '../support/registry.ts';

async function started(starting) {
  const server = await starting;
  onTestFinished(() => server.close());
  return server;
}

function homeWith(servers, tools = ['claude']) {
  const home = registryHome(servers, tools, { tabs: '' });
  Object.assign(home.env, { BROWSER, BROWSER_LOG: home.path('tabs') });
  return Object.assign(home, { tabCount: () => home.read('tabs').split('\n').length - 1 });
}

test('login with no name logs in to each bridged server that needs it, even after one fails', async () => {
  const [{ url }, open, noProvider] = await Promise.all(
    [startProtectedServer(), startMcpServer(), startMcpServer({ accepts: () => false })].map(started),
  );
  const home = homeWith([
    { name: 'broken', url: noProvider.url, bridge: true },
    { name: 'work', url, bridge: true },
    { name: 'open', url: open.url, bridge: true },
    { name: 'off', url, bridge: true, enabled: false },
    { name: 'native', url },
    { name: 'program', command: 'false' },
  ]);
  await home.ok(['apply']);
  const { code, stderr } = await home.dotmcp(['login']);
  expect(stderr).toMatch(/error: broken: .*Logged in to work\..*`dotmcp login native --share`/s);
  expect([code, home.tabCount()]).toEqual([1, 1]);
  expect(JSON.parse((await home.ok(['show', 'work', '--json'])).stdout).login.state).toBe('logged-in');

  await home.ok(['remove', 'broken']);
  expect((await home.ok(['login'])).stderr).toContain('Already logged in to work.');
  expect(await home.ok(['login', '--quiet'])).toMatchObject({ stdout: '', stderr: '' });
  expect(home.tabCount()).toBe(1);
});

test('--share logs in once, and then bridges the server in every tool', async () => {
  const { url } = await started(startProtectedServer());
  const home = homeWith([{ name: 'work', url }], ['claude', 'claude-desktop']);
  await home.ok(['apply']);
  const before = home.read(REGISTRY);
  await home.ok(['login', 'work', '--share', '--local']);
  expect(home.entries('claude').work.args).toContain('--bridge');
  expect((await home.mcpToken(['work'])).code).toBe(0);
  expect((await home.ok(['call', 'work', 'echo', '{"text": "in"}'])).stdout).toBe('in\n');
  expect([home.read(REGISTRY), home.tabCount()]).toEqual([before, 1]);
});

test('a tool that cannot be written does not stop a login that another tool needs', async () => {
  const { url } = await started(startProtectedServer());
  const overrides = { claude: { headers: { 'X-Api-Key': 'made-up-key-123' } } };
  const home = homeWith([{ name: 'work', url, overrides }], ['claude', 'claude-desktop']);
  expect((await home.dotmcp(['apply'])).stderr).toContain('has a secret under');
  expect((await home.ok(['login', 'work'])).stderr).toContain('Logged in to work.');
});

test('a server whose login fails stays as it was', async () => {
  const { url } = await started(startMcpServer({ accepts: () => false }));
  const home = homeWith([{ name: 'work', url }]);
  await home.ok(['apply']);
  const before = [home.read(REGISTRY), home.configs()];
  expect(await home.dotmcp(['login', 'work', '--share'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('work is as it was'),
  });
  expect([home.read(REGISTRY), home.configs()]).toEqual(before);
});

test.each(['--force', '--share'])('%s needs a name', async (flag) => {
  expect(await homeWith([]).dotmcp(['login', flag])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('needs the name'),
  });
});

test('in a script, add points to login by the fields alone, and neither it nor init asks the server', async () => {
  const server = await started(startMcpServer({ accepts: () => false }));
  const home = homeWith([]);
  const add = async (...args) => (await home.ok(['add', args[0], server.url, ...args.slice(1)])).stderr;
  expect(await add('a', '--bridge')).toContain('`dotmcp login a`');
  expect(await add('b', '--client-id', 'app')).toContain('`dotmcp login b`');
  expect(await add('c')).not.toContain('dotmcp login');
  expect(await add('d', '--token', '$(echo made-up)')).not.toContain('dotmcp login');
  await home.ok(['init', '--registry', 'other.yaml']);
  expect(server.requests).toEqual([]);
});
