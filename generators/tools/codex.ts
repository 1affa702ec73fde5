// Codex, OpenAI's terminal coding agent.
// Sources: "observed" means seen in Codex 0.177.4, which the tests in test/clients/ run. Paths that end in .rs are in
// openai/codex, under codex-rs/. The keys of an entry are defined in config/src/mcp_types.rs.

import { join } from 'node:path';
import { APPROVAL_MODES } from '../../registry/field-values.ts';
import { type Data, mapValues, type Table, tableOf } from '../../system/data.ts';
import { escapeReferences, formatReferences, literal, literalText, parseReferences } from '../../system/references.ts';
import { type Dialect, isEnvOrHeader, type ValueSlot } from '../dialect.ts';
import { commonFields, compact, configFolder, toSeconds } from '../entry.ts';
import type { EntrySpec, Tool, ToolStateRule } from '../tool.ts';

/** A server always inherits these. Apart from two CA variables, any other must be in `env_vars` (observed). */
const INHERITED = new Set(['PATH', 'HOME', 'USER', 'LOGNAME', 'SHELL', 'LANG', 'LC_ALL', 'TERM', 'TMPDIR', 'TZ']);
const WHOLE_VARIABLE = /^\$\{(\w+)\}$/;
const BEARER_VARIABLE = /^Bearer \$\{(\w+)\}$/;

export const isApproval = (value: unknown): boolean => APPROVAL_MODES.some((mode) => mode === value);
const isBoolean = (value: Data): boolean => typeof value === 'boolean';
const isString = (value: Data): boolean => typeof value === 'string';
const isUint32 = (value: Data): boolean => typeof value === 'number' && value === value >>> 0;
const isHash = (value: Data): boolean => typeof value === 'string' && /^sha256:\S+$/.test(value);

/** Where Codex records the user's approvals of MCP tools, inside the table at `owner`. */
const approvalsIn = (...owner: string[]): ToolStateRule[] => [
  { path: [...owner, 'default_tools_approval_mode'], isValid: isApproval },
  { path: [...owner, 'tools', '*', 'approval_mode'], isValid: isApproval },
];

/**
 * The user's answers to Codex's prompts, which are carried over when the file is rebuilt from a base file. Anything
 * else that Codex saves, such as the model, is a preference, and the base file decides it.
 */
const RECORDED_ANSWERS: ToolStateRule[] = [
  // Approvals for apps and for plugins' servers (config/src/types.rs).
  ...approvalsIn('apps', '*'),
  ...approvalsIn('plugins', '*', 'mcp_servers', '*'),
  // Hooks (config/src/hook_config.rs). `trusted_content_hash` and the `sha256:` prefix come from users' configs.
  { path: ['hooks', 'state', '*', 'enabled'], isValid: isBoolean },
  { path: ['hooks', 'state', '*', 'trusted_hash'], isValid: isHash },
  { path: ['hooks', 'state', '*', 'trusted_content_hash'], isValid: isString },
  // Trusted folders (core/src/config/edit.rs).
  { path: ['projects', '*', 'trust_level'], isValid: (level) => level === 'trusted' || level === 'untrusted' },
  // Notices that the user has dismissed, and how often each new model was announced (config/src/types.rs).
  { path: ['notice', '*'], isValid: isBoolean },
  { path: ['notice', 'model_migrations', '*'], isValid: isString },
  { path: ['notice', 'external_config_migration_prompts', 'home'], isValid: isBoolean },
  { path: ['notice', 'external_config_migration_prompts', 'projects', '*'], isValid: isBoolean },
  { path: ['tui', 'model_availability_nux', '*'], isValid: isUint32 },
];

// Codex expands nothing in a string, but it has a key for each of three uses of a variable (observed):
//
//   env:     { TOKEN: "${TOKEN}" }                  env_vars = ["TOKEN"]
//   headers: { X-Key: "${KEY}" }                    env_http_headers = { X-Key = "KEY" }
//   headers: { Authorization: "Bearer ${TOKEN}" }   bearer_token_env_var = "TOKEN"
//
// So in a spec, variables and headers keep the registry's syntax. `envFields` and `headerFields` move these three to
// their keys, and take the escapes out of all other text.
function hasKeyFor(text: string, slot: ValueSlot, key = ''): boolean {
  if (slot === 'env') return text === `\${${key}}`;
  return WHOLE_VARIABLE.test(text) || (/^authorization$/i.test(key) && BEARER_VARIABLE.test(text));
}

const codexDialect: Dialect = {
  write(value, slot, key) {
    if (!isEnvOrHeader(slot)) return literalText(value);
    const text = formatReferences(value);
    return literalText(value) !== undefined || hasKeyFor(text, slot, key) ? text : undefined;
  },
  read: (text, slot) => (isEnvOrHeader(slot) ? parseReferences(text) : literal(text)),
};

const escaped = (table: Data | undefined): Table =>
  mapValues(tableOf(table), (value) => (typeof value === 'string' ? escapeReferences(value) : value));

/** `import` also writes back what it has read, and that may be a number. */
const unescaped = (table: Table): Table =>
  mapValues(table, (value) => (typeof value === 'string' ? (literalText(parseReferences(value)) ?? value) : value));

/** An item of `env_vars` is a name, or a table with the name and the machine to read it on (config/src/mcp_types.rs). */
const forwardedNames = ({ env_vars }: Table): string[] =>
  (Array.isArray(env_vars) ? env_vars : [])
    .map((item) => tableOf(item).name ?? item)
    .filter((name) => typeof name === 'string');

