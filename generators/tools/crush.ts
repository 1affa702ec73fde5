// Crush, Charm's terminal coding agent. The tests run version 0.46.1, and an entry must also suit newer ones.
// Sources: the paths are in charmbracelet/crush, under internal/. "Newer" means as of version 0.90.

import { join } from 'node:path';
import {
  BRACED_OR_BARE_REFERENCE,
  type Dialect,
  defineDialect,
  EVERY_SLOT,
  type ValueSlot,
  writeWithoutDefault,
} from '../dialect.ts';
import {
  allowListOf,
  bridgeWouldRefuse,
  commonFields,
  compact,
  configFolder,
  hostedType,
  isSse,
  xdgConfigFolder,
} from '../entry.ts';
import type { EntrySpec, Tool } from '../tool.ts';

/** `$(command)` with no parentheses inside, `\$`, and variables. */
const REFERENCE = new RegExp(
  `${/\$\((?<command>[^()]+)\)|\\(?<escaped>\$)/.source}|${BRACED_OR_BARE_REFERENCE.source}`,
  'g',
);

/** The rest of the shell's syntax: backticks, a `$(…)` with parentheses inside, `${VAR:?message}` and the like, and `\\`. */
const OTHER_SHELL_SYNTAX = /`[^`]*`?|\$\((?![^()]+\))[^)]*\)?|\$\{(?!\w+(\}|:-))[^}]*\}?|\\\\/;

/**
 * Version 0.46 cannot sign in, and newer ones do so only for an entry that asks for it (agent/tools/mcp/init.go). Any
 * https server may need a sign-in, so it gets the bridge.
 *
 * Version 0.46 also saves a header's expanded value and expands that again when it reconnects, so it would run a `$(…)`
 * inside a variable (config/config.go). A reference is left to it only where the bridge would refuse to send it.
 *
 * Newer versions leave out a header that is empty (config/config.go).
 */
function needsBridge(spec: EntrySpec): boolean {
  const { url = '', headers = {} } = spec;
  const mayAlterHeader = Object.values(headers).some((value) => value === '' || value.includes('${'));
  return /^https:/i.test(url) || (mayAlterHeader && !bridgeWouldRefuse(spec));
}

/**
 * Newer versions expand every string as a shell expands a here-document, and so run commands (shell/expand.go).
 * Version 0.46 does much the same, but not in arguments or URLs, and it has no escape (config/resolve.go).
 */
const crushDialect = (writesVariablesIn: readonly ValueSlot[]): Dialect =>
  defineDialect({
    expandsIn: EVERY_SLOT,
    writeReference: (name, fallback, slot) =>
      writesVariablesIn.includes(slot) ? writeWithoutDefault(name, fallback, slot) : undefined,
    referencePattern: REFERENCE,
    ownReference: OTHER_SHELL_SYNTAX,
    wouldRewrite: (text) => /[$`\\]/.test(text),
  });

export const crush: Tool = {
  name: 'crush',
  title: 'Crush',
  // GlobalConfig in config/load.go.
  files(user) {
    const isMoved = Boolean(user.env.CRUSH_GLOBAL_CONFIG);
    const folder = isMoved ? configFolder(user, 'CRUSH_GLOBAL_CONFIG', '.') : join(xdgConfigFolder(user), 'crush');
    return [join(folder, 'crush.json')];
  },
  programs: ['crush'],
  project: {
    files: ['.crush.json', 'crush.json'],
    searches: 'every-parent',
    forTeam: { dialect: crushDialect(['env', 'header']), needsBridge: undefined },
  },
  syntax: 'json',
  serversAt: ['mcp'],
  dialect: crushDialect(['header']),
  // `enabled_tools` is read, and never written: version 0.46 ignores it, and would offer every MCP tool.
  features: ['url', 'sse', 'deny', 'disabled'],
  needsBridge,

  write: (spec) =>
    compact({
      // It has no default type (agent/tools/mcp/init.go).
      type: hostedType(spec) ?? 'stdio',
      ...commonFields(spec),
      disabled_tools: spec.deny,
      // It limits only the start, and takes only whole seconds (config/config.go).
      timeout: Math.ceil(spec.startupTimeout ?? spec.defaultStartupTimeout ?? 0) || undefined,
      disabled: spec.disabled,
    }),

  read: (entry) => ({
    ...commonFields(entry),
    cwd: undefined,
    sse: isSse(entry),
    clientId: entry.oauth_client_id,
    clientSecret: entry.oauth_client_secret,
    // The bridge must send the URI that the client was registered with (oauth/mcp/handler.go).
    redirectUri: entry.oauth_callback_port ? `http://localhost:${entry.oauth_callback_port}/callback` : undefined,
    allow: allowListOf(entry.enabled_tools),
    deny: entry.disabled_tools,
    startupTimeout: entry.timeout || undefined,
    disabled: entry.disabled === true || undefined,
  }),
};
