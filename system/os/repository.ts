// Finds the git repository around a folder. It reads git's own files (gitrepository-layout(5)) and starts no process,
// since the runner asks at the start of a session.

import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

export interface Repository {
  /** The top of the working tree that holds the folder. */
  root: string;
  /** The `.git` folder that all of its working trees share. */
  commonFolder: string;
  /** For a linked worktree, the top of the main one. */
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
  return { root, commonFolder, mainRoot: basename(commonFolder) === '.git' ? dirname(commonFolder) : undefined };
}

export function repositoryOf(folder: string): Repository | undefined {
  for (const each of foldersUpFrom(folder)) {
    const repository = repositoryAt(each);
    if (repository) return repository;
  }
  return undefined;
}
