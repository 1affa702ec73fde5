// `list`: what each server runs, and which tool gets it how, and what a repository's project files add. It runs none of
// the registry's commands.

import type { Target } from '../../generators/target.ts';
import { surveyTools } from '../../importers/survey.ts';
import { loadFiles, type SelectionOptions } from '../../injectors/intent.ts';
import { keyNamesOf, valuesInPatch } from '../../registry/local/patch.ts';
import { localItemFor, type RegistryFiles } from '../../registry/local/read.ts';
import { isHosted, isInProfile, nameKey, type Server, serversByNameKey } from '../../registry/server.ts';
import { groupBy } from '../../system/data.ts';
import { hasCode } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath, errorText, printable } from '../../system/messages.ts';
import { dotmcpCommand } from '../../system/project.ts';
import { whatItRuns } from '../output/server-text.ts';
import { NO_TOOL_FOUND, say } from '../output/status.ts';
import { type Cell, cellText, fitsTerminal, heading, roomForColumn, shortened, table } from '../output/table.ts';
import { print, printJson, widthOf } from '../output/terminal.ts';
import { reportOnProject } from '../steps/project-files.ts';
import {
  loadStates,
  type ServerState,
  STATE_COLOURS,
  type StateInTool,
  traitNamesOf,
  traitsOf,
} from '../steps/server-states.ts';

/** With less room for what a server runs, the tools get no column each. */
const MIN_RUNS_WIDTH = 24;
/** A longer list of tools or of entries is shown as a count. */
const MAX_NAMES = 6;

interface ListedServer {
  server: Server;
  /** What the local file does to it, if anything. */
  local: 'added' | 'changed' | undefined;
  runs: string;
  states: StateInTool[];
}

/** An entry in a tool's config that dotmcp did not write, and that the registry has no server for. */
interface UnimportedEntry {
  name: string;
  tools: string[];
}

function labelOf({ server, local }: ListedServer): string {
  const traits = [
    ...(local ? ['local'] : []),
    ...traitNamesOf(server),
    ...(server.folders ? [`in ${server.folders.join(', ')}`] : []),
  ];
  return traits.length > 0 ? `${server.name} (${traits.join(', ')})` : server.name;
}

/** The tools of each state. The commonest state comes last, so that a count can stand for its long list. */
function toolsByState({ states }: ListedServer): [state: ServerState, tools: string][] {
  const groups = [...groupBy(states, ({ state }) => state)].sort(([, a], [, b]) => a.length - b.length);
  return groups.map(([state, group], index) => {
    const isCounted = index === groups.length - 1 && group.length > MAX_NAMES;
    const count = `${index === 0 ? 'all' : 'the other'} ${group.length} tools`;
    return [state, isCounted ? count : group.map(({ target }) => target.tool.name).join(', ')];
  });
}

/** For a terminal that is too narrow for a column per tool. */
function groupedByState(listed: ListedServer): string {
  const label = labelOf(listed);
  const runs = shortened(printable(listed.runs), widthOf('stdout') - label.length - 2);
  const lines = toolsByState(listed).map(([state, tools]) => {
    const title = `  ${state.padEnd(9)}`;
    return cellText([title, STATE_COLOURS[state]]) + cellText(tools, title.length);
  });
  return [`${cellText([label, 'bold'])}  ${runs}`, ...lines].join('\n');
}

function listText(servers: readonly ListedServer[], targets: readonly Target[]): string {
  const titles = heading('server', ...targets.map(({ tool }) => tool.name));
  const cellsOf = (each: ListedServer): Cell[] => [
    labelOf(each),
    ...each.states.map(({ state }): Cell => [state, STATE_COLOURS[state]]),
  ];
  const room = roomForColumn([titles, ...servers.map(cellsOf)]);
  const rows = [
    [...titles, ...heading('runs')],
    ...servers.map((each) => [...cellsOf(each), shortened(printable(each.runs), Math.max(room, MIN_RUNS_WIDTH))]),
  ];
  return fitsTerminal(rows) ? table(rows) : servers.map(groupedByState).join('\n');
}

