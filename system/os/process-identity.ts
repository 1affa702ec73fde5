// Names a process so that another can later tell whether it still runs, though process ids are reused.
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { systemCodeOf } from '../errors.ts';

/** `ps` gives whole seconds, and a process knows its own start, or a child's, only roughly. */
const START_TOLERANCE_SECONDS = 5;

/** The end of a namespace's id if that came from /proc. Any other id is a host name. */
const NAMESPACE_IN_PROC = /pid\d{10}$/;

/** The processes among which an id is unique. A home folder may be shared with a container or another machine. */
interface PidNamespace {
  id: string;
  /** False on macOS, and in a sandbox whose /proc is partly hidden or belongs to another namespace. */
  hasProc: boolean;
}

function namespaceInProc(): string | undefined {
  try {
    if (readlinkSync('/proc/self') !== String(process.pid)) return undefined;
    return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8') + readlinkSync('/proc/self/ns/pid');
  } catch {
    return undefined;
  }
}

let cachedNamespace: PidNamespace | undefined;

function pidNamespace(): PidNamespace {
  if (cachedNamespace) return cachedNamespace;
  const inProc = namespaceInProc();
  cachedNamespace = { id: (inProc ?? hostname()).replace(/[^A-Za-z0-9]/g, ''), hasProc: inProc !== undefined };
  return cachedNamespace;
}

/** The start time in clock ticks, or undefined once the process has ended, even if nobody has reaped it. */
function startTicks(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return fields[0] === 'Z' ? undefined : fields[19];
  } catch {
    return undefined;
  }
}

/** `pid.start.namespace`, usable as a file name, for this process or a child that it has just started. */
export function identify(pid: number = process.pid): string {
  const { id, hasProc } = pidNamespace();
  if (hasProc) return `${pid}.${startTicks(pid)}.${id}`;
  const startedAt = pid === process.pid ? performance.timeOrigin : Date.now();
  return `${pid}.${Math.ceil(startedAt / 1000)}.${id}`;
}

/** Whether some process has this id, even another user's. */
export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCodeOf(error) === 'EPERM';
  }
}

export const pidOf = (identity: string): number => Number.parseInt(identity, 10);

/** How many seconds after `start` the process with this id started. NaN if `ps` cannot tell. */
async function secondsStartedAfter(pid: number, start: string): Promise<number> {
  const { spawnSync } = await import('node:child_process');
  const { stdout } = spawnSync('/bin/ps', ['-o', 'lstart=', '-p', String(pid)], { env: { LC_ALL: 'C', TZ: 'UTC' } });
  return (stdout?.length ? Date.parse(`${stdout} UTC`) / 1000 : Number.NaN) - Number(start);
}

/**
 * A suspended process counts as running, and one in another namespace as `unknown`. Without /proc, only `ps` can tell
 * that an id has been reused. That is slow, so it runs only with `checkReuse`.
 */
export async function stateOf(identity: string, checkReuse: boolean): Promise<'running' | 'ended' | 'unknown'> {
  const [, start = '', namespace = ''] = identity.split('.');
  const pid = pidOf(identity);
  const { id, hasProc } = pidNamespace();
  if (!(pid > 0)) return 'unknown';
  if (namespace === id) {
    if (hasProc) return startTicks(pid) === start ? 'running' : 'ended';
    if (!isRunning(pid)) return 'ended';
    return checkReuse && (await secondsStartedAfter(pid, start)) > START_TOLERANCE_SECONDS ? 'ended' : 'running';
  }
  // A Mac changes its host name with the network. A process here with the same id and start is the same process.
  const mayBeRenamedHost = !hasProc && !NAMESPACE_IN_PROC.test(namespace);
  if (!mayBeRenamedHost || !checkReuse || !isRunning(pid)) return 'unknown';
  return Math.abs(await secondsStartedAfter(pid, start)) > START_TOLERANCE_SECONDS ? 'unknown' : 'running';
}
