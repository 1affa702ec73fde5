// The ledger records which entries and keys in each config are dotmcp's. It holds names and never values. Only what it
// lists is ever removed from a config.

import { normalize } from 'node:path';
import type { DependentEntry, EntryNeeds } from '../generators/route.ts';
import { groupBy, type KeyPath, ownValue, sameData } from '../system/data.ts';
import { abbreviateHome, expandHome, type Paths } from '../system/paths.ts';
import { readStored, type StoredFormat, writeStored } from '../system/stored/format.ts';
import * as is from '../system/stored/shape.ts';
import { projectChoice, readProjectRecord, writeProjectRecord } from './project-record.ts';

/**
 * Says that dotmcp owns one entry. For example, `{ source: 'linear', keys: [['enabled']] }` is a bridge entry for the
 * token source `linear`, whose `enabled` came from the registry and not from the tool's own switch.
 */
export interface Claim extends EntryNeeds {
  /** Of the keys that the tool may also write, those that the registry set. They go when it no longer sets them. */
  keys?: KeyPath[];
  /** Token sources that the entry used before. They are kept until it is certain that the config has been rewritten. */
  earlier?: string[];
  /** The checksum of the entry as dotmcp wrote it, to tell whether it has been edited since. Without one, that is unknown. */
  checksum?: number;
  /** The checksum of the entry as `inject` printed it, which the config may or may not hold by now. */
  printedChecksum?: number;
  /** The entry may hold values from the local file, which `import` must keep out of the registry. */
  local?: true;
}

/** What dotmcp owns in one config file. */
export interface FileRecord {
  tool: string;
  servers: Record<string, Claim>;
  /** Keys outside the entries. */
  settings?: KeyPath[];
  /** Objects that dotmcp added to an existing file, and removes again once they are empty. */
  made?: KeyPath[];
  /** Objects that were empty before dotmcp added to them, with the white space that they had between their braces. */
  blanks?: [path: KeyPath, blank: string][];
  /** The hash of the base that the file was built from. */
  base?: string;
  /** The file is a project's, and holds servers with `folders`. One that dotmcp created goes with its last entry. */
  inProject?: 'created' | 'found';
  imported?: ImportedEntry[];
}

/** A tool's private entry for one project, which the next apply removes, since `server` has taken its place. */
export interface ImportedEntry {
  path: KeyPath;
  folder: string;
  server: string;
  checksum: number;
}

/** The registry's files and the profile. A command that names neither uses those of the last apply. */
export interface RegistryChoice {
  registries: string[];
  profile: string;
}

/** A config that `inject` has printed, and that its caller may or may not have written. See pending-injection.ts. */
export interface PendingInjection {
  run: RegistryChoice;
  tool: string;
  path: string;
  /** The entries by which the file will show that it was written. */
  added: string[];
  removed: string[];
}

export interface Ledger {
  last?: RegistryChoice;
  pendingInjection?: PendingInjection;
  /** By the file's path. */
  files: Record<string, FileRecord>;
}

/** On disk, paths start with `~`, and the pending injection has the key `offer`. */
interface StoredLedger extends Omit<Ledger, 'pendingInjection'> {
  offer?: PendingInjection;
}

const names = is.list(is.string);
const keyPaths = is.optional(is.list(names));

export const CHOICE_SHAPE = is.object<RegistryChoice>({ registries: names, profile: is.string });

export const CLAIM_SHAPE = is.object<Claim>({
  source: is.optional(is.string),
  launcher: is.optional(is.oneOf(true)),
  runner: is.optional(is.oneOf(true)),
  keys: keyPaths,
  earlier: is.optional(names),
  checksum: is.optional(is.number),
  printedChecksum: is.optional(is.number),
  local: is.optional(is.oneOf(true)),
});

export const RECORD_SHAPE = is.object<FileRecord>({
  tool: is.string,
  servers: is.record(CLAIM_SHAPE),
  settings: keyPaths,
  made: keyPaths,
  blanks: is.optional(is.list(is.pair(names, is.string))),
  base: is.optional(is.string),
  inProject: is.optional(is.oneOf('created', 'found')),
  imported: is.optional(
    is.list(is.object<ImportedEntry>({ path: names, folder: is.string, server: is.string, checksum: is.number })),
  ),
});

const LEDGER_FORMAT: StoredFormat<StoredLedger> = {
  version: 1,
  shape: is.object<StoredLedger>({
    last: is.optional(CHOICE_SHAPE),
    offer: is.optional(
      is.object<PendingInjection>({
        run: CHOICE_SHAPE,
        tool: is.string,
        path: is.string,
        added: names,
        removed: names,
      }),
    ),
    files: is.record(RECORD_SHAPE),
  }),
  // It is not rebuilt unasked: without it, an apply could not tell dotmcp's entries from the user's, or know the profile.
  cure: 'Restore it. Or move it away, and run `dotmcp apply` with your registry and profile.',
};

export type MapPath = (path: string) => string;

/** Stored paths start with `~`, so that a home can be moved or copied. */
export const toStoredPath =
  ({ home }: Paths): MapPath =>
  (path) =>
    abbreviateHome(path, home);

export const fromStoredPath =
  ({ home }: Paths): MapPath =>
  (path) =>
    normalize(expandHome(path, home));

