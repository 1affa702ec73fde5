// The entry that `eject` writes for one server in one tool, and what that entry loses. In order of preference:
//
//   1. The tool's own settings, with values in place of the references that it cannot resolve.
//   2. For a hosted server, mcp-remote.
//   3. For a command, a line of JavaScript that starts it, where the tool has no `cwd` or would alter some text.

import { isAlwaysBridged, oauthFor, sourceKindOf, tokenBridgesOf } from '../../registry/oauth.ts';
import { typedSecretsOf } from '../../registry/secrets.ts';
import { type HostedServer, isHosted, isLazy, type Server } from '../../registry/server.ts';
import { type ParsedCommand, parseCommand } from '../../system/command-line.ts';
import { withoutEmpty } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { formatReferences, literal, parseReferences, type ValuePart } from '../../system/references.ts';
import { hasCredentialHeader } from '../../system/secrets/names.ts';
import { nativeCommand, nativeFilter, nativeHosted } from '../native.ts';
import type { Route } from '../route.ts';
import type { EntrySpec, Tool } from '../tool.ts';
import { mcpRemoteCommand } from './mcp-remote.ts';
import { type FixedValue, PlainDialect, type PresentValue } from './values.ts';

export interface PlainRoute extends Route {
  /** What changes for the user, each as a clause about the server. */
  losses: string[];
  /** The secrets that the entry holds, by reference or by place. */
  secrets: string[];
}

/** It reads the server from the variable MCP_SERVER. It has no text that any tool would expand. */
const STARTER = [
  'const { command, args, cwd, variables } = JSON.parse(decodeURIComponent(process.env.MCP_SERVER));',
  "const options = { cwd, stdio: 'inherit', env: { ...process.env, ...variables } };",
  "const server = require('node:child_process').spawn(command, args, options);",
  "for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => server.kill(signal));",
  "server.on('exit', (code) => process.exit(code ?? 1));",
].join(' ');

/** The tool with another dialect, and without the precautions that would send a server through dotmcp. */
function plainTool(tool: Tool, dialect: PlainDialect): Tool {
  // Headers alone need the bridge only in case a value holds `$`, or a login is wanted beside them.
  const needsBridge = (spec: EntrySpec): boolean =>
    Boolean(tool.needsBridge?.(spec.clientId || spec.scopes ? spec : { ...spec, headers: undefined }));
  return { ...tool, dialect, needsRunner: undefined, needsBridge };
}

