// One tool may reach a server natively and another through the bridge. Either can fail alone, so each is examined.

import { allRoutesOf } from '../generators/folders.ts';
import { sourceOf, sourcesOf } from '../generators/sources.ts';
import { isSwitchedOff } from '../generators/target.ts';
import type { Tool } from '../generators/tool.ts';
import { type Intent, intentFor, type LoadedRegistry, userTargets } from '../injectors/intent.ts';
import type { RunCommand } from '../registry/apply-time-commands.ts';
import { declaresSource, sourceNamesOf } from '../registry/oauth.ts';
import { type HostedServer, isHosted, type Server } from '../registry/server.ts';
import { groupBy } from '../system/data.ts';
import type { Machine } from '../system/machine.ts';
import type { SourceSettings } from '../system/source-list.ts';

export interface AccessPath {
  server: Server;
  /** The bridge's token source. Without one, the tools connect by themselves. */
  sourceName: string | undefined;
  /** The registry or the tools' `overrides` switch it off. */
  isOff: boolean;
  /** The tools that take this path. It is set only if other tools take another. */
  reachedBy?: string[];
  /** What the bridge knows of the server, given the server with its apply-time commands resolved. */
  sourceFor(resolved: HostedServer): SourceSettings;
}

const declaredSource = (server: Server): string | undefined =>
  declaresSource(server) ? sourceNamesOf(server)[0] : undefined;

/** Without an intent, each server has the one path that its own fields imply. */
export function accessPathsTo(servers: readonly Server[], intent: Intent | undefined): AccessPath[] {
  const sources = sourcesOf(intent?.servers ?? []);
  const allEntries = (intent ? userTargets(intent) : []).flatMap((target) =>
    allRoutesOf(target).map((route) => ({
      name: route.server.name,
      tool: target.tool.name,
      source: route.needs.source,
      isOff: isSwitchedOff(target.tool, route),
    })),
  );
  const entriesByServer = groupBy(allEntries, ({ name }) => name);
  return servers.flatMap((server) => {
    const path = (sourceName: string | undefined, isOff: boolean, reachedBy?: string[]): AccessPath => ({
      server,
      sourceName,
      isOff,
      reachedBy,
      sourceFor: (resolved) => sources.get(sourceName ?? '')?.source ?? sourceOf(resolved),
    });
    const entries = entriesByServer.get(server.name);
    const running = entries?.filter(({ isOff }) => !isOff) ?? [];
    if (running.length === 0) return path(declaredSource(server), entries !== undefined || server.enabled === false);
    const bySource = groupBy(running, ({ source }) => source);
    return [...bySource].map(([source, group]) =>
      path(source, false, bySource.size > 1 ? group.map(({ tool }) => tool) : undefined),
    );
  });
}

/**
 * One path to a server, even to one that is off: through the bridge if any tool takes that, since only the bridge has a
 * login. It runs no command of a server that has nothing to do with this one.
 */
export async function bestPathTo(
  server: Server,
  loaded: LoadedRegistry,
  tools: readonly Tool[],
  runCommand: RunCommand,
  machine: Machine,
): Promise<AccessPath> {
  const names = sourceNamesOf(server);
  const sharesSource = (other: Server): boolean => sourceNamesOf(other).some((name) => names.includes(name));
  const intent = isHosted(server)
    ? await intentFor({ ...loaded, servers: loaded.servers.filter(sharesSource) }, tools, machine, { runCommand })
    : undefined;
  const paths = accessPathsTo([server], intent);
  const path = paths.find(({ sourceName }) => sourceName !== undefined) ?? (paths[0] as AccessPath);
  return { ...path, isOff: false, reachedBy: undefined };
}
