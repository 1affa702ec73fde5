// Cline: its CLI and its editor extension, which share one file (cline/cline#13596). The extension has not been run.
// Sources: "bundle" means read in the code of the CLI's npm package, version 3.0.76, and the tests named here are in
// test/clients/. The paths are in cline/cline, under apps/vscode/src/.

import { dirname, join, resolve } from 'node:path';
import { type Table, tableOf } from '../../system/data.ts';
import type { UserEnvironment } from '../../system/machine.ts';
import { defineDialect, ENV_REFERENCE, EVERY_SLOT } from '../dialect.ts';
import { combinedTimeout, commonFields, compact, configFolder } from '../entry.ts';
import type { EntrySpec, RawEntrySpec, Tool } from '../tool.ts';

// Without `timeout`, it gives a server 10 s to start and 60 s for a call. With it, both take that value (bundle).
const DEFAULT_START_SECONDS = 10;
const DEFAULT_CALL_SECONDS = 60;

const clineFolder = (user: UserEnvironment): string => configFolder(user, 'CLINE_DIR', '.cline');

/** Each of three variables moves a part of the path, and the most specific wins (bundle). */
function settingsFile(user: UserEnvironment): string {
  const { CLINE_MCP_SETTINGS_PATH: file, CLINE_DATA_DIR: data } = user.env;
  if (file) return resolve(user.cwd, file);
  return join(data ? resolve(user.cwd, data) : join(clineFolder(user), 'data'), 'settings/cline_mcp_settings.json');
}

/** The CLI's own `mcp add` nests the server's keys under `transport`, where `type` is required (services/mcp/schemas.ts). */
const connectionIn = (entry: Table): Table => (tableOf(entry.transport).type ? tableOf(entry.transport) : entry);

function timeoutOf(spec: EntrySpec): number | undefined {
  const seconds = combinedTimeout(spec, DEFAULT_START_SECONDS);
  // The extension refuses the whole file for a timeout under a second (services/mcp/schemas.ts).
  return seconds && Math.max(seconds, spec.timeout ? 1 : DEFAULT_CALL_SECONDS);
}

function read(entry: Table): RawEntrySpec {
  const connection = connectionIn(entry);
  const { clientId, clientSecret } = tableOf(entry.oauthClient);
  return {
    ...commonFields(connection),
    // A URL with no type means HTTP+SSE. `transportType` is the older name (services/mcp/schemas.ts).
    sse: (connection.url && (connection.type ?? connection.transportType ?? 'sse') === 'sse') || undefined,
    clientId,
    clientSecret,
    // The extension fills in the default, so that value does not show what the user wants in other tools.
    timeout: entry.timeout === DEFAULT_CALL_SECONDS ? undefined : entry.timeout,
    disabled: entry.disabled === true || undefined,
  };
}

export const cline: Tool = {
  name: 'cline',
  title: 'Cline',
  files: (user) => [settingsFile(user)],
  installPaths: (user) => [clineFolder(user), dirname(settingsFile(user))],
  programs: ['cline'],
  syntax: 'json',
  serversAt: ['mcpServers'],
  // The extension expands `${env:VAR}` (utils/envExpansion.ts) and the CLI does not, so it is read but never written.
  dialect: defineDialect({
    expandsIn: EVERY_SLOT,
    writeReference: () => undefined,
    referencePattern: ENV_REFERENCE,
    wouldRewrite: (text) => text.includes('${env:'),
  }),
  features: ['cwd', 'url', 'sse', 'clientId', 'disabled'],
  defaults: { type: 'stdio', disabled: false },
  // It saves a server's switches in the entry, and also its tokens, under `oauth` (services/mcp/schemas.ts). Those must
  // never reach another URL.
  stateInEntry: (wanted, live) => [
    ...['disabled', 'autoApprove', 'timeout', 'metadata'].map((key) => ({ path: [key] })),
    ...(connectionIn(wanted).url === connectionIn(live).url ? [{ path: ['oauth'] }] : []),
  ],
  read,

  write: (spec) =>
    compact({
      // It outranks an imported `transportType`, which on a command would make Cline refuse the whole file (bundle).
      type: spec.url ? (spec.sse ? 'sse' : 'streamableHttp') : 'stdio',
      ...commonFields(spec),
      oauthClient: compact({ clientId: spec.clientId }),
      timeout: timeoutOf(spec),
      disabled: spec.disabled,
    }),
};
