// Where dotmcp keeps its own files. docs/storage.md says what each holds.

import { join } from 'node:path';

export interface Paths {
  /** The user's home. Stored paths start with `~` in its place, so that a home can be moved or copied. */
  home: string;
  /** With `--project`, the root of the repository that these paths are for. */
  project?: string;
  defaultRegistry: string;
  /** This machine's differences from the registry. */
  localFile: string;
  /** The private folder that holds everything below. */
  state: string;
  ledger: string;
  history: string;
  sourceList: string;
  localSchema: string;
  launchers: string;
  /** The installs of locked packages. */
  packages: string;
  secrets: string;
  tokens: string;
  rotation: string;
  logs: string;
  /** The cache of lazy servers. */
  openings: string;
  applyLock: string;
  registryLock: string;
  packagesLock: string;
}

const STATE = '.local/state/dotmcp';

export const PROJECT_REGISTRY = 'dotmcp.yaml';

/** XDG variables move none of these: some tools strip them, and a bridge must find the same tokens as the terminal. */
export const pathsFor = (home: string): Paths => pathsAround(home, join(home, STATE));

/** A project's registry and ledger are in its repository, and all else is in a private folder named `id`. */
export function projectPathsFor(home: string, project: string, id: string): Paths {
  const state = join(home, STATE, 'projects', id);
  return {
    ...pathsAround(home, state),
    project,
    defaultRegistry: join(project, PROJECT_REGISTRY),
    ledger: join(project, '.dotmcp-entries'),
    // No command writes this file, so a project has no local differences.
    localFile: join(state, 'mcp_servers.local.yaml'),
  };
}

function pathsAround(home: string, state: string): Paths {
  return {
    home,
    defaultRegistry: join(home, '.config/dotmcp/mcp_servers.yaml'),
    localFile: join(home, '.config/dotmcp/mcp_servers.local.yaml'),
    state,
    ledger: join(state, 'ledger.json'),
    history: join(state, 'history'),
    sourceList: join(state, 'sources.json'),
    localSchema: join(state, 'mcp_servers.local.schema.json'),
    launchers: join(state, 'launchers'),
    packages: join(state, 'packages'),
    secrets: join(state, 'secrets'),
    tokens: join(state, 'tokens'),
    rotation: join(state, 'rotation'),
    logs: join(state, 'logs'),
    openings: join(state, 'openings'),
    applyLock: join(state, 'apply.lock'),
    registryLock: join(state, 'registry.lock'),
    packagesLock: join(state, 'packages.lock'),
  };
}

/** A file of the installed package. Both this folder and dist/ are one level below the package's root. */
export const packageFile = (relative: string): string => join(import.meta.dirname, '..', relative);

/** The built `,mcp-token`. */
export const bridgeProgram = (): string => packageFile('dist/mcp-token.cjs');

/** The registry's JSON Schema, which the build writes. */
export const builtJsonSchema = (): string => packageFile('dist/mcp_servers.schema.json');

/** The path with `~` in place of the home folder. */
export function abbreviateHome(path: string, home: string): string {
  const prefix = join(home, '/');
  return path.startsWith(prefix) ? `~/${path.slice(prefix.length)}` : path;
}

/** The path with the home folder in place of a leading `~`. */
export const expandHome = (path: string, home: string): string => path.replace(/^~(?=\/|$)/, () => home);
