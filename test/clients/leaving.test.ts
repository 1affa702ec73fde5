// Leaving dotmcp, and renaming a server, as the real clients see them.
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { STATE } from '../support/registry.ts';
import { CLIENTS } from './clients.ts';
import { hostedUrl, makeDesk } from './desk.ts';

const AWKWARD = 'pa$$ "w0rd" \\ ${HOME} $HOME {env:HOME} \\$x';

const registry = ({ command, hosted }) => [
  command('plain'),
  command('secret', { env: { API_KEY: '${secret:word}', LEVEL: 'debug' } }),
  command('awkward', { args: ['${secret:awkward}'], env: { VALUE: '${secret:awkward}', KEPT: '${REGION}' } }),
  command('commanded', { env: { KEY: '$(echo resolved)' } }),
  command('variable', { args: ['--region=${REGION}'], env: { WHERE: 'in-${REGION}', MY_TOKEN: '${MY_TOKEN}' } }),
  command('folder', { cwd: '~/my notes', lazy: true }),
  command('runtime', { env: { PYTHONPATH: '/lib/mine' }, filter: { deny: ['drop_*'] } }),
  hosted('bridged', { token: '$(echo Bearer fresh-token)', headers: { 'X-Team': '${REGION}' } }),
  hosted('shared', { bridge: true }),
  hosted('keyed', { url: `${hostedUrl('keyed')}?key=\${secret:word}`, headers: { 'X-Api-Key': '${secret:word}' } }),
];

test.for(CLIENTS)('after eject, $title starts every server with dotmcp deleted', async (client, context) => {
  const desk = makeDesk(context);
  const { home } = desk;
  Object.assign(desk.env, { REGION: 'eu', MY_TOKEN: 'made-up-token' });
  home.write(`${STATE}/secrets/awkward`, AWKWARD);
  home.write(`${STATE}/secrets/word`, 'madeUpKey123');
  home.write('my notes/.keep', '');
  client.prepare?.(home, desk.env);
  const servers = registry(desk).map((server) => ({ startup_timeout: 120, ...server }));
  home.write('registry.yaml', { dotmcp: { tools: [client.tool] }, mcp_servers: servers });
  await desk.dotmcp('apply', '--registry', 'registry.yaml');
  await desk.dotmcp('eject', '--inline-secrets');

  // Entries reach the program only through the launcher, which is in the state folder.
  for (const path of [STATE, 'registry.yaml']) rmSync(home.path(path), { recursive: true });
  expect(home.read(client.file)).not.toMatch(/mcp-token|state\/dotmcp|DOTMCP/);
  const names = servers.map(({ name }) => name);
  expect((await desk.connect(client, names)).connected).toMatchObject({
    secret: { env: { API_KEY: 'madeUpKey123', LEVEL: 'debug' } },
    awkward: { args: [AWKWARD], env: { VALUE: AWKWARD, KEPT: 'eu' } },
    commanded: { env: { KEY: 'resolved' } },
    variable: { args: ['--region=eu'], env: { WHERE: 'in-eu', MY_TOKEN: 'made-up-token' } },
    folder: { cwd: home.path('my notes') },
    runtime: { env: { PYTHONPATH: '/lib/mine' } },
    bridged: { headers: { authorization: 'Bearer fresh-token', 'x-team': 'eu' } },
    keyed: { url: '/mcp/keyed?key=madeUpKey123', headers: { 'x-api-key': 'madeUpKey123' } },
  });
});

test('after rename, Claude Code still withholds an MCP tool that the user has denied', async (context) => {
  const desk = makeDesk(context);
  const claude = CLIENTS.find(({ tool }) => tool === 'claude');
  claude.prepare(desk.home, desk.env);
  desk.home.write('.claude/settings.json', { permissions: { deny: ['mcp__notes__drop_table'] } });
  await desk.apply(claude, [desk.command('notes')]);
  await desk.dotmcp('rename', 'notes', 'journal');
  const { prompts } = await desk.connect(claude, ['notes'], { untilPrompt: true });
  expect(prompts).toContain('mcp__journal__read_note');
  expect(prompts).not.toContain('mcp__journal__drop_table');
});
