// The lock: for each package spec of a registry file, the whole tree that npm resolved it to. It comes from git, so it is
// checked like any outside data before npm sees it.

import { isTable } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import { displayPath } from '../system/messages.ts';
import { readText } from '../system/os/read-file.ts';
import { writeFileSafely } from '../system/os/write-file.ts';
import { parseStored, type StoredFormat, storedText } from '../system/stored/format.ts';
import type { Shape } from '../system/stored/shape.ts';
import * as is from '../system/stored/shape.ts';

/** The fields of package-lock.json that decide what is installed. None of them names a host. */
export interface LockedPackage {
  /** Only for a package that is installed under an alias. */
  name?: string;
  version: string;
  integrity?: string;
  bin?: Record<string, string>;
  hasInstallScript?: boolean;
  hasShrinkwrap?: boolean;
  inBundle?: boolean;
  optional?: boolean;
  peer?: boolean;
  os?: string[];
  cpu?: string[];
  libc?: string[];
  engines?: unknown;
  bundleDependencies?: unknown;
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: unknown;
}

/** By path, such as `node_modules/ajv`. */
export type PackageTree = Record<string, LockedPackage>;

export interface Lock {
  /** By the specs that they were resolved from. Servers with the same specs share one. */
  trees: Record<string, PackageTree>;
}

const NAME = String.raw`(?:@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*`;
const TREE_PATH = new RegExp(`^node_modules/${NAME}(?:/node_modules/${NAME})*$`);

const matching =
  (pattern: RegExp): Shape<string> =>
  (value) =>
    typeof value === 'string' && pattern.test(value) ? undefined : [];

const flag = is.optional(is.boolean);
const texts = is.optional(is.list(is.string));
const textsByName = is.optional(is.record(is.string));

const FIELDS = {
  name: is.optional(matching(new RegExp(`^${NAME}$`))),
  version: matching(/^\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$/),
  integrity: is.optional(matching(/^sha\d+-[\w+/=]+(?: sha\d+-[\w+/=]+)*$/)),
  bin: textsByName,
  hasInstallScript: flag,
  hasShrinkwrap: flag,
  inBundle: flag,
  optional: flag,
  peer: flag,
  os: texts,
  cpu: texts,
  libc: texts,
  engines: is.anything,
  bundleDependencies: is.anything,
  dependencies: textsByName,
  optionalDependencies: textsByName,
  peerDependencies: textsByName,
  peerDependenciesMeta: is.anything,
};

export const LOCKED_FIELDS = Object.keys(FIELDS);

const knownFields = is.object<LockedPackage>(FIELDS);

/**
 * Any other field is refused: npm would follow `resolved` or `link` to anywhere. A bundled package is in its parent's
 * hash.
 */
const lockedPackage: Shape<LockedPackage> = (value) => {
  if (!isTable(value)) return [];
  const unknown = Object.keys(value).find((key) => !Object.hasOwn(FIELDS, key));
  if (unknown) return [unknown];
  return knownFields(value) ?? (value.integrity || value.inBundle ? undefined : ['integrity']);
};

export const TREE_SHAPE: Shape<PackageTree> = (value) => {
  const oddPath = isTable(value) && Object.keys(value).find((path) => !TREE_PATH.test(path));
  return typeof oddPath === 'string' ? [oddPath] : is.record(lockedPackage)(value);
};

export const LOCK_FORMAT: StoredFormat<Lock> = {
  version: 1,
  shape: is.object<Lock>({ trees: is.record(TREE_SHAPE) }),
  cure: 'Restore it from git, or delete it and run `dotmcp lock`.',
  isIndented: true,
};

const LIMIT_MEGABYTES = 100;

/** Undefined where there is no such file. */
export function readLock(path: string): Lock | undefined {
  const text = readText(path, LIMIT_MEGABYTES)?.replace(/^\uFEFF/, '');
  if (text === undefined) return undefined;
  const conflict = text.search(/^<{7}/m);
  if (conflict < 0) return parseStored(LOCK_FORMAT, text, path);
  const line = text.slice(0, conflict).split('\n').length;
  throw new UserError(
    'damaged-state',
    `${displayPath(path)}:${line}: The lock has a merge conflict. Take either side whole, as with \`git checkout --theirs\`, then run \`dotmcp lock\` to add what it lacks.`,
  );
}

export function writeLock(path: string, { trees }: Lock): void {
  const sorted = Object.entries(trees).sort(([a], [b]) => (a < b ? -1 : 1));
  writeFileSafely(path, storedText(LOCK_FORMAT, { trees: Object.fromEntries(sorted) }));
}

export const treePathOf = (name: string): string => `node_modules/${name}`;

export const packageNameAt = (path: string): string => path.split('node_modules/').at(-1) as string;

/** A name with `!` before it excludes that platform. */
const allowsPlatform = (os: readonly string[] = []): boolean =>
  os.includes(process.platform) || os.every((name) => name.startsWith('!') && name !== `!${process.platform}`);

/** Those that this platform installs, each as `name@version`. */
export const packagesWithScripts = (tree: PackageTree): string[] =>
  Object.entries(tree).flatMap(([path, { hasInstallScript, os, version }]) =>
    hasInstallScript && allowsPlatform(os) ? `${packageNameAt(path)}@${version}` : [],
  );
