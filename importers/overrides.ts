// Finds an entry's extra keys: those that no field of the server stands for. They become that tool's `overrides`.
// A key is extra if taking it out of the entry changes nothing of what the server's fields are read from.

import type { EntrySpec, RawEntrySpec } from '../generators/tool.ts';
import type { ServerFields } from '../registry/schema.ts';
import {
  type Data,
  isEmpty,
  isTable,
  type KeyPath,
  ownValue,
  sameData,
  type Table,
  tableOf,
  valueAt,
  withoutEmpty,
} from '../system/data.ts';
import { isEntryVariable } from '../system/entry-variables.ts';
import { memoize } from '../system/memoize.ts';
import { passesThrough } from './connection.ts';
import type { ParsedEntry } from './entry.ts';
import { withPortableOverrides } from './home-paths.ts';
import { settingsNotCovered } from './optional-fields.ts';

/** These say nothing that the rest of the entry does not. */
const IMPLIED: Table = { auth: 'oauth', enabled: true, disabled: false };

/** `type` follows from the rest of the entry too, and each tool spells it in its own way. */
const isDerived = ([key = '', inner]: KeyPath, value: Data): boolean =>
  !inner && (key === 'type' || ownValue(IMPLIED, key) === value);

function withoutPath(table: Table, [key = '', ...rest]: KeyPath): Table {
  const { [key]: inner, ...others } = table;
  return rest.length === 0 ? others : { ...table, [key]: withoutPath(tableOf(inner), rest) };
}

/** Reads from `value` what the server's fields stand for. `notCovered` are settings that they do not. */
function readCovered({ layout, runsOurs }: ParsedEntry, value: Table, notCovered: readonly string[]): RawEntrySpec {
  const spec = { ...layout.read(value), ...Object.fromEntries(notCovered.map((field) => [field, undefined])) };
  if (!runsOurs) return withoutEmpty(spec);
  // dotmcp writes the forwarded variables of a runner or bridge entry. Any other was added by hand.
  const forwarded = Object.entries(tableOf(spec.env)).filter(
    ([name, each]) => isEntryVariable(name) || passesThrough(name, each),
  );
  return withoutEmpty({ ...spec, env: Object.fromEntries(forwarded) });
}

function findExtraKeys(entry: ParsedEntry, notCovered: readonly string[]): Table {
  const { tool, layout, value: whole } = entry;
  const covered = readCovered(entry, whole, notCovered);
  const rewritten = {
    ...tool.defaults,
    ...layout.write({ ...covered, scopes: entry.client.scopes, dependsOnFolder: entry.folders && true } as EntrySpec),
  };
  const stateRules = tool.stateInEntry?.(rewritten, whole) ?? [];
  const isToolState = (path: KeyPath): boolean =>
    stateRules.some((rule) =>
      rule.path.every((step, index) => step === path[index] || (step === '*' && index < path.length)),
    );

  function isExtra(value: Data, path: KeyPath): boolean {
    // An empty list matters only where dotmcp would write a list that is not empty.
    if (isEmpty(value) && !Array.isArray(valueAt(rewritten, path))) return false;
    return value !== null && sameData(readCovered(entry, withoutPath(whole, path), notCovered), covered);
  }

  function extraIn(table: Table, parent: KeyPath): Table {
    const extra: Table = {};
    for (const [key, value] of Object.entries(table)) {
      const path = [...parent, key];
      if (sameData(value, valueAt(rewritten, path)) || isToolState(path) || isDerived(path, value)) continue;
      const inner = isTable(value) ? extraIn(value, path) : undefined;
      if (inner ? !isEmpty(inner) : isExtra(value, path)) extra[key] = inner ?? value;
    }
    return extra;
  }
  return withPortableOverrides(extraIn(whole, []), entry.home);
}

/** The usual case. It is memoized, since each entry is asked once when it is checked and again when it is merged. */
const extraKeysIfAllCovered = memoize((entry: ParsedEntry) => findExtraKeys(entry, []));

/** The entry's extra keys, given the server's optional fields. */
export function extraKeysOf(fields: Partial<ServerFields>, entry: ParsedEntry): Table {
  const notCovered = settingsNotCovered(fields, entry);
  return notCovered.length > 0 ? findExtraKeys(entry, notCovered) : extraKeysIfAllCovered(entry);
}
