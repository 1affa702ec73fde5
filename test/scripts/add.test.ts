import { chmodSync, lstatSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fieldsFromFlags } from '../../importers/flags.ts';
import { serversInSnippet } from '../../importers/snippet.ts';
import { CODEX, CURSOR, homeWith, kept, mcp, SECRETS } from '../support/everyday.ts';
import { REGISTRY } from '../support/registry.ts';

const URL = 'https://a.example/mcp';
const TEXT = '# mine\r\nmcp_servers:\r\n- name: old # stays\r\n  command: run';
const started = () => homeWith({ [REGISTRY]: TEXT, [CURSOR]: '', [CODEX]: '' });

test('add, disable, enable and remove each apply, and leave the registry as it was', async () => {
  const home = started();
  await home.ok(['add', '-e', 'A=b=c', 'files', '--', 'npx', '-y', '--env', '1.10']);
  expect(home.entries('cursor').files).toEqual({ command: 'npx', args: ['-y', '--env', '1.10'], env: { A: 'b=c' } });
  const added = home.read(REGISTRY);
  await home.ok(['disable', 'files', 'old']);
  expect([home.entries('cursor'), home.entries('codex').files.enabled]).toEqual([{}, false]);
  await home.ok(['enable', 'files', 'old']);
  expect(home.read(REGISTRY)).toBe(added);
  expect((await home.report('remove', 'files')).tools[0]).toMatchObject({ tool: 'cursor', removed: ['files'] });
  expect(home.read(REGISTRY)).toBe(TEXT);
});

test("the flags of Claude Code's and Atomic's add work, and their secrets stay out of the registry", async () => {
  const home = started();
  const add = (line, options = {}) => home.ok(['add', '--no-apply', ...line.split(' ')], options);
  await add(`-s user -t sse -H X-Api-Key:abc123def456 --client-id 1.10 --client-secret --callback-port 9 a ${URL}`, {
    env: { MCP_CLIENT_SECRET: 'hunter2$(pass)' },
  });
  await add(
    `b --url ${URL} --header A=b:c --bearer-token-env-var DOCS --oauth-client-name N --exposure direct --work-only`,
  );
  const exposure = { exposure: 'direct' };
  expect(home.servers()).toMatchObject({
    a: {
      url: URL,
      type: 'sse',
      headers: { 'X-Api-Key': kept('a.X-Api-Key') },
      oauth: { clientId: '1.10', clientSecret: kept('a.clientSecret'), callbackPort: 9 },
    },
    b: {
      headers: { A: 'b:c', Authorization: 'Bearer ${DOCS}' },
      oauth: { clientName: 'N' },
      work_only: true,
      overrides: { pi: exposure, atomic: exposure },
    },
  });
  expect(home.read(`${SECRETS}/a.clientSecret`)).toBe('hunter2$(pass)');
  expect(home.read(CURSOR)).toBe('');
});

test('several values may follow one --env or --header', () => {
  expect(fieldsFromFlags([URL, 'B: 2'], { header: ['A: 1'] })).toEqual({ url: URL, headers: { A: '1', B: '2' } });
  expect(fieldsFromFlags(['B=2', 'run', 'C=3'], { env: ['A=1'] })).toEqual({
    command: 'run',
    args: ['C=3'],
    env: { A: '1', B: '2' },
  });
});

test('a snippet comes on stdin or as an argument, and takes flags on top', async () => {
  const home = started();
  await home.ok(['add', '--only-tools', 'cursor'], {
    input: JSON.stringify(mcp({ a: { command: 'a', env: { TOKEN: 'abc123def456' } }, workspace: { url: URL } })),
  });
  await home.ok(['add', 'old', '{"command": "new"}', '--force']);
  expect(home.servers()).toEqual({
    a: { command: 'a', env: { TOKEN: kept('a.TOKEN') }, only_tools: ['cursor'] },
    workspace: { url: URL, only_tools: ['cursor'] },
    old: { command: 'new' },
  });
});

test.each([
  [
    '```json\n{"mcpServers": {"a": {"command": "run", "args": ["${env:A}", "${B:-b}", "$(c)"],},}} // note\n```',
    { command: 'run', args: ['${A}', '${B:-b}', '$$(c)'] },
  ],
  [
    '\uFEFF"a": {"serverUrl": "https://a.example/mcp", "disabled": true, "timeout": 60},',
    { url: URL, enabled: false, timeout: 60 },
  ],
  [
    '{"mcp": {"servers": {"a": {"type": "sse", "url": "https://a.example/mcp", "oauth": {"clientId": "id"}}}}}',
    { url: URL, type: 'sse', oauth: { clientId: 'id' } },
  ],
  ['{"mcp": {"a": {"type": "local", "command": ["run", "{env:A}"]}}}', { command: 'run', args: ['${A}'] }],
  ['[mcp_servers.a]\ncommand = "run"\nenv_vars = ["A"]', { command: 'run', env: { A: '${A}' } }],
  [
    '[mcp_servers.a]\ncommand = "run"\nstartup_timeout_ms = 20000\nrequired = true',
    { command: 'run', startup_timeout: 20, overrides: { codex: { required: true } } },
  ],
  [
    '{"context_servers": {"a": {"source": "custom", "command": {"path": "run", "args": ["b"], "env": {"C": "d"}}}}}',
    { command: 'run', args: ['b'], env: { C: 'd' } },
  ],
  [
    '{"a": {"type": "local", "command": "run", "tools": ["*"], "disabledTools": ["b"], "env": {"C": "$MY_KEY"}}}',
    { command: 'run', env: { C: '${MY_KEY}' }, filter: { deny: ['b'] } },
  ],
  ['{"a": {"url": "https://a.example/mcp", "transport": "sse"}}', { url: URL, type: 'sse' }],
  ['{"a": {"command": "npx", "args": ["mcp-remote", "https://a.example/mcp"]}}', { url: URL, bridge: true }],
])('the snippet %j is understood', (text, fields) => {
  const context = { home: '/home/me', env: {}, sources: { sources: {}, commands: {} } };
  expect(serversInSnippet(text, undefined, context)).toEqual({ servers: [{ name: 'a', ...fields }], notes: [] });
});

