import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test } from 'vitest';
import { DOTMCP, ROOT } from '../support/home.ts';
import { startMcpServer } from '../support/mcp-server.ts';
import { registryHome } from '../support/registry.ts';
import { STATELESS_SERVER, statelessServer } from '../support/stateless-server.mjs';
import { workshop } from '../support/workshop.ts';

const EVERYTHING = join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');

function homeWith(server, ...others) {
  const home = registryHome([server, ...others], ['claude']);
  return Object.assign(home, { call: (args, options) => home.dotmcp(['call', server.name, ...args], options) });
}

const isAlive = (pid) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

test('call prints the result alone on stdout, and runs no command of another server', async () => {
  const home = homeWith(workshop('shop'), { name: 'other', url: '$(touch ~/ran)' });
  expect(await home.call(['echo', '{"text": "hi\\nthere"}'])).toMatchObject({
    code: 0,
    stdout: 'hi\nthere\n',
    stderr: '',
  });
  expect(existsSync(home.path('ran'))).toBe(false);
});

test.each([[['-']], [[]]])('the arguments come from stdin with %j', async (dash) => {
  const { stdout } = await homeWith(workshop('shop')).call(['echo', ...dash], {
    input: '\ufeff{\n"text": "piped"\n}\n',
  });
  expect(stdout).toBe('piped\n');
});

test('a stdin that stays open does not hold up a call', async () => {
  const child = homeWith(workshop('shop')).spawn(process.execPath, [DOTMCP, 'call', 'shop', 'mirror']);
  expect((await once(child, 'close'))[0]).toBe(0);
});

test('a large number keeps its digits both ways, and a named secret is masked', async () => {
  const home = homeWith(workshop('shop'));
  const args = ['mirror', '{"id": 9007199254740993, "password": "hunter2"}'];
  expect((await home.call(args)).stdout).toBe('{\n  "id": 9007199254740993,\n  "password": "[secret]"\n}\n');
  expect((await home.call([...args, '--json'])).stdout).toContain('"id": 9007199254740993');
});

test.each([
  [['ecoh'], 1, 'shop: There is no MCP tool "ecoh". Did you mean "echo"?'],
  [['zzzzzzzz'], 1, '`dotmcp inspect shop` lists its MCP tools'],
  [['manual'], 1, 'Its filter hides manual'],
  [
    ['echo', '{"txt": 1}'],
    1,
    /code -32602: Invalid params.*"at": "text".*needs "text".*Did you mean "text"\?.*text \(string, required\): What to say/s,
  ],
  [['echo', '{"text": "x", "loud": true}'], 0, 'warning: echo has no argument "loud".'],
  [['echo', '{text: made-up}'], 2, /^dotmcp: The arguments are not JSON: invalid symbol at character 2\.(?!.*made-up)/],
  [['echo', '["x"]'], 2, 'must be a JSON object'],
  [['echo', '--timeout', 'soon'], 2, '--timeout takes a number of seconds'],
  [['crash'], 1, '| Error: out of luck\n|     at crash (server.js:1:1)\ndotmcp: shop: It exited with code 3.'],
])('call %j exits %i and says why', async (args, code, message) => {
  const result = await homeWith(workshop('shop', { filter: { deny: ['man*'] } })).call(args);
  expect(result.stderr).toMatch(message);
  expect(result.code).toBe(code);
});

test('--json gives a protocol error as JSON', async () => {
  const { code, stdout } = await homeWith(workshop('shop')).call(['echo', '--json']);
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { error: { code: -32602, data: { at: 'text' } } }]);
});

test.each([[[]], [['--json']]])(
  'with %j, the result, stderr and log show no secret or control character',
  async (flags) => {
    const home = homeWith(workshop('shop', { env: { KEY: '${secret:key}' } }));
    await home.ok(['secret', 'set', 'key'], { input: 'first-line-of-it\nsecond-line-of-it' });
    const { code, stdout, stderr } = await home.call(['leak', ...flags]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/refused \[secret\].*\\u001b\]0;title\\u0007\\u009b/s);
    expect(stderr).toContain('| using [secret]');
    expect(stderr).toContain('| warning: logged [secret]');
    expect(stdout + stderr).not.toMatch(/line-of-it|(?!\n)\p{Cc}/u);
  },
);

