// Copilot CLI, GitHub's terminal coding agent.
// Source: "observed" means seen in Copilot CLI 1.0.102. The tests named here are in test/clients/, and run it.

import { join } from 'node:path';
import { sameData, tableOf } from '../../system/data.ts';
import {
  BRACED_OR_BARE_REFERENCE,
  defineDialect,
  looksLikeVariableName,
  readVariableName,
  writeWithEmptyDefaultOnly,
} from '../dialect.ts';
import {
  combinedTimeout,
  commonFields,
  compact,
  configFolder,
  hostedType,
  isSse,
  listsServer,
  toMilliseconds,
  toSeconds,
} from '../entry.ts';
import type { Tool } from '../tool.ts';
import { mcpJsonDialect, writeMcpJsonEntry } from './mcp-json.ts';

/** About how long it waits for a server to start, unless `timeout` is longer (observed; slow-start.test.ts). */
const DEFAULT_TIMEOUT_SECONDS = 60;
/**
 * The default for `tools`. It is always written, since `copilot mcp add` adds it to every entry (observed;
 * files.test.ts).
 */
const EVERY_MCP_TOOL = ['*'];

export const copilot: Tool = {
  name: 'copilot',
  title: 'Copilot CLI',
  files: (user) => [join(configFolder(user, 'COPILOT_HOME', '.copilot'), 'mcp-config.json')],
  programs: ['copilot'],
  project: {
    // It reads the second only in a folder that lacks the first (observed).
    files: ['.mcp.json', '.github/mcp.json'],
    searches: 'up-to-root',
    // Claude Code reads the same entries, and has none of the other features under these keys.
    forTeam: {
      dialect: mcpJsonDialect,
      write: writeMcpJsonEntry,
      features: ['url', 'sse'],
      defaults: { tools: EVERY_MCP_TOOL },
    },
  },
  syntax: 'jsonc',
  serversAt: ['mcpServers'],
  // This is a precaution, which the original scripts also take (see docs/migrating.md).
  isPrivate: true,
  dialect: defineDialect({
    expandsIn: ['arg', 'env', 'url', 'header'],
    // It gives an empty variable no default (observed; the case `fallback` in servers.test.ts).
    writeReference: writeWithEmptyDefaultOnly,
    referencePattern: BRACED_OR_BARE_REFERENCE,
    readShortForm: (text, slot, key) => (slot === 'env' ? readVariableName(text, slot, key) : undefined),
    // It expands a bare `$VAR` and has no escape for it. It also replaces an `env` value that is just the name of a set
    // variable (both observed; the cases `dollar`, `name` and `word`).
    wouldRewrite: (text, slot) => text.includes('$') || (slot === 'env' && looksLikeVariableName(text)),
  }),
  features: ['cwd', 'url', 'sse', 'clientId', 'scopes', 'callbackPort', 'allow', 'disabled'],
  // This form is from its docs. It was seen to accept the OAuth keys, but its sign-in has not been run.
  callbackUri: (port) => `http://127.0.0.1:${port}/`,
  // `copilot mcp disable` writes to this file (observed). The key is known from users' notes.
  isSwitchedOff: (name, setting) => listsServer(setting(['disabledMcpServers'], 'settings.json'), name),

  write: (spec) =>
    compact({
      type: hostedType(spec) ?? 'local',
      ...commonFields(spec),
      oauthClientId: spec.clientId,
      oauthScopes: spec.scopes,
      auth: compact({ redirectPort: spec.callbackPort }),
      tools: spec.allow ?? EVERY_MCP_TOOL,
      timeout: toMilliseconds(combinedTimeout(spec, DEFAULT_TIMEOUT_SECONDS)),
      // It ignores `enabled: false` (observed).
      disabled: spec.disabled,
    }),

  read: (entry) => ({
    ...commonFields(entry),
    sse: isSse(entry),
    clientId: entry.oauthClientId,
    scopes: entry.oauthScopes,
    callbackPort: tableOf(entry.auth).redirectPort,
    allow: sameData(entry.tools, EVERY_MCP_TOOL) ? undefined : entry.tools,
    timeout: toSeconds(entry.timeout),
    disabled: entry.disabled === true || undefined,
  }),
};