test.each([
  [['add'], 'Say what to add'],
  [['add', 'OLD', 'run'], 'already has old. Choose another name, or replace it with --force'],
  [['add', 'a b', 'run'], '"name" must be'],
  [['add', 'a', 'npx', '-y'], 'Put -- before a command'],
  [['add', 'a', 'run', '-H', 'A: b'], '"headers" goes with "url"'],
  [['add', 'a', 'run', '--tools', 'curser'], 'Did you mean "cursor"?'],
  [['add', 'a', 'run', '--scope', 'project'], 'user-level'],
  [['add', 'a', 'http://intranet/mcp', '-H', 'X-Api-Key: abc123def456'], 'plain http'],
  [['add', '{"a": {"command": "run", "env": {"TOKEN": "abc123def456"}}'], 'the snippet:1:'],
  [['add', '{"a": {"command": "${input:path}"}}'], '${input:path}'],
  [['add', '{"a": {"command": "run", "env": {"KEY": "${input:api-key}"}}}'], '${API_KEY}, or set KEY with --env'],
  [['add', 'a', 'run', '-e', 'KEY=abc123def456', '--tools', 'codex'], 'use --only-tools codex'],
  [['disable', 'old', '--tools', 'codex'], '`dotmcp disable old --in codex`'],
  [['remove', 'old', '--tools', 'codex'], 'would make it in Cursor too'],
  [['enable', 'old', '--tools', 'codex'], '`dotmcp enable old --in codex`'],
  [['remove', 'old', 'odl'], 'Did you mean "old"?'],
])('%j is refused, and nothing is written', async (args, message) => {
  const home = started();
  const files = home.files();
  const { code, stderr } = await home.dotmcp(args);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toContain('abc123def456');
  expect(home.files()).toEqual(files);
});

test("add-json takes a snippet, and a flag replaces VS Code's input", async () => {
  const home = started();
  await home.ok(['add-json', 'a', '{"command": "run", "env": {"KEY": "${input:key}"}}', '--env', 'KEY=${MY_KEY}']);
  expect(home.servers().a).toEqual({ command: 'run', env: { KEY: '${MY_KEY}' } });
});

test('a path that the shell has expanded is written for any home', async () => {
  const home = started();
  await home.ok(['add', 'a', '--cwd', home.root, '--', home.path('bin/run'), home.path('notes')]);
  expect(home.servers().a).toEqual({ command: '~/bin/run', args: ['${HOME}/notes'], cwd: '~' });
});

test('an edit to another registry, or under another profile, changes no tool and is not remembered', async () => {
  const home = started();
  home.write('other.yaml', 'mcp_servers: [{name: mine, command: own}]\n');
  home.write(CURSOR, mcp({ mine: { command: 'own' }, 'Odd Name': { command: 'odd' } }));
  for (const _round of ['before the first apply', 'after it']) {
    const before = [home.read(CURSOR), home.read(CODEX)];
    const { stderr } = await home.ok(['add', 'a', 'run', '--force', '--registry', 'other.yaml']);
    expect(stderr).toContain(`\`dotmcp apply --registry ${home.path('other.yaml')}\``);
    await home.ok(['disable', 'mine', '--registry', 'other.yaml']);
    await home.ok(['import', 'cursor', '--registry', 'other.yaml']);
    expect([home.read(CURSOR), home.read(CODEX)]).toEqual(before);
    await home.ok(['apply']);
    expect(Object.keys(home.entries('cursor'))).toEqual(['mine', 'Odd Name', 'old']);
  }
  expect((await home.ok(['add', 'b', 'run', '--work-only', '--work'])).stderr).toContain('apply --profile work');
  await home.ok(['add', 'c', 'run', '--registry', REGISTRY]);
  expect(Object.keys(home.entries('codex'))).toEqual(['old', 'c']);
});

test('adds at once take turns, through a link, and the file keeps its mode', async () => {
  const home = homeWith({ 'dotfiles/servers.yaml': TEXT });
  chmodSync(home.path('dotfiles/servers.yaml'), 0o644);
  symlinkSync(home.path('dotfiles/servers.yaml'), home.path(REGISTRY));
  await Promise.all(['a', 'b', 'c', 'd'].map((name) => home.ok(['add', name, 'run', '--tools', 'cursor'])));
  expect(Object.keys(home.servers()).sort()).toEqual(['a', 'b', 'c', 'd', 'old']);
  expect(Object.keys(home.entries('cursor')).sort()).toEqual(['a', 'b', 'c', 'd', 'old']);
  expect([lstatSync(home.path(REGISTRY)).isSymbolicLink(), home.mode(REGISTRY)]).toEqual([true, 0o644]);
});

test('with layers, add goes to the last, disable to the one that wins, and remove to all', async () => {
  const layer = 'mcp_servers:\n  - name: both\n    command: run\n';
  const home = homeWith({ 'team.yaml': layer, 'mine.yaml': layer });
  await home.ok(['add', 'a', 'run', '--registry', 'team.yaml', '--registry', 'mine.yaml']);
  await home.ok(['disable', 'both']);
  expect([home.read('team.yaml'), home.servers('mine.yaml').both.enabled]).toEqual([layer, false]);
  await home.ok(['remove', 'both']);
  expect([home.servers('team.yaml'), home.servers('mine.yaml')]).toEqual([{}, { a: { command: 'run' } }]);
});
