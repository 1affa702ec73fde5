// Installs the large programs that some suites need, into folders that git ignores.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** A path in the folder that `installFromConda` makes for `name`. */
export const condaPath = (name, path = '') => join(import.meta.dirname, '../../.cache', name, path);

/** Installs a package of conda-forge into a folder of its own, unless that folder exists. */
export function installFromConda(name, spec) {
  if (existsSync(condaPath(name, 'bin'))) return;
  execFileSync('micromamba', ['create', '-qy', '-p', condaPath(name), '-c', 'conda-forge', spec], { stdio: 'inherit' });
}

export const NODE_22 = condaPath('node22', 'bin/node');

export const installNode22 = () => installFromConda('node22', 'nodejs=22');

/** Installs the lockfile in `folder`, unless that very one is installed. */
export function installPackages(folder) {
  const lockfile = join(folder, 'package-lock.json');
  const installed = join(folder, 'node_modules/.installed-lock.json');
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(lockfile))) return;
  // `npm ci` refuses a lockfile that lacks an optional build for another platform, and some of those cannot be had.
  execFileSync('npm', ['install', '--no-save', '--ignore-scripts', '--loglevel=error'], {
    cwd: folder,
    stdio: 'inherit',
  });
  copyFileSync(lockfile, installed);
}
