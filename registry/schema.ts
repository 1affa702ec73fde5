// The registry's fields. Each is declared here and nowhere else: its type, the reading of its YAML, its messages and
// the JSON Schema all follow from this declaration. Rules that involve several fields are in rules.ts.

import * as z from 'zod/mini';
import type { Table } from '../system/data.ts';
import { memoize } from '../system/memoize.ts';
import { OAUTH_GRANTS, SOURCE_KINDS } from '../system/source-list.ts';
import { APPROVAL_MODES, MAX_SECONDS, NAME_PATTERN } from './field-values.ts';
import { describeField, type FieldOptions, field } from './fields.ts';

const MAPPING = { error: 'must be a mapping of keys to values' };
const PORT = { error: 'must be a port number, 1 to 65535' };
const SECONDS = { error: 'must be a number of seconds, above 0 and at most 2,000,000' };

const text = z
  .string({ error: 'must be text (in quotes, if it starts with "[" or "{", or holds ": ")' })
  .check(
    z.refine(
      (value) => !value.includes('\0') && value.isWellFormed(),
      'holds a NUL or invalid Unicode, which no program can be given',
    ),
  );
const nonEmptyText = text.check(z.minLength(1, 'must not be empty'));
const flag = z.boolean({ error: 'must be true or false' });
const port = z.int(PORT).check(z.gte(1, PORT), z.lte(65535, PORT));
const seconds = z.number(SECONDS).check(z.positive(SECONDS), z.lte(MAX_SECONDS, SECONDS));
const name = (): z.ZodMiniString<string> =>
  z
    .string({ error: 'must be a name' })
    .check(z.regex(NAME_PATTERN, 'must be 1 to 64 letters, digits, "_" or "-", and not start with "-"'));
const approvalMode = z.enum(APPROVAL_MODES);
const textByName = z.record(z.string(), text, MAPPING);
const list = <T extends z.ZodMiniType>(item: T): z.ZodMiniArray<T> =>
  z.array(item, { error: 'must be a list, such as [a, b]' });
const mapping = <T extends z.core.$ZodLooseShape>(shape: T): z.ZodMiniObject<T, z.core.$strict> =>
  z.strictObject(shape, MAPPING);
const scopes = z.union([text, list(nonEmptyText)], { error: 'must be text or a list' });

const oauthSchema = mapping({
  clientId: field(nonEmptyText, 'The id of an app that is registered with the provider.'),
  clientSecret: field(nonEmptyText, "That app's secret, usually a ${secret:NAME} or a $(command)."),
  ideClientId: field(nonEmptyText, "The client id of Cursor's IDE, where it differs from its CLI's."),
  callbackPort: field(port, 'The port of the redirect URI.'),
  redirectUri: field(nonEmptyText, 'The whole redirect URI, as it is registered with the provider.'),
  scope: field(scopes, 'The same as scopes.'),
  scopes: field(scopes, 'The scopes to ask for.'),
  clientName: field(nonEmptyText, 'The name to register a client under.'),
  authServerMetadataUrl: field(nonEmptyText, "The provider's metadata, where the server does not lead to it."),
  clientMetadataUrl: field(nonEmptyText, 'The address of a client ID metadata document.'),
  grant: field(z.enum(OAUTH_GRANTS), 'How to log in. By default, with a code from the browser.'),
  privateKey: field(nonEmptyText, 'A PEM or JWK key for private_key_jwt, usually a $(command).'),
  resource: field(
    z.union([nonEmptyText, z.literal(false)], { error: 'must be a URL, or false' }),
    'The resource to ask a token for, or false to send none.',
  ),
  authorizeParams: field(textByName, 'More parameters for the authorization request.'),
  tokenBridge: field(name(), 'Reach it through the bridge, with the token source of this name.', {
    refusesOtherTypes: true,
  }),
  retryConnectTimeouts: field(flag, 'Resend once when a gateway says that it could not connect to the server.'),
});

const filterSchema = mapping({
  allow: field(list(nonEmptyText), 'Only these MCP tools are offered.', { ifBlank: 'error' }),
  deny: field(list(nonEmptyText), 'These MCP tools are not offered.'),
});

const COMMAND_ONLY: FieldOptions = { onlyFor: 'command' };
const HOSTED_ONLY: FieldOptions = { onlyFor: 'hosted' };

