// Runs one client beside a hosted server and a mock model, inside the namespaces that it was started in.
// Its network is its own, so the ports are fixed. It is process 1, so whatever the client leaves behind ends with it.
import { spawn, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { startMcpServer } from '../../support/mcp-server.ts';
import { startCompanyNetwork } from './company-network.ts';
import { startModel } from './model.ts';
import { record, witness } from './witness.ts';

const session = JSON.parse(process.argv[2]);
const { command, log, awaited, untilExit, untilPrompt, attempts = 1, hostedPort, company, leftovers } = session;
const { untilFiles, watched } = session;
const DEADLINE = Date.now() + 150_000;

const events = () =>
  readFileSync(log, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const allConnected = () => {
  const connected = events().filter(({ type }) => type === 'connected');
  return awaited.every((wanted) => connected.some(({ name }) => name === wanted));
};

/** Whether `count` files under `folder` hold `text`. */
const hasFiles = ({ folder, text, count }) =>
  String(spawnSync('grep', ['-rlF', text, folder]).stdout).split('\n').length > count;

function witnessOf({ url, headers }) {
  const name = /^\/mcp\/([\w-]+)/.exec(url)[1];
  record(log, { type: 'started', name });
  return witness(log, () => ({ name, url, headers }));
}

const streams = new Map();

/** The HTTP+SSE transport of 2024-11-05. */
async function serveLegacy(request, response, message) {
  if (request.method === 'GET') {
    const stream = new SSEServerTransport('/mcp/legacy/messages', response);
    streams.set(stream.sessionId, stream);
    await witnessOf(request).connect(stream);
  } else {
    const stream = streams.get(request.url.split('sessionId=')[1]);
    await (stream?.handlePostMessage(request, response, message) ?? response.writeHead(405).end());
  }
  return true;
}

/** Serves /mcp/NAME. `bridged` needs a bearer. */
async function startHosted() {
  let latest = {};
  await startMcpServer({
    port: hostedPort,
    intercept: (request, ...rest) => request.url.startsWith('/mcp/legacy') && serveLegacy(request, ...rest),
    accepts(token, request) {
      latest = request;
      return request.url !== '/mcp/bridged' || token === 'fresh-token';
    },
    build: () => witnessOf(latest),
  });
}

async function runClient() {
  const [program, ...args] = command;
  const child = spawn(program, args, { stdio: ['pipe', 'inherit', 'inherit'], detached: Boolean(leftovers) });
  if (!args.includes('rpc')) child.stdin.end();
  const hasPrompted = () => events().some(({ type }) => type === 'prompt');
  const isDone = () =>
    !untilExit && allConnected() && (!untilPrompt || hasPrompted()) && (!untilFiles || hasFiles(untilFiles));
  while (child.exitCode === null && child.signalCode === null && !isDone() && Date.now() < DEADLINE) await sleep(200);
  if (watched) record(log, { type: 'processes', list: String(spawnSync('pgrep', ['-af', watched]).stdout) });
  if (leftovers) await sleep(2000);
  // This is what closing its terminal does.
  if (leftovers && child.exitCode === null) process.kill(-child.pid, 'SIGHUP');
  return child.exitCode ?? 0;
}

/** Gives the processes with this command line some seconds to end, and says how many did not. */
async function reportLeftovers(commandLine) {
  const count = () => Number(spawnSync('pgrep', ['-cfx', commandLine]).stdout);
  for (let waited = 0; waited < 50 && count() > 0; waited++) await sleep(200);
  console.log(`Processes left: ${count()}`);
}

async function main() {
  await Promise.all([startHosted(), startModel(session), company && startCompanyNetwork(company, hostedPort)]);
  let code = await runClient();
  for (let attempt = 1; attempt < attempts && !allConnected() && Date.now() < DEADLINE; attempt++) {
    await sleep(1000);
    code = await runClient();
  }
  if (leftovers) await reportLeftovers(leftovers);
  process.exit(code);
}

main();
