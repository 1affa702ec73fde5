// What the runner and the bridge share: they put a server's settings into effect, and then serve it on stdio.

import type { LazyServer } from '../../bridge/proxy/lazy/conditions.ts';
import { type OpenUpstream, serveStdio } from '../../bridge/proxy/stdio/serve.ts';
import type { Machine } from '../../system/machine.ts';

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
