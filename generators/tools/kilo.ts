// Kilo Code's CLI, a fork of OpenCode 1.
// Sources: "observed" means seen in Kilo 7.7.7, and "bundle" that it was read in the code of that npm package. The
// tests named here are in test/clients/.

import { join } from 'node:path';
import { compact, xdgConfigFolder } from '../entry.ts';
import type { EntrySpec, Tool } from '../tool.ts';
import { openCodeDialect, readEntry, writeFlatEntry } from './opencode-family.ts';

/** It merges all of these, and itself edits the first that exists (bundle). */
const FILE_NAMES = ['kilo.jsonc', 'kilo.json', 'opencode.jsonc', 'opencode.json', 'config.json'];

/** It keeps these from a server, even if the entry's `env` sets them (bundle). */
const DROPPED = /^KILO_(SERVER_|BROWSER_BROKER_|CONFIG)/;

/** It adds `--rm` after `run`, which would delete a container that was meant to stay (bundle). */
const wouldAddRemoveFlag = ({ command, args = [] }: EntrySpec): boolean =>
  (command === 'docker' || command === 'podman') && args.includes('run') && !args.includes('--rm');

export const kilo: Tool = {
  name: 'kilo',
  title: 'Kilo',
  files: (user) => FILE_NAMES.map((name) => join(xdgConfigFolder(user), 'kilo', name)),
  programs: ['kilo', 'kilocode'],
  project: {
    files: ['kilo.json', 'kilo.jsonc', '.kilo/kilo.json'],
    alsoReads: ['opencode.json', 'opencode.jsonc'],
    searches: 'up-to-root',
    // It merges its own file over OpenCode's (observed; projects.test.ts).
    switchesOffOthers: true,
    // It would add `$schema` itself. It gets no variable, since it skips a project file that has one (observed).
    forTeam: { settings: [{ path: ['$schema'], value: 'https://app.kilo.ai/config.json' }] },
  },
  syntax: 'jsonc',
  serversAt: ['mcp'],
  dialect: openCodeDialect(DROPPED),
  // Its schema drops `cwd` (bundle). It falls back to HTTP+SSE by itself (observed; the server `legacy` in
  // servers.test.ts).
  features: ['url', 'sse', 'clientId', 'scopes', 'callbackPort', 'redirectUri', 'disabled'],
  needsRunner: wouldAddRemoveFlag,
  defaults: { enabled: true },
  // That its settings page saves a server's switch here is unverified. It is kept as a precaution.
  stateInEntry: () => [{ path: ['enabled'] }],
  // It adds `$schema` to the file when it loads it (observed).
  stateInFile: [{ path: ['$schema'] }],
  write: (spec) => compact({ ...writeFlatEntry(spec), enabled: spec.disabled && false }),
  // It takes `env` as another name for `environment` (bundle).
  read: (entry) => ({ ...readEntry(entry), env: entry.environment ?? entry.env, cwd: undefined }),
};
