// Makes the locks agree with the registry, and installs what this machine needs of them. The caller holds the packages
// lock.
//
// A new tree enters its lock only once it is installed, so a failure or a kill leaves the lock as it was.

import { rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import type { Server } from '../registry/server.ts';
import { groupBy, type NonEmpty, sameData } from '../system/data.ts';
import { toUserError, UserError } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import { readText } from '../system/os/read-file.ts';
import { inDraft, install } from './install.ts';
import { type PackageTree, writeLock } from './lock-file.ts';
import {
  isReady,
  type LockableServer,
  type Locking,
  type LockState,
  namesOf,
  programOf,
  serverLockFor,
  treeOf,
  unusedKeys,
} from './locking.ts';
import { type Npm, npmFor } from './npm.ts';
import { resolveTree } from './npm-tree.ts';

/** npm waits for the network about as long as it computes. */
export const AT_ONCE = Math.min(availableParallelism() * 2, 8);

export interface SettleOptions {
  /** The names of the servers that need an install here. */
  selected: ReadonlySet<string>;
  /** The names of the servers to resolve again, though they are locked. */
  updating?: ReadonlySet<string>;
  /** No lock is written. */
  isDryRun?: boolean;
  /** Called with a server as it would run from a tree that its lock does not hold yet. It throws to refuse the tree. */
  tryOut?(server: Server, tree: PackageTree): Promise<void>;
  onProgress(names: string[], step: 'Resolving' | 'Installing' | 'done'): void;
}

/** What became of one tree of a lock. */
export interface TreeOutcome {
  /** Those that this machine gets come first. */
  servers: NonEmpty<LockableServer>;
  before: PackageTree | undefined;
  after: PackageTree | undefined;
  isUpdate: boolean;
  wasInstalled: boolean;
  error?: UserError;
}

export interface Settled {
  outcomes: TreeOutcome[];
  /** The keys that left a lock. */
  dropped: string[];
  /** The paths of the locks that were written. */
  written: string[];
}

class Settlement {
  /** A password manager may prompt, so the servers' npm settings are resolved one server at a time. */
  private readonly oneAtATime = pLimit(1);
  /** By folder. Two locks may hold the same tree. */
  private readonly installs = new Map<string, Promise<void>>();

  constructor(
    private readonly locking: Locking,
    private readonly options: SettleOptions,
    private readonly machine: Machine,
  ) {}

  private isAmong(names: ReadonlySet<string> | undefined, lockable: LockableServer): boolean {
    const { name } = lockable.server;
    return Boolean(names?.has(name)) && this.locking.lockable.get(name) === lockable;
  }

  private async resolve({ call }: LockableServer, npm: Npm, isUpdate: boolean): Promise<PackageTree> {
    const tree = await inDraft(this.machine.paths, (folder) => resolveTree(call.specs, npm, folder, isUpdate));
    if (programOf(call, tree)) return tree;
    const name = call.specs[0]?.name;
    throw new UserError(
      'cannot-start',
      `${name} has no program, or several. Name one, as in \`npx --package ${name} PROGRAM\`.`,
    );
  }

  /** Returns whether it had to install. */
  private async provide(lockable: LockableServer, tree: PackageTree, npm: () => Promise<Npm>): Promise<boolean> {
    const { server, call } = lockable;
    const locked = serverLockFor(lockable, tree, this.machine);
    const isNew = !sameData(tree, treeOf(lockable));
    const tryOut = async (): Promise<void> => (isNew ? this.options.tryOut?.({ ...server, locked }, tree) : undefined);
    const { folder } = locked.install;
    if (this.installs.has(folder) || isReady(locked, this.machine.paths)) {
      await this.installs.get(folder);
      await tryOut();
      return false;
    }
    this.options.onProgress([server.name], 'Installing');
    const installing = npm().then((run) => install({ call, tree, locked, npm: run }, this.machine, tryOut));
    this.installs.set(folder, installing);
    await installing;
    return true;
  }

  async settleTree(all: NonEmpty<LockableServer>): Promise<TreeOutcome> {
    const { selected, updating, onProgress } = this.options;
    const here = all.filter((each) => this.isAmong(selected, each));
    const servers = [...new Set([...here, ...all])] as NonEmpty<LockableServer>;
    const [first] = servers;
    let started: Promise<Npm> | undefined;
    const npm = (): Promise<Npm> => (started ??= this.oneAtATime(npmFor, first.server, first.call, this.machine));
    const before = treeOf(first);
    const isUpdate = before !== undefined && all.some(({ server }) => updating?.has(server.name));
    const outcome = { servers, before, after: before, isUpdate, wasInstalled: false };
    try {
      let after = before;
      if (!after || isUpdate) {
        onProgress(namesOf(servers), 'Resolving');
        after = await this.resolve(first, await npm(), isUpdate);
      }
      for (const lockable of here)
        outcome.wasInstalled = (await this.provide(lockable, after, npm)) || outcome.wasInstalled;
      return { ...outcome, after };
    } catch (error) {
      return { ...outcome, error: toUserError(error) };
    } finally {
      onProgress(namesOf(servers), 'done');
    }
  }
}

export const changesTree = ({ before, after }: TreeOutcome): boolean => !sameData(before, after);

/**
 * After a failure, an unused tree may be that of the spec which the user is about to go back to. And if the registry has
 * been edited since it was read, the tree may be a newer server's.
 */
function keysToDrop(lock: LockState, outcomes: readonly TreeOutcome[]): string[] {
  const unused = unusedKeys(lock);
  const hasFailed = outcomes.some(({ error, before }) => error && !before);
  return unused.length > 0 && !hasFailed && readText(lock.registry.path) === lock.registry.text ? unused : [];
}

export async function settle(locking: Locking, options: SettleOptions, machine: Machine): Promise<Settled> {
  const settlement = new Settlement(locking, options, machine);
  const groups = locking.locks.flatMap(({ servers }) => [...groupBy(servers, ({ key }) => key).values()]);
  const outcomes = await pLimit(AT_ONCE).map(groups, (servers) => settlement.settleTree(servers));
  const settled: Settled = { outcomes, dropped: [], written: [] };
  if (options.isDryRun) return settled;

  const [lastShared, local] = locking.locks.slice(-2);
  for (const lock of locking.locks) {
    const own = outcomes.filter(({ servers: [first] }) => first.lock === lock);
    const [changed, dropped] = [own.filter(changesTree), keysToDrop(lock, own)];
    // `add` writes to the last file, and locks the new server only if that file has a lock.
    const mustExist = lock === lastShared && !lock.exists && !own.some(({ error }) => error);
    if (changed.length + dropped.length === 0 && !mustExist) continue;
    for (const { servers, after } of changed) lock.trees.set(servers[0].key, after as PackageTree);
    for (const key of dropped) lock.trees.delete(key);
    if (lock === local && lock.trees.size === 0) rmSync(lock.path, { force: true });
    else writeLock(lock.path, { trees: Object.fromEntries(lock.trees) });
    settled.dropped.push(...dropped);
    settled.written.push(lock.path);
  }
  return settled;
}
