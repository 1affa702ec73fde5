// Some servers keep the user's data in their own package folder, as server-memory does with memory.jsonl. This keeps one
// version of each such file in all the places that the server may run from: its installs, and the folders that it ran
// from before, such as npx's. The group's `data/` has it too, and outlasts them all.
//
// The copies are hard links, so a write in place reaches all of them at once. A server that replaces its file by a rename
// breaks the link. That copy then differs from the one in `data/`, which marks it as the new version.

import {
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  utimesSync,
} from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { sameData } from '../../system/data.ts';
import { systemCodeOf } from '../../system/errors.ts';
import { displayPath } from '../../system/messages.ts';
import { withLock } from '../../system/os/lock.ts';
import { readStoredUnlessDamaged, type StoredFormat, writeStored } from '../../system/stored/format.ts';
import * as is from '../../system/stored/shape.ts';
import { hasPackage, type InstallRecord, installsIn, readRecord, writeRecord } from './record.ts';
import { filesIn, statOf, writtenElsewhere, writtenInCache, writtenInInstall } from './written-files.ts';

/** A package's folder, in one of the places that the server may run from. */
interface Place {
  /** The `node_modules` that holds it. */
  modules: string;
  name: string;
  /** It is one of the group's installs. Another program may empty any other place at any time. */
  isOwn: boolean;
  /** It differs once the package has been fetched again. */
  id: string;
  /** It has had the data before, so a version that is written there comes from the kept one. */
  isJoined: boolean;
  written: ReadonlySet<string>;
}

interface Version {
  file: string;
  stats: Stats;
}

/** The places outside the group that its server has run from. */
interface Origins {
  /** From the group's folder, so that a home can be copied. */
  folders: string[];
  /** The ids of the places that have been given the data. */
  joined: string[];
}

const ORIGINS_FORMAT: StoredFormat<Origins> = {
  version: 1,
  shape: is.object<Origins>({ folders: is.list(is.string), joined: is.list(is.string) }),
  cure: 'Delete it.',
};

export const dataFolder = (group: string): string => join(group, 'data');

export const dataFilesOf = (group: string): string[] => filesIn(dataFolder(group), '');

const originsPath = (group: string): string => join(group, 'origins.json');

const readOrigins = (group: string): Origins =>
  readStoredUnlessDamaged(ORIGINS_FORMAT, originsPath(group)) ?? { folders: [], joined: [] };

export const originsOf = (group: string): string[] =>
  readOrigins(group).folders.map((folder) => resolve(group, folder));

function placesOf(group: string): Place[] {
  const own = installsIn(group).flatMap((root) => {
    const record = readRecord(root);
    return record ? { root, record, isOwn: true } : [];
  });
  const records = own.map(({ record }) => record);
  const names = [...new Set(records.flatMap(({ versions }) => Object.keys(versions)))];
  const { joined } = readOrigins(group);
  const others = originsOf(group).map((root) => ({ root, record: readRecord(root), isOwn: false }));
  return [...own, ...others].flatMap(({ root, record, isOwn }) =>
    names
      .filter((name) => hasPackage(root, name))
      .map((name) => {
        const written = record ? writtenInInstall(root, record) : writtenInCache(root, name, records);
        const modules = join(root, 'node_modules');
        const { ino, birthtimeMs } = statSync(join(modules, name));
        const id = `${ino}-${birthtimeMs}`;
        return { modules, name, isOwn, id, isJoined: isOwn || joined.includes(id), written: new Set(written) };
      }),
  );
}

/** A copy on another file system cannot be a link, so it is known by its size and time. */
const isSame = (one: Stats, other: Stats | undefined): boolean =>
  one.dev === other?.dev
    ? one.ino === other.ino
    : one.size === other?.size && Math.abs(one.mtimeMs - other.mtimeMs) < 1;

const DRAFT = /\.dotmcp-\d+\.tmp$/;

/** Replaces `to` in one step. */
function put({ file, stats }: Version, to: string): void {
  const draft = `${to}.dotmcp-${process.pid}.tmp`;
  mkdirSync(dirname(to), { recursive: true });
  rmSync(draft, { force: true });
  try {
    linkSync(file, draft);
  } catch {
    copyFileSync(file, draft);
    utimesSync(draft, stats.atimeMs / 1000, stats.mtimeMs / 1000);
  }
  renameSync(draft, to);
  // A rename between two links to one file leaves both.
  rmSync(draft, { force: true });
}

function versionAt(file: string): Version | undefined {
  const stats = statOf(file);
  return stats && { file, stats };
}

const sameContent = (one: Version, other: Version): boolean =>
  isSame(one.stats, other.stats) ||
  (one.stats.size === other.stats.size && readFileSync(one.file).equals(readFileSync(other.file)));

/** Saves a version that is about to be replaced by one that did not come from it. */
function saveReplaced(version: Version, path: string, group: string): string {
  const copy = join(group, 'replaced', `${path}.${version.stats.mtime.toISOString().replaceAll(':', '')}`);
  put(version, copy);
  return `${path} was written in two places. One version is in use, and the other is saved as ${displayPath(copy)}.`;
}

/** One file as it is in one place. */
interface Copy {
  place: Place;
  file: string;
  stats: Stats | undefined;
}

