// A server of the registry: how it is named and found, and which profiles and tools get it.

import { UserError } from '../system/errors.ts';
import type { InstalledProgram } from '../system/source-list.ts';
import { nearest } from '../system/text/suggest.ts';
import type { ServerFields } from './schema.ts';

/** What a lock says of a server. */
export interface ServerLock {
  /** The lock's path. */
  file: string;
  /** The versions of the packages that the server's command names. */
  versions: Record<string, string>;
  /** Its tree has install scripts, and the server allows them. */
  runsScripts: boolean;
  install: InstalledProgram;
}

export interface Server extends ServerFields {
  /** The registry file that declares it. */
  file: string;
  /** `file:line:column`, for messages. */
  location: string;
  /** The local file adds it, or changes more of it than `enabled`. */
  hasLocalValues?: true;
  /** Set once the locks are read, if one holds the server. */
  locked?: ServerLock;
}

/** A server that is reached at a URL. Any other is started by its `command`. */
export type HostedServer = Server & { url: string };

/** What the registry says of the server, without what dotmcp has worked out about it. */
export const fieldsOf = <T extends Partial<Server>>({
  file,
  location,
  hasLocalValues,
  locked,
  ...fields
}: T): Omit<T, Exclude<keyof Server, keyof ServerFields>> => fields;

export const isHosted = (server: Server): server is HostedServer => server.url !== undefined;

export const isLazy = (server: Server): boolean => server.lazy ?? server.locked !== undefined;

export const DEFAULT_PROFILE = 'personal';

/** Names with the same key are the same server: Pi confuses `a-b` with `a_b`, and macOS confuses files `A` and `a`. */
export const nameKey = (name: string): string => name.toLowerCase().replaceAll('-', '_');

export const serversByNameKey = (servers: readonly Server[]): Map<string, Server> =>
  new Map(servers.map((server) => [nameKey(server.name), server]));

/** The servers that the user named, each once. An unknown name is an error. */
export function findServers(names: readonly string[], servers: readonly Server[]): Server[] {
  const known = serversByNameKey(servers);
  const found = names.map((name) => {
    const server = known.get(nameKey(name));
    if (server) return server;
    const meant = nearest(
      name,
      servers.map((each) => each.name),
    );
    const hint = meant ? `Did you mean "${meant}"?` : '`dotmcp list` shows its servers.';
    throw new UserError('usage', `The registry has no server ${JSON.stringify(name)}. ${hint}`);
  });
  return [...new Set(found)];
}

const profilesOf = (server: ServerFields): string[] | undefined => (server.work_only ? ['work'] : server.profiles);

export const knownProfiles = (servers: readonly Server[]): string[] => [
  ...new Set([DEFAULT_PROFILE, 'work', ...servers.flatMap((server) => profilesOf(server) ?? [])]),
];

/** Refuses a name that is close to a known profile: a typo would take that profile's servers out of every tool. */
export function checkProfile(profile: string, servers: readonly Server[]): void {
  const known = knownProfiles(servers);
  const meant = known.includes(profile) ? undefined : nearest(profile, known);
  if (meant) throw new UserError('usage', `No server has the profile "${profile}". Did you mean "${meant}"?`);
}

export const isInProfile = (server: ServerFields, profile: string): boolean =>
  profilesOf(server)?.includes(profile) ?? true;

export const isForTool = (server: ServerFields, tool: string): boolean =>
  (server.only_tools?.includes(tool) ?? true) &&
  !server.exclude_tools?.includes(tool) &&
  (!server.oauth_by_tool || tool in server.oauth_by_tool);
