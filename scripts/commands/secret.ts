// `secret set`, `secret list` and `secret remove`. None of them shows a value, or takes one as an argument.

import { rmSync } from 'node:fs';
import { intentFrom, type LoadedRegistry, loadRegistry, type SelectionOptions } from '../../injectors/intent.ts';
import { makePlan, needsCommit } from '../../injectors/plan.ts';
import { withAppliedUses } from '../../registry/applied-secrets.ts';
import { type SecretUse, secretUses } from '../../registry/secrets.ts';
import { isInProfile } from '../../registry/server.ts';
import { hasCode, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { readStdin } from '../../system/os/read-file.ts';
import {
  isSecretFileName,
  SECRET_LIMIT_MEGABYTES,
  SECRET_NAME_RULE,
  secretPath,
  secretValueOf,
  storedSecretNames,
  writeSecret,
} from '../../system/secret-files.ts';
import { nearest } from '../../system/text/suggest.ts';
import { askHidden, askYesOrNo, cancelled } from '../output/prompts.ts';
import { say, sayStatus } from '../output/status.ts';
import { type Cell, heading, table } from '../output/table.ts';
import { canAsk, print, printJson } from '../output/terminal.ts';

const STATE_CELLS: Record<SecretUse['state'], Cell> = {
  present: ['present', 'green'],
  missing: ['missing', 'red'],
  unused: ['unused', 'dim'],
};

const usesIn = (loaded: LoadedRegistry | undefined, { paths }: Machine): SecretUse[] =>
  withAppliedUses(
    secretUses(loaded?.servers ?? [], (server) => isInProfile(server, loaded?.choice.profile ?? ''), paths),
    paths,
  );

/** A secret can be set before there is a registry, or while it has a mistake. */
const loadIfValid = (options: SelectionOptions, machine: Machine): Promise<LoadedRegistry | undefined> =>
  loadRegistry(options, machine).catch((error: unknown) => {
    if (hasCode(error, 'usage', 'invalid-registry', 'missing-anchor')) return undefined;
    throw error;
  });

/** The name is not quoted, since a wrong one may well be the value. */
function checkName(name: string): void {
  if (!isSecretFileName(name)) throw new UserError('usage', `A secret's name is ${SECRET_NAME_RULE}.`);
}

function didYouMean(name: string, uses: readonly SecretUse[]): string | undefined {
  const meant = nearest(
    name,
    uses.map((use) => use.name),
  );
  return meant && meant !== name ? `Did you mean ${meant}?` : undefined;
}

const askForValue = (name: string, servers: readonly string[]): Promise<string> =>
  askHidden(`The value of ${name}${servers.length > 0 ? `, for ${servers.join(', ')}` : ''}`, {
    isRequired: true,
    ifCancelled: `${name} is as it was.`,
  });

async function readAndSave(name: string, servers: readonly string[], { paths }: Machine): Promise<void> {
  const value = canAsk() ? await askForValue(name, servers) : secretValueOf(await readStdin(SECRET_LIMIT_MEGABYTES));
  if (!value.trim() || value.includes('\0')) {
    throw new UserError('usage', `stdin is ${value.trim() ? 'not text' : 'empty'}, so ${name} is as it was.`);
  }
  writeSecret(paths, name, value);
  sayStatus(`Saved ${name}.`, { wasDone: true });
}

/** `apply` leaves a working entry alone while its secret is missing. */
async function sayIfApplyIsDue(loaded: LoadedRegistry, machine: Machine): Promise<void> {
  const isDue = await intentFrom(loaded, {}, machine)
    .then(makePlan)
    .then(needsCommit)
    // The secret is saved, so this command has not failed. `apply` will name the problem.
    .catch(() => true);
  if (isDue) say('note', ['The tools are not up to date with the registry. Run `dotmcp apply`.']);
}

async function setMissing(options: SelectionOptions, machine: Machine): Promise<void> {
  const loaded = await loadRegistry(options, machine);
  const missing = usesIn(loaded, machine).filter(({ state }) => state === 'missing');
  if (missing.length === 0) return sayStatus('No secret is missing.');
  if (!canAsk()) {
    const commands = missing.map(({ name }) => `  dotmcp secret set ${name}`);
    throw new UserError(
      'usage',
      ['--missing needs a terminal. Pipe each value into its command:', ...commands].join('\n'),
    );
  }
  for (const { name, servers } of missing) await readAndSave(name, servers, machine);
  await sayIfApplyIsDue(loaded, machine);
}

export async function setSecret(
  [name, ...more]: string[],
  options: SelectionOptions & { missing?: boolean },
  machine: Machine,
): Promise<void> {
  if (more.length > 0) {
    throw new UserError(
      'usage',
      'Give only the name, since other users and your history can see an argument. The value is asked for, or read from stdin.',
    );
  }
  if (Boolean(options.missing) === (name !== undefined))
    throw new UserError('usage', 'Give either a name or --missing.');
  if (name === undefined) return setMissing(options, machine);

  checkName(name);
  const loaded = await loadIfValid(options, machine);
  const uses = usesIn(loaded, machine);
  const { servers = [], state } = uses.find((use) => use.name === name) ?? {};
  await readAndSave(name, servers, machine);
  if (!loaded) return;
  if (state === 'missing') await sayIfApplyIsDue(loaded, machine);
  else if (state === 'present')
    say('note', [`A session that is running gets it when it restarts ${servers.join(', ')}.`]);
  else
    say('note', [`No server here uses it. ${didYouMean(name, uses) ?? `Write \${secret:${name}} in the registry.`}`]);
}

export async function listSecrets(options: SelectionOptions & { json?: boolean }, machine: Machine): Promise<void> {
  const uses = usesIn(await loadRegistry(options, machine), machine);
  if (options.json) return printJson({ secrets: uses });
  if (uses.length === 0) return sayStatus('There are no secrets.');
  const rows = uses.map(({ name, state, servers }) => [name, STATE_CELLS[state], servers.join(', ')]);
  print(table([heading('secret', 'state', 'servers'), ...rows]));
  if (uses.some(({ state }) => state === 'missing'))
    say('note', ['`dotmcp secret set --missing` asks for the missing ones.']);
}

export async function removeSecret(name: string, options: SelectionOptions, machine: Machine): Promise<void> {
  checkName(name);
  const uses = usesIn(await loadIfValid(options, machine), machine);
  if (!storedSecretNames(machine.paths).includes(name)) {
    const hint = didYouMean(name, uses) ?? '`dotmcp secret list` shows the names.';
    throw new UserError('usage', `This machine has no secret ${name}. ${hint}`);
  }
  const servers = uses.find((use) => use.name === name)?.servers ?? [];
  if (servers.length > 0) {
    say('warning', [`${servers.join(', ')} will not start without ${name}.`]);
    const ifCancelled = `${name} is as it was.`;
    if (canAsk() && !(await askYesOrNo(`Delete ${name}?`, { byDefault: false, ifCancelled })))
      throw cancelled(ifCancelled);
  }
  rmSync(secretPath(machine.paths, name));
  sayStatus(`Removed ${name}.`, { wasDone: true });
}
