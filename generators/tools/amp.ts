// Amp, a terminal coding agent. It starts no server without an account, so only its `mcp add` and `mcp list` were run.
// Source: the code in its npm package, version 0.0.1790142911.

import { join, resolve } from 'node:path';
import { type Data, tableOf } from '../../system/data.ts';
import { BRACED_REFERENCE, defineDialect, writeWithoutDefault } from '../dialect.ts';
import { commonFields, xdgConfigFolder } from '../entry.ts';
import type { Tool } from '../tool.ts';

/** It keeps the first from a server, and gives the second a value of its own, whatever the entry's `env` says. */
const OWN_VARIABLES = ['AMP_API_KEY', 'AWS_VAULT_PROMPT'];

/**
 * A variable that the command or its arguments name, and whose value there is not the user's. Amp looks it up in the
 * server's environment, which has the entry's `env` on top.
 */
function shadowedVariable({ command, args, env }: { command?: Data; args?: Data; env?: Data }): string | undefined {
  const words = [command, args].flat().join(' ');
  const changed = Object.entries(tableOf(env)).filter(([name, value]) => value !== `\${${name}}`);
  return [...OWN_VARIABLES, ...changed.map(([name]) => name)].find((name) => words.includes(`\${${name}}`));
}

export const amp: Tool = {
  name: 'amp',
  title: 'Amp',
  // It reads settings.jsonc only if there is no settings.json.
  files: (user) =>
    user.env.AMP_SETTINGS_FILE
      ? [resolve(user.cwd, user.env.AMP_SETTINGS_FILE)]
      : ['settings.json', 'settings.jsonc'].map((name) => join(xdgConfigFolder(user), 'amp', name)),
  programs: ['amp'],
  // From its manual, as https://www.developersdigest.tech/reference/amp/config-files reports it.
  project: { files: ['.amp/settings.json', '.amp/settings.jsonc'], searches: 'up-to-root' },
  syntax: 'jsonc',
  // This is one key, with a dot in it.
  serversAt: ['amp.mcpServers'],
  // It expands `${VAR}`, and has neither defaults nor an escape.
  dialect: defineDialect({
    expandsIn: ['command', 'arg', 'env', 'url', 'header'],
    writeReference: writeWithoutDefault,
    referencePattern: BRACED_REFERENCE,
    wouldRewrite: (text, slot, key = '') => text.includes('${') || (slot === 'env' && OWN_VARIABLES.includes(key)),
  }),
  // It falls back to HTTP+SSE by itself. It applies `includeTools` only to a skill's servers, so that is no filter here.
  features: ['url', 'sse'],
  needsRunner: (spec) => shadowedVariable(spec) !== undefined,
  whyNotPortable(entry) {
    const name = shadowedVariable(entry);
    return name && `its command takes \${${name}} from its own env, which other tools do not do`;
  },
  // Other projects report `disabled` as its off switch. That is unverified, so it is kept and read, but never written.
  stateInEntry: () => [{ path: ['disabled'] }],
  write: commonFields,
  read: (entry) => ({ ...commonFields(entry), cwd: undefined, disabled: entry.disabled === true || undefined }),
};
