// The installs on this machine. Each package spec has a group folder under `paths.packages`:
//
//   notes-mcp-1a2b3c4d/
//     9f8e7d6c5b4a/              an install, named after its tree
//       install.json             its record. It is written last, so an install without one is unfinished.
//     data/                      what the server wrote in its package folder (data.ts)
//     session.9f8e7d6c5b4a.…     one for each runner that needs that install (sessions.ts)

import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder } from '../../system/os/read-file.ts';
import { readStoredUnlessDamaged, type StoredFormat, writeStored } from '../../system/stored/format.ts';
import * as is from '../../system/stored/shape.ts';

/** A Node program, with the time that tells whether it has been upgraded in place. */
export interface NodeStamp {
  path: string;
  modifiedAt: number;
}

export interface InstallRecord {
  /** The versions of the packages that the server's command names. */
  versions: Record<string, string>;
  /** The hash of each file that those packages came with, by its path from `node_modules`. */
  files: Record<string, string>;
  /** The Node under which its install scripts ran. */
  node?: NodeStamp;
}

export const RECORD_FORMAT: StoredFormat<InstallRecord> = {
  version: 1,
  shape: is.object<InstallRecord>({
    versions: is.record(is.string),
    files: is.record(is.string),
    node: is.optional(is.object<NodeStamp>({ path: is.string, modifiedAt: is.number })),
  }),
  cure: '`dotmcp apply` installs it again.',
};

export const recordPath = (install: string): string => join(install, 'install.json');

export const readRecord = (install: string): InstallRecord | undefined =>
  readStoredUnlessDamaged(RECORD_FORMAT, recordPath(install));

export const writeRecord = (install: string, record: InstallRecord): void =>
  writeStored(RECORD_FORMAT, recordPath(install), record);

/** The folders of a group's installs, finished or not. */
export const installsIn = (group: string): string[] =>
  listFolder(group).flatMap(({ name }) => (/^[\da-f]{12}(?:-abi\d+)?$/.test(name) ? join(group, name) : []));

export const hasPackage = (root: string, name: string): boolean =>
  existsSync(join(root, 'node_modules', name, 'package.json'));

export const isInstalled = (install: string, names: readonly string[]): boolean =>
  readRecord(install) !== undefined && names.every((name) => hasPackage(install, name));

export const stampOf = (path: string): NodeStamp => ({
  path,
  modifiedAt: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0,
});

/** The Node that built the install, if it is still there and unchanged. */
export const builderOf = (record: InstallRecord | undefined): string | undefined =>
  record?.node && stampOf(record.node.path).modifiedAt === record.node.modifiedAt ? record.node.path : undefined;
