// Droid, Factory's terminal coding agent.
// Sources: "observed" means seen in Droid 0.225.2, and "bundle" that it was read in the code of that npm package. The
// tests named here are in test/clients/.

import { join } from 'node:path';
import { tableOf } from '../../system/data.ts';
import { BRACED_REFERENCE, defineDialect, isEnvOrHeader, writeWithDefault } from '../dialect.ts';
import {
  allowListOf,
  commonFields,
  compact,
  configFolder,
  hostedType,
  isSse,
  toMilliseconds,
  toSeconds,
} from '../entry.ts';
import type { Tool } from '../tool.ts';

/** Droid's own form of a server's name. Of several servers that have the same, it loads only the last (observed). */
export const nameInDroid = (name: string): string =>
  name.replace(/-+/g, '-').replace(/^-/, '').slice(0, 32).replace(/-$/, '');

export const droid: Tool = {
  name: 'droid',
  title: 'Droid',
  // The variable takes the place of the home folder (bundle; files.test.ts).
  files: (user) => [join(configFolder(user, 'FACTORY_HOME_OVERRIDE', '.'), '.factory/mcp.json')],
  programs: ['droid'],
  project: { files: ['.factory/mcp.json'], searches: 'up-to-root' },
  // With a trailing comma it loads no server, and does not say why (observed).
  syntax: 'json-with-comments',
  serversAt: ['mcpServers'],
  // It expands `${VAR}` and `${VAR:-default}`, but not in arguments or URLs, and has no escape (bundle).
  dialect: defineDialect({
    expandsIn: ['env', 'header', 'secret'],
    writeReference: writeWithDefault,
    referencePattern: BRACED_REFERENCE,
    wouldRewrite: (text, slot) => isEnvOrHeader(slot) && text.includes('${'),
  }),
  // It ignores `cwd`. It takes a client id only with the issuer's URL, for which the registry has no field (bundle).
  features: ['url', 'sse', 'scopes', 'callbackPort', 'allow', 'deny', 'disabled'],
  defaults: { type: 'stdio', disabled: false },
  // Its `/mcp` menu saves its switches in the entry, and the approvals that the user grants beside the servers (bundle).
  stateInEntry: () => [{ path: ['disabled'] }, { path: ['disabledTools'] }],
  stateInFile: [{ path: ['persistentPermissions'] }],

  write: (spec) =>
    compact({
      type: hostedType(spec),
      ...commonFields(spec),
      oauth: compact({ scopes: spec.scopes, callbackPort: spec.callbackPort }),
      enabledTools: spec.allow,
      disabledTools: spec.deny,
      timeout: toMilliseconds(spec.timeout),
      // By default it gives a command 30 s to start (bundle; slow-start.test.ts).
      connectTimeout: toMilliseconds(spec.startupTimeout ?? spec.defaultStartupTimeout),
      disabled: spec.disabled,
    }),

  read(entry) {
    const { clientId, clientSecret, scopes, callbackPort } = tableOf(entry.oauth);
    return {
      ...commonFields(entry),
      cwd: undefined,
      sse: isSse(entry),
      clientId,
      clientSecret,
      scopes,
      callbackPort,
      allow: allowListOf(entry.enabledTools),
      deny: entry.disabledTools,
      timeout: toSeconds(entry.timeout),
      startupTimeout: toSeconds(entry.connectTimeout),
      disabled: entry.disabled === true || undefined,
    };
  },
};
