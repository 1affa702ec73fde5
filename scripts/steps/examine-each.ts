// Reaches each of some servers once, all at the same time, for `inspect` and `login`.

import pLimit from 'p-limit';
import { bestPathTo } from '../../doctor/access-paths.ts';
import { examine, type Health, MAX_AT_ONCE } from '../../doctor/examine.ts';
import type { Tool } from '../../generators/tool.ts';
import type { LoadedRegistry } from '../../injectors/intent.ts';
import { runEachOnce } from '../../registry/apply-time-commands.ts';
import type { Server } from '../../registry/server.ts';
import { toUserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { keepShellsOffTerminal } from '../../system/os/login-shell.ts';
import { resolveReferences } from '../../system/references.ts';
import { withSpinner } from '../output/status.ts';
import { untilInterrupted } from './interrupt.ts';

export interface ExaminedServer {
  server: Server;
  health: Health;
  /** The token source through which it was reached, if any. */
  sourceName?: string;
}

export async function examineEach(
  servers: readonly Server[],
  loaded: LoadedRegistry,
  tools: readonly Tool[],
  machine: Machine,
): Promise<ExaminedServer[]> {
  const runCommand = runEachOnce((reference) => resolveReferences(reference, machine));
  // The commands that `apply` runs may ask for a password, so they come before the spinner.
  const finding = servers.map((server) => bestPathTo(server, loaded, tools, runCommand, machine));
  await Promise.allSettled(finding);
  keepShellsOffTerminal();
  const examineAll = (interrupted: AbortSignal): Promise<ExaminedServer[]> =>
    pLimit(MAX_AT_ONCE).map(servers, async (server, index): Promise<ExaminedServer> => {
      try {
        const path = await (finding[index] as (typeof finding)[number]);
        return { server, sourceName: path.sourceName, health: await examine(path, runCommand, machine, interrupted) };
      } catch (error) {
        return { server, health: { name: server.name, state: 'failed', error: toUserError(error) } };
      }
    });
  const subject = servers.length === 1 ? servers[0]?.name : `${servers.length} servers`;
  return untilInterrupted((interrupted) => withSpinner(`Connecting to ${subject}`, () => examineAll(interrupted)));
}
