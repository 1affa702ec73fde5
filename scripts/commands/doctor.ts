// `doctor`: connects to the servers, and checks the tools' configs and a repository's project files.

import { type Diagnosis, diagnose } from '../../doctor/diagnose.ts';
import { sessionCostOf } from '../../doctor/session-cost.ts';
import { chooseTools } from '../../generators/index.ts';
import type { Tool } from '../../generators/tool.ts';
import { type LoadedRegistry, loadRegistry, type SelectionOptions } from '../../injectors/intent.ts';
import { runsCommandsAtApply } from '../../registry/apply-time-commands.ts';
import { findServers, isForTool, isInProfile, type Server } from '../../registry/server.ts';
import type { Machine } from '../../system/machine.ts';
import { printHealth, printHealthJson } from '../output/health.ts';
import { say, withSpinner } from '../output/status.ts';
import { print } from '../output/terminal.ts';
import { reportOnProject } from '../steps/project-files.ts';

function chooseServers(
  names: readonly string[],
  loaded: LoadedRegistry,
  onlyFor: readonly Tool[] | undefined,
): Server[] {
  if (names.length > 0) {
    const named = new Set(findServers(names, loaded.servers));
    return loaded.servers.filter((server) => named.has(server));
  }
  return loaded.servers.filter(
    (server) =>
      isInProfile(server, loaded.choice.profile) && (onlyFor?.some(({ name }) => isForTool(server, name)) ?? true),
  );
}

export async function doctor(
  names: string[],
  options: SelectionOptions & { json?: boolean },
  machine: Machine,
): Promise<void> {
  const loaded = await loadRegistry(options, machine);
  say('warning', loaded.warnings);
  const tools = chooseTools(options.tools, loaded.settings, machine);
  const servers = chooseServers(names, loaded, options.tools ? tools : undefined);
  const examineAll = (): Promise<Diagnosis> => diagnose(servers, loaded, tools, machine);
  const subject = servers.length === 1 ? servers[0]?.name : `${servers.length} servers`;
  // The spinner would erase the prompt of a command that asks for a password.
  const mayPrompt = loaded.servers.some(runsCommandsAtApply);
  const { healths, findings } = await (mayPrompt ? examineAll() : withSpinner(`Connecting to ${subject}`, examineAll));
  const project = await reportOnProject({ tools, names }, machine);
  const allFindings = [...findings, ...(project?.findings ?? [])];
  const session = names.length === 0 && !machine.project ? sessionCostOf(healths, loaded, machine) : undefined;
  if (options.json) printHealthJson({ healths, findings: allFindings, session }, project?.json());
  else {
    printHealth({ healths, findings, session });
    if (project?.table) print(project.table);
    for (const { level, message } of project?.verdicts ?? []) say(level, [message]);
  }
  const hasFailed =
    healths.some(({ state }) => state === 'failed') || allFindings.some(({ level }) => level === 'error');
  // A server's grandchild or a kept-alive socket would hold the process open, so it exits once stderr is flushed.
  process.stderr.write('', () => process.exit(hasFailed ? 1 : 0));
}
