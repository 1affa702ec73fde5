// Where npx, bunx and pnpm keep a package that they run. A server may have written the user's data there.

import { hash } from 'node:crypto';
import { join } from 'node:path';
import type { Machine } from '../system/machine.ts';
import { listFolder } from '../system/os/read-file.ts';
import { expandHome } from '../system/paths.ts';
import type { CommandSettings } from '../system/source-list.ts';
import { hasPackage } from './installed/record.ts';
import { statOf } from './installed/written-files.ts';
import { type Npm, withNpmSettings } from './npm.ts';
import type { PackageCall, PackageSpec } from './package-call.ts';

/**
 * As in `exec` of npm's libnpmexec/lib/index.js: npx prefers a global install, and else names a folder after the specs.
 * That one is listed even if npx has yet to create it.
 */
async function npxFolders({ specs, program }: PackageCall, npm: Npm, { paths }: Machine): Promise<string[]> {
  const printed = await npm(['config', 'get', 'cache', 'prefix', '--no-workspaces'], paths.packages);
  const setting = (name: string): string => new RegExp(`^${name}=(.*)`, 'm').exec(printed)?.[1] ?? '';
  const texts = specs.map(({ text }) => text).sort((a, b) => a.localeCompare(b, 'en'));
  const inCache = join(setting('cache'), '_npx', hash('sha512', texts.join('\n')).slice(0, 16));
  const global = join(setting('prefix'), 'lib');
  // A link is a checkout of the user's own.
  const installed = program ? undefined : statOf(join(global, 'node_modules', specs[0]?.name ?? ''));
  return installed?.isDirectory() && installed.uid === process.getuid?.() ? [global, inCache] : [inCache];
}

/**
 * bun 1.5 keeps it in its cache, and earlier versions in the temporary folder (bun's src/cli/bunx_command.zig). Anyone can
 * create a folder there, so one counts only if it is the user's.
 */
function bunxFolders({ name, range }: PackageSpec, { env, home, platform }: Machine): string[] {
  const uid = process.getuid?.();
  const spec = `${name}@${range || 'latest'}`;
  const cache =
    env.BUN_INSTALL_CACHE_DIR ?? join(env.BUN_INSTALL ?? join(env.XDG_CACHE_HOME ?? home, '.bun'), 'install/cache');
  const temporary = env.BUN_TMPDIR ?? env.TMPDIR ?? (platform === 'darwin' ? '/private/tmp' : '/tmp');
  const folders = [join(cache, `.bunx-${uid}`, spec), join(temporary, `bunx-${uid}-${spec}`)];
  return folders.filter((folder) => statOf(folder)?.uid === uid).slice(0, 1);
}

/** How pnpm names the folder differs between its versions, so this takes the newest that holds the package. */
function pnpmFolders({ name }: PackageSpec, { env, home, platform }: Machine): string[] {
  const dlx = join(env.XDG_CACHE_HOME ?? join(home, platform === 'darwin' ? 'Library/Caches' : '.cache'), 'pnpm/dlx');
  const createdAt = (folder: string): number => statOf(folder)?.mtimeMs ?? 0;
  return listFolder(dlx)
    .map((entry) => join(dlx, entry.name, 'pkg'))
    .filter((folder) => hasPackage(folder, name))
    .sort((a, b) => createdAt(b) - createdAt(a))
    .slice(0, 1);
}

/** The folders whose `node_modules` the server runs from when it is not locked. */
export async function cacheFoldersOf(call: PackageCall, npm: Npm, machine: Machine): Promise<string[]> {
  if (call.manager === 'npm') return npxFolders(call, npm, machine);
  return (call.manager === 'bun' ? bunxFolders : pnpmFolders)(call.specs[0] as PackageSpec, machine);
}

/**
 * Has the server's own command fetch the package now, without starting it. At the server's next start it would otherwise
 * create or replace the folder, and the data would not be there.
 */
export async function fillCache(server: Partial<CommandSettings>, call: PackageCall, machine: Machine): Promise<void> {
  const command = expandHome(server.command ?? '', machine.home);
  const packages = call.specs.map(({ text }) => `--package=${text}`);
  const options = call.manager === 'npm' ? ['--yes', ...packages, '--'] : packages;
  const fetcher = await withNpmSettings([command], server, call, machine);
  await fetcher([...call.subcommand, ...options, 'node', '--version'], machine.paths.packages);
}
