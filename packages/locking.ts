// Compares the registry with its locks, and gives each locked server the install that it runs from. It only reads.
//
// Each file of the registry has a lock of its own, for all of its servers, whatever this machine selects or overrides. So
// that lock is the same everywhere. The local file's lock holds what this machine needs besides.

import { hash } from 'node:crypto';
import { existsSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { RegistryFiles } from '../registry/local/read.ts';
import { lockPathOf } from '../registry/locate.ts';
import type { Server, ServerLock } from '../registry/server.ts';
import { parseCommand } from '../system/command-line.ts';
import { dataKey, ownValue } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import { displayPath } from '../system/messages.ts';
import { findProgram } from '../system/os/find-program.ts';
import { foldersUpFrom } from '../system/os/repository.ts';
import type { Paths } from '../system/paths.ts';
import { literalText } from '../system/references.ts';
import { builderOf, installsIn, isInstalled, readRecord } from './installed/record.ts';
import { LOCK_FORMAT, type PackageTree, packagesWithScripts, readLock, treePathOf } from './lock-file.ts';
import { isUnlockable, type PackageCall, parsePackageCall } from './package-call.ts';

/** A server that belongs in a lock. */
export interface LockableServer {
  server: Server;
  call: PackageCall;
  /** The name of its tree in the lock. */
  key: string;
  lock: LockState;
}

export interface LockState {
  path: string;
  exists: boolean;
  /** The registry file that it belongs to, as it was read. */
  registry: { path: string; text: string | undefined };
  trees: Map<string, PackageTree>;
  /** The servers that it should hold, those that a later file overrides included. */
  servers: LockableServer[];
}

export interface Locking {
  locks: LockState[];
  /** The servers that this machine gets, by name. */
  lockable: Map<string, LockableServer>;
  /** Why a server that fetches an npm package stays as it is, by its name. */
  unlockable: Map<string, string>;
}

export const NO_LOCKING: Locking = { locks: [], lockable: new Map(), unlockable: new Map() };

export const namesOf = (servers: readonly LockableServer[]): string[] => [
  ...new Set(servers.map(({ server }) => server.name)),
];

const shortHash = (text: string, length: number): string => hash('sha256', text).slice(0, length);

/** One spec may mean different packages in two npm registries. A hash tells those apart without naming either. */
function keyOf({ specs, settings }: PackageCall, { env = {} }: Server): string {
  const inEnv = Object.entries(env).filter(([name]) => /^npm_config_/i.test(name));
  const registries = [...inEnv, ...Object.entries(settings)].flatMap(([name, url]) =>
    /registry$/i.test(name) ? url : [],
  );
  const key = specs
    .map(({ text }) => text)
    .sort()
    .join(' + ');
  return registries.length > 0 ? `${key} (registry ${shortHash(registries.sort().join(' '), 8)})` : key;
}

/** `npx NAME` prefers a program that is installed already. The registry's package of that name may be a stranger's. */
function installedProgram(
  server: Server,
  { specs: [spec], program }: PackageCall,
  machine: Machine,
): string | undefined {
  if (program || !spec || spec.text !== spec.name) return undefined;
  const cwd = literalText(parseCommand(server, machine.home).cwd ?? []);
  const inProject = (cwd ? foldersUpFrom(cwd) : [])
    .flatMap((folder) => [`.bin/${spec.name}`, spec.name].map((path) => join(folder, treePathOf(path))))
    .find((path) => existsSync(path));
  const onPath = spec.name.includes('/') ? undefined : findProgram(spec.name, machine.env);
  if (inProject || !onPath) return inProject;
  try {
    const isGlobal = readlinkSync(onPath).includes('lib/node_modules/');
    return isGlobal && !realpathSync(onPath).includes(`/${treePathOf(spec.name)}/`) ? onPath : undefined;
  } catch {
    // It is not a link, so npm did not put it there.
    return undefined;
  }
}

function readLockState(registry: LockState['registry']): LockState {
  const path = lockPathOf(registry.path);
  const lock = readLock(path);
  return { path, exists: lock !== undefined, registry, trees: new Map(Object.entries(lock?.trees ?? {})), servers: [] };
}

/** A file of the registry that has no lock is left out, unless `locksAll`. */
export function readLocking(files: RegistryFiles, machine: Machine, locksAll = false): Locking {
  const unlockable = new Map<string, string>();
  function enter(server: Server, lockFor: (key: string) => LockState): LockableServer | undefined {
    unlockable.delete(server.name);
    const call = server.lock === false ? undefined : parsePackageCall(server);
    if (!call) return undefined;
    if (isUnlockable(call)) return void unlockable.set(server.name, call.reason);
    const [tool] = Object.entries(server.overrides ?? {}).find(([, keys]) => keys?.command || keys?.args) ?? [];
    // Those keys would replace the runner's own.
    if (tool) return void unlockable.set(server.name, `"overrides.${tool}" changes its command`);
    const key = keyOf(call, server);
    const lock = lockFor(key);
    const installed = lock.trees.has(key) ? undefined : installedProgram(server, call, machine);
    if (installed) return void unlockable.set(server.name, `it runs ${displayPath(installed)}`);
    const lockable = { server, call, key, lock };
    lock.servers.push(lockable);
    return lockable;
  }

  const shared = new Map<string, LockState>();
  for (const layer of files.layers) {
    const lock = readLockState(layer);
    if (!lock.exists && !locksAll) continue;
    shared.set(layer.path, lock);
    for (const server of layer.servers) enter(server, () => lock);
  }
  unlockable.clear();
  const local = readLockState(files.local);
  const sharedKeys = new Map([...shared.values()].map((lock) => [lock, new Set(lock.servers.map(({ key }) => key))]));
  const lockable = new Map<string, LockableServer>();
  for (const server of files.registry.servers) {
    const own = shared.get(server.file);
    if (!own && server.file !== files.local.path) continue;
    const candidates = own ? [own] : [...shared.values()];
    const found = enter(server, (key) => candidates.findLast((lock) => sharedKeys.get(lock)?.has(key)) ?? local);
    if (found) lockable.set(server.name, found);
  }
  return { locks: [...shared.values(), local], lockable, unlockable };
}

/** The keys that no server of the lock's file has any more. */
export function unusedKeys({ trees, servers }: LockState): string[] {
  const used = new Set(servers.map(({ key }) => key));
  return [...trees.keys()].filter((key) => !used.has(key));
}

/** As npx chooses it: the package's only program, or else the one of the package's own name (`npm help exec`). */
export function programOf({ program, specs }: PackageCall, tree: PackageTree): string | undefined {
  if (program) return program;
  const name = specs[0]?.name ?? '';
  const bin = ownValue(tree, treePathOf(name))?.bin ?? {};
  if (new Set(Object.values(bin)).size === 1) return Object.keys(bin)[0];
  return Object.hasOwn(bin, basename(name)) ? basename(name) : undefined;
}

/**
 * Install scripts may build for one Node. Such an install stays in use for as long as that Node does, so that the Node
 * that runs `apply` causes no drift.
 */
function folderOfBuild(group: string, id: string, { paths }: Machine): string {
  const built = installsIn(join(paths.packages, group)).find(
    (folder) => basename(folder).startsWith(`${id}-`) && builderOf(readRecord(folder)),
  );
  return built ? basename(built) : `${id}-abi${process.versions.modules}`;
}

/** Where and how the server runs from this tree. */
export function serverLockFor(
  { server, call, key, lock }: LockableServer,
  tree: PackageTree,
  machine: Machine,
): ServerLock {
  const versions = call.specs.map(({ name }) => [name, ownValue(tree, treePathOf(name))?.version] as const);
  const program = programOf(call, tree);
  if (!program || versions.some(([, version]) => !version)) {
    const message = `${displayPath(lock.path)} is damaged: "${key}" lacks its own package or program. ${LOCK_FORMAT.cure}`;
    throw new UserError('damaged-state', message);
  }
  const group = `${call.specs[0]?.name.replace('@', '').replace('/', '-')}-${shortHash(key, 8)}`;
  const id = shortHash(dataKey([tree, machine.platform, process.arch]), 12);
  const runsScripts = Boolean(server.install_scripts) && packagesWithScripts(tree).length > 0;
  const folder = `${group}/${runsScripts ? folderOfBuild(group, id, machine) : id}`;
  return {
    file: lock.path,
    versions: Object.fromEntries(versions) as ServerLock['versions'],
    runsScripts,
    install: { folder, program, argsFrom: call.argsFrom },
  };
}

export const treeOf = ({ lock, key }: LockableServer): PackageTree | undefined => lock.trees.get(key);

/** The servers, with `locked` set on each that a lock holds. */
export const withLocks = (servers: readonly Server[], { lockable }: Locking, machine: Machine): Server[] =>
  servers.map((server) => {
    const found = lockable.get(server.name);
    const tree = found && treeOf(found);
    return found || server.locked ? { ...server, locked: tree && serverLockFor(found, tree, machine) } : server;
  });

export const isReady = ({ install, versions }: ServerLock, paths: Paths): boolean =>
  isInstalled(join(paths.packages, install.folder), Object.keys(versions));

/** As in `pkg@1.2.0`. */
export const versionsText = ({ versions }: ServerLock): string =>
  Object.entries(versions)
    .map((pair) => pair.join('@'))
    .join(' + ');
