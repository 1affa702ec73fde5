// Finds each target's config file, and that file's record in the ledger.

import { existsSync } from 'node:fs';
import type { Target } from '../generators/target.ts';
import { groupBy } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import { displayPath } from '../system/messages.ts';
import { realTarget } from '../system/os/write-file.ts';
import type { Paths } from '../system/paths.ts';
import { type Ledger, withRecordMoved } from './ledger.ts';
import { readCurrentLedger } from './pending-injection.ts';

export interface LocatedTarget {
  target: Target;
  path: string;
  /** With symlinks followed. */
  realPath: string;
}

/** If the links cannot be followed, reading the file fails too, and that is reported for its tool alone. */
export function realPathOf(path: string): string {
  try {
    return realTarget(path);
  } catch {
    return path;
  }
}

export function locateConfig(target: Target): LocatedTarget {
  const path = target.files.find((each) => existsSync(each)) ?? (target.files[0] as string);
  return { target, path, realPath: realPathOf(path) };
}

/** One for each config that gets the target's entries. Files that are links to each other count as one. */
export function locateConfigs(target: Target): LocatedTarget[] {
  if (target.files.length === 0) return [];
  if (!target.tool.hasSeparateFiles) return [locateConfig(target)];
  const located = target.files.map((file) => locateConfig({ ...target, files: [file] }));
  return [...groupBy(located, ({ realPath }) => realPath).values()].map(([first]) => first);
}

/** Moves a record to the file's present path, if the file was renamed to the tool's other name or is now reached by a link. */
function followingFile(ledger: Ledger, { target, path, realPath }: LocatedTarget): Ledger {
  const isSameFile = (old: string): boolean =>
    realPathOf(old) === realPath || (target.files.includes(old) && !existsSync(old));
  // A link in a repository must not move another file's claims.
  if (target.tool.isInProject && realPath !== path) return ledger;
  let moved = ledger;
  for (const [old, record] of Object.entries(ledger.files)) {
    if (record.tool === target.tool.name && old !== path && isSameFile(old)) moved = withRecordMoved(moved, old, path);
  }
  return moved;
}

/** The ledger, brought up to date with what has happened to these files since it was written. */
export const ledgerFor = (located: readonly LocatedTarget[], paths: Paths): Ledger =>
  located.reduce(followingFile, readCurrentLedger(paths));

/** Two tools can end up with one file, through a symlink or a variable that both read. */
export function checkNotShared(
  { target, path, realPath }: LocatedTarget,
  all: readonly LocatedTarget[],
  ledger: Ledger,
): void {
  // A project's files are fixed, and are no links.
  if (target.tool.isInProject) return;
  const inThisRun = all.find((other) => other.target !== target && other.realPath === realPath)?.target.tool.name;
  const earlier = ledger.files[path]?.tool;
  const other = inThisRun ?? (earlier === target.tool.name ? undefined : earlier);
  if (!other) return;
  const cure = inThisRun
    ? 'leave one out of "dotmcp.tools"'
    : `take the entries of ${other} out first, by applying an empty registry with --tools ${other}`;
  throw new UserError(
    'unsupported-by-tool',
    `${displayPath(path)} is the config of both ${[target.tool.name, other].sort().join(' and ')}, which need different entries. Give each its own file, or ${cure}.`,
  );
}
