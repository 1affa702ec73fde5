// Kiro, AWS's IDE, and its CLI. They share one file. Neither has been run.
// Source: "docs" is https://kiro.dev/docs/mcp/configuration, parts of it as Chemaclass/agnostic-ai reports it in
// docs/site/content/docs/targets/kiro.md.

import { join } from 'node:path';
import { tableOf } from '../../system/data.ts';
import { BRACED_OR_ENV_REFERENCE, defineDialect, EVERY_SLOT } from '../dialect.ts';
import { combinedTimeout, commonFields, compact, configFolder, isSse, toMilliseconds, toSeconds } from '../entry.ts';
import type { Tool } from '../tool.ts';

/** For a start and for a call (kirodotdev/Kiro#2566 and #126). */
const DEFAULT_TIMEOUT_SECONDS = 60;

export const kiro: Tool = {
  name: 'kiro',
  title: 'Kiro',
  // The variable is known from other projects' installers for the CLI. That the IDE follows it is unverified.
  files: (user) => [join(configFolder(user, 'KIRO_HOME', '.kiro'), 'settings/mcp.json')],
  installPaths: (user) => [configFolder(user, 'KIRO_HOME', '.kiro')],
  programs: ['kiro', 'kiro-cli'],
  // Where the IDE starts a server is unverified. A project file works either way.
  givesNoFolder: true,
  project: { files: ['.kiro/settings/mcp.json'], searches: 'start-folder' },
  // That it accepts comments is unverified. dotmcp adds none, so accepting the user's can break nothing.
  syntax: 'jsonc',
  serversAt: ['mcpServers'],
  // It expands `${VAR}` only once the user has approved that name in its settings (docs), so none is written.
  dialect: defineDialect({
    expandsIn: EVERY_SLOT,
    writeReference: () => undefined,
    referencePattern: BRACED_OR_ENV_REFERENCE,
    wouldRewrite: (text) => text.includes('${'),
  }),
  features: ['url', 'clientId', 'scopes', 'redirectUri', 'deny', 'disabled'],
  defaults: { disabled: false },
  // These are the switches and approvals of an entry (docs). That its panel saves them here is unverified.
  stateInEntry: () => [{ path: ['disabled'] }, { path: ['disabledTools'] }, { path: ['autoApprove'] }],

  write: (spec) =>
    compact({
      ...commonFields(spec),
      oauth: compact({ clientId: spec.clientId, oauthScopes: spec.scopes, redirectUri: spec.redirectUri }),
      disabledTools: spec.deny,
      timeout: toMilliseconds(combinedTimeout(spec, DEFAULT_TIMEOUT_SECONDS)),
      disabled: spec.disabled,
    }),

  read(entry) {
    const { clientId, clientSecret, redirectUri, oauthScopes = entry.oauthScopes } = tableOf(entry.oauth);
    return {
      ...commonFields(entry),
      sse: isSse(entry),
      clientId,
      clientSecret,
      scopes: oauthScopes,
      // Anything but a whole URL stays with Kiro, as an override.
      redirectUri: String(redirectUri).includes('://') ? redirectUri : undefined,
      deny: entry.disabledTools,
      // Before version 1.0, the IDE counted in seconds (kirodotdev/powers#161). Such a value stays with Kiro too.
      timeout: Number(entry.timeout) >= 1000 ? toSeconds(entry.timeout) : undefined,
      disabled: entry.disabled === true || undefined,
    };
  },
};
