// The history: one file for each of the last applies, with what it replaced. That may include secrets which stood in the
// user's configs, so the files are as private as tokens.

import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { TomlDate } from 'smol-toml';
import { storedTool } from '../../generators/index.ts';
import { type Data, groupBy, isTable, mapValues, ownValue, sameData } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import { listFolder } from '../../system/os/read-file.ts';
import { realTarget, writeFileSafely } from '../../system/os/write-file.ts';
import type { Paths } from '../../system/paths.ts';
import { readStored, type StoredFormat, storedText } from '../../system/stored/format.ts';
import type { Shape } from '../../system/stored/shape.ts';
import * as is from '../../system/stored/shape.ts';
import { commonHead, commonTail } from '../../system/text/common-ends.ts';
import type { HistoryRecorder } from '../commit.ts';
import { commentsIn, commentsMissingFrom } from '../formats/comments.ts';
import {
  CHOICE_SHAPE,
  CLAIM_SHAPE,
  type Claim,
  claimOn,
  type FileRecord,
  fromStoredPath,
  type MapPath,
  mapChoicePaths,
  RECORD_SHAPE,
  type RegistryChoice,
  toStoredPath,
} from '../ledger.ts';
import { changesText, type FileChange } from '../live-file.ts';
import type { PastOwnFile } from '../own-files.ts';
import type { FilePlan } from '../plan-file.ts';
import { saveCopy } from './saved-copies.ts';
import { type Step, usersValuesIn } from './steps.ts';

const APPLIES_KEPT = 10;
/** A patch includes this many unchanged characters on each side, so that it matches only where it was made. */
const CONTEXT = 100;

/** The apply put `written` at offset `at` in place of `replaced`. Without `replaced`, it created the file. */
interface TextPatch {
  at: number;
  written: string;
  replaced?: string;
  /** Of the whole text after the apply. */
  length: number;
}

export interface PastConfig {
  path: string;
  tool: string;
  /** The ledger's record before the apply. */
  record?: FileRecord;
  /** The claims that the apply changed, as it left them. Null means that it removed the claim. */
  reclaimed: [name: string, claim: Claim | null][];
  /** Absent if the apply changed only the ledger. */
  patch?: TextPatch;
  steps: Step[];
  /** The comments that the apply removed. */
  comments?: string[];
}

export interface PastApply {
  /** The registry and profile that were in use before. */
  last?: RegistryChoice;
  files: PastConfig[];
  own: PastOwnFile[];
  /** The folders that the apply created. */
  folders: string[];
}

// JSON has no big integers, dates or infinities, so a step holds each as `{ "\0": kind, text }`.
const TAG = '\0';
const TAGGED_TEXT: Record<string, RegExp> = { integer: /^-?\d+$/, float: /^(NaN|-?Infinity)$/, date: /^[\d:.TZ+-]+$/i };

function mapInside(value: Data, change: (inner: Data) => Data): Data {
  if (Array.isArray(value)) return value.map(change);
  return isTable(value) ? mapValues(value, change) : value;
}

function toJsonData(value: Data): Data {
  if (typeof value === 'bigint') return { [TAG]: 'integer', text: String(value) };
  if (typeof value === 'number' && !Number.isFinite(value)) return { [TAG]: 'float', text: String(value) };
  if (value instanceof Date) return { [TAG]: 'date', text: value.toISOString() };
  return mapInside(value, toJsonData);
}

function fromJsonData(value: Data): Data {
  if (!isTable(value) || !(TAG in value)) return mapInside(value, fromJsonData);
  const text = value.text as string;
  return value[TAG] === 'integer' ? BigInt(text) : value[TAG] === 'float' ? Number(text) : new TomlDate(text);
}

const jsonData: Shape<unknown> = (value) => {
  if (Array.isArray(value)) return is.list(jsonData)(value);
  if (!isTable(value)) return undefined;
  if (!(TAG in value)) return is.record(jsonData)(value);
  return ownValue(TAGGED_TEXT, String(value[TAG]))?.test(String(value.text)) ? undefined : ['text'];
};

