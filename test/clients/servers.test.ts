// One registry with every kind of server, and one start of each client.
import { symlinkSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CLIENTS } from './clients.ts';
import { hostedUrl, makeDesk } from './desk.ts';
import { TOOLS } from './programs/witness.ts';

const ENVIRONMENT = {
  REGION: 'eu west',
  MY_TOKEN: 'tok-123',
  QUOTED: 'a "b" \\n \'c\'',
  SHOUT: '!echo run',
  NAMES_ANOTHER: 'REGION',
  DOLLARS: 'pa$word$$ ${word} \\$& x',
  DOLLAR_TOKEN: 'pa$word$$ ${word} \\$& x',
  BLANK: '',
  word: 'expanded',
  my_region: 'expanded',
  literal: 'expanded',
};

/** By name: a value in the registry, and what the server must get if that differs. Each has a server of its own. */
const TEXTS = {
  dollar: ['a$word $1 $$'],
  braces: ['$${literal}', '${literal}'],
  parens: ['$$(echo run) `echo run`', '$(echo run) `echo run`'],
  opencode: ['{env:REGION} {file:x}'],
  powershell: ['$env:REGION'],
  bang: ['!echo run'],
  tilde: ['~/notes'],
  quotes: ['"a" \'b\' \\c \\\\ #d %REGION%'],
  lines: [' a\n\tb é😀 '],
  name: ['REGION'],
  word: ['word'],
  lowername: ['my_region'],
  empty: [''],
  variable: ['in ${REGION}', 'in eu west'],
  secret: ['${MY_TOKEN}', 'tok-123'],
  fallback: ['${UNSET:-x y}/${BLANK:-z}/${REGION:-no}', 'x y/z/eu west'],
  quoted: ['${QUOTED}', ENVIRONMENT.QUOTED],
  dollars: ['<${DOLLARS}>', `<${ENVIRONMENT.DOLLARS}>`],
  withheld: ['${DOLLAR_TOKEN}', ENVIRONMENT.DOLLAR_TOKEN],
  file: ['${secret:awkward}', ENVIRONMENT.QUOTED + ENVIRONMENT.DOLLARS],
  shout: ['${SHOUT}', ENVIRONMENT.SHOUT],
  indirect: ['${NAMES_ANOTHER}', 'REGION'],
  command: ['$(printf "%s" "$MY_TOKEN")', 'tok-123'],
};
const CASES = Object.entries(TEXTS).map(([name, [text, wanted = text]]) => ({ name, text, wanted }));
const HEADER_CASES = CASES.filter(({ name }) => name !== 'lines');
const RUNTIME_VARIABLES = {
  NODE_OPTIONS: '--no-warnings',
  PYTHONPATH: '/lib/a',
  LD_LIBRARY_PATH: '/lib/b',
  ENV: 'prod',
};
/** Zed starts a server through a shell, which must not take this apart. */
const SPACED_PROGRAM = "my notes/it's (a) node";
const FILTERS = {
  allow: { allow: ['read_note'] },
  deny: { deny: ['drop_table'] },
  pattern: { allow: ['read_*'], deny: ['*_secret'] },
};
const OAUTH = {
  port: { clientId: '1601185624273.8899143856786', callbackPort: 3118, scopes: ['read', 'write'] },
  uri: { clientId: 'me', redirectUri: 'http://localhost:3119/back' },
  https: { clientId: 'me', redirectUri: 'https://localhost:3120/back' },
  secret: { clientId: 'me', clientSecret: '${MY_TOKEN}' },
};

const registry = ({ command, hosted, home }) => [
  command('plain', {
    description: 'Notes',
    timeout: 90.5,
    startup_timeout: 120,
    codex_tool_approval_modes: { read_note: 'approve' },
  }),
  command('launched', { env: { KEY: '$(echo resolved)' } }),
  hosted('bridged', { token: '$(echo fresh-token)', headers: { 'X-Team': '${REGION}' } }),
  hosted('hosted', { headers: { Authorization: 'Bearer ${MY_TOKEN}', 'X-Team': 'core' } }),
  hosted('digest', { headers: { Authorization: 'Digest ${QUOTED}' } }),
  hosted('url', { url: `${hostedUrl('url')}?key=\${MY_TOKEN}` }),
  hosted('legacy', { type: 'sse' }),
  command('cwd', { cwd: home.path('my notes') }),
  command('home-cwd', { cwd: '~/my notes' }),
  command('spaced', { command: home.path(SPACED_PROGRAM) }),
  command('runtime', { env: RUNTIME_VARIABLES }),
  command('same-name', { env: { MY_TOKEN: '${MY_TOKEN}' } }),
  ...CASES.map(({ name, text }) => command(`arg-${name}`, { args: [text, 'next'] })),
  ...CASES.map(({ name, text }) => command(`env-${name}`, { env: { VALUE: text } })),
  // Its filter sends this one through the runner in every client, with all of the texts.
  command('runner', {
    args: CASES.map(({ text }) => text),
    env: Object.fromEntries(CASES.map(({ name, text }) => [`VALUE_${name}`, text])),
    filter: { deny: ['drop_*'] },
  }),
  ...HEADER_CASES.map(({ name, text }) =>
    hosted(`header-${name}`, { headers: { Authorization: 'Bearer t', 'X-Value': text } }),
  ),
  ...Object.entries(OAUTH).map(([name, oauth]) => hosted(`oauth-${name}`, { oauth })),
];

/** OpenCode's second layout is used where the file already has it. */
const NESTED = CLIENTS.filter(({ tool }) => tool === 'opencode').map((client) => ({
  ...client,
  title: `${client.title}, nested`,
  prepare: (home) => home.write(client.file, { mcp: { servers: {} } }),
}));

