// Qwen Code, a fork of Gemini CLI. Unlike Gemini, it passes a server its whole environment.
// Sources: "observed" means seen in Qwen Code 0.35.1, and the tests named here are in test/clients/. The functions named
// here are in its npm package, and "docs" is bundled/qc-helper/docs/features/mcp.md there.

import { join } from 'node:path';
import type { Data } from '../../system/data.ts';
import { BRACED_OR_BARE_REFERENCE, type Dialect, defineDialect, EVERY_SLOT, writeWithoutDefault } from '../dialect.ts';
import { commonFields, compact, configFolder, toMilliseconds, toSeconds } from '../entry.ts';
import type { SettingReader, Tool } from '../tool.ts';
import { FEATURES, readSettings, writeSettings } from './gemini-family.ts';

/** It expands neither `SESSION_ID` nor some of its own variables (resolveEnvVarsInString). */
const NOT_EXPANDED = /^(SESSION_ID|QWEN_\w+)$/i;

/** In its lists of servers, `*` stands for any text and `?` for one character (docs). */
function matchesAny(patterns: Data | undefined, name: string): boolean {
  const toRegExp = (pattern: Data): RegExp => {
    const escaped = String(pattern).replace(/[^\w*?]/g, '\\$&');
    return new RegExp(`^${escaped.replace(/\*+/g, '.*').replaceAll('?', '.')}$`);
  };
  return Array.isArray(patterns) && patterns.some((pattern) => toRegExp(pattern).test(name));
}

function isSwitchedOff(name: string, setting: SettingReader): boolean {
  const allowed = setting(['mcp', 'allowed']);
  return matchesAny(setting(['mcp', 'excluded']), name) || (Array.isArray(allowed) && !matchesAny(allowed, name));
}

/** It expands a bare `$VAR`, and has no escape for it (resolveEnvVarsInString; the case `dollar` in servers.test.ts). */
const qwenDialect = (rewritten: RegExp): Dialect =>
  defineDialect({
    expandsIn: EVERY_SLOT,
    writeReference: (name, ...rest) => (NOT_EXPANDED.test(name) ? undefined : writeWithoutDefault(name, ...rest)),
    referencePattern: BRACED_OR_BARE_REFERENCE,
    wouldRewrite: (text) => rewritten.test(text),
  });

export const qwen: Tool = {
  name: 'qwen',
  title: 'Qwen Code',
  files: (user) => [join(configFolder(user, 'QWEN_HOME', '.qwen'), 'settings.json')],
  programs: ['qwen'],
  project: {
    files: ['.qwen/settings.json'],
    alsoReads: ['.mcp.json'],
    searches: 'start-folder',
    forTeam: {
      // It leaves `$(` and `$@` alone (observed; projects.test.ts).
      dialect: qwenDialect(/\$[\w{]/),
      // It would add this when it loads the file (observed; the same test).
      settings: [{ path: ['$version'], value: 4 }],
    },
  },
  // A trailing comma stops it (observed).
  syntax: 'json-with-comments',
  serversAt: ['mcpServers'],
  dialect: qwenDialect(/\$/),
  // An entry has no key that switches it off (docs).
  features: FEATURES,
  isSwitchedOff,
  // Its callback server has no TLS, and needs a port (resolveCallbackBinding).
  needsBridge: ({ redirectUri }) => redirectUri !== undefined && !/^http:\/\/[^/]+:\d+(\/|$)/.test(redirectUri),
  // It keeps the version of its settings in the file.
  stateInFile: [{ path: ['$version'] }],

  write: ({ url, ...spec }) =>
    compact({
      // `url` always means HTTP+SSE (createTransport).
      [spec.sse ? 'url' : 'httpUrl']: url,
      ...commonFields(spec),
      // `timeout` limits the start too, as in Gemini, although the docs say that it does not (observed).
      ...writeSettings(spec),
      // By default it gives a command 30 s to start, and a hosted server 5 s (docs; slow-start.test.ts).
      discoveryTimeoutMs: toMilliseconds(spec.startupTimeout ?? spec.defaultStartupTimeout),
    }),

  read: (entry) => ({
    ...commonFields(entry),
    url: entry.httpUrl ?? entry.url,
    // An entry with `type: http` was copied from another tool, and is not meant for HTTP+SSE.
    sse: (entry.url && !entry.httpUrl && entry.type !== 'http') || undefined,
    ...readSettings(entry),
    startupTimeout: toSeconds(entry.discoveryTimeoutMs),
  }),
};
