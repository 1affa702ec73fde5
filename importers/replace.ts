// Gives a server of the registry a new connection, for `add --force` and for a change that `import` takes from a tool.
// Its other fields stay: who gets it, its filter, its limits and its overrides.

import { localSecretNames } from '../registry/local/edit.ts';
import { LOGIN_FIELDS } from '../registry/local/patch.ts';
import type { RegistryFiles } from '../registry/local/read.ts';
import type { ServerFields } from '../registry/schema.ts';
import { SecretStore } from '../registry/secret-store.ts';
import { secretNamesOf } from '../registry/secrets.ts';
import { fieldsOf, type Server } from '../registry/server.ts';
import { mergeTables, type Table, withoutEmpty } from '../system/data.ts';
import { authorizationIn } from '../system/http.ts';
import type { Machine, Variables } from '../system/machine.ts';
import type { Paths } from '../system/paths.ts';
import { dotmcpCommand } from '../system/project.ts';
import { toolNamesOf } from './entry.ts';
import { extraKeysOf } from './overrides.ts';
import type { Update } from './plan.ts';
import { hideSecrets, type StoreSecret } from './secrets.ts';

export interface ReplaceContext {
  secrets: SecretStore;
  env: Variables;
  /** The servers that may share a secret with the one that is replaced. Undefined if they are not all known. */
  servers: readonly Server[] | undefined;
  /** The new fields go into the local file. */
  isLocal: boolean;
  /** The secrets that the file on the other side names: the shared registry, or the local file. */
  otherSideSecrets: readonly string[];
}

/** The store for an edit of these files. It gives no new secret a name that any of them uses. */
export const secretStoreFor = (files: RegistryFiles, paths: Paths): SecretStore =>
  new SecretStore(paths, [...sharedSecretNames(files), ...localSecretNames(files)]);

const sharedSecretNames = ({ layers }: RegistryFiles): string[] =>
  layers.flatMap(({ servers }) => servers.flatMap(secretNamesOf));

/** For edits to the shared registry, and to the local file. `isCurrent` says whether the tools follow these files. */
export function replaceContexts(
  files: RegistryFiles,
  secrets: SecretStore,
  env: Variables,
  isCurrent: boolean,
): Record<'shared' | 'local', ReplaceContext> {
  const servers = isCurrent
    ? [...files.layers.flatMap((layer) => layer.servers), ...files.registry.servers]
    : undefined;
  return {
    shared: { secrets, env, servers, isLocal: false, otherSideSecrets: localSecretNames(files) },
    local: { secrets, env, servers, isLocal: true, otherSideSecrets: sharedSecretNames(files) },
  };
}

/**
 * A new secret of the local file is named `SERVER.local.KEY`. Under the plain name, it would be taken for the secret of
 * that name that another machine may add to the shared registry.
 */
export const secretStorer =
  (server: string, { secrets, isLocal }: ReplaceContext, replaceable?: readonly string[]): StoreSecret =>
  (label, secret) =>
    secrets.add(isLocal && !secrets.find(secret, server) ? `${server}.local` : server, label, secret, replaceable);

type Field = keyof ServerFields;

const CONNECTION: Field[] = ['command', 'args', 'env', 'cwd', 'url', 'type', 'headers'];
const CREDENTIALS: Field[] = [...LOGIN_FIELDS];

/** The fields of the old server that cannot stay beside those of `given`. */
function outdatedFields(given: ServerFields, isSameOrigin: boolean): Field[] {
  const hasBearer = given.token || authorizationIn(given.headers) !== undefined;
  const fields: (Field | Field[] | undefined | false | '')[] = [
    CONNECTION,
    // One host's credentials must never go to another.
    !isSameOrigin && CREDENTIALS,
    hasBearer && ['token', 'token_source'],
    (!given.url || Boolean(given.token)) && 'bridge',
    given.work_only && 'profiles',
    given.url && ['lock', 'install_scripts'],
  ];
  return fields.flatMap((each) => each || []);
}

