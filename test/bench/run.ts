// Times the built programs beside their peers, and prints Markdown. Linux only.
//   npm run bench -- [--quick] [--rounds N] [--no-peers] [sessions daily apply commands logins doctor http tls runner caches large long]
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { offline } from '../support/offline.ts';
import { installPackages } from '../support/test-programs.ts';
import { startBridgeBench } from './bridge.ts';
import { applyBesidePeer, commandsAtScale, doctorAtOnce } from './commands.ts';
import { dailyCommands } from './daily.ts';
import { loginCommands } from './logins.ts';
import { prepareSessions, sessionStarts } from './sessions.ts';

const flag = { type: 'boolean' };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { quick: flag, 'no-peers': flag, rounds: { type: 'string' }, isolated: flag },
});

const isWanted = (part) => positionals.length === 0 || positionals.includes(part);

/** Runs this file again with a cleared environment and no network but loopback. */
function isolate() {
  installPackages(import.meta.dirname);
  const again = [process.execPath, ...process.execArgv, import.meta.filename, ...process.argv.slice(2), '--isolated'];
  const [program, ...args] = offline(...again);
  const HOME = mkdtempSync(join(tmpdir(), 'dotmcp-bench-'));
  if (isWanted('sessions') || isWanted('daily')) prepareSessions(HOME);
  const { status } = spawnSync(program, args, { env: { PATH: process.env.PATH, HOME }, stdio: 'inherit' });
  rmSync(HOME, { recursive: true, force: true });
  process.exitCode = status ?? 1;
}

/** A bridge's latency jumps with the cores that it, the server and this process land on. */
function pinToOneCore() {
  const [, core] = /Cpus_allowed_list:.*?(\d+)$/m.exec(readFileSync('/proc/self/status', 'utf8'));
  execFileSync('taskset', ['-apc', core, String(process.pid)]);
}

async function runWanted(parts) {
  for (const [name, part] of Object.entries(parts)) if (isWanted(name)) await part();
}

async function run() {
  const roundsOr = (usual) => Number(values.rounds ?? (values.quick ? 1 : usual));
  await runWanted({
    sessions: () => sessionStarts({ rounds: roundsOr(7) }),
    daily: () => dailyCommands({ rounds: roundsOr(11) }),
    apply: () => applyBesidePeer({ rounds: roundsOr(21) }),
    commands: () => commandsAtScale({ rounds: roundsOr(11) }),
    logins: () => loginCommands({ rounds: roundsOr(21) }),
    doctor: () => doctorAtOnce({ rounds: roundsOr(3) }),
  });
  pinToOneCore();
  const bridge = await startBridgeBench({ rounds: roundsOr(7), quick: values.quick, withPeers: !values['no-peers'] });
  await runWanted(bridge.parts);
  bridge.stop();
}

if (values.isolated) await run();
else isolate();