test('a server gets an answer to ping and roots, and a refusal of sampling', async () => {
  const home = homeWith(workshop('shop'));
  const ask = (method, ...flags) => home.call(['ask', JSON.stringify({ method }), ...flags]);
  expect((await ask('ping')).stdout).toBe('{}\n');
  expect(JSON.parse((await ask('roots/list')).stdout).roots).toMatchObject([{ uri: `file://${home.root}` }]);
  expect(JSON.parse((await ask('roots/list', '--root', 'a b')).stdout).roots).toEqual([
    { uri: `file://${home.root}/a%20b`, name: 'a b' },
  ]);
  expect(await ask('sampling/createMessage')).toMatchObject({
    stdout: expect.stringContaining('-32601'),
    stderr: expect.stringContaining('only an AI tool can answer'),
  });
});

test("the server's timeout ends a call and a server that ignores SIGTERM", async () => {
  const home = homeWith(workshop('shop', { timeout: 0.5 }));
  const { code, stderr } = await home.call(['hang']);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/still thinking\n.*no answer in 0.5 s/)]);
  expect(isAlive(Number(home.read('pid')))).toBe(false);
});

test('SIGINT ends the server, and its stderr is still shown', async () => {
  const home = homeWith(workshop('shop'));
  const child = home.spawn(process.execPath, [DOTMCP, 'call', 'shop', 'hang']);
  const stderr = child.stderr.toArray();
  await expect.poll(() => existsSync(home.path('pid')) && home.read('pid'), { timeout: 20_000 }).toBeTruthy();
  child.kill('SIGINT');
  expect((await once(child, 'close'))[0]).toBe(130);
  expect((await stderr).join('')).toBe('| still thinking\n');
  expect(isAlive(Number(home.read('pid')))).toBe(false);
});

test('an image is described, saved with --save, and whole in --json', async () => {
  const home = homeWith({ name: 'all', command: 'node', args: [EVERYTHING] });
  expect((await home.call(['get-tiny-image'])).stdout).toMatch(/^\[image, image\/png, \d+ bytes\]$/m);
  const { content } = JSON.parse((await home.call(['get-tiny-image', '--json', '--save', 'out'])).stdout);
  const saved = readFileSync(home.path(`out/${readdirSync(home.path('out'))[0]}/1.png`));
  expect(saved.toString('latin1', 1, 4)).toBe('PNG');
  expect(content.find(({ type }) => type === 'image').data).toBe(saved.toString('base64'));
});

test('a command that speaks only the stateless revision is called, and doctor warns of it', async () => {
  const home = homeWith({ name: 'new', command: 'node', args: [STATELESS_SERVER] });
  expect(await home.call(['where', '--root', '.'])).toMatchObject({ code: 0, stdout: `file://${home.root}\n` });
  expect((await home.ok(['doctor'])).stdout).toMatch(/new +warning +1 .*speaks only revision 2026-07-28/s);
});

test('so is a hosted one', async () => {
  const handler = createMcpHandler(statelessServer, { legacy: 'reject' });
  const server = await startMcpServer({
    async intercept({ method, headers }, response, message) {
      const answer = await handler.fetch(new Request(server.url, { method, headers, body: JSON.stringify(message) }));
      response.writeHead(answer.status, Object.fromEntries(answer.headers));
      for await (const chunk of answer.body ?? []) response.write(chunk);
      return response.end();
    },
  });
  onTestFinished(() => server.close());
  const home = homeWith({ name: 'new', url: server.url });
  expect(await home.call(['where', '--root', '.'])).toMatchObject({ code: 0, stdout: `file://${home.root}\n` });
});

test("a hosted server gets the registry's token, which the result does not show", async () => {
  const server = await startMcpServer({ accepts: (token) => token === 'made-up-bearer' });
  onTestFinished(() => server.close());
  const home = homeWith(
    { name: 'web', url: server.url, token: '$(echo made-up-bearer)' },
    { name: 'bare', url: server.url },
  );
  expect(await home.call(['whoami'])).toMatchObject({ code: 0, stdout: '[secret]\n' });
  expect(await home.dotmcp(['call', 'bare', 'whoami'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('`dotmcp login bare` shares one'),
  });
});
