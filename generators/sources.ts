// The registry's command servers, and the token sources of its hosted ones, as `sources.json` holds them.

import { bridgeClientOf, sourceKindOf, sourceNamesOf } from '../registry/oauth.ts';
import { type HostedServer, isHosted, isLazy, type Server } from '../registry/server.ts';
import { sameData } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import type { CommandSettings, Endpoint, ServingSettings, SourceSettings } from '../system/source-list.ts';
import { plainUrlOf } from './route.ts';

export interface DeclaredSource {
  source: SourceSettings;
  /** The server whose fields say how the source logs in. */
  owner: HostedServer;
}

const servingOf = (server: Server): ServingSettings => ({
  filter: server.filter,
  lazy: isLazy(server) || undefined,
  startSeconds: isLazy(server) ? server.startup_timeout : undefined,
  debug: server.debug || undefined,
  folders: server.folders,
});

/** Undefined for a hosted server. */
export function commandOf(server: Server): CommandSettings | undefined {
  const { command, args, env, cwd, locked } = server;
  return command === undefined
    ? undefined
    : { command, args, env, cwd, install: locked?.install, ...servingOf(server) };
}

function endpointOf(server: HostedServer): Endpoint {
  const { url, type, headers } = server;
  return { url, type: type === 'stdio' ? undefined : type, headers, ...servingOf(server) };
}

export function sourceOf(server: HostedServer): SourceSettings {
  const kind = sourceKindOf(server);
  return {
    kind,
    endpoints: [endpointOf(server)],
    token: server.token,
    oauth: kind === 'oauth' ? bridgeClientOf(server) : undefined,
  };
}

/** Adds a server to another server's source. The bridge tells the two apart by `--url` alone. */
function addEndpoint(name: string, source: SourceSettings, server: HostedServer): void {
  const endpoint = endpointOf(server);
  const sameUrl = source.endpoints.find(({ url }) => url === endpoint.url);
  if (sameData(sameUrl, endpoint)) return;
  if (sameUrl || !plainUrlOf(server)) {
    throw new UserError(
      'invalid-registry',
      `${server.location}: ${server.name} shares the token source "${name}" with another server, so it needs a plain URL of its own. Or give it another tokenBridge.`,
    );
  }
  source.endpoints.push(endpoint);
}

/** The sources by name. Where servers share one, its owner is the server of the same name, else the first. */
export function sourcesOf(servers: readonly Server[]): Map<string, DeclaredSource> {
  const uses = servers.filter(isHosted).flatMap((server) => sourceNamesOf(server).map((name) => ({ name, server })));
  const sameNameFirst = uses.toSorted((a, b) => Number(b.name === b.server.name) - Number(a.name === a.server.name));
  const sources = new Map<string, DeclaredSource>();
  for (const { name, server } of sameNameFirst) {
    const known = sources.get(name);
    if (known) addEndpoint(name, known.source, server);
    else sources.set(name, { source: sourceOf(server), owner: server });
  }
  return sources;
}