export const mapChoicePaths = ({ registries, profile }: RegistryChoice, mapPath: MapPath): RegistryChoice => ({
  registries: registries.map(mapPath),
  profile,
});

const mapLedgerPaths = ({ last, offer, files }: StoredLedger, mapPath: MapPath): StoredLedger => ({
  last: last && mapChoicePaths(last, mapPath),
  offer: offer && { ...offer, run: mapChoicePaths(offer.run, mapPath), path: mapPath(offer.path) },
  files: Object.fromEntries(Object.entries(files).map(([path, record]) => [mapPath(path), record])),
});

export function readLedger(paths: Paths): Ledger {
  if (paths.project) return { last: projectChoice(paths), files: readProjectRecord(paths, paths.project) };
  const stored = readStored(LEDGER_FORMAT, paths.ledger) ?? { files: {} };
  const { offer, ...rest } = mapLedgerPaths(stored, fromStoredPath(paths));
  return { ...rest, pendingInjection: offer };
}

/** Comparing the JSON is many times faster, and is enough unless the order of keys differs. */
export const sameLedger = (a: Ledger, b: Ledger): boolean => JSON.stringify(a) === JSON.stringify(b) || sameData(a, b);

/** The caller holds the apply lock. A ledger that has not changed is not written. */
export function writeLedger(paths: Paths, ledger: Ledger): void {
  const { pendingInjection: offer, ...rest } = ledger;
  if (paths.project) writeProjectRecord(paths, paths.project, ledger.files);
  else if (!sameLedger(ledger, readLedger(paths)))
    writeStored(LEDGER_FORMAT, paths.ledger, mapLedgerPaths({ ...rest, offer }, toStoredPath(paths)));
}

export const claimOn = (record: FileRecord | undefined, name: string): Claim | undefined =>
  record && ownValue(record.servers, name);

export const hasPath = (paths: readonly KeyPath[] | undefined, path: KeyPath): boolean =>
  paths?.some((other) => sameData(other, path)) ?? false;

/** Both lists as one. An empty result is undefined, which keeps it out of the file. */
export function mergePaths(a: readonly KeyPath[] = [], b: readonly KeyPath[] = []): KeyPath[] | undefined {
  const merged = [...a, ...b.filter((path) => !hasPath(a, path))];
  return merged.length > 0 ? merged : undefined;
}

/** A claim that covers an entry in both its old and its next form. */
export function mergeClaims(old: Claim | undefined, next: Claim): Claim {
  const merged = { ...old, ...next };
  const sources = [old, next].flatMap((claim) => [claim?.source ?? [], claim?.earlier ?? []].flat());
  const earlier = [...new Set(sources)].filter((source) => source !== merged.source);
  return {
    ...merged,
    keys: mergePaths(next.keys, old?.keys),
    earlier: earlier.length > 0 ? earlier : undefined,
    // A stale checksum costs a needless warning at worst, and a new one here would cost one more write of the ledger.
    checksum: (old ?? next).checksum,
  };
}

/** Everything that either record claims, so the result holds whether or not the file has been rewritten yet. */
export function mergeRecords(old: FileRecord | undefined, next: FileRecord | undefined): FileRecord | undefined {
  if (!old || !next) return old ?? next;
  const servers = { ...old.servers };
  for (const [name, claim] of Object.entries(next.servers)) servers[name] = mergeClaims(claimOn(old, name), claim);
  return {
    ...next,
    servers,
    settings: mergePaths(next.settings, old.settings),
    made: mergePaths(next.made, old.made),
    base: old.base,
  };
}

/** The ledger with these files' records replaced, or removed where the new one is undefined. */
export function withRecords(
  ledger: Ledger,
  records: Iterable<readonly [path: string, record: FileRecord | undefined]>,
): Ledger {
  const files = { ...ledger.files };
  for (const [path, record] of records) {
    if (record) files[path] = record;
    else delete files[path];
  }
  return { ...ledger, files };
}

/** For a config that has a new path. What the ledger has under that path already is kept too. */
export const withRecordMoved = (ledger: Ledger, from: string, to: string): Ledger =>
  withRecords(ledger, [
    [from, undefined],
    [to, mergeRecords(ledger.files[from], ledger.files[to])],
  ]);

/** The ledger with a claim on each of these entries. A claim that it has already stays as it is. */
export function withClaims(ledger: Ledger, entries: readonly { tool: string; path: string; name: string }[]): Ledger {
  const records = [...groupBy(entries, ({ path }) => path)].map(([path, inFile]) => {
    const record = ledger.files[path] ?? { tool: inFile[0].tool, servers: {} };
    const claims = Object.fromEntries(inFile.map(({ name }) => [name, claimOn(record, name) ?? {}]));
    return [path, { ...record, servers: { ...record.servers, ...claims } }] as const;
  });
  return withRecords(ledger, records);
}

/** Every entry that these records claim. An entry comes once more for each of its earlier token sources. */
export const dependentsIn = (records: Ledger['files']): DependentEntry[] =>
  Object.values(records).flatMap((record) =>
    Object.entries(record.servers).flatMap(([name, { source, runner, launcher, earlier = [] }]) => [
      { name, source, runner, launcher },
      ...earlier.map((each) => ({ name, source: each })),
    ]),
  );
