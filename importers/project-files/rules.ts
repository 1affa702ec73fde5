// What each tool does with a project's files once it has found them: how it merges their entries with the user's, and
// what it rejects. A tool that is not named here replaces the user's entry, and skips a file that it cannot parse.
// Source: observed in the versions that test/clients/ runs; project-files.test.ts there repeats the main cases.

import { dirname, join } from 'node:path';
import type { ProjectConfig, Tool } from '../../generators/tool.ts';
import { realPathOf } from '../../injectors/config-location.ts';
import { type Data, dataKey, isTable, mapValues, mergeTables, type Table, tableOf } from '../../system/data.ts';
import type { UserEnvironment } from '../../system/machine.ts';
import { findProgram } from '../../system/os/find-program.ts';
import {
  asksNobody,
  claudeTrust,
  codexTrust,
  copilotTrust,
  geminiTrust,
  piTrust,
  type ReadSetting,
  type TrustReader,
} from './trust.ts';

export interface ProjectRules {
  /** For a tool whose versions differ. */
  title?: string;
  searches?: ProjectConfig['searches'];
  /** Files that it loads besides those of `Tool.project`. */
  moreFiles?: readonly string[];
  /** Which of one folder's files count. By default all do, and the first in `Tool.project` wins. */
  inOneFolder?: 'last-wins' | 'first-only';
  /** The user's entry wins over one in another tool's file. */
  prefersUserToBorrowed?: true;
  trust?: TrustReader;
  /** Undefined for a tool in which one entry replaces the other. */
  merge?(under: Table, over: Table): Table;
  /** An entry that holds only an off switch applies to the user's server. Any tool that merges does this too. */
  takesLoneSwitch?: true;
  /** What the tool keeps of an entry. Undefined if it skips that entry. */
  keptOf?(entry: Table): Table | undefined;
  /** A file that it rejects keeps it from starting. */
  stopsAtBadFile?: true;
  /** Why it rejects a whole file for this one entry, as a clause about the entry. */
  rejectsEntry?(entry: Data): string | undefined;
  /** Whether it ignores a whole file, without a word, for a variable in it. */
  isVoidedByVariable?(config: Table): boolean;
  /** Why it does not start with this entry once all of its parts are merged, as a clause about the entry. */
  stopsAtEntry?(entry: Table): string | undefined;
}

const isText = (value: Data): boolean => typeof value === 'string';

const isTableOfText = (value: Data): boolean => isTable(value) && Object.values(value).every(isText);

/** The types of the keys that Codex and Crush have. */
const KEY_TYPES: readonly [keys: string[], type: string, fits: (value: Data) => boolean][] = [
  [['command', 'url', 'bearer_token_env_var'], 'a string', isText],
  [['args'], 'a list of strings', (value) => Array.isArray(value) && value.every(isText)],
  [['env', 'http_headers', 'env_http_headers'], 'a table of strings', isTableOfText],
];

function wrongType(entry: Table): string | undefined {
  for (const [keys, type, fits] of KEY_TYPES) {
    const key = keys.find((each) => (entry[each] ?? null) !== null && !fits(entry[each] as Data));
    if (key) return `has a value under "${key}" that is not ${type}`;
  }
  return undefined;
}

const CODEX_COMMAND_KEYS = ['command', 'args', 'env', 'env_vars', 'cwd'];
const CODEX_URL_KEYS = ['url', 'http_headers', 'env_http_headers', 'bearer_token_env_var', 'oauth'];

/** It checks an entry that is switched off too. */
function codexStopsAt(entry: Table): string | undefined {
  const [forCommand, forUrl] = [CODEX_COMMAND_KEYS, CODEX_URL_KEYS].map((keys) => keys.find((key) => key in entry));
  if (!('command' in entry || 'url' in entry)) return 'has neither "command" nor "url"';
  if (forCommand && forUrl) return `has both "${forCommand}" and "${forUrl}"`;
  return wrongType(entry);
}

const isWholeInOpenCode = ({ type, command, url }: Table): boolean =>
  (type === 'local' && Array.isArray(command)) || (type === 'remote' && typeof url === 'string');

/** Of an entry that is not whole, OpenCode 1 and Kilo read only the switch. */
const keptInOpenCode = (entry: Table): Table =>
  isWholeInOpenCode(entry) ? entry : { enabled: entry.enabled ?? !entry.disabled };

function openCodeRejects(value: Data): string | undefined {
  const entry = tableOf(value);
  const isSwitch = typeof (entry.enabled ?? entry.disabled) === 'boolean';
  return isWholeInOpenCode(entry) || isSwitch
    ? undefined
    : 'needs "type": "local" and a "command" list, or "type": "remote" and a "url"';
}

