// A project's ledger, which is committed. It has one sorted line for each entry that dotmcp owns, so that it changes only
// when a server comes or goes, and git can merge it. It is not trusted: a line can name only a tool's project file.

import { rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { PROJECT_TOOLS } from '../generators/index.ts';
import { DEFAULT_PROFILE } from '../registry/server.ts';
import { groupBy, parseTable } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import { displayPath } from '../system/messages.ts';
import { readText } from '../system/os/read-file.ts';
import { writeFileSafely } from '../system/os/write-file.ts';
import type { Paths } from '../system/paths.ts';
import { prepareProjectFile } from '../system/project.ts';

/** The part of the ledger's record of a file that a project keeps. */
interface OwnedEntries {
  tool: string;
  servers: Record<string, object>;
}

type OwnedByPath = Record<string, OwnedEntries>;

const VERSION = 1;
const HEADING = [
  '# The entries that `dotmcp apply --project` wrote from dotmcp.yaml, and may remove. Commit this file.',
  '# After a merge conflict in it, run that command again.',
  `version ${VERSION}`,
];
const LIMIT_MEGABYTES = 10;
/** With git's conflict markers skipped, the lines of both sides count, and the next apply sorts them out. */
const SKIPPED_LINE = /^(?:#|$|[<|=>]{7})/;

const toolOwning = (file: string): string | undefined =>
  PROJECT_TOOLS.find(({ project }) => project?.files.includes(file))?.name;

/** `import` claims an entry under the name that it has in the tool, which may be any text. */
const quoted = (name: string): string => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name));
const unquoted = (word: string): unknown => (word.startsWith('"') ? parseTable(`{"name":${word}}`)?.name : word);

export const namesOnly = (path: string, names: readonly string[], root: string): OwnedEntries => ({
  tool: toolOwning(relative(root, path)) ?? '',
  servers: Object.fromEntries(names.map((name) => [name, {}])),
});

function parseLine(line: string, place: string): { file: string; name: string }[] {
  if (SKIPPED_LINE.test(line) || line === `version ${VERSION}`) return [];
  if (/^version \d+$/.test(line))
    throw new UserError('newer-state', `${place}: This was written by a newer dotmcp. Upgrade dotmcp.`);
  const at = line.lastIndexOf(' ');
  const [name, file] = [unquoted(line.slice(0, Math.max(at, 0))), line.slice(at + 1)];
  if (typeof name === 'string' && toolOwning(file)) return [{ file, name }];
  throw new UserError(
    'damaged-state',
    `${place}: This is not a server's name and the project file of a tool that dotmcp knows. Remove the line, or upgrade dotmcp.`,
  );
}

export function readProjectRecord({ ledger }: Paths, root: string): OwnedByPath {
  const lines = (readText(ledger, LIMIT_MEGABYTES) ?? '').split('\n');
  const fileName = displayPath(ledger);
  const entries = lines.flatMap((line, index) => parseLine(line.trim(), `${fileName}:${index + 1}`));
  const records = [...groupBy(entries, ({ file }) => join(root, file))].map(([path, inFile]) => {
    const names = inFile.map(({ name }) => name);
    return [path, namesOnly(path, names, root)];
  });
  return Object.fromEntries(records);
}

/** A project has one registry and one profile. */
export const projectChoice = ({ defaultRegistry }: Paths): { registries: string[]; profile: string } => ({
  registries: [defaultRegistry],
  profile: DEFAULT_PROFILE,
});

/** Undefined if there is nothing to record. It keeps the line breaks of a checkout that has CRLF. */
function recordText(files: OwnedByPath, root: string, old: string | undefined): string | undefined {
  const lines = Object.entries(files).flatMap(([path, { servers }]) =>
    Object.keys(servers).map((name) => `${quoted(name)} ${relative(root, path)}`),
  );
  const lineBreak = old?.includes('\r\n') ? '\r\n' : '\n';
  return lines.length > 0 ? [...HEADING, ...lines.sort(), ''].join(lineBreak) : undefined;
}

/** The file's text now, and the one that `files` would give it. */
export function projectRecordChange(
  { ledger }: Paths,
  root: string,
  files: OwnedByPath,
): Record<'before' | 'after', string | undefined> {
  const before = readText(ledger, LIMIT_MEGABYTES);
  return { before, after: recordText(files, root, before) };
}

export function writeProjectRecord(paths: Paths, root: string, files: OwnedByPath): void {
  const { before, after } = projectRecordChange(paths, root, files);
  if (after === before) return;
  if (after === undefined) rmSync(paths.ledger);
  else writeFileSafely(paths.ledger, after, { mode: prepareProjectFile(paths.ledger, root) });
}
