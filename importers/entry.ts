// Importing runs the generators backwards. For example, Cursor's entry
//
//   "notes": { "command": "notes-mcp", "env": { "DIR": "${env:NOTES}" }, "autoRun": true }
//
// is first a RawEntry. parse-entry.ts makes it a ParsedEntry, whose connection is in the registry's syntax:
// `env: { DIR: ${NOTES} }`. merge.ts joins it with other tools' entries for the same server, and keeps the key that no
// field stands for as `overrides: { cursor: { autoRun: true } }`. plan.ts decides what is added to the registry.

import type { EntryLayout, RawEntrySpec, Tool } from '../generators/tool.ts';
import type { OAuthFields } from '../registry/schema.ts';
import { type Data, dataKey, isEmpty, type Table } from '../system/data.ts';
import type { UserError } from '../system/errors.ts';
import type { Variables } from '../system/machine.ts';
import type { McpToolFilter, SourceKind, SourceList } from '../system/source-list.ts';
import { shellQuote } from '../system/text/words.ts';
import type { Connection } from './connection.ts';

/** One entry in one tool's config, as it is written there. */
export interface RawEntry {
  tool: Tool;
  layout: EntryLayout;
  path: string;
  name: string;
  value: Data;
  /** The ledger claims it, and it is as dotmcp wrote it. */
  isOurs: boolean;
  /** The ledger claims it, but it was changed in the tool. With `possible`, it may be the registry that was changed. */
  change?: 'certain' | 'possible';
  /** The tool has a second, different entry of this name, and merges the two. */
  isSplit?: boolean;
  /** A setting outside the entry switches it off. */
  isSwitchedOff?: boolean;
}

/** How an entry reaches a hosted server through a program. */
export interface Bridging {
  /** The token source of dotmcp's bridge. An mcp-remote entry has none. */
  source?: string;
  kind?: SourceKind;
  token?: string;
  retry?: true;
}

/** The server itself, without the runner, bridge or mcp-remote that the entry may run in front of it. */
export interface Unwrapped {
  connection: Connection;
  client: OAuthFields;
  bridge?: Bridging;
  /** The filter that the runner or the bridge applies. The tool's own filter is in `spec`. */
  filter?: McpToolFilter;
  folders?: string[];
  /** The entry runs dotmcp's runner or bridge, so its `env` is for that program and not for the server. */
  runsOurs?: true;
}

export interface ParsedEntry extends RawEntry, Unwrapped {
  value: Table;
  /** Still in the tool's dialect. */
  spec: RawEntrySpec;
  /** The home folder that the paths in `value` may start with. */
  home: string;
}

/** An entry that is not imported, and stays in its tool as it is. */
export interface SkippedEntry extends RawEntry {
  /** Its message is a clause, to follow "NAME stays as it is in TOOL: ". */
  error: UserError;
}

/** What it takes, besides the entry, to understand a runner or bridge entry. */
export interface ImportContext {
  home: string;
  env: Variables;
  /** The repository's root, for an import into a project. */
  project?: string;
  sources: SourceList;
  /** The text of a server script of 0.1.0. */
  readScript?(path: string): string | undefined;
  /** The token source's entry in Cursor's mint workspace; `{}` if Cursor has only a login for it. */
  cursorEntry(source: string): Table | undefined;
}

export const toolNamesOf = (entries: readonly RawEntry[]): string[] => entries.map(({ tool }) => tool.name);

export const toolTitlesOf = (entries: readonly RawEntry[]): string => entries.map(({ tool }) => tool.title).join(', ');

/** The command that makes this entry the registry's server. */
export const takeCommand = ({ tool, name }: RawEntry): string =>
  `dotmcp import ${tool.isInProject ? '--project ' : ''}${tool.name} --take ${shellQuote(name)}`;

/** The different values that several entries have for one setting. Empty ones do not count. */
export const distinctValues = <T>(values: readonly (T | undefined)[]): T[] => [
  ...new Map(values.flatMap((value) => (isEmpty(value) ? [] : [[dataKey(value), value as T] as const]))).values(),
];
