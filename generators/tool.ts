// The interface that each file in tools/ implements. A "tool" is an AI coding client.

import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Data, KeyPath, Syntax, Table } from '../system/data.ts';
import type { UserEnvironment } from '../system/machine.ts';
import { findProgram } from '../system/os/find-program.ts';
import type { OAuthClient } from '../system/source-list.ts';
import type { Dialect } from './dialect.ts';

/** What one tool's entry must say, before the tool's `write` gives it that tool's keys. Strings are in its dialect. */
export interface EntrySpec extends OAuthClient {
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  url?: string;
  sse?: true;
  headers?: Record<string, string>;
  ideClientId?: string;
  /** Names of MCP tools. They are never patterns, unless the tool has `filterPatterns`. */
  allow?: string[];
  deny?: string[];
  disabled?: true;
  // The rest is optional: a tool that has no such setting ignores it. Times are in seconds.
  description?: string;
  timeout?: number;
  startupTimeout?: number;
  /** Applies when the registry sets no `startup_timeout`. A bridge needs a long one, since it may wait for a login. */
  defaultStartupTimeout?: number;
  /** Set if the command is one of dotmcp's own programs. */
  runs?: 'runner' | 'bridge';
  /** The user's variables that the server's values name, and that the command must inherit. */
  forward?: string[];
  /** What the server offers differs from one folder to the next. */
  dependsOnFolder?: true;
  approval?: string;
  toolApprovals?: Record<string, string>;
}

/** What only some tools can express. A server that needs a missing one goes through the bridge or the runner. */
export type Feature =
  | 'cwd'
  | 'url'
  | 'sse'
  | 'ideClientId'
  | 'allow'
  | 'deny'
  | 'filterPatterns'
  | 'disabled'
  | 'exposure'
  | keyof OAuthClient;

/** An EntrySpec as found in a config file, not yet validated. */
export type RawEntrySpec = { [Field in keyof EntrySpec]?: Data };

/** Marks a value that the tool writes by itself, such as an approval, so that dotmcp keeps it. */
export interface ToolStateRule {
  /** `*` matches any key. */
  path: KeyPath;
  /** When a config is rebuilt from a base, only valid state is copied from the old file. */
  isValid?: (value: Data) => boolean;
}

/** Gives the value at `path` in the tool's config, or in the JSON file of this name beside it. */
export type SettingReader = (path: KeyPath, file?: string) => Data | undefined;

/** Where a file keeps its servers, and how each one looks there. */
export interface EntryLayout {
  serversAt: KeyPath;
  write(spec: EntrySpec): Table;
  read(entry: Table): RawEntrySpec;
}

/**
 * How a tool reads a project's servers. For a tool that test/clients/projects.test.ts runs, this was observed in the
 * version that its file names. For any other, the files are from its docs, and the rest is unverified.
 */
export interface ProjectConfig {
  /** From the project's folder. The first that exists is edited, else the first. */
  files: readonly string[];
  /** Other tools' project files that it loads too. */
  alsoReads?: readonly string[];
  /** Where it looks for them, from the folder that it was started in. */
  searches: 'start-folder' | 'up-to-root' | 'every-parent';
  /** An entry that is switched off in its own file keeps it from loading the one of that name in `alsoReads`. */
  switchesOffOthers?: true;
  /**
   * Where a team's committed file differs from the user's config. With no runner to turn to, a variable is left to the
   * tool even if it garbles some unusual values.
   */
  forTeam?: Partial<
    Pick<Tool, 'dialect' | 'features' | 'needsRunner' | 'needsBridge' | 'settings' | 'write' | 'defaults'>
  >;
}

export interface Tool extends EntryLayout {
  name: string;
  title: string;
  /** The tool's config files. The first that exists is edited, else the first. */
  files(place: UserEnvironment): string[];
  /** Each of `files` belongs to another install of the tool, so all of them get the entries. */
  hasSeparateFiles?: true;
  /** The tool is installed if one of these exists (by default, its file's folder) or one of `programs` is on PATH. */
  installPaths?(place: UserEnvironment): string[];
  programs: readonly string[];
  /** Undefined for a tool that reads no project file. */
  project?: ProjectConfig;
  /** It starts the user's servers elsewhere than in the project. See folders.ts. */
  givesNoFolder?: true;
  syntax: Syntax;
  dialect: Dialect;
  features: readonly Feature[];
  /** Whether a hosted server must go through the bridge although the tool has the `features` for it. */
  needsBridge?(spec: EntrySpec): boolean;
  /** The same for a command server and the runner. */
  needsRunner?(spec: EntrySpec): boolean;
  /** The redirect URI that the tool sends for a port. A `redirectUri` equal to it is written as a `callbackPort`. */
  callbackUri?(port: number): string;
  /** A second layout inside the first, used when the file already has it. */
  nestedLayout?: EntryLayout;
  /** What the tool writes inside an entry. `apply` keeps it, unless the registry sets that key or used to. */
  stateInEntry?(wanted: Table, live: Table): readonly ToolStateRule[];
  /** What the tool writes outside the entries. It is kept when the config is rebuilt from a base. */
  stateInFile?: readonly ToolStateRule[];
  /** Values that the tool fills in when it rewrites an entry, and that mean the same as leaving them out. */
  defaults?: Table;
  /** Written beside the servers, unless the user has set them. */
  settings?: readonly { path: readonly string[]; value: Data }[];
  reservedNames?: readonly string[];
  /** Forces 0600 on the file and 0700 on its folder. */
  isPrivate?: true;
  /** The tool keeps its running state in this file, so dotmcp writes it under `<file>.lock` and never from a base. */
  isStateFile?: true;
  /** Where the file keeps the servers of single projects, which dotmcp leaves alone. `*` is any key. */
  projectServers?: readonly string[];
  /** `command` may be a whole command line, such as `npx -y server`. */
  takesCommandLine?: true;
  /** Why an entry works in this tool alone, as a clause. `import` leaves such an entry where it is. */
  whyNotPortable?(entry: Table): string | undefined;
  /** Whether a setting outside the entries switches this server off. */
  isSwitchedOff?(name: string, setting: SettingReader): boolean;
  /** The tools whose user configs this one also loads. */
  alsoReads?: readonly string[];
  /** Set on the result of `inProject`. */
  isInProject?: true;
  /** Shown when an entry changes between a command and a URL. */
  transportWarning?: string;
}

/** The same tool, with a repository's files in place of the user's. It counts as installed if one of them exists. */
export function inProject(tool: Tool, { files, forTeam }: ProjectConfig): Tool {
  // What a tool records for one person has no place in a committed entry, and a committed file is not private.
  const { stateInEntry, isPrivate, isStateFile, settings, ...shared } = tool;
  const { hasSeparateFiles, projectServers, alsoReads, transportWarning, ...rest } = shared;
  const paths = ({ project = '' }: UserEnvironment): string[] => files.map((file) => join(project, file));
  return { ...rest, ...forTeam, isInProject: true, files: paths, installPaths: paths, programs: [] };
}

export function isInstalled(tool: Tool, user: UserEnvironment): boolean {
  const paths = tool.installPaths?.(user) ?? tool.files(user).map(dirname);
  return paths.some((path) => existsSync(path)) || tool.programs.some((program) => findProgram(program, user.env));
}
