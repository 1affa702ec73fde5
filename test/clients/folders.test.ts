// A server with `folders`, in the real clients.
import { expect, test } from 'vitest';
import { git, makeRepository } from '../support/folders.ts';
import { CLIENTS } from './clients.ts';
import { makeDesk } from './desk.ts';

const COMPLAINT = /MCP issues|MCP error|(fail|error|warn)[^\n]*\b(mcp|away)|\b(mcp|away)[^\n]*(fail|error)|✗/i;

/** Each server has another folder, so one session in `worktree/project` tries every case. */
async function deskWithFolders(context) {
  const desk = makeDesk(context);
  const { home } = desk;
  home.write('repository/project/.keep', '');
  home.write('elsewhere/.keep', '');
  await makeRepository(home, 'repository');
  await git(home, 'repository', 'worktree', 'add', '-q', home.path('worktree'));
  const servers = [
    desk.command('own', { folders: ['~/worktree/project'] }),
    desk.hosted('linked', { folders: ['~/repository/project'] }),
    desk.command('parent', { folders: ['~/worktree'] }),
    desk.command('away', { folders: ['~/elsewhere'] }),
    desk.hosted('away-hosted', { folders: ['~/elsewhere'] }),
  ];
  return { ...desk, servers };
}

const clientTitled = (wanted) => CLIENTS.find(({ title }) => title === wanted);

const trustInClaude = (home) =>
  home.write('.claude.json', { projects: { [home.path('repository')]: { hasTrustDialogAccepted: true } } });

/** The client, started in another folder of the home than the desk's. */
const startedIn = (client, folder) => ({ ...client, program: ['env', '-C', `../${folder}`, ...client.program] });

test.for(CLIENTS)(
  '$title gets the servers of its folder, starts no other, and has no complaint',
  async (client, context) => {
    const desk = await deskWithFolders(context);
    client.prepare?.(desk.home, desk.env);
    if (client.tool === 'claude') trustInClaude(desk.home);
    await desk.apply(client, desk.servers);
    // VS Code reads only the project file of the folder that is open.
    const expected = client.tool === 'vscode' ? ['linked', 'own'] : ['linked', 'own', 'parent'];
    const hasPrompt = !client.lists && Boolean(client.prompt);
    const { started, output } = await desk.connect(startedIn(client, 'worktree/project'), expected, {
      untilPrompt: hasPrompt,
    });
    expect([...new Set(started)].sort()).toEqual(expected);
    // OMP prints the help of all its commands on one line.
    expect(output.replace(/^\{"type":"available_commands_update".*/gm, '')).not.toMatch(COMPLAINT);
    if (client.tool === 'vscode') expect(await git(desk.home, 'worktree', 'status', '-s')).toBe('');
  },
);

test('pi-mcp-adapter does not take the empty list of one folder for that of another', async (context) => {
  const client = clientTitled('pi-mcp-adapter');
  const desk = await deskWithFolders(context);
  await desk.apply(client, desk.servers);
  const untilFiles = { folder: desk.home.path('.pi'), text: 'configHash', count: 1 };
  const outside = await desk.run(client, client.connect, { untilFiles });
  expect(outside.started).toEqual([]);
  await desk.connect(startedIn(client, 'elsewhere'), ['away', 'away-hosted']);
});

test('a private server of Claude Code starts once after an import, and again after an eject', async (context) => {
  const client = startedIn(clientTitled('Claude Code'), 'worktree/project');
  const desk = await deskWithFolders(context);
  const { command, args } = desk.command('mine');
  trustInClaude(desk.home);
  await desk.run(client, ['mcp', 'add', 'mine', '--', command, ...args]);
  await desk.dotmcp('init');
  for (const [step, runsDotmcp] of Object.entries({ apply: true, eject: false })) {
    await desk.dotmcp(step);
    const { started, output } = await desk.connect(client, ['mine']);
    expect([started, output.includes('mcp-token')]).toEqual([['mine'], runsDotmcp]);
  }
});
