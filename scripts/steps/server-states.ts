// How each tool gets each server, for `list`, `show` and `inspect`. It runs none of the registry's commands.

import { allRoutesOf } from '../../generators/folders.ts';
import { chooseTools } from '../../generators/index.ts';
import type { EntryNeeds, Route } from '../../generators/route.ts';
import { isSwitchedOff, type Target } from '../../generators/target.ts';
import { intentFor, type LoadedRegistry, type SelectionOptions, userTargets } from '../../injectors/intent.ts';
import { claimOn, readLedger } from '../../injectors/ledger.ts';
import { type RunCommand, runsCommandsAtApply } from '../../registry/apply-time-commands.ts';
import { isForTool, isInProfile, isLazy, type Server } from '../../registry/server.ts';
import type { Machine } from '../../system/machine.ts';
import type { Colour } from '../output/terminal.ts';

export type ServerState = 'native' | 'runner' | 'bridged' | 'off' | 'absent';

export const STATE_COLOURS: Record<ServerState, Colour> = {
  native: 'green',
  runner: 'cyan',
  bridged: 'cyan',
  off: 'yellow',
  absent: 'dim',
};

export interface StateInTool {
  target: Target;
  state: ServerState;
  /** Undefined if the tool gets no entry. */
  route: Route | undefined;
}

export interface ServerStates {
  targets: Target[];
  /** One for each of `targets`. */
  statesOf(server: Server): StateInTool[];
}

/** Stands in for a command's output. It must pass for a URL, and differ from one command to the next. */
const placeholderOutput: RunCommand = async (command) => `https://unresolved.invalid/${encodeURIComponent(command)}`;

const stateFor = ({ source, runner }: EntryNeeds): ServerState => (source ? 'bridged' : runner ? 'runner' : 'native');

export const isRunning = ({ state }: StateInTool): boolean => state !== 'off' && state !== 'absent';

/** What holds for a server in every tool. `list` and `show` name each trait that is true, and put it in their JSON. */
export const traitsOf = (server: Server): Record<string, true | undefined> => ({
  locked: server.locked && true,
  lazy: isLazy(server) || undefined,
});

export const traitNamesOf = (server: Server): string[] =>
  Object.entries(traitsOf(server)).flatMap(([name, holds]) => (holds ? name : []));

export async function loadStates(
  loaded: LoadedRegistry,
  options: SelectionOptions,
  machine: Machine,
): Promise<ServerStates> {
  const tools = chooseTools(options.tools, loaded.settings, machine);
  const targets = userTargets(await intentFor(loaded, tools, machine, { runCommand: placeholderOutput }));
  const records = loaded.servers.some(runsCommandsAtApply) ? Object.values(readLedger(machine.paths).files) : [];
  const columns = targets.map((target) => ({
    target,
    routes: new Map(allRoutesOf(target).map((route) => [route.server.name, route])),
    record: records.find(({ tool }) => tool === target.tool.name),
  }));
  const statesOf = (server: Server): StateInTool[] =>
    columns.map(({ target, routes, record }) => {
      const route = routes.get(server.name);
      if (!route) {
        // A tool with no off switch gets no entry for a disabled server.
        const isMeantForIt = isInProfile(server, loaded.choice.profile) && isForTool(server, target.tool.name);
        return { target, route, state: server.enabled === false && isMeantForIt ? 'off' : 'absent' };
      }
      // A server whose URL comes from a command is bridged if that URL holds a key. Only an apply sees the URL, so for
      // such a server the ledger has the answer.
      const claim = runsCommandsAtApply(server) ? claimOn(record, server.name) : undefined;
      const state = isSwitchedOff(target.tool, route) ? 'off' : stateFor(claim?.source ? claim : route.needs);
      return { target, route, state };
    });
  return { targets, statesOf };
}
