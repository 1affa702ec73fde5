// The commands in a real terminal, and their completions in real shells. Needs tmux, zsh and fish.
import { mkdirSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { DOTMCP, MCP_TOKEN } from '../support/home.ts';
import { startMcpServer } from '../support/mcp-server.ts';
import { BROWSER, startProtectedServer } from '../support/oauth-provider.ts';
import { REGISTRY, registryHome } from '../support/registry.ts';
import { workshop } from '../support/workshop.ts';

const SERVERS = [
  { name: 'linear', url: 'https://linear.example', bridge: true },
  { name: 'files', command: 'run' },
];

async function terminal(shell, columns, servers = SERVERS, tools = undefined) {
  const home = registryHome(servers, tools, { 'team.yaml': '' });
  mkdirSync(home.path('bin'));
  symlinkSync(DOTMCP, home.path('bin/dotmcp'));
  symlinkSync(MCP_TOKEN, home.path('bin/,mcp-token'));
  const tmux = async (...args) =>
    (await home.run('tmux', ['-S', home.path('tmux'), ...args], { env: { LANG: 'C.UTF-8', BROWSER } })).stdout;
  await tmux('new-session', '-d', '-x', String(columns), '-y', '50', ...shell);
  onTestFinished(() => tmux('kill-server'));
  return {
    home,
    /** All that was printed, with each line that the terminal had to break joined again. */
    lines: async () => (await tmux('capture-pane', '-p', '-J', '-S', '-')).split('\n').map((line) => line.trimEnd()),
    type: (...keys) => tmux('send-keys', ...keys),
    shows: (pattern, ...flags) =>
      expect.poll(() => tmux('capture-pane', '-p', ...flags), { timeout: 20_000 }).toMatch(pattern),
  };
}

test.each([
  [['bash', '--norc'], 'source <(dotmcp completions bash)'],
  [['zsh', '-f'], 'autoload compinit; compinit -u; source <(dotmcp completions zsh)'],
  [['fish', '--no-config'], 'dotmcp completions fish | source'],
])('%j completes commands, servers, tools and files', async (shell, setup) => {
  const { type, shows } = await terminal(shell, 120);
  await type(`${setup}; echo ready`, 'Enter');
  await shows(/^ready/m);
  for (const [typed, completed] of [
    ['doc', 'doctor'],
    ['login lin', 'login linear'],
    ['inspect fil', 'inspect files'],
    ['ls --tools ze', 'ls --tools zed'],
    ['render openc', 'render opencode'],
    ['apply --tools zed,gem', 'apply --tools zed,gemini'],
    ['apply --registry tea', 'apply --registry team.yaml'],
  ]) {
    await type('C-u', `dotmcp ${typed}`, 'Tab');
    await shows(`dotmcp ${completed}`);
  }
});

test('a wide terminal gets a coloured table', async () => {
  const { type, shows } = await terminal(['bash', '--norc'], 120);
  await type('dotmcp list --tools claude,codex', 'Enter');
  await shows(/linear +bridged +bridged +https:\/\/linear.example\nfiles +native +native +run/);
  await shows('\u001b[36mbridged', '-e');
});

test('a narrow terminal gets no line that wraps', async () => {
  const { type, shows } = await terminal(['bash', '--norc'], 40);
  await type('dotmcp list --tools all; dotmcp apply --tools opencode', 'Enter');
  await shows(/^linear {2}https:\/\/linear.example\n {2}bridged {2}all \d+ tools\n/m);
  await shows(/\n {2}added linear, files\n/);
});

test('at 60 columns, every report, message and help fits', async () => {
  const servers = [
    workshop('a-workshop-with-a-long-name', { filter: { deny: ['crash'] }, lazy: true }),
    {
      name: 'broken',
      command: 'no-such-program',
      args: ['--with', 'many', 'more', 'words', 'than', 'fit', 'beside', 'its', 'name'],
      env: { KEY: '${secret:a-secret-with-a-long-name.token}' },
    },
    {
      name: 'another-server-with-a-long-name',
      command: 'x',
      env: { KEY: '${secret:a-secret-with-a-long-name.token}' },
    },
  ];
  const { home, type, shows, lines } = await terminal(['bash', '--norc'], 60, servers, [
    'claude',
    'claude-desktop',
    'codex',
  ]);
  const helped = (await home.ok(['--help'])).stdout.match(/(?<=^ {2})(?!dotmcp|help)[a-z]+(?= )/gm);
  const commands = [
    ...[
      'apply',
      'list',
      'list --tools all',
      'show broken',
      'doctor',
      'secret list',
      'inspect',
      'inspect a-workshop-with-a-long-name',
    ],
    ...['call a-workshop-with-a-long-name ecoh', 'login broken', 'apply --tools zzz', 'add', '', '--help'],
    ...helped.map((name) => `${name} --help`),
  ];
  home.write(
    'all.sh',
    `clear\n${commands.map((command) => `dotmcp ${command}\n`).join('')},mcp-token --help\necho finished`,
  );
  await type('bash all.sh', 'Enter');
  await shows(/^finished/m);
  const printed = await lines();
  expect(printed).toContain('  dotmcp add files -- npx -y \\');
  expect(printed.filter((line) => line.length > 60)).toEqual([]);
});

test('inspect --pick writes what was ticked, and Ctrl-C writes nothing', async () => {
  const { home, type, shows } = await terminal(['bash', '--norc'], 60, [workshop('shop')], ['claude']);
  const before = home.read(REGISTRY);
  await type('dotmcp inspect shop --pick', 'Enter');
  await shows(/◼ manual \(\d+\)/);
  await type('Space', 'C-c');
  await shows('Cancelled. Nothing was written.');
  expect(home.read(REGISTRY)).toBe(before);
  await type('clear; dotmcp inspect shop --pick', 'Enter');
  await shows(/◼ manual \(\d+\)/);
  await type('Space', 'Enter');
  await shows('added shop');
  expect(home.read(REGISTRY)).toContain('deny: [manual]');
});

async function protectedServer() {
  const server = await startProtectedServer();
  onTestFinished(() => server.close());
  return server;
}

test('add points to login for a server that asks for one, and login offers to share it', async () => {
  const [{ url }, open] = [await protectedServer(), await startMcpServer()];
  const silent = await startMcpServer({ intercept: () => true });
  onTestFinished(() => Promise.all([open.close(), silent.close()]));
  const { home, type, shows, lines } = await terminal(['bash', '--norc'], 100, [], ['claude']);
  await type(`dotmcp add open ${open.url}; dotmcp add silent ${silent.url}; dotmcp add work ${url}`, 'Enter');
  await shows('work needs a login. `dotmcp login work`');
  expect((await lines()).filter((line) => line.includes('needs a login'))).toHaveLength(1);
  await type('dotmcp login work', 'Enter');
  await shows('Log in now, once for all of them?');
  await type('Enter');
  await shows('changed work');
  expect((await home.ok(['call', 'work', 'echo', '{"text": "in"}'])).stdout).toBe('in\n');
});

test('init offers the shared login to the servers that ask for one, and writes no config', async () => {
  const [{ url }, open] = [await protectedServer(), await startMcpServer()];
  onTestFinished(() => open.close());
  const { home, type, shows } = await terminal(['bash', '--norc'], 100);
  home.write('.cursor/mcp.json', { mcpServers: { open: { url: open.url }, work: { url } } });
  const before = home.read('.cursor/mcp.json');
  await type(`rm ${REGISTRY}; dotmcp init`, 'Enter');
  await shows('Each tool logs in to work by itself.');
  await type('Enter');
  await shows('Next:');
  expect(home.read(REGISTRY).match(/^ +bridge: true/gm)).toHaveLength(1);
  expect(home.read('.cursor/mcp.json')).toBe(before);
  expect((await home.ok(['call', 'work', 'echo', '{"text": "in"}'])).stdout).toBe('in\n');
});
