// Works out what the user wants written: which registry, profile and tools, and from those the entries for each tool.

import { existsSync } from 'node:fs';
import { normalize } from 'node:path';
import { generate, serversFor } from '../generators/generate.ts';
import { chooseTools, INTERNAL_TOOLS, PROJECT_TOOL_NAMES, TOOL_NAMES, toolNamed } from '../generators/index.ts';
import { projectWarnings } from '../generators/project-advice.ts';
import { isInternal, type Target } from '../generators/target.ts';
import type { Tool } from '../generators/tool.ts';
import type { Locking } from '../packages/locking.ts';
import { type RunCommand, resolveAllApplyTimeCommands } from '../registry/apply-time-commands.ts';
import { rememberSecretsIn } from '../registry/known-secrets.ts';
import { parseLayers, type Registry, type RegistryText, readRegistryText, readYamlText } from '../registry/load.ts';
import { type RegistryFiles, unusedItemWarnings, withLocalFile } from '../registry/local/read.ts';
import { locateRegistry, lockPathOf } from '../registry/locate.ts';
import { checkProjectRegistry } from '../registry/project.ts';
import { missingSecretsOf } from '../registry/secrets.ts';
import { checkProfile, DEFAULT_PROFILE, isInProfile, type Server } from '../registry/server.ts';
import { mapValues } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import { expandHome } from '../system/paths.ts';
import { resolveReferences } from '../system/references.ts';
import type { RegistryChoice } from './ledger.ts';
import { lastApplied } from './pending-injection.ts';
import { projectChoice } from './project-record.ts';
import { type FormerNames, findRenames } from './renames.ts';

/** The options that choose a registry, a profile and tools. */
export interface SelectionOptions {
  registry?: string[];
  profile?: string;
  work?: boolean;
  tools?: string;
  prune?: boolean;
}

export interface LoadedRegistry extends Registry {
  choice: RegistryChoice;
  files: RegistryFiles;
  /** Undefined until `withLocking` has read the locks, and where there are none. */
  locking?: Locking;
  /** Warnings about items in the files that dotmcp ignores. */
  warnings: string[];
}

/** The value of a secret that this machine lacks, as found in a tool's entry. */
export interface RecoveredSecret {
  name: string;
  value: string;
  /** The config that holds it. */
  from: string;
}

/** What every config should hold. A Plan compares it with what they do hold. */
export interface Intent {
  machine: Machine;
  choice: RegistryChoice;
  loaded: LoadedRegistry;
  /** Those in the profile that some target gets, with their apply-time commands resolved. */
  servers: Server[];
  targets: Target[];
  formerNames: FormerNames;
  /** The path of each tool's base, by tool. */
  bases: Record<string, string | undefined>;
  /** Also remove the entries that dotmcp did not write. */
  prune: boolean;
  /** The secrets that this machine lacks, by server. Such a server cannot start, so no entry of its name is replaced. */
  missingSecrets: ReadonlyMap<string, string[]>;
  /** The servers whose locked package could not be installed. No entry of such a name is replaced either. */
  failedInstalls: ReadonlySet<string>;
  /** Secrets to save before any config is written. */
  recoveredSecrets: RecoveredSecret[];
  /** The warnings about the registry. */
  warnings: string[];
}

/** The registry's files and the profile: from the options, else from the environment, else as in the last apply. */
export async function chooseRegistry(options: SelectionOptions, machine: Machine): Promise<RegistryChoice> {
  if (machine.project) return projectChoice(machine.paths);
  const last = lastApplied(machine.paths);
  const named = options.work ? 'work' : options.profile || machine.env.DOTMCP_PROFILE;
  const registries = await locateRegistry(machine, options.registry, last?.registries);
  return { registries, profile: named || last?.profile || DEFAULT_PROFILE };
}

/** Validates the texts of a registry, and puts this machine's local file on top. */
export function parseRegistryFiles(texts: readonly RegistryText[], { paths }: Machine): RegistryFiles {
  const layers = parseLayers(texts, TOOL_NAMES);
  if (paths.project) for (const layer of layers) checkProjectRegistry(layer, PROJECT_TOOL_NAMES, paths);
  return withLocalFile(layers, { path: paths.localFile, text: readYamlText(paths.localFile) }, TOOL_NAMES);
}

export const loadedFrom = (files: RegistryFiles, choice: RegistryChoice): LoadedRegistry => ({
  ...files.registry,
  choice,
  files,
  warnings: unusedItemWarnings(files),
});

/** The registry with `locked` set on each server that a lock holds. With no lock, it loads none of that code. */
async function withLocking(loaded: LoadedRegistry, machine: Machine): Promise<LoadedRegistry> {
  if (loaded.locking || !hasLock(loaded, machine)) return loaded;
  const { readLocking, withLocks } = await import('../packages/locking.ts');
  const locking = readLocking(loaded.files, machine);
  return { ...loaded, locking, servers: withLocks(loaded.servers, locking, machine) };
}

