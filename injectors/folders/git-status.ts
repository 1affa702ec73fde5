// Asks git whether a line in `.git/info/exclude` would keep a file out of `git status`.

import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import type { Variables } from '../../system/machine.ts';
import { displayPath, excerpt } from '../../system/messages.ts';
import { foldersUpFrom, repositoryOf } from '../../system/os/repository.ts';
import { excludeFileOf } from './git-exclude.ts';

/** A hook of another repository, such as that of the dotfiles, may have set these for its own. */
const NAMES_A_REPOSITORY = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|\w+_PATHSPECS)$/;
const MAX_REASON = 200;

function isWritable(file: string): boolean {
  try {
    accessSync(foldersUpFrom(dirname(file)).find(existsSync) as string, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** A clause about the file, or undefined if git can be kept from showing it. */
export function whyGitWouldShow(path: string, variables: Variables): string | undefined {
  const repository = repositoryOf(dirname(path));
  if (!repository) return undefined;
  const env = Object.fromEntries(Object.entries(variables).filter(([name]) => !NAMES_A_REPOSITORY.test(name)));
  // Reading the index would otherwise run the repository's file system monitor.
  const git = (args: string[], input?: string) =>
    spawnSync('git', ['-c', 'core.fsmonitor=false', ...args], { cwd: repository.root, env, input, encoding: 'utf8' });
  const name = relative(repository.root, path);

  const tracked = git(['--literal-pathspecs', 'ls-files', '--', name]);
  if (tracked.status !== 0)
    return `git could not say whether it tracks that file (${excerpt(tracked.error?.message ?? tracked.stderr, MAX_REASON)})`;
  if (tracked.stdout) return 'git tracks that file';

  // A .gitignore outranks the exclude file (gitignore(5)), so a line such as `!.vscode/*.json` would win.
  const [source = '', line, pattern] = git(['check-ignore', '-vz', '--stdin'], `./${name}\0`).stdout.split('\0');
  if (pattern?.startsWith('!') && source.endsWith('.gitignore')) return `${source}:${line} makes git show that file`;
  const excludeFile = excludeFileOf(repository);
  return isWritable(excludeFile) ? undefined : `${displayPath(excludeFile)} cannot be written to hide that file`;
}
