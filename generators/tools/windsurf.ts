// Windsurf, a fork of VS Code, with its agent Cascade. It has not been run. For its successor, see devin.ts.
// Source: "docs" is https://docs.windsurf.com/windsurf/cascade/mcp, parts of it as other projects quote it.

import { join } from 'node:path';
import { vscodeStyleDialect } from '../dialect.ts';
import { commonFields, compact } from '../entry.ts';
import type { Tool } from '../tool.ts';

export const windsurf: Tool = {
  name: 'windsurf',
  title: 'Windsurf',
  files: ({ home }) => [join(home, '.codeium/windsurf/mcp_config.json')],
  programs: ['windsurf'],
  // Where it starts a server is unverified, so no folder is relied on.
  givesNoFolder: true,
  syntax: 'json',
  serversAt: ['mcpServers'],
  // It expands `${env:VAR}` in these slots (docs).
  dialect: vscodeStyleDialect(['command', 'arg', 'env', 'url', 'header']),
  features: ['url', 'sse'],
  // That the app saves its switches under these keys is unverified. They are kept as a precaution.
  stateInEntry: () => [{ path: ['disabled'] }, { path: ['disabledTools'] }],
  write: ({ url, ...spec }) => compact({ serverUrl: url, ...commonFields(spec) }),
  read: (entry) => ({
    ...commonFields(entry),
    // The docs name both keys.
    url: entry.serverUrl ?? entry.url,
    deny: entry.disabledTools,
    disabled: entry.disabled === true || undefined,
  }),
};
