// What the files in tools/ share for writing an entry, reading one back, and finding the config that holds it.

import { isAbsolute, join } from 'node:path';
import { type Data, isEmpty, type Table, withoutEmpty } from '../system/data.ts';
import { isUnencrypted } from '../system/http.ts';
import type { UserEnvironment } from '../system/machine.ts';
import { expandHome } from '../system/paths.ts';
import type { EntrySpec, RawEntrySpec } from './tool.ts';

/** Drops the fields that are undefined or an empty table. An empty list stays, since Zed requires `args: []`. */
export const compact = (fields: Record<string, Data | undefined>): Table =>
  withoutEmpty(fields, (value) => isEmpty(value) && !Array.isArray(value)) as Table;

/** The fields that have the same name in a spec and in nearly every tool, so both `write` and `read` can copy them. */
export const commonFields = ({ command, args, env, cwd, url, headers }: EntrySpec | Table): Table =>
  compact({ command, args, env, cwd, url, headers });

/** The `type` that most tools give a hosted server. It is undefined for a command. */
export const hostedType = (spec: EntrySpec): 'sse' | 'http' | undefined =>
  spec.url ? (spec.sse ? 'sse' : 'http') : undefined;

/** The bridge sends no variable to another machine over plain http, so such a server can only be left to the tool. */
export const bridgeWouldRefuse = ({ url = '', headers = {} }: EntrySpec): boolean =>
  isUnencrypted(url) && Object.values(headers).some((value) => value.includes('${'));

export const isSse = (entry: Table): RawEntrySpec['sse'] => entry.type === 'sse' || undefined;

/** Whether a setting is a list of servers that has this name. */
export const listsServer = (list: Data | undefined, name: string): boolean =>
  Array.isArray(list) && list.includes(name);

/** An allow list, for a tool in which an empty one allows every MCP tool. */
export const allowListOf = (list: Data | undefined): Data | undefined => (isEmpty(list) ? undefined : list);

export const toMilliseconds = (seconds: number | undefined): number | undefined => seconds && Math.ceil(seconds * 1000);

export const toSeconds = (milliseconds: Data | undefined): number | undefined =>
  typeof milliseconds === 'number' && milliseconds > 0 ? milliseconds / 1000 : undefined;

/**
 * The timeout in seconds for a tool that has one setting for both a server's start and its calls. A start-up timeout
 * alone is written only if it is longer than the tool's default, since a shorter one would cut calls short too.
 */
export function combinedTimeout(spec: EntrySpec, defaultSeconds: number): number | undefined {
  if (spec.timeout) return Math.max(spec.timeout, spec.startupTimeout ?? 0);
  const startup = spec.startupTimeout ?? spec.defaultStartupTimeout ?? 0;
  return startup > defaultSeconds ? startup : undefined;
}

/** The folder that `variable` names, or `fallback` under the home folder if the variable is unset or empty. */
export function configFolder({ home, cwd, env }: UserEnvironment, variable: string, fallback: string): string {
  const named = expandHome(env[variable] ?? '', home);
  if (!named) return join(home, fallback);
  return isAbsolute(named) ? named : join(cwd, named);
}

export const xdgConfigFolder = (user: UserEnvironment): string => configFolder(user, 'XDG_CONFIG_HOME', '.config');

/** Where a desktop app keeps its settings. */
export const appFolder = (user: UserEnvironment, app: string): string =>
  join(user.platform === 'darwin' ? join(user.home, 'Library/Application Support') : xdgConfigFolder(user), app);
