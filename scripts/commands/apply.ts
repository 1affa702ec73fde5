// `apply`, `check` and `diff`. All three make the same plan; only `apply` writes it.

import { existsSync } from 'node:fs';
import { adviceOn } from '../../generators/advice.ts';
import { applyIntent } from '../../injectors/apply.ts';
import { type Intent, loadIntent, type SelectionOptions } from '../../injectors/intent.ts';
import { changesText, type FileChange } from '../../injectors/live-file.ts';
import {
  changesFile,
  driftedFiles,
  driftedOwnFiles,
  driftedRecord,
  makePlan,
  type Plan,
} from '../../injectors/plan.ts';
import type { PackageDrift } from '../../packages/drift.ts';
import type { Machine, Variables } from '../../system/machine.ts';
import { displayPath, errorText, printable } from '../../system/messages.ts';
import { dotmcpCommand } from '../../system/project.ts';
import { printChanges, reportChanges } from '../output/changes.ts';
import { NO_TOOL_FOUND, say } from '../output/status.ts';
import { type Colour, painterFor, print } from '../output/terminal.ts';
import { carryLogins } from '../steps/carry-logins.ts';
import {
  missingSecretMessages,
  recoveredSecretMessages,
  serversByMissingSecret,
  withRecoveredSecrets,
} from '../steps/missing-secrets.ts';

export interface ApplyOptions extends SelectionOptions {
  json?: boolean;
}

/** `extra` goes into the JSON. */
export async function writeAndReport(asked: Intent, json: boolean | undefined, extra?: object): Promise<void> {
  const intent = await withRecoveredSecrets(asked);
  const { machine } = intent;
  const hazards = machine.project
    ? await (await import('../steps/project-change.ts')).checkHarmlessToUser(await makePlan(intent), machine)
    : [];
  await carryLogins(intent.formerNames, intent.loaded.servers, machine.paths);
  const result = await applyIntent(intent);
  reportChanges(result, 'done', json, extra);
  say('note', recoveredSecretMessages(intent));
  say('warning', [...intent.warnings, ...hazards, ...missingSecretMessages(intent, result.files)]);
  // The advice is given when something changes, and not on every run.
  if (result.files.some(changesText)) say('note', adviceOn(intent.targets));
  if (intent.targets.length === 0) say('note', [NO_TOOL_FOUND]);
}

/**
 * Runs `write` once the locks agree with the registry and their packages are installed. With no lock, that is at once.
 */
export async function withPackages(
  intent: Intent,
  write: (intent: Intent, extra?: object) => Promise<void>,
): Promise<void> {
  if (!intent.loaded.locking && !existsSync(intent.machine.paths.packages)) return write(intent);
  await (await import('../steps/packages.ts')).installAndWrite(intent, {}, write);
}

/** Every command that changes the registry ends here, so the locks follow each change. */
export const applyAndReport = (intent: Intent, json: boolean | undefined): Promise<void> =>
  withPackages(intent, (installed, extra) => writeAndReport(installed, json, extra));

/** What `apply` would do to the locks and the installs. */
const packageDriftOf = async ({ loaded: { locking }, servers, machine }: Intent): Promise<PackageDrift[]> =>
  locking ? (await import('../../packages/drift.ts')).packageDrift(locking, servers, machine.paths) : [];

export const apply = async (options: ApplyOptions, machine: Machine): Promise<void> =>
  applyAndReport(await loadIntent(options, machine), options.json);

export async function check(options: ApplyOptions, machine: Machine): Promise<void> {
  const intent = await withRecoveredSecrets(await loadIntent(options, machine));
  const plan = await makePlan(intent);
  const own = [...driftedOwnFiles(plan), ...driftedRecord(plan)];
  const packages = await packageDriftOf(intent);
  reportChanges(
    { files: plan.files, own, failures: plan.failures },
    'pending',
    options.json,
    intent.loaded.locking && { packages },
  );
  say('warning', [...intent.warnings, ...packages.map(({ message }) => message)]);
  say('error', missingSecretMessages(intent, plan.files));
  if (intent.missingSecrets.size > 0) process.exitCode = 1;
  if (driftedFiles(plan).length + own.length + packages.length + intent.recoveredSecrets.length === 0) return;
  const [toShow, toMake] = ['diff', 'apply'].map((verb) => dotmcpCommand(verb, machine));
  say('note', [`\`${toShow}\` shows the changes, and \`${toMake}\` makes them.`]);
  process.exitCode = 1;
}

const DIFF_COLOURS: Record<string, Colour> = { '---': 'bold', '+++': 'bold', '@@': 'cyan', '+': 'green', '-': 'red' };

export async function diffText(changes: readonly FileChange[], env: Variables): Promise<string> {
  const { unifiedDiff } = await import('../../injectors/diff/unified-diff.ts');
  const diffs = changes.map((change) => {
    const label = displayPath(change.live.path);
    if (changesText(change)) return unifiedDiff(label, change.live.text, change.after ?? '', env);
    return `diff ${printable(label)}\nnew mode ${change.mode?.toString(8)}\n`;
  });
  const paint = painterFor('stdout');
  return diffs
    .join('')
    .replace(/^(---(?= )|\+\+\+(?= )|@@|[+-]).*/gm, (line, sign: string) => paint(DIFF_COLOURS[sign] as Colour, line));
}

/** Entries that are correct but not yet in the ledger. chezmoi's hook applies only if there is a diff, so these must show. */
const adoptions = ({ files }: Plan): string[] =>
  files
    .filter((file) => file.outcome.adopted.length > 0 && !changesText(file))
    .map(({ live, outcome }) => `diff ${printable(displayPath(live.path))}\nadopt ${outcome.adopted.join(', ')}`);

/** These make chezmoi's hook run too, so that each `chezmoi apply` names a secret that is still missing. */
const secretLines = (intent: Intent): string[] => [
  ...intent.recoveredSecrets.map(({ name, from }) => `save secret ${name} from ${printable(displayPath(from))}`),
  ...[...serversByMissingSecret(intent).keys()].map(
    (name) => `missing secret ${name}: run \`dotmcp secret set ${name}\``,
  ),
];

/** Exits 0 on drift and on a broken config too, since any other code would fail chezmoi's template. */
export async function diff(options: SelectionOptions & { stat?: boolean }, machine: Machine): Promise<void> {
  const intent = await withRecoveredSecrets(await loadIntent(options, machine));
  const plan = await makePlan(intent);
  const own = [...driftedOwnFiles(plan), ...driftedRecord(plan)];
  const changes = [...plan.files.filter(changesFile), ...own];
  if (options.stat) printChanges({ files: driftedFiles(plan), own, failures: [] }, 'pending');
  else if (changes.length > 0) print(await diffText(changes, machine.env));
  const packageLines = (await packageDriftOf(intent)).map(({ action, packages }) => printable(`${action} ${packages}`));
  print([...(options.stat ? [] : adoptions(plan)), ...secretLines(intent), ...packageLines].join('\n'));
  say('warning', intent.warnings);
  say(
    'error',
    plan.failures.map(({ error }) => errorText(error)),
  );
}
