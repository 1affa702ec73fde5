// The command that runs a locked server from its install, in the surroundings that npx would have given it.

import { existsSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { UserError } from '../../system/errors.ts';
import type { Machine, Variables } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { findProgram } from '../../system/os/find-program.ts';
import type { InstalledProgram } from '../../system/source-list.ts';
import { builderOf, readRecord } from './record.ts';
import { headOf } from './written-files.ts';

function isNodeScript(path: string): boolean {
  const text = headOf(path);
  if (text.startsWith('#!')) return /^#! *\/usr\/bin\/env +node\s*?\n/.test(text);
  return /\.[cm]?js$/.test(realpathSync(path));
}

/** The Node that a server must have: the one that built its install, or the one beside an npx that it names by path. */
function requiredNode(folder: string, launcher: string, machine: Machine): string | undefined {
  if (basename(folder).includes('-abi')) return builderOf(readRecord(folder)) ?? machine.node;
  return launcher.includes('/') ? findProgram(join(dirname(launcher), 'node'), {}) : undefined;
}

/** `words` are the registry's command and arguments, with their references resolved. */
export function installedCommand(
  { folder: relative, program, argsFrom }: InstalledProgram,
  { words: [launcher = '', ...args], env }: { words: readonly string[]; env: Variables },
  machine: Machine,
): { words: string[]; env: Variables } {
  const folder = join(machine.paths.packages, relative);
  const bins = join(folder, 'node_modules/.bin');
  if (!existsSync(join(folder, 'node_modules'))) {
    throw new UserError(
      'cannot-start',
      `Its locked package is not installed in ${displayPath(folder)}. Run \`dotmcp apply\`.`,
    );
  }
  const required = requiredNode(folder, launcher, machine);
  // A desktop app's PATH may have no Node at all.
  const PATH = [bins, required && dirname(required), env.PATH, dirname(machine.node)].filter(Boolean).join(delimiter);
  const bin = join(bins, program);
  const node = required ?? findProgram('node', { PATH }) ?? machine.node;
  // After `--package`, the program may be any on PATH.
  const start = !existsSync(bin) ? [program] : isNodeScript(bin) ? [node, bin] : [bin];
  return { words: [...start, ...args.slice(argsFrom)], env: { ...env, PATH } };
}
