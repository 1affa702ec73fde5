// `import`: adds the tools' own servers to the registry.

import { toolIn, toolsOf } from '../../generators/index.ts';
import { commitImport, type ImportChoices, prepareImport } from '../../importers/import.ts';
import { chooseRegistry, parseRegistryFiles, type SelectionOptions } from '../../injectors/intent.ts';
import type { RegistryChoice } from '../../injectors/ledger.ts';
import { withRegistryLock } from '../../registry/edit/save.ts';
import { readRegistryText } from '../../registry/load.ts';
import type { Settings } from '../../registry/schema.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { reportImport } from '../output/import-report.ts';
import { type NextStep, sayNextSteps, sayStatus, stepsAfterImport } from '../output/status.ts';
import { canAsk } from '../output/terminal.ts';
import { departureOf } from '../steps/current-registry.ts';

export interface ImportOptions extends SelectionOptions {
  json?: boolean;
  /** False with `--no-input`. */
  input?: boolean;
  dryRun?: boolean;
  take?: string[];
}

export const mayAsk = ({ input, json }: ImportOptions): boolean => canAsk() && input !== false && !json;

/** How to settle conflicts for an import into `choice`. They are asked about only where there is somebody to ask. */
export async function importChoices(
  choice: RegistryChoice,
  options: ImportOptions,
  machine: Machine,
): Promise<ImportChoices> {
  const ask: ImportChoices['resolve'] = async (conflict) =>
    (await import('../output/conflict-prompt.ts')).askAboutConflict(conflict, machine.env);
  const departure = await departureOf(choice, options, machine);
  return {
    take: options.take,
    resolve: mayAsk(options) ? ask : undefined,
    isOtherRegistry: departure?.isOtherRegistry,
  };
}

function checkListed(toolNames: readonly string[], { tools }: Settings): void {
  const unlisted = toolNames.find((name) => !tools?.includes(name));
  if (unlisted)
    throw new UserError('usage', `${unlisted} is not in this project's "dotmcp.tools". Add it there first.`);
}

export const PROJECT_STEPS: NextStep[] = [
  ['dotmcp diff --project', 'see what would change'],
  ['dotmcp apply --project', "write the tools' project files, and then commit them"],
];

export async function importServers(toolNames: string[], options: ImportOptions, machine: Machine): Promise<void> {
  const from = toolNames.length > 0 ? toolNames.map((name) => toolIn(machine, name)) : toolsOf(machine);
  const choice = await chooseRegistry(options, machine);
  const imported = await withRegistryLock(machine.paths, async () => {
    const files = parseRegistryFiles(choice.registries.map(readRegistryText), machine);
    if (machine.project) checkListed(toolNames, files.registry.settings);
    const prepared = await prepareImport(files, from, machine, await importChoices(choice, options, machine));
    if (!options.dryRun) await commitImport(prepared, machine.paths);
    return prepared;
  });
  reportImport(imported, options);
  if (options.dryRun) return sayStatus('Nothing was written.');
  const { rewrites, adopted, updated, moved } = imported;
  if (rewrites.length + adopted.length + updated.length + moved.length === 0)
    return sayStatus('Nothing new to import.');
  for (const { path } of rewrites) sayStatus(`Updated ${displayPath(path)}.`, { wasDone: true });
  sayNextSteps(machine.project ? PROJECT_STEPS : stepsAfterImport(options.registry));
}
