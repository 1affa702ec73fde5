// Cursor: the IDE, which is a fork of VS Code, and its CLI `cursor-agent`. They share one file. Neither has been run.
// Source: "docs" is https://cursor.com/docs/mcp, parts of it as other projects quote it.

import { join } from 'node:path';
import { tableOf } from '../../system/data.ts';
import { BASIC_VARIABLES, copiesOf } from '../../system/entry-variables.ts';
import { BRACED_OR_ENV_REFERENCE, vscodeStyleDialect } from '../dialect.ts';
import { commonFields, compact } from '../entry.ts';
import type { EntrySpec, Tool } from '../tool.ts';

/**
 * Copies of the variables that the server's values name. Users report that the IDE passes a server its whole
 * environment, but `cursor-agent` only the basic variables. This is unverified, and the copies do no harm.
 */
function forwardedVariables(spec: EntrySpec): Record<string, string> {
  const names = spec.runs ? (spec.forward ?? []) : [];
  return copiesOf(
    names.filter((name) => !BASIC_VARIABLES.has(name)),
    (name) => `\${env:${name}}`,
  );
}

export const cursor: Tool = {
  name: 'cursor',
  title: 'Cursor',
  files: ({ home }) => [join(home, '.cursor/mcp.json')],
  programs: ['cursor', 'cursor-agent'],
  // The IDE starts the user's servers in the home folder (vectorize-io/hindsight, pull request 4530).
  givesNoFolder: true,
  project: { files: ['.cursor/mcp.json'], searches: 'up-to-root' },
  syntax: 'jsonc',
  serversAt: ['mcpServers'],
  // It expands `${env:VAR}` in these slots (docs). The docs have no `${VAR}`, but users' configs do, so that is read too.
  dialect: vscodeStyleDialect(['command', 'arg', 'env', 'url', 'header', 'secret'], BRACED_OR_ENV_REFERENCE),
  // This is known from users' configs only.
  takesCommandLine: true,
  features: ['url', 'sse', 'clientId', 'ideClientId', 'clientSecret', 'scopes', 'callbackPort', 'redirectUri'],
  // The IDE reads `auth`, which requires CLIENT_ID (docs). The CLI reads `oauth`, which is taken to require `clientId`.
  // So a setting that would be written without a client id needs the bridge.
  needsBridge: (spec) =>
    !spec.clientId &&
    Boolean(spec.callbackPort || spec.redirectUri || (!spec.ideClientId && (spec.scopes || spec.clientSecret))),

  write(spec) {
    const { clientId, scopes, callbackPort } = spec;
    // The docs have no `oauth`. Its keys and this https URI are what the original scripts write (see
    // docs/migrating.md).
    const redirectUri = spec.redirectUri ?? (callbackPort && `https://localhost:${callbackPort}/callback`);
    return compact({
      ...commonFields({ ...spec, env: { ...forwardedVariables(spec), ...spec.env } }),
      auth: compact({
        CLIENT_ID: spec.ideClientId ?? clientId,
        CLIENT_SECRET: spec.clientSecret,
        scopes: scopes?.length ? scopes : undefined,
      }),
      oauth: clientId && compact({ clientId, scopes: scopes ?? [], redirectUri }),
    });
  },

  read(entry) {
    const auth = tableOf(entry.auth);
    const oauth = tableOf(entry.oauth);
    return {
      ...commonFields(entry),
      clientId: oauth.clientId,
      ideClientId: auth.CLIENT_ID === oauth.clientId ? undefined : auth.CLIENT_ID,
      clientSecret: auth.CLIENT_SECRET,
      scopes: oauth.scopes ?? auth.scopes,
      redirectUri: oauth.redirectUri,
      // The docs have no off switch, so this one is never written. Users' configs have it.
      disabled: entry.disabled === true || undefined,
    };
  },
};
