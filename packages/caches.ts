// Where npx, bunx and pnpm keep a package that they run. A server may have written the user's data there.

import { hash } from 'node:crypto';
import { join } from 'node:path';
import type { Machine } from '../system/machine.ts';
import { listFolder } from '../system/os/read-file.ts';
import { hasPackage } from './installed/record.ts';
import { statOf } from './installed/written-files.ts';
import type { Npm } from './npm.ts';
import type { PackageCall, PackageSpec } from './package-call.ts';

/** The folder is named as in `exec` of npm's libnpmexec/lib/index.js. It is listed even if npx has yet to create it. */
async function npxFolder({ specs }: PackageCall, npm: Npm, { paths }: Machine): Promise<string> {
  const cache = (await npm(['config', 'get', 'cache', '--no-workspaces'], paths.packages)).trim();
  const texts = specs.map(({ text }) => text).sort((a, b) => a.localeCompare(b, 'en'));
  return join(cache, '_npx', hash('sha512', texts.join('\n')).slice(0, 16));
}

/** Anyone can create a folder of this name in /tmp, so it counts only if it is the user's. */
function bunxFolders({ name, range }: PackageSpec, { env, platform }: Machine): string[] {
  const uid = process.getuid?.();
  const temporary = env.BUN_TMPDIR ?? env.TMPDIR ?? (platform === 'darwin' ? '/private/tmp' : '/tmp');
  const folder = join(temporary, `bunx-${uid}-${name}@${range || 'latest'}`);
  return statOf(folder)?.uid === uid ? [folder] : [];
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
  if (call.manager === 'npm') return [await npxFolder(call, npm, machine)];
  return (call.manager === 'bun' ? bunxFolders : pnpmFolders)(call.specs[0] as PackageSpec, machine);
}

/** Has npx fetch the package now. At the server's next start it would otherwise replace the folder, data and all. */
export async function fillNpxCache({ specs }: PackageCall, npm: Npm, { paths }: Machine): Promise<void> {
  const packages = specs.map(({ text }) => `--package=${text}`);
  await npm(['exec', '--json', '--yes', '--no-workspaces', ...packages, '--', 'node', '--version'], paths.packages);
}
