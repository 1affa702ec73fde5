// The steps of every command that edits the registry: make the edit, say so, and apply.

import { chooseTools } from '../../generators/index.ts';
import type { Tool } from '../../generators/tool.ts';
import { hasLock, intentFrom, type LoadedRegistry, loadedFrom, loadFiles } from '../../injectors/intent.ts';
import { claimOn, readLedger } from '../../injectors/ledger.ts';
import type { FormerNames } from '../../injectors/renames.ts';
import { rewritesBetween, saveRewrites, withRegistryLock } from '../../registry/edit/save.ts';
import type { RegistryFiles } from '../../registry/local/read.ts';
import type { ServerFields } from '../../registry/schema.ts';
import type { SecretStore } from '../../registry/secret-store.ts';
import { isForTool, type Server } from '../../registry/server.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { dotmcpCommand } from '../../system/project.ts';
import { type ApplyOptions, applyAndReport } from '../commands/apply.ts';
import { say, sayStatus } from '../output/status.ts';
import { printJson } from '../output/terminal.ts';
import { departureOf } from './current-registry.ts';

export interface EditOptions extends ApplyOptions {
  /** False with `--no-apply`. */
  apply?: boolean;
  local?: boolean;
}

interface RegistryChange {
  edited: RegistryFiles;
  /** What was done, as sentences. */
  done: string[];
  notes?: string[];
  warnings?: string[];
  /** The servers that it concerns. */
  servers: ServerFields[];
  /** Tells the user how to make such a change for these tools only. */
  howToLimit(tools: string[]): string;
  secrets?: SecretStore;
  /** The servers whose entries are to leave the tools. */
  leaving?: Server[];
  formerNames?: FormerNames;
  /** Runs once the change has been checked, and before any file of the registry is written. */
  beforeSave?(): Promise<void>;
  afterSave?(): Promise<void>;
}

/** A tool that has not been written since an import still has its own entry for a server, which must leave too. */
async function adoptUnclaimed(servers: readonly Server[], tools: readonly Tool[], machine: Machine): Promise<void> {
  const records = Object.values(readLedger(machine.paths).files);
  const isClaimed = (name: string, tool?: Tool): boolean =>
    records.some((record) => (!tool || record.tool === tool.name) && claimOn(record, name));
  const unclaimed = servers.filter(
    (server) =>
      !isClaimed(server.name) || tools.some((tool) => isForTool(server, tool.name) && !isClaimed(server.name, tool)),
  );
  if (unclaimed.length > 0) await (await import('../../importers/import.ts')).adoptEntriesOf(unclaimed, machine, tools);
}

/** `isCurrent` says whether the tools follow this registry. */
type ChangePlanner = (files: RegistryFiles, loaded: LoadedRegistry, isCurrent: boolean) => RegistryChange;

/** --tools looks as if it limited the edit. But the registry is for every tool, so the next apply would reach the rest. */
function checkToolsFlag(flag: string, change: RegistryChange, { settings }: LoadedRegistry, machine: Machine): void {
  const named = chooseTools(flag, settings, machine);
  const isLeftOut = (tool: Tool): boolean =>
    !named.includes(tool) && change.servers.some((server) => isForTool(server, tool.name));
  const leftOut = chooseTools(undefined, settings, machine).filter(isLeftOut);
  if (leftOut.length === 0) return;
  const titles = leftOut.map(({ title }) => title).join(', ');
  const cure = change.howToLimit(named.map(({ name }) => name));
  throw new UserError(
    'usage',
    `--tools does not limit this change: the next apply would make it in ${titles} too. ${cure}`,
  );
}

/** The apply runs under the registry's lock too. Otherwise a slow command could remove what a faster one has added. */
export const changeRegistry = (options: EditOptions, machine: Machine, plan: ChangePlanner): Promise<void> =>
  withRegistryLock(machine.paths, async () => {
    const { files, loaded } = await loadFiles(options, machine);
    const departure = await departureOf(loaded.choice, options, machine);
    const isCurrent = !departure?.isOtherRegistry;
    const change = plan(files, loaded, isCurrent);
    if (options.tools !== undefined) checkToolsFlag(options.tools, change, loaded, machine);

    const { edited, done, notes = [], warnings = [], leaving, secrets } = change;
    const rewrites = rewritesBetween(files, edited);
    const after = loadedFrom(edited, loaded.choice);
    if (machine.project) await (await import('./project-change.ts')).checkProjectChange(loaded, after, machine);
    await change.beforeSave?.();
    // The secrets are written before the registry that refers to them.
    secrets?.save();
    saveRewrites(rewrites, machine.paths);
    await change.afterSave?.();
    if (leaving && isCurrent) await adoptUnclaimed(leaving, chooseTools(undefined, loaded.settings, machine), machine);
    for (const line of done) sayStatus(line, { wasDone: rewrites.length > 0 || secrets !== undefined });
    say('warning', warnings);
    say('note', notes);

    if (!departure && options.apply !== false) {
      const intent = await intentFrom(after, options, machine);
      const formerNames = new Map([...intent.formerNames, ...(change.formerNames ?? [])]);
      return applyAndReport({ ...intent, formerNames }, options.json);
    }
    if (hasLock(after, machine)) await (await import('./packages.ts')).followRegistry(after, options, machine);
    say('warning', after.warnings);
    const why = departure ? `No tool was changed, since they follow ${departure.current}. ` : '';
    say('note', [`${why}\`${departure?.command ?? dotmcpCommand('apply', machine)}\` writes it into the tools.`]);
    if (options.json) printJson({ registries: rewrites.map(({ path }) => path) });
  });
