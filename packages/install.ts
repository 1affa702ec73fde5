// Puts a tree into its folder. npm works in a draft folder, so a kill never leaves half an install under that name.

import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ServerLock } from '../registry/server.ts';
import type { Machine } from '../system/machine.ts';
import { withLock } from '../system/os/lock.ts';
import { ensurePrivateFolder } from '../system/os/write-file.ts';
import type { Paths } from '../system/paths.ts';
import { finishInstall, retireInstall } from './installed/data.ts';
import { stampOf } from './installed/record.ts';
import { shippedFiles } from './installed/written-files.ts';
import type { PackageTree } from './lock-file.ts';
import type { Npm } from './npm.ts';
import { installTree, runInstallScripts } from './npm-tree.ts';
import type { PackageCall } from './package-call.ts';

export const DRAFT_PREFIX = '.draft-';

/** Whoever writes a lock, installs or cleans up holds this, until the entries that need the install are written. */
export function withPackagesLock<T>(
  paths: Paths,
  onLongWait: (owner: number) => void,
  work: () => Promise<T>,
): Promise<T> {
  ensurePrivateFolder(paths.state);
  ensurePrivateFolder(paths.packages);
  return withLock(paths.packagesLock, work, { onLongWait });
}

/** The npm of a killed dotmcp may still be writing there. What is left goes at the next clean-up. */
export function removeDraft(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {}
}

export async function inDraft<T>(paths: Paths, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(paths.packages, DRAFT_PREFIX));
  try {
    return await work(folder);
  } finally {
    removeDraft(folder);
  }
}

/** Returns the warnings about its data. */
export const removeInstall = (folder: string, paths: Paths): Promise<string[]> =>
  inDraft(paths, (trash) => retireInstall(folder, join(trash, 'install')));

export interface InstallJob {
  call: PackageCall;
  tree: PackageTree;
  locked: ServerLock;
  npm: Npm;
}

/** `tryOut` runs before the install is given the user's data. If it throws, the install is removed. */
export async function install(job: InstallJob, machine: Machine, tryOut: () => Promise<void>): Promise<void> {
  const { call, tree, locked, npm } = job;
  const { paths } = machine;
  const folder = join(paths.packages, locked.install.folder);
  await inDraft(paths, async (draft) => {
    await installTree(call.specs, tree, npm, draft);
    mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
    if (existsSync(folder)) await removeInstall(folder, paths);
    renameSync(draft, folder);
  });
  try {
    // Scripts run in the final folder, since what they build may hold its path.
    if (locked.runsScripts) await runInstallScripts(npm, folder);
    await tryOut();
  } catch (error) {
    await removeInstall(folder, paths);
    throw error;
  }
  const { versions, runsScripts } = locked;
  const files = shippedFiles(folder, Object.keys(versions));
  await finishInstall(folder, { versions, files, node: runsScripts ? stampOf(machine.node) : undefined });
}
