// Finds and reads the project files that a tool would load from the current folder. They are a stranger's files, so
// nothing in them is trusted, not even that they are files.

import { lstatSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { TOOLS } from '../../generators/index.ts';
import type { ProjectConfig, Tool } from '../../generators/tool.ts';
import { readText } from '../../system/os/read-file.ts';
import { foldersUpFrom, type Repository } from '../../system/os/repository.ts';
import type { ProjectRules } from './rules.ts';

/** Real ones have a few kilobytes. */
const LIMIT_MEGABYTES = 2;

/** The text that files are about to get, by path. Undefined stands for a file that is about to be removed. */
export type PlannedTexts = ReadonlyMap<string, string | undefined>;

export interface ProjectFile {
  path: string;
  /** The folder that it belongs to, which for `a/.codex/config.toml` is `a`. */
  folder: string;
  /** It is another tool's file, which this tool loads too. */
  isBorrowed: boolean;
  /** The tool whose format it has. */
  format: Tool;
}

/** A link that leads nowhere exists too, so that a loop is reported. */
function exists(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

/** The files under /proc claim to be empty, and reading one that a link leads to may never end. */
function claimsToBeEmpty(path: string): boolean {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size === 0;
  } catch {
    return false;
  }
}

export const readProjectText = (path: string): string =>
  claimsToBeEmpty(path) ? '' : (readText(path, LIMIT_MEGABYTES) ?? '');

function foldersSearched(searches: ProjectConfig['searches'], cwd: string, { root }: Repository): string[] {
  if (searches === 'start-folder') return [cwd];
  const folders = foldersUpFrom(cwd);
  return searches === 'every-parent' ? folders : folders.slice(0, folders.indexOf(root) + 1);
}

/** A fork, which keeps its servers under the same key, reads the original's file by its own rules. */
function formatOf(name: string, reader: Tool): Tool {
  const owner = TOOLS.find(({ project }) => project?.files.includes(name));
  return owner && !(owner.serversAt[0] === reader.serversAt[0] && owner.syntax === reader.syntax) ? owner : reader;
}

/** The one that wins comes last. */
export function findProjectFiles(
  tool: Tool,
  rules: ProjectRules,
  { cwd, repository, planned }: { cwd: string; repository: Repository; planned: PlannedTexts },
): ProjectFile[] {
  if (!tool.project) return [];
  const { files, alsoReads = [], searches } = tool.project;
  const own = [...files, ...(rules.moreFiles ?? [])];
  const names = rules.inOneFolder === 'last-wins' ? [...alsoReads, ...own] : [...own, ...alsoReads].reverse();
  const filesIn = (folder: string): ProjectFile[] => {
    const found = names.flatMap((name) => {
      const path = join(folder, name);
      const isThere = planned.has(path) ? planned.get(path) !== undefined : exists(path);
      const isBorrowed = !own.includes(name);
      return isThere ? { path, folder, isBorrowed, format: isBorrowed ? formatOf(name, tool) : tool } : [];
    });
    return rules.inOneFolder === 'first-only' ? found.slice(-1) : found;
  };
  return foldersSearched(rules.searches ?? searches, cwd, repository)
    .reverse()
    .flatMap(filesIn);
}
