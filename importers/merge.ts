// Merges the entries that several tools have under one name into as few servers as possible.

import type { ServerFields } from '../registry/schema.ts';
import type { Server } from '../registry/server.ts';
import { dataKey, groupBy, mergeTables, type NonEmpty, sameData, withoutEmpty } from '../system/data.ts';
import { type Connection, connectionKey, hasYesFlag, withOptionalVariables } from './connection.ts';
import type { ParsedEntry } from './entry.ts';
import { withPortableOverrides } from './home-paths.ts';
import { coversClient, sharedLoginFields } from './oauth.ts';
import { sharedOptionalFields } from './optional-fields.ts';
import { extraKeysOf } from './overrides.ts';

/** One server, and the entries that it stands for. A name has several variants if its entries differ. */
export interface Variant {
  /** Its secrets are still in it. */
  server: ServerFields;
  members: ParsedEntry[];
}

/** Some tools try both transports and name neither, while others must be told. A URL that ends in /sse is the clue. */
function transportOf(members: readonly ParsedEntry[]): Connection['type'] {
  const named = members.map(({ connection }) => connection.type);
  const usesHttp = ({ tool, value, isOurs }: ParsedEntry): boolean =>
    isOurs ||
    /http/.test(String(value.type)) ||
    'httpUrl' in value ||
    (!tool.features.includes('sse') && !value.command && value.type !== 'remote');
  const looksLikeSse = /\/sse\/?(\?|$)/.test(members[0]?.connection.url ?? '') && !members.some(usesHttp);
  return named.includes('sse') || looksLikeSse ? 'sse' : named.find(Boolean);
}

/**
 * The entries' variables differ at most in those that are only passed on. If some entry worked without one of those, they
 * all become optional.
 */
function envOf(members: readonly ParsedEntry[]): Connection['env'] {
  const env = Object.assign({}, ...members.map(({ connection }) => connection.env));
  const allHaveThem = members.every(({ isOurs, connection }) => isOurs || sameData(connection.env ?? {}, env));
  return allHaveThem ? env : withOptionalVariables(env);
}

/** One server for entries that have the same connection; undefined if their filters or logins cannot be combined. */
export function mergeEntries(name: string, members: NonEmpty<ParsedEntry>): Variant | undefined {
  const optional = sharedOptionalFields(members);
  if (!optional) return undefined;
  const { description, ...rest } = optional;
  const { command, args, cwd, url, headers } = (members.find((each) => hasYesFlag(each.connection)) ?? members[0])
    .connection;
  const [env, type] = [envOf(members), transportOf(members)];
  const basics = withoutEmpty({ name, description, command, args, env, cwd, url, type, headers });
  const login = url ? sharedLoginFields({ ...basics, ...rest }, members) : {};
  if (!login) return undefined;
  const overrides = withoutEmpty(
    Object.fromEntries(members.map((entry) => [entry.tool.name, extraKeysOf(optional, entry)])),
  );
  const folders = members.find((entry) => entry.folders)?.folders;
  return { server: withoutEmpty({ ...basics, ...login, ...rest, folders, overrides }), members };
}

/** The entries of one name, merged as far as they can be. The variant that most tools have comes first. */
export function variantsOf(
  nameFor: (members: readonly ParsedEntry[]) => string,
  entries: readonly ParsedEntry[],
  home: string,
): Variant[] {
  // A group that cannot be merged is split by the next of these. A single entry can always be merged.
  const splitKeys: ((entry: ParsedEntry) => string)[] = [
    ({ connection }) => connectionKey(connection, home),
    ({ client, bridge, filter }) => dataKey([client, bridge, filter]),
    ({ tool }) => tool.name,
  ];
  function mergeGroups(members: readonly ParsedEntry[], [keyOf, ...finerKeys]: typeof splitKeys): Variant[] {
    if (!keyOf) throw new Error(`The entry ${nameFor(members)} could not be merged, even by itself`);
    return [...groupBy(members, keyOf).values()].flatMap(
      (group) => mergeEntries(nameFor(group), group) ?? mergeGroups(group, finerKeys),
    );
  }
  return mergeGroups(entries, splitKeys).sort((a, b) => b.members.length - a.members.length);
}

/** Whether the entry is the registry's server, with the same login and filter. Its tool's own settings may differ. */
export const isSameServer = (server: Server, entry: ParsedEntry, home: string): boolean =>
  connectionKey(server, home) === connectionKey(entry.connection, home) &&
  coversClient(server, entry) &&
  sameData(entry.filter ?? server.filter, server.filter);

/** Whether the server gives the entry's tool every setting that the entry has. */
export function coversSettings(server: Server, entry: ParsedEntry): boolean {
  const overrides = withPortableOverrides(server.overrides?.[entry.tool.name] ?? {}, entry.home);
  // Merging `overrides` into itself drops its nulls, as the other side's merge may.
  return sameData(mergeTables(overrides, extraKeysOf(server, entry)), mergeTables(overrides, overrides));
}
