// How commands look at the project files of the repository that they run in. Outside one, no more code is loaded.

import type { Finding } from '../../doctor/setup.ts';
import { TOOLS, toolNamed } from '../../generators/index.ts';
import { isInstalled, type Tool } from '../../generators/tool.ts';
import type { PlannedTexts } from '../../importers/project-files/read.ts';
import type { ProjectSurvey } from '../../importers/project-files/survey.ts';
import { nameKey } from '../../registry/server.ts';
import { type Machine, outsideProject } from '../../system/machine.ts';
import { repositoryOf } from '../../system/os/repository.ts';
import type { Verdict } from '../output/project-files.ts';
import { say } from '../output/status.ts';

export interface ProjectReport {
  /** Empty if the project has no servers. */
  table: string;
  verdicts: Verdict[];
  /** The verdicts, as `doctor` reports them. */
  findings: Finding[];
  json(): object;
}

interface ProjectQuestion {
  tools: readonly Tool[];
  /** If there are any, other servers are left out. */
  names?: readonly string[];
  planned?: PlannedTexts;
}

/** The comparison is always with the user's own configs, under `--project` too. */
async function survey(question: ProjectQuestion, scope: Machine): Promise<ProjectSurvey | undefined> {
  const machine = outsideProject(scope);
  const repository = repositoryOf(machine.cwd);
  if (!repository) return undefined;
  const { surveyProject } = await import('../../importers/project-files/survey.ts');
  const tools = question.tools
    .map(({ name }) => toolNamed(name))
    .filter((tool) => tool.project && isInstalled(tool, machine));
  const found = surveyProject(repository, tools, machine, question.planned);
  const keys = new Set(question.names?.map(nameKey));
  return { ...found, servers: found.servers.filter(({ name }) => keys.size === 0 || keys.has(nameKey(name))) };
}

/** Undefined outside a repository. Tools that are not installed are left out. */
export async function reportOnProject(question: ProjectQuestion, machine: Machine): Promise<ProjectReport | undefined> {
  const found = await survey(question, machine);
  if (!found) return undefined;
  const { asFinding, projectJson, projectTable, verdictsOf } = await import('../output/project-files.ts');
  const verdicts = verdictsOf(found);
  return { table: projectTable(found), verdicts, findings: verdicts.map(asFinding), json: () => projectJson(found) };
}

/**
 * For a command that is about to write project files: what they would do to this machine's user. A verdict of the level
 * `error` is a leak or a tool that would not start.
 */
export async function hazardsOfProjectFiles(planned: PlannedTexts, machine: Machine): Promise<Verdict[]> {
  const report = await reportOnProject({ tools: TOOLS, planned }, machine);
  return report?.verdicts.filter(({ level }) => level !== 'note') ?? [];
}

/** For a command that has given these names to servers of the user's: warns if the project has them too. */
export async function warnOfNamesInProject(names: readonly string[], machine: Machine): Promise<void> {
  const found = names.length > 0 && !machine.project && (await survey({ tools: TOOLS, names }, machine));
  if (!found || found.servers.length === 0) return;
  const { verdictsOf } = await import('../output/project-files.ts');
  const hazards = verdictsOf({ ...found, unusable: [] }).filter(({ level }) => level !== 'note');
  const shared = [...new Set(found.servers.map(({ name }) => name))].join(', ');
  if (hazards.length === 0)
    say('note', [`This repository also has a server named ${shared}. \`dotmcp list\` shows which one each tool uses.`]);
  for (const { message } of hazards) say('warning', [message]);
}
