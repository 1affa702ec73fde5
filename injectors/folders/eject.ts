// What `eject` does with a server that has `folders`, in the one tool that can keep it to a project by itself: it
// becomes a private entry of each project in Claude Code.

import type { Route } from '../../generators/route.ts';
import { entryFor } from '../../generators/target.ts';
import { UserError } from '../../system/errors.ts';
import { realFolders } from '../../system/folders.ts';
import { displayPath } from '../../system/messages.ts';
import { realFolder, repositoryOf } from '../../system/os/repository.ts';
import { checksumOf } from '../entries.ts';
import { openDocument } from '../formats/open-document.ts';
import type { FilePlan } from '../plan-file.ts';

export interface ProjectRoute {
  route: Route;
  folder: string;
}

/** Claude Code knows a project by its main checkout, and ignores an entry for any other folder of it (observed). */
function projectAt(folder: string): string {
  const repository = repositoryOf(folder);
  if (!repository || repository.root === folder) return realFolder(repository?.mainRoot ?? folder) ?? folder;
  throw new UserError(
    'unsupported-by-tool',
    `Only dotmcp can keep it to ${displayPath(folder)}, a part of a repository. Name the whole repository in its "folders".`,
  );
}

export function projectRoutesOf(route: Route, home: string): ProjectRoute[] {
  const projects = new Set(realFolders(route.server.folders ?? [], home).map(projectAt));
  return [...projects].map((folder) => ({ route, folder }));
}

/** The entries are recorded as an import would, so that an apply after the eject removes them again. */
export async function withPrivateEntries(file: FilePlan, routes: readonly ProjectRoute[]): Promise<FilePlan> {
  const { tool, live, record, outcome } = file;
  const pattern = tool.projectServers;
  if (!pattern || routes.length === 0) return file;
  const document = openDocument(file.after ?? '', tool.syntax, displayPath(live.path), tool.serversAt);
  const entries = routes
    .map(({ route, folder }) => {
      const server = route.server.name;
      const path = pattern.with(pattern.indexOf('*'), folder).with(-1, server);
      return { path, folder, server, value: entryFor(tool, tool, route) };
    })
    // An entry that is there already is the one that the project has been using.
    .filter(({ path }) => document.get(path) === undefined);
  if (entries.length === 0) return file;
  const imported = entries.map(({ value, ...entry }) => ({ ...entry, checksum: checksumOf(tool, value) }));
  const names = new Set(entries.map(({ server }) => server));
  return {
    ...file,
    after: await document.edit(entries),
    steps: [...file.steps, ...entries.map(({ path, value }) => ({ path, after: value }))],
    outcome: {
      ...outcome,
      changed: [...outcome.changed, ...names],
      removed: outcome.removed.filter((name) => !names.has(name)),
    },
    record: { tool: tool.name, servers: {}, ...record, imported: [...(record?.imported ?? []), ...imported] },
  };
}
