// What the start of an AI tool's session costs: six real servers under npx, under bunx, and locked and lazy.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ageCodeCaches } from '../support/install-copy.ts';
import { npmNetworkSettings, SIX_SERVERS } from '../support/six-servers.ts';
import { DOTMCP, dotmcp, REGISTRY, write } from './homes.ts';
import { callServer, costOf, endServers, openServer } from './session-process.ts';
import { printTable, ratio } from './table.ts';
import { median } from './timing.ts';

const BUN = ['x64', 'aarch64']
  .map((arch) => join(import.meta.dirname, `node_modules/@oven/bun-linux-${arch}/bin/bun`))
  .find(existsSync);
const MANY_TOOLS = join(import.meta.dirname, 'many-tools.cjs');
const COPIES = [1, 2, 3, 4, 5];

export const homeIn = (folder) => join(folder, 'sessions');
const environmentOf = (home) => ({ HOME: home, PATH: process.env.PATH, TMPDIR: join(home, 'tmp') });
const specOf = ({ args }) => args[1];

const manyTools = (count) => ({ name: `many-${count}`, command: process.execPath, args: [MANY_TOOLS, String(count)] });

/** Fills the caches of npx and bunx, and locks the servers. It needs npm's registry, and starts no server. */
export function prepareSessions(folder) {
  const home = homeIn(folder);
  const network = npmNetworkSettings();
  const env = { ...environmentOf(home), ...network, NODE_EXTRA_CA_CERTS: network.npm_config_cafile };
  const copies = COPIES.flatMap((copy) => SIX_SERVERS.map((server) => ({ ...server, name: `${server.name}-${copy}` })));
  const servers = [...copies, ...[200, 2000].map((count) => ({ ...manyTools(count), lazy: true }))];
  write(home, REGISTRY, JSON.stringify({ dotmcp: { tools: ['claude'] }, mcp_servers: servers }));
  for (const name of ['notes', 'tmp']) mkdirSync(join(home, name));
  // npm's cache is kept by registry, so `npx --offline` must name the same one.
  write(home, '.npmrc', `registry=${network.npm_config_registry}\n`);
  const options = { env, cwd: home, stdio: 'pipe' };
  for (const spec of SIX_SERVERS.map(specOf)) {
    execFileSync('npx', ['-y', '--ignore-scripts', '--package', spec, 'node', '--version'], options);
    // bunx installs the package, and then fails, since it has no such program.
    spawnSync(BUN, ['x', '--package', spec, 'no-such-program'], options);
  }
  execFileSync(process.execPath, [DOTMCP, 'lock'], options);
}

/** The server as it was before `dotmcp lock`, with `runner` in place of `npx -y`. */
const unlocked = (home, [command, ...options]) =>
  SIX_SERVERS.map(({ args, env }) => ({
    command,
    args: [...options, ...args.slice(1).map((arg) => arg.replace('${HOME}', home))],
    env,
  }));

/** The servers' own programs, from npx's cache, with nothing in front of them. */
function installed(home) {
  const folders = readdirSync(join(home, '.npm/_npx')).map((name) => join(home, '.npm/_npx', name, 'node_modules'));
  return unlocked(home, [process.execPath]).map(({ args: [spec, ...args], ...entry }) => {
    const name = spec.slice(0, spec.lastIndexOf('@'));
    const root = folders.map((folder) => join(folder, name)).find(existsSync);
    const { bin } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
    return { ...entry, args: [join(root, bin[name] ?? Object.values(bin)[0]), ...args] };
  });
}

/** Starts the entries at once. With `calls`, it then calls each of them. */
async function session(entries, env, { calls = false } = {}) {
  const began = performance.now();
  const servers = await Promise.all(entries.map((entry) => openServer(entry, env)));
  const figures = { ms: performance.now() - began, ...costOf(servers) };
  figures.toolCount = servers.reduce((total, { toolCount }) => total + toolCount, 0);
  if (calls) {
    const calledAt = performance.now();
    await Promise.all(servers.map(callServer));
    Object.assign(figures, { callMs: performance.now() - calledAt, awakeMb: costOf(servers).mb });
  }
  await endServers(servers);
  return figures;
}

/** Each subject's medians over interleaved rounds. The first two rounds fill the caches, and are left out. */
async function race(subjects, env, rounds, options) {
  const samples = Object.fromEntries(Object.keys(subjects).map((name) => [name, []]));
  for (let round = -2; round < rounds; round++) {
    for (const [name, entries] of Object.entries(subjects)) {
      const figures = await session(entries, env, options);
      if (round >= 0) samples[name].push(figures);
    }
  }
  const medians = (all) =>
    Object.fromEntries(Object.keys(all[0]).map((key) => [key, median(all.map((each) => each[key]))]));
  return Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, medians(all)]));
}

function printRace(title, results) {
  const columns = { ms: 'To the lists, ms', cpuMs: 'CPU, ms', mb: 'PSS, MB', awakeMb: 'PSS after a call of each, MB' };
  const keys = Object.keys(columns).filter((key) => key in results.dotmcp);
  const rows = Object.entries(results).map(([name, figures]) => [
    name,
    figures.toolCount,
    ...keys.map((key) => figures[key]),
  ]);
  const lead = keys.map((key) => ratio(results['npx --offline'][key], results.dotmcp[key]));
  printTable(title, ['', 'MCP tools', ...keys.map((key) => columns[key])], [...rows, ['npx ÷ dotmcp', '', ...lead]]);
}

async function firstCalls(pairs, env, rounds) {
  const rows = [];
  for (const [name, alone, lazy] of pairs) {
    const results = await race({ alone: [alone], lazy: [lazy] }, env, rounds, { calls: true });
    const own = results.alone.ms + results.alone.callMs;
    rows.push([name, results.lazy.toolCount, results.lazy.ms, own, results.lazy.callMs, results.lazy.callMs - own]);
  }
  const header = [
    'Server',
    'MCP tools',
    'List from the cache, ms',
    'Its own start and call, ms',
    'First call, ms',
    'Added, ms',
  ];
  printTable('One lazy server', header, rows);
}

export async function sessionStarts({ rounds }) {
  const home = homeIn(process.env.HOME);
  const env = environmentOf(home);
  dotmcp(home, 'check');
  const { mcpServers } = JSON.parse(readFileSync(join(home, '.claude.json'), 'utf8'));
  const locked = (copy) => SIX_SERVERS.map(({ name }) => mcpServers[`${name}-${copy}`]);
  const npx = unlocked(home, ['npx', '--offline', '-y']);
  const alone = installed(home);
  const empty = { command: process.execPath, args: [MANY_TOOLS, '0'] };
  // As in the other parts, the code cache is brought to where it is after some days of use.
  await session(locked(1), env);
  ageCodeCaches(dirname(DOTMCP), 2);
  await session(locked(1), env);
  const six = {
    'npx --offline': npx,
    bunx: unlocked(home, [BUN, 'x']),
    'installed, with node': alone,
    dotmcp: locked(1),
    'six Nodes that list nothing': SIX_SERVERS.map(() => empty),
  };
  printRace('A session with six servers', await race(six, env, rounds, { calls: true }));
  const thirty = { 'npx --offline': COPIES.flatMap(() => npx), dotmcp: COPIES.flatMap(locked) };
  printRace('A session with 30 servers', await race(thirty, env, Math.min(rounds, 3)));
  const real = SIX_SERVERS.map(({ name }, index) => [name, alone[index], locked(1)[index]]);
  const many = [200, 2000].map(manyTools).map((server) => ['a stand-in', server, mcpServers[server.name]]);
  await firstCalls([...real, ...many], env, rounds);
}
