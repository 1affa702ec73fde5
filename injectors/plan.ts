// The plan that `apply`, `diff` and `check` share: the intent, compared with the configs on disk and the ledger.
// Making it reads files and writes none.

import { existsSync } from 'node:fs';
import type { DependentEntry } from '../generators/route.ts';
import { isInternal } from '../generators/target.ts';
import type { Tool } from '../generators/tool.ts';
import { sameData } from '../system/data.ts';
import { toUserError, type UserError } from '../system/errors.ts';
import type { Paths } from '../system/paths.ts';
import { checkNoLink } from '../system/project.ts';
import { checkNotShared, type LocatedTarget, ledgerFor, locateConfigs, realPathOf } from './config-location.ts';
import { type Intent, waitingServers } from './intent.ts';
import { claimOn, dependentsIn, type Ledger, mergeRecords, withRecords } from './ledger.ts';
import { changesText, type FileChange, readLive } from './live-file.ts';
import { findLiveNeeds, type LiveNeed } from './live-needs.ts';
import { type OwnFileChange, planOwnFiles } from './own-files.ts';
import { type FilePlan, planFile, readBase } from './plan-file.ts';
import { checkNoneUnwanted, droppedTargets, recordChanges, withNamesOnly } from './project-plan.ts';

/** A config that is left alone because of an error. The other configs are still planned and written. */
export interface ConfigFailure {
  tool: Tool;
  path: string;
  error: UserError;
}

export interface Plan {
  paths: Paths;
  files: FilePlan[];
  failures: ConfigFailure[];
  /** As it was when the plan was made. */
  ledger: Ledger;
  /** What the ledger is to remember of this run, besides the records of its files. */
  remembered: Pick<Ledger, 'last' | 'pendingInjection'>;
  /** The changes to dotmcp's own files that the entries need, with this ledger and once `written` are on disk. */
  ownChanges(ledger: Ledger, written: readonly FilePlan[]): OwnFileChange[];
}

async function planTarget(
  located: LocatedTarget,
  intent: Intent,
  ledger: Ledger,
  liveNeeds: () => LiveNeed[],
): Promise<FilePlan[]> {
  const { target, path, realPath } = located;
  const { tool, routes } = target;
  if (target.error) throw target.error;
  for (const file of target.files) checkNoLink(file, intent.machine.project);
  const basePath = intent.bases[tool.name];
  // A config that is a symlink to its own base is edited in place. Otherwise its entries would be the base's, and stay.
  const base = basePath && realPathOf(basePath) === realPath ? undefined : readBase(tool, basePath);
  let dependents: DependentEntry[] | undefined;
  const keepsUnselected = (name: string): boolean => {
    if (!isInternal(tool)) return false;
    dependents ??= [...dependentsIn(ledger.files), ...liveNeeds()];
    return tool.keepsEntry(name, intent.servers, dependents);
  };
  const waiting = waitingServers(intent);
  // An entry that only switches a server off must not replace one that was written by hand.
  for (const { name } of target.unwanted ?? []) if (!claimOn(ledger.files[path], name)) waiting.add(name);
  const isWaiting = (name: string): boolean => waiting.has(name);

  // A tool with two config files may merge them, so an entry that is written to one is removed from the other.
  const others: FilePlan[] = [];
  const names = new Set(routes.map(({ server }) => server.name));
  const isOther = (file: string): boolean => file !== path && existsSync(file) && realPathOf(file) !== realPath;
  for (const other of target.files.filter(isOther)) {
    const plan = await planFile({
      tool,
      routes: [],
      live: readLive(other),
      record: ledger.files[other],
      removesForeign: (name) => (names.has(name) ? !isWaiting(name) : intent.prune),
      keepsUnselected: (name) => names.has(name) && isWaiting(name),
    });
    if (changesText(plan) || ledger.files[other] || plan.outcome.kept.some(isWaiting)) others.push(plan);
  }

  const keptInOthers = new Set(others.flatMap(({ outcome }) => outcome.kept));
  const main = await planFile({
    tool,
    routes: routes.filter(({ server }) => !keptInOthers.has(server.name)),
    base,
    live: readLive(path),
    record: ledger.files[path],
    removesForeign: (name) => intent.prune && !names.has(name),
    keepsUnselected: (name) => keptInOthers.has(name) || keepsUnselected(name),
    isWaiting,
    formerNames: intent.formerNames,
  });
  checkNoneUnwanted(target, [main, ...others]);
  return [main, ...others].map((file) => withNamesOnly(file, intent.machine.project));
}