function combine(server: Server, given: ServerFields, isSameOrigin: boolean): ServerFields {
  const old = fieldsOf(server);
  const outdated = Object.fromEntries(outdatedFields(given, isSameOrigin).map((field) => [field, undefined]));
  const kept: ServerFields = { ...old, ...outdated };
  // `oauth_by_tool` also says which tools get the server, and that must outlast it.
  const hadClients = kept.oauth_by_tool ? undefined : old.oauth_by_tool && Object.keys(old.oauth_by_tool);
  // A new `oauth_by_tool` with fewer tools would take the server away from the others.
  const plain = given.oauth_by_tool && Object.fromEntries((hadClients ?? []).map((tool) => [tool, {}]));
  return withoutEmpty({
    ...kept,
    only_tools: hadClients?.filter((tool) => old.only_tools?.includes(tool) ?? true) ?? old.only_tools,
    ...given,
    name: old.name,
    oauth_by_tool: { ...plain, ...kept.oauth_by_tool, ...given.oauth_by_tool },
    overrides: withOverrides(old.overrides, given.overrides),
  });
}

const withOverrides = (old: ServerFields['overrides'], more: ServerFields['overrides']): ServerFields['overrides'] =>
  mergeTables((old ?? {}) as Table, (more ?? {}) as Table) as ServerFields['overrides'];

/** `given` still holds its secrets. Each takes the place of the old server's, so the registry's text for it stays. */
export function withNewConnection(old: Server, given: ServerFields, context: ReplaceContext): ServerFields {
  const { secrets, env, servers } = context;
  const originOf = ({ url = '' }: ServerFields): string => URL.parse(secrets.inline(url))?.origin ?? url;
  const isSameOrigin = originOf(old) === originOf(given);
  const others = servers?.filter(({ name }) => name !== old.name) ?? [];
  const stillUsed = [combine(old, given, isSameOrigin), ...others]
    .flatMap(secretNamesOf)
    .concat(context.otherSideSecrets);
  // Until the next apply, and after an undo, the tools read these files for the old origin.
  const replaceable = isSameOrigin && servers ? secretNamesOf(old).filter((name) => !stillUsed.includes(name)) : [];
  const hidden = hideSecrets(given, secretStorer(old.name, context, replaceable), env);
  return combine(old, hidden, isSameOrigin);
}

/** The connection and login of entries that are to stand for the server in every tool. */
function connectionToTake({ server, members }: Update, taken: ServerFields): ServerFields {
  const fields = [...CONNECTION, ...CREDENTIALS, 'bridge' as const].map((field) => [field, taken[field]]);
  const given: ServerFields = { name: server.name, ...Object.fromEntries(fields), filter: members[0]?.filter };
  if (server.oauth_by_tool || !taken.oauth_by_tool) return withoutEmpty(given);
  // `oauth_by_tool` would take the server away from the other tools.
  return withoutEmpty({ ...given, oauth_by_tool: undefined, oauth: members[0]?.client });
}

/** The server after a change that `import` takes from some tools. Those tools get it from now on. */
export function updatedServer(update: Update, context: ReplaceContext): ServerFields {
  const { server, members, taken } = update;
  const next = taken ? withNewConnection(server, connectionToTake(update, taken), context) : server;
  const tools = toolNamesOf(members);
  const settings = Object.fromEntries(members.map((entry) => [entry.tool.name, extraKeysOf(next, entry)]));
  const blocks = Object.fromEntries(tools.map((tool) => [tool, {}]));
  return withoutEmpty({
    ...next,
    folders: next.folders && [...next.folders, ...(update.folders ?? [])],
    only_tools: next.only_tools && [...new Set([...next.only_tools, ...tools])],
    exclude_tools: next.exclude_tools?.filter((tool) => !tools.includes(tool)),
    oauth_by_tool: next.oauth_by_tool && { ...blocks, ...next.oauth_by_tool },
    overrides: withOverrides(next.overrides, withoutEmpty(settings)),
  });
}

/** What the user may not expect of a replacement: what went with the old connection, and what stayed. */
export function replacementNotes(old: ServerFields, next: ServerFields, machine: Machine): string[] {
  const settingsOf = (server: ServerFields): string[] => [
    ...Object.keys(server.env ?? {}).map((name) => `env.${name}`),
    ...Object.keys(server.headers ?? {}).map((name) => `headers.${name}`),
    ...CREDENTIALS.concat('cwd').filter((field) => server[field]),
  ];
  const gone = settingsOf(old).filter((setting) => !settingsOf(next).includes(setting));
  const changesKind = Boolean(old.url) !== Boolean(next.url);
  return [
    gone.length > 0 && `${old.name} no longer has ${gone.join(', ')}.`,
    changesKind && old.overrides && `${old.name} keeps its "overrides". Check that they suit its new transport.`,
    next.enabled === false &&
      `${old.name} is disabled. \`${dotmcpCommand('enable', machine)} ${old.name}\` switches it on.`,
  ].flatMap((note) => note || []);
}
