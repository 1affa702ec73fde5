// `show`: all that dotmcp knows of one server. It starts nothing, runs no `$(command)` and asks no host.

import { resolve } from 'node:path';
import { stringify } from 'yaml';
import { debugLogPath } from '../../bridge/proxy/stdio/debug-log.ts';
import { isSwitchedOff } from '../../generators/target.ts';
import { locateConfig } from '../../injectors/config-location.ts';
import { loadFiles, type SelectionOptions } from '../../injectors/intent.ts';
import { claimOn, type FileRecord, readLedger } from '../../injectors/ledger.ts';
import { describeLock, type LockDescription } from '../../packages/describe.ts';
import { whereItApplies } from '../../registry/folders.ts';
import { keyNamesOf, valuesInPatch } from '../../registry/local/patch.ts';
import { localItemFor, type RegistryFiles } from '../../registry/local/read.ts';
import type { ServerFields } from '../../registry/schema.ts';
import { secretNamesOf, valuesOf } from '../../registry/secrets.ts';
import { findServers, isHosted, isInProfile, isLazy, type Server } from '../../registry/server.ts';
import { parseCommand } from '../../system/command-line.ts';
import { groupBy } from '../../system/data.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath, errorText, printable } from '../../system/messages.ts';
import { findProgram } from '../../system/os/find-program.ts';
import { formatReferences, literalText, type ValuePart, variablesIn } from '../../system/references.ts';
import { findSecret } from '../../system/secret-files.ts';
import { commandLine, maskedFields, whatItRuns } from '../output/server-text.ts';
import { NO_TOOL_FOUND, say } from '../output/status.ts';
import { type Cell, cellText, fitsTerminal, heading, table } from '../output/table.ts';
import { print, printJson, widthOf } from '../output/terminal.ts';
import { type LoginStatus, loginStatusOf } from '../steps/login-status.ts';
import { loadStates, type ServerState, STATE_COLOURS, type StateInTool, traitsOf } from '../steps/server-states.ts';

const LABEL_WIDTH = 11;

interface ShownTool {
  tool: string;
  state: ServerState;
  /** Why it is off or absent. */
  reason?: string;
  config?: string;
  /** What the entry starts, if that is the runner or the bridge. */
  starts?: string;
  /** Whether dotmcp has written an entry of this name there. It may since have drifted. */
  written?: boolean;
}

interface ShownServer {
  name: string;
  file: string;
  location: string;
  /** Where the local file changes it, and which fields. */
  local?: { location: string; changes: string[] };
  definition: ServerFields;
  runs: string;
  /** The path of its program, or null if there is none on this PATH. Undefined if that cannot be known. */
  program?: string | null;
  lock?: Omit<LockDescription, 'words'> & { installed: boolean };
  secrets: { name: string; state: 'present' | 'missing' }[];
  variables: { name: string; state: 'set' | 'not set' }[];
  login?: LoginStatus;
  logs: string[];
  tools: ShownTool[];
}

const textOf = (parts: ValuePart[]): string => literalText(parts) ?? formatReferences(parts);

/** The command with `~` and `${HOME}` filled in, and its program as this PATH finds it. */
function commandThatRuns(server: Server, machine: Machine): Pick<ShownServer, 'runs' | 'program' | 'lock'> {
  const { home, env } = machine;
  if (isHosted(server)) return { runs: whatItRuns(server, env) };
  const { words, cwd = [] } = parseCommand(server, home);
  const [command = '', ...args] = words.map(textOf);
  const { words: installed, ...lock } = describeLock({ ...server, args }, machine) ?? {};
  if ('file' in lock)
    return {
      runs: commandLine(installed ?? [command, ...args], env),
      lock: { ...lock, installed: installed !== undefined },
    };
  const isKnown = literalText([...(words[0] ?? []), ...cwd]) !== undefined && server.env?.PATH === undefined;
  const path = command.includes('/') ? resolve(textOf(cwd), command) : command;
  const program = isKnown ? (findProgram(path, env) ?? null) : undefined;
  return { runs: commandLine([program ?? command, ...args], env), program };
}

function whyNotRunning(
  server: Server,
  { target: { tool, error }, state, route }: StateInTool,
  profile: string,
): string | undefined {
  if (route && !isSwitchedOff(tool, route)) return undefined;
  if (state === 'off') return server.enabled === false ? 'enabled: false' : `overrides.${tool.name}`;
  if (!isInProfile(server, profile)) return `not in the profile ${profile}`;
  if (server.exclude_tools?.includes(tool.name)) return 'in exclude_tools';
  if (server.only_tools && !server.only_tools.includes(tool.name)) return 'not in only_tools';
  if (server.folders && tool.givesNoFolder && !tool.project) return 'it cannot keep a server to its folders';
  return error ? 'see the warning' : 'not in oauth_by_tool';
}

function shownTool(
  server: Server,
  each: StateInTool,
  profile: string,
  records: readonly FileRecord[],
  { env }: Machine,
): ShownTool {
  const { target, state, route } = each;
  const tool = target.tool.name;
  const shown = { tool, state, reason: whyNotRunning(server, each, profile) };
  if (!route) return shown;
  const { runs, command = '', args = [] } = route.spec;
  // The URL of a route may be a stand-in for what a command would print.
  const words = args.map((arg, index) => (args[index - 1] === '--url' ? (server.url ?? arg) : arg));
  return {
    ...shown,
    config: target.folderRoutes?.includes(route) ? target.tool.project?.files[0] : locateConfig(target).path,
    starts: runs && commandLine([displayPath(command), ...words], env),
    written: records.some((record) => record.tool === tool && claimOn(record, server.name)),
  };
}