/** Kilo keeps the user's headers and OAuth client from any other URL. It has no such care for `environment`. */
function mergeInKilo(under: Table, over: Table): Table {
  const { headers: _headers, oauth: _oauth, ...rest } = under;
  return mergeTables(over.url === undefined || over.url === under.url ? under : rest, over);
}

const hasVariable = (value: Data | undefined): boolean => /\{env:[^}]/.test(dataKey(value));

/** A variable in a header costs only that server. */
const voidsKiloFile = ({ mcp, ...rest }: Table): boolean =>
  hasVariable([rest, mapValues(tableOf(mcp), (entry) => ({ ...tableOf(entry), headers: null }))]);

/** It appends one list to the other, and a null removes nothing. */
function mergeInCrush(under: Table, over: Table): Table {
  const merged = mergeTables(under, mergeTables({}, over));
  const [first, second] = [under.args, over.args];
  return Array.isArray(first) && Array.isArray(second) ? { ...merged, args: [...first, ...second] } : merged;
}

/** A table replaces a table, and the user's headers are kept from any other URL (the adapter's config.ts). */
function mergeInPiAdapter(under: Table, over: Table): Table {
  const inherits = over.url === undefined ? !(over.command && under.url) : over.url === under.url;
  return inherits ? { ...under, ...over } : over;
}

const PI_ADAPTER: ProjectRules = {
  title: 'pi-mcp-adapter',
  moreFiles: ['.mcp.json'],
  trust: asksNobody,
  merge: mergeInPiAdapter,
};

const OPENCODE_FILES = { moreFiles: ['.opencode/opencode.jsonc'], inOneFolder: 'last-wins' } as const;

const OPENCODE_2: ProjectRules = {
  ...OPENCODE_FILES,
  title: 'OpenCode 2',
  searches: 'every-parent',
  trust: asksNobody,
};

const RULES: Readonly<Record<string, ProjectRules>> = {
  atomic: { takesLoneSwitch: true },
  claude: { trust: claudeTrust },
  codex: { trust: codexTrust, merge: mergeTables, stopsAtBadFile: true, stopsAtEntry: codexStopsAt },
  copilot: { trust: copilotTrust, inOneFolder: 'first-only' },
  crush: {
    inOneFolder: 'last-wins',
    trust: asksNobody,
    merge: mergeInCrush,
    stopsAtBadFile: true,
    rejectsEntry: (entry) => wrongType(tableOf(entry)),
  },
  droid: { trust: asksNobody },
  gemini: { trust: geminiTrust, stopsAtBadFile: true },
  kilo: {
    moreFiles: ['.kilo/kilo.jsonc'],
    inOneFolder: 'last-wins',
    trust: asksNobody,
    merge: mergeInKilo,
    keptOf: (entry) => (hasVariable(entry.headers) ? undefined : keptInOpenCode(entry)),
    rejectsEntry: openCodeRejects,
    isVoidedByVariable: voidsKiloFile,
  },
  omp: { trust: asksNobody, takesLoneSwitch: true, prefersUserToBorrowed: true },
  opencode: {
    ...OPENCODE_FILES,
    title: 'OpenCode 1',
    trust: asksNobody,
    merge: mergeTables,
    keptOf: keptInOpenCode,
    stopsAtBadFile: true,
    rejectsEntry: openCodeRejects,
  },
  pi: { trust: piTrust, takesLoneSwitch: true },
};

/** Only its npm package's path tells version 2 without running it. Any other install is held to the stricter rules. */
function hasOpenCode2({ env }: UserEnvironment): boolean {
  const program = findProgram('opencode', env);
  return program !== undefined && /[\\/]@opencode[\\/]cli/.test(realPathOf(program));
}

/** Pi's settings list the extensions that it loads. */
const hasPiAdapter = ([userFile = '']: readonly string[], setting: ReadSetting): boolean =>
  ['packages', 'extensions'].some((key) =>
    dataKey(setting(join(dirname(userFile), 'settings.json'), [key])).includes('pi-mcp-adapter'),
  );

export function rulesFor(tool: Tool, user: UserEnvironment, setting: ReadSetting): ProjectRules {
  if (tool.name === 'opencode' && hasOpenCode2(user)) return OPENCODE_2;
  if (tool.name === 'pi' && hasPiAdapter(tool.files(user), setting)) return PI_ADAPTER;
  return RULES[tool.name] ?? {};
}
