// `init`: creates a registry, and imports the tools' servers into it. With --chezmoi it also installs the hook.

import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { chooseTools, installedTools, TOOL_NAMES, toolsOf } from '../../generators/index.ts';
import type { Tool } from '../../generators/tool.ts';
import { commitImport, type PreparedImport, prepareImport } from '../../importers/import.ts';
import { chooseRegistry, parseRegistryFiles } from '../../injectors/intent.ts';
import type { RegistryChoice } from '../../injectors/ledger.ts';
import { withRegistryLock } from '../../registry/edit/save.ts';
import type { RegistryText } from '../../registry/load.ts';
import { chezmoiIsWork } from '../../registry/locate.ts';
import { DEFAULT_PROFILE } from '../../registry/server.ts';
import {
  chezmoiStarterPaths,
  copyLock,
  installHook,
  movedRegistry,
  type StarterPaths,
  starterPathsFor,
  starterProjectRegistry,
  starterRegistry,
  writeSchema,
} from '../../registry/starter.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import type { Paths } from '../../system/paths.ts';
import { ordinaryMode } from '../../system/project.ts';
import { reportImport } from '../output/import-report.ts';
import { askYesOrNo } from '../output/prompts.ts';
import { type NextStep, say, sayNextSteps, sayStatus, stepsAfterImport } from '../output/status.ts';
import { printJson } from '../output/terminal.ts';
import { exitSoon } from '../steps/interrupt.ts';
import { type ImportOptions, importChoices, mayAsk, PROJECT_STEPS } from './import.ts';

interface InitOptions extends ImportOptions {
  chezmoi?: boolean;
  /** False with `--no-import`. */
  import?: boolean;
}

function askToShare(servers: string[], tools: Tool[]): Promise<boolean> {
  const titles = tools.map(({ title }) => title).join(', ');
  sayStatus(`Not every tool has ${servers.join(', ')}. ${titles} would get more servers.`);
  return askYesOrNo('Give every tool every server?', { byDefault: true });
}

async function createRegistry(file: RegistryText, options: InitOptions, machine: Machine): Promise<PreparedImport> {
  const from = options.import === false ? [] : toolsOf(machine);
  const choices = await importChoices(await chooseRegistry(options, machine), options, machine);
  const mayShare = mayAsk(options) ? askToShare : undefined;
  const prepared = await prepareImport(parseRegistryFiles([file], machine), from, machine, { ...choices, mayShare });
  const after = prepared.rewrites.find(({ path }) => path === file.path)?.after ?? file.text;
  const others = prepared.rewrites.filter(({ path }) => path !== file.path);
  const rewrites = [{ path: file.path, before: undefined, after }, ...others];
  const imported = { ...prepared, rewrites };
  await commitImport(imported, machine.paths);
  return imported;
}

/** From now on, a command with no --registry must use the registry that the hook applies, and the hook this profile. */
async function rememberChoice(last: RegistryChoice, paths: Paths): Promise<void> {
  const { updateLedger } = await import('../../injectors/commit.ts');
  await updateLedger(paths, (ledger) => ({ ...ledger, last, pendingInjection: undefined }));
}

function setUpHook(path: string): void {
  const state = installHook(path);
  if (state === 'installed') sayStatus(`Installed the hook ${displayPath(path)}.`, { wasDone: true });
  else if (state === 'current') sayStatus('The hook is up to date.');
  else {
    say('warning', [
      `${displayPath(path)} is not dotmcp's current hook, and is left alone. To get that hook, delete this one and run the command again.`,
    ]);
  }
}

/** chezmoi's `isWork` overrules the profile in use, so the user hears of it before `chezmoi apply` changes their servers. */
async function explainProfile(profile: string, machine: Machine): Promise<void> {
  const isWork = await chezmoiIsWork(machine);
  const fromHook = isWork ? 'work' : DEFAULT_PROFILE;
  if (isWork === undefined) {
    if (profile === DEFAULT_PROFILE) return;
    say('note', [
      `The hook keeps the profile "${profile}" while chezmoi's data has no isWork. isWork = true chooses "work", and false "${DEFAULT_PROFILE}".`,
    ]);
  } else if (fromHook !== profile) {
    const cure = ['work', DEFAULT_PROFILE].includes(profile) ? `set isWork = ${!isWork}` : 'remove isWork';
    say('warning', [
      `isWork is ${isWork} in chezmoi's data, so \`chezmoi apply\` will switch the profile from "${profile}" to "${fromHook}". To keep "${profile}", first ${cure} with \`chezmoi edit-config\`.`,
    ]);
  }
}

