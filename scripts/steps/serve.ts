// What the runner and the bridge share: they put a server's settings into effect, and then serve it on stdio.

import type { LazyServer } from '../../bridge/proxy/lazy/conditions.ts';
import { type OpenUpstream, serveStdio } from '../../bridge/proxy/stdio/serve.ts';
import { SESSION_FOLDER } from '../../system/entry-variables.ts';
import type { Machine } from '../../system/machine.ts';
import type { ServingSettings } from '../../system/source-list.ts';

/** Runs `start` unless the server has `folders`, and the session is in none of them. */
export async function inItsFolders(
  name: string,
  servers: readonly ServingSettings[],
  machine: Machine,
  start: (machine: Machine) => Promise<void>,
): Promise<void> {
  if (!servers.some(({ folders }) => folders) && !machine.env[SESSION_FOLDER]) return start(machine);
  await (await import('./folder-check.ts')).startIfInFolders(name, servers, machine, start);
}

interface Served {
  name: string;
  open: OpenUpstream;
  /** Set for a lazy server. */
  lazy?: LazyServer;
  debug?: boolean;
}

export async function serve({ name, open, lazy, debug }: Served, machine: Machine): Promise<void> {
  const log = debug
    ? (await import('../../bridge/proxy/stdio/debug-log.ts')).openDebugLog(name, machine.paths)
    : undefined;
  if (!lazy) return serveStdio(name, log, open);
  const { openLazily } = await import('../../bridge/proxy/lazy/layer.ts');
  await serveStdio(name, log, openLazily(lazy, open, machine));
}
