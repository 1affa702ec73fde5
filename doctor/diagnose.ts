// Examines the servers and the setup, all at the same time.

import pLimit from 'p-limit';
import type { Tool } from '../generators/tool.ts';
import { intentFor, type LoadedRegistry } from '../injectors/intent.ts';
import { type RunCommand, resolveApplyTimeCommands, runEachOnce } from '../registry/apply-time-commands.ts';
import type { Server } from '../registry/server.ts';
import { reworded } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import { keepShellsOffTerminal } from '../system/os/login-shell.ts';
import { resolveReferences } from '../system/references.ts';
import { accessPathsTo } from './access-paths.ts';
import { examine, type Health, MAX_AT_ONCE } from './examine.ts';
import type { SessionCost } from './session-cost.ts';
import { examineSetup, type Finding, limitsOfCheck } from './setup.ts';

export interface Diagnosis {
  healths: Health[];
  findings: Finding[];
  /** Set if all of a session's servers were examined. */
  session?: SessionCost;
}

/**
 * Starts the commands that `apply` would run. Each gets a shell of its own, so that one that hangs delays no other. At a
 * terminal they share one and take turns, as in `apply`, since a password could be typed into the wrong prompt.
 */
function startApplyTimeCommands(servers: readonly Server[], machine: Machine): RunCommand {
  if (process.stderr.isTTY) return runEachOnce((reference) => resolveReferences(reference, machine));
  const run = runEachOnce((reference) => resolveReferences(reference, { ...machine, env: { ...machine.env } }));
  const limit = pLimit(MAX_AT_ONCE);
  for (const server of servers) {
    // A failure is reported when the server is examined.
    if (server.enabled !== false) limit(resolveApplyTimeCommands, server, run).catch(() => {});
  }
  return run;
}

export async function diagnose(
  servers: readonly Server[],
  loaded: LoadedRegistry,
  tools: readonly Tool[],
  machine: Machine,
): Promise<Diagnosis> {
  const runCommand = startApplyTimeCommands(servers, machine);
  const findings: Finding[] = [];
  // One server's failing command stops the intent from being made. The other servers are still examined.
  const intent = await intentFor(loaded, tools, machine, { runCommand }).catch((cause: unknown) => {
    findings.push({ level: 'error', error: reworded(cause, (why) => `The tools' configs were not checked. ${why}`) });
    return undefined;
  });
  keepShellsOffTerminal();
  const [healths, setup = []] = await Promise.all([
    pLimit(MAX_AT_ONCE).map(accessPathsTo(servers, intent), (path) => examine(path, runCommand, machine)),
    intent && examineSetup(intent, loaded.settings),
  ]);
  return { healths, findings: [...findings, ...setup, ...(intent ? limitsOfCheck(servers, intent) : [])] };
}
