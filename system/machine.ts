// The only module that asks the process where it runs. An entry point calls `thisMachine()` and passes the result down.

import { homedir } from 'node:os';
import { type Paths, pathsFor } from './paths.ts';

export type Variables = Readonly<Record<string, string | undefined>>;

/** What decides where a tool keeps its config. */
export interface UserEnvironment {
  home: string;
  cwd: string;
  env: Variables;
  platform: NodeJS.Platform;
  /** With `--project`, the repository's root. The tools' configs are then their project files. */
  project?: string;
}

export interface Machine extends UserEnvironment {
  /** The path of the running Node. */
  node: string;
  /** The process that started this one. */
  parentPid: number;
  paths: Paths;
}

/** A shell can be left in a folder that was deleted, and most commands need no folder. */
function currentFolder(): string {
  try {
    return process.cwd();
  } catch {
    return process.env.PWD ?? '/';
  }
}

/** The part of `thisMachine()` that a message needs. It is cheap enough to call for every path that is shown. */
export const thisUser = (): Pick<Machine, 'home' | 'env'> => ({ home: homedir(), env: process.env });

export function thisMachine(): Machine {
  const home = homedir();
  const { env, platform, execPath: node, ppid: parentPid } = process;
  return { home, cwd: currentFolder(), env, platform, node, parentPid, paths: pathsFor(home) };
}

/** The user's own side of a machine that `--project` has turned to a repository. */
export const outsideProject = (machine: Machine): Machine => ({
  ...machine,
  project: undefined,
  paths: pathsFor(machine.home),
});
