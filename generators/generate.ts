// From the registry's servers to a Target for each tool.

import { tokenBridgesOf } from '../registry/oauth.ts';
import type { Server } from '../registry/server.ts';
import { toUserError } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import { withFolderRoutesApart } from './folders.ts';
import { bridgeCommandOf } from './launcher.ts';
import { asProjectTargets } from './project-targets.ts';
import { getsEntry, route } from './route.ts';
import { isInternal, type Target } from './target.ts';
import type { Tool } from './tool.ts';

const gets = (tool: Tool, server: Server): boolean => (isInternal(tool) ? tool.gets(server) : getsEntry(tool, server));

/** The servers that go to these tools, and those that share a token source with one of them. */
export function serversFor(tools: readonly Tool[], servers: readonly Server[]): Server[] {
  const chosen = new Set(servers.filter((server) => tools.some((tool) => gets(tool, server))));
  const sourceNames = (server: Server): string[] => [server.name, ...tokenBridgesOf(server)];
  const sources = new Set([...chosen].flatMap(sourceNames));
  const sharesSource = (server: Server): boolean =>
    server.enabled !== false && sourceNames(server).some((name) => sources.has(name));
  return servers.filter((server) => chosen.has(server) || sharesSource(server));
}

/** `bridgeSetting` is the registry's `bridge_command`. */
export function generate(
  servers: readonly Server[],
  tools: readonly Tool[],
  machine: Machine,
  bridgeSetting?: string,
): Target[] {
  const { paths } = machine;
  const context = { paths, bridgeCommand: bridgeCommandOf(paths, bridgeSetting) };
  const targets = tools.map((tool): Target => {
    const files = tool.files(machine);
    if (isInternal(tool)) return { tool, files, routes: tool.routesFor(servers) };
    try {
      const routes = servers.filter((server) => gets(tool, server)).map((server) => route(server, tool, context));
      return withFolderRoutesApart({ tool, files, routes });
    } catch (error) {
      return { tool, files, routes: [], error: toUserError(error) };
    }
  });
  return machine.project ? asProjectTargets(targets) : targets;
}
