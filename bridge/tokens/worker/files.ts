// The files beside a source's lock, through which the worker and the processes that wait for it work together.
// docs/tokens.md has a diagram.

import { dirname, join } from 'node:path';
import { sameData } from '../../../system/data.ts';
import type { Paths } from '../../../system/paths.ts';
import type { SourceKind } from '../../../system/source-list.ts';
import { readStoredUnlessDamaged, type StoredFormat, writeStored } from '../../../system/stored/format.ts';
import * as is from '../../../system/stored/shape.ts';
import type { AttemptLog, FailedLogin, FailedRefresh, RenewalAttempts } from '../policy.ts';
import type { OpenedSource } from '../source.ts';
import { watchedFile } from '../watched-file.ts';

export interface SharedFiles {
  folder: string;
  lock: string;
  /** Exists from the start of a worker until it holds the lock, so that other processes do not start one too. */
  starting: string;
  /** What was recently tried, which decides the pauses of policy.ts. */
  attempts: string;
  /** Exists during a login, and holds its messages for the user. */
  notices: string;
  /** Waiting processes append their input for that login here. */
  inbox: string;
}

export const renewalLockPath = (kind: SourceKind, id: string, { rotation }: Paths): string =>
  join(rotation, `${kind}-${id}.lock`);

export function sharedFiles({ target, source, machine }: OpenedSource): SharedFiles {
  const folder = source.lockPath ? dirname(source.lockPath) : machine.paths.rotation;
  const { id } = source;
  const stem = join(folder, `${target.kind}-${id}`);
  return {
    folder,
    lock: source.lockPath ?? renewalLockPath(target.kind, id, machine.paths),
    starting: `${stem}.starting`,
    attempts: `${stem}.attempts.json`,
    notices: `${stem}.notices.json`,
    inbox: `${stem}.inbox`,
  };
}

const failedAttempt = { at: is.number, count: is.number, code: is.optional(is.string), message: is.string };

export const ATTEMPTS_FORMAT: StoredFormat<RenewalAttempts> = {
  version: 1,
  shape: is.object<RenewalAttempts>({
    refresh: is.optional(is.object<FailedRefresh>({ ...failedAttempt, needsLogin: is.boolean })),
    login: is.optional(is.object<FailedLogin>({ ...failedAttempt, abandoned: is.boolean })),
    logins: is.optional(is.list(is.number)),
    forbiddenAt: is.optional(is.number),
    stepUps: is.optional(is.list(is.object({ scope: is.string, at: is.number }))),
  }),
  cure: 'Delete it.',
};

/** Only the holder of the lock may call `update`. A damaged file counts as absent, which just ends a pause early. */
export function openAttemptLog({ attempts: path }: SharedFiles): AttemptLog {
  const read = watchedFile(path, () => readStoredUnlessDamaged(ATTEMPTS_FORMAT, path) ?? {});
  return {
    read,
    update(change) {
      const attempts = read();
      const changed = { ...attempts, ...change };
      if (!sameData(attempts, changed)) writeStored(ATTEMPTS_FORMAT, path, changed);
    },
  };
}
