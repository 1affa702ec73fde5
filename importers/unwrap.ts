// Finds the server behind an entry that runs `,mcp-token … --run`, `,mcp-token … --bridge`, or a script of 0.1.0.

import { cursor } from '../generators/tools/cursor.ts';
import { type BridgeArguments, parseBridgeArguments, serverInRunnerArguments } from '../system/bridge-arguments.ts';
import { ownValue, withoutEmpty } from '../system/data.ts';
import { parseHeaderFlags } from '../system/http.ts';
import { escapeReferences } from '../system/references.ts';
import type { SourceSettings } from '../system/source-list.ts';
import { type Connection, notImportable, oauthFieldsOf } from './connection.ts';
import type { ImportContext, Unwrapped } from './entry.ts';
import { isServerScript, serverInScript } from './server-script.ts';

function behindScript(path: string, context: ImportContext): Unwrapped {
  const server = serverInScript(context.readScript?.(path) ?? '', path);
  if (!server) throw notImportable('the script that it runs is gone');
  return { connection: withoutEmpty(server), client: {}, runsOurs: true };
}

function behindRunner(name: string, context: ImportContext): Unwrapped {
  const settings = ownValue(context.sources.commands, name);
  if (!settings) throw notImportable(`the server "${name}" that it runs is gone from dotmcp's state`);
  const { command, args, env, cwd, filter, folders } = settings;
  return { connection: withoutEmpty({ command, args, env, cwd }), client: {}, filter, folders, runsOurs: true };
}

function loginOf(
  name: string,
  source: SourceSettings | undefined,
  context: ImportContext,
): Pick<Unwrapped, 'client' | 'bridge'> {
  const cursorEntry = !source || source.kind === 'cursor' ? context.cursorEntry(name) : undefined;
  const bridge = withoutEmpty({ source: name, kind: source?.kind ?? (cursorEntry && 'cursor'), token: source?.token });
  if (cursorEntry) return { bridge, client: oauthFieldsOf(cursor.dialect, cursor.read(cursorEntry)) };
  // `sources.json` holds the client id as plain text.
  const clientId = source?.oauth?.clientId;
  return { bridge, client: withoutEmpty({ ...source?.oauth, clientId: clientId && escapeReferences(clientId) }) };
}

function behindBridge(given: BridgeArguments, context: ImportContext): Unwrapped | undefined {
  const { source: name, command } = given;
  if (command) {
    const [script = '', ...more] = command;
    const settings = ownValue(context.sources.commands, name);
    const isOurs = settings && isServerScript(script) && more.length === 0;
    return isOurs ? { ...behindScript(script, context), filter: settings.filter } : undefined;
  }
  const headers = parseHeaderFlags(given.headers);
  // The registry has no field for --no-login, so such an entry stays a command.
  if (!headers || given.noLogin) return undefined;
  const source = ownValue(context.sources.sources, name);
  const endpoint = source?.endpoints.find(({ url }) => url === (given.url ?? url));
  const url = given.url ?? endpoint?.url;
  if (!url) throw notImportable(`it names no URL, and the token source "${name}" is gone`);
  const { client, bridge } = loginOf(name, source, context);
  return {
    connection: withoutEmpty({ url, type: endpoint?.type, headers: { ...endpoint?.headers, ...headers } }),
    client,
    bridge: withoutEmpty({ ...bridge, retry: given.retryConnectTimeouts || undefined }),
    filter: endpoint?.filter,
    folders: endpoint?.folders,
    runsOurs: true,
  };
}

/** Undefined if the entry runs none of these. */
export function unwrapOurs({ command = '', args = [] }: Connection, context: ImportContext): Unwrapped | undefined {
  if (isServerScript(command) && args.length === 0) return behindScript(command, context);
  const isOurs = /(^|\/),?mcp-token$/.test(command);
  const server = isOurs ? serverInRunnerArguments(args) : undefined;
  if (server) return behindRunner(server, context);
  // `dotmcp.bridge_command` may give the bridge any name, so a known source or server identifies it too.
  const { sources, commands } = context.sources;
  const isKnown = [sources, commands].some((table) => Object.hasOwn(table, args[0] ?? ''));
  const given = isOurs || isKnown ? parseBridgeArguments(args) : undefined;
  return given && behindBridge(given, context);
}
