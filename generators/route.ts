// Chooses how one server reaches one tool: natively if the tool can express all of it, else through the runner (a
// command server) or the bridge (a hosted server).

import { runsCommandsAtApply } from '../registry/apply-time-commands.ts';
import { isAlwaysBridged, oauthFor, sourceNameFor } from '../registry/oauth.ts';
import { withHomeInOverrides } from '../registry/overrides.ts';
import type { ServerFields } from '../registry/schema.ts';
import { typedSecretsOf, valuesOf } from '../registry/secrets.ts';
import { type HostedServer, isForTool, isHosted, isLazy, type Server } from '../registry/server.ts';
import { formatBridgeArguments, formatRunnerArguments } from '../system/bridge-arguments.ts';
import { parseCommand, partsOfCommand } from '../system/command-line.ts';
import { SESSION_FOLDER } from '../system/entry-variables.ts';
import { UserError } from '../system/errors.ts';
import { memoize } from '../system/memoize.ts';
import type { Paths } from '../system/paths.ts';
import { dotmcpCommand } from '../system/project.ts';
import { literal, literalText, parseReferences, variablesIn } from '../system/references.ts';
import { findSecretsInData, holdsSecret } from '../system/secrets/find.ts';
import { launcherPath } from './launcher.ts';
import { nativeCommand, nativeFilter, nativeHosted } from './native.ts';
import type { EntrySpec, Tool } from './tool.ts';

/** A bridge's start may include a login, which has this limit. */
export const BRIDGE_START_SECONDS = 300;

/** Which of dotmcp's own files an entry depends on. A native entry depends on none. */
export interface EntryNeeds {
  /** The name of its token source in `sources.json`. */
  source?: string;
  /** The runner reads its server from `sources.json`. */
  runner?: true;
  /** It runs a server script that dotmcp 0.1.0 wrote. */
  launcher?: true;
}

/** An entry in some tool's config, with what it depends on. */
export interface DependentEntry extends EntryNeeds {
  name: string;
}

export interface Route {
  server: Server;
  spec: EntrySpec;
  needs: EntryNeeds;
}

export interface RouteContext {
  paths: Paths;
  bridgeCommand: string;
}

/** The start of an entry that runs the runner or the bridge. `variables` are those that the server's values name. */
function runnerOrBridgeSpec(tool: Tool, runs: EntrySpec['runs'], words: string[], variables: string[]): EntrySpec {
  const spec = nativeCommand(tool, { words: words.map(literal), env: [], cwd: undefined, scriptVariables: [] });
  if (spec) return { ...spec, runs, forward: [...new Set(variables)] };
  throw new UserError(
    'unsupported-by-tool',
    `${tool.title} would rewrite the path ${words[0]}. Use a home folder and a bridge_command with no "$" or "{" in them.`,
  );
}

/** A secret that was typed into the registry would be copied into the config of a tool that gets the server natively. */
const hasTypedSecret = (server: Server): boolean => typedSecretsOf(server).length > 0;

/** No tool can start a server lazily or from its locked install, log its traffic, or keep it to some folders. */
const needsDotmcpInFront = (server: Server): boolean =>
  isLazy(server) || Boolean(server.debug || server.locked || server.folders);

function routeCommand(server: Server, tool: Tool, { paths }: RouteContext): Omit<Route, 'server'> {
  const parsed = parseCommand(server, paths.home);
  const filter = nativeFilter(tool, server.filter);
  const native = filter && !needsDotmcpInFront(server) && !hasTypedSecret(server) && nativeCommand(tool, parsed);
  if (native) return { spec: { ...native, ...filter }, needs: {} };

  const words = [launcherPath(paths), ...formatRunnerArguments(server.name)];
  const variables = [...variablesIn(partsOfCommand(parsed)), ...parsed.scriptVariables];
  return { spec: runnerOrBridgeSpec(tool, 'runner', words, variables), needs: { runner: true } };
}

