// Asks what to do about servers of one name that differ. It is loaded only on a terminal, and only when they do.

import { isCancel, log, select } from '@clack/prompts';
import { toolTitlesOf } from '../../importers/entry.ts';
import type { Variant } from '../../importers/merge.ts';
import type { Conflict, Resolution } from '../../importers/plan.ts';
import type { ServerFields } from '../../registry/schema.ts';
import type { Variables } from '../../system/machine.ts';
import { mask, printable } from '../../system/messages.ts';
import { findSecretsInValue, flagBefore, maskSpans } from '../../system/secrets/find.ts';
import { shellQuote } from '../../system/text/words.ts';
import { cancelled } from './prompts.ts';
import { painterFor, wrapped } from './terminal.ts';

/** The columns that clack's line down the left side takes. */
const GUIDE_WIDTH = 3;

/** A server on one line, with its secrets masked. */
function describeServer(
  { command, args = [], env = {}, url = '', headers = {} }: ServerFields,
  variables: Variables,
): string {
  const masked = (value: string, key = ''): string => maskSpans(value, findSecretsInValue(value, key, variables));
  const named = Object.entries({ ...env, ...headers }).map(([key, value]) => `${key}=${masked(value, key)}`);
  const words = args.map((arg, index) => (/\s/.test(arg) ? shellQuote : String)(masked(arg, flagBefore(args, index))));
  return printable(mask([masked(command ?? url), ...words, ...named].join(' ')));
}

const toolsOf = ({ members }: Variant): string => toolTitlesOf(members);

function showVersions({ existing, variants }: Conflict, env: Variables): void {
  const versions = [
    ...(existing ? [{ where: 'The registry', what: describeServer(existing, env) }] : []),
    ...variants.map((variant) => ({ where: toolsOf(variant), what: describeServer(variant.server, env) })),
  ];
  const paint = painterFor('stderr');
  // clack adds its guide to each line, so the wrapped lines must leave room for it without being indented by it.
  const fit = (text: string): string =>
    wrapped(text, GUIDE_WIDTH + 2, 'stderr').replaceAll(`\n${' '.repeat(GUIDE_WIDTH)}`, '\n');
  const lines = versions.map(({ where, what }) => `${paint('bold', where)}\n  ${fit(what)}`);
  const lookAlike = new Set(versions.map(({ what }) => what)).size < versions.length;
  if (lookAlike) lines.push('They differ in a secret, a login or a setting.');
  log.message(lines.join('\n'), { output: process.stderr });
}

export async function askAboutConflict(conflict: Conflict, env: Variables): Promise<Resolution> {
  const { name, existing, variants } = conflict;
  showVersions(conflict, env);
  const others = (existing ? variants : variants.slice(1)).map(toolsOf).join(', ');
  const choices: [Resolution, string][] = [
    ['leave', `Leave the one in ${others} as it is`],
    ['rename', 'Import each, under a name of its own'],
  ];
  if (existing) choices.push(['registry', 'Use the one in the registry everywhere']);
  for (const variant of variants) choices.push([variant, `Use the one in ${toolsOf(variant)} everywhere`]);
  const changed = variants.find(({ members }) => members.every(({ change }) => change === 'certain'));
  const index = await select({
    message: `${name} ${changed ? `was changed in ${toolsOf(changed)}` : 'is not the same everywhere'}. Which do you want?`,
    initialValue: changed && choices.findIndex(([resolution]) => resolution === changed),
    options: choices.map(([, label], value) => ({ value, label })),
    output: process.stderr,
  });
  const chosen = isCancel(index) ? undefined : choices[index];
  if (!chosen) throw cancelled();
  return chosen[0];
}
