// Plans the changes to dotmcp's own files, for an apply and for an undo. generators/own-files.ts says what they are.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { INTERNAL_TOOLS } from '../generators/index.ts';
import { launcherPath, serverScriptPath } from '../generators/launcher.ts';
import { type OwnFilesInput, ownFiles, sortedByName, withOldEndpoints } from '../generators/own-files.ts';
import type { DependentEntry } from '../generators/route.ts';
import { ownValue, sameData } from '../system/data.ts';
import { hasCode, type UserError } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import { listFolder, readBytes } from '../system/os/read-file.ts';
import type { Paths } from '../system/paths.ts';
import {
  type CommandSettings,
  NO_SOURCES,
  SOURCE_LIST_FORMAT,
  type SourceList,
  type SourceSettings,
} from '../system/source-list.ts';
import { parseStored, storedText } from '../system/stored/format.ts';
import { type Intent, waitingServers } from './intent.ts';
import { dependentsIn, type Ledger } from './ledger.ts';
import { changesText, type FileChange, type LiveFile, modeOf } from './live-file.ts';
import type { LiveNeed } from './live-needs.ts';

export interface OwnFileChange extends FileChange {
  /** What is wrong with the file that this change replaces. */
  damage?: UserError;
}

/**
 * The launcher, a server script of 0.1.0, or the temporary file of a killed apply. Other files in that folder, such as
 * .DS_Store, are left alone.
 */
const SCRIPT_NAME = /^,?[\w-]+(\.dotmcp-\d+\.tmp)?$/;

/** Unlike a tool's config, an own file that is not UTF-8 is no reason to stop: it is about to be written again. */
function readOwnFile(path: string): LiveFile {
  const bytes = readBytes(path);
  return { path, bytes, text: bytes?.toString() };
}

/** A damaged list counts as empty, since all of it comes from the registry. One from a newer dotmcp is refused. */
function parseSourceList(text: string | undefined, paths: Paths): { list: SourceList; damage?: UserError } {
  try {
    return { list: text === undefined ? NO_SOURCES : parseStored(SOURCE_LIST_FORMAT, text, paths.sourceList) };
  } catch (error) {
    if (hasCode(error, 'damaged-state')) return { list: NO_SOURCES, damage: error };
    throw error;
  }
}

/** The command servers in `sources.json`, as it is now or with this text. */
export const storedCommands = (paths: Paths, text = readOwnFile(paths.sourceList).text): SourceList['commands'] =>
  parseSourceList(text, paths).list.commands;

function missingSupportFiles(ledger: Ledger, machine: Machine): FileChange[] {
  const written = new Set(Object.values(ledger.files).map(({ tool }) => tool));
  return INTERNAL_TOOLS.filter(({ name }) => written.has(name))
    .flatMap((tool) => tool.supportFiles(machine))
    .filter(({ path }) => !existsSync(path))
    .map(({ path, text }) => ({ live: readOwnFile(path), after: text }));
}

/** The changes that leave exactly the files that these entries need. */
function changesFor(input: OwnFilesInput, machine: Machine): FileChange[] {
  const { paths } = machine;
  const wanted = ownFiles(input, machine);
  const changes: FileChange[] = wanted.flatMap(({ path, text, mode }) => {
    const live = readOwnFile(path);
    return text === undefined || (live.text === text && modeOf(path) === mode) ? [] : [{ live, after: text, mode }];
  });

  const scripts = listFolder(paths.launchers)
    .filter((entry) => entry.isFile() && SCRIPT_NAME.test(entry.name))
    .map(({ name }) => join(paths.launchers, name));
  const wantedPaths = new Set(wanted.map(({ path }) => path));
  for (const path of [paths.sourceList, ...scripts].filter((each) => !wantedPaths.has(each))) {
    const live = readOwnFile(path);
    if (live.bytes) changes.push({ live, after: undefined, mode: modeOf(path) });
  }
  return changes;
}

/** Whether the change removes a file, a token source, an endpoint or a command server. */
function removesSomething({ live, after }: FileChange, previous: SourceList, paths: Paths): boolean {
  if (after === undefined) return true;
  if (live.path !== paths.sourceList) return false;
  const { sources, commands } = parseSourceList(after, paths).list;
  const hasEndpoint = (name: string, url: string): boolean =>
    Boolean(ownValue(sources, name)?.endpoints.some((endpoint) => endpoint.url === url));
  return (
    Object.keys(previous.commands).some((name) => !Object.hasOwn(commands, name)) ||
    Object.entries(previous.sources).some(([name, { endpoints }]) =>
      endpoints.some(({ url }) => !hasEndpoint(name, url)),
    )
  );
}