/** A locked package starts through the runner, so a project has no lock, whatever files its repository holds. */
export const hasLock = ({ files }: LoadedRegistry, { project }: Pick<Machine, 'project'> = {}): boolean =>
  !project && files.layers.some(({ path }) => existsSync(lockPathOf(path)));

/** Reads and validates the chosen registry, for a command that needs to know which file says what. */
export async function loadFiles(
  options: SelectionOptions,
  machine: Machine,
): Promise<{ files: RegistryFiles; loaded: LoadedRegistry }> {
  const choice = await chooseRegistry(options, machine);
  const files = parseRegistryFiles(choice.registries.map(readRegistryText), machine);
  // A value that the local file overrides is still a secret, or still the name of a profile.
  const overridden = [...files.local.items.values()].flatMap(({ shared }) => shared ?? []);
  const servers = [...files.registry.servers, ...overridden];
  rememberSecretsIn(servers, machine);
  // The profile of the last apply is no typo, even if its servers have since left the registry.
  if (choice.profile !== DEFAULT_PROFILE && choice.profile !== lastApplied(machine.paths)?.profile)
    checkProfile(choice.profile, servers);
  return { files, loaded: await withLocking(loadedFrom(files, choice), machine) };
}

export const loadRegistry = async (options: SelectionOptions, machine: Machine): Promise<LoadedRegistry> =>
  (await loadFiles(options, machine)).loaded;

export function checkTakesBase(tool: Tool): void {
  if (!tool.isStateFile) return;
  throw new UserError(
    'usage',
    `${tool.title} keeps its running state in its config, so that file takes no base. Let \`dotmcp apply\` edit it in place.`,
  );
}

function basePaths({ settings, choice }: LoadedRegistry, home: string): Intent['bases'] {
  return mapValues(settings.bases, (path = '', name) => {
    checkTakesBase(toolNamed(name));
    return normalize(expandHome(path, home)).replaceAll('{profile}', () => choice.profile);
  });
}

interface IntentOptions {
  prune?: boolean;
  /** Runs the registry's apply-time commands. By default they run in the login shell. */
  runCommand?: RunCommand;
}

export async function intentFor(
  registry: LoadedRegistry,
  userTools: readonly Tool[],
  machine: Machine,
  { prune = false, runCommand }: IntentOptions = {},
): Promise<Intent> {
  const loaded = await withLocking(registry, machine);
  const { choice, settings } = loaded;
  const bases = basePaths(loaded, machine.home);
  const inProfile = loaded.servers.filter((server) => isInProfile(server, choice.profile));
  const internal = machine.project ? [] : INTERNAL_TOOLS;
  const tools = [...userTools, ...internal.filter((tool) => tool.isNeeded(userTools, inProfile, machine))];
  runCommand ??= (reference) => resolveReferences(reference, machine);
  const servers = await resolveAllApplyTimeCommands(serversFor(tools, inProfile), runCommand);
  const missing = servers.map((server) => [server.name, missingSecretsOf(server, machine.paths)] as const);
  const targets = generate(servers, tools, machine, settings.bridge_command);
  const declared = loaded.servers;
  return {
    machine,
    choice,
    loaded,
    servers,
    bases,
    prune,
    missingSecrets: new Map(missing.filter(([, names]) => names.length > 0)),
    failedInstalls: new Set(),
    recoveredSecrets: [],
    warnings: [...loaded.warnings, ...(machine.project ? projectWarnings(servers, userTools, machine.project) : [])],
    targets,
    formerNames: findRenames({ choice, declared, servers, targets }, machine.paths),
  };
}

/** The intent for the tools that the options choose. */
export const intentFrom = (loaded: LoadedRegistry, options: SelectionOptions, machine: Machine): Promise<Intent> =>
  intentFor(loaded, chooseTools(options.tools, loaded.settings, machine), machine, options);

export const loadIntent = async (options: SelectionOptions, machine: Machine): Promise<Intent> =>
  intentFrom(await loadRegistry(options, machine), options, machine);

/** The same intent for these servers. It runs no apply-time command again. */
export function withServers(intent: Intent, servers: Server[]): Intent {
  const tools = intent.targets.map(({ tool }) => tool);
  return {
    ...intent,
    servers,
    targets: generate(servers, tools, intent.machine, intent.loaded.settings.bridge_command),
  };
}

/** The servers that cannot start here yet. An entry of such a name may work, so it stays as it is. */
export const waitingServers = ({ missingSecrets, failedInstalls }: Intent): Set<string> =>
  new Set([...missingSecrets.keys(), ...failedInstalls]);

/** The targets without dotmcp's internal ones. */
export const userTargets = ({ targets }: Intent): Target[] => targets.filter(({ tool }) => !isInternal(tool));
