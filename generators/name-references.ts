// Where tools record a choice about a server by its name, outside its entry: approvals, refusals and off switches.
// A rename must carry these along, or a rule that denies an MCP tool would silently stop matching.

import { dirname, join } from 'node:path';
import type { KeyPath } from '../system/data.ts';
import type { UserEnvironment } from '../system/machine.ts';
import { configFolder } from './entry.ts';

export interface NameReference {
  /** A JSON file of the user's, given the tool's config. By default it is that config itself. */
  file?(config: string, user: UserEnvironment): string;
  /** Where the text stands. `*` is any key, or any item of a list. */
  path: KeyPath;
  /** The text is the last key of `path`, and not the value there. */
  isKey?: true;
  /** The texts that mean a server. One that ends in `*` stands for any text that starts that way. */
  spellings(server: string): string[];
}

interface ToolReferences {
  carried: NameReference[];
  /** What else the tool keeps by name, where dotmcp does not write. */
  notCarried?: string;
}

const beside =
  (name: string) =>
  (config: string): string =>
    join(dirname(config), name);

const plainName = (server: string): string[] => [server];

const claudeSettings: NameReference['file'] = (_config, user) =>
  join(configFolder(user, 'CLAUDE_CONFIG_DIR', '.claude'), 'settings.json');
const claudeRule = (server: string): string[] => [`mcp__${server}`, `mcp__${server}__*`];

const opencodeRules = (...path: string[]): NameReference => ({
  path: [...path, '*'],
  isKey: true,
  spellings: (server) => [`${server}_*`],
});

/** By tool. What a tool records inside an entry is its `stateInEntry`, and moves with the entry. */
export const NAME_REFERENCES: Record<string, ToolReferences> = {
  // The rules were observed (test/clients/leaving.test.ts). The other keys are named in Claude Code's program.
  claude: {
    carried: [
      { file: claudeSettings, path: ['permissions', '*', '*'], spellings: claudeRule },
      { file: claudeSettings, path: ['hooks', '*', '*', 'matcher'], spellings: claudeRule },
      { file: claudeSettings, path: ['allowedMcpServers', '*', 'serverName'], spellings: plainName },
      { file: claudeSettings, path: ['deniedMcpServers', '*', 'serverName'], spellings: plainName },
      { path: ['projects', '*', 'allowedTools', '*'], spellings: claudeRule },
      { path: ['projects', '*', 'disabledMcpServers', '*'], spellings: plainName },
    ],
    notCarried: "rules in a project's .claude folder",
  },
  // The first file is in https://cursor.com/docs/reference/permissions, and its items are taken to be `server:tool`. The
  // CLI's form is as other projects quote its docs.
  cursor: {
    carried: [
      { file: beside('permissions.json'), path: ['mcpAllowlist', '*'], spellings: (server) => [`${server}:*`] },
      { file: beside('cli-config.json'), path: ['permissions', '*', '*'], spellings: (server) => [`Mcp(${server}:*`] },
    ],
    notCarried: 'approvals given in the app',
  },
  // docs/reference/configuration.md, docs/reference/policy-engine.md and docs/tools/mcp-server.md in its package.
  gemini: {
    carried: [
      { path: ['mcp', 'allowed', '*'], spellings: plainName },
      { path: ['mcp', 'excluded', '*'], spellings: plainName },
      { path: ['tools', '*', '*'], spellings: (server) => [`mcp_${server}_*`] },
      {
        file: beside('mcp-server-enablement.json'),
        path: ['*'],
        isKey: true,
        spellings: (server) => [server.toLowerCase()],
      },
    ],
    notCarried: 'mcpName in ~/.gemini/policies',
  },
  // The form of an approval is known from users' files.
  copilot: {
    carried: [
      { file: beside('settings.json'), path: ['disabledMcpServers', '*'], spellings: plainName },
      {
        file: beside('permissions-config.json'),
        path: ['locations', '*', 'tool_approvals', '*', 'serverName'],
        spellings: plainName,
      },
    ],
  },
  // These are as other projects quote https://opencode.ai/docs/tools.
  opencode: {
    carried: ['permission', 'tools'].flatMap((key) => [opencodeRules(key), opencodeRules('agent', '*', key)]),
    notCarried: "rules in an agent's Markdown file",
  },
  omp: { carried: [{ path: ['disabledServers', '*'], spellings: plainName }] },
  // These are as other projects quote https://zed.dev/docs/ai/tool-permissions.
  zed: {
    carried: [
      { path: ['agent', 'tool_permissions', 'tools', '*'], isKey: true, spellings: (server) => [`mcp:${server}:*`] },
      { path: ['agent', 'profiles', '*', 'context_servers', '*'], isKey: true, spellings: plainName },
    ],
  },
  vscode: { carried: [], notCarried: 'approvals given in the app' },
  'claude-desktop': { carried: [], notCarried: 'approvals given in the app' },
};