/** The caller supplies the tools' names, since the registry does not import the generators. */
function buildSchemas(toolNames: readonly string[]) {
  const tools = list(z.enum(toolNames));
  const byTool = <T extends z.ZodMiniType>(value: T, options?: FieldOptions) => {
    const entry = field(value, undefined, { ...options, isToolName: true });
    return mapping(Object.fromEntries(toolNames.map((tool) => [tool, entry])));
  };

  const server = mapping({
    name: describeField(name(), { description: 'Letters, digits, _ and -.' }),
    description: field(text, 'One line about the server, for the tools that show one.'),
    command: field(nonEmptyText, 'The program of a command server.', { otherNames: ['cmd'] }),
    args: field(
      list(text),
      'Its arguments. ${VAR} and ${secret:NAME} are read, and a whole $(command) is run, at the start.',
      {
        ...COMMAND_ONLY,
        otherNames: ['arguments'],
      },
    ),
    env: field(
      textByName,
      'Its environment. ${VAR}, ${VAR:-default}, ${secret:NAME} and $(command) are resolved when the server starts.',
      { ...COMMAND_ONLY, otherNames: ['environment'] },
    ),
    cwd: field(nonEmptyText, 'The folder that it starts in.', { ...COMMAND_ONLY, isPath: true }),
    lock: field(flag, 'false keeps its npm package out of the lock.', COMMAND_ONLY),
    install_scripts: field(flag, "Run its packages' install scripts when it is installed from the lock.", COMMAND_ONLY),
    url: field(nonEmptyText, 'The address of a hosted server.', { otherNames: ['serverUrl', 'httpUrl'] }),
    type: field(
      z.enum(['http', 'sse', 'stdio']),
      'The transport. By default http for a url, and stdio for a command.',
      {
        otherNames: ['transport'],
      },
    ),
    headers: field(
      textByName,
      'Headers for each request. ${VAR}, ${secret:NAME} and $(command) are resolved when the server starts.',
      HOSTED_ONLY,
    ),
    oauth: field(oauthSchema, 'OAuth settings for every tool, and for the bridge.', HOSTED_ONLY),
    oauth_by_tool: field(
      byTool(oauthSchema, { ifBlank: 'empty' }),
      'OAuth settings per tool. A tool that is missing here does not get the server.',
      HOSTED_ONLY,
    ),
    bridge: field(flag, 'Reach it through the bridge in every tool, with one shared login.', HOSTED_ONLY),
    token: field(nonEmptyText, 'The bearer, usually a $(command). It is asked for again on a 401. Implies bridge.', {
      ...HOSTED_ONLY,
      ifBlank: 'error',
    }),
    token_source: field(z.enum(SOURCE_KINDS), 'Overrides where the bridge gets its token.', HOSTED_ONLY),
    work_only: field(flag, 'The same as profiles: [work].'),
    profiles: field(list(name()), 'The profiles that get it. By default, all.', { ifBlank: 'error' }),
    folders: field(
      list(nonEmptyText).check(z.minLength(1, 'must name a folder. For every folder, remove this field')),
      'Only sessions in these folders, their subfolders and their git worktrees get it.',
      { ifBlank: 'error', otherNames: ['directories', 'dirs', 'projects'] },
    ),
    only_tools: field(tools, 'Only these tools get it.', { ifBlank: 'error' }),
    exclude_tools: field(tools, 'These tools do not get it.'),
    enabled: field(flag, 'false switches it off in every tool.', { otherNames: ['disabled'] }),
    timeout: field(seconds, 'Seconds that a call may take.'),
    startup_timeout: field(seconds, 'Seconds that its start may take.'),
    filter: field(filterSchema, "Which of the server's MCP tools are offered. * matches any text, and deny wins."),
    lazy: field(flag, 'Start it at the first request that needs it. By default, a locked server is lazy.'),
    debug: field(flag, 'Log its traffic, without secrets, to ~/.local/state/dotmcp/logs/.'),
    codex_default_tools_approval_mode: field(approvalMode, "Codex's approval mode for all of its MCP tools."),
    codex_tool_approval_modes: field(
      z.record(z.string(), approvalMode, MAPPING),
      "Codex's approval mode, by MCP tool.",
    ),
    overrides: field(
      byTool(z.record(z.string(), z.unknown(), MAPPING) as z.ZodMiniType<Table>),
      "Raw keys per tool, merged last into that tool's entry. null removes a key.",
    ),
  });

  const settings = mapping({
    tools: field(tools, 'The tools to write. By default, those found on this computer.', { ifBlank: 'error' }),
    bases: field(
      byTool(nonEmptyText),
      'A base config per tool, relative to the registry. {profile} stands for the profile.',
    ),
    bridge_command: field(
      nonEmptyText,
      'The command of bridge entries. By default, the absolute path of the launcher.',
    ),
  });

  // Other top-level keys are allowed, since chezmoi reads the same file as template data.
  const file = z.looseObject({
    dotmcp: field(settings, "dotmcp's own settings."),
    mcp_servers: describeField(z.array(server), { description: 'The servers.', ifBlank: 'error' }),
  });
  return { oauth: oauthSchema, server, settings, file };
}

export const registrySchemas = memoize(buildSchemas);

export type RegistrySchemas = ReturnType<typeof buildSchemas>;
export type OAuthFields = z.infer<typeof oauthSchema>;
export type ServerFields = z.infer<RegistrySchemas['server']>;
export type Settings = z.infer<RegistrySchemas['settings']>;
