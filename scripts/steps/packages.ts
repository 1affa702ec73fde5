// The steps around each apply while a lock exists: lock, install, hand over the servers' data, write, and clean up.

import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import { serversFor } from '../../generators/generate.ts';
import { chooseTools } from '../../generators/index.ts';
import { withApplyLock } from '../../injectors/commit.ts';
import {
  hasLock,
  type Intent,
  type LoadedRegistry,
  type SelectionOptions,
  withServers,
} from '../../injectors/intent.ts';
import { claimOn, readLedger } from '../../injectors/ledger.ts';
import { storedCommands } from '../../injectors/own-files.ts';
import { sourceListsInHistory } from '../../injectors/undo/history.ts';
import { cleanUp } from '../../packages/clean-up.ts';
import { handBackData, leaveInstall, takeOverData } from '../../packages/hand-over.ts';
import { withPackagesLock } from '../../packages/install.ts';
import { dataFilesOf, dataFolder } from '../../packages/installed/data.ts';
import { readRecord } from '../../packages/installed/record.ts';
import { type PackageTree, packagesWithScripts } from '../../packages/lock-file.ts';
import { isReady, type Locking, NO_LOCKING, namesOf, readLocking, withLocks } from '../../packages/locking.ts';
import { AT_ONCE, type Settled, type SettleOptions, settle } from '../../packages/settle.ts';
import { valuesOf } from '../../registry/secrets.ts';
import { isInProfile, type Server } from '../../registry/server.ts';
import { ownValue } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath, errorText, writeMessage } from '../../system/messages.ts';
import { listFolder } from '../../system/os/read-file.ts';
import type { CommandSettings, SourceList } from '../../system/source-list.ts';
import { reportSettled, settledAsJson, withProgress } from '../output/packages.ts';
import { say } from '../output/status.ts';

type Commands = SourceList['commands'];

/** What `lock` and `update` add to a plain apply. */
export interface PackageRun extends Pick<SettleOptions, 'updating' | 'isDryRun' | 'tryOut'> {
  /** Gives every file of the registry a lock. */
  locksAll?: boolean;
  /** Shows the result, and returns what to add to the JSON. */
  report?(settled: Settled): object | undefined;
}

const exclusively = <T>({ paths }: Machine, work: () => Promise<T>): Promise<T> =>
  withPackagesLock(
    paths,
    (owner) => writeMessage(`Waiting for another dotmcp (process ${owner}) to finish installing.`),
    work,
  );

/**
 * A package that needs its install scripts works under npx, so it is not locked without them if it then fails to start.
 */
export async function checkStartsWithoutScripts(server: Server, tree: PackageTree, machine: Machine): Promise<void> {
  const skipped = packagesWithScripts(tree);
  if (skipped.length === 0 || server.install_scripts !== undefined) return;
  const { offered, error: cause } = await (await import('./try-server.ts')).tryServer(server, machine);
  if (offered || cause?.code !== 'server-failed') return;
  throw new UserError(
    'cannot-start',
    `It did not start without the install scripts of ${skipped.join(', ')}. Give it "install_scripts: true" to run them, or false to lock it all the same.\n${cause.message}`,
    { cause },
  );
}

interface Installed {
  locking: Locking;
  settled: Settled;
  json: object;
}

async function lockAndInstall(
  loaded: LoadedRegistry,
  selected: readonly Server[],
  run: PackageRun,
  machine: Machine,
): Promise<Installed> {
  // The locks are read again, since another dotmcp may have written them while this one waited.
  const locking = run.locksAll || hasLock(loaded) ? readLocking(loaded.files, machine, run.locksAll) : NO_LOCKING;
  const mayPrompt = [...locking.lockable.values()].some(({ server }) =>
    valuesOf(server).some(({ parts }) => parts.some(({ kind }) => kind === 'command')),
  );
  const options = {
    tryOut: (server: Server, tree: PackageTree) => checkStartsWithoutScripts(server, tree, machine),
    ...run,
    selected: new Set(selected.map(({ name }) => name)),
  };
  const settled = await withProgress(mayPrompt, (onProgress) => settle(locking, { ...options, onProgress }, machine));
  const reported = run.report?.(settled);
  reportSettled(settled, locking, Boolean(run.locksAll));
  return { locking, settled, json: { ...settledAsJson(settled, locking), ...reported } };
}

async function removeUnusedInstalls(servers: readonly Server[], { paths }: Machine): Promise<void> {
  await withApplyLock(paths, async () => {
    const lists = [storedCommands(paths), ...sourceListsInHistory(paths).map((text) => storedCommands(paths, text))];
    const stored = lists.flatMap((commands) => Object.values(commands).flatMap(({ install }) => install?.folder ?? []));
    const wanted = servers.flatMap(({ locked }) => locked?.install.folder ?? []);
    say('warning', await cleanUp(new Set([...stored, ...wanted]), paths));
  });
}

