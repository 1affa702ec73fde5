// dotmcp and the clients share their files.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CLIENTS } from './clients.ts';
import { makeDesk } from './desk.ts';

test.for(CLIENTS.filter(({ folderVariable }) => folderVariable))(
  '$title finds its servers where $folderVariable points',
  async (client, context) => {
    const desk = makeDesk(context);
    desk.env[client.folderVariable] = desk.home.path('moved here');
    client.prepare?.(desk.home, desk.env);
    await desk.apply(client, [desk.command('notes')]);
    expect(existsSync(desk.home.path(client.file))).toBe(false);
    await desk.connect(client, ['notes']);
  },
);

test.for(CLIENTS.filter(({ add }) => add))(
  'there is no drift after $title rewrites its file',
  async (client, context) => {
    const desk = makeDesk(context);
    client.prepare?.(desk.home, desk.env);
    const oauth = { clientId: 'me', callbackPort: 3118, scopes: ['read'] };
    await desk.apply(client, [
      { name: 'bare', command: 'true' },
      desk.command('full', {
        env: { A: 'b' },
        cwd: '/',
        timeout: 90,
        startup_timeout: 120,
        description: 'Notes',
        filter: { allow: ['read_note'] },
      }),
      desk.command('off', { enabled: false }),
      desk.hosted('hosted', { headers: { Authorization: 'Bearer ${MY_TOKEN}' } }),
      desk.hosted('oauth', { oauth }),
      desk.hosted('bridged', { bridge: true }),
    ]);
    expect(await desk.run(client, client.add)).toMatchObject({ code: 0 });
    expect((await desk.dotmcp('diff', '--tools', client.tool)).stdout).toBe('');

    await desk.apply(client, []);
    expect(desk.home.read(client.file)).toContain('mine');
    expect(desk.home.read(client.file)).not.toContain('bridged');
  },
);

test('nothing is lost when apply runs while Claude Code writes its file', async (context) => {
  const desk = makeDesk(context);
  const claude = CLIENTS.find(({ tool }) => tool === 'claude');
  // A large file keeps each writer busy for longer.
  desk.home.write(claude.file, { history: Array(20_000).fill({ display: 'an earlier prompt' }) });
  const theirs = Array.from({ length: 8 }, (_, index) => `theirs${index}`);
  const script = `for name in ${theirs.join(' ')}; do "$0" mcp add --scope user "$name" -- true || exit; done`;
  let result = null;
  const writing = desk.run({ ...claude, program: ['sh', '-c', script, ...claude.program] }, []).then((ended) => {
    result = ended;
  });

  const ours = [];
  while (!result) {
    ours.push(`ours${ours.length}`);
    await desk.apply(
      claude,
      ours.map((name) => ({ name, command: 'true' })),
    );
  }
  await writing;
  expect(result).toMatchObject({ code: 0 });
  const { mcpServers, history } = desk.home.json(claude.file);
  expect(Object.keys(mcpServers).sort()).toEqual([...ours, ...theirs].sort());
  expect(history).toHaveLength(20_000);
});
