// VS Code, Microsoft's editor. The tests in test/clients/ run version 1.114, as code-server.
// Sources: "docs" is docs/agents/reference/mcp-configuration.md in microsoft/vscode-docs. The other files are in
// microsoft/vscode, under src/vs/workbench/.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { tableOf } from '../../system/data.ts';
import type { UserEnvironment } from '../../system/machine.ts';
import { literalText } from '../../system/references.ts';
import { type Dialect, readHomePath, type ValueSlot, vscodeStyleDialect } from '../dialect.ts';
import { appFolder, commonFields, compact, configFolder, hostedType, isSse } from '../entry.ts';
import type { Tool } from '../tool.ts';

const documentedDialect = vscodeStyleDialect(['command', 'arg', 'cwd', 'env', 'url', 'header']);

function wouldRewrite(text: string, slot: ValueSlot, key = ''): boolean {
  // It appends an entry's PATH to its own (api/node/extHostMcpNode.ts).
  if (slot === 'env') return key.toUpperCase() === 'PATH';
  // It decodes a URL's escapes, with `URI.parse` (contrib/mcp/common/discovery/installedMcpServersDiscovery.ts).
  if (slot === 'url') return text.includes('%');
  // It puts the home folder in place of a leading `~` (api/node/extHostMcpNode.ts).
  return slot === 'arg' && /^~($|[/\\])/.test(text);
}

/**
 * `${env:VAR}` is read, but never written. VS Code inserts the variable with `replaceAll`, which garbles `$$` and `$&`
 * in its value (services/configurationResolver/common/configurationResolverExpression.ts). It also parses a URL before
 * it expands the variables in it.
 */
const vscodeDialect: Dialect = {
  ownReference: documentedDialect.ownReference,
  read: (text, slot) =>
    (text.includes('${') ? undefined : readHomePath(text, slot)) ?? documentedDialect.read(text, slot),
  write(value, slot, key) {
    const text = literalText(value);
    return text === undefined || wouldRewrite(text, slot, key) ? undefined : documentedDialect.write(value, slot, key);
  },
};

/** It writes `${env:VAR}` too, except in a URL. */
const teamDialect: Dialect = {
  ...vscodeDialect,
  write(value, slot, key) {
    const hasVariable = literalText(value) === undefined;
    if (!hasVariable || slot === 'url') return vscodeDialect.write(value, slot, key);
    return wouldRewrite('', slot, key) ? undefined : documentedDialect.write(value, slot, key);
  },
};

const desktopFolder = (user: UserEnvironment): string => join(appFolder(user, 'Code'), 'User');

/**
 * Under WSL, Remote-SSH and dev containers, VS Code runs a server on this machine, which has a folder of its own
 * (src/vs/server/node/server.main.ts) with its own mcp.json (microsoft/vscode#269340).
 */
const serverFolder = (user: UserEnvironment): string => configFolder(user, 'VSCODE_AGENT_FOLDER', '.vscode-server');

/** The file of each one that has run here. In WSL, `code` is the Windows app, which installs the server on first use. */
function files(user: UserEnvironment): string[] {
  const desktop = join(desktopFolder(user), 'mcp.json');
  const server = join(serverFolder(user), 'data/User/mcp.json');
  const hasDesktop = existsSync(desktopFolder(user));
  if (existsSync(serverFolder(user))) return hasDesktop ? [desktop, server] : [server];
  return [user.env.WSL_DISTRO_NAME && !hasDesktop ? server : desktop];
}

export const vscode: Tool = {
  name: 'vscode',
  title: 'VS Code',
  files,
  hasSeparateFiles: true,
  installPaths: (user) => [desktopFolder(user), serverFolder(user)],
  programs: ['code'],
  // It starts the user's servers in the home folder (microsoft/vscode#250078).
  givesNoFolder: true,
  project: {
    files: ['.vscode/mcp.json'],
    alsoReads: ['.mcp.json'],
    searches: 'start-folder',
    forTeam: { dialect: teamDialect },
  },
  syntax: 'jsonc',
  serversAt: ['servers'],
  // It also loads Copilot's mcp-config.json (docs).
  alsoReads: ['copilot'],
  dialect: vscodeDialect,
  // `clientId` is the only OAuth key, and `type` is required (docs).
  features: ['cwd', 'url', 'sse', 'clientId'],
  write: (spec) =>
    compact({ type: hostedType(spec) ?? 'stdio', ...commonFields(spec), oauth: compact({ clientId: spec.clientId }) }),
  read: (entry) => ({ ...commonFields(entry), sse: isSse(entry), clientId: tableOf(entry.oauth).clientId }),
};
