// One server of a session, as a tool drives it, and what its whole process tree costs.
import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { stdioClient } from '../support/stdio-client.ts';

const TICK_MS = 10;
const read = (pid, file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
const threadsOf = (pid) => readdirSync(`/proc/${pid}/task`);
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

function treeOf(pid) {
  const children = threadsOf(pid).flatMap((thread) => read(pid, `task/${thread}/children`).match(/\d+/g) ?? []);
  return [pid, ...children.flatMap(treeOf)];
}

/** Over all of its threads, and the children that have ended. */
function cpuMsOf(pid) {
  const own = sum(threadsOf(pid).map((thread) => Number.parseInt(read(pid, `task/${thread}/schedstat`), 10))) / 1e6;
  const [endedUser, endedSystem] = read(pid, 'stat').split(') ')[1].split(' ').slice(13, 15).map(Number);
  return own + (endedUser + endedSystem) * TICK_MS;
}

const pssMbOf = (pid) => /^Pss:\s*(\d+)/m.exec(read(pid, 'smaps_rollup'))[1] / 1024;

/** The CPU time so far and the memory now, of these servers together. */
export function costOf(servers) {
  const pids = servers.flatMap(({ child }) => treeOf(child.pid));
  return { cpuMs: sum(pids.map(cpuMsOf)), mb: sum(pids.map(pssMbOf)) };
}

/** Starts an entry, and resolves once it has listed its MCP tools. Like Claude Code, the client has roots. */
export async function openServer({ command, args, env }, baseEnv) {
  const options = { env: { ...baseEnv, ...env }, cwd: baseEnv.HOME, detached: true };
  const client = stdioClient(spawn(command, args, options));
  client
    .waitFor(({ method }) => method === 'roots/list')
    .then(({ id }) => client.send({ id, result: { roots: [{ uri: `file://${baseEnv.HOME}` }] } }))
    .catch(() => {});
  await client.initialize({ capabilities: { roots: {} } });
  const { result, error } = await client.request('tools/list');
  if (error) throw new Error(`${args.join(' ')}: ${error.message}`);
  return Object.assign(client, { toolCount: result.tools.length });
}

/** Each server refuses a call with no name by itself, so it opens no browser and needs no network. */
export async function callServer(client) {
  const { error } = await client.request('tools/call', {});
  if (!error?.message.includes('name')) throw new Error(`Not the server's refusal: ${JSON.stringify(error)}`);
}

/** As when a terminal is closed. */
export function endServers(servers) {
  for (const { child } of servers) process.kill(-child.pid, 'SIGHUP');
  return Promise.all(servers.map((server) => server.close()));
}
