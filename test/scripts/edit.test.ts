import { expect, test } from 'vitest';
import { CLAUDE, homeWith } from '../support/everyday.ts';
import { DOTMCP } from '../support/home.ts';
import { REGISTRY, STATE } from '../support/registry.ts';

const LOCAL = '.config/dotmcp/mcp_servers.local.yaml';
const TEXT = `# Mine.\nmcp_servers:\n${[...'abcde'].map((name) => `  - name: ${name}\n    command: run-${name}\n`).join('')}`;

/** It records its arguments, runs the dotmcp command in MEANWHILE, and replaces FROM with TO. */
const EDITOR = `#!${process.execPath}
const fs = require('node:fs');
const { FROM = '', TO = '', MEANWHILE, EXIT } = process.env;
const args = process.argv.slice(2);
const file = args.at(-1).replace(/:\\d+$/, '');
fs.writeFileSync('arguments.json', JSON.stringify(args.map((arg) => arg.replace(file, 'FILE'))));
if (MEANWHILE) require('node:child_process').execFileSync(process.execPath, [${JSON.stringify(DOTMCP)}, ...MEANWHILE.split(' ')]);
fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(FROM, TO));
if (EXIT === '130') process.kill(process.ppid, 'SIGINT');
process.exit(Number(EXIT ?? 0));
`;

function editing(text = TEXT) {
  const home = homeWith({ [REGISTRY]: text, [CLAUDE]: '{}' });
  for (const name of ['vi', 'nano', 'code', 'hx', 'my editor']) home.write(`bin/${name}`, EDITOR, 0o755);
  const drafts = () => Object.entries(home.files()).filter(([name]) => name.startsWith(`${STATE}/drafts`));
  return { home, drafts, edit: (args, env) => home.dotmcp(['edit', ...args], { env }) };
}

test.each([
  [{}, ['+5', 'FILE']],
  [{ VISUAL: 'nano -w', EDITOR: 'code' }, ['-w', '+5', 'FILE']],
  [{ EDITOR: 'code --wait' }, ['--wait', '--goto', 'FILE:5']],
  [{ EDITOR: 'code' }, ['--wait', '--goto', 'FILE:5']],
  [{ EDITOR: '~/bin/hx' }, ['FILE:5']],
  [{ EDITOR: '"my editor" --title \'a b\'' }, ['--title', 'a b', 'FILE']],
  [{ EDITOR: 'my editor' }, ['FILE']],
])("with %j, it opens the server's line", async (env, args) => {
  const { home, edit, drafts } = editing();
  expect(await edit(['B'], env)).toMatchObject({ code: 0, stderr: 'Nothing was changed.\n' });
  expect([home.json('arguments.json'), home.read(CLAUDE), drafts()]).toEqual([args, '{}', []]);
});

test('it saves the edit, shows the diff with secrets masked, and applies', async () => {
  const { home, edit, drafts } = editing();
  const { stdout } = await edit(['b'], { FROM: 'run-b', TO: 'other\n    env: {API_KEY: hunter2hunter2}' });
  expect(stdout).toMatch(/^- {4}command: run-b\n\+ {4}command: other\n.*API_KEY: \[secret\]/m);
  expect([home.servers().b.command, Object.keys(home.entries('claude')).length, drafts()]).toEqual(['other', 5, []]);
  expect(JSON.parse((await edit(['--json'], { FROM: 'run-a', TO: 'x' })).stdout).tools[0].changed).toEqual(['a']);
});

test('an invalid edit changes nothing, and the next edit goes on from it', async () => {
  const { home, edit, drafts } = editing();
  const { code, stderr } = await edit(['b'], { FROM: 'command: run-b', TO: 'comand: mine' });
  expect([code, home.read(REGISTRY)]).toEqual([2, TEXT]);
  expect(stderr).toMatch(/mcp_servers\.yaml:6:5.*Your edit is kept in/s);
  expect(stderr).toContain(drafts()[0][0]);
  await edit(['b'], { FROM: 'comand', TO: 'command' });
  expect([home.servers().b.command, drafts()]).toEqual(['mine', []]);
});

test('an editor that fails saves nothing, and one that is missing is named', async () => {
  const { home, edit, drafts } = editing();
  expect((await edit([], { EDITOR: 'absent -w' })).stderr).toContain('The editor "absent" was not found');
  expect((await edit([], { FROM: 'run-a', TO: 'mine', EXIT: '1' })).code).toBe(1);
  expect([home.read(REGISTRY), drafts()[0][1]]).toEqual([TEXT, expect.stringContaining('mine')]);
});

test('Ctrl-C while the editor is open still says where the edit is kept', async () => {
  const { edit } = editing();
  const { code, stderr } = await edit([], { FROM: 'run-a', TO: 'mine', EXIT: '130' });
  expect([code, stderr]).toEqual([1, expect.stringContaining('Your edit is kept in')]);
});

test('another command can run while the editor is open, and its change is never overwritten', async () => {
  const { home, edit, drafts } = editing();
  expect((await edit(['a'], { FROM: 'run-a', TO: 'mine', MEANWHILE: 'disable e' })).code).toBe(0);
  expect(home.servers()).toMatchObject({ a: { command: 'mine' }, e: { enabled: false } });

  const { code, stderr } = await edit(['c'], { FROM: 'run-c', TO: 'lost', MEANWHILE: 'remove c' });
  expect([code, stderr]).toEqual([1, expect.stringContaining('while the editor was open')]);
  expect([home.servers().c, drafts()[0][1]]).toEqual([undefined, expect.stringContaining('lost')]);
});

test('--local starts an item for the server, and makes no file if that is left empty', async () => {
  const { home, edit } = editing();
  await edit(['b', '--local']);
  expect(home.has(LOCAL)).toBe(false);
  await edit(['b', '--local'], { FROM: 'name: b', TO: 'name: b\n    env: {A: here}' });
  expect([home.entries('claude').b.env, home.read(REGISTRY)]).toEqual([{ A: 'here' }, TEXT]);
  expect((await edit(['b'])).stderr).toContain('--local opens that file');
});

test('a registry with a mistake can be corrected', async () => {
  const { home, edit } = editing(TEXT.replace('command: run-b', 'comand: run-b'));
  expect((await edit(['b'])).code).toBe(2);
  expect((await edit(['b'], { FROM: 'comand', TO: 'command' })).code).toBe(0);
  expect([home.read(REGISTRY), home.entries('claude').b]).toEqual([TEXT, { command: 'run-b', args: [] }]);
});
