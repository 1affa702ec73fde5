// OMP (Oh My Pi), a terminal coding agent.
// Sources: "observed" means seen in OMP 18.2.3, and the tests named here are in test/clients/. Paths that start with
// src/ are in that version of the npm package `@oh-my-pi/pi-coding-agent`.

import { join } from 'node:path';
import { tableOf } from '../../system/data.ts';
import type { ValuePart } from '../../system/references.ts';
import {
  BRACED_REFERENCE,
  type Dialect,
  defineDialect,
  isEnvOrHeader,
  looksLikeVariableName,
  namesLikelyVariable,
  readCommandOutput,
  readVariableName,
  writeWithDefault,
} from '../dialect.ts';
import {
  bridgeWouldRefuse,
  combinedTimeout,
  commonFields,
  compact,
  configFolder,
  hostedType,
  isSse,
  listsServer,
  toMilliseconds,
  toSeconds,
} from '../entry.ts';
import type { Tool } from '../tool.ts';

/** From src/mcp/timeout.ts. It also limits a server's start (observed; slow-start.test.ts). */
const DEFAULT_TIMEOUT_SECONDS = 30;

/** OMP's first pass over a string, which expands `${VAR}` and `${VAR:-default}` (observed). */
const firstPass = defineDialect({
  expandsIn: ['arg', 'env', 'url', 'header'],
  writeReference: writeWithDefault,
  referencePattern: BRACED_REFERENCE,
  readShortForm: (text, slot, key) => readCommandOutput(text, slot) ?? readVariableName(text, slot, key),
  wouldRewrite: (text, slot) => text.includes('${') || (isEnvOrHeader(slot) && text.startsWith('!')),
});

/**
 * OMP makes a second pass over each expanded `env` and header value. It runs one that starts with `!`, looks up one
 * that is a variable's name, and drops one that is empty (src/config/resolve-config-value.ts and src/mcp/manager.ts;
 * the cases `shout`, `indirect` and `empty` in servers.test.ts). A variable may hold anything, so a value is safe only
 * if it starts with plain text that rules these out: `Bearer ${TOKEN}` is safe, and `${TOKEN}` and `my${SUFFIX}` are
 * not. `hasPlainWord` covers a value that is all plain text.
 */
function survivesSecondPass([first, ...rest]: readonly ValuePart[]): boolean {
  if (first?.kind !== 'text' || first.text === '') return false;
  return rest.length === 0 || !/^\w+$/.test(first.text);
}

const hasPlainWord = (values: Record<string, string> = {}): boolean =>
  Object.values(values).some(looksLikeVariableName);

const isAlteredBySecondPass = (text: string): boolean => text === '' || namesLikelyVariable(text);

const ompDialect: Dialect = {
  read: firstPass.read,
  write: (value, slot, key) =>
    isEnvOrHeader(slot) && !survivesSecondPass(value) ? undefined : firstPass.write(value, slot, key),
};

export const omp: Tool = {
  name: 'omp',
  title: 'OMP',
  files: (user) => [join(configFolder(user, 'PI_CODING_AGENT_DIR', '.omp/agent'), 'mcp.json')],
  // Pi reads PI_CODING_AGENT_DIR too (observed; files.test.ts), so that folder does not show that OMP is installed.
  installPaths: ({ home }) => [join(home, '.omp')],
  programs: ['omp'],
  project: {
    files: ['.omp/mcp.json', '.omp/.mcp.json'],
    alsoReads: [
      '.claude/.mcp.json',
      '.codex/config.toml',
      '.gemini/settings.json',
      'opencode.json',
      'opencode.jsonc',
      '.opencode/opencode.json',
      '.cursor/mcp.json',
      '.windsurf/mcp_config.json',
      '.mcp.json',
      'mcp.json',
    ],
    searches: 'start-folder',
    // It starts one server for each name, and its own file comes first (observed; projects.test.ts).
    switchesOffOthers: true,
    forTeam: {
      dialect: firstPass,
      needsRunner: ({ env = {} }) => Object.values(env).some(isAlteredBySecondPass),
      needsBridge: ({ headers = {} }) => Object.values(headers).some(isAlteredBySecondPass),
    },
  },
  syntax: 'json',
  serversAt: ['mcpServers'],
  // It loads Claude Code's user config only if the user opts in (src/discovery/claude.ts).
  alsoReads: ['claude'],
  dialect: ompDialect,
  needsRunner: ({ env }) => hasPlainWord(env),
  needsBridge: (spec) => hasPlainWord(spec.headers) && !bridgeWouldRefuse(spec),
  features: ['cwd', 'url', 'sse', 'clientId', 'scopes', 'callbackPort', 'redirectUri', 'disabled'],
  // It saves `enabled` (src/mcp/config-writer.ts), and after a sign-in `auth` and `oauth`
  // (src/modes/controllers/mcp-command-controller.ts). A sign-in is dropped when the URL changes, so that its token
  // never goes to another server.
  stateInEntry: (wanted, live) => [
    { path: ['enabled'] },
    ...(wanted.url && wanted.url === live.url ? [{ path: ['auth'] }, { path: ['oauth', '*'] }] : []),
  ],
  // It keeps this list beside the entries (src/mcp/config-writer.ts).
  isSwitchedOff: (name, setting) => listsServer(setting(['disabledServers']), name),

  write(spec) {
    const { clientId, scopes, callbackPort, redirectUri } = spec;
    return compact({
      type: hostedType(spec) ?? 'stdio',
      ...commonFields(spec),
      oauth: compact({ clientId, scope: scopes?.join(' '), callbackPort, redirectUri }),
      timeout: toMilliseconds(combinedTimeout(spec, DEFAULT_TIMEOUT_SECONDS)),
      // It ignores `disabled: true` (observed).
      enabled: spec.disabled && false,
    });
  },

  read(entry) {
    const { clientId, clientSecret, scope, callbackPort, redirectUri } = tableOf(entry.oauth);
    return {
      ...commonFields(entry),
      sse: isSse(entry),
      clientId,
      clientSecret,
      scopes: scope,
      callbackPort,
      redirectUri,
      timeout: toSeconds(entry.timeout),
      disabled: entry.enabled === false || undefined,
    };
  },
};
