// What OpenCode shares with its fork Kilo: the flat layout of an entry, and the dialect. The sources are opencode.ts's.

import { type Table, tableOf } from '../../system/data.ts';
import { type Dialect, defineDialect, EVERY_SLOT } from '../dialect.ts';
import { combinedTimeout, compact, toMilliseconds, toSeconds } from '../entry.ts';
import type { EntrySpec, RawEntrySpec } from '../tool.ts';

/** How long it waits for a server to start (observed; slow-start.test.ts). */
const DEFAULT_TIMEOUT_SECONDS = 30;

export const connectionFields = ({ command, args = [], env, cwd, url, headers }: EntrySpec): Table =>
  compact(
    command ? { type: 'local', command: [command, ...args], environment: env, cwd } : { type: 'remote', url, headers },
  );

/** Reads an entry of either of OpenCode's layouts. */
export function readEntry(entry: Table): RawEntrySpec {
  const [command, ...args] = Array.isArray(entry.command) ? entry.command : [];
  const oauth = tableOf(entry.oauth);
  return {
    command,
    args,
    env: entry.environment,
    cwd: entry.cwd,
    url: entry.url,
    headers: entry.headers,
    clientId: oauth.clientId ?? oauth.client_id,
    clientSecret: oauth.clientSecret ?? oauth.client_secret,
    scopes: oauth.scope,
    callbackPort: oauth.callbackPort ?? oauth.callback_port,
    redirectUri: oauth.redirectUri ?? oauth.redirect_uri,
    timeout: toSeconds(entry.timeout) ?? toSeconds(tableOf(entry.timeout).execution),
    startupTimeout: toSeconds(tableOf(entry.timeout).startup),
    disabled: entry.enabled === false || entry.disabled === true || undefined,
  };
}

/** Without the off switch, which each of the two writes in its own way. */
export const writeFlatEntry = (spec: EntrySpec): Table =>
  compact({
    ...connectionFields(spec),
    oauth: compact({
      clientId: spec.clientId,
      scope: spec.scopes?.join(' '),
      callbackPort: spec.callbackPort,
      redirectUri: spec.redirectUri,
    }),
    timeout: toMilliseconds(combinedTimeout(spec, DEFAULT_TIMEOUT_SECONDS)),
  });

/** `droppedVariables` are the names that the tool takes out of an entry's `env`. */
export const openCodeDialect = (droppedVariables?: RegExp, { writesVariables = false } = {}): Dialect =>
  defineDialect({
    expandsIn: EVERY_SLOT,
    // OpenCode 1 pastes a variable into the file's text before it parses it. So a backslash corrupts the value, and a
    // quote stops OpenCode (observed; the case `quoted` in servers.test.ts), which then prints the file with every
    // secret in it (parse.ts). Kilo pastes it in the same way. So a reference is written only where no runner can be.
    writeReference: (name, fallback) => (writesVariables && fallback === undefined ? `{env:${name}}` : undefined),
    // It expands `{env:VAR}` and `{file:path}` (variable.ts). `import` turns the second into a `cat` command, so it
    // takes only a path that needs no quoting and is not relative to the config's folder.
    referencePattern: /\{env:(?<name>[A-Za-z_]\w*)\}|\{file:(?<file>~?\/[\w@%+:,./-]+)\}/g,
    ownReference: /\{file:(?!~?\/[\w@%+:,./-]+\})[^}]*\}/,
    wouldRewrite: (text, slot, key = '') =>
      /\{(env|file):/.test(text) || (slot === 'env' && Boolean(droppedVariables?.test(key))),
  });