const asJson = ({ server, local, runs, states }: ListedServer, profile: string): object => ({
  name: server.name,
  kind: isHosted(server) ? 'hosted' : 'command',
  runs,
  inProfile: isInProfile(server, profile),
  local,
  folders: server.folders,
  ...traitsOf(server),
  tools: Object.fromEntries(states.map(({ target, state }) => [target.tool.name, state])),
});

function localFileNote({ local }: RegistryFiles): string[] {
  if (local.text === undefined) return [];
  const effects = [...local.items.values()].flatMap(({ shared, server, patch }) => {
    if (!shared) return server ? `adds ${server.name}` : [];
    return `changes ${shared.name} (${keyNamesOf(valuesInPatch(patch)).join(', ') || 'nothing'})`;
  });
  return [`${displayPath(local.path)} ${effects.join('; ') || 'is read too, and changes no server'}.`];
}

function findUnimported(servers: readonly Server[], targets: readonly Target[], machine: Machine): UnimportedEntry[] {
  const known = serversByNameKey(servers);
  try {
    const entries = surveyTools(machine).entries.filter(
      ({ name, tool, isOurs }) => !isOurs && !known.has(nameKey(name)) && targets.some((each) => each.tool === tool),
    );
    const byName = groupBy(entries, ({ name }) => name);
    return [...byName].map(([name, group]) => ({ name, tools: group.map(({ tool }) => tool.name) }));
  } catch (error) {
    // The list is true without this, and `apply` and `doctor` report the file.
    if (hasCode(error, 'damaged-state', 'newer-state', 'unreadable-file')) return [];
    throw error;
  }
}

function unimportedNote(entries: readonly UnimportedEntry[], machine: Machine): string[] {
  if (entries.length === 0) return [];
  const named = entries.slice(0, MAX_NAMES).map(({ name, tools }) => `${printable(name)} (in ${tools.join(', ')})`);
  const more = entries.length > MAX_NAMES ? ` and ${entries.length - MAX_NAMES} more` : '';
  return [
    `Not in the registry: ${named.join(', ')}${more}. \`${dotmcpCommand('import', machine)}\` adds ${entries.length === 1 ? 'it' : 'them'}.`,
  ];
}

export async function list(options: SelectionOptions & { json?: boolean }, machine: Machine): Promise<void> {
  const { files, loaded } = await loadFiles(options, machine);
  const { profile, registries } = loaded.choice;
  const { targets, statesOf } = await loadStates(loaded, options, machine);
  const servers = loaded.servers.map((server): ListedServer => {
    const item = localItemFor(files, server.name);
    const local = item && (item.shared ? 'changed' : 'added');
    return { server, local, runs: whatItRuns(server, machine.env), states: statesOf(server) };
  });
  const unimported = findUnimported(loaded.servers, targets, machine);
  const project = await reportOnProject({ tools: targets.map(({ tool }) => tool) }, machine);

  if (options.json) {
    const localFile = files.local.text === undefined ? undefined : files.local.path;
    const listed = servers.map((each) => asJson(each, profile));
    printJson({ profile, registries, localFile, servers: listed, unimported, project: project?.json() });
  } else {
    print(cellText(`Registry ${registries.map(displayPath).join(' and ')}, profile ${profile}`));
    if (servers.length > 0) print(listText(servers, targets));
    if (project?.table) print(project.table);
    const leftOut = loaded.servers.filter((server) => !isInProfile(server, profile)).length;
    if (leftOut > 0) say('note', [`The profile is ${profile}, which leaves out ${leftOut} of these. Try --profile.`]);
    say('note', [...localFileNote(files), ...unimportedNote(unimported, machine)]);
    // The table says what a note would, and failing is left to `doctor`.
    for (const { level, message } of project?.verdicts ?? []) if (level !== 'note') say('warning', [message]);
  }
  if (servers.length === 0)
    say('note', [`The registry has no servers. Add one with \`${dotmcpCommand('add', machine)}\`.`]);
  if (targets.length === 0) say('note', [NO_TOOL_FOUND]);
  say('warning', [...loaded.warnings, ...targets.flatMap(({ error }) => (error ? errorText(error) : []))]);
}
