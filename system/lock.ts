// proper-lockfile keeps the heartbeat and releases on exit. Alone, it would take a lock from an owner that merely
// sleeps, and let in two waiters that find it stale at once; so it is given its own way to make and remove the folder.
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { lockSync } from 'proper-lockfile';
import { codeOf, messageOf, UserError } from './errors.ts';
import { displayPath } from './home.ts';
import { HEARTBEAT_MS, livingOwner } from './lock-owner.ts';
import { identify } from './process-identity.ts';

interface LockOptions {
  /** Called at each look at a lock that is held, with the owner's process id. Throwing gives up the wait. */
  whileWaiting?: (owner: number) => void;
  /** Called once, when the wait is long enough for a person to wonder. */
  onLongWait?: (owner: number) => void;
}

const POLL_MS = 25;
const LONG_WAIT_MS = 2000;
let attempts = 0;

function ignoring(codes: string[], step: () => void): void {
  try {
    step();
  } catch (error) {
    if (!codes.includes(codeOf(error) ?? '')) throw error;
  }
}

/** Renaming a folder succeeds onto nothing or onto an empty folder, so exactly one claimant wins, already named. */
function claim(lockPath: string, owner: string): void {
  const draft = `${lockPath}.${owner}`;
  fs.mkdirSync(draft, { mode: 0o700 });
  try {
    fs.writeFileSync(join(draft, owner), '');
    // A program that locks with flock leaves a regular file here. `unlink` cannot remove a rival's folder.
    if (fs.lstatSync(lockPath, { throwIfNoEntry: false })?.isDirectory() === false) {
      ignoring(['ENOENT', 'EISDIR', 'EPERM'], () => fs.unlinkSync(lockPath));
    }
    fs.renameSync(draft, lockPath);
  } catch (error) {
    fs.rmSync(draft, { recursive: true, force: true });
    throw codeOf(error) === 'ENOTEMPTY' ? Object.assign(error as Error, { code: 'EEXIST' }) : error;
  }
}

/** Leaves a folder that holds another owner's file as it is. */
function vacate(lockPath: string, owner: string): void {
  ignoring(['ENOENT'], () => fs.unlinkSync(join(lockPath, owner)));
  ignoring(['ENOENT', 'ENOTEMPTY', 'EEXIST'], () => fs.rmdirSync(lockPath));
}

/** The way to release the lock, or undefined if it is held. */
function tryLock(lockPath: string): (() => void) | undefined {
  const owner = `${identify()}.${attempts++}`;
  const mkdirSync = (): void => claim(lockPath, owner);
  const rmdirSync = (): void => vacate(lockPath, owner);
  try {
    const release = lockSync(lockPath, {
      lockfilePath: lockPath,
      realpath: false,
      update: HEARTBEAT_MS,
      fs: { mkdirSync, rmdirSync, statSync: fs.statSync, utimesSync: fs.utimesSync },
      // A missed heartbeat loses nothing: the lock stays this process's for as long as it lives.
      onCompromised: () => {},
    });
    return () => {
      ignoring(['ERELEASED'], release);
      rmdirSync();
    };
  } catch (error) {
    if (codeOf(error) === 'ELOCKED') return undefined;
    throw error;
  }
}

async function acquire(lockPath: string, { whileWaiting, onLongWait }: LockOptions): Promise<() => void> {
  fs.mkdirSync(dirname(lockPath), { recursive: true, mode: 0o700 });
  let longAt = Date.now() + LONG_WAIT_MS;
  for (;;) {
    const release = tryLock(lockPath);
    if (release) return release;
    for (let owner = await livingOwner(lockPath); owner !== undefined; owner = await livingOwner(lockPath)) {
      whileWaiting?.(owner);
      if (Date.now() > longAt) {
        longAt = Number.POSITIVE_INFINITY;
        onLongWait?.(owner);
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }
}

/** Runs `work` once no other process holds the lock. A lock is taken over from a dead owner, and from no other. */
export async function withLock<T>(lockPath: string, work: () => T | Promise<T>, options: LockOptions = {}): Promise<T> {
  const release = await acquire(lockPath, options).catch((cause: unknown) => {
    if (!codeOf(cause)) throw cause;
    const [lock, folder] = [displayPath(lockPath), displayPath(dirname(lockPath))];
    const reason = messageOf(cause).split(',')[0];
    throw new UserError(`Cannot take the lock ${lock} (${reason}). Make ${folder} a writable folder.`, { cause });
  });
  try {
    return await work();
  } finally {
    release();
  }
}
