// What a new server needs and this machine seems to lack. It is judged from the terminal's environment, which a tool's
// may differ from, so each finding is a warning and not an error.

import { resolve } from 'node:path';
import type { ServerFields } from '../registry/schema.ts';
import { valuesOf } from '../registry/secrets.ts';
import { parseCommand } from '../system/command-line.ts';
import type { Machine } from '../system/machine.ts';
import { displayPath } from '../system/messages.ts';
import { findProgram } from '../system/os/find-program.ts';
import { PROJECT_REGISTRY } from '../system/paths.ts';
import { literalText } from '../system/references.ts';

function missingProgram(server: ServerFields, machine: Machine): string[] {
  const { words, env, cwd = [] } = parseCommand(server, machine.home);
  const ownPath = env.find(([name]) => name === 'PATH')?.[1];
  const [program, folder] = [literalText(words[0] ?? []), literalText(cwd)];
  const PATH = ownPath ? literalText(ownPath) : (machine.env.PATH ?? '');
  // With a reference in any of these, the program is known only when the server starts.
  if (!program || folder === undefined || PATH === undefined) return [];
  const isPath = program.includes('/');
  if (findProgram(isPath ? resolve(machine.cwd, folder, program) : program, { PATH })) return [];
  const problem = isPath ? 'is not a program that can be run' : 'is not on PATH';
  const how = machine.project ? `in ${PROJECT_REGISTRY}` : `with \`dotmcp edit ${server.name}\``;
  return [`${server.name} runs ${displayPath(program)}, which ${problem}. Install it, or correct it ${how}.`];
}

function unsetVariables(server: ServerFields, { env }: Machine): string[] {
  const names = valuesOf(server)
    .flatMap(({ parts }) => parts)
    .flatMap((part) => (part.kind === 'variable' && part.fallback === undefined ? part.name : []));
  return [...new Set(names)]
    .filter((name) => env[name] === undefined)
    .map(
      (name) => `${server.name} needs the variable ${name}, which is not set here. Export it where your tools start.`,
    );
}

export const unmetNeedsOf = (server: ServerFields, machine: Machine): string[] => [
  ...missingProgram(server, machine),
  ...unsetVariables(server, machine),
];
