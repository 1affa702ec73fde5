// Reads one entry in the registry's terms, and checks that it would still work after moving there.

import { TOOL_NAMES } from '../generators/index.ts';
import type { RawEntrySpec } from '../generators/tool.ts';
import { projectProblemOf } from '../registry/project.ts';
import { problemsWithNewServer } from '../registry/validate.ts';
import { variablesInScriptOf } from '../system/command-line.ts';
import { type Data, dataKey, isTable, sameData, type Table, tableOf, withoutEmpty } from '../system/data.ts';
import { toUserError } from '../system/errors.ts';
import type { Variables } from '../system/machine.ts';
import { findSecretsInValue } from '../system/secrets/find.ts';
import { isCredentialName } from '../system/secrets/names.ts';
import {
  type Connection,
  connectionOf,
  notImportable,
  oauthFieldsOf,
  passesThrough,
  withoutVariables,
} from './connection.ts';
import type { ImportContext, ParsedEntry, RawEntry, SkippedEntry, Unwrapped } from './entry.ts';
import { withPortablePaths } from './home-paths.ts';
import { unwrapMcpRemote } from './mcp-remote.ts';
import { hasLiteralSecret } from './oauth.ts';
import { extraKeysOf } from './overrides.ts';
import { checkHasNoSecret, hideSecrets } from './secrets.ts';
import { unwrapOurs } from './unwrap.ts';

/** dotmcp forwards the variables that a shell's script mentions by itself, so the registry need not list them. */
function withoutForwarding(connection: Connection): Connection {
  const inScript = variablesInScriptOf(connection);
  const isForwarded = (name: string, value: string): boolean => passesThrough(name, value) && inScript.includes(name);
  return { ...connection, env: withoutVariables(connection.env, isForwarded) };
}

/** The bridge takes the place of mcp-remote, except in a project, which has no bridge. */
const unwrapCommand = (connection: Connection, context: ImportContext): Unwrapped =>
  unwrapOurs(connection, context) ??
  (context.project ? undefined : unwrapMcpRemote(connection)) ?? {
    connection: withoutForwarding(connection),
    client: {},
  };

/** The folders in which VS Code and its forks keep an extension's files. Their names change with its version. */
const EXTENSION_FOLDER = /\/User\/globalStorage\/|\/\.(vscode|cursor|windsurf|antigravity)[\w-]*\/extensions\//;

function whyExtensionOwns({ command, args }: RawEntrySpec): string | undefined {
  const [program, script] = [command, args].flat();
  const isInExtension = [program, script].some((word) => EXTENSION_FOLDER.test(String(word)));
  return isInExtension ? "it is part of an editor's extension, which writes it for itself" : undefined;
}

export function parseEntry(raw: RawEntry, context: ImportContext): ParsedEntry {
  const { tool, layout, value } = raw;
  if (!isTable(value)) throw notImportable('it is not an object');
  if (raw.isSplit) throw notImportable('it is there twice, with different settings');
  if (value.envFile && !raw.isOurs) throw notImportable('it has an envFile, which other tools do not read');
  const spec = layout.read(value);
  const obstacle = raw.isOurs ? undefined : (tool.whyNotPortable?.(value) ?? whyExtensionOwns(spec));
  if (obstacle) throw notImportable(obstacle);
  const connection = connectionOf(tool, spec, context.env);
  const unwrapped = connection.url
    ? { connection, client: oauthFieldsOf(tool.dialect, spec) }
    : unwrapCommand(connection, context);
  const { home } = context;
  return { ...raw, value, spec, home, ...unwrapped, connection: withPortablePaths(unwrapped.connection, home) };
}

/** The registry has no dates, and refuses the key `__proto__`. */
const fitsRegistry = (value: Data): boolean =>
  !(value instanceof Date) &&
  (typeof value !== 'object' ||
    Object.entries(value ?? {}).every(([key, inner]) => key !== '__proto__' && fitsRegistry(inner)));

/** Throws if the registry would refuse the server. Returns whether it has secrets that the import will move out. */
function checkServer({ connection, client }: ParsedEntry, env: Variables): boolean {
  const server = withoutEmpty({ name: 'any', ...connection, oauth: client });
  const [problem] = problemsWithNewServer(server, TOOL_NAMES);
  if (problem) throw notImportable(`the registry would refuse it: ${problem.replace(/\.$/, '')}`);
  return !sameData(
    hideSecrets(server, () => 'file', env),
    server,
  );
}

/** Variables that were added to a runner or bridge entry by hand become `overrides`, which cannot refer to a secret. */
function checkAddedVariables({ env: added, environment }: Table, env: Variables): void {
  for (const [name, value] of Object.entries(tableOf(added ?? environment))) {
    if (findSecretsInValue(String(value), name, env).length === 0) continue;
    throw notImportable(
      `${name} was added to it by hand, and holds a secret. To move it, run \`dotmcp secret set NAME\`, give the server in the registry that variable as \${secret:NAME}, and run \`dotmcp enable SERVER --in TOOL\``,
    );
  }
}

function checkImportable(entry: ParsedEntry, hasSecrets: boolean, env: Variables): void {
  const { connection, client, bridge } = entry;
  const extraKeys = extraKeysOf({}, entry);
  if (entry.runsOurs) checkAddedVariables(extraKeys, env);
  checkHasNoSecret(extraKeys, env);

  // A secret becomes a `${secret:NAME}`, and for a hosted server only the bridge can read one.
  const movesToBridge = hasSecrets && connection.url && !bridge;
  if (!movesToBridge) return;
  const ignored = Object.keys(extraKeys).find((key) => isCredentialName(key) || /header/i.test(key));
  if (ignored)
    throw notImportable(
      `only the bridge can read its secret from a file, and the bridge would ignore its "${ignored}"`,
    );
  if (client.ideClientId && (!client.clientId || hasLiteralSecret(client)))
    throw notImportable(
      "only the bridge can read its secret from a file, and the bridge cannot log in as the IDE's client",
    );
}

/** A key stays in the entry that has it: it must not get into dotmcp.yaml, and may have no other copy. */
function checkSuitsProject(entry: ParsedEntry, context: ImportContext): void {
  if (entry.runsOurs) throw notImportable('it runs dotmcp, which a teammate may not have');
  const overrides = { [entry.tool.name]: extraKeysOf({}, entry) };
  const server = withoutEmpty({ name: 'any', ...entry.connection, oauth: entry.client });
  const problem = projectProblemOf({ ...hideSecrets(server, () => 'file', context.env), overrides }, context);
  if (problem) throw notImportable(`its ${problem.message}`);
}

/** A function that parses and checks an entry. One that cannot be imported comes back with the reason. */
export function entryParser(context: ImportContext): (raw: RawEntry) => ParsedEntry | SkippedEntry {
  // Most tools have the same connection for a server, and looking for its secrets is the slow part.
  const hasSecrets = new Map<string, boolean>();
  return (raw) => {
    try {
      const entry = parseEntry(raw, context);
      if (!fitsRegistry(entry.value))
        throw notImportable('it holds a date or a "__proto__" key, which the registry cannot store');
      const key = dataKey([entry.connection, entry.client]);
      if (!hasSecrets.has(key)) hasSecrets.set(key, checkServer(entry, context.env));
      if (context.project) checkSuitsProject(entry, context);
      checkImportable(entry, hasSecrets.get(key) === true, context.env);
      return entry;
    } catch (error) {
      return { ...raw, error: toUserError(error) };
    }
  };
}
