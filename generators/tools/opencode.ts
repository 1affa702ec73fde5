// OpenCode, a terminal coding agent, in versions 1 and 2. Both read two layouts: the flat `mcp.<name>`, and version 2's
// nested `mcp.servers.<name>`, whose keys differ.
// Sources: "observed" means seen in OpenCode 1.19.5 and 2.2.5, and the tests named here are in test/clients/. Other
// paths are in anomalyco/opencode, under packages/opencode/src/config/.

import { join } from 'node:path';
import { compact, toMilliseconds, xdgConfigFolder } from '../entry.ts';
import type { EntryLayout, Tool } from '../tool.ts';
import { connectionFields, openCodeDialect, readEntry, writeFlatEntry } from './opencode-family.ts';

/** Version 2's layout, whose keys are listed in v2-compat.ts. */
const nestedLayout: EntryLayout = {
  serversAt: ['mcp', 'servers'],
  read: readEntry,
  write: (spec) =>
    compact({
      ...connectionFields(spec),
      oauth: compact({
        client_id: spec.clientId,
        scope: spec.scopes?.join(' '),
        callback_port: spec.callbackPort,
        redirect_uri: spec.redirectUri,
      }),
      timeout: compact({
        startup: toMilliseconds(spec.startupTimeout ?? spec.defaultStartupTimeout),
        // Version 1 uses these two only if they are equal and `startup` is absent (v2-compat.ts).
        catalog: toMilliseconds(spec.timeout),
        execution: toMilliseconds(spec.timeout),
      }),
      // Version 2 ignores `enabled: false` in this layout, and `disabled: true` in the flat one (observed).
      disabled: spec.disabled,
    }),
};

export const opencode: Tool = {
  name: 'opencode',
  title: 'OpenCode',
  // It merges the two files (observed).
  files: (user) => ['opencode.jsonc', 'opencode.json'].map((name) => join(xdgConfigFolder(user), 'opencode', name)),
  programs: ['opencode'],
  project: {
    files: ['opencode.json', 'opencode.jsonc', '.opencode/opencode.json'],
    searches: 'up-to-root',
    forTeam: {
      dialect: openCodeDialect(undefined, { writesVariables: true }),
      // Version 1 would add this when it loads the file, and leave every teammate with a change to commit (observed).
      settings: [{ path: ['$schema'], value: 'https://opencode.ai/config.json' }],
    },
  },
  syntax: 'jsonc',
  serversAt: ['mcp'],
  nestedLayout,
  // In the flat layout, these two could be mistaken for version 2's `mcp.servers` and `mcp.timeout` (v2-compat.ts).
  reservedNames: ['servers', 'timeout'],
  dialect: openCodeDialect(),
  // Version 2 has no HTTP+SSE (observed; the server `legacy` in servers.test.ts).
  features: ['cwd', 'url', 'clientId', 'scopes', 'callbackPort', 'redirectUri', 'disabled'],
  // Version 1 adds `$schema` to the file whenever it loads it (observed).
  stateInFile: [{ path: ['$schema'] }],
  read: readEntry,
  write: (spec) => ({ ...writeFlatEntry(spec), enabled: !spec.disabled }),
};
