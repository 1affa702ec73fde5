// Finds the registry's files, in dotmcp's own folder or in chezmoi's source.

import { accessSync, constants, existsSync, lstatSync, realpathSync } from 'node:fs';
import { dirname, join, parse, resolve } from 'node:path';
import { UserError } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import { displayPath } from '../system/messages.ts';
import { readText } from '../system/os/read-file.ts';
import { expandHome } from '../system/paths.ts';

/** What chezmoi prints, or undefined if it fails or is not installed. */
async function askChezmoi(args: readonly string[], { env }: Machine): Promise<string | undefined> {
  const { spawnSync } = await import('node:child_process');
  const { status, stdout } = spawnSync('chezmoi', args, { env, encoding: 'utf8', timeout: 10_000 });
  return status === 0 ? stdout.trim() : undefined;
}

/** The value of `isWork` in chezmoi's data, as the hook reads it. Undefined if it is not set, or chezmoi does not say. */
export async function chezmoiIsWork(machine: Machine): Promise<boolean | undefined> {
  const value = await askChezmoi(['execute-template', '{{ if hasKey . "isWork" }}={{ .isWork }}{{ end }}'], machine);
  return value ? value === '=true' : undefined;
}

/** The root of chezmoi's source state. chezmoi itself is asked first, but may not be installed yet. */
export async function chezmoiSource(machine: Machine): Promise<string> {
  const { home, env } = machine;
  // chezmoi sets this for its own scripts. It reflects a `--source` flag, which a second chezmoi would not know of.
  if (env.CHEZMOI_SOURCE_DIR) return env.CHEZMOI_SOURCE_DIR;
  const answer = await askChezmoi(['source-path'], machine);
  if (answer !== undefined) return answer;
  const checkout = join(env.XDG_DATA_HOME || join(home, '.local/share'), 'chezmoi');
  return join(checkout, readText(join(checkout, '.chezmoiroot'))?.trim() ?? '');
}

export const chezmoiRegistry = (source: string): string => join(source, '.chezmoidata/mcp_servers.yaml');

/**
 * chezmoi fails on a `.lock` in .chezmoidata, and would merge a `.json` there into the user's data. It ignores a
 * dotfile.
 */
function lockBeside(registry: string): string {
  const { dir, name } = parse(registry);
  if (name === '.chezmoidata') return join(dir, '.mcp_servers.lock');
  const [source = '', inData] = registry.split('/.chezmoidata/');
  return inData
    ? join(source, `.${inData.replace(/\.\w+$/, '').replaceAll('/', '.')}.lock`)
    : join(dir, `${name}.lock`);
}

function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** A registry that is a link into the user's dotfiles has its lock there too, so that git gets both. */
export function lockPathOf(registry: string): string {
  const beside = lockBeside(registry);
  const isLink = lstatSync(registry, { throwIfNoEntry: false })?.isSymbolicLink();
  if (!isLink || existsSync(beside) || !existsSync(registry)) return beside;
  const besideTarget = lockBeside(realpathSync(registry));
  return existsSync(besideTarget) || isWritable(dirname(besideTarget)) ? besideTarget : beside;
}

/**
 * The files that the user named, else those of the last apply, else the default one, else chezmoi's. A file is never
 * picked up from the current folder, since a registry runs commands.
 */
export async function locateRegistry(
  machine: Machine,
  given: readonly string[] = [],
  ofLastApply: readonly string[] = [],
): Promise<string[]> {
  const { home, cwd, env, paths } = machine;
  // The local file is read last in any case, so naming it changes nothing.
  const sharedAmong = (files: readonly string[]): string[] =>
    files.map((path) => resolve(cwd, expandHome(path, home))).filter((path) => path !== paths.localFile);
  const named = sharedAmong(given.length > 0 ? given : [env.DOTMCP_REGISTRY ?? ''].filter(Boolean));
  if (named.length > 0) return named;
  const lastApplied = sharedAmong(ofLastApply);
  const gone = lastApplied.find((path) => !existsSync(path));
  // Switching to the default one unasked would replace every server, and `init` would start a second registry.
  if (gone && existsSync(paths.defaultRegistry)) {
    throw new UserError(
      'usage',
      `The registry of the last apply, ${displayPath(gone)}, is gone. Name another, as in --registry ${displayPath(paths.defaultRegistry)}.`,
    );
  }
  if (lastApplied.length > 0) return lastApplied;
  if (existsSync(paths.defaultRegistry)) return [paths.defaultRegistry];
  const inChezmoi = chezmoiRegistry(await chezmoiSource(machine));
  return [existsSync(inChezmoi) ? inChezmoi : paths.defaultRegistry];
}