const mapSteps = (steps: readonly Step[], change: (value: Data) => Data): Step[] =>
  steps.map((step) => ({
    ...step,
    before: step.before && change(step.before),
    after: step.after && change(step.after),
  }));

const pastConfigShape = is.object<PastConfig>({
  path: is.string,
  tool: is.string,
  record: is.optional(RECORD_SHAPE),
  reclaimed: is.list(is.pair(is.string, is.either(is.oneOf(null), CLAIM_SHAPE))),
  patch: is.optional(
    is.object<TextPatch>({ at: is.number, written: is.string, replaced: is.optional(is.string), length: is.number }),
  ),
  steps: is.list(
    is.object<Step>({
      path: is.list(is.string),
      before: jsonData,
      after: jsonData,
      isEntry: is.optional(is.boolean),
      isUsers: is.optional(is.boolean),
    }),
  ),
  comments: is.optional(is.list(is.string)),
});

const HISTORY_FORMAT: StoredFormat<PastApply> = {
  version: 1,
  shape: is.object<PastApply>({
    last: is.optional(CHOICE_SHAPE),
    files: is.list(pastConfigShape),
    own: is.list(
      is.object<PastOwnFile>({ path: is.string, text: is.optional(is.string), mode: is.optional(is.number) }),
    ),
    folders: is.list(is.string),
  }),
  cure: 'Restore it. Or move it away, and that apply can no longer be undone.',
};

const historyFile = (paths: Paths, serial: number): string => join(paths.history, `${serial}.json`);

/** The numbers of the applies in the history, oldest first. */
const serialsIn = (paths: Paths): number[] =>
  listFolder(paths.history)
    .flatMap(({ name }) => (/^\d+\.json$/.test(name) ? [Number.parseInt(name, 10)] : []))
    .sort((a, b) => a - b);

function patchOf(before: string | undefined, after: string): TextPatch {
  const { length } = after;
  if (before === undefined) return { at: 0, written: after, length };
  const head = commonHead(before, after);
  const at = Math.max(head - CONTEXT, 0);
  const tail = Math.max(commonTail(before, after, head) - CONTEXT, 0);
  return { at, written: after.slice(at, length - tail), replaced: before.slice(at, before.length - tail), length };
}

function pastConfig(file: FilePlan, record: FileRecord | undefined): PastConfig {
  const { tool, live, after = '', steps } = file;
  const names = Object.keys({ ...record?.servers, ...file.record?.servers });
  return {
    path: live.path,
    tool: tool.name,
    record,
    reclaimed: names
      .filter((name) => !sameData(claimOn(record, name), claimOn(file.record, name)))
      .map((name) => [name, claimOn(file.record, name) ?? null]),
    patch: changesText(file) ? patchOf(live.text, after) : undefined,
    steps: mapSteps(steps, toJsonData),
    comments: commentsMissingFrom(after, commentsIn(live.text ?? '', tool.syntax), tool.syntax),
  };
}