/**
 * The URL, if an entry can pass it as `--url`. It cannot if it has a reference, a key, or characters that some tool would
 * rewrite; the bridge then reads it from `sources.json`. Memoized, since it is asked once per tool and scans for secrets.
 */
export const plainUrlOf = memoize(({ url }: { url: string }): string | undefined => {
  const text = literalText(parseReferences(url));
  return text && !/[${]/.test(text) && !holdsSecret(text) ? text : undefined;
});

/** Whether the registry asks for the bridge, or for something that only the bridge does. */
export function wantsBridge(server: Server, tool: Tool): boolean {
  const { tokenBridge, retryConnectTimeouts } = oauthFor(server, tool.name);
  return Boolean(isAlwaysBridged(server) || needsDotmcpInFront(server) || tokenBridge || retryConnectTimeouts);
}

function routeHosted(server: HostedServer, tool: Tool, { bridgeCommand }: RouteContext): Omit<Route, 'server'> {
  const filter = nativeFilter(tool, server.filter);
  const mayBeNative = filter && !wantsBridge(server, tool) && !hasTypedSecret(server);
  const native = mayBeNative && nativeHosted(tool, server);
  if (native) return { spec: { ...native, ...filter }, needs: {} };

  const source = sourceNameFor(server, tool.name);
  // A server with a filter gets no --url. If `sources.json` is lost, its bridge then fails instead of running unfiltered.
  const url = (server.filter || server.folders) && source === server.name ? undefined : plainUrlOf(server);
  const { retryConnectTimeouts } = oauthFor(server, tool.name);
  const words = [bridgeCommand, ...formatBridgeArguments({ source, url, retryConnectTimeouts })];
  const variables = variablesIn(valuesOf(server).flatMap(({ parts }) => parts));
  const spec = { ...runnerOrBridgeSpec(tool, 'bridge', words, variables), defaultStartupTimeout: BRIDGE_START_SECONDS };
  // With --url, this variable has that effect for a server with `folders`.
  return { spec: url && server.folders ? { ...spec, env: { [SESSION_FOLDER]: '.' } } : spec, needs: { source } };
}

/** A disabled server gets an entry only in a tool that has an off switch, and only if writing it runs no command. */
export const getsEntry = (tool: Tool, server: ServerFields): boolean =>
  isForTool(server, tool.name) &&
  (server.enabled !== false || (tool.features.includes('disabled') && !runsCommandsAtApply(server)));

/** `overrides` go into the entry as they are, so no route can keep a secret there out of the config. */
function checkOverrides({ overrides, location, name }: Server, tool: Tool): void {
  const [found] = findSecretsInData(overrides?.[tool.name], '', {});
  if (!found) return;
  throw new UserError(
    'unsupported-by-tool',
    `${location}: ${name} has a secret under "${found.key}" in overrides.${tool.name}, which would be written into ${tool.title}'s config. Move it to the server's "env" or "headers", as a \${secret:NAME}.`,
  );
}

export function route(server: Server, tool: Tool, context: RouteContext): Route {
  if (tool.reservedNames?.includes(server.name)) {
    const [rename, disable] = ['rename', 'disable'].map((verb) => dotmcpCommand(verb, context.paths));
    throw new UserError(
      'unsupported-by-tool',
      `${server.location}: ${tool.title} reserves the name "${server.name}". Run \`${rename} ${server.name} NEW\`, or \`${disable} ${server.name} --in ${tool.name}\`.`,
    );
  }
  checkOverrides(server, tool);
  const { spec, needs } = isHosted(server) ? routeHosted(server, tool, context) : routeCommand(server, tool, context);
  const optional: EntrySpec = {
    disabled: server.enabled === false || undefined,
    description: tool.dialect.write(literal(server.description ?? ''), 'arg') || undefined,
    dependsOnFolder: server.folders && true,
    timeout: server.timeout,
    startupTimeout: server.startup_timeout,
    approval: server.codex_default_tools_approval_mode,
    toolApprovals: server.codex_tool_approval_modes,
  };
  return { server: withHomeInOverrides(server, context.paths.home), spec: { ...spec, ...optional }, needs };
}
