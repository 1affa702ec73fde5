// dotmcp's "own files" are those that entries depend on: `sources.json` and the launcher. This works out their text.
//
// A run may skip some configs (`--tools`, or a file that cannot be written). Their entries are "stale": they may name a
// server or a URL that the registry no longer has, and what they depend on must stay until they are rewritten.

import { declaresSource } from '../registry/oauth.ts';
import type { Server } from '../registry/server.ts';
import { isEmpty, ownValue, sameData } from '../system/data.ts';
import type { Machine, UserEnvironment } from '../system/machine.ts';
import { bridgeProgram } from '../system/paths.ts';
import { SOURCE_LIST_FORMAT, type SourceList, type SourceSettings } from '../system/source-list.ts';
import { storedText } from '../system/stored/format.ts';
import { cursorInstallFor } from './cursor-mint.ts';
import { launcherPath, renewedLauncher, serverScriptPath } from './launcher.ts';
import { type DependentEntry, plainUrlOf } from './route.ts';
import { commandOf, sourcesOf } from './sources.ts';

export interface OwnFile {
  path: string;
  /** Undefined keeps the file as it is. */
  text: string | undefined;
  mode: number;
}

export interface OwnFilesInput {
  servers: readonly Server[];
  /** The servers that lack a secret or their install. What is stored for one already may work, so it stays. */
  waiting: ReadonlySet<string>;
  /** The entries of every config that dotmcp has written, stale or not. */
  dependents: readonly DependentEntry[];
  stale: readonly DependentEntry[];
  /** `sources.json` as it is now. */
  previous: SourceList;
  previousLauncher: string | undefined;
}

/**
 * A stale entry still has the old `--url`. That endpoint is kept with its headers and filter, unless the login has
 * changed, since the new token must not go to the old URL.
 */
export function withOldEndpoints(source: SourceSettings, previous: SourceSettings | undefined): SourceSettings {
  const loginOf = ({ endpoints, ...login }: SourceSettings): object => login;
  if (!previous || !sameData(loginOf(previous), loginOf(source))) return source;
  const old = previous.endpoints.filter(
    (endpoint) => plainUrlOf(endpoint) && !source.endpoints.some(({ url }) => url === endpoint.url),
  );
  return { ...source, endpoints: [...source.endpoints, ...old] };
}

/** What `find` gives for each name, in the order of the names, so that the file does not depend on the registry's. */
export function sortedByName<T>(names: string[], find: (name: string) => T | undefined): Record<string, T> {
  const found = [...new Set(names)].sort().map((name) => [name, find(name)] as const);
  return Object.fromEntries(found.filter((pair): pair is [string, T] => pair[1] !== undefined));
}

function sourceListFor(input: OwnFilesInput, user: UserEnvironment): SourceList {
  const { servers, waiting, dependents, stale, previous } = input;
  const current = sourcesOf(servers);
  const declared = [...current].filter(([, { owner }]) => declaresSource(owner)).map(([name]) => name);
  const used = dependents.flatMap(({ source }) => source ?? []);
  const usedByStale = new Set(stale.map(({ source }) => source));
  const sources = sortedByName([...declared, ...used], (name) => {
    const [source, old] = [current.get(name)?.source, ownValue(previous.sources, name)];
    if (old && waiting.has(current.get(name)?.owner.name ?? '')) return old;
    return source && usedByStale.has(name) ? withOldEndpoints(source, old) : (source ?? old);
  });
  const commands = new Map(servers.map((server) => [server.name, commandOf(server)]));
  const started = dependents.filter(({ runner, launcher }) => runner || launcher).map(({ name }) => name);
  return {
    sources,
    commands: sortedByName(started, (name) => {
      const old = ownValue(previous.commands, name);
      return old && waiting.has(name) ? old : (commands.get(name) ?? old);
    }),
    cursor: cursorInstallFor(Object.values(sources), previous.cursor, user),
  };
}

/** Every file that the entries depend on. */
export function ownFiles(input: OwnFilesInput, machine: Machine): OwnFile[] {
  const { paths } = machine;
  const list = sourceListFor(input, machine);
  const scripts = input.dependents.filter(({ launcher }) => launcher).map(({ name }) => serverScriptPath(paths, name));
  if (isEmpty({ ...list.sources, ...list.commands }) && scripts.length === 0) return [];
  const launcher = renewedLauncher(input.previousLauncher ?? '', machine.node, bridgeProgram());
  return [
    { path: launcherPath(paths), text: launcher, mode: 0o700 },
    { path: paths.sourceList, text: storedText(SOURCE_LIST_FORMAT, list), mode: 0o600 },
    ...scripts.map((path) => ({ path, text: undefined, mode: 0o700 })),
  ];
}
