// A teammate who has no dotmcp starts each client in a clone.
import { cpSync, symlinkSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { PROJECT_TOOLS } from '../../generators/index.ts';
import { makeHome } from '../support/home.ts';
import { CLIENTS } from './clients.ts';
import { hostedUrl, makeDesk } from './desk.ts';
import { BUNDLES } from './setup.ts';

const TOOLS = PROJECT_TOOLS.map(({ name }) => name);
const FROM_ROOT = ['-c', 'cd "$(git rev-parse --show-toplevel)" && exec "$@"', 'sh'];
/** The tools whose project files cannot express each of these. */
const WITHOUT = {
  keyed: ['kilo', 'zed', 'antigravity', 'kiro', 'junie'],
  rooted: ['zed', 'crush', 'autoc'],
  hidden: ['omp', 'kilo'],
};

// The log is in each teammate's home, one folder above the clone. The server is found through a committed link, since
// this checkout may be in a home folder, whose paths a project refuses.
const command = (name, fields = {}) => ({
  name,
  command: 'node',
  args: ['bundles/stdio-server.cjs', '../events.jsonl', name],
  exclude_tools: WITHOUT[name],
  ...fields,
});

const SERVERS = [
  command('plain', { env: { MODE: 'production' } }),
  command('keyed', { env: { TEAM_KEY: '${TEAM_KEY}' } }),
  command('rooted', { command: 'sh', args: [...FROM_ROOT, 'node', ...command('rooted').args] }),
  command('hidden'),
  command('off', { enabled: false }),
  { name: 'hosted', url: hostedUrl('hosted'), headers: { 'X-Team': 'core' } },
  {
    name: 'bearer',
    url: hostedUrl('bearer'),
    headers: { Authorization: 'Bearer ${TEAM_KEY}' },
    exclude_tools: WITHOUT.keyed,
  },
];

/** What a teammate does once to trust the clone, where `prepare` and the client's variables have not done it. */
const TRUST = {
  Codex: ({ home }) =>
    home.write('.codex/config.toml', `[projects."${home.path('project')}"]\ntrust_level = "trusted"\n`),
  'Copilot CLI': ({ home }) => home.write('.copilot/config.json', { trustedFolders: [home.path('project')] }),
  Pi: ({ home }) => home.write('.pi/agent/trust.json', { [home.path('project')]: true }),
  'Qwen Code': (desk, client) => desk.run(client, ['mcp', 'approve', '--all']),
};

/** `claude mcp list` starts no server that waits for approval. */
const CONNECT = { 'Claude Code': { connect: ['-p', 'hi'], lists: false } };

async function git(home, ...args) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
  const { code, stdout, stderr } = await home.run('git', [...identity, ...args], { cwd: home.path('project') });
  expect(code, stderr).toBe(0);
  return stdout;
}

const cleanups = [];
const author = makeHome({ 'project/dotmcp.yaml': { dotmcp: { tools: TOOLS }, mcp_servers: SERVERS } }, (cleanup) =>
  cleanups.push(cleanup),
);

beforeAll(async () => {
  await git(author, 'init');
  symlinkSync(BUNDLES, author.path('project/bundles'));
  const { code, stderr } = await author.dotmcp(['apply', '--project'], { cwd: author.path('project') });
  expect(code, stderr).toBe(0);
  await git(author, 'add', '.');
  await git(author, 'commit', '-m', 'Add the servers');
});
afterAll(() => Promise.all(cleanups.map((cleanup) => cleanup())));

test.for(CLIENTS.filter(({ tool }) => TOOLS.includes(tool)))(
  "$title connects to the team's servers, and leaves the clone clean",
  async (client, context) => {
    const desk = makeDesk(context);
    cpSync(author.path('project/.git'), desk.home.path('project/.git'), { recursive: true });
    await git(desk.home, 'checkout', '.');
    await git(desk.home, 'clean', '--force');
    desk.env.TEAM_KEY = 'tok-123';
    client.prepare?.(desk.home, desk.env);
    await TRUST[client.title]?.(desk, client);

    const wanted = SERVERS.filter(
      ({ enabled, exclude_tools }) => enabled !== false && !exclude_tools?.includes(client.tool),
    );
    const names = wanted.map(({ name }) => name);
    const { connected, started } = await desk.connect({ ...client, ...CONNECT[client.title] }, names);

    expect([...new Set(started)].sort()).toEqual(names.toSorted());
    expect(connected.plain.env.MODE).toBe('production');
    expect(connected.hosted.headers['x-team']).toBe('core');
    if (names.includes('keyed')) {
      expect(connected.keyed.env.TEAM_KEY).toBe('tok-123');
      expect(connected.bearer.headers.authorization).toBe('Bearer tok-123');
    }
    expect(await git(desk.home, 'status', '--porcelain'), await git(desk.home, 'diff')).toBe('');
  },
);
