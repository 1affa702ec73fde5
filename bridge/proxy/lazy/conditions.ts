// Works out what a server's opening may depend on, so that a cache is used only where all of it is the same. This runs
// no `$(command)`.

import { statSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { version } from '../../../package.json';
import type { Machine, Variables } from '../../../system/machine.ts';
import { findProgram } from '../../../system/os/find-program.ts';
import { type ValuePart, variablesIn } from '../../../system/references.ts';
import { findSecret } from '../../../system/secret-files.ts';

export interface LazyServer {
  name: string;
  /** All of its stored settings. */
  definition: unknown;
  /** The parts of its values. */
  parts: readonly ValuePart[];
  /** Set for a command server, which gets the session's variables and folder too. */
  command?: { program: string | undefined; scriptVariables: readonly string[] };
  /** All the code that makes its lists is locked, so a cache of them does not age. */
  isLocked?: boolean;
  /** How long it may take to wake. */
  startSeconds: number;
}

export interface Conditions {
  /** The definition, the folder, and checksums of the secrets and variables that the definition names. */
  declared: string;
  /** Checksums of the other variables that a command server inherits, since it may read any of them. */
  inherited: Record<string, number>;
}

/** What earlier sessions have shown of the inherited variables. */
export interface KnownVariables {
  /** With these checksums, the server gave the cached replies. */
  values: Conditions['inherited'];
  /** It gave them without these variables too. */
  optional: string[];
  /** It gave them with another value of these too. */
  irrelevant: string[];
}

/** The variables that may make the server's replies differ from the cached ones. */
export function unfitVariables(
  { values, optional, irrelevant }: KnownVariables,
  now: Conditions['inherited'],
): string[] {
  const fits = (name: string): boolean =>
    now[name] === values[name] || irrelevant.includes(name) || (now[name] === undefined && optional.includes(name));
  return Object.keys({ ...values, ...now }).filter((name) => !fits(name));
}

/**
 * What is known once the server has given the same replies with the variables `now`. Terminals and tools set variables
 * that differ in each session, under too many names to list, so they are found this way.
 */
export function withSameReplies(known: KnownVariables, now: Conditions['inherited']): KnownVariables {
  const unfit = unfitVariables(known, now);
  const isInBoth = (name: string): boolean => name in known.values && name in now;
  return {
    values: { ...known.values, ...now },
    optional: [...known.optional, ...unfit.filter((name) => !isInBoth(name))],
    irrelevant: [...known.irrelevant, ...unfit.filter(isInBoth)],
  };
}

/**
 * Variables that are known to differ in each session, and that configure no server. PATH is
 * among them because Codex and fnm put a new folder into it each time. The program that it leads to counts in its place.
 */
const PER_SESSION_VARIABLE =
  /^(?:_|PATH|PWD|OLDPWD|SHLVL|AI_AGENT|npm_config_user_agent|CLAUDE_CODE_\w+|COPILOT_CLI_\w+|TMUX\w*|SSH_\w+)$|(?:^|_)(?:SESSION_IDS?|PID|TTY|WINDOW_?ID)$/;

const checksumOf = (value: string | undefined): number | undefined => (value === undefined ? undefined : crc32(value));

function inheritedChecksums(env: Variables): Conditions['inherited'] {
  const names = Object.keys(env).filter((name) => !PER_SESSION_VARIABLE.test(name));
  return Object.fromEntries(names.map((name) => [name, crc32(env[name] ?? '')]));
}

/** Changes when the program is upgraded, or when PATH leads to another of its name. */
function programStamp(program: string | undefined, env: Variables): number[] | undefined {
  const path = program && findProgram(program, env);
  const stats = path ? statSync(path) : undefined;
  return stats && [stats.size, stats.mtimeMs];
}

async function namedVariables({ parts, command }: LazyServer, machine: Machine): Promise<(string | undefined)[]> {
  const names = [...variablesIn(parts), ...(command?.scriptVariables ?? [])];
  if (names.every((name) => name in machine.env)) return names.map((name) => machine.env[name]);
  const { withRecoveredVariables } = await import('../../environment/recover.ts');
  const { env } = await withRecoveredVariables(machine, { parts, names });
  return names.map((name) => env[name]);
}

export async function conditionsOf(server: LazyServer, machine: Machine): Promise<Conditions> {
  const { definition, parts, command } = server;
  const secrets = parts.flatMap((part) => (part.kind === 'secret' ? [findSecret(machine.paths, part.name)] : []));
  const values = [...secrets, ...(await namedVariables(server, machine))].map(checksumOf);
  const program = server.isLocked ? undefined : programStamp(command?.program, machine.env);
  return {
    declared: JSON.stringify([version, definition, machine.cwd, values, program]),
    inherited: command ? inheritedChecksums(machine.env) : {},
  };
}
