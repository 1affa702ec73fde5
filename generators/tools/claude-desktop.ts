// Claude Desktop, Anthropic's chat app. It has not been run.
// Source: https://modelcontextprotocol.io/docs/tools/debugging.

import { join } from 'node:path';
import { BASIC_VARIABLES, FROM_LOGIN } from '../../system/entry-variables.ts';
import { plainTextDialect } from '../dialect.ts';
import { appFolder, commonFields } from '../entry.ts';
import type { EntrySpec, Tool } from '../tool.ts';

/**
 * A server inherits only a few variables, such as HOME, PATH and USER (see the source above), and the config has no way
 * to refer to another. Nor does an app read the user's profile. So the entry says to ask the login shell, if the server's
 * values name a variable, or if it is a bridge, which needs the user's proxy and CA.
 */
function loginShellVariables({ runs, forward = [] }: EntrySpec): Record<string, string> {
  const namesVariable = runs === 'runner' && forward.some((name) => !BASIC_VARIABLES.has(name));
  return runs === 'bridge' || namesVariable ? { [FROM_LOGIN]: '1' } : {};
}

export const claudeDesktop: Tool = {
  name: 'claude-desktop',
  title: 'Claude Desktop',
  files: (user) => [join(appFolder(user, 'Claude'), 'claude_desktop_config.json')],
  programs: ['claude-desktop'],
  // It has no projects, and starts servers in `/` (InDate/devharness, issue 35).
  givesNoFolder: true,
  syntax: 'json',
  serversAt: ['mcpServers'],
  // No syntax for a variable was found. That it leaves all text alone is unverified.
  dialect: plainTextDialect(),
  // The source shows only `command`, `args` and `env` in this file, so every hosted server is bridged.
  features: [],
  write: (spec) => commonFields({ ...spec, env: { ...loginShellVariables(spec), ...spec.env } }),
  read: commonFields,
};