/** Whether the own files, with this source list, have what the entry needs. */
function isMet({ name, source, runner, launcher }: DependentEntry, list: SourceList, paths: Paths): boolean {
  if (source !== undefined) return Object.hasOwn(list.sources, source);
  if (runner) return Object.hasOwn(list.commands, name);
  return Boolean(launcher) && existsSync(serverScriptPath(paths, name));
}

export interface OwnFileUsers {
  ledger: Ledger;
  /** The configs that hold the registry's present entries. Every other is stale. */
  upToDate: ReadonlySet<string>;
  /** It reads every config, so it is called only before something is removed. */
  liveNeeds(): LiveNeed[];
}

/** The changes that leave the files that the claimed entries need, and remove none that any other entry runs. */
export function planOwnFiles(intent: Intent, { ledger, upToDate, liveNeeds }: OwnFileUsers): OwnFileChange[] {
  const { servers, machine } = intent;
  const { paths } = machine;
  const { list: previous, damage } = parseSourceList(readOwnFile(paths.sourceList).text, paths);
  const dependents = dependentsIn(ledger.files);
  const stale = dependentsIn(Object.fromEntries(Object.entries(ledger.files).filter(([path]) => !upToDate.has(path))));
  const previousLauncher = readOwnFile(launcherPath(paths)).text;
  const input = { servers, waiting: waitingServers(intent), dependents, stale, previous, previousLauncher };
  let changes = changesFor(input, machine);
  if (changes.some((change) => removesSomething(change, previous, paths))) {
    const live = liveNeeds().filter((need) => isMet(need, previous, paths));
    changes = changesFor({ ...input, dependents: [...dependents, ...live], stale: [...stale, ...live] }, machine);
  }
  return [...changes, ...missingSupportFiles(ledger, machine)].map((change) =>
    change.live.path === paths.sourceList ? { ...change, damage } : change,
  );
}

/** An own file before an apply changed it. Without `text`, it did not exist. */
export interface PastOwnFile {
  path: string;
  text?: string;
  mode?: number;
}

/** The old `sources.json`, plus what it lacks for the entries that outlast the undo. */
function sourceListAfterUndo(
  old: string | undefined,
  needs: readonly LiveNeed[],
  now: SourceList,
  paths: Paths,
): string | undefined {
  const { list: before, damage } = parseSourceList(old, paths);
  const sources = new Map(Object.entries(before.sources));
  const commands = new Map(Object.entries(before.commands));
  for (const { name, source, runner, url } of needs) {
    if (runner && !commands.has(name)) commands.set(name, now.commands[name] as CommandSettings);
    if (source === undefined) continue;
    const [restored, newer] = [sources.get(source), now.sources[source] as SourceSettings];
    const endpoints = newer.endpoints.filter((endpoint) => endpoint.url === url);
    sources.set(source, restored ? withOldEndpoints(restored, { ...newer, endpoints }) : newer);
  }
  const kept = {
    sources: sortedByName([...sources.keys()], (name) => sources.get(name)),
    commands: sortedByName([...commands.keys()], (name) => commands.get(name)),
  };
  if (sameData({ ...before, ...kept }, before)) return damage ? undefined : old;
  return storedText(SOURCE_LIST_FORMAT, { ...kept, cursor: { ...before.cursor, ...now.cursor } });
}

/**
 * Restores the own files, but removes nothing that an entry still needs. An entry outlasts an undo if its config could
 * not be written, or if `inject` or the user has written it since.
 */
export function planOwnFilesUndo(
  past: readonly PastOwnFile[],
  { ledger, liveNeeds }: Omit<OwnFileUsers, 'upToDate'>,
  paths: Paths,
): OwnFileChange[] {
  if (past.length === 0) return [];
  const { list: now } = parseSourceList(readOwnFile(paths.sourceList).text, paths);
  const needs = [...dependentsIn(ledger.files), ...liveNeeds()].filter((need) => isMet(need, now, paths));
  const needed = new Set(needs.filter(({ launcher }) => launcher).map(({ name }) => serverScriptPath(paths, name)));
  if (needs.length > 0) needed.add(launcherPath(paths));
  return past
    .filter(({ path, text }) => text !== undefined || !needed.has(path))
    .map(({ path, text, mode }) => ({
      live: readOwnFile(path),
      after: path === paths.sourceList ? sourceListAfterUndo(text, needs, now, paths) : text,
      mode,
    }))
    .filter(changesText);
}
