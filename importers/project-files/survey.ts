// Compares the project files that each tool would load from the current folder with the user's live entries. It starts
// nothing and writes nothing.

import { TOOLS } from '../../generators/index.ts';
import type { Tool } from '../../generators/tool.ts';
import { realPathOf } from '../../injectors/config-location.ts';
import { parseConfig } from '../../injectors/entries.ts';
import type { ConfigDocument } from '../../injectors/formats/document.ts';
import { openDocument } from '../../injectors/formats/open-document.ts';
import { claimOn, type Ledger, readLedger } from '../../injectors/ledger.ts';
import { groupBy, type NonEmpty, tableOf } from '../../system/data.ts';
import { hasCode, toUserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { readText } from '../../system/os/read-file.ts';
import type { Repository } from '../../system/os/repository.ts';
import { type Comparison, compareEntries, type ProjectEntry, type UserEntry } from './compare.ts';
import { findProjectFiles, type PlannedTexts, type ProjectFile, readProjectText } from './read.ts';
import { type ProjectRules, rulesFor } from './rules.ts';
import { type ReadSetting, rootsOf, type Trust } from './trust.ts';

interface InTool {
  tool: Tool;
  /** The tool's title, with its version where that matters. */
  title: string;
  file: string;
  trust: Trust;
}

/** One of the project's servers, as one tool sees it. */
export interface ProjectServer extends InTool, Comparison {
  name: string;
  /** The user's entry of that name. */
  user?: Pick<UserEntry, 'file' | 'isOurs'>;
}

export type FileProblem =
  /** dotmcp could not read it, or the entry of this name in it, so what the tool does is unknown. */
  | { kind: 'unread'; name?: string; reason: string }
  | { kind: 'syntax'; reason: string }
  | { kind: 'entry'; name: string; reason: string }
  | { kind: 'variable'; isBorrowed: boolean };

export interface UnusableFile extends InTool {
  problem: FileProblem;
  stopsTool: boolean;
}

export interface ProjectSurvey {
  root: string;
  servers: ProjectServer[];
  unusable: UnusableFile[];
}

interface Surroundings {
  machine: Machine;
  repository: Repository;
  planned: PlannedTexts;
  ledger: Ledger;
  /** Real paths. In a repository that is the home folder, these would pass for the project's. */
  userFiles: ReadonlySet<string>;
}

/** Without the ledger every entry counts as the user's own, which changes only the advice. `doctor` reports the file. */
function ledgerOrNone({ paths }: Machine): Ledger {
  try {
    return readLedger(paths);
  } catch (error) {
    if (hasCode(error, 'damaged-state', 'newer-state', 'unreadable-file')) return { files: {} };
    throw error;
  }
}

/** Undefined if one of the user's own configs is broken, which `apply` and `doctor` report by themselves. */
function readUserEntries(tool: Tool, rules: ProjectRules, around: Surroundings): Map<string, UserEntry> | undefined {
  const entries = new Map<string, UserEntry>();
  try {
    for (const file of tool.files(around.machine).toReversed()) {
      for (const [name, found] of parseConfig(tool, readText(file) ?? '', file).entries.byName) {
        const [under, own] = [entries.get(name), tableOf(found[0]?.value)];
        const value = under && rules.merge ? rules.merge(under.value, own) : own;
        entries.set(name, { file, value, isOurs: claimOn(around.ledger.files[file], name) !== undefined });
      }
    }
    return entries;
  } catch (error) {
    if (hasCode(error, 'invalid-config', 'unreadable-file', 'over-limit')) return undefined;
    throw error;
  }
}

function settingReader(tool: Tool, userFile: string): ReadSetting {
  const documents = new Map<string, ConfigDocument | undefined>();
  function open(file: string): ConfigDocument | undefined {
    try {
      if (file === userFile) return openDocument(readText(file) ?? '', tool.syntax, file);
      return openDocument(readProjectText(file), 'jsonc', file);
    } catch {
      return undefined;
    }
  }
  return (file, path) => {
    if (!documents.has(file)) documents.set(file, open(file));
    return documents.get(file)?.get(path);
  };
}

function readEntries(file: ProjectFile, rules: ProjectRules, around: Surroundings): ProjectEntry[] | FileProblem {
  const { path, format, isBorrowed } = file;
  try {
    const text = around.planned.get(path) ?? readProjectText(path);
    const { document, entries } = parseConfig(format, text, displayPath(path));
    if (rules.isVoidedByVariable?.(tableOf(document.get([])))) return { kind: 'variable', isBorrowed };
    const found: ProjectEntry[] = [];
    for (const [name, [{ value } = { value: null }]] of entries.byName) {
      // What the user's ledger claims here is one of the user's own servers, given to this folder.
      if (format.reservedNames?.includes(name) || claimOn(around.ledger.files[path], name)) continue;
      const reason = rules.rejectsEntry?.(value);
      if (reason) return { kind: 'entry', name, reason };
      found.push({ name, file, value: tableOf(value) });
    }
    return found;
  } catch (cause) {
    const { code, message } = toUserError(cause);
    return { kind: code === 'invalid-config' ? 'syntax' : 'unread', reason: message };
  }
}

function surveyTool(tool: Tool, around: Surroundings): Omit<ProjectSurvey, 'root'> {
  const { machine, repository, planned } = around;
  const [userFile = ''] = tool.files(machine);
  const setting = settingReader(tool, userFile);
  const rules = rulesFor(tool, machine, setting);
  const files = findProjectFiles(tool, rules, { cwd: machine.cwd, repository, planned }).filter(
    ({ path }) => !around.userFiles.has(realPathOf(path)),
  );
  const userEntries = files.length > 0 ? readUserEntries(tool, rules, around) : undefined;
  if (!userEntries) return { servers: [], unusable: [] };

  const inTool = ({ path, folder }: ProjectFile, server?: string): InTool => ({
    tool,
    title: rules.title ?? tool.title,
    file: path,
    trust: rules.trust?.({ machine, repository, userFile, folder, server, setting }) ?? 'unknown',
  });
  /** Claude Code keeps the user's servers for one project in its own file, and those win over all others. */
  function privateEntry(name: string): UserEntry | undefined {
    const [top, , key] = tool.projectServers ?? [];
    const value = top && key && rootsOf(repository).find((root) => setting(userFile, [top, root, key, name]));
    return value ? { file: userFile, value: {}, isOurs: false, wins: true } : undefined;
  }
  function serversNamed(name: string, entries: NonEmpty<ProjectEntry>): ProjectServer[] {
    const user = privateEntry(name) ?? userEntries?.get(name);
    // A file that the tool does not load must not hide the harm of one that it does.
    const [first, ...rest] = entries.filter(({ file }) => inTool(file, name).trust === 'trusted');
    const compared: NonEmpty<ProjectEntry> = first ? [first, ...rest] : entries;
    return compareEntries({ tool, rules, user, env: machine.env }, compared).map(([{ file }, comparison]) => ({
      name,
      ...inTool(file, name),
      ...comparison,
      user: user && { file: user.file, isOurs: user.isOurs },
    }));
  }

  const unusable: UnusableFile[] = [];
  function report(file: ProjectFile, problem: FileProblem): [] {
    unusable.push({ ...inTool(file), problem, stopsTool: problem.kind !== 'unread' && Boolean(rules.stopsAtBadFile) });
    return [];
  }
  const entries = files.flatMap((file) => {
    const content = readEntries(file, rules, around);
    return Array.isArray(content) ? content : report(file, content);
  });
  const servers = [...groupBy(entries, ({ name }) => name)].flatMap(([name, named]) => {
    try {
      return serversNamed(name, named);
    } catch {
      // A tool's `read` can fail on a value of a type that nobody would write. The other servers are still compared.
      return report(named[0].file, { kind: 'unread', name, reason: 'It has a value that dotmcp cannot interpret' });
    }
  });
  return { servers, unusable };
}

export function surveyProject(
  repository: Repository,
  tools: readonly Tool[],
  machine: Machine,
  planned: PlannedTexts = new Map(),
): ProjectSurvey {
  const userFiles = new Set(TOOLS.flatMap((tool) => tool.files(machine)).map(realPathOf));
  const around = { machine, repository, planned, ledger: ledgerOrNone(machine), userFiles };
  const surveys = tools.map((tool) => surveyTool(tool, around));
  return {
    root: repository.root,
    servers: surveys.flatMap(({ servers }) => servers),
    unusable: surveys.flatMap(({ unusable }) => unusable),
  };
}
