// What the servers cost each session of a tool, as `doctor` has just measured them, and what would cut that.

import { allows } from '../bridge/proxy/filter.ts';
import type { LoadedRegistry } from '../injectors/intent.ts';
import { readLocking } from '../packages/locking.ts';
import { isLazy, type Server } from '../registry/server.ts';
import { groupBy } from '../system/data.ts';
import type { Machine } from '../system/machine.ts';
import type { Health } from './examine.ts';
import { approximateTokens } from './prompt-cost.ts';

/** A lazy server's own start takes about a tenth of this, so a quicker server is not worth the advice. */
const WORTH_SLEEPING_MS = 300;

export interface SessionCost {
  /** The servers that each session starts, or connects to. */
  started: string[];
  /** Those that sleep until they are called. */
  lazy: string[];
  /** Of `started`. They all start at once, so this is how long a session waits. */
  slowest?: { name: string; milliseconds: number };
  mcpTools: number;
  /** In each prompt, roughly. */
  tokens: number;
  /** Of `started`, those that `dotmcp lock` would make lazy. */
  lockable: string[];
  /** Of the rest, the slow ones, for which `lazy: true` would do. */
  slow: string[];
}

interface Measured {
  server: Server;
  health: Health;
}

const namesOf = (measured: readonly Measured[]): string[] => measured.map(({ server }) => server.name);

const millisecondsOf = ({ health }: Measured): number => health.milliseconds ?? 0;

/** Undefined if no server answered. */
export function sessionCostOf(
  healths: readonly Health[],
  { servers, files }: LoadedRegistry,
  machine: Machine,
): SessionCost | undefined {
  const answered = groupBy(
    healths.filter(({ offered }) => offered),
    ({ name }) => name,
  );
  const measured = servers.flatMap(
    (server) =>
      answered
        .get(server.name)
        ?.slice(0, 1)
        .map((health) => ({ server, health })) ?? [],
  );
  if (measured.length === 0) return undefined;

  const started = measured
    .filter(({ server }) => !isLazy(server))
    .sort((a, b) => millisecondsOf(b) - millisecondsOf(a));
  const undecided = started.filter(({ server }) => server.lazy === undefined);
  const { lockable } = readLocking(files, machine, true);
  const mcpTools = measured.flatMap(({ server: { filter }, health: { offered = [] } }) =>
    offered.filter(({ name }) => !filter || allows(filter, name)),
  );
  const [slowest] = started;
  return {
    started: namesOf(started),
    lazy: namesOf(measured.filter(({ server }) => isLazy(server))),
    slowest: slowest && { name: slowest.server.name, milliseconds: millisecondsOf(slowest) },
    mcpTools: mcpTools.length,
    tokens: mcpTools.reduce((sum, mcpTool) => sum + approximateTokens(mcpTool), 0),
    lockable: namesOf(undecided.filter(({ server }) => lockable.has(server.name))),
    slow: namesOf(
      undecided.filter((each) => !lockable.has(each.server.name) && millisecondsOf(each) >= WORTH_SLEEPING_MS),
    ),
  };
}
