// Keeps dotmcp's project files out of `git status`, by lines in each repository's `.git/info/exclude`. The lines follow
// from the ledger alone, so an apply and an undo both put them right, and neither touches the user's lines.

import { dirname, join, relative, sep } from 'node:path';
import { groupBy } from '../../system/data.ts';
import { readBytes } from '../../system/os/read-file.ts';
import { type Repository, repositoryOf } from '../../system/os/repository.ts';
import { type Ledger, withRecords } from '../ledger.ts';
import { changesText, type FileChange, readLive } from '../live-file.ts';
import type { FilePlan } from '../plan-file.ts';

/** It stands before each of dotmcp's lines. git has no comments at the end of a line. */
const MARK = '# dotmcp keeps a server of yours in the next file.';

const EXCLUDE_FILE = 'info/exclude';

/** All worktrees of a repository share it. */
export const excludeFileOf = ({ commonFolder }: Repository): string => join(commonFolder, EXCLUDE_FILE);

/** Matches this one file, whatever characters its path has (gitignore(5)). */
const patternFor = ({ root }: Repository, path: string): string =>
  `/${relative(root, path)
    .split(sep)
    .map((name) => name.replace(/[\\*?[]/g, '\\$&').replaceAll('\n', '?'))
    .join('/')}`;

function patternsByFile({ files }: Ledger): Map<string, string[]> {
  const lines = Object.entries(files).flatMap(([path, { inProject }]) => {
    const repository = inProject && repositoryOf(dirname(path));
    return repository ? { file: excludeFileOf(repository), pattern: patternFor(repository, path) } : [];
  });
  const byFile = groupBy(lines, ({ file }) => file);
  return new Map([...byFile].map(([file, group]) => [file, [...new Set(group.map(({ pattern }) => pattern))].sort()]));
}

/** dotmcp's lines come first, so that the user's stay byte for byte, with or without a last line break. */
function withPatterns(text: string, patterns: readonly string[]): string {
  const lines = text.split(/(?<=\n)/);
  const isMark = (index: number): boolean => lines[index]?.trimEnd() === MARK;
  const users = lines.filter((_, index) => !isMark(index) && !isMark(index - 1));
  return [...patterns.map((pattern) => `${MARK}\n${pattern}\n`), ...users].join('');
}

/** The changes that hide the project files of the `next` ledger, and no longer those that only `previous` has. */
function excludeChanges(previous: Ledger, next: Ledger): FileChange[] {
  const wanted = patternsByFile(next);
  return [...new Set([...patternsByFile(previous).keys(), ...wanted.keys()])]
    .filter((file) => wanted.has(file) || readBytes(file))
    .map(readLive)
    .map((live) => ({ live, after: withPatterns(live.text ?? '', wanted.get(live.path) ?? []) }))
    .filter(changesText);
}

/** What this needs of a `Plan`, whose module imports this one. */
export interface PlannedFiles {
  ledger: Ledger;
  files: FilePlan[];
  ownChanges(ledger: Ledger, written: readonly FilePlan[]): FileChange[];
}

/** The plan with the exclude files among its own files. The history's copy of one is not used: it may lack new lines. */
export function withExcludes<Plan extends PlannedFiles>(plan: Plan): Plan {
  const planned = plan.files.flatMap(({ live, record }) => (record ? [[live.path, record] as const] : []));
  const everyClaim = withRecords(plan.ledger, planned);
  return {
    ...plan,
    ownChanges: (ledger, written) => [
      ...plan.ownChanges(ledger, written).filter(({ live }) => !live.path.endsWith(join(sep, EXCLUDE_FILE))),
      ...excludeChanges(everyClaim, ledger),
    ],
  };
}
