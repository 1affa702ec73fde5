// Finds the servers that have only changed their name since the last apply, as git finds a renamed file. That is how a
// rename reaches a second machine, and how one that was made in an editor is noticed.

import type { Route } from '../generators/route.ts';
import { commandOf, sourcesOf } from '../generators/sources.ts';
import { entryFor, isInternal, type Target } from '../generators/target.ts';
import type { Tool } from '../generators/tool.ts';
import type { Server } from '../registry/server.ts';
import { dataKey, groupBy, ownValue, sameData } from '../system/data.ts';
import type { Paths } from '../system/paths.ts';
import { NO_SOURCES, SOURCE_LIST_FORMAT } from '../system/source-list.ts';
import { readStoredUnlessDamaged } from '../system/stored/format.ts';
import { checksumOf } from './entries.ts';
import { type Claim, claimOn, type RegistryChoice, readLedger } from './ledger.ts';

/** Each renamed server's old name, by its new one. */
export type FormerNames = ReadonlyMap<string, string>;

export interface RenameSearch {
  choice: RegistryChoice;
  /** The whole registry. A server of another profile has not been renamed. */
  declared: readonly Server[];
  /** Those that the targets get. */
  servers: readonly Server[];
  targets: readonly Target[];
}

/** One config's entries that are about to go, and those that are about to come. */
interface ConfigChange {
  tool: Tool;
  going: [name: string, claim: Claim][];
  coming: Route[];
}

/** An entry of the runner or the bridge holds little but a name, so its definition is the one in `sources.json`. */
function sameDefinitions(changes: ConfigChange[], servers: readonly Server[], paths: Paths): [string, string][] {
  const previous = readStoredUnlessDamaged(SOURCE_LIST_FORMAT, paths.sourceList) ?? NO_SOURCES;
  const sources = sourcesOf(servers);
  const oldDefinition = ([name, { runner, source, checksum }]: [string, Claim]): unknown => {
    if (source !== undefined) return ownValue(previous.sources, source);
    return runner ? ownValue(previous.commands, name) : checksum;
  };
  const newDefinition = (tool: Tool, route: Route): unknown => {
    if (route.needs.source !== undefined) return sources.get(route.needs.source)?.source;
    return route.needs.runner ? commandOf(route.server) : checksumOf(tool, entryFor(tool, tool, route));
  };
  return changes.flatMap(({ tool, going, coming }) => {
    const old = groupBy(going, (each) => dataKey(oldDefinition(each)));
    // Where several servers are alike, which became which is unknown.
    return [...groupBy(coming, (route) => dataKey(newDefinition(tool, route)))].flatMap(([key, routes]) => {
      const alike = old.get(key);
      return routes.length === 1 && alike?.length === 1
        ? [[routes[0].server.name, alike[0][0]] as [string, string]]
        : [];
    });
  });
}

export function findRenames({ choice, declared, servers, targets }: RenameSearch, paths: Paths): FormerNames {
  const { last, files } = readLedger(paths);
  // Two registries may well have one server under two names, each with its own account.
  if (!sameData(last, choice)) return new Map();
  const names = new Set(declared.map(({ name }) => name));
  const changes = Object.values(files).flatMap((record): ConfigChange[] => {
    const target = targets.find(({ tool }) => tool.name === record.tool && !isInternal(tool));
    const going = Object.entries(record.servers).filter(([name]) => !names.has(name));
    const coming = target?.routes.filter(({ server }) => !claimOn(record, server.name)) ?? [];
    return target && going.length > 0 && coming.length > 0 ? [{ tool: target.tool, going, coming }] : [];
  });
  return new Map(changes.length > 0 ? sameDefinitions(changes, servers, paths) : []);
}
