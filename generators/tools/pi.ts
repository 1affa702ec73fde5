// Pi, a terminal coding agent. It has a built-in MCP client, which the extension pi-mcp-adapter can replace. Both read
// the same entry, so a setting that they name differently is written under both names.
// Sources: "observed" means seen in Pi 1.11.0 and pi-mcp-adapter 2.36.0, which the tests in test/clients/ run. "Docs"
// is packages/coding-agent/docs/mcp.md in earendil-works/pi. The adapter's files are in nicobailon/pi-mcp-adapter.

import { join } from 'node:path';
import { tableOf } from '../../system/data.ts';
import {
  defineDialect,
  isEnvOrHeader,
  readCommandOutput,
  readHomePath,
  readPattern,
  startsWithTilde,
  writeWithoutDefault,
} from '../dialect.ts';
import { combinedTimeout, commonFields, compact, configFolder, toMilliseconds, toSeconds } from '../entry.ts';
import type { EntrySpec, Tool } from '../tool.ts';
import { readHiddenMcpTools, rejectsRedirectUri } from './pi-family.ts';

/** The limit on each request (docs), and on a server's start (observed; slow-start.test.ts). */
const DEFAULT_TIMEOUT_SECONDS = 60;

/** `${VAR}`, `{env:VAR}` and `$env:VAR`, which the adapter also expands in `args`, `cwd` and `url` (its utils.ts). */
const ADAPTER_REFERENCE = /(?:\$\{|\{env:)(?<name>[A-Za-z_]\w*)\}|\$env:(?<bare>[A-Za-z_]\w*)/g;

/** In `env` and headers, the built-in client also takes `$VAR`, and the escapes `$$` and `$!` (observed). */
const ENV_OR_HEADER_REFERENCE =
  /\$(?<escaped>[$!])|(?:\$\{|\{env:)(?<name>[A-Za-z_]\w*)\}|\$(?:env:)?(?<bare>[A-Za-z_]\w*)/g;

/**
 * The adapter starts no sign-in for an entry that has headers, unless it also has `auth: "oauth"` (its
 * mcp-auth-flow.ts). The built-in client rejects an entry with that key (observed), so such a server needs the bridge.
 */
const mayNeedSignInDespiteHeaders = ({ headers = {}, clientId, scopes }: EntrySpec): boolean =>
  Object.keys(headers).length > 0 &&
  Boolean(clientId || scopes || !Object.keys(headers).some((name) => /^authorization$/i.test(name)));

export const pi: Tool = {
  name: 'pi',
  title: 'Pi',
  files: (user) => [join(configFolder(user, 'PI_CODING_AGENT_DIR', '.pi/agent'), 'mcp.json')],
  installPaths: (user) => [configFolder(user, 'PI_CODING_AGENT_DIR', '.pi')],
  programs: ['pi'],
  project: {
    files: ['.pi/mcp.json'],
    searches: 'start-folder',
    // Headers alone are no reason to refuse a server, since most servers that have them need no sign-in.
    forTeam: { needsBridge: rejectsRedirectUri },
  },
  syntax: 'json',
  serversAt: ['mcpServers'],
  dialect: defineDialect({
    // These are the only slots in which both clients expand `${VAR}` (observed).
    expandsIn: ['env', 'header'],
    writeReference: writeWithoutDefault,
    referencePattern: ENV_OR_HEADER_REFERENCE,
    // `!command` and a leading `~/` are in the docs.
    readShortForm: (text, slot) =>
      readCommandOutput(text, slot) ??
      readHomePath(text, slot) ??
      (isEnvOrHeader(slot) ? undefined : readPattern(text, ADAPTER_REFERENCE)),
    // This is any text that either client would take for one of the forms above.
    wouldRewrite: (text, slot) =>
      isEnvOrHeader(slot) ? /\$|^!|\{env:/.test(text) : /\$\{|\$env:|\{env:/.test(text) || startsWithTilde(text),
  }),
  // The built-in client has no HTTP+SSE (docs). The two clients have no filter in common, so the bridge does filtering.
  features: ['cwd', 'url', 'clientId', 'scopes', 'callbackPort', 'redirectUri', 'disabled', 'exposure'],
  needsBridge: (spec) => mayNeedSignInDespiteHeaders(spec) || rejectsRedirectUri(spec),
  // This makes the adapter start a sign-in when a server asks for one (its README.md).
  settings: [{ path: ['settings', 'autoAuth'], value: true }],
  // `/mcp` saves the user's choices in the entry (docs).
  stateInEntry: () => [{ path: ['enabled'] }, { path: ['exposure'] }, { path: ['toolExposure', '*'] }],

  write(spec) {
    const { clientId, scopes, callbackPort, redirectUri } = spec;
    const timeout = combinedTimeout(spec, DEFAULT_TIMEOUT_SECONDS);
    return compact({
      ...commonFields(spec),
      oauth: compact({
        clientId,
        scope: scopes?.join(' '),
        // The built-in client reads these two. The adapter reads only `redirectUri`, so it gets the URI that the
        // built-in client would make from the port (docs).
        callbackPort,
        callbackUrl: redirectUri,
        redirectUri: redirectUri ?? (callbackPort && `http://127.0.0.1:${callbackPort}/callback`),
      }),
      // The first is for the built-in client (docs), and the second for the adapter (its README.md).
      timeout,
      requestTimeoutMs: toMilliseconds(timeout),
      description: spec.description,
      // Otherwise the adapter shows the list that it cached in another folder (its init.ts; folders.test.ts).
      lifecycle: spec.dependsOnFolder && 'eager',
      // The built-in client obeys only `enabled`, and the adapter only `disabled` (observed).
      ...(spec.disabled && { enabled: false, disabled: true }),
    });
  },

  read(entry) {
    const { clientId, clientSecret, scope, callbackPort, callbackUrl, redirectUri } = tableOf(entry.oauth);
    return {
      ...commonFields(entry),
      clientId,
      clientSecret,
      scopes: scope,
      callbackPort,
      redirectUri: callbackUrl ?? (callbackPort ? undefined : redirectUri),
      timeout: entry.timeout ?? toSeconds(entry.requestTimeoutMs),
      description: entry.description,
      deny: readHiddenMcpTools(entry),
      disabled: entry.enabled === false || entry.disabled === true || undefined,
    };
  },
};
