// Plans the project files that hold servers with `folders`, for the tools that give their servers no folder. They are
// configs like any other to the ledger, the commit and `undo`, but they lie in a project, so git must not notice them.

import { join } from 'node:path';
import type { Route } from '../../generators/route.ts';
import type { Target } from '../../generators/target.ts';
import type { Tool } from '../../generators/tool.ts';
import { groupBy, sameData, withValueAt } from '../../system/data.ts';
import { SESSION_FOLDER } from '../../system/entry-variables.ts';
import { toUserError, UserError } from '../../system/errors.ts';
import { realFolders, withWorktrees } from '../../system/folders.ts';
import { displayPath } from '../../system/messages.ts';
import { literal } from '../../system/references.ts';
import { realPathOf } from '../config-location.ts';
import { commentsIn } from '../formats/comments.ts';
import { openDocument } from '../formats/open-document.ts';
import { type Intent, waitingServers } from '../intent.ts';
import type { Ledger } from '../ledger.ts';
import { readLive } from '../live-file.ts';
import { type FilePlan, planFile } from '../plan-file.ts';
import { emptyOutcome } from '../reconcile.ts';
import { whyGitWouldShow } from './git-status.ts';

export interface ProjectFiles {
  files: FilePlan[];
  failures: { tool: Tool; path: string; error: UserError }[];
}

interface WantedEntry {
  folder: string;
  route: Route;
}

/** What the tool's project files should hold, by path. */
function wantedEntries({ tool, folderRoutes = [] }: Target, home: string): Map<string, WantedEntry[]> {
  const [file] = tool.project?.files ?? [];
  const entries = folderRoutes.flatMap((route) => {
    const folders = new Set(realFolders(route.server.folders ?? [], home).flatMap(withWorktrees));
    return [...folders].map((folder) => ({ folder, route }));
  });
  return file ? groupBy(entries, ({ folder }) => join(folder, file)) : new Map();
}

/** Some tools start even a project's server elsewhere, so the entry says which folder it is for. */
function namingFolder(tool: Tool, { folder, route }: WantedEntry): Route {
  const text = tool.dialect.write(literal(folder), 'env', SESSION_FOLDER);
  if (text === undefined)
    throw new UserError('unsupported-by-tool', `${tool.title} would rewrite the path ${displayPath(folder)}.`);
  return { ...route, spec: { ...route.spec, env: { ...route.spec.env, [SESSION_FOLDER]: text } } };
}

function checkMayWrite({ tool, files }: Target, path: string, wanted: readonly WantedEntry[], intent: Intent): void {
  const obstacle =
    (realPathOf(path) !== path && `a link leads from there to ${displayPath(realPathOf(path))}`) ||
    (files.map(realPathOf).includes(path) && 'it is the config for every folder') ||
    whyGitWouldShow(path, intent.machine.env);
  if (!obstacle) return;
  const names = wanted.map(({ route }) => route.server.name);
  throw new UserError(
    'unsupported-by-tool',
    `${tool.title} can get ${names.join(', ')} only from ${displayPath(path)}, but ${obstacle}. Change that, or run \`dotmcp disable ${names.join(' ')} --in ${tool.name}\`.`,
  );
}

function holdsNothing({ tool, live, after = '' }: FilePlan): boolean {
  const data = openDocument(after, tool.syntax, displayPath(live.path)).get([]);
  return sameData(data, withValueAt({}, tool.serversAt, {})) && commentsIn(after, tool.syntax).length === 0;
}

async function planProjectFile(
  target: Target,
  path: string,
  wanted: readonly WantedEntry[],
  intent: Intent,
  ledger: Ledger,
): Promise<FilePlan> {
  const { tool } = target;
  const record = ledger.files[path];
  if (wanted.length > 0) checkMayWrite(target, path, wanted, intent);
  else if (realPathOf(path) !== path) {
    // A link has taken the place of the file that dotmcp wrote, so there is only its record to forget.
    const live = readLive(path);
    const untouched = { after: live.text, steps: [], warnings: [], isExposed: false };
    return { tool, live, record: undefined, outcome: emptyOutcome(), ...untouched };
  }
  const live = readLive(path);
  const waiting = waitingServers(intent);
  const plan = await planFile({
    tool,
    routes: wanted.map((entry) => namingFolder(tool, entry)),
    live,
    record,
    isWaiting: (name) => waiting.has(name),
    formerNames: intent.formerNames,
  });
  const inProject = live.bytes ? (record?.inProject ?? 'found') : 'created';
  if (plan.record) return { ...plan, record: { ...plan.record, inProject } };
  return inProject === 'created' && holdsNothing(plan) ? { ...plan, after: undefined } : plan;
}

/** The project files of the intent's tools, with those that have entries to lose. */
export async function planProjectFiles(intent: Intent, ledger: Ledger): Promise<ProjectFiles> {
  const files: FilePlan[] = [];
  const failures: ProjectFiles['failures'] = [];
  for (const target of intent.targets.filter(({ error }) => !error)) {
    const { tool } = target;
    const wanted = wantedEntries(target, intent.machine.home);
    const written = Object.entries(ledger.files).flatMap(([path, record]) =>
      record.inProject && record.tool === tool.name ? path : [],
    );
    for (const path of new Set([...wanted.keys(), ...written])) {
      try {
        files.push(await planProjectFile(target, path, wanted.get(path) ?? [], intent, ledger));
      } catch (error) {
        failures.push({ tool, path, error: toUserError(error) });
      }
    }
  }
  return { files, failures };
}