async function describe(
  server: Server,
  files: RegistryFiles,
  states: StateInTool[],
  profile: string,
  machine: Machine,
): Promise<ShownServer> {
  const { paths, env } = machine;
  const { shared, location = '', patch = {} } = localItemFor(files, server.name) ?? {};
  const records = Object.values(readLedger(paths).files);
  // `${HOME}` is filled in already.
  const variables = [...new Set(variablesIn(valuesOf(server).flatMap(({ parts }) => parts)))].filter(
    (name) => name !== 'HOME',
  );
  const logNames = states.flatMap(({ route }) => (server.debug && route ? (route.needs.source ?? server.name) : []));
  return {
    name: server.name,
    file: (shared ?? server).file,
    location: (shared ?? server).location,
    local: shared && { location, changes: keyNamesOf(valuesInPatch(patch)) },
    definition: maskedFields(server, env),
    ...commandThatRuns(server, machine),
    secrets: secretNamesOf(server).map((name) => ({
      name,
      state: findSecret(paths, name) === undefined ? 'missing' : 'present',
    })),
    variables: variables.map((name) => ({ name, state: env[name] ? 'set' : 'not set' })),
    login: isHosted(server) ? await loginStatusOf(server, files.registry.servers, states, machine) : undefined,
    logs: [...new Set(logNames)].map((name) => debugLogPath(name, paths)),
    tools: states.map((each) => shownTool(server, each, profile, records, machine)),
  };
}

const lockLines = ({ packages, file, installed }: NonNullable<ShownServer['lock']>): Cell[] => [
  `${packages}, in ${displayPath(file)}`,
  ...(installed ? [] : [['It is not installed here. Run `dotmcp apply`.', 'yellow'] as const]),
];

function factsText(shown: ShownServer, server: Server, machine: Machine): string {
  const { location, local, runs, program, lock, secrets, variables, login, logs, tools } = shown;
  const entries = [...groupBy(tools, ({ starts }) => starts)].flatMap(([starts]) =>
    starts ? [[isHosted(server) ? 'Bridge' : 'Runner', starts] as const] : [],
  );
  const facts: (readonly [label: string, ...lines: Cell[]])[] = [
    ['File', location, ...(local ? [`${local.location} changes ${local.changes.join(', ') || 'nothing'}`] : [])],
    [
      isHosted(server) ? 'URL' : 'Runs',
      runs,
      ...(program === null ? [['Its program was not found.', 'red'] as const] : []),
    ],
    ...entries,
    ['Folders', ...whereItApplies(server, machine)],
    ['Lock', ...(lock ? lockLines(lock) : [])],
    ['Start', ...(isLazy(server) ? ['lazy: at the first request that needs it'] : [])],
    [
      'Secrets',
      ...secrets.map(
        ({ name, state }): Cell =>
          state === 'present'
            ? `${name} is present`
            : [`${name} is missing. Run \`dotmcp secret set ${name}\`.`, 'red'],
      ),
    ],
    ['Variables', ...variables.map(({ name, state }) => `${name} is ${state} in this shell`)],
    ['Login', ...(login ? [login.text] : [])],
    ['Log', ...logs.map(displayPath)],
  ];
  return facts
    .flatMap(([label, ...lines]) =>
      lines.map(
        (line, index) =>
          cellText([(index === 0 ? label : '').padEnd(LABEL_WIDTH), 'dim']) + cellText(line, LABEL_WIDTH),
      ),
    )
    .join('\n');
}

/** The paths are left out on a terminal that has no room for them. */
function toolsTable(tools: readonly ShownTool[]): string {
  const rows = tools.map(({ tool, state, reason, config = '', written }): Cell[] => {
    const notes = [reason, written === false && 'not applied yet'].filter(Boolean).join('; ');
    return [tool, [notes ? `${state} (${notes})` : state, STATE_COLOURS[state]], displayPath(config)];
  });
  const all = [heading('tool', 'gets it', 'config'), ...rows];
  return table(fitsTerminal(all) ? all : all.map((row) => row.slice(0, -1)));
}

const definitionText = ({ definition }: ShownServer): string =>
  stringify([definition], { lineWidth: widthOf('stdout') })
    .trimEnd()
    .split('\n')
    .map(printable)
    .join('\n');

export async function show(
  name: string,
  options: SelectionOptions & { json?: boolean },
  machine: Machine,
): Promise<void> {
  const { files, loaded } = await loadFiles(options, machine);
  const [server] = findServers([name], loaded.servers) as [Server];
  const { targets, statesOf } = await loadStates(loaded, options, machine);
  const shown = await describe(server, files, statesOf(server), loaded.choice.profile, machine);
  if (options.json) printJson({ ...shown, ...traitsOf(server) });
  else
    print(
      [
        definitionText(shown),
        factsText(shown, server, machine),
        ...(targets.length > 0 ? [toolsTable(shown.tools)] : []),
      ].join('\n\n'),
    );
  if (targets.length === 0) say('note', [NO_TOOL_FOUND]);
  say('warning', [...loaded.warnings, ...targets.flatMap(({ error }) => (error ? errorText(error) : []))]);
}
