// The runner: starts a command server that a tool cannot start by itself. It resolves the server's references, starts
// it, and puts its filter in front. `doctor` starts servers through it too.

import { statSync } from 'node:fs';
import { type ParsedCommand, parseCommand, partsOfCommand } from '../../system/command-line.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { resolveParts, type ValuePart } from '../../system/references.ts';
import type { CommandSettings } from '../../system/source-list.ts';
import { withRecoveredVariables } from '../environment/recover.ts';
import { withFilter } from './filter.ts';
import { type CommandEvents, type ResolvedCommand, startCommand } from './transports/command.ts';
import type { Client, Upstream } from './upstream.ts';

/** Each reference sees the user's variables, and not those that the server's own `env` sets. */
async function resolveCommand(parsed: ParsedCommand, machine: Machine): Promise<ResolvedCommand> {
  const outputs = new Map<string, string>();
  const resolve = (parts: ValuePart[]): Promise<string> => resolveParts(parts, machine, outputs);
  const words: string[] = [];
  const env = { ...machine.env };
  for (const word of parsed.words) words.push(await resolve(word));
  for (const [name, value] of parsed.env) env[name] = await resolve(value);
  const cwd = parsed.cwd && (await resolve(parsed.cwd));
  // `spawn` would blame the program for this.
  if (cwd && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UserError('cannot-start', `Its cwd, ${displayPath(cwd)}, is not a folder.`);
  }
  return { words, env, cwd };
}

export async function runCommandServer(
  settings: CommandSettings,
  client: Client,
  events: CommandEvents,
  machine: Machine,
): Promise<Upstream> {
  const parsed = parseCommand(settings, machine.home);
  const wanted = { parts: partsOfCommand(parsed), names: parsed.scriptVariables };
  const command = await resolveCommand(parsed, await withRecoveredVariables(machine, wanted));
  const server = settings.install
    ? await (await import('./locked.ts')).startLocked(settings.install, command, client, events, machine)
    : await startCommand(command, client, events);
  return settings.filter ? withFilter(server, settings.filter) : server;
}
