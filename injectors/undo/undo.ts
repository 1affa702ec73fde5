// Takes back the last apply. A config that has not changed since gets its old bytes back; any other is undone entry by entry.
// Where a place could hold either of two values, the one that loses is saved as a copy.

import { existsSync, rmdirSync, rmSync } from 'node:fs';
import { storedTool } from '../../generators/index.ts';
import type { Tool } from '../../generators/tool.ts';
import { type Data, sameData } from '../../system/data.ts';
import { toUserError, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import type { Paths } from '../../system/paths.ts';
import { checkNoLink } from '../../system/project.ts';
import { type CommitResult, commit, withApplyLock } from '../commit.ts';
import { withExcludes } from '../folders/git-exclude.ts';
import { commentsIn, commentsMissingFrom } from '../formats/comments.ts';
import { openDocument } from '../formats/open-document.ts';
import { claimOn, type FileRecord, type Ledger, mergeClaims, readLedger, withRecordMoved } from '../ledger.ts';
import { type LiveFile, readLive } from '../live-file.ts';
import { findLiveNeeds } from '../live-needs.ts';
import { planOwnFilesUndo } from '../own-files.ts';
import type { ConfigFailure, Plan } from '../plan.ts';
import type { FilePlan } from '../plan-file.ts';
import { emptyOutcome, type Outcome } from '../reconcile.ts';
import { type PastApply, type PastConfig, readLastApply } from './history.ts';
import { saveCopy } from './saved-copies.ts';
import { type Step, type UndoneStep, undoStep } from './steps.ts';

/** One of the apply's steps, with what its path holds now and what the undo makes of it. */
interface Reversal extends Step, UndoneStep {
  current: Data | undefined;
}

const nameOf = ({ path, isEntry }: Step): string => (isEntry ? (path.at(-1) as string) : path.join('.'));

const changesValue = ({ current, value }: Reversal): boolean => !sameData(current, value);

const keepsUsersEntry = ({ isEntry, stays }: Reversal): boolean => Boolean(isEntry && stays);

interface Reverted {
  after: string | undefined;
  reversals: Reversal[];
  /** The text is the very one from before the apply, so nothing is lost. */
  isExact: boolean;
}

async function revert(tool: Tool, { path, text }: LiveFile, { patch, steps }: PastConfig): Promise<Reverted> {
  if (!patch) return { after: text, reversals: [], isExact: true };
  const document = openDocument(text ?? '', tool.syntax, displayPath(path), tool.serversAt);
  const reversals = steps.map((step) => {
    const current = document.get(step.path);
    return { ...step, current, ...undoStep(tool, step, current) };
  });
  // The patch may cover only a part of an entry, so the rest of that entry must be unchanged too.
  const isAsWritten = reversals.every(({ current, after }) => sameData(current, after));
  const { at, written, replaced, length } = patch;
  if (isAsWritten && text?.length === length && text.startsWith(written, at)) {
    const after = replaced === undefined ? undefined : text.slice(0, at) + replaced + text.slice(at + written.length);
    return { after, reversals, isExact: true };
  }
  const edits = reversals.filter(changesValue).map(({ path, value }) => ({ path, value }));
  return { after: edits.length > 0 ? await document.edit(edits) : text, reversals, isExact: false };
}

/** The record from before the apply, without the `users` entries, and with what `import` or `inject` has claimed since. */
function recordAfterUndo(
  past: PastConfig,
  users: readonly string[],
  now: FileRecord | undefined,
): FileRecord | undefined {
  const { record, reclaimed } = past;
  const leftByApply = new Map([...Object.entries(record?.servers ?? {}), ...reclaimed]);
  const since = Object.entries(now?.servers ?? {})
    .filter(([name, claim]) => !sameData(claim, leftByApply.get(name)))
    .map(([name, claim]) => [name, mergeClaims(claimOn(record, name), claim)]);
  if (!record && since.length === 0) return undefined;
  const earlier = Object.entries(record?.servers ?? {}).filter(([name]) => !users.includes(name));
  return { ...record, tool: past.tool, servers: Object.fromEntries([...earlier, ...since]) };
}

function undoOutcome(past: PastConfig, reversals: readonly Reversal[]): Outcome {
  const outcome = emptyOutcome();
  const entries = reversals.filter(({ isEntry }) => isEntry);
  for (const entry of entries.filter(changesValue)) {
    const kind = entry.current === undefined ? 'added' : entry.value === undefined ? 'removed' : 'changed';
    outcome[kind].push(nameOf(entry));
  }
  // An entry that the apply only adopted stays in the file, and is the user's again.
  const written = new Set(entries.map(nameOf));
  const adopted = past.reclaimed
    .map(([name]) => name)
    .filter((name) => !written.has(name) && !claimOn(past.record, name));
  outcome.kept = [...entries.filter(keepsUsersEntry).map(nameOf), ...adopted];
  return outcome;
}

function warningAbout(reversal: Reversal, file: string, copy: string): string[] {
  const changed = `${nameOf(reversal)} in ${file} has changed since the apply`;
  if (reversal.displaced === undefined) return keepsUsersEntry(reversal) ? [`${changed}, so it stays.`] : [];
  return reversal.stays
    ? [`${changed}, so it stays. The version from before the apply is saved in ${copy}.`]
    : [`${changed}. The changed version is saved in ${copy}.`];
}

/** Saves whatever the new text lacks, and returns the warnings that say so. */
async function saveDisplaced(
  { tool, live, after }: Pick<FilePlan, 'tool' | 'live' | 'after'>,
  past: PastConfig,
  reversals: readonly Reversal[],
  paths: Paths,
): Promise<string[]> {
  const values = reversals.flatMap(({ path, displaced }) =>
    displaced === undefined ? [] : { path, value: displaced },
  );
  const candidates = [...(past.comments ?? []), ...commentsIn(live.text ?? '', tool.syntax)];
  const comments = commentsMissingFrom(after, candidates, tool.syntax);
  const file = displayPath(live.path);
  const copy = displayPath((await saveCopy(tool, { values, comments }, paths)) ?? '');
  return [
    ...reversals.flatMap((reversal) => warningAbout(reversal, file, copy)),
    ...(comments.length > 0 ? [`Some comments have no place in ${file} now. They are saved in ${copy}.`] : []),
  ];
}

async function planConfigUndo(tool: Tool, past: PastConfig, ledger: Ledger, paths: Paths): Promise<FilePlan> {
  checkNoLink(past.path, paths.project);
  const live = readLive(past.path);
  const { reversals, after, isExact } = await revert(tool, live, past);
  const warnings = isExact ? [] : await saveDisplaced({ tool, live, after }, past, reversals, paths);
  const users = reversals.filter(keepsUsersEntry).map(nameOf);
  const record = after === undefined ? undefined : recordAfterUndo(past, users, ledger.files[past.path]);
  return { tool, live, after, steps: [], outcome: undoOutcome(past, reversals), record, warnings, isExposed: false };
}

/** The config's path now, since the user may have given the file another of the names that its tool reads. */
function presentPath(tool: Tool, path: string, { files }: PastApply, machine: Machine): string {
  const names = tool.hasSeparateFiles ? [] : tool.files(machine);
  if (existsSync(path) || !names.includes(path)) return path;
  return names.find((name) => existsSync(name) && !files.some((file) => file.path === name)) ?? path;
}

async function planUndo(past: PastApply, machine: Machine): Promise<Plan> {
  const { paths } = machine;
  let ledger = readLedger(paths);
  const files: FilePlan[] = [];
  const failures: ConfigFailure[] = [];
  for (const file of past.files) {
    const tool = storedTool(file.tool, machine);
    if (!tool) {
      const message = `The last apply wrote ${file.tool}, which this dotmcp does not know. Upgrade dotmcp.`;
      throw new UserError('newer-state', message);
    }
    const path = presentPath(tool, file.path, past, machine);
    if (path !== file.path) ledger = withRecordMoved(ledger, file.path, path);
    try {
      files.push(await planConfigUndo(tool, { ...file, path }, ledger, paths));
    } catch (error) {
      failures.push({ tool, path, error: toUserError(error) });
    }
  }
  const remembered = { last: past.last ?? ledger.last };
  const ownChanges: Plan['ownChanges'] = (next, written) => {
    if (machine.project) return [];
    // An undo leaves an entry that was edited since as it is, so no claim is taken to be exact.
    const unclaimed = written.map((file) => ({ ...file, record: undefined }));
    return planOwnFilesUndo(
      past.own,
      { ledger: next, liveNeeds: () => findLiveNeeds(machine, ledger, unclaimed) },
      paths,
    );
  };
  return withExcludes({ paths, files, failures, ledger, remembered, ownChanges });
}

/** A tool counts as installed if its folder exists, so a folder that the apply created must not stay behind. */
function removeEmptyFolders(folders: readonly string[], project: string | undefined): void {
  for (const folder of folders.toSorted((a, b) => b.length - a.length)) {
    try {
      checkNoLink(folder, project);
      rmdirSync(folder);
    } catch {
      // It is gone, is behind a link, or holds something by now.
    }
  }
}

export const undoLastApply = (machine: Machine): Promise<CommitResult> =>
  withApplyLock(machine.paths, async () => {
    const last = readLastApply(machine.paths);
    if (!last) throw new UserError('nothing-to-undo', 'There is no apply to undo.');
    const plan = (): Promise<Plan> => planUndo(last.past, machine);
    const result = await commit(await plan(), plan);
    removeEmptyFolders(last.past.folders, machine.project);
    // After a failure the record stays, so that `undo` can finish once the config is fixed.
    if (result.failures.length === 0) rmSync(last.path);
    return result;
  });
