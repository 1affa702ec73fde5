// Devin CLI, and Devin Desktop, which is Windsurf's new name and whose default agent reads the same file. Neither has
// been run.
// Source: "docs" is https://docs.devin.ai/cli/extensibility/mcp/configuration, as Chemaclass/agnostic-ai reports it in
// docs/site/content/docs/targets/windsurf.md.

import { join } from 'node:path';
import { vscodeStyleDialect } from '../dialect.ts';
import { commonFields, compact, xdgConfigFolder } from '../entry.ts';
import type { Tool } from '../tool.ts';

export const devin: Tool = {
  name: 'devin',
  title: 'Devin',
  files: (user) => [join(xdgConfigFolder(user), 'devin/mcp_config.json')],
  programs: ['devin', 'devin-desktop'],
  // The file is in the docs. Which entry wins, where it also imports one, is unverified.
  project: {
    files: ['.devin/mcp_config.json'],
    alsoReads: ['.mcp.json', '.cursor/mcp.json', 'opencode.json'],
    searches: 'start-folder',
  },
  // Its config files may have comments (https://docs.devin.ai/cli/reference/configuration/config-file). dotmcp adds a
  // trailing comma only beside one of the user's, so accepting those too can break nothing.
  syntax: 'jsonc',
  serversAt: ['mcpServers'],
  // Its setting `read_config_from` has a switch for each of these. The list is known from users' configs only.
  alsoReads: ['claude', 'opencode', 'windsurf', 'zed'],
  // This is Windsurf's syntax. That Devin expands it in every one of these slots is unverified.
  dialect: vscodeStyleDialect(['command', 'arg', 'env', 'url', 'header']),
  features: ['url', 'sse', 'disabled'],
  // `transport` is `http` or `sse`, and takes the role of other tools' `type` (docs).
  defaults: { transport: 'http' },
  // `devin mcp disable` sets `disabled`, and `disabledTools` hides single MCP tools (docs).
  stateInEntry: () => [{ path: ['disabled'] }, { path: ['disabledTools'] }],
  write: (spec) => compact({ ...commonFields(spec), transport: spec.sse && 'sse', disabled: spec.disabled }),
  read: (entry) => ({
    ...commonFields(entry),
    // `serverUrl` is Windsurf's key. It is read as a precaution, for an entry that was copied from there.
    url: entry.url ?? entry.serverUrl,
    sse: entry.transport === 'sse' || undefined,
    deny: entry.disabledTools,
    disabled: entry.disabled === true || undefined,
  }),
};
