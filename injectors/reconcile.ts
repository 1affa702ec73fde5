// Decides, entry by entry, what a config should hold: the registry's servers, with the state that the tool has written
// in them, and every entry that is the user's own.

import type { Route } from '../generators/route.ts';
import { entryFor } from '../generators/target.ts';
import type { Tool } from '../generators/tool.ts';
import { type Data, isTable, type Table, tableOf, valueAt } from '../system/data.ts';
import {
  checksumOf,
  type Entries,
  findToolState,
  findValidToolState,
  isEquivalent,
  stateIn,
  withState,
} from './entries.ts';
import type { DocumentEdit } from './formats/document.ts';
import { type Claim, claimOn, type FileRecord, hasPath, mergePaths } from './ledger.ts';

/** Server names, by what happens to their entries. */
export interface Outcome {
  added: string[];
  changed: string[];
  /** The user had a different entry of this name, which is replaced. */
  takenOver: string[];
  /** The user had an equal entry, which is dotmcp's from now on. */
  adopted: string[];
  removed: string[];
  unchanged: string[];
  /** Left as they are: they are not in the registry, or their server lacks a secret. */
  kept: string[];
}

export interface ReconcileInput {
  tool: Tool;
  routes: readonly Route[];
  record: FileRecord | undefined;
  live: Entries;
  /** The base's entries, when the new text is built from a base and not from the live file. */
  base?: Entries;
  /** Whether to remove an entry that dotmcp did not write. By default it stays. */
  removesForeign?(name: string): boolean;
  /** Whether to keep an entry of dotmcp's that has no route. By default it goes. */
  keepsUnselected?(name: string): boolean;
  /** Whether a server cannot start here yet, so that an entry of its name, which may work, must stay as it is. */
  isWaiting?(name: string): boolean;
  /** A renamed server's new entry gets the state that the tool wrote in its old one. */
  formerNames?: ReadonlyMap<string, string>;
}

export interface Reconciled {
  edits: DocumentEdit[];
  claims: Record<string, Claim>;
  outcome: Outcome;
  /** Entries that change between a command and a URL. */
  switchedTransport: string[];
}

export const emptyOutcome = (): Outcome => ({
  added: [],
  changed: [],
  takenOver: [],
  adopted: [],
  removed: [],
  unchanged: [],
  kept: [],
});

/** Copies the tool's own state from the live entry, except for keys that the registry sets or used to set. */
function withToolState({ tool, base }: ReconcileInput, wanted: Table, live: Data | undefined, claim?: Claim): Table {
  const find = base ? findValidToolState : findToolState;
  const state = find(live, tool.stateInEntry?.(wanted, tableOf(live))).filter(
    ({ path }) => valueAt(wanted, path) === undefined && !hasPath(claim?.keys, path),
  );
  return withState(wanted, state);
}

function outcomeOf(exists: boolean, isOurs: boolean, isSame: boolean): keyof Outcome {
  if (!exists) return 'added';
  if (isOurs) return isSame ? 'unchanged' : 'changed';
  return isSame ? 'adopted' : 'takenOver';
}

function reconcileRoute(input: ReconcileInput, route: Route, result: Reconciled): void {
  const { tool, record, live, base } = input;
  const { name } = route.server;
  const start = base ?? live;
  const [existing, ...duplicates] = start.byName.get(name) ?? [];
  const layout = existing?.layout ?? start.layout;
  const current = live.byName.get(name)?.[0]?.value;
  const claim = claimOn(record, name);
  const wanted = entryFor(tool, layout, route);
  const former = current === undefined ? input.formerNames?.get(name) : undefined;
  const stateFrom = former !== undefined && claimOn(record, former) ? former : name;
  const entry = withToolState(input, wanted, live.byName.get(stateFrom)?.[0]?.value, claimOn(record, stateFrom));
  const isSame = current !== undefined && isEquivalent(tool, current, entry);

  if (current !== undefined && !isSame && input.isWaiting?.(name)) {
    result.outcome.kept.push(name);
    if (claim) result.claims[name] = claim;
    if (base) result.edits.push({ path: [...layout.serversAt, name], value: current });
    return;
  }

  const setByRegistry = stateIn(tool, wanted).map(({ path }) => path);
  const checksum = claim && isSame && claim.printedChecksum === undefined ? claim.checksum : checksumOf(tool, entry);
  result.claims[name] = {
    ...route.needs,
    keys: mergePaths(setByRegistry),
    checksum,
    local: route.server.hasLocalValues,
  };
  result.outcome[outcomeOf(current !== undefined, claim !== undefined, isSame)].push(name);
  if (isTable(current) && 'command' in current !== 'command' in entry) result.switchedTransport.push(name);
  if (!isSame || base) result.edits.push({ path: [...layout.serversAt, name], value: isSame ? current : entry });
  for (const duplicate of duplicates) result.edits.push({ path: [...duplicate.layout.serversAt, name] });
}

export function reconcile(input: ReconcileInput): Reconciled {
  const { routes, record, live, base, removesForeign, keepsUnselected } = input;
  const result: Reconciled = { edits: [], claims: {}, outcome: emptyOutcome(), switchedTransport: [] };
  for (const route of routes) reconcileRoute(input, route, result);

  const routed = new Set(routes.map(({ server }) => server.name));
  for (const [name, entries] of live.byName) {
    if (routed.has(name)) continue;
    // The new text starts from the base, so it has the entry exactly if the base has.
    if (base) {
      result.outcome[base.byName.has(name) ? 'kept' : 'removed'].push(name);
      continue;
    }
    const claim = claimOn(record, name);
    const stays = claim ? keepsUnselected?.(name) : !removesForeign?.(name);
    result.outcome[stays ? 'kept' : 'removed'].push(name);
    if (stays && claim) result.claims[name] = claim;
    if (!stays) result.edits.push(...entries.map(({ layout }) => ({ path: [...layout.serversAt, name] })));
  }
  return result;
}