/** Each own file as it was before its first change. */
function pastOwnFiles(changes: readonly FileChange[]): PastOwnFile[] {
  const firsts = [...groupBy(changes, ({ live }) => live.path).values()].map(([first]) => first);
  return firsts
    .map(({ live, mode }) => ({ path: live.path, text: live.text, mode }))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

const missingFoldersAbove = (path: string): string[] =>
  existsSync(dirname(path)) ? [] : [dirname(path), ...missingFoldersAbove(dirname(path))];

const foldersCreatedBy = ({ live, after }: FileChange): string[] =>
  live.bytes || after === undefined ? [] : missingFoldersAbove(realTarget(live.path));

const mapHistoryPaths = ({ last, files, own, folders }: PastApply, mapPath: MapPath): PastApply => ({
  last: last && mapChoicePaths(last, mapPath),
  files: files.map((file) => ({ ...file, path: mapPath(file.path) })),
  own: own.map((file) => ({ ...file, path: mapPath(file.path) })),
  folders: folders.map(mapPath),
});

/** Records one apply, and corrects that record each time it is called. The caller holds the apply lock. */
export function historyRecorder(choice: RegistryChoice, paths: Paths): HistoryRecorder {
  const path = historyFile(paths, (serialsIn(paths).at(-1) ?? 0) + 1);
  const seen = new Set<FilePlan>();
  const configs = new Map<string, PastConfig>();
  const folders = new Set<string>();
  let written = '';
  return (plans, own, before) => {
    for (const plan of plans.filter((each) => !seen.has(each))) {
      const record = before.files[plan.live.path];
      // A config that is planned again after it was written shows no change, so what was first recorded stays.
      if (changesText(plan) || !(configs.has(plan.live.path) || sameData(record, plan.record)))
        configs.set(plan.live.path, pastConfig(plan, record));
      seen.add(plan);
    }
    for (const folder of [...plans, ...own].flatMap(foldersCreatedBy)) folders.add(folder);
    const files = [...new Set(plans.flatMap(({ live }) => configs.get(live.path) ?? []))];
    const changesNothing = files.length + own.length === 0 && sameData(before.last ?? choice, choice);
    if (changesNothing) return rmSync(path, { force: true });

    const past = { last: before.last, files, own: pastOwnFiles(own), folders: [...folders] };
    const text = storedText(HISTORY_FORMAT, mapHistoryPaths(past, toStoredPath(paths)));
    if (text !== written) writeFileSafely(path, text);
    written = text;
  };
}

interface RecordedApply {
  past: PastApply;
  /** The path of its file in the history. */
  path: string;
}

function readApply(paths: Paths, serial: number): RecordedApply | undefined {
  const path = historyFile(paths, serial);
  const stored = readStored(HISTORY_FORMAT, path);
  if (!stored) return undefined;
  const files = stored.files.map((file) => ({ ...file, steps: mapSteps(file.steps, fromJsonData) }));
  return { past: mapHistoryPaths({ ...stored, files }, fromStoredPath(paths)), path };
}

export function readLastApply(paths: Paths): RecordedApply | undefined {
  const serial = serialsIn(paths).at(-1);
  return serial === undefined ? undefined : readApply(paths, serial);
}

/** A record that cannot be read is left out, since `undo` brings back nothing of it. */
const readableApplies = (paths: Paths): PastApply[] =>
  serialsIn(paths).flatMap((serial) => {
    try {
      return readApply(paths, serial)?.past ?? [];
    } catch (error) {
      if (error instanceof UserError) return [];
      throw error;
    }
  });

/** The entries that `undo` could bring back. */
export const entriesInHistory = (paths: Paths): Data[] =>
  readableApplies(paths)
    .flatMap(({ files }) => files.flatMap(({ steps }) => steps))
    .flatMap(({ isEntry, before }) => (isEntry && before ? [before] : []));

/** The texts of `sources.json` that `undo` could bring back. */
export const sourceListsInHistory = (paths: Paths): string[] =>
  readableApplies(paths).flatMap(({ own }) => own.find(({ path }) => path === paths.sourceList)?.text ?? []);

/** Saves what an apply replaced of the user's, and then forgets that apply. */
async function expire({ past, path }: RecordedApply, paths: Paths): Promise<void> {
  for (const { tool: name, steps, comments = [] } of past.files) {
    const tool = storedTool(name);
    if (!tool) return;
    await saveCopy(tool, { values: usersValuesIn(steps), comments }, paths);
  }
  rmSync(path);
}

/** Leaves only the last applies. The caller holds the apply lock. */
export async function expireHistory(paths: Paths): Promise<void> {
  for (const serial of serialsIn(paths).slice(0, -APPLIES_KEPT)) {
    try {
      const recorded = readApply(paths, serial);
      if (recorded) await expire(recorded, paths);
    } catch (error) {
      // A record that cannot be read or saved stays, and is no reason to fail an apply that has succeeded.
      if (!(error instanceof UserError)) throw error;
    }
  }
}
