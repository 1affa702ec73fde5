// How a server with `folders` reaches each tool. Most tools start a server in the session's folder, so one entry in the
// user's config serves every folder, and the runner or the bridge decides. The others get an entry in each folder's
// project file, which names that folder. injectors/folders/ writes those.

import { groupBy } from '../system/data.ts';
import type { Route } from './route.ts';
import type { Target } from './target.ts';

/** Takes the servers with `folders` out of the user's config of a tool that would start them in no project. */
export function withFolderRoutesApart(target: Target): Target {
  if (!target.tool.givesNoFolder) return target;
  const byKind = groupBy(target.routes, ({ server }) => server.folders !== undefined);
  return { ...target, routes: byKind.get(false) ?? [], folderRoutes: byKind.get(true) };
}

/** The routes of the tool's entries, in the user's config and in project files. */
export const allRoutesOf = ({ tool, routes, folderRoutes = [] }: Target): Route[] =>
  tool.project ? [...routes, ...folderRoutes] : routes;

/** Notes on the tools that get a server in fewer places than its `folders` say. */
export function adviceOnFolders(targets: readonly Target[]): string[] {
  const note = (hasProjectFile: boolean, text: (tools: string, servers: string) => string): string[] => {
    const chosen = targets.filter(({ tool, folderRoutes }) => folderRoutes && Boolean(tool.project) === hasProjectFile);
    const names = new Set(chosen.flatMap(({ folderRoutes = [] }) => folderRoutes.map(({ server }) => server.name)));
    return names.size > 0 ? [text(chosen.map(({ tool }) => tool.title).join(', '), [...names].join(', '))] : [];
  };
  return [
    ...note(false, (tools, servers) => `${tools} cannot keep a server to its "folders", and will not get ${servers}.`),
    ...note(
      true,
      (tools, servers) =>
        `For ${servers} in ${tools}, open a listed folder or worktree itself, and not a subfolder. A new worktree needs \`dotmcp apply\`.`,
    ),
  ];
}