describe.for([...CLIENTS, ...NESTED])('$title', (client) => {
  const cleanups = [];
  let desk = null;
  let seen = null;

  beforeAll(async () => {
    desk = makeDesk({ onTestFinished: (cleanup) => cleanups.push(cleanup) });
    desk.home.write('.local/state/dotmcp/secrets/awkward', TEXTS.file[1]);
    desk.home.write('my notes/.keep', '');
    symlinkSync(process.execPath, desk.home.path(SPACED_PROGRAM));
    client.prepare?.(desk.home, desk.env);
    const servers = registry(desk)
      .filter(({ oauth }) => !(oauth && client.signsInFirst))
      .map((server) => ({ startup_timeout: 120, ...server }));
    const off = [desk.command('off', { enabled: false }), desk.hosted('off-hosted', { enabled: false })];
    await desk.apply(client, [...off, ...servers]);
    // They are set only now, so that no entry can depend on what was set for `apply`.
    Object.assign(desk.env, ENVIRONMENT);
    seen = await desk.connect(
      client,
      servers.map(({ name }) => name),
    );
  });
  afterAll(() => {
    for (const cleanup of cleanups) cleanup();
  });

  const got = (cases, prefix, pick) =>
    Object.fromEntries(cases.map(({ name }) => [name, pick(seen.connected[`${prefix}-${name}`])]));
  const wanted = (cases, shape = (text) => text) =>
    Object.fromEntries(cases.map(({ name, wanted }) => [name, shape(wanted)]));

  test('spawns the runner and a bridge', () => {
    expect(desk.home.read(client.file)).toMatch(/"launched",\s*"--run"[\s\S]*"bridged",\s*"--bridge"/);
    expect(seen.connected.launched.env.KEY).toBe('resolved');
    expect(seen.connected.bridged.headers).toMatchObject({ authorization: 'Bearer fresh-token', 'x-team': 'eu west' });
  });

  test('reaches hosted servers with their headers and URLs', () => {
    expect(seen.connected.hosted.headers).toMatchObject({ authorization: 'Bearer tok-123', 'x-team': 'core' });
    expect(seen.connected.digest.headers.authorization).toBe(`Digest ${ENVIRONMENT.QUOTED}`);
    expect(seen.connected.url.url).toBe('/mcp/url?key=tok-123');
  });

  test('passes any text as an argument', () => {
    expect(got(CASES, 'arg', ({ args }) => args)).toEqual(wanted(CASES, (text) => [text, 'next']));
  });

  test('passes any text in a variable', () => {
    expect(got(CASES, 'env', ({ env }) => env.VALUE)).toEqual(wanted(CASES));
    expect(seen.connected.runtime.env).toMatchObject(RUNTIME_VARIABLES);
    expect(seen.connected['same-name'].env.MY_TOKEN).toBe('tok-123');
  });

  test('passes any text through the runner', () => {
    const { args, env } = seen.connected.runner;
    expect(desk.home.read(client.file)).toMatch(/"runner",\s*"--run"/);
    expect(args).toEqual(CASES.map(({ wanted }) => wanted));
    expect(CASES.map(({ name }) => env[`VALUE_${name}`])).toEqual(args);
  });

  test('passes any text in a header', () => {
    expect(got(HEADER_CASES, 'header', ({ headers }) => headers['x-value'])).toEqual(wanted(HEADER_CASES));
  });

  test('starts a server in its folder', () => {
    expect([seen.connected.cwd.cwd, seen.connected['home-cwd'].cwd]).toEqual(Array(2).fill(desk.home.path('my notes')));
  });

  test('does not start a server that is off', () => {
    expect(seen.started.filter((name) => name.startsWith('off'))).toEqual([]);
  });

  test('has no complaint about the file, and leaves no drift', async () => {
    const withoutHelp = seen.output.replace(/^\{"type":"available_commands_update".*/gm, '');
    expect(withoutHelp).not.toMatch(/invalid|unrecognized|unknown (key|field)|blocked|missing env|failed|\berror\b/i);
    await desk.dotmcp('check', '--tools', client.tool);
  });
});

test.for(CLIENTS.filter(({ signsInFirst }) => signsInFirst))(
  '$title loads OAuth settings, and asks for a sign-in',
  async (client, context) => {
    const desk = makeDesk(context);
    desk.env.MY_TOKEN = ENVIRONMENT.MY_TOKEN;
    const names = ['port', 'uri', 'secret'];
    await desk.apply(
      client,
      names.map((name) => desk.hosted(name, { oauth: OAUTH[name] })),
    );
    const { output } = await desk.run(client, ['mcp', 'list']);
    for (const name of names) expect(output).toContain(`'${name}' requires OAuth authentication`);
  },
);

// Pi has no prompt here, but lists the tools that it got.
test.for(CLIENTS.filter(({ prompt, title }) => prompt || title === 'Pi'))(
  '$title offers only the tools that a filter allows',
  async (client, context) => {
    const desk = makeDesk(context);
    client.prepare?.(desk.home, desk.env);
    const filtered = (name, filter) => desk.command(name, { filter });
    await desk.apply(
      client,
      Object.entries(FILTERS).map(([name, filter]) => filtered(name, filter)),
    );
    const { prompts, output } = await desk.connect(client, Object.keys(FILTERS), {
      untilPrompt: Boolean(client.prompt),
    });
    const listed = (name) => new RegExp(`^${name}: connected[\\s\\S]*?tools: (.*)`, 'm').exec(output)[1].split(', ');
    const offered = (name) =>
      client.prompt ? TOOLS.filter((tool) => prompts.includes(`${tool} of ${name}`)) : listed(name);
    expect(Object.keys(FILTERS).map(offered)).toEqual([['read_note'], ['read_note', 'read_secret'], ['read_note']]);
  },
);
