// `lock`, the offer that `init` makes to run it, and the steps that `update` shares with it.

import { hasLock, intentFrom, type LoadedRegistry, loadRegistry } from '../../injectors/intent.ts';
import { namesOf, readLocking } from '../../packages/locking.ts';
import { changesTree, type Settled, type TreeOutcome } from '../../packages/settle.ts';
import { withRegistryLock } from '../../registry/edit/save.ts';
import type { Machine } from '../../system/machine.ts';
import { packageNamesIn, versionsIn } from '../output/packages.ts';
import { askYesOrNo } from '../output/prompts.ts';
import { say, sayStatus } from '../output/status.ts';
import { type Cell, table } from '../output/table.ts';
import { canAsk, print, printJson } from '../output/terminal.ts';
import { departureOf } from '../steps/current-registry.ts';
import { followRegistry, installAndWrite, type PackageRun } from '../steps/packages.ts';
import { type ApplyOptions, writeAndReport } from './apply.ts';

export interface LockCommandOptions extends ApplyOptions {
  /** False with `--no-apply`. */
  apply?: boolean;
}

/** Changes the locks as `plan` says, and applies if the tools follow this registry and profile. */
export const changeLocks = (
  options: LockCommandOptions,
  machine: Machine,
  plan: (loaded: LoadedRegistry) => PackageRun,
): Promise<void> =>
  withRegistryLock(machine.paths, async () => {
    const loaded = await loadRegistry(options, machine);
    const run = plan(loaded);
    const departure = await departureOf(loaded.choice, options, machine);
    if (!departure && options.apply !== false && !run.isDryRun) {
      const intent = await intentFrom(loaded, options, machine);
      return installAndWrite(intent, run, (installed, json) => writeAndReport(installed, options.json, json));
    }
    const json = await followRegistry(loaded, options, machine, run);
    if (options.json) printJson(json);
    if (run.isDryRun) return sayStatus('Nothing was changed.');
    const why = departure ? `No tool was changed, since they follow ${departure.current}. ` : '';
    say('note', [`${why}\`${departure?.command ?? 'dotmcp apply'}\` writes it into the tools.`]);
  });

function stateOf(outcome: TreeOutcome): Cell {
  if (outcome.error) return ['failed', 'red'];
  if (changesTree(outcome))
    return [
      `locked ${Object.keys(outcome.after ?? {}).length} packages`.replace(/ 1 packages$/, ' 1 package'),
      'green',
    ];
  return outcome.wasInstalled ? ['installed', 'green'] : ['already locked', 'dim'];
}

function printLocked({ outcomes }: Settled): undefined {
  const rows = outcomes.map((outcome) => [
    namesOf(outcome.servers).join(', '),
    packageNamesIn(outcome),
    versionsIn(outcome, 'after') ?? '',
    stateOf(outcome),
  ]);
  if (rows.length > 0) print(table(rows));
  else sayStatus('No server can be locked yet. One that you add with npx, bunx or pnpm dlx will be.');
}

export const lock = (options: LockCommandOptions, machine: Machine): Promise<void> =>
  changeLocks(options, machine, () => ({ locksAll: true, report: options.json ? undefined : printLocked }));

/**
 * Asks whether to lock a new registry, if it has servers to lock. With nobody to ask, it names the command. No tool is
 * changed.
 */
export async function offerToLock(options: ApplyOptions & { input?: boolean }, machine: Machine): Promise<void> {
  const loaded = await loadRegistry(options, machine);
  const names = hasLock(loaded) ? [] : [...readLocking(loaded.files, machine, true).lockable.keys()];
  if (names.length === 0) return;
  const subject = names.length === 1 ? names[0] : `${names.length} servers`;
  if (!canAsk() || options.input === false || options.json)
    return say('note', [`\`dotmcp lock\` pins and installs ${subject}, to start at once and with no network.`]);
  const question = `Lock ${subject}? npm installs each package once, so that sessions start at once and need no network.`;
  const later = '`dotmcp lock` does it at any time.';
  if (!(await askYesOrNo(question, { byDefault: true, ifCancelled: later }))) return sayStatus(later);
  await followRegistry(loaded, options, machine, { locksAll: true, report: printLocked });
}
