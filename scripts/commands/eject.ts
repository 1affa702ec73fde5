// `eject`: rewrites every entry so that it works without dotmcp. It shows what that costs, asks, and then commits.

import { dirname, join } from 'node:path';
import { namesWithLogins } from '../../bridge/sources/oauth/store.ts';
import { chooseTools, TOOLS } from '../../generators/index.ts';
import type { Tool } from '../../generators/tool.ts';
import { applyIntent } from '../../injectors/apply.ts';
import { realPathOf } from '../../injectors/config-location.ts';
import {
  type EjectedEntry,
  type Ejection,
  holdsSecrets,
  planEjection,
  prepareEjection,
  stillDependent,
} from '../../injectors/eject.ts';
import { intentFor, type LoadedRegistry, loadRegistry, type SelectionOptions } from '../../injectors/intent.ts';
import { readLedger } from '../../injectors/ledger.ts';
import { driftedOwnFiles, type Plan } from '../../injectors/plan.ts';
import { hookFor } from '../../registry/starter.ts';
import { groupBy } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath, errorText } from '../../system/messages.ts';
import { listFolder, readBytes } from '../../system/os/read-file.ts';
import { reportChanges } from '../output/changes.ts';
import { lossesAsJson, printLosses } from '../output/eject-report.ts';
import { askYesOrNo, cancelled } from '../output/prompts.ts';
import { type NextStep, say, sayNextSteps, sayStatus } from '../output/status.ts';
import { canAsk } from '../output/terminal.ts';
import { handBackAll } from '../steps/packages.ts';

interface EjectOptions extends SelectionOptions {
  json?: boolean;
  dryRun?: boolean;
  inlineSecrets?: boolean;
  yes?: boolean;
}

/** A tool that was written once with --tools has dotmcp's entries too. */
function toolsToEject({ settings }: LoadedRegistry, machine: Machine): Tool[] {
  const written = new Set(Object.values(readLedger(machine.paths).files).map(({ tool }) => tool));
  return [...new Set([...chooseTools(undefined, settings, machine), ...TOOLS.filter(({ name }) => written.has(name))])];
}

/** Leaving halfway would break the rest once dotmcp is deleted, so one obstacle stops all of it. */
function checkNoObstacles(entries: readonly EjectedEntry[], { failures }: Plan): void {
  const blocked = entries.flatMap(({ server, tool, error }) => (error ? { server, tool, why: error.message } : []));
  const lines = [...groupBy(blocked, ({ server, why }) => `${server} ${why}`).values()].map((group) => {
    const [{ server, why }] = group;
    const tools = group.map(({ tool }) => tool.name).join(',');
    return `${server}: ${why} Or do without it: \`dotmcp disable ${server} --in ${tools}\`.`;
  });
  lines.push(...failures.map(({ error }) => errorText(error)));
  if (lines.length === 0) return;
  throw new UserError(
    'unsupported-by-tool',
    ['Nothing was written, since not every server would work.', ...lines].join('\n'),
  );
}

/** chezmoi's scripts under `folder` that run dotmcp, such as a `modify_` script with `dotmcp inject`. */
const scriptsRunningDotmcp = (folder: string): string[] =>
  listFolder(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === '.git' ? [] : scriptsRunningDotmcp(path);
    return entry.isFile() && /^(modify|run)_/.test(entry.name) && readBytes(path)?.includes('dotmcp') ? path : [];
  });

/** What the user must still change by hand before dotmcp can be deleted. */
function leftToDo(ejection: Ejection, plan: Plan): string[] {
  const { intent, hooks } = ejection;
  const scripts = intent.choice.registries
    .filter((registry) => hookFor(registry))
    .flatMap((registry) => scriptsRunningDotmcp(dirname(dirname(registry))))
    .filter((path) => !hooks.some(({ live }) => live.path === path));
  return [
    ...stillDependent(plan, intent).map(
      ({ name, path }) => `${name} in ${displayPath(path)} still needs dotmcp. Change it before you delete dotmcp.`,
    ),
    ...scripts.map((path) => `${displayPath(path)} still runs dotmcp. Change it before the next \`chezmoi apply\`.`),
  ];
}

