// Tells the files that a server wrote in its package folder from those that the package came with.

import { hash } from 'node:crypto';
import { closeSync, lstatSync, openSync, readFileSync, readSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { ownValue, parseTable, tableOf } from '../../system/data.ts';
import { listFolder, readBytes } from '../../system/os/read-file.ts';
import { type InstallRecord, recordPath } from './record.ts';

/** What npm, pnpm and bun write at the end of an install. */
const WRITTEN_LAST = ['node_modules/.bin', 'node_modules/.package-lock.json', 'node_modules/.modules.yaml', 'bun.lock'];

/** A global install has none of those, and is taken to have ended this long after it began. */
const LONGEST_INSTALL_MS = 60_000;

const CODE = /\.(?:[cm]?js|node|wasm)$|\/package\.json$/;

/** Those of a script, and of the executables of Linux, macOS and Windows. */
const PROGRAM_STARTS = ['#!', '\x7fELF', '\xcf\xfa\xed\xfe', '\xca\xfe\xba\xbe', 'MZ'];
const HEAD_BYTES = 128;

export const statOf = (path: string): Stats | undefined => lstatSync(path, { throwIfNoEntry: false });

/**
 * The regular files in `folder/path`, by their paths from `folder`. By default, other packages inside it are left out.
 */
export function filesIn(folder: string, path: string, leftOut = 'node_modules'): string[] {
  return listFolder(join(folder, path)).flatMap((entry) => {
    const inner = path ? `${path}/${entry.name}` : entry.name;
    if (entry.isDirectory()) return entry.name === leftOut ? [] : filesIn(folder, inner, leftOut);
    return entry.isFile() ? inner : [];
  });
}

const hashOf = (path: string): string => hash('sha256', readFileSync(path), 'base64url').slice(0, 16);

/** The `files` of a new install's record. */
export function shippedFiles(install: string, names: readonly string[]): InstallRecord['files'] {
  const modules = join(install, 'node_modules');
  const paths = names.flatMap((name) => filesIn(modules, name));
  return Object.fromEntries(paths.map((path) => [path, hashOf(join(modules, path))]));
}

/** The first bytes of a file, one character for each. */
export function headOf(path: string): string {
  const head = Buffer.alloc(HEAD_BYTES);
  const descriptor = openSync(path, 'r');
  try {
    return head.toString('latin1', 0, readSync(descriptor, head));
  } finally {
    closeSync(descriptor);
  }
}

/** A program that a server downloads belongs to one version of it, so it is not data. */
const isProgram = (path: string, { mode }: Stats): boolean =>
  (mode & 0o111) !== 0 && PROGRAM_STARTS.some((start) => headOf(path).startsWith(start));

/** In an install of dotmcp's, by their paths from `node_modules`. */
export function writtenInInstall(install: string, { versions, files }: InstallRecord): string[] {
  const modules = join(install, 'node_modules');
  const installedAt = statOf(recordPath(install))?.mtimeMs ?? 0;
  return Object.keys(versions)
    .flatMap((name) => filesIn(modules, name))
    .filter((path) => {
      const shipped = ownValue(files, path);
      const stats = shipped && CODE.test(path) ? undefined : statOf(join(modules, path));
      if (!stats) return false;
      const isTouched = stats.ctimeMs >= installedAt || stats.nlink > 1;
      return (
        (!shipped || (isTouched && hashOf(join(modules, path)) !== shipped)) && !isProgram(join(modules, path), stats)
      );
    });
}

/**
 * In a folder of npx, bunx or pnpm, which keep no list of files. There, a file counts if it is newer than the install, or
 * if one of the `records` shows that this version does not come with it.
 */
export function writtenInCache(root: string, name: string, records: readonly InstallRecord[]): string[] {
  const modules = join(root, 'node_modules');
  const manifest = parseTable(readBytes(join(modules, name, 'package.json'))?.toString() ?? '') ?? {};
  const times = WRITTEN_LAST.flatMap((path) => statOf(join(root, path))?.mtimeMs ?? []);
  const unpackedAt = statOf(join(modules, name, 'package.json'))?.mtimeMs ?? 0;
  const installedAt = times.length > 0 ? Math.max(...times) : unpackedAt + LONGEST_INSTALL_MS;
  const hasScript = Object.keys(tableOf(manifest.scripts)).some((script) => /^(?:pre|post)?install$/.test(script));
  const sameVersion = hasScript ? undefined : records.find(({ versions }) => versions[name] === manifest.version);
  return filesIn(modules, name).filter((path) => {
    const isShipped = sameVersion ? Object.hasOwn(sameVersion.files, path) : true;
    const stats = isShipped && CODE.test(path) ? undefined : statOf(join(modules, path));
    return stats && (!isShipped || stats.mtimeMs > installedAt) && !isProgram(join(modules, path), stats);
  });
}

/**
 * What was written since the install anywhere else in it, as in a dependency's folder. It is slow, since it looks at
 * every file.
 */
export function writtenElsewhere(install: string, { versions }: InstallRecord): string[] {
  const installedAt = statOf(recordPath(install))?.mtimeMs ?? 0;
  const isInOwnPackage = (path: string): boolean =>
    Object.keys(versions).some((name) => path.startsWith(`node_modules/${name}/`)) &&
    path.lastIndexOf('node_modules/') === 0;
  return filesIn(install, '', '.cache').filter((path) => {
    const stats = CODE.test(`/${path}`) || isInOwnPackage(path) ? undefined : statOf(join(install, path));
    return stats && stats.mtimeMs > installedAt && !isProgram(join(install, path), stats);
  });
}
