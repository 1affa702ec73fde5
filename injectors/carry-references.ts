// Adds to a plan the changes that make the tools' approvals and off switches follow a renamed server. They are part of
// the same commit as the entries, so `diff` shows them and `undo` takes them back.

import { type JSONPath, visit } from 'jsonc-parser';
import { NAME_REFERENCES, type NameReference } from '../generators/name-references.ts';
import { groupBy, ownValue, valueAt } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import { displayPath } from '../system/messages.ts';
import { applySplices, type Splice } from '../system/text/spans.ts';
import { openDocument } from './formats/open-document.ts';
import type { Intent } from './intent.ts';
import { readLive } from './live-file.ts';
import type { FilePlan } from './plan-file.ts';
import { emptyOutcome } from './reconcile.ts';
import { stepsBetween } from './undo/steps.ts';

interface Renaming {
  /** Pairs of a new name and an old one. */
  names: (readonly [next: string, old: string])[];
  /** The tool's other servers. A rule for `db_admin` starts like one for `db`. */
  others: string[];
}

const withoutStar = (spelling: string): string => spelling.replace(/\*$/, '');

const fits = (text: string, spelling: string): boolean =>
  spelling.endsWith('*') ? text.startsWith(withoutStar(spelling)) : text === spelling;

const spellingIn = (text: string, server: string, { spellings }: NameReference): number =>
  spellings(server).findIndex((spelling) => fits(text, spelling));

/** Undefined if the text means none of the renamed servers. */
function renamedText(text: string, reference: NameReference, { names, others }: Renaming): string | undefined {
  for (const [next, old] of names) {
    const index = spellingIn(text, old, reference);
    const isAnothers = (other: string): boolean => other.length > old.length && spellingIn(text, other, reference) >= 0;
    if (index < 0 || others.some(isAnothers)) continue;
    const start = (server: string): string => withoutStar(reference.spellings(server)[index] as string);
    return start(next) + text.slice(start(old).length);
  }
  return undefined;
}

/** Each text is replaced where it stands, since the order of rules can decide which one wins. */
function withReferencesRenamed(file: FilePlan, references: readonly NameReference[], renaming: Renaming): FilePlan {
  const { tool, live, after: text = '' } = file;
  if (!renaming.names.some(([, old]) => text.toLowerCase().includes(old.toLowerCase()))) return file;
  const dataOf = (json: string) => openDocument(json, tool.syntax, displayPath(live.path)).get([]);
  const before = dataOf(text);
  const splices: Splice[] = [];
  const consider = (found: string, start: number, length: number, path: JSONPath, isKey?: true): void => {
    const isHere = (reference: NameReference): boolean =>
      reference.isKey === isKey &&
      reference.path.length === path.length &&
      reference.path.every((key, at) => key === '*' || key === path[at]);
    const reference = references.find(isHere);
    const next = reference && renamedText(found, reference, renaming);
    if (next === undefined) return;
    // A choice that is recorded for the new name already stands.
    if (isKey && valueAt(before, [...path.slice(0, -1).map(String), next]) !== undefined) return;
    splices.push({ start, end: start + length, text: JSON.stringify(next) });
  };
  visit(text, {
    onObjectProperty: (key, start, length, _line, _column, path) =>
      consider(key, start, length, [...path(), key], true),
    onLiteralValue(value, start, length, _line, _column, path) {
      if (typeof value === 'string') consider(value, start, length, path());
    },
  });
  if (splices.length === 0) return file;
  const after = applySplices(text, splices);
  return { ...file, after, steps: [...file.steps, ...stepsBetween(tool, before, dataOf(after))] };
}

/** The config's plan, after one for each other file of the tool that names a renamed server. */
function carryInTool(config: FilePlan, { formerNames, bases, machine }: Intent): FilePlan[] {
  const { tool, live, outcome } = config;
  // An entry of the old name that stays is the user's own, and so are the rules for it.
  const names = [...formerNames].filter(([, old]) => !outcome.kept.includes(old));
  const renaming = { names, others: Object.values(outcome).flat() };
  const references = ownValue(NAME_REFERENCES, tool.name)?.carried ?? [];
  const byFile = groupBy(references, ({ file }) => file?.(live.path, machine) ?? live.path);
  const warnings = [...config.warnings];
  const warn = (why: string): void => {
    const renames = names.map(([next, old]) => `${old} to ${next}`).join(', ');
    warnings.push(`${why} Change ${renames} there yourself, or ${tool.title}'s rules for it stop applying.`);
  };

  const others = [...byFile].flatMap(([path, inFile]) => {
    if (path === live.path) return [];
    try {
      const file = readLive(path);
      const unchanged = { tool, live: file, after: file.text, steps: [], warnings: [], isExposed: false };
      const plan = withReferencesRenamed(
        { ...unchanged, record: undefined, outcome: emptyOutcome() },
        inFile,
        renaming,
      );
      return plan.after === file.text ? [] : [plan];
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      warn(`${error.message.replace(/\.$/, '')}.`);
      return [];
    }
  });
  const renamed = withReferencesRenamed(config, byFile.get(live.path) ?? [], renaming);
  const base = bases[tool.name];
  if (base && renamed !== config) warn(`${displayPath(live.path)} is built from ${displayPath(base)}.`);
  return [...others, { ...(base ? config : renamed), warnings }];
}

/** `files` with the references carried. A tool with two configs has its other files planned once. */
export function withReferencesCarried(files: readonly FilePlan[], intent: Intent): FilePlan[] {
  const plans = files.flatMap((file) => carryInTool(file, intent));
  return [...groupBy(plans, ({ live }) => live.path).values()].map(([first]) => first);
}
