// Antigravity, Google's IDE, and its CLI `agy`. It has not been run.
// Source, unless another is given: https://antigravity.google/docs/mcp, as other projects quote it.
// "Changelog" is CHANGELOG.md in google-antigravity/antigravity-cli, whose entries after 1.0.4 are known the same way.

import { join } from 'node:path';
import { tableOf } from '../../system/data.ts';
import type { UserEnvironment } from '../../system/machine.ts';
import { plainTextDialect } from '../dialect.ts';
import { allowListOf, commonFields, compact } from '../entry.ts';
import type { Tool } from '../tool.ts';

/**
 * The current file, and then the one that older versions use
 * (github/github-mcp-server, docs/installation-guides/install-antigravity.md).
 */
const files = ({ home }: UserEnvironment): string[] =>
  ['config', 'antigravity'].map((folder) => join(home, '.gemini', folder, 'mcp_config.json'));

/** Its folders inside ~/.gemini, which it shares with Gemini CLI. `antigravity-cli` is the CLI's (changelog, 1.0.4). */
export const antigravityFolders = ({ home }: UserEnvironment): string[] =>
  ['config', 'antigravity', 'antigravity-cli'].map((folder) => join(home, '.gemini', folder));

export const antigravity: Tool = {
  name: 'antigravity',
  title: 'Antigravity',
  files,
  installPaths: antigravityFolders,
  programs: ['antigravity', 'agy'],
  // The app starts even a project's servers outside it (google-antigravity/antigravity-cli, issue 918).
  givesNoFolder: true,
  // The file is known from other projects' installers. The rest is assumed.
  project: { files: ['.agents/mcp_config.json'], searches: 'start-folder' },
  // Comments and trailing commas are allowed (changelog, 1.1.24).
  syntax: 'jsonc',
  serversAt: ['mcpServers'],
  // No syntax for a variable was found. That it leaves all text alone is unverified.
  dialect: plainTextDialect(),
  // `enabledTools` is read, and never written. Only the changelog names it, so the bridge enforces an allow list.
  features: ['cwd', 'url', 'clientId', 'deny', 'disabled'],
  // Its panel saves the off switch in this file (changelog, 1.0.3). The two lists are kept in case it saves those too.
  stateInEntry: () => [{ path: ['disabled'] }, { path: ['disabledTools'] }, { path: ['enabledTools'] }],

  write: ({ url, ...spec }) =>
    compact({
      // The docs have `serverUrl` where other tools have `url`.
      serverUrl: url,
      ...commonFields(spec),
      oauth: compact({ clientId: spec.clientId }),
      disabledTools: spec.deny,
      disabled: spec.disabled,
      // The changelog names this key. It is taken to be the limit for one call, which is 180 s otherwise (its issue 780).
      timeoutSeconds: spec.timeout && Math.ceil(spec.timeout),
    }),

  read(entry) {
    const { clientId, clientSecret } = tableOf(entry.oauth);
    return {
      ...commonFields(entry),
      url: entry.serverUrl ?? entry.url,
      clientId,
      clientSecret,
      // An empty list is taken to mean no list.
      allow: allowListOf(entry.enabledTools),
      deny: entry.disabledTools,
      timeout: entry.timeoutSeconds || undefined,
      disabled: entry.disabled === true || undefined,
    };
  },
};
