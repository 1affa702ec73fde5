// What `apply`, `check` and `undo` report: a line for each config.

import { isInternal } from '../../generators/target.ts';
import type { CommitResult } from '../../injectors/commit.ts';
import { type ConfigFailure, isDrifted } from '../../injectors/plan.ts';
import type { FilePlan } from '../../injectors/plan-file.ts';
import type { Outcome } from '../../injectors/reconcile.ts';
import { displayPath, errorText, mask } from '../../system/messages.ts';
import { say } from './status.ts';
import { type Cell, cellText, fitsTerminal, table } from './table.ts';
import { print, printJson } from './terminal.ts';

/** A longer list of names is shown as a count. */
const MAX_NAMES = 6;

const VERBS = {
  done: {
    added: 'added',
    changed: 'changed',
    takenOver: 'took over',
    adopted: 'adopted',
    removed: 'removed',
    kept: 'kept',
    other: 'updated',
  },
  pending: {
    added: 'to add',
    changed: 'to change',
    takenOver: 'to take over',
    adopted: 'to adopt',
    removed: 'to remove',
    kept: 'keeps',
    other: 'to update',
  },
};

type Tense = keyof typeof VERBS;

/** A name in a tool's config may hold spaces or commas. */
const quotedIfOdd = (name: string): string => (/^[\w.@/:-]+$/.test(name) ? name : JSON.stringify(name));

const nameList = (names: readonly string[]): string =>
  names.length > MAX_NAMES ? `${names.length} servers` : names.map(quotedIfOdd).join(', ');

function summary(file: FilePlan, tense: Tense): Cell {
  const clauses = (kinds: readonly Exclude<keyof Outcome, 'unchanged'>[]): string[] =>
    kinds
      .filter((kind) => file.outcome[kind].length > 0)
      .map((kind) => `${VERBS[tense][kind]} ${nameList(file.outcome[kind])}`);
  const changes = clauses(['added', 'changed', 'takenOver', 'adopted', 'removed']);
  const isChanged = isDrifted(file);
  if (changes.length === 0) changes.push(isChanged ? VERBS[tense].other : 'up to date');
  return [[...changes, ...clauses(['kept'])].join('; '), isChanged ? (tense === 'done' ? 'green' : 'yellow') : 'dim'];
}

function rowsOf({ files, own, failures }: CommitResult, tense: Tense): Cell[][] {
  const rows: Cell[][] = files
    .filter((file) => !isInternal(file.tool) || isDrifted(file))
    .map((file) => [file.tool.name, displayPath(file.live.path), summary(file, tense)]);
  for (const { tool, path } of failures) rows.push([tool.name, displayPath(path), ['left alone', 'red']]);
  if (own.length > 0) {
    const count = `${own.length} ${own.length === 1 ? 'file' : 'files'}`;
    const change: Cell = tense === 'done' ? [`updated ${count}`, 'green'] : [`${count} to update`, 'yellow'];
    rows.push(['dotmcp', 'own files', change]);
  }
  return rows;
}

const onTwoLines = ([tool, path, change]: Cell[]): string =>
  `${table([[tool ?? '', path ?? '']])}\n  ${cellText(change, 2)}`;

export const failureAsJson = ({ tool, path, error }: ConfigFailure): object => ({
  tool: tool.name,
  path,
  message: mask(error.message),
});

const asJson = ({ files, own, failures }: CommitResult): object => ({
  tools: files.map((file) => ({
    tool: file.tool.name,
    path: file.live.path,
    differs: isDrifted(file),
    ...file.outcome,
  })),
  ownFiles: own.map(({ live }) => live.path),
  failures: failures.map(failureAsJson),
});

/** Prints a line for each config. */
export function printChanges(result: CommitResult, tense: Tense): void {
  const rows = rowsOf(result, tense);
  print(fitsTerminal(rows) ? table(rows) : rows.map(onTwoLines).join('\n'));
}

/** Prints the result, and sets the exit code if a config failed. `moreJson` is added to the JSON. */
export function reportChanges(result: CommitResult, tense: Tense, json = false, moreJson: object = {}): void {
  const { files, own, failures } = result;
  if (json) printJson({ ...asJson(result), ...moreJson });
  else printChanges(result, tense);
  say('warning', [...files.flatMap(({ warnings }) => warnings), ...own.flatMap(({ damage }) => damage?.message ?? [])]);
  say(
    'error',
    failures.map(({ error }) => errorText(error)),
  );
  if (failures.length > 0) process.exitCode = 1;
}
