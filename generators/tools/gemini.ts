// Gemini CLI, Google's terminal coding agent.
// Sources: "observed" means seen in Gemini CLI 0.72.0, and the tests named here are in test/clients/. Other paths are
// in google-gemini/gemini-cli, under packages/core/src/.

import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { copiesOf } from '../../system/entry-variables.ts';
import type { UserEnvironment } from '../../system/machine.ts';
import { variablesInScript } from '../../system/references.ts';
import { BRACED_OR_BARE_REFERENCE, type Dialect, defineDialect, writeWithDefault } from '../dialect.ts';
import { bridgeWouldRefuse, commonFields, compact, configFolder, hostedType, isSse, listsServer } from '../entry.ts';
import type { EntrySpec, Tool } from '../tool.ts';
import { antigravityFolders } from './antigravity.ts';
import { CALLBACK_PATH, FEATURES, readSettings, writeSettings } from './gemini-family.ts';

// Gemini keeps a variable from a server if its name or its value looks secret, unless the entry's `env` passes it on.
// The next two patterns follow its lists in services/environmentSanitization.ts.

/** Common variables that look secret neither by name nor by value, so a server inherits them. */
const INHERITED =
  /^(HOME|PATH|USER|LOGNAME|SHELL|LANG|TERM|TMPDIR|XDG_\w+|\w*DISPLAY|BROWSER|NO_PROXY|no_proxy|DBUS_\w+|GPG_TTY|GNUPGHOME|CURSOR_DATA_DIR|SSH_CONNECTION|WSL_\w+)$/;

/**
 * Names that it drops even from an entry's `env`, in upper or lower case (observed; the server `runtime` in
 * servers.test.ts). As a precaution, this matches whole families such as `LD_*`, of which Gemini lists only some.
 */
const DROPPED =
  /^(ENV|BASH_ENV|CLASSPATH|ELECTRON_RUN_AS_NODE|(_FORCE_)?NODE_(OPTIONS|CLI_FLAGS|PATH)|PYTHON(PATH|STARTUP)|(RUBY|PERL5)(OPT|LIB|DB)|_?JAVA_\w*OPTIONS|DOTNET_STARTUP_HOOKS|(LD|DYLD|CORECLR)_\w+)$/i;

/**
 * In `env` and headers it also expands any `$word` inside a variable's value (utils/envExpansion.ts; the case `dollars`
 * in servers.test.ts). So only a common variable, which holds no `$`, is left to it. The runner or the bridge reads any
 * other from Gemini's own environment.
 */
const mayAlter = (names: readonly string[]): boolean => names.some((name) => !INHERITED.test(name));

const variablesInValues = (values: Record<string, string> = {}): string[] =>
  Object.values(values).flatMap(variablesInScript);

function needsBridge(spec: EntrySpec): boolean {
  const { headers, redirectUri } = spec;
  if (mayAlter(variablesInValues(headers)) && !bridgeWouldRefuse(spec)) return true;
  // Its callback server accepts no other path, whatever `redirectUri` says (utils/oauth-flow.ts).
  return redirectUri !== undefined && new URL(redirectUri).pathname !== CALLBACK_PATH;
}

/** Copies of the variables, for a system where the runner or the bridge cannot read Gemini's own environment. */
const forwardedVariables = ({ forward = [] }: EntrySpec): Record<string, string> =>
  copiesOf(
    forward.filter((name) => !INHERITED.test(name)),
    (name) => `\${${name}}`,
  );

const geminiFolder = (user: UserEnvironment): string => join(configFolder(user, 'GEMINI_CLI_HOME', '.'), '.gemini');

/** What it keeps in its folder (config/storage.ts). */
const OWN_FILES = ['settings.json', 'installation_id', 'google_accounts.json', 'tmp'];

/** Antigravity creates ~/.gemini too, and the folder alone is then no sign of Gemini CLI. */
function installPaths(user: UserEnvironment): string[] {
  const folder = geminiFolder(user);
  const isShared = antigravityFolders(user).some((each) => dirname(each) === folder && existsSync(each));
  return isShared ? OWN_FILES.map((name) => join(folder, name)) : [folder];
}

/** It expands a bare `$VAR`, and has no escape for it (observed; the case `dollar`). */
const geminiDialect = (rewritten: RegExp): Dialect =>
  defineDialect({
    expandsIn: ['arg', 'env', 'url', 'header', 'secret'],
    writeReference: writeWithDefault,
    referencePattern: BRACED_OR_BARE_REFERENCE,
    wouldRewrite: (text, slot, key) => rewritten.test(text) || (slot === 'env' && DROPPED.test(key ?? '')),
  });

export const gemini: Tool = {
  name: 'gemini',
  title: 'Gemini CLI',
  files: (user) => [join(geminiFolder(user), 'settings.json')],
  installPaths,
  programs: ['gemini'],
  project: {
    files: ['.gemini/settings.json'],
    searches: 'start-folder',
    forTeam: {
      // It leaves `$(` and `$@` alone (observed; projects.test.ts).
      dialect: geminiDialect(/\$[\w{]/),
      needsRunner: undefined,
      needsBridge: ({ redirectUri }) => needsBridge({ redirectUri }),
    },
  },
  // A trailing comma stops it (observed).
  syntax: 'json-with-comments',
  serversAt: ['mcpServers'],
  dialect: geminiDialect(/\$/),
  // An entry has no key that switches it off, and an unknown key prints an error (observed).
  features: FEATURES,
  // `gemini mcp disable` writes the second (packages/cli/src/config/mcp/mcpServerEnablement.ts).
  isSwitchedOff: (name, setting) =>
    listsServer(setting(['mcp', 'excluded']), name) ||
    setting([name.toLowerCase(), 'enabled'], 'mcp-server-enablement.json') === false,
  needsRunner: ({ env, forward = [] }) => mayAlter([...variablesInValues(env), ...forward]),
  needsBridge,

  write: (spec) =>
    compact({
      type: hostedType(spec),
      ...commonFields(spec),
      env: { ...forwardedVariables(spec), ...spec.env },
      ...writeSettings(spec),
    }),

  // It accepts either key for the URL (observed).
  read: (entry) => ({
    ...commonFields(entry),
    url: entry.httpUrl ?? entry.url,
    sse: isSse(entry),
    ...readSettings(entry),
  }),
};
