// Finds what is wrong between the registry and the servers: in the tools' configs, or in the launcher that they name.

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { adviceOn } from '../generators/advice.ts';
import { bridgeCommandOf, launcherPath } from '../generators/launcher.ts';
import { type Intent, userTargets } from '../injectors/intent.ts';
import { dependentsIn, type Ledger } from '../injectors/ledger.ts';
import { driftedFiles, driftedOwnFiles, makePlan } from '../injectors/plan.ts';
import { whereItApplies } from '../registry/folders.ts';
import type { Settings } from '../registry/schema.ts';
import { isInProfile, type Server } from '../registry/server.ts';
import { UserError } from '../system/errors.ts';
import type { Machine, Variables } from '../system/machine.ts';
import { displayPath } from '../system/messages.ts';
import { dotmcpCommand } from '../system/project.ts';

export type Finding = { level: 'error'; error: UserError } | { level: 'warning' | 'note'; message: string };

const REPAIR = 'Run `dotmcp apply`.';

const starts = (program: string, env: Variables): Promise<boolean> =>
  promisify(execFile)(program, ['--version'], { env, timeout: 10_000 }).then(
    () => true,
    () => false,
  );

async function brokenLaunchers(ledger: Ledger, { paths, env }: Machine, settings: Settings): Promise<UserError[]> {
  const dependents = dependentsIn(ledger.files);
  const launcher = launcherPath(paths);
  const commands = new Set(
    dependents.flatMap(({ source, runner }) =>
      source ? bridgeCommandOf(paths, settings.bridge_command) : runner ? launcher : [],
    ),
  );
  const errors: UserError[] = [];
  for (const command of commands) {
    if (await starts(command, env)) continue;
    const cure = command === launcher ? REPAIR : 'Correct "dotmcp.bridge_command".';
    errors.push(new UserError('cannot-start', `The launcher ${displayPath(command)} does not start. ${cure}`));
  }
  return errors;
}

/** The keys with which the tools' entries say what to start or connect to. */
const CONNECTION_KEY = /^(?:command|args|env|environment|cwd|url|httpUrl|serverUrl|headers|http_headers)$/;

/** Notes on where a server's row says more than was tried: it was tried as the registry has it, whoever gets it. */
export function limitsOfCheck(servers: readonly Server[], intent: Intent): Finding[] {
  const { profile } = intent.choice;
  const tools = userTargets(intent).map(({ tool }) => tool.name);
  const notes = servers.flatMap((server) => {
    if (server.enabled === false) return [];
    const { name, overrides } = server;
    if (!isInProfile(server, profile)) return `No tool gets ${name}, since it is not in the profile ${profile}.`;
    return tools.flatMap((tool) => {
      const keys = Object.keys(overrides?.[tool] ?? {}).filter((key) => CONNECTION_KEY.test(key));
      return keys.length > 0
        ? `${name} was tried without "overrides.${tool}", which changes its ${keys.join(', ')}.`
        : [];
    });
  });
  return [...notes, ...servers.flatMap((server) => whereItApplies(server, intent.machine))].map((message) => ({
    level: 'note',
    message,
  }));
}

export async function examineSetup(intent: Intent, settings: Settings): Promise<Finding[]> {
  const plan = await makePlan(intent);
  const own = driftedOwnFiles(plan);
  const errors = [
    ...plan.failures.map(({ error }) => error),
    ...own.flatMap(({ damage }) => damage ?? []),
    ...(await brokenLaunchers(plan.ledger, intent.machine, settings)),
  ];
  const drifted = [
    ...driftedFiles(plan).map(({ tool }) => tool.name),
    ...(own.length > 0 ? ["dotmcp's own files"] : []),
  ];
  const repair = `Run \`${dotmcpCommand('apply', intent.machine)}\`.`;
  const warnings = drifted.length > 0 ? [`Not up to date with the registry: ${drifted.join(', ')}. ${repair}`] : [];
  return [
    ...errors.map((error): Finding => ({ level: 'error', error })),
    ...warnings.map((message): Finding => ({ level: 'warning', message })),
    ...adviceOn(intent.targets).map((message): Finding => ({ level: 'note', message })),
  ];
}
