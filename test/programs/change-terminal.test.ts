// The questions of `init`, `edit` and `eject` in a real terminal. Needs tmux.
import { expect, onTestFinished, test } from 'vitest';
import { CLAUDE, CURSOR, homeWith, mcp, SECRETS } from '../support/everyday.ts';
import { DOTMCP } from '../support/home.ts';
import { REGISTRY } from '../support/registry.ts';

/** Runs dotmcp in a window, and answers each `[question, ...keys]` in turn. Resolves to the last screen. */
async function converse(home, args, ...answers) {
  const socket = home.path(`window-${Math.random()}`);
  const tmux = async (...more) => (await home.run('tmux', ['-u', '-S', socket, ...more])).stdout;
  const command = ['sh', '-c', '"$@"; echo "exit $?"; read line', 'sh', process.execPath, DOTMCP, ...args];
  await tmux('new-session', '-d', '-x', '100', '-y', '60', ...command);
  onTestFinished(() => tmux('kill-server'));
  const screen = () => tmux('capture-pane', '-p', '-J');
  for (const [question, ...keys] of answers) {
    await expect.poll(screen, { timeout: 20_000 }).toContain(question);
    await tmux('send-keys', ...keys);
  }
  await expect.poll(screen, { timeout: 20_000 }).toContain('exit ');
  return screen();
}

test.each([
  ['Enter', undefined],
  ['n', ['cursor']],
])('init asks before every tool gets every server: %s', async (key, only) => {
  const both = { command: 'both' };
  const home = homeWith({ [CURSOR]: mcp({ a: { command: 'a' }, both }), [CLAUDE]: mcp({ both }) });
  expect(await converse(home, ['init'], ['Give every tool every server?', key])).toContain('exit 0');
  expect([home.servers().a.only_tools, home.servers().both]).toEqual([only, both]);
});

test('edit offers to open the text again after a mistake', async () => {
  const home = homeWith({ [REGISTRY]: 'mcp_servers: [{name: a, command: old}]\n' });
  const script = `const fs = require('node:fs'), [, , file] = process.argv, text = fs.readFileSync(file, 'utf8');
fs.writeFileSync(file, text.includes('comand') ? text.replace('comand', 'command') : text.replace('command: old', 'comand: new'));`;
  home.env.EDITOR = `node ${home.write('editor.cjs', script)}`;
  expect(await converse(home, ['edit', 'a'], ['Edit it again?', 'Enter'])).toMatch(/Unknown field "comand".*exit 0/s);
  expect(home.servers()).toEqual({ a: { command: 'new' } });
});

test('eject writes a secret after a yes, and not after Enter', async () => {
  const home = homeWith({ [CLAUDE]: '{}', [`${SECRETS}/a.KEY`]: 'made-up-key' });
  home.setServers([{ name: 'a', command: 'a', env: { KEY: '${secret:a.KEY}' } }]);
  await home.ok(['apply']);
  expect(await converse(home, ['eject', '--yes'], ['Write these secrets', 'Enter'])).toContain('exit 1');
  expect(home.read(CLAUDE)).not.toContain('made-up-key');
  expect(await converse(home, ['eject'], ['Write these secrets', 'y'])).not.toContain('made-up-key');
  expect(home.entries('claude').a.env).toEqual({ KEY: 'made-up-key' });
});
