// The list of tools. To add one, write its file in tools/ and name it here.

import type { Settings } from '../registry/schema.ts';
import { UserError } from '../system/errors.ts';
import type { UserEnvironment } from '../system/machine.ts';
import { suggest } from '../system/text/suggest.ts';
import { splitList } from '../system/text/words.ts';
import { cursorMint } from './cursor-mint.ts';
import type { InternalTool } from './target.ts';
import { inProject, isInstalled, type Tool } from './tool.ts';
import { amp } from './tools/amp.ts';
import { antigravity } from './tools/antigravity.ts';
import { atomic } from './tools/atomic.ts';
import { autoc } from './tools/autoc.ts';
import { claude } from './tools/claude.ts';
import { claudeDesktop } from './tools/claude-desktop.ts';
import { cline } from './tools/cline.ts';
import { codex } from './tools/codex.ts';
import { copilot } from './tools/copilot.ts';
import { crush } from './tools/crush.ts';
import { cursor } from './tools/cursor.ts';
import { devin } from './tools/devin.ts';
import { droid } from './tools/droid.ts';
import { gemini } from './tools/gemini.ts';
import { junie } from './tools/junie.ts';
import { kilo } from './tools/kilo.ts';
import { kiro } from './tools/kiro.ts';
import { omp } from './tools/omp.ts';
import { opencode } from './tools/opencode.ts';
import { pi } from './tools/pi.ts';
import { qwen } from './tools/qwen.ts';
import { vscode } from './tools/vscode.ts';
import { windsurf } from './tools/windsurf.ts';
import { zed } from './tools/zed.ts';

export const TOOLS: readonly Tool[] = [
  cursor,
  claude,
  gemini,
  pi,
  omp,
  codex,
  opencode,
  copilot,
  atomic,
  autoc,
  antigravity,
  vscode,
  claudeDesktop,
  windsurf,
  devin,
  zed,
  qwen,
  cline,
  kilo,
  crush,
  droid,
  amp,
  kiro,
  junie,
];

export const TOOL_NAMES: readonly string[] = TOOLS.map((tool) => tool.name);

export const PROJECT_TOOLS: readonly Tool[] = TOOLS.flatMap((tool) =>
  tool.project ? inProject(tool, tool.project) : [],
);

export const PROJECT_TOOL_NAMES: readonly string[] = PROJECT_TOOLS.map((tool) => tool.name);

type Scope = Pick<UserEnvironment, 'project'>;

/** Every tool, as the running command sees it: with the user's files, or with the project's. */
export const toolsOf = ({ project }: Scope): readonly Tool[] => (project ? PROJECT_TOOLS : TOOLS);

export const INTERNAL_TOOLS: readonly InternalTool[] = [cursorMint];

/** For a name that dotmcp has stored, which may be an internal tool's, or one from a newer release. */
export const storedTool = (name: string, scope: Scope = {}): Tool | undefined =>
  [...toolsOf(scope), ...INTERNAL_TOOLS].find((tool) => tool.name === name);

/** For a name that the user gave. */
export function toolNamed(name: string): Tool {
  const tool = TOOLS.find((each) => each.name === name);
  if (!tool) throw new UserError('usage', `Unknown tool "${name}". ${suggest(name, TOOL_NAMES)}`);
  return tool;
}

export function toolIn(scope: Scope, name: string): Tool {
  const { title } = toolNamed(name);
  const tool = toolsOf(scope).find((each) => each.name === name);
  if (!tool) throw new UserError('usage', `${title} reads no project file.`);
  return tool;
}

export const installedTools = (user: UserEnvironment): Tool[] =>
  toolsOf(user).filter((tool) => isInstalled(tool, user));

/** The tools that `--tools` names, else those that the registry lists, else those that are installed. */
export function chooseTools(flag: string | undefined, { tools: listed }: Settings, user: UserEnvironment): Tool[] {
  if (flag === 'all') return [...toolsOf(user)];
  const names = flag === undefined ? listed : splitList(flag);
  if (flag !== undefined && names?.length === 0)
    throw new UserError('usage', '--tools needs a list, such as --tools claude,codex.');
  return names ? [...new Set(names)].map((name) => toolIn(user, name)) : installedTools(user);
}
