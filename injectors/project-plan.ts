// What the plan for a project does differently from the plan for a user.

import { storedTool } from '../generators/index.ts';
import { sharesProjectFile } from '../generators/project-targets.ts';
import type { Target } from '../generators/target.ts';
import type { Paths } from '../system/paths.ts';
import type { Intent } from './intent.ts';
import { type Ledger, readLedger } from './ledger.ts';
import type { FileChange } from './live-file.ts';
import type { FilePlan } from './plan-file.ts';
import { namesOnly, projectRecordChange } from './project-record.ts';

/** A tool that has left `dotmcp.tools` loses its entries. They would otherwise stay committed, and go out of date. */
export function droppedTargets({ machine, targets }: Intent): Target[] {
  if (!machine.project) return [];
  const names = new Set(Object.values(readLedger(machine.paths).files).map(({ tool }) => tool));
  return [...names]
    .flatMap((name) => storedTool(name, machine) ?? [])
    .filter((tool) => !targets.some((target) => sharesProjectFile(target.tool, tool)))
    .map((tool) => ({ tool, files: tool.files(machine), routes: [] }));
}

/** An entry that was written by hand takes the place of the one that the tool would load from another tool's file. */
export function checkNoneUnwanted({ unwanted = [] }: Target, files: readonly FilePlan[]): void {
  const kept = new Set(files.flatMap(({ outcome }) => outcome.kept));
  const error = unwanted.find(({ name, error }) => error && !kept.has(name))?.error;
  if (error) throw error;
}

/** The plan with no more in its record than the committed file holds. */
export function withNamesOnly(file: FilePlan, project: string | undefined): FilePlan {
  if (!project || !file.record) return file;
  return { ...file, record: namesOnly(file.live.path, Object.keys(file.record.servers), project) };
}

/** The change to a project's committed record, if it needs one. */
export function recordChanges(paths: Paths, { files }: Ledger): FileChange[] {
  if (!paths.project) return [];
  const { before: text, after } = projectRecordChange(paths, paths.project, files);
  const bytes = text === undefined ? undefined : Buffer.from(text);
  return text === after ? [] : [{ live: { path: paths.ledger, bytes, text }, after }];
}
