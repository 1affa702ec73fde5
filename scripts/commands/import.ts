// `import`: adds the tools' own servers to the registry.

import { TOOLS, toolNamed } from '../../generators/index.ts';
import { commitImport, type ImportChoices, prepareImport } from '../../importers/import.ts';
import { chooseRegistry, parseRegistryFiles, type SelectionOptions } from '../../injectors/intent.ts';
import type { RegistryChoice } from '../../injectors/ledger.ts';
import { withRegistryLock } from '../../registry/edit/save.ts';
import { readRegistryText } from '../../registry/load.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { reportImport } from '../output/import-report.ts';
import { sayNextSteps, sayStatus, stepsAfterImport } from '../output/status.ts';
import { canAsk } from '../output/terminal.ts';
import { departureOf } from './current-registry.ts';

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

export async function importServers(toolNames: string[], options: ImportOptions, machine: Machine): Promise<void> {
  const from = toolNames.length > 0 ? toolNames.map(toolNamed) : TOOLS;
  const choice = await chooseRegistry(options, machine);
  const imported = await withRegistryLock(machine.paths, async () => {
    const files = parseRegistryFiles(choice.registries.map(readRegistryText), machine);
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
  sayNextSteps(stepsAfterImport(options.registry));
}
