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
  utimesSync,
} from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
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
  written: ReadonlySet<string>;
}

interface Version {
  file: string;
  stats: Stats;
}

export const ORIGINS_FORMAT: StoredFormat<{ folders: string[] }> = {
  version: 1,
  shape: is.object({ folders: is.list(is.string) }),
  cure: 'Delete it.',
};

export const dataFolder = (group: string): string => join(group, 'data');

export const dataFilesOf = (group: string): string[] => filesIn(dataFolder(group), '');

const originsPath = (group: string): string => join(group, 'origins.json');

/** The folders outside the group that its server has run from. They are stored as relative paths, so that a home can be copied. */
export const originsOf = (group: string): string[] =>
  readStoredUnlessDamaged(ORIGINS_FORMAT, originsPath(group))?.folders.map((folder) => resolve(group, folder)) ?? [];

function placesOf(group: string): Place[] {
  const own = installsIn(group).flatMap((root) => {
    const record = readRecord(root);
    return record ? { root, record, isOwn: true } : [];
  });
  const records = own.map(({ record }) => record);
  const names = [...new Set(records.flatMap(({ versions }) => Object.keys(versions)))];
  const others = originsOf(group).map((root) => ({ root, record: readRecord(root), isOwn: false }));
  return [...own, ...others].flatMap(({ root, record, isOwn }) =>
    names
      .filter((name) => hasPackage(root, name))
      .map((name) => {
        const written = record ? writtenInInstall(root, record) : writtenInCache(root, name, records);
        return { modules: join(root, 'node_modules'), name, isOwn, written: new Set(written) };
      }),
  );
}

/** A copy on another file system cannot be a link, so it is known by its size and time. */
const isSame = (one: Stats, other: Stats | undefined): boolean =>
  one.dev === other?.dev
    ? one.ino === other.ino
    : one.size === other?.size && Math.abs(one.mtimeMs - other.mtimeMs) < 1;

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
  return `${path} was changed in two places at once. One version is in use, and the other is saved as ${displayPath(copy)}.`;
}

/** Brings one file into step, and returns the warnings. `data/` is written last, so a kill is made good by the next run. */
function shareFile(path: string, places: readonly Place[], group: string, hasNewOrigins: boolean): string[] {
  const keptFile = join(dataFolder(group), path);
  const kept = versionAt(keptFile);
  const copies = places.map((place) => ({
    place,
    file: join(place.modules, path),
    stats: statOf(join(place.modules, path)),
  }));
  const differing = copies.flatMap(({ place, file, stats }) =>
    stats && place.written.has(path) && !isSame(stats, kept?.stats) ? { file, stats, isOwn: place.isOwn } : [],
  );
  const isOlder = ({ stats }: Version): boolean => kept !== undefined && stats.mtimeMs < kept.stats.mtimeMs;
  const changed = differing
    .filter((copy) => copy.isOwn || !isOlder(copy))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);

  if (changed.length === 0 && copies.some(({ place, stats }) => place.isOwn && !stats)) {
    // The server has deleted it. A journal or a lock file must not come back. The last copy is set aside, in
    // case it was a person or npm that did.
    if (kept) put(kept, join(group, 'deleted', path));
    for (const { file, place } of copies) if (place.written.has(path)) rmSync(file, { force: true });
    rmSync(keptFile, { force: true });
    return [];
  }
  const newest = changed[0] ?? kept;
  if (!newest) return [];
  // An older copy that is not a link is merely behind, unless this is the first time that it is seen.
  const isRival = (copy: Version): boolean => hasNewOrigins || copy.stats.dev === kept?.stats.dev;
  const rivals = [
    ...differing.filter((copy) => changed.includes(copy) || isRival(copy)),
    ...(kept && isOlder(newest) ? [kept] : []),
  ];
  const warnings = rivals
    .filter((rival) => !sameContent(rival, newest))
    .map((rival) => saveReplaced(rival, path, group));
  for (const { file, stats } of [...copies, { file: keptFile, stats: kept?.stats }]) {
    if (!isSame(newest.stats, stats)) put(newest, file);
  }
  return [...new Set(warnings)];
}

function share(group: string, hasNewOrigins: boolean): string[] {
  const places = placesOf(group);
  const paths = new Set([...dataFilesOf(group), ...places.flatMap(({ written }) => [...written])]);
  return [...paths]
    .filter((path) => !/\.dotmcp-\d+\.tmp$/.test(path))
    .flatMap((path) => {
      const having = places.filter(({ name }) => path.startsWith(`${name}/`));
      return shareFile(path, having, group, hasNewOrigins);
    });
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
    const added = origins.filter(isNew);
    const folders = [...originsOf(group), ...added].map((folder) => relative(group, folder));
    if (added.length > 0) writeStored(ORIGINS_FORMAT, originsPath(group), { folders });
    return share(group, added.length > 0);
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
    const warnings = share(dirname(install), false);
    const record = readRecord(install);
    const strays = record ? writtenElsewhere(install, record) : [];
    const saved = join(dirname(install), 'replaced', basename(install));
    for (const path of strays) put(versionAt(join(install, path)) as Version, join(saved, path));
    if (strays.length > 0)
      warnings.push(
        `An old install had files that were written outside its server's package folder. They are saved in ${displayPath(saved)}.`,
      );
    renameSync(install, trash);
    return warnings;
  });
