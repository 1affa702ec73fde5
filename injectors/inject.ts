// Builds a config from a base and returns its text, for a caller that writes the file itself, such as a chezmoi
// `modify_` script.

import type { Target } from '../generators/target.ts';
import { sameData } from '../system/data.ts';
import { displayPath, writeMessage } from '../system/messages.ts';
import type { Paths } from '../system/paths.ts';
import { writeSecret } from '../system/secret-files.ts';
import { commit, withApplyLock } from './commit.ts';
import { ledgerFor, locateConfig } from './config-location.ts';
import { checksumOf } from './entries.ts';
import { commentsIn, commentsMissingFrom } from './formats/comments.ts';
import { type Intent, waitingServers } from './intent.ts';
import {
  claimOn,
  type FileRecord,
  type Ledger,
  mergeRecords,
  type RegistryChoice,
  withRecords,
  writeLedger,
} from './ledger.ts';
import { changesText, readLive } from './live-file.ts';
import { type LiveNeed, needsOf } from './live-needs.ts';
import { makePlan, type Plan } from './plan.ts';
import { type Base, type FilePlan, planFile } from './plan-file.ts';
import { entriesInHistory } from './undo/history.ts';
import { saveCopy } from './undo/saved-copies.ts';
import { usersValuesIn } from './undo/steps.ts';

export interface Injection {
  intent: Intent;
  /** One of the intent's targets. The others are dotmcp's internal ones, which it writes as usual. */
  target: Target;
  base: Base;
  /** Where to read the tool's state from, if not from its config. */
  livePath?: string;
}

interface PlannedInjection {
  plan: FilePlan;
  path: string;
  ledger: Ledger;
}

async function planInjection({ intent, target, base, livePath }: Injection): Promise<PlannedInjection> {
  if (target.error) throw target.error;
  const located = locateConfig(target);
  const ledger = ledgerFor([located], intent.machine.paths);
  const live = readLive(livePath ?? located.path);
  const waiting = waitingServers(intent);
  const plan = await planFile({
    tool: target.tool,
    routes: target.routes,
    live,
    record: ledger.files[located.path],
    isWaiting: (name) => waiting.has(name),
    formerNames: intent.formerNames,
    // If the base is the live file itself, that is edited in place, as `apply` would.
    base: base.text === live.text ? undefined : base,
  });
  return { plan, path: located.path, ledger };
}

/** A new registry or profile stays pending if the config will show whether it was written. */
function toRemember(choice: RegistryChoice, { plan, path, ledger }: PlannedInjection): Plan['remembered'] {
  const { added } = plan.outcome;
  const removed = plan.outcome.removed.filter((name) => claimOn(ledger.files[path], name));
  if (added.length + removed.length > 0 && !sameData(choice, ledger.last))
    return { pendingInjection: { run: choice, tool: plan.tool.name, path, added, removed } };
  const { last = choice, pendingInjection } = ledger;
  return { last, pendingInjection: pendingInjection?.path === path ? undefined : pendingInjection };
}

/** The text may never be written, so the record covers both the live entries and the printed ones. */
function recordUntilWritten(
  { tool, steps, record: printed }: FilePlan,
  old: FileRecord | undefined,
): FileRecord | undefined {
  const merged = mergeRecords(old, printed);
  if (!merged) return undefined;
  const servers = { ...merged.servers };
  for (const { path, before, after, isEntry, isUsers } of steps) {
    const name = path.at(-1) as string;
    if (!isEntry || after === undefined || !claimOn(printed, name)) continue;
    const checksum = before === undefined || isUsers ? undefined : checksumOf(tool, before);
    servers[name] = { ...servers[name], checksum, printedChecksum: checksumOf(tool, after) };
  }
  return { ...merged, servers };
}

/** `undo` does not take back an injection, so what the user wrote and the new text lacks is saved as a copy. */
async function saveReplaced({ tool, live, after, steps, record }: FilePlan, paths: Paths): Promise<void> {
  // With a base, the comments come from the base, and the user changes them there.
  const own = record?.base === undefined ? commentsIn(live.text ?? '', tool.syntax) : [];
  const comments = commentsMissingFrom(after, own, tool.syntax);
  const copy = await saveCopy(tool, { values: usersValuesIn(steps), comments }, paths);
  if (copy) writeMessage(`What the new text replaces in ${displayPath(live.path)} is saved in ${displayPath(copy)}.`);
}

/** The config's text. It writes nothing. */
export const previewInjection = async (injection: Injection): Promise<string> =>
  (await planInjection(injection)).plan.after ?? injection.base.text;

/** The config's text, with the ledger and dotmcp's own files brought up to date so that its entries work. */
export function injectIntoBase(injection: Injection): Promise<string> {
  const { intent, target, base } = injection;
  const { paths } = intent.machine;
  return withApplyLock(paths, async () => {
    for (const { name, value } of intent.recoveredSecrets) writeSecret(paths, name, value);
    const planned = await planInjection(injection);
    const { plan, path, ledger } = planned;
    await saveReplaced(plan, paths);
    const record = changesText(plan) ? recordUntilWritten(plan, ledger.files[path]) : plan.record;
    writeLedger(paths, withRecords({ ...ledger, ...toRemember(intent.choice, planned) }, [[path, record]]));

    const targets = intent.targets.filter((other) => other !== target);
    // The history does not record what an injection removes, so it removes nothing that an `undo` would need.
    const neededByUndo = (): LiveNeed[] => entriesInHistory(paths).flatMap(needsOf);
    const planRest = async (): Promise<Plan> => ({
      ...(await makePlan({ ...intent, targets }, neededByUndo)),
      remembered: {},
    });
    const [failure] = (await commit(await planRest(), planRest)).failures;
    if (failure) throw failure.error;
    return plan.after ?? base.text;
  });
}
