// Writes a plan. The order makes a kill at any point harmless:
//
// 1. the history, so that `undo` can restore whatever follows;
// 2. a ledger that claims both the old and the new entries;
// 3. the own files that either needs;
// 4. the configs, each in one step;
// 5. the final ledger, and the removal of own files that nothing needs any more.

import { chmodSync, mkdirSync, rmdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname } from 'node:path';
import { lock, lockSync } from 'proper-lockfile';
import { systemCodeOf, toUserError, UserError } from '../system/errors.ts';
import { displayPath } from '../system/messages.ts';
import { withLock } from '../system/os/lock.ts';
import {
  checkNotRootInUsersFolder,
  ensurePrivateFolder,
  realTarget,
  writeFileSafely,
} from '../system/os/write-file.ts';
import type { Paths } from '../system/paths.ts';
import { prepareProjectFile } from '../system/project.ts';
import { type Ledger, readLedger, sameLedger, withRecords, writeLedger } from './ledger.ts';
import { changesText, type FileChange, fileHolds } from './live-file.ts';
import type { OwnFileChange } from './own-files.ts';
import { type ConfigFailure, driftedOwnFiles, ledgerAfter, ledgerDuringCommit, type Plan } from './plan.ts';
import type { FilePlan } from './plan-file.ts';

/** How often the plan is made again because a tool wrote its config in the meantime. */
const MAX_ATTEMPTS = 10;
/** Claude Code takes over its own lock after 10 s without a heartbeat; this waits a little longer than that. */
const TOOL_LOCK_RETRIES = { retries: 150, factor: 1.3, minTimeout: 5, maxTimeout: 100 };

export interface CommitResult {
  files: FilePlan[];
  own: OwnFileChange[];
  failures: ConfigFailure[];
}

/** Called before each attempt with all that may be written, and at the end with what was. */
export type HistoryRecorder = (files: readonly FilePlan[], own: readonly FileChange[], before: Ledger) => void;

/** Whoever writes the ledger, the history or an own file holds this lock. */
export function withApplyLock<T>(paths: Paths, work: () => T | Promise<T>): Promise<T> {
  ensurePrivateFolder(paths.state);
  return withLock(paths.applyLock, work);
}

/** Changes the ledger outside an apply. */
export const updateLedger = (paths: Paths, change: (ledger: Ledger) => Ledger): Promise<void> =>
  withApplyLock(paths, () => writeLedger(paths, change(readLedger(paths))));

/** False if another program wrote the file since it was read, or straight after this write. */
function writeConfig(file: FilePlan, { project }: Paths): boolean {
  const { live, after } = file;
  const stillWanted = (): boolean => fileHolds(live.path, live.bytes);
  if (changesText(file)) {
    const bytes = after === undefined ? undefined : Buffer.from(after);
    if (bytes) {
      // An existing file keeps its owner. A variable such as CODEX_HOME can put a new one outside root's home.
      if (!live.bytes) checkNotRootInUsersFolder(realTarget(live.path));
      const mode = project ? prepareProjectFile(live.path, project) : file.mode;
      if (!writeFileSafely(live.path, bytes, { mode, stillWanted })) return false;
    } else if (stillWanted()) rmSync(realTarget(live.path));
    if (!fileHolds(live.path, bytes)) return false;
  }
  if (file.isExposed) {
    chmodSync(live.path, 0o600);
    chmodSync(dirname(live.path), 0o700);
  }
  return true;
}

type Release = () => void | Promise<void>;

/** Takes the lock that the tool itself takes. If the folder is missing or read-only, the tool cannot write there either. */
async function lockToolFile(path: string): Promise<Release | undefined> {
  const options = { realpath: false, onCompromised: () => {} };
  try {
    // The lock is nearly always free, and the asynchronous call would start Node's thread pool.
    return lockSync(path, { ...options, fs: { mkdirSync, rmdirSync, statSync, utimesSync } });
  } catch (error) {
    if (systemCodeOf(error) !== 'ELOCKED') return undefined;
  }
  try {
    return await lock(path, { ...options, retries: TOOL_LOCK_RETRIES });
  } catch (cause) {
    if (systemCodeOf(cause) !== 'ELOCKED') return undefined;
    throw new UserError('file-busy', `${displayPath(path)}.lock is still held. Close the tool and try again.`, {
      cause,
    });
  }
}

class Commit {
  /** By path. Once a file is written, its plan is kept, since a later attempt's plan would show no change. */
  private readonly files = new Map<string, FilePlan>();
  private readonly own = new Map<string, OwnFileChange>();
  private readonly failures = new Map<string, ConfigFailure>();
  private readonly toolLocks: Release[] = [];
  private ledgerBefore: Ledger | undefined;

