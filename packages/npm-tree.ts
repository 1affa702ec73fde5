// Has npm resolve specs to a tree, and install exactly a tree.

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mapValues, ownValue, type Table } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import {
  LOCKED_FIELDS,
  type LockedPackage,
  type PackageTree,
  packageNameAt,
  TREE_SHAPE,
  treePathOf,
} from './lock-file.ts';
import type { Npm } from './npm.ts';
import type { PackageSpec } from './package-call.ts';

/** The user's settings choose where packages come from. These must not vary, or a lock would fit one machine only. */
const FIXED_SETTINGS = [
  '--json',
  '--no-audit',
  '--no-fund',
  '--no-global',
  '--no-dry-run',
  '--no-workspaces',
  '--no-legacy-peer-deps',
  '--package-lock',
  '--bin-links',
  '--install-strategy=hoisted',
  '--include=optional',
  '--include=peer',
];

const writeJson = (folder: string, name: string, content: object): void =>
  writeFileSync(join(folder, name), JSON.stringify(content));

const cannotLock = (why: string): UserError =>
  new UserError('command-failed', `${why} Give the server "lock: false" to leave it out of the lock.`);

function lockedFieldsOf(entry: Table, path: string): Table {
  if (entry.resolved || entry.link)
    throw cannotLock(`It depends on ${packageNameAt(path)} from git, a URL or a folder, which a lock cannot hold.`);
  // npm also allows one word where it expects a list.
  const normal = (field: string, value: unknown): unknown => (/^(?:os|cpu|libc)$/.test(field) ? [value].flat() : value);
  const fields = LOCKED_FIELDS.filter((field) => field in entry).map((field) => [field, normal(field, entry[field])]);
  return Object.fromEntries(fields);
}

/**
 * `folder` is an empty one. With `mustBeOnline`, npm gets an empty cache, since it answers from a stale one when the
 * registry cannot be reached.
 */
export async function resolveTree(
  specs: readonly PackageSpec[],
  npm: Npm,
  folder: string,
  mustBeOnline: boolean,
): Promise<PackageTree> {
  writeJson(folder, 'package.json', {});
  const settings = ['--package-lock-only', '--lockfile-version=3', '--omit-lockfile-registry-resolved', '--save'];
  const cache = mustBeOnline ? `--cache=${join(folder, 'cache')}` : '--prefer-online';
  const wanted = specs.map(({ text }) => text);
  await npm(['install', ...FIXED_SETTINGS, ...settings, cache, '--ignore-scripts', '--', ...wanted], folder);
  const { '': _root, ...entries } = JSON.parse(readFileSync(join(folder, 'package-lock.json'), 'utf8')).packages;
  // A package's own shrinkwrap file may list its development tools. npm 11.13 writes an entry with no version for an
  // optional package that the registry lacks.
  const needed = Object.entries<Table>(entries).filter(
    ([, { extraneous, dev, optional, version }]) => !extraneous && !dev && (version || !optional),
  );
  const tree = mapValues(Object.fromEntries(needed), lockedFieldsOf);
  const [path, field] = TREE_SHAPE(tree) ?? [];
  if (path) throw cannotLock(`npm gave no valid ${field ?? 'name'} for ${packageNameAt(path)}.`);
  return tree as unknown as PackageTree;
}

/** Whether Node would find the package `name` from the one at `path`. */
function isInReach(tree: PackageTree, path: string, name: string): boolean {
  const steps = path.split('/node_modules/');
  const parents = steps.map((_, index) => `${steps.slice(0, index + 1).join('/node_modules/')}/`);
  return ['', ...parents].some((parent) => Object.hasOwn(tree, parent + treePathOf(name)));
}

/** `npm install` leaves out an optional package that the registry lacks, and `npm ci` then refuses that very lock. */
function withoutAbsentOptionals(tree: PackageTree): PackageTree {
  return mapValues(tree, (entry, path): LockedPackage => {
    const absent = Object.keys(entry.optionalDependencies ?? {}).filter((name) => !isInReach(tree, path, name));
    if (absent.length === 0) return entry;
    const present = (ranges: Record<string, string> = {}): Record<string, string> =>
      Object.fromEntries(Object.entries(ranges).filter(([name]) => !absent.includes(name)));
    return {
      ...entry,
      dependencies: present(entry.dependencies),
      optionalDependencies: present(entry.optionalDependencies),
    };
  });
}

function libcHere(): string {
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return header.glibcVersionRuntime ? 'glibc' : 'musl';
}

/** npm reports success when an optional package fails to download or has a wrong hash, even this platform's binary. */
function checkPlatformPackages(tree: PackageTree, folder: string): void {
  for (const [path, { os, cpu, libc }] of Object.entries(tree)) {
    const isForHere = os?.includes(process.platform) && cpu?.includes(process.arch);
    if (!isForHere || existsSync(join(folder, path)) || (libc && !libc.includes(libcHere()))) continue;
    throw new UserError(
      'command-failed',
      `npm left out ${packageNameAt(path)}, which this platform needs. Its download failed or did not match the lock, or it needs a newer Node. Check those, and run the command again.`,
    );
  }
}

/** `folder` is an empty one. No install script runs. */
export async function installTree(
  specs: readonly PackageSpec[],
  tree: PackageTree,
  npm: Npm,
  folder: string,
): Promise<void> {
  // Given the range, npm refuses a locked version that is outside it. A tag has no fixed meaning.
  const rangeOf = ({ name, range }: PackageSpec): string | undefined =>
    /^(?:v?\d|[~^<>=])/.test(range) ? range : ownValue(tree, treePathOf(name))?.version;
  const root = { dependencies: Object.fromEntries(specs.map((spec) => [spec.name, rangeOf(spec)])) };
  // An npm that has a policy for scripts runs only those that are listed here. They run only in `runInstallScripts`.
  const withScripts = Object.keys(tree).filter((path) => tree[path]?.hasInstallScript);
  const allowScripts = Object.fromEntries(withScripts.map((path) => [packageNameAt(path), true]));
  writeJson(folder, 'package.json', { ...root, allowScripts });
  writeJson(folder, 'package-lock.json', {
    lockfileVersion: 3,
    packages: { '': root, ...withoutAbsentOptionals(tree) },
  });
  await npm(['ci', ...FIXED_SETTINGS, '--ignore-scripts'], folder);
  checkPlatformPackages(tree, folder);
}

export const runInstallScripts = (npm: Npm, folder: string): Promise<string> =>
  npm(['rebuild', ...FIXED_SETTINGS, '--no-ignore-scripts'], folder);
