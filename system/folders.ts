// What a server's `folders` cover: each listed folder, its subfolders, and the same places in its git worktrees.

import { existsSync } from 'node:fs';
import { isAbsolute, join, relative, sep } from 'node:path';
import { realFolder, repositoriesAround, repositoryOf, worktreesOf } from './os/repository.ts';
import { abbreviateHome, expandHome } from './paths.ts';

export const expandFolder = (folder: string, home: string): string =>
  expandHome(folder.replace(/^\$\{HOME\}(?=\/|$)/, '~'), home);

/** A real path as the registry should spell it, so that it works in another home. The home may be behind a link. */
export const portableFolder = (path: string, home: string): string => abbreviateHome(path, realFolder(home) ?? home);

/** Whether `path` is `folder` or under it. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** The real paths of the listed folders that this machine has. */
export const realFolders = (folders: readonly string[], home: string): string[] =>
  folders
    .map((folder) => expandFolder(folder, home))
    .filter(isAbsolute)
    .flatMap((path) => realFolder(path) ?? []);

const isBareRepository = (folder: string): boolean =>
  ['HEAD', 'objects', 'refs'].every((name) => existsSync(join(folder, name)));

/** The folder, and the same place in each other worktree of its repository. For a bare repository, its worktrees. */
export function withWorktrees(folder: string): string[] {
  if (isBareRepository(folder)) return worktreesOf(folder);
  const repository = repositoryOf(folder);
  if (!repository) return [folder];
  const place = relative(repository.root, folder);
  const others = worktreesOf(repository.commonFolder).map((root) => join(root, place));
  // On another branch the place may be missing, or a link to anywhere.
  return [...new Set([folder, ...others.filter((path) => realFolder(path) === path)])];
}

/** Whether the path is in a worktree of a repository that lies under one of the folders. */
const isInWorktreeFrom = (folders: readonly string[], path: string): boolean =>
  repositoriesAround(path).some(({ root, commonFolder }) => {
    const common = realFolder(commonFolder);
    // A `.git` file can name any repository, as that of a copied worktree does, so the repository must agree.
    return common && folders.some((folder) => isWithin(folder, common)) && worktreesOf(common).includes(root);
  });

/** Whether a session that starts in `start` gets a server with these `folders`. */
export function isInFolders(folders: readonly string[], start: string, home: string): boolean {
  const path = realFolder(start);
  if (!path) return false;
  const listed = realFolders(folders, home);
  const holdsPath = (folder: string): boolean => isWithin(folder, path);
  return listed.some(holdsPath) || listed.flatMap(withWorktrees).some(holdsPath) || isInWorktreeFrom(listed, path);
}
