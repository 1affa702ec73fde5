// A login stays within reach of `logout`, whatever happens to its server in the registry.
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { DOTMCP, makeHome } from '../../../support/home.ts';
import { BROWSER } from '../../../support/stand-in-browser.mjs';
import { startScriptedProvider } from './scripted-provider.ts';

async function loggedIn(oauth = undefined) {
  const provider = await startScriptedProvider();
  const home = makeHome();
  Object.assign(home.env, { BROWSER, SECRET: 'the-secret' });
  const apply = async (...mcp_servers) => {
    const registry = home.write('registry.yaml', { mcp_servers });
    expect(await home.dotmcp(['apply', '--registry', registry, '--tools', 'codex'])).toMatchObject({ code: 0 });
  };
  const server = { name: 'work', url: provider.url, bridge: true, oauth };
  await apply(server);
  expect(await home.dotmcp(['login', 'work'])).toMatchObject({ code: 0 });
  const revoked = () => provider.sent('revoke').map(({ fields }) => fields.token);
  return { home, provider, server, apply, revoked, stored: () => readdirSync(home.path('.local/state/dotmcp/tokens')) };
}

test.each([
  ['has left the registry', () => []],
  ['has a new name', (server) => [{ ...server, name: 'job' }]],
  ['has a new URL', (server) => [{ ...server, url: `${server.url}/v2` }]],
  ['has a URL that no longer resolves', (server) => [{ ...server, url: '$(false)' }]],
  ['now has a token command', (server) => [{ ...server, token: '$(echo t)' }]],
])('logout revokes and forgets the login of a server that %s', async (_, change) => {
  const { home, server, apply, revoked, stored } = await loggedIn();
  await apply(...change(server));
  const { code, stderr } = await home.dotmcp(['logout', 'work']);
  expect([code, revoked(), stored()]).toEqual([0, ['refresh-1', 'access-1'], []]);
  expect(stderr).toContain('its tokens are revoked');
  expect(stderr).not.toContain('Not logged in');
});

test.each([
  ['/v2', true],
  ['another origin', false],
])("after a move to %s, the registry's secret goes with the revocation: %s", async (move, isSent) => {
  const { home, provider, server, apply } = await loggedIn({ clientId: 'app', clientSecret: '${SECRET}' });
  await apply({ ...server, url: isSent ? server.url + move : (await startScriptedProvider()).url });
  await home.dotmcp(['logout', 'work']);
  expect('authorization' in provider.sent('revoke')[0].headers).toBe(isSent);
});

test('--url picks one login, other names keep theirs, and an unknown name is told which have one', async () => {
  const { home, provider, revoked, stored } = await loggedIn();
  const other = ['--url', `${provider.url}?team=2`];
  for (const name of ['work', 'work-2']) await home.dotmcp(['login', name, ...other]);
  await home.dotmcp(['logout', 'work', ...other]);
  expect([revoked(), stored().length]).toEqual([['refresh-2', 'access-2'], 2]);
  await home.dotmcp(['logout', 'work']);
  expect(await home.dotmcp(['logout', 'wrok'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Logins are stored for work-2.'),
  });
});

test('logout waits for a refresh under way, says so, and revokes the new tokens', async () => {
  const { home, provider, revoked, stored } = await loggedIn();
  const issue = provider.routes['/oauth/token'];
  const answers = [];
  provider.routes['/oauth/token'] = () => new Promise((resolve) => answers.push(() => resolve(issue())));
  // The server refuses every token, so this refreshes.
  const login = home.dotmcp(['login', 'work']);
  await vi.waitUntil(() => answers[0], 30_000);
  const logout = home.spawn(process.execPath, [DOTMCP, 'logout', 'work']);
  expect(String(await once(logout.stderr, 'data'))).toMatch(/^Waiting for process \d+, which holds ~/);
  answers[0]();
  await Promise.all([login, once(logout, 'close')]);
  expect([logout.exitCode, revoked(), stored()]).toEqual([0, ['refresh-2', 'access-2'], []]);
});

test('logout gives up on an owner that has held the lock for 8 minutes, and keeps the login', async () => {
  const { home, provider, stored } = await loggedIn();
  const issue = provider.routes['/oauth/token'];
  const answers = [];
  provider.routes['/oauth/token'] = () => new Promise((resolve) => answers.push(() => resolve(issue())));
  const login = home.dotmcp(['login', 'work']);
  await vi.waitUntil(() => answers[0], 30_000);
  const clock = home.write('clock.cjs', 'let minutes = 0; performance.now = () => 60_000 * minutes++;');
  expect(await home.run(process.execPath, ['-r', clock, DOTMCP, 'logout', 'work'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Gave up waiting for process \d+, which holds ~/),
  });
  answers[0]();
  await login;
  expect(stored()).toHaveLength(1);
});

test('a logout that is interrupted is ended by the next', async () => {
  const { home, provider, revoked, stored } = await loggedIn();
  const answer = provider.routes['/oauth/revoke'];
  provider.routes['/oauth/revoke'] = () => undefined;
  const logout = home.spawn(process.execPath, [DOTMCP, 'logout', 'work']);
  await vi.waitUntil(() => revoked()[0], 30_000);
  logout.kill('SIGINT');
  expect(await once(logout, 'close')).toEqual([null, 'SIGINT']);
  provider.routes['/oauth/revoke'] = answer;
  expect((await home.dotmcp(['logout', 'work'])).stderr).toBe('Logged out of work, and its tokens are revoked.\n');
  expect([revoked(), stored()]).toEqual([['refresh-1', 'refresh-1', 'access-1'], []]);
});
