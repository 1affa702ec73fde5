// `enable` and `disable`, in every tool or with `--in` in some.

import { TOOL_NAMES, TOOLS, toolNamed } from '../../generators/index.ts';
import type { Tool } from '../../generators/tool.ts';
import { type FieldChanges, fieldChanges } from '../../registry/edit/edit-layer.ts';
import { editLayers } from '../../registry/edit/save.ts';
import { editLocalFile } from '../../registry/local/edit.ts';
import { localItemFor } from '../../registry/local/read.ts';
import { findServers, isForTool, type Server } from '../../registry/server.ts';
import { groupBy, isEmpty, mapValues, type Table, withoutEmpty } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { dotmcpCommand } from '../../system/project.ts';
import { splitList } from '../../system/text/words.ts';
import { changeRegistry, type EditOptions } from '../steps/change-registry.ts';

interface EnableOptions extends EditOptions {
  in?: string[];
}

const namesOf = (items: readonly { name: string }[]): string[] => items.map(({ name }) => name);

export const howToSwitchIn =
  (verb: 'enable' | 'disable', servers: readonly Server[], machine: Machine) =>
  (tools: string[]): string =>
    `For some tools only, run \`${dotmcpCommand(verb, machine)} ${namesOf(servers).join(' ')} --in ${tools.join(',')}\`.`;

const isOffByOverride = ({ overrides = {} }: Server, tool: Tool): boolean =>
  Boolean(tool.read(overrides[tool.name] ?? {}).disabled);

function disabledIn(server: Server, tools: readonly Tool[]): Server {
  const getting = namesOf(tools).filter((tool) => isForTool(server, tool));
  return { ...server, exclude_tools: [...(server.exclude_tools ?? []), ...getting] };
}

/** Lifts each thing that keeps the server from these tools, and lets no other tool get it. */
function enabledIn(server: Server, tools: readonly Tool[]): Server {
  const names = namesOf(tools);
  const only = server.enabled === false ? [] : server.only_tools;
  const switchedOff = namesOf(tools.filter((tool) => isOffByOverride(server, tool)));
  const withoutSwitch = ({ enabled, disabled, ...others }: Table): Table => others;
  const clients = server.oauth_by_tool;
  return withoutEmpty({
    ...server,
    enabled: true,
    only_tools: only && [...new Set([...only, ...names])],
    exclude_tools: server.exclude_tools?.filter((tool) => !names.includes(tool)),
    oauth_by_tool: clients && { ...clients, ...Object.fromEntries(names.map((name) => [name, clients[name] ?? {}])) },
    overrides: withoutEmpty(
      mapValues(server.overrides, (keys = {}, tool) => (switchedOff.includes(tool) ? withoutSwitch(keys) : keys)),
    ),
  });
}

function toolsOfFlag(flags: readonly string[]): Tool[] {
  const names = new Set(flags.flatMap((flag) => splitList(flag)));
  if (names.size === 0) throw new UserError('usage', '--in needs a tool, such as --in codex.');
  return [...names].map(toolNamed);
}

function checkNotReserved({ name }: Server, tools: readonly Tool[], machine: Machine): void {
  const tool = tools.find(({ reservedNames }) => reservedNames?.includes(name));
  if (!tool) return;
  throw new UserError(
    'usage',
    `${tool.title} reserves the name "${name}". Run \`${dotmcpCommand('rename', machine)} ${name} NEW\` first.`,
  );
}

/** After an `enable` for every tool. */
function stillOffNotes(server: Server, machine: Machine): string[] {
  const { name, exclude_tools = [] } = server;
  const off = TOOLS.filter((tool) => exclude_tools.includes(tool.name) || isOffByOverride(server, tool));
  if (off.length === 0) return [];
  const titles = off.map(({ title }) => title).join(', ');
  return [
    `${name} stays off in ${titles}. \`${dotmcpCommand('enable', machine)} ${name} --in ${namesOf(off).join(',')}\` switches it on.`,
  ];
}

/** Without --local, it edits the local file only where that would override the edit. */
export function setEnabled(names: string[], enabled: boolean, options: EnableOptions, machine: Machine): Promise<void> {
  const tools = options.in && toolsOfFlag(options.in);
  const switched = (server: Server): Server => {
    if (!tools) return { ...server, enabled };
    return enabled ? enabledIn(server, tools) : disabledIn(server, tools);
  };
  const changesTo = (server: Server): FieldChanges =>
    tools ? fieldChanges(server, switched(server)) : fieldChanges({ enabled: server.enabled }, { enabled });
  const differs = (server: Server): boolean => !isEmpty(changesTo(server));

  return changeRegistry(options, machine, (files, { servers }) => {
    const chosen = findServers(names, servers);
    if (enabled && tools) for (const server of chosen) checkNotReserved(server, tools, machine);
    const inShared = (options.local ? [] : chosen)
      .map((server) => localItemFor(files, server.name)?.shared ?? server)
      .filter((server) => server.file !== files.local.path && differs(server));
    const withShared = editLayers(files, TOOL_NAMES, ({ path }) => ({
      set: new Map(inShared.filter(({ file }) => file === path).map((server) => [server.name, changesTo(server)])),
    }));
    const inLocal = findServers(names, withShared.registry.servers).filter(differs);
    const edited = editLocalFile(withShared, { want: inLocal.map(switched) }, TOOL_NAMES, machine.paths);

    const edits = [...inShared, ...inLocal.map(({ name }) => ({ name, file: files.local.path }))];
    const editsByName = groupBy(edits, ({ name }) => name);
    const forTools = tools ? ` for ${tools.map(({ title }) => title).join(', ')}` : '';
    const done = chosen.map(({ name }) => {
      const where = editsByName.get(name)?.map(({ file }) => displayPath(file));
      if (!where) return `${name} is already ${enabled ? 'enabled' : 'disabled'}${forTools}.`;
      return `${enabled ? 'Enabled' : 'Disabled'} ${name}${forTools} in ${where.join(' and ')}.`;
    });
    // With --in, only those tools are concerned, and --tools may name just them.
    const concerned = chosen.map((server) => (tools ? { name: server.name, only_tools: namesOf(tools) } : server));
    const change = {
      edited,
      done,
      servers: concerned,
      howToLimit: howToSwitchIn(enabled ? 'enable' : 'disable', chosen, machine),
    };
    if (!enabled) return { ...change, leaving: chosen };
    if (!tools) return { ...change, notes: chosen.flatMap((server) => stillOffNotes(server, machine)) };
    const notes = chosen
      .filter((server) => server.enabled === false)
      .map(({ name }) => `${name} was off in every tool, so "only_tools" now keeps it from the others.`);
    return { ...change, notes };
  });
}
