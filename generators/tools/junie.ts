// Junie, JetBrains' coding agent, as a CLI and as a plugin for their IDEs. Neither has been run.
// Source: "docs" is https://junie.jetbrains.com/docs/junie-cli-mcp-configuration.html, as Chemaclass/agnostic-ai quotes
// it in its issue 858.

import { join } from 'node:path';
import { plainTextDialect } from '../dialect.ts';
import { commonFields, configFolder, isSse } from '../entry.ts';
import type { Tool } from '../tool.ts';

export const junie: Tool = {
  name: 'junie',
  title: 'Junie',
  // The variable is known from other projects that start Junie.
  files: (user) => [join(configFolder(user, 'JUNIE_HOME', '.junie'), 'mcp/mcp.json')],
  installPaths: (user) => [configFolder(user, 'JUNIE_HOME', '.junie')],
  programs: ['junie'],
  // Where the IDE starts a server is unverified. A project file works either way.
  givesNoFolder: true,
  project: { files: ['.junie/mcp/mcp.json'], searches: 'start-folder' },
  syntax: 'json',
  serversAt: ['mcpServers'],
  // No syntax for a variable was found. That it leaves all text alone is unverified.
  dialect: plainTextDialect(),
  // The docs have only `command`, `args`, `env`, `url` and `headers`.
  features: ['url'],
  // The docs do not say where its `/mcp` menu saves a server's switch. This key is kept and read as a precaution.
  stateInEntry: () => [{ path: ['enabled'] }],
  write: commonFields,
  read: (entry) => ({ ...commonFields(entry), sse: isSse(entry), disabled: entry.enabled === false || undefined }),
};