/** The version to use, and those that it replaces without having come from them. */
function chooseVersion(
  differing: readonly (Copy & Version)[],
  kept: Version | undefined,
): { winner?: Version; losers: Version[] } {
  const isOlder = ({ stats }: Version): boolean => kept !== undefined && stats.mtimeMs < kept.stats.mtimeMs;
  // A copy on another file system misses the writes in place, and is then merely behind.
  const isBehind = (copy: Copy & Version): boolean =>
    copy.place.isJoined && isOlder(copy) && copy.stats.dev !== kept?.stats.dev;
  const changed = differing.filter((copy) => !isBehind(copy)).sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  const newest = changed.find((copy) => copy.place.isOwn || !isOlder(copy));
  if (!newest) return { winner: kept, losers: changed };
  const comesFromKept = newest.place.isJoined && !isOlder(newest);
  return { winner: newest, losers: kept && !comesFromKept ? [...changed, kept] : changed };
}

/** Brings one file into step, and returns the warnings. `data/` is written last, so the next run makes up for a kill. */
function shareFile(path: string, places: readonly Place[], group: string): string[] {
  const keptFile = join(dataFolder(group), path);
  const kept = versionAt(keptFile);
  const copies = places.map((place): Copy => {
    const file = join(place.modules, path);
    return { place, file, stats: statOf(file) };
  });
  const differing = copies.flatMap(({ place, file, stats }) =>
    stats && place.written.has(path) && !isSame(stats, kept?.stats) ? { place, file, stats } : [],
  );
  if (kept && differing.length === 0 && copies.some(({ place, stats }) => place.isOwn && !stats)) {
    // The server has deleted it, and a journal or a lock file must not come back. The last copy is set aside, in case a
    // person or npm did.
    put(kept, join(group, 'deleted', path));
    for (const { file, place } of copies) if (place.written.has(path)) rmSync(file, { force: true });
    rmSync(keptFile);
    return [];
  }
  const { winner, losers } = chooseVersion(differing, kept);
  if (!winner) return [];
  const warnings = losers
    .filter((loser) => !sameContent(loser, winner))
    .map((loser) => saveReplaced(loser, path, group));
  for (const { file, stats } of [...copies, { file: keptFile, stats: kept?.stats }]) {
    if (!isSame(winner.stats, stats)) put(winner, file);
  }
  return [...new Set(warnings)];
}

function share(group: string): string[] {
  const places = placesOf(group);
  const paths = new Set([...dataFilesOf(group), ...places.flatMap(({ written }) => [...written])]);
  const warnings = [...paths].flatMap((path) => {
    try {
      const having = places.filter(({ name }) => path.startsWith(`${name}/`));
      return DRAFT.test(path) ? [] : shareFile(path, having, group);
    } catch (error) {
      // It was a running server's temporary file.
      if (systemCodeOf(error) === 'ENOENT') return [];
      throw error;
    }
  });
  const origins = readOrigins(group);
  const joined = places.flatMap(({ isOwn, id }) => (isOwn ? [] : id));
  if (!sameData(joined, origins.joined)) writeStored(ORIGINS_FORMAT, originsPath(group), { ...origins, joined });
  return warnings;
}

const withDataLock = <T>(group: string, work: () => T): Promise<T> => withLock(join(group, 'data.lock'), work);

/** Brings the group's data into step everywhere, from now on in `origins` too. Returns the warnings. */
export async function shareData(group: string, origins: readonly string[] = []): Promise<string[]> {
  const isNew = (folder: string): boolean => !originsOf(group).includes(folder);
  const hasData = (): boolean =>
    existsSync(dataFolder(group)) || placesOf(group).some(({ written }) => written.size > 0);
  // Most servers write nothing, and their start should not pay for the lock.
  if (!origins.some(isNew) && !hasData()) return [];
  return withDataLock(group, () => {
    const known = readOrigins(group);
    const added = origins.filter(isNew).map((folder) => relative(group, folder));
    if (added.length > 0)
      writeStored(ORIGINS_FORMAT, originsPath(group), { ...known, folders: [...known.folders, ...added] });
    return share(group);
  });
}

/** Gives a new install the data, and then its record. In the other order, it would seem to have deleted the data. */
export const finishInstall = (install: string, record: InstallRecord): Promise<void> =>
  withDataLock(dirname(install), () => {
    const data = dataFolder(dirname(install));
    for (const path of filesIn(data, ''))
      put(versionAt(join(data, path)) as Version, join(install, 'node_modules', path));
    writeRecord(install, record);
  });

/** Moves an install to `trash`, once its data is safe. Returns the warnings. */
export const retireInstall = (install: string, trash: string): Promise<string[]> =>
  withDataLock(dirname(install), () => {
    const warnings = share(dirname(install));
    const record = readRecord(install);
    const outsidePackage = record ? writtenElsewhere(install, record) : [];
    const saved = join(dirname(install), 'replaced', basename(install));
    for (const path of outsidePackage) put(versionAt(join(install, path)) as Version, join(saved, path));
    if (outsidePackage.length > 0)
      warnings.push(
        `An old install had files that were written outside its server's package folder. They are saved in ${displayPath(saved)}.`,
      );
    renameSync(install, trash);
    return warnings;
  });
