// Reads the entries of every tool on this machine. It writes nothing.

import { dirname, join } from 'node:path';
import { hasCursorLogin } from '../bridge/sources/cursor/caches.ts';
import { cursorDataFolder, cursorMint } from '../generators/cursor-mint.ts';
import { installedTools, toolsOf } from '../generators/index.ts';
import type { SettingReader, Tool } from '../generators/tool.ts';
import { type ParsedConfig, parseConfig, valuesMatching } from '../injectors/entries.ts';
import type { ConfigDocument } from '../injectors/formats/document.ts';
import { openDocument } from '../injectors/formats/open-document.ts';
import { claimOn, type Ledger, readLedger } from '../injectors/ledger.ts';
import type { ConfigFailure } from '../injectors/plan.ts';
import { groupBy, isTable, type KeyPath, sameData, valueAt } from '../system/data.ts';
import { toUserError, UserError } from '../system/errors.ts';
import type { Machine, UserEnvironment } from '../system/machine.ts';
import { displayPath } from '../system/messages.ts';
import { readText } from '../system/os/read-file.ts';
import { foldersUpFrom } from '../system/os/repository.ts';
import { checkNoLink } from '../system/project.ts';
import { readSourceList } from '../system/source-list.ts';
import type { ImportContext, RawEntry } from './entry.ts';

export interface Survey {
  entries: RawEntry[];
  installed: Tool[];
  failures: ConfigFailure[];
  context: ImportContext;
  /** It is a function, since it must parse all of a large file. */
  privateEntries(): PrivateEntry[];
}

/** An entry that a tool keeps for one project, in the user's config. */
export interface PrivateEntry extends RawEntry {
  folder: string;
  /** Where it is in the config. */
  keys: KeyPath;
  /** The project's own file has a server of this name, which ranks below this entry and above the user's. */
  hidesProjectEntry: boolean;
}

/** Pi and OMP share a variable that moves their file. It then belongs to whichever is installed. */
function ownerOf(path: string, installed: readonly Tool[], user: UserEnvironment): Tool | undefined {
  const sharing = toolsOf(user).filter((each) => each.files(user).includes(path));
  // `.mcp.json` is Claude Code's, if the project lists it, and else Copilot's.
  if (user.project) return sharing.find((each) => installed.includes(each));
  return sharing.findLast((each) => installed.includes(each)) ?? sharing[0];
}

function settingReader(path: string, { document }: ParsedConfig, project: string | undefined): SettingReader {
  const siblings = new Map<string, ConfigDocument>();
  return (keys, file) => {
    if (!file) return document.get(keys);
    const sibling = join(dirname(path), file);
    checkNoLink(sibling, project);
    if (!siblings.has(file)) siblings.set(file, openDocument(readText(sibling) ?? '', 'jsonc', displayPath(sibling)));
    return siblings.get(file)?.get(keys);
  };
}

function rawEntriesIn(tool: Tool, path: string, config: ParsedConfig, ledger: Ledger, project?: string): RawEntry[] {
  const setting = settingReader(path, config, project);
  return [...config.entries.byName].flatMap(([name, found]) => {
    const isOurs = claimOn(ledger.files[path], name) !== undefined;
    const isSwitchedOff = tool.isSwitchedOff?.(name, setting);
    return found.map(({ layout, value }) => ({ tool, layout, path, name, value, isOurs, isSwitchedOff }));
  });
}

/** One entry for each name: the first, which is the one that `apply` edits. */
const firstOfEachName = (entries: readonly RawEntry[]): RawEntry[] =>
  [...groupBy(entries, ({ name }) => name).values()].map(([first, ...others]) => ({
    ...first,
    isSplit: others.some(({ value }) => !sameData(value, first.value)),
  }));

/** The tool reads the project files of the folder and of its parents. It would skip one that it cannot read. */
function namesInProjectFiles(tool: Tool, folder: string): string[] {
  const paths = foldersUpFrom(folder).flatMap((each) => tool.project?.files.map((file) => join(each, file)) ?? []);
  return paths.flatMap((path) => {
    try {
      return [...parseConfig(tool, readText(path) ?? '', path).entries.byName.keys()];
    } catch (error) {
      if (error instanceof UserError) return [];
      throw error;
    }
  });
}

function privateEntriesIn(tool: Tool, path: string, { document }: ParsedConfig): PrivateEntry[] {
  const [top, ...rest] = tool.projectServers ?? [];
  if (!top) return [];
  const projects = document.get([top]);
  return valuesMatching(projects, rest).map(({ path: keys, value }) => {
    const [folder, name] = [keys[0] as string, keys.at(-1) as string];
    // Claude Code's `/mcp` menu keeps this list for each project (observed).
    const switchedOff = valueAt(projects, [folder, 'disabledMcpServers']);
    return {
      ...{ tool, layout: tool, path, name, value, isOurs: false },
      isSwitchedOff: Array.isArray(switchedOff) && switchedOff.includes(name),
      folder,
      keys: [top, ...keys],
      hidesProjectEntry: namesInProjectFiles(tool, folder).includes(name),
    };
  });
}

/** In a project it reads only the files of the `listed` tools, since dotmcp leaves the others alone. */
export function surveyTools(machine: Machine, listed: readonly Tool[] = toolsOf(machine)): Survey {
  const { project } = machine;
  const installed = project ? [...listed] : installedTools(machine);
  const ledger = readLedger(machine.paths);
  const failures: ConfigFailure[] = [];
  const configs: [Tool, string, ParsedConfig][] = [];

  function readConfig(tool: Tool, path: string): RawEntry[] {
    try {
      checkNoLink(path, project);
      const text = readText(path);
      if (!text || (ownerOf(path, installed, machine) ?? tool) !== tool) return [];
      const parsed = parseConfig(tool, text, displayPath(path));
      configs.push([tool, path, parsed]);
      return rawEntriesIn(tool, path, parsed, ledger, project);
    } catch (error) {
      failures.push({ tool, path, error: toUserError(error) });
      return [];
    }
  }
  const readTool = (tool: Tool): RawEntry[] =>
    firstOfEachName(tool.files(machine).flatMap((path) => readConfig(tool, path)));

  const entries = (project ? listed : toolsOf(machine)).flatMap(readTool);
  const minted = new Map((project ? [] : readTool(cursorMint)).map(({ name, value }) => [name, value]));
  const context: ImportContext = {
    home: machine.home,
    env: machine.env,
    project,
    sources: readSourceList(machine.paths),
    // A project's entry could name any file of the user's as its script.
    readScript: (path) => (project ? undefined : readText(path)),
    cursorEntry(source) {
      const entry = minted.get(source);
      if (isTable(entry)) return entry;
      return !project && hasCursorLogin(cursorDataFolder(machine), source) ? {} : undefined;
    },
  };
  // A project's file has no private entries, whatever keys it holds.
  const privateEntries = (): PrivateEntry[] =>
    project ? [] : configs.flatMap((config) => privateEntriesIn(...config));
  return { entries, installed, failures, context, privateEntries };
}
