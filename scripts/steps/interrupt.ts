// The end of a command that starts servers: by a signal, or with connections still open.

import { setMaxListeners } from 'node:events';
import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** Longer than a server gets to end by itself before it is killed. */
const WAIT_FOR_SERVERS_MS = 3000;

/** A server's grandchild or a socket would hold the process open. This exits once a pending error has been reported. */
export const exitSoon = (): void => void setImmediate(() => process.stderr.write('', () => process.exit()));

/** Runs `work` with a signal that Ctrl-C aborts. The process then exits as soon as `work` has ended its servers. */
export async function untilInterrupted<T>(work: (interrupted: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  // Each server listens to both.
  setMaxListeners(0, controller.signal, process);
  let exitCode: number | undefined;
  const onSignal = (signal: (typeof SIGNALS)[number]): void => {
    exitCode = 128 + constants.signals[signal];
    setTimeout(() => process.exit(exitCode), controller.signal.aborted ? 0 : WAIT_FOR_SERVERS_MS);
    controller.abort();
  };
  for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    return await work(controller.signal);
  } finally {
    for (const signal of SIGNALS) process.off(signal, onSignal);
    if (exitCode !== undefined) await new Promise(() => process.stderr.write('', () => process.exit(exitCode)));
  }
}