function throughStarter(tool: Tool, dialect: PlainDialect, parsed: ParsedCommand, { node }: Machine): EntrySpec {
  const fits = ([name, value]: ParsedCommand['env'][0]): boolean => dialect.write(value, 'env', name) !== undefined;
  const [command, ...args] = parsed.words.map((word) => dialect.textOf(word));
  const others = parsed.env.filter((each) => !fits(each)).map(([name, value]) => [name, dialect.textOf(value, name)]);
  const server = {
    command,
    args,
    cwd: parsed.cwd && dialect.textOf(parsed.cwd),
    variables: Object.fromEntries(others),
  };
  // Once they are percent-encoded, no tool takes these for a reference or an escape.
  const json = JSON.stringify(withoutEmpty(server)).replace(/[%$\\`]|\{(?=env:|file:)/g, encodeURIComponent);
  const env: ParsedCommand['env'] = [...parsed.env.filter(fits), ['MCP_SERVER', literal(json)]];
  const words = [node, '-e', STARTER].map(literal);
  const spec = nativeCommand(plainTool(tool, dialect), { ...parsed, words, env, cwd: undefined });
  if (spec) return spec;
  throw new UserError('unsupported-by-tool', `${tool.title} would alter the path ${node}. Run this with another Node.`);
}

/** A tool that withholds a script's variables gets them in the entry's `env`. */
function withScriptVariablesPassed(tool: Tool, parsed: ParsedCommand, { env }: Machine): ParsedCommand {
  if (!tool.needsRunner?.({ forward: parsed.scriptVariables })) return parsed;
  const passed = [...new Set(parsed.scriptVariables)]
    .filter((name) => env[name] !== undefined)
    .map((name): [string, ValuePart[]] => [name, [{ kind: 'variable', name }]]);
  return { ...parsed, env: [...parsed.env, ...passed], scriptVariables: [] };
}

interface PlainConnection {
  spec: EntrySpec;
  fixed: FixedValue[];
  losses: string[];
}

function plainCommand(tool: Tool, given: ParsedCommand, dialect: PlainDialect, machine: Machine): PlainConnection {
  const parsed = withScriptVariablesPassed(tool, given, machine);
  const spec = nativeCommand(plainTool(tool, dialect), parsed);
  if (spec) return { spec, fixed: dialect.fixed, losses: [] };
  const why = parsed.cwd && !tool.features.includes('cwd') ? 'to set its cwd' : 'to keep its text unchanged';
  const losses = [`starts through \`node -e\`, ${why}`];
  return { spec: throughStarter(tool, dialect, parsed, machine), fixed: dialect.fixed, losses };
}

/** The bridge accepts a `token` that comes with "Bearer " in front too. */
const withoutScheme = (token: string): string => token.trim().replace(/^Bearer +/i, '');

function plainHosted(
  tool: Tool,
  given: HostedServer,
  newDialect: () => PlainDialect,
  machine: Machine,
): PlainConnection {
  const bearer = given.token && { Authorization: `Bearer ${withoutScheme(given.token)}` };
  const server = { ...given, headers: { ...given.headers, ...bearer } };
  const native = newDialect();
  const spec = nativeHosted(plainTool(tool, native), server);
  if (spec) return { spec, fixed: native.fixed, losses: [] };

  const dialect = newDialect();
  const command = mcpRemoteCommand(server, tool.name, dialect.textOf(parseReferences(server.url)));
  const remote = plainCommand(tool, command, dialect, machine);
  const unsupported = oauthFor(server, tool.name).authServerMetadataUrl ? ['loses authServerMetadataUrl'] : [];
  return { ...remote, losses: ['runs through `npx mcp-remote`', ...unsupported, ...remote.losses] };
}

function loginLosses(server: Server, tool: Tool): string[] {
  if (!isHosted(server)) return [];
  if (server.token) return ['no longer gets a new token when the server refuses the old one'];
  const isShared = isAlwaysBridged(server) || tokenBridgesOf(server).length > 0;
  if (sourceKindOf(server) === 'cursor' && tool.name !== 'cursor')
    return ["loses Cursor's login, and its provider may not let the tool log in by itself"];
  if (isShared) return ['loses the shared login: if it needs one, log in from the tool'];
  return hasCredentialHeader(server.headers) ? [] : ['leaves the bridge: if it needs a login, log in from the tool'];
}

function fixedLoss({ reference }: FixedValue): string[] {
  if (reference.kind === 'secret') return [];
  const text = formatReferences([reference]);
  return [reference.kind === 'command' ? `keeps today's output of ${text}` : `keeps today's value of ${text}`];
}

/** `route` is the one that `apply` writes. It throws if no plain entry can work. */
export function plainRoute(route: Route, tool: Tool, presentValue: PresentValue, machine: Machine): PlainRoute {
  const { server } = route;
  if (server.folders && !tool.projectServers) {
    throw new UserError(
      'unsupported-by-tool',
      'Only dotmcp can keep it to its "folders". To have it in every folder, remove that field with `dotmcp edit`.',
    );
  }
  if (!route.spec.runs) return { ...route, losses: [], secrets: [] };
  const valueFor: PresentValue = (reference) =>
    formatReferences([reference]) === server.token ? withoutScheme(presentValue(reference)) : presentValue(reference);
  const newDialect = (): PlainDialect => new PlainDialect(tool, valueFor, machine);
  const { spec, fixed, losses } = isHosted(server)
    ? plainHosted(tool, server, newDialect, machine)
    : plainCommand(tool, parseCommand(server, machine.home), newDialect(), machine);
  const filter = nativeFilter(tool, server.filter);
  // These were written for the runner's or the bridge's command line.
  const { command, args, ...overrides } = server.overrides?.[tool.name] ?? {};
  const otherLosses = [
    !filter && 'loses its filter, and offers all of its MCP tools',
    server.locked && `loses its lock, so ${server.command} chooses its version again`,
    isLazy(server) && 'loses lazy start',
    server.folders && 'becomes a private server of each folder, and does not reach other repositories under it',
    server.debug && 'loses its debug log',
    oauthFor(server, tool.name).retryConnectTimeouts && 'loses retryConnectTimeouts',
    (command ?? args) !== undefined && 'loses the command line in its overrides',
  ].filter((loss) => typeof loss === 'string');

  const { disabled, description, timeout, startupTimeout, approval, toolApprovals } = route.spec;
  return {
    server: { ...server, overrides: { [tool.name]: overrides } },
    spec: { ...spec, ...filter, disabled, description, timeout, startupTimeout, approval, toolApprovals },
    needs: {},
    losses: [...new Set([...otherLosses, ...loginLosses(server, tool), ...fixed.flatMap(fixedLoss), ...losses])],
    secrets: [
      ...new Set([
        ...fixed.filter(({ isSecret }) => isSecret).map(({ reference }) => formatReferences([reference])),
        ...typedSecretsOf(server).map(({ path }) => path.join('.')),
      ]),
    ],
  };
}