  constructor(private readonly recordHistory: HistoryRecorder) {}

  async run(first: Plan, replan: () => Promise<Plan>): Promise<CommitResult> {
    try {
      await this.lockTools(first);
      let overwritten = this.attempt(this.isCurrent(first) ? first : await replan());
      for (let attempts = 1; overwritten.length > 0 && attempts < MAX_ATTEMPTS; attempts++)
        overwritten = this.attempt(await replan());
      for (const file of overwritten) {
        const message = `${displayPath(file.live.path)} keeps changing. Close the tool and try again.`;
        this.fail(file, new UserError('file-busy', message));
      }
    } finally {
      // A release fails if the tool has taken its lock over, and then there is nothing to release.
      await Promise.allSettled(this.toolLocks.map(async (release) => release()));
      if (this.ledgerBefore) this.recordHistory([...this.files.values()], [...this.own.values()], this.ledgerBefore);
    }
    return { files: [...this.files.values()], own: [...this.own.values()], failures: [...this.failures.values()] };
  }

  private fail({ tool, live }: FilePlan, error: unknown): void {
    this.failures.set(live.path, { tool, path: live.path, error: toUserError(error) });
  }

  private async lockTools(plan: Plan): Promise<void> {
    for (const file of plan.files.filter((each) => each.tool.isStateFile && changesText(each))) {
      try {
        const release = await lockToolFile(file.live.path);
        if (release) this.toolLocks.push(release);
      } catch (error) {
        this.fail(file, error);
      }
    }
  }

  /** The first plan was made without the lock, so another apply may have run since. */
  private isCurrent({ paths, ledger, files }: Plan): boolean {
    return sameLedger(readLedger(paths), ledger) && files.every(({ live }) => fileHolds(live.path, live.bytes));
  }

  private writeOwnFiles(changes: readonly OwnFileChange[]): void {
    for (const change of changes) {
      const { live, after, mode, damage } = change;
      if (after === undefined) rmSync(live.path, { force: true });
      else writeFileSafely(live.path, after, { mode });
      // A file can be written twice. The result and the history need it as it was before the first time.
      const first = this.own.get(live.path);
      this.own.set(live.path, { ...change, live: first?.live ?? live, damage: first?.damage ?? damage });
    }
  }

  private writeConfigs({ files, paths }: Plan): { written: FilePlan[]; overwritten: FilePlan[] } {
    const written: FilePlan[] = [];
    const overwritten: FilePlan[] = [];
    for (const file of files) {
      try {
        (writeConfig(file, paths) ? written : overwritten).push(file);
      } catch (error) {
        this.fail(file, error);
      }
    }
    for (const file of written)
      if (changesText(file) || !this.files.has(file.live.path)) this.files.set(file.live.path, file);
    return { written, overwritten };
  }

  /** Goes through the five steps. Returns the configs that another program wrote in the meantime. */
  private attempt(whole: Plan): FilePlan[] {
    for (const failure of whole.failures) this.failures.set(failure.path, failure);
    const plan = { ...whole, files: whole.files.filter(({ live }) => !this.failures.has(live.path)) };
    const ownAtEnd = driftedOwnFiles(plan);
    this.ledgerBefore ??= plan.ledger;
    this.recordHistory([...this.files.values(), ...plan.files], [...this.own.values(), ...ownAtEnd], this.ledgerBefore);

    const during = ledgerDuringCommit(plan);
    writeLedger(plan.paths, during);
    const ownFilesChange = ownAtEnd.length > 0;
    if (ownFilesChange) this.writeOwnFiles(plan.ownChanges(during, []).filter(({ after }) => after !== undefined));

    const { written, overwritten } = this.writeConfigs(plan);

    // An overwritten config may hold the old entries or the new ones, so it keeps both claims.
    const end = withRecords(
      ledgerAfter(plan, written),
      overwritten.map(({ live }) => [live.path, during.files[live.path]]),
    );
    writeLedger(plan.paths, end);
    if (ownFilesChange || written.length < plan.files.length) this.writeOwnFiles(plan.ownChanges(end, written));
    return overwritten;
  }
}

/** Writes `plan`, and calls `replan` whenever a config has changed since it was read. The caller holds the apply lock. */
export const commit = (
  plan: Plan,
  replan: () => Promise<Plan>,
  recordHistory: HistoryRecorder = () => {},
): Promise<CommitResult> => new Commit(recordHistory).run(plan, replan);
