// Moves a server's data along when it starts to run from somewhere else: from npx to an install, from one spec's install
// to another's, or back to npx.

import { dirname, join } from 'node:path';
import type { Machine } from '../system/machine.ts';
import { displayPath } from '../system/messages.ts';
import type { Paths } from '../system/paths.ts';
import type { CommandSettings, InstalledProgram } from '../system/source-list.ts';
import { cacheFoldersOf, fillCache } from './caches.ts';
import { dataFilesOf, dataFolder, shareData } from './installed/data.ts';
import { hasPackage } from './installed/record.ts';
import { npmFor } from './npm.ts';
import { isUnlockable, type PackageCall, parsePackageCall } from './package-call.ts';

const groupOf = ({ folder }: InstalledProgram, paths: Paths): string => join(paths.packages, dirname(folder));

function callOf(server: Partial<CommandSettings>): PackageCall | undefined {
  const call = parsePackageCall(server);
  return call && !isUnlockable(call) ? call : undefined;
}

/** Saves what a server last wrote in `install`, so that its other installs have it. Returns the warnings. */
export const leaveInstall = (install: InstalledProgram, paths: Paths): Promise<string[]> =>
  shareData(groupOf(install, paths));

/** Gives a server that is about to run from `install` the data from where it ran before. Returns the warnings. */
export async function takeOverData(
  server: Partial<CommandSettings>,
  install: InstalledProgram,
  previous: InstalledProgram | undefined,
  machine: Machine,
): Promise<string[]> {
  const { paths } = machine;
  const group = groupOf(install, paths);
  if (previous && groupOf(previous, paths) === group) return previous.folder === install.folder ? [] : shareData(group);
  const call = callOf(server) as PackageCall;
  if (!previous) return shareData(group, await cacheFoldersOf(call, await npmFor(server, call, machine), machine));
  const warnings = await leaveInstall(previous, paths);
  return [...warnings, ...(await shareData(group, [join(paths.packages, previous.folder)]))];
}

/**
 * Puts the data of a server that ran from `install` where its own command will look for it. `server` is that command, or
 * undefined for a server that is gone. Returns what the user should know.
 */
export async function handBackData(
  name: string,
  server: Partial<CommandSettings> | undefined,
  install: InstalledProgram,
  machine: Machine,
): Promise<string[]> {
  const group = groupOf(install, machine.paths);
  const warnings = await shareData(group);
  const files = dataFilesOf(group);
  if (files.length === 0) return warnings;
  const kept = `The files that ${name} wrote in its package folder are kept in ${displayPath(dataFolder(group))}.`;
  const call = server && callOf(server);
  const packageName = call?.specs.find((spec) => files.some((path) => path.startsWith(`${spec.name}/`)))?.name;
  if (!server || !call || !packageName) return [...warnings, kept];

  const npm = await npmFor(server, call, machine);
  // With no network, the folder that is there already will do.
  await fillCache(server, call, machine).catch(() => {});
  const folders = await cacheFoldersOf(call, npm, machine);
  warnings.push(...(await shareData(group, folders)));
  if (folders.some((folder) => hasPackage(folder, packageName))) return warnings;
  return [
    ...warnings,
    `${kept} It will not see them until you lock it again, or copy them into the folder that ${server.command} fetches.`,
  ];
}
