// Warnings about a project's entries that are correct, and still will not work everywhere.

import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { isForTool, type Server } from '../registry/server.ts';
import { scriptIndexInArgs } from '../system/command-line.ts';
import { PROJECT_TOOLS } from './index.ts';
import type { Tool } from './tool.ts';

/** The first word that seems to be a path from the repository's root. A shell's script can change the folder itself. */
function relativePathIn(server: Server, root: string): string | undefined {
  if (scriptIndexInArgs(server) >= 0) return undefined;
  const isPath = (word: string): boolean =>
    /^\.\.?\//.test(word) || (/[./]\w/.test(word) && !isAbsolute(word) && existsSync(join(root, word)));
  if (server.cwd) return isAbsolute(server.cwd) || server.cwd.startsWith('$') ? undefined : server.cwd;
  return [server.command ?? '', ...(server.args ?? [])].find(isPath);
}

/** Every tool starts a server in the folder that the tool was started in, and none has a variable for the root. */
function relativePathWarning(server: Server, tools: readonly Tool[], root: string): string[] {
  const path = server.enabled !== false && relativePathIn(server, root);
  const affected = tools.filter(({ name, project }) => project?.searches !== 'start-folder' && isForTool(server, name));
  if (!path || affected.length === 0) return [];
  return [
    `${server.location}: ${server.name} will not find ${path} in a session of ${affected.map(({ title }) => title).join(', ')} that starts in a subfolder. For those, start it with: command: sh, args: [-c, 'cd "$(git rev-parse --show-toplevel)" && exec "$@"', sh, COMMAND, ARGS…]`,
  ];
}

/** A tool that is not listed gets no file, so nothing can switch a server off in it. */
function unlistedToolWarnings(server: Server, tools: readonly Tool[]): string[] {
  const written = tools.filter(({ name }) => isForTool(server, name)).flatMap(({ project }) => project?.files[0] ?? []);
  const excluded = PROJECT_TOOLS.filter((tool) => server.exclude_tools?.includes(tool.name) && !tools.includes(tool));
  return excluded.flatMap(({ name, title, project }) => {
    const file = written.find((each) => project?.files.includes(each) || project?.alsoReads?.includes(each));
    if (!file || server.enabled === false) return [];
    return `${server.location}: ${server.name} excludes ${name}, which is not in "dotmcp.tools", so ${title} still loads it from ${file}.`;
  });
}

function hiddenFileWarning(tools: readonly Tool[], root: string): string[] {
  if (!tools.some(({ name }) => name === 'claude') || !existsSync(join(root, '.github/mcp.json'))) return [];
  return ['Copilot CLI ignores .github/mcp.json beside .mcp.json. Once dotmcp.yaml has its servers, delete it.'];
}

export const projectWarnings = (servers: readonly Server[], tools: readonly Tool[], root: string): string[] => [
  ...servers.flatMap((server) => relativePathWarning(server, tools, root)),
  ...servers.flatMap((server) => unlistedToolWarnings(server, tools)),
  ...hiddenFileWarning(tools, root),
];