/** For each server that ran from an install `before` and no longer does. `commandOf` gives what it runs now. */
async function handBack(
  before: Commands,
  commandOf: (name: string) => Partial<CommandSettings> | undefined,
  machine: Machine,
): Promise<void> {
  const now = storedCommands(machine.paths);
  const records = Object.values(readLedger(machine.paths).files);
  const inUse = new Set(Object.values(now).map(({ install }) => install?.folder));
  for (const [name, { install }] of Object.entries(before)) {
    const successor = ownValue(now, name)?.install;
    if (!install || successor?.folder === install.folder) continue;
    const hasEntry = records.some((record) => claimOn(record, name));
    if (successor || (!hasEntry && inUse.has(install.folder)))
      say('warning', await leaveInstall(install, machine.paths));
    else say('note', await handBackData(name, hasEntry ? commandOf(name) : undefined, install, machine));
  }
}

/** Returns the names of the servers that must keep their entries, since their install or their data is not ready. */
async function takeOver(
  servers: readonly Server[],
  running: Commands,
  settled: Settled,
  machine: Machine,
): Promise<Set<string>> {
  const withErrors = new Set(settled.outcomes.flatMap(({ error, servers }) => (error ? namesOf(servers) : [])));
  const failed = new Set<string>();
  await pLimit(AT_ONCE).map(servers, async (server) => {
    const { name, locked } = server;
    const previous = ownValue(running, name)?.install;
    if (locked ? !isReady(locked, machine.paths) : previous && withErrors.has(name)) failed.add(name);
    if (!locked || failed.has(name)) return;
    try {
      say('warning', await takeOverData(server, locked.install, previous, machine));
    } catch (error) {
      say('error', [`${name} stays as it is, since its data could not be carried over. ${errorText(error)}`]);
      process.exitCode = 1;
      failed.add(name);
    }
  });
  return failed;
}

/** `write` gets the intent as the locks have it by then, and what to add to the JSON. */
export function installAndWrite(
  intent: Intent,
  run: PackageRun,
  write: (intent: Intent, json?: object) => Promise<void>,
): Promise<void> {
  const { loaded, machine } = intent;
  const { paths } = machine;
  return exclusively(machine, async () => {
    const before = storedCommands(paths);
    const hasRun = ({ install }: CommandSettings): boolean =>
      Boolean(install && readRecord(join(paths.packages, install.folder)));
    const running = Object.fromEntries(Object.entries(before).filter(([, command]) => hasRun(command)));

    const { locking, settled, json } = await lockAndInstall(loaded, intent.servers, run, machine);
    const servers = withLocks(intent.servers, locking, machine);
    const failedInstalls = await takeOver(servers, running, settled, machine);
    await write({ ...withServers(intent, servers), failedInstalls }, locking === NO_LOCKING ? undefined : json);
    await handBack(running, (name) => servers.find((server) => server.name === name), machine);
    await removeUnusedInstalls(withLocks(loaded.servers, locking, machine), machine);
  });
}

/** Locks and installs, and changes no tool. Returns what to add to the JSON. */
export function followRegistry(
  loaded: LoadedRegistry,
  options: SelectionOptions,
  machine: Machine,
  run: PackageRun = {},
): Promise<object> {
  const inProfile = loaded.servers.filter((server) => isInProfile(server, loaded.choice.profile));
  const given = serversFor(chooseTools(options.tools, loaded.settings, machine), inProfile);
  const selected = run.isDryRun ? given.filter(({ name }) => run.updating?.has(name)) : given;
  return exclusively(machine, async () => {
    const { locking, json } = await lockAndInstall(loaded, selected, run, machine);
    await removeUnusedInstalls(withLocks(loaded.servers, locking, machine), machine);
    return json;
  });
}

/**
 * For `eject`, once the entries run npx again. It gives each of `servers` its data, and returns false if some of that is
 * still only in dotmcp's folder. The data of any other package is named, since that folder is about to be deleted.
 */
export const handBackAll = (servers: readonly Server[], machine: Machine): Promise<boolean> =>
  exclusively(machine, async () => {
    const byGroup = new Map(servers.map((server) => [dirname(server.locked?.install.folder ?? ''), server]));
    let isComplete = true;
    for (const { name: group } of listFolder(machine.paths.packages).filter((entry) => entry.isDirectory())) {
      const server = byGroup.get(group);
      const folder = join(machine.paths.packages, group);
      if (server?.locked) {
        const warnings = await handBackData(server.name, server, server.locked.install, machine);
        say('warning', warnings);
        isComplete &&= warnings.length === 0;
      } else if (dataFilesOf(folder).length > 0) {
        say('warning', [
          `${displayPath(dataFolder(folder))} holds the files of a server that no tool gets. Copy what you need.`,
        ]);
      }
    }
    return isComplete;
  });

/** Runs an undo, and gives each server that goes back to npx or to another install its data. */
export const undoWithData = <T>(machine: Machine, undo: () => Promise<T>): Promise<T> =>
  exclusively(machine, async () => {
    const before = storedCommands(machine.paths);
    const result = await undo();
    await handBack(before, (name) => ownValue(storedCommands(machine.paths), name) ?? before[name], machine);
    return result;
  });