function nextSteps(starter: StarterPaths, imported: PreparedImport | undefined, options: InitOptions): NextStep[] {
  const isImported = imported?.failures.length === 0;
  const importing: NextStep[] = isImported ? [] : [['dotmcp import', 'add the servers that your tools have']];
  if (starter.hook) {
    return [
      ...importing,
      ['chezmoi diff', 'see what would change'],
      ['chezmoi apply', 'write it into every tool'],
      ['dotmcp doctor', 'connect to each server'],
    ];
  }
  if (!isImported) return importing;
  if (imported.added.length > 0) return stepsAfterImport(options.registry);
  return [['dotmcp add --help', 'see how to add a first server']];
}

/** The tools that --tools names, else those that have a file in the repository, else those of this user. */
function teamTools({ tools: flag }: InitOptions, machine: Machine): Tool[] {
  const chosen = chooseTools(flag, {}, machine);
  if (flag !== undefined) return chosen;
  // Claude Code and Copilot CLI both read .mcp.json, which is a sign of the first only.
  const hasCopilotFile = existsSync(join(machine.cwd, '.github/mcp.json'));
  const found = chosen.filter(({ name }) => name !== 'copilot' || hasCopilotFile);
  const tools =
    found.length > 0 ? found : installedTools({ ...machine, project: undefined }).filter(({ project }) => project);
  if (tools.length > 0) return tools;
  throw new UserError('usage', "No tool was found here. Name the team's, as in --tools claude,codex.");
}

async function initProject(options: InitOptions, machine: Machine): Promise<void> {
  const path = machine.paths.defaultRegistry;
  const imported = await withRegistryLock(machine.paths, async () => {
    if (existsSync(path)) return undefined;
    const names = teamTools(options, machine).map(({ name }) => name);
    const created = await createRegistry({ path, text: starterProjectRegistry(names) }, options, machine);
    chmodSync(path, ordinaryMode());
    reportImport(created, options, { created: true });
    sayStatus(`Created ${displayPath(path)}, for ${names.join(', ')}.`, { wasDone: true });
    return created;
  });
  if (imported?.added.length) return sayNextSteps(PROJECT_STEPS);
  if (imported) return sayNextSteps([['dotmcp add --project NAME -- COMMAND', 'add a first server']]);
  if (options.json) printJson({ registry: path, created: false });
  sayStatus(`${displayPath(path)} is already there.`);
  sayNextSteps([['dotmcp import --project', "add the servers that the tools' project files have"]]);
}

export async function init(options: InitOptions, machine: Machine): Promise<void> {
  if (machine.project) return initProject(options, machine);
  if (options.tools !== undefined) throw new UserError('usage', 'init takes --tools only with --project.');
  const choice = await chooseRegistry(options, machine);
  const starter = options.chezmoi
    ? await chezmoiStarterPaths(machine)
    : starterPathsFor(choice.registries.at(-1) as string);
  const { registry: path } = starter;
  // With --chezmoi, a registry that is in use elsewhere moves into chezmoi's source.
  const moving = options.chezmoi ? choice.registries.filter((each) => each !== path && existsSync(each)) : [];
  const imported = await withRegistryLock(machine.paths, () => {
    if (existsSync(path)) return undefined;
    const text = moving.length > 0 ? movedRegistry(moving, starter, TOOL_NAMES, machine.env) : starterRegistry(starter);
    if (moving[0]) copyLock(moving[0], starter);
    return createRegistry({ path, text }, options, machine);
  });
  writeSchema(starter);

  if (imported) reportImport(imported, options, { ...starter, created: true });
  else if (options.json) printJson({ ...starter, created: false });
  if (imported) sayStatus(`Created ${displayPath(path)}.`, { wasDone: true });
  else sayStatus(`${displayPath(path)} is already there.`);
  if (starter.hook) {
    setUpHook(starter.hook);
    await rememberChoice({ ...choice, registries: [path] }, machine.paths);
    await explainProfile(choice.profile, machine);
  }
  say(
    'note',
    moving.map((each) => `${displayPath(each)} is no longer used.`),
  );
  const registries = starter.hook ? [path] : choice.registries;
  if (imported) {
    await (await import('../steps/share-login.ts')).offerSharedLogins(registries, options, machine);
    await (await import('./lock.ts')).offerToLock({ ...options, registry: registries }, machine);
  }
  sayNextSteps(nextSteps(starter, imported, options));
  exitSoon();
}