const withPlannedRecords = (ledger: Ledger, files: readonly FilePlan[]): Ledger =>
  withRecords(
    ledger,
    files.map(({ live, record }) => [live.path, record]),
  );

/** `otherNeeds` are those of entries that are in no config, and whose own files must stay all the same. */
export async function makePlan(intent: Intent, otherNeeds: () => LiveNeed[] = () => []): Promise<Plan> {
  const { machine } = intent;
  const files: FilePlan[] = [];
  const failures: ConfigFailure[] = [];
  const all = [...intent.targets, ...droppedTargets(intent)].flatMap(locateConfigs);
  const ledger = ledgerFor(all, machine.paths);
  const liveNeeds = (written: readonly FilePlan[]): LiveNeed[] => [
    ...findLiveNeeds(machine, ledger, written),
    ...otherNeeds(),
  ];
  for (const located of all) {
    try {
      checkNotShared(located, all, ledger);
      files.push(...(await planTarget(located, intent, withPlannedRecords(ledger, files), () => liveNeeds(files))));
    } catch (error) {
      failures.push({ tool: located.target.tool, path: located.path, error: toUserError(error) });
    }
  }
  const plan: Plan = {
    paths: machine.paths,
    files:
      intent.formerNames.size > 0
        ? (await import('./carry-references.ts')).withReferencesCarried(files, intent)
        : files,
    failures,
    ledger,
    remembered: { last: intent.choice, pendingInjection: undefined },
    ownChanges(next, written) {
      if (machine.project) return [];
      const upToDate = new Set(written.map(({ live }) => live.path));
      return planOwnFiles(intent, { ledger: next, upToDate, liveNeeds: () => liveNeeds(written) });
    },
  };
  const usesFolders =
    intent.targets.some(({ folderRoutes }) => folderRoutes) ||
    Object.values(ledger.files).some(({ inProject, imported }) => inProject || imported);
  return usesFolders ? (await import('./folders/plan.ts')).withFolders(plan, intent) : plan;
}

/** The ledger once `written` are on disk. */
export const ledgerAfter = (plan: Plan, written: readonly FilePlan[] = plan.files): Ledger =>
  withPlannedRecords({ ...plan.ledger, ...plan.remembered }, written);

/** A ledger that claims both the old and the new entries. It holds during the commit, so a kill leaves no entry unowned. */
export const ledgerDuringCommit = (plan: Plan): Ledger =>
  withRecords(
    { ...plan.ledger, ...plan.remembered },
    plan.files.map(({ live, record }) => [live.path, mergeRecords(plan.ledger.files[live.path], record)]),
  );

/** Whether the file's text or its mode changes. */
export const changesFile = (file: FilePlan): boolean => changesText(file) || file.isExposed;

/** An entry that is correct but not yet in the ledger counts as drift too, since nothing would ever remove it. */
export const isDrifted = (file: FilePlan): boolean => changesFile(file) || file.outcome.adopted.length > 0;

export const driftedFiles = (plan: Plan): FilePlan[] => plan.files.filter(isDrifted);

export const driftedOwnFiles = (plan: Plan): OwnFileChange[] => plan.ownChanges(ledgerAfter(plan), plan.files);

/** For a project, the change to its committed record. */
export const driftedRecord = (plan: Plan): FileChange[] => recordChanges(plan.paths, ledgerAfter(plan));

export const needsCommit = (plan: Plan): boolean =>
  driftedFiles(plan).length > 0 ||
  !sameData(ledgerAfter(plan), plan.ledger) ||
  driftedOwnFiles(plan).length + driftedRecord(plan).length > 0;