function notesOn({ intent, entries }: Ejection): string[] {
  const written = new Set(entries.map(({ server }) => server));
  const others = intent.loaded.servers.map(({ name }) => name).filter((name) => !written.has(name));
  return others.length > 0 ? [`No tool here gets ${others.join(', ')}, so only the registry will have that.`] : [];
}

async function askForConsent(secretFiles: readonly string[], options: EjectOptions): Promise<void> {
  const mayAsk = canAsk() && !options.json;
  if (secretFiles.length > 0 && !options.inlineSecrets) {
    const otherWay = 'Or first replace each with a ${VARIABLE}, using `dotmcp edit`.';
    if (!mayAsk) {
      throw new UserError(
        'usage',
        `Nothing was written, since secrets would go into ${secretFiles.map(displayPath).join(', ')}. Allow that with --inline-secrets. ${otherWay}`,
      );
    }
    const question = 'Write these secrets into the configs, which become private, and eject?';
    if (!(await askYesOrNo(question, { byDefault: false })))
      throw cancelled(
        `Nothing was written. Those servers need their secrets, so run this again and allow it. ${otherWay}`,
      );
  } else if (mayAsk && !options.yes && !(await askYesOrNo('Eject?', { byDefault: true }))) throw cancelled();
}

const nextSteps = ({ paths }: Machine): NextStep[] => [
  ['dotmcp undo', 'go back, if a tool lacks a server after its restart'],
  ...namesWithLogins(paths).map((name): NextStep => [`dotmcp logout ${name}`, 'revoke the shared login']),
  ['npm uninstall -g dotmcp', 'remove the program'],
  [`rm -r ${displayPath(paths.state)}`, 'delete its history, logins, secrets and installs'],
];

export async function eject(options: EjectOptions, machine: Machine): Promise<void> {
  const loaded = await loadRegistry(options, machine);
  const ejection = await prepareEjection(await intentFor(loaded, toolsToEject(loaded, machine), machine));
  const { intent, entries, hooks } = ejection;
  const plan = await planEjection(ejection);
  checkNoObstacles(entries, plan);

  const secretFiles = plan.files.filter((file) => holdsSecrets(ejection, file)).map(({ live }) => live.path);
  const linked = secretFiles.filter((path) => realPathOf(path) !== path);
  const toDo = leftToDo(ejection, plan);
  const moreJson = { servers: lossesAsJson(entries), hooks: hooks.map(({ live }) => live.path), toDo };
  if (!options.json) printLosses(entries);
  say('note', [
    ...notesOn(ejection),
    ...hooks.map(({ live }) => `chezmoi's hook, ${displayPath(live.path)}, goes too.`),
  ]);
  say('warning', [
    ...intent.warnings,
    ...linked.map(
      (path) =>
        `${displayPath(path)} is a link, so secrets go into ${displayPath(realPathOf(path))}. Keep that out of git.`,
    ),
    ...toDo,
  ]);
  if (options.dryRun) {
    reportChanges({ files: plan.files, own: driftedOwnFiles(plan), failures: [] }, 'pending', options.json, moreJson);
    return sayStatus('Nothing was written.');
  }

  await askForConsent(secretFiles, options);
  const result = await applyIntent(intent, () => planEjection(ejection));
  reportChanges(result, 'done', options.json, moreJson);
  const ejected = new Set(entries.map(({ server }) => server));
  const isDataSafe = await handBackAll(
    loaded.servers.filter(({ name }) => ejected.has(name)),
    machine,
  );
  if (result.failures.length + toDo.length === 0 && isDataSafe) {
    sayStatus('No entry needs dotmcp any more.', { wasDone: true });
    return sayNextSteps(nextSteps(machine));
  }
  say('error', ['Do not delete dotmcp yet. Correct what is named above, and run `dotmcp eject` again.']);
  process.exitCode = 1;
}
