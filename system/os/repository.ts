// Finds the git repository around a folder. It reads git's own files (gitrepository-layout(5)) and starts no process,
// since the runner asks at the start of a session.

import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

export interface Repository {
  /** The top of the working tree that holds the folder. */
  root: string;
  /** The `.git` folder that all of its working trees share. */
  commonFolder: string;
  /** `git worktree add` made this working tree. */
  isLinked?: true;
  /** For a linked worktree, the top of the main one. A bare repository has none. */
  mainRoot?: string;
}

/** The folder and each of its parents, nearest first. */
export const foldersUpFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];

function firstLineOf(path: string): string | undefined {
  try {
    return statSync(path).isFile() ? readFileSync(path, 'utf8').split(/\r?\n/)[0] : undefined;
  } catch {
    return undefined;
  }
}

function repositoryAt(root: string): Repository | undefined {
  const dotGit = join(root, '.git');
  if (firstLineOf(join(dotGit, 'HEAD')) !== undefined) return { root, commonFolder: dotGit };
  // In a linked worktree or a submodule, `.git` is a file that names the folder.
  const named = /^gitdir: (.+)$/.exec(firstLineOf(dotGit) ?? '')?.[1];
  if (!named) return undefined;
  const own = resolve(root, named);
  const common = firstLineOf(join(own, 'commondir'));
  if (!common) return { root, commonFolder: own };
  const commonFolder = resolve(own, common);
  const mainRoot = basename(commonFolder) === '.git' ? dirname(commonFolder) : undefined;
  return { root, commonFolder, isLinked: true, mainRoot };
}

/** Every repository around the folder, nearest first: a submodule, say, and then its parent. */
export const repositoriesAround = (folder: string): Repository[] =>
  foldersUpFrom(folder).flatMap((each) => repositoryAt(each) ?? []);

/** With symlinks followed. Undefined if this machine has no such folder. */
export function realFolder(path: string): string | undefined {
  try {
    return statSync(path).isDirectory() ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}

/** The real top of each working tree that a `.git` folder or a bare repository knows as its own, and that still exists. */
export function worktreesOf(commonFolder: string): string[] {
  const records = join(commonFolder, 'worktrees');
  const linked = (realFolder(records) ? readdirSync(records) : []).flatMap((name) => {
    const dotGit = firstLineOf(join(records, name, 'gitdir'));
    return dotGit && firstLineOf(resolve(records, name, dotGit)) ? dirname(resolve(records, name, dotGit)) : [];
  });
  const main = basename(commonFolder) === '.git' ? [dirname(commonFolder)] : [];
  return [...main, ...linked].flatMap((root) => realFolder(root) ?? []);
}

export function repositoryOf(folder: string): Repository | undefined {
  for (const each of foldersUpFrom(folder)) {
    const repository = repositoryAt(each);
    if (repository) return repository;
  }
  return undefined;
}