function whyNotPortable(entry: Table): string | undefined {
  const items = Array.isArray(entry.env_vars) ? entry.env_vars : [];
  const isRemote =
    entry.experimental_environment === 'remote' || items.some((item) => tableOf(item).source === 'remote');
  if (isRemote) return 'Codex starts it on another machine';
  // The desktop app writes these at each start, with paths and hashes of its own version (openai/codex, issue 27655).
  const isAppsOwn = /\/node_repl(\.exe)?$|(^|\/)(Codex[ \w]*|ChatGPT)\.app\//.test(String(entry.command));
  return isAppsOwn ? 'the Codex app writes it for itself' : undefined;
}

function envFields({ env = {}, forward = [] }: EntrySpec): Table {
  const passed = Object.keys(env).filter((name) => WHOLE_VARIABLE.test(env[name] as string));
  const names = [
    ...new Set([...passed, ...forward.filter((name) => !INHERITED.has(name) && !Object.hasOwn(env, name))]),
  ];
  return compact({
    env: unescaped(Object.fromEntries(Object.entries(env).filter(([name]) => !passed.includes(name)))),
    env_vars: names.length > 0 ? names : undefined,
  });
}

function headerFields({ headers = {} }: EntrySpec): Table {
  const plain: Table = {};
  const fromVariables: Table = {};
  let bearer: string | undefined;
  for (const [name, value] of Object.entries(headers)) {
    const variable = WHOLE_VARIABLE.exec(value)?.[1];
    if (variable) fromVariables[name] = variable;
    else if (BEARER_VARIABLE.test(value)) bearer = BEARER_VARIABLE.exec(value)?.[1];
    else plain[name] = value;
  }
  return compact({ http_headers: unescaped(plain), env_http_headers: fromVariables, bearer_token_env_var: bearer });
}

/**
 * Codex merges a project's entry into the user's of that name, but a list replaces a list. dotmcp passes a user's secret
 * to a command only through `env_vars`, so an empty one keeps it from the project's command. No key does the same for a
 * URL: tables are merged key by key, and an empty `bearer_token_env_var` stops the server (observed; project-files.test.ts).
 */
function writeForTeam(spec: EntrySpec): Table {
  const entry = codex.write(spec);
  return spec.command ? { ...entry, args: entry.args ?? [], env_vars: entry.env_vars ?? [] } : entry;
}

export const codex: Tool = {
  name: 'codex',
  title: 'Codex',
  files: (user) => [join(configFolder(user, 'CODEX_HOME', '.codex'), 'config.toml')],
  programs: ['codex'],
  project: { files: ['.codex/config.toml'], searches: 'up-to-root', forTeam: { write: writeForTeam } },
  syntax: 'toml',
  serversAt: ['mcp_servers'],
  dialect: codexDialect,
  // Its only transports are stdio and Streamable HTTP (config/src/mcp_types.rs).
  features: ['cwd', 'url', 'clientId', 'callbackPort', 'scopes', 'allow', 'deny', 'disabled'],
  // These are the values that it assumes when the keys are absent (config/src/mcp_types.rs).
  defaults: { enabled: true, env_vars: [] },
  // This was observed with a trusted project that has a server of the same name.
  transportWarning:
    'If a project\'s .codex/config.toml has a server of this name, change it too: Codex merges the two, and does not start with both "url" and "command".',
  stateInEntry: () => [...approvalsIn(), { path: ['enabled'], isValid: isBoolean }],
  stateInFile: RECORDED_ANSWERS,
  whyNotPortable,

  write: (spec) =>
    compact({
      ...commonFields({ ...spec, env: undefined, headers: undefined }),
      ...envFields(spec),
      ...headerFields(spec),
      scopes: spec.scopes,
      enabled: spec.disabled && false,
      enabled_tools: spec.allow,
      disabled_tools: spec.deny,
      startup_timeout_sec: spec.startupTimeout ?? spec.defaultStartupTimeout,
      tool_timeout_sec: spec.timeout,
      default_tools_approval_mode: spec.approval,
      oauth: compact({ client_id: spec.clientId, callback_port: spec.callbackPort }),
      tools: mapValues(spec.toolApprovals, (mode) => ({ approval_mode: mode })),
    }),

  read(entry) {
    const passed = forwardedNames(entry);
    return {
      ...commonFields(entry),
      env: { ...Object.fromEntries(passed.map((name) => [name, `\${${name}}`])), ...escaped(entry.env) },
      headers: compact({
        ...escaped(entry.http_headers),
        ...mapValues(tableOf(entry.env_http_headers), (name) => `\${${name}}`),
        ...(entry.bearer_token_env_var !== undefined && { Authorization: `Bearer \${${entry.bearer_token_env_var}}` }),
      }),
      scopes: entry.scopes,
      clientId: tableOf(entry.oauth).client_id,
      callbackPort: tableOf(entry.oauth).callback_port,
      disabled: entry.enabled === false || undefined,
      allow: entry.enabled_tools,
      deny: entry.disabled_tools,
      startupTimeout: entry.startup_timeout_sec ?? toSeconds(entry.startup_timeout_ms),
      timeout: entry.tool_timeout_sec,
      approval: entry.default_tools_approval_mode,
      toolApprovals: compact(mapValues(tableOf(entry.tools), (mcpTool) => tableOf(mcpTool).approval_mode)),
    };
  },
};
