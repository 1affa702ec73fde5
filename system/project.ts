// The files of a repository, for `--project`. Whoever made the clone chose what is in it, so no link there is followed.

import { lstatSync, mkdirSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { messageOf, UserError } from './errors.ts';
import { displayPath } from './messages.ts';

/** A command line to suggest, which works on the same registry as the running command. */
export const dotmcpCommand = (verb: string, { project }: { project?: string }): string =>
  `dotmcp ${verb}${project ? ' --project' : ''}`;

/**
 * Call it before a path is read or written. A link could lead to a secret or into `.git`, and one that stays in the
 * repository could still lead to an untracked `.env`. Without a project it checks nothing.
 */
export function checkNoLink(path: string, project: string | undefined): void {
  if (project === undefined) return;
  let reached = project;
  for (const name of relative(project, path).split(sep)) {
    reached = join(reached, name);
    const stats = lstatSync(reached, { throwIfNoEntry: false });
    if (stats?.isDirectory()) continue;
    if (!stats || (!stats.isSymbolicLink() && stats.nlink === 1)) return;
    throw new UserError(
      'unreadable-file',
      `${displayPath(reached)} is a ${stats.isSymbolicLink() ? 'symbolic' : 'hard'} link, and dotmcp follows no link in a repository. Remove it, or put a copy in its place.`,
    );
  }
}

/** The mode that git gives a file that it checks out. */
export const ordinaryMode = (): number => 0o666 & ~process.umask();

/** Makes the folders of a file that is about to be written. Returns the mode for a new file, which is not private. */
export function prepareProjectFile(path: string, project: string): number | undefined {
  checkNoLink(path, project);
  try {
    mkdirSync(dirname(path), { recursive: true });
  } catch (cause) {
    throw new UserError('unwritable-file', `Cannot write ${displayPath(path)}: ${messageOf(cause)}.`, { cause });
  }
  return lstatSync(path, { throwIfNoEntry: false }) ? undefined : ordinaryMode();
}
