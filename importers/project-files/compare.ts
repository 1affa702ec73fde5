// Works out what one tool does with all the entries of one name: the user's, and those in the project's files.

import type { Tool } from '../../generators/tool.ts';
import type { NonEmpty, Table } from '../../system/data.ts';
import type { Variables } from '../../system/machine.ts';
import { harmOfMerge, type MergeHarm } from './merge.ts';
import type { ProjectFile } from './read.ts';
import type { ProjectRules } from './rules.ts';

export interface ProjectEntry {
  name: string;
  file: ProjectFile;
  value: Table;
}

export interface UserEntry {
  file: string;
  value: Table;
  /** dotmcp wrote it. */
  isOurs: boolean;
  /** The tool prefers it to any project's entry. */
  wins?: true;
}

/**
 * What becomes of a project's entry:
 * - `own`: the user has no server of that name.
 * - `shadows`: it is used in place of the user's.
 * - `shadowed`: the user's, or one in another of the project's files, is used in its place.
 * - `merged`: the tool makes one server of it and the user's.
 * - `switches-off`: the user's server is off in this project.
 * - `ignored`: the tool skips it.
 */
export type Relation = 'own' | 'shadows' | 'shadowed' | 'merged' | 'switches-off' | 'ignored';

/** `stops` keeps the tool from starting. */
export type EntryHarm = MergeHarm | { kind: 'stops'; reason: string };

export interface Comparison {
  relation: Relation;
  /** The file whose entry is used in place of this one. */
  shadowedBy?: string;
  /** The server that results is switched off. */
  isOff?: true;
  harm?: EntryHarm;
  /** The tool would not start with the project's entry alone, so renaming the user's is no cure. */
  isInvalidAlone?: boolean;
}

interface Sides {
  tool: Tool;
  rules: ProjectRules;
  user: UserEntry | undefined;
  env: Variables;
}

type Compared = [ProjectEntry, Comparison];

const isOffIn = (tool: Tool, entry: Table): true | undefined => (tool.read(entry).disabled ? true : undefined);

function namesServer(tool: Tool, entry: Table): boolean {
  const { command, url } = tool.read(entry);
  return Boolean(command || url);
}

function compareReplacing({ rules, user }: Sides, entries: readonly ProjectEntry[]): Compared[] {
  const counts = ({ file: { format, isBorrowed }, value }: ProjectEntry): boolean =>
    namesServer(format, value) || Boolean(user && rules.takesLoneSwitch && !isBorrowed && isOffIn(format, value));
  const top = entries.findLast(counts);
  const userWins = user && (user.wins || (rules.prefersUserToBorrowed && top?.file.isBorrowed));
  return entries.map((entry): Compared => {
    if (!counts(entry)) return [entry, { relation: 'ignored' }];
    if (userWins) return [entry, { relation: 'shadowed', shadowedBy: user.file }];
    if (entry !== top) return [entry, { relation: 'shadowed', shadowedBy: top?.file.path }];
    const isOff = isOffIn(entry.file.format, entry.value);
    if (!user) return [entry, { relation: 'own', isOff }];
    return [entry, { relation: isOff ? 'switches-off' : 'shadows', isOff }];
  });
}

function compareMerging(sides: Sides, merge: (under: Table, over: Table) => Table, parts: Table[]): Comparison {
  const { tool, rules, user, env } = sides;
  const project = parts.reduce((under, over) => merge(under, over), {});
  const merged = user ? parts.reduce((under, over) => merge(under, over), user.value) : project;
  const reason = rules.stopsAtEntry?.(merged);
  const isInvalidAlone = rules.stopsAtEntry?.(project) !== undefined;
  if (reason) return { relation: user ? 'merged' : 'own', harm: { kind: 'stops', reason }, isInvalidAlone };
  const isOff = isOffIn(tool, merged);
  if (!user) return namesServer(tool, project) ? { relation: 'own', isOff } : { relation: 'ignored' };
  if (isOff) return { relation: isOffIn(tool, project) ? 'switches-off' : 'merged', isOff, isInvalidAlone };
  return { relation: 'merged', harm: harmOfMerge(tool, { user: user.value, project, merged }, env), isInvalidAlone };
}

/** Of `entries`, the one that wins comes last. Merged ones get one comparison, under that last one. */
export function compareEntries(sides: Sides, entries: NonEmpty<ProjectEntry>): Compared[] {
  const { merge, keptOf } = sides.rules;
  if (!merge) return compareReplacing(sides, entries);
  const parts = entries.map(({ value }) => (keptOf ? keptOf(value) : value)).filter((part) => part !== undefined);
  const comparison: Comparison = parts.length > 0 ? compareMerging(sides, merge, parts) : { relation: 'ignored' };
  return [[entries.at(-1) ?? entries[0], comparison]];
}
