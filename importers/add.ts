// Works out what `dotmcp add` does to the registry, for servers that come from flags.ts or snippet.ts.

import { TOOL_NAMES } from '../generators/index.ts';
import { fieldChanges } from '../registry/edit/edit-layer.ts';
import { editLayers } from '../registry/edit/save.ts';
import type { RegistryLayer } from '../registry/load.ts';
import { editLocalFile } from '../registry/local/edit.ts';
import { credentialsIn, hasPatchValue, isSameOrigin, keyNamesOf, valuesInPatch } from '../registry/local/patch.ts';
import { type LocalItem, localItemFor, type RegistryFiles } from '../registry/local/read.ts';
import type { ServerFields } from '../registry/schema.ts';
import type { SecretStore } from '../registry/secret-store.ts';
import { isForTool, nameKey, type Server, serversByNameKey } from '../registry/server.ts';
import { problemsWithNewServer } from '../registry/validate.ts';
import { withoutEmpty } from '../system/data.ts';
import { hasCode, UserError } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import { withPortablePaths } from './home-paths.ts';
import { toolsReserving } from './names.ts';
import { isVsCodeInput, placeholdersIn, placeholderWarnings } from './placeholders.ts';
import {
  type ReplaceContext,
  replaceContexts,
  replacementNotes,
  secretStoreFor,
  secretStorer,
  withNewConnection,
} from './replace.ts';
import { hideSecrets } from './secrets.ts';

export interface PreparedAdd {
  edited: RegistryFiles;
  /** Each server, the file that it went to, and whether the registry had its name. */
  added: { name: string; file: string; replaces: boolean }[];
  secrets: SecretStore;
  notes: string[];
  warnings: string[];
}

export interface AddRules {
  /** Without it, a name that the registry has is an error. */
  mayReplace: boolean;
  /** The registry is the one that the tools are written from. */
  isCurrent: boolean;
  /** The servers are for this machine alone. */
  isLocal: boolean;
}

function checkHasNoInput(server: ServerFields): void {
  const input = placeholdersIn(server).find(isVsCodeInput);
  if (!input) return;
  const variable = `\${${input.text.slice('${input:'.length, -1).replace(/\W/g, '_').toUpperCase()}}`;
  const [field, name] = input.field.split(/\.(.*)/);
  const flag = { env: `, or set ${name} with --env`, headers: `, or set ${name} with --header` }[field ?? ''];
  throw new UserError(
    'usage',
    `Cannot add ${server.name}: only VS Code asks for ${input.text}. Replace it with its value or with ${variable}${flag ?? ''}.`,
  );
}

function checkValid(server: ServerFields): void {
  const problems = problemsWithNewServer(server, TOOL_NAMES);
  if (problems.length > 0) throw new UserError('usage', `Cannot add the server. ${problems.join(' ')}`);
}

/** The server without its secrets. `old` is the one of that name in the registry. */
function withSecretsStored(given: ServerFields, old: Server | undefined, context: ReplaceContext): ServerFields {
  try {
    if (old) return withNewConnection(old, given, context);
    return hideSecrets(given, secretStorer(given.name, context), context.env);
  } catch (cause) {
    if (!hasCode(cause, 'not-importable')) throw cause;
    const message = `Cannot add ${given.name}: ${cause.message}. Put a '\${VARIABLE}' in its place.`;
    throw new UserError('usage', message, { cause });
  }
}

function keptFromReservingTools(server: ServerFields, notes: string[]): ServerFields {
  const barred = toolsReserving(server.name).filter(({ name }) => isForTool(server, name));
  for (const { title } of barred)
    notes.push(`${title} reserves the name "${server.name}", so it does not get the server.`);
  return withoutEmpty({
    ...server,
    exclude_tools: [...(server.exclude_tools ?? []), ...barred.map(({ name }) => name)],
  });
}

/** A key that the local file holds for one origin must not follow the shared server to another. */
function checkLocalCredentials(item: LocalItem | undefined, { name, url }: ServerFields): void {
  if (!item || !url || item.patch.url !== undefined) return;
  const names = keyNamesOf(credentialsIn(item.patch));
  if (names.length === 0 || (item.shared?.url && isSameOrigin(item.shared.url, url))) return;
  throw new UserError(
    'usage',
    `${item.location} gives ${name} its own ${names.join(', ')}, which would be sent to the new URL. Take that out first, or change this machine alone with --force --local.`,
  );
}

function overriddenWarning(item: LocalItem | undefined, next: ServerFields): string[] {
  const names = keyNamesOf(valuesInPatch(item?.patch ?? {}).filter((value) => !hasPatchValue(next, value)));
  if (!item || names.length === 0) return [];
  return [`On this machine, ${item.location} overrides ${names.join(', ')} of ${next.name}.`];
}

/** It writes nothing. */
export function prepareAdd(
  given: readonly ServerFields[],
  files: RegistryFiles,
  machine: Machine,
  rules: AddRules,
): PreparedAdd {
  const { home, env, paths } = machine;
  if (new Set(given.map(({ name }) => nameKey(name))).size < given.length)
    throw new UserError('usage', 'Two servers of the snippet would get one name. Add them one at a time.');
  const inRegistry = serversByNameKey(files.registry.servers);
  const secrets = secretStoreFor(files, paths);
  const contexts = replaceContexts(files, secrets, env, rules.isCurrent);
  const [notes, warnings]: [string[], string[]] = [[], []];

  const changes = given.map((server) => {
    checkValid(server);
    checkHasNoInput(server);
    const [current, item] = [inRegistry.get(nameKey(server.name)), localItemFor(files, server.name)];
    const isLocal = rules.isLocal || current?.file === files.local.path;
    const taken = current ?? (isLocal ? item : undefined);
    if (taken && !rules.mayReplace) {
      const { location, name } = taken;
      throw new UserError('usage', `${location} already has ${name}. Choose another name, or replace it with --force.`);
    }
    // An edit of the shared registry starts from the shared server, so that no local value gets into it.
    const old = isLocal ? current : (item?.shared ?? current);
    const hidden = withSecretsStored(withPortablePaths(server, home), old, isLocal ? contexts.local : contexts.shared);
    const next = keptFromReservingTools(hidden, notes);
    if (old) notes.push(...replacementNotes(old, next, machine));
    if (!isLocal) {
      checkLocalCredentials(item, next);
      warnings.push(...overriddenWarning(item, next));
    }
    warnings.push(...placeholderWarnings(next, machine));
    return { old, next, isLocal };
  });

  const shared = changes.filter(({ isLocal }) => !isLocal);
  // A server of the same name in an earlier layer stays there, and the new one overrides it.
  const withShared = editLayers(files, TOOL_NAMES, ({ path }, isLast) => ({
    add: shared.flatMap(({ old, next }) => (isLast && old?.file !== path ? next : [])),
    set: new Map(
      shared.flatMap(({ old, next }) => (isLast && old?.file === path ? [[old.name, fieldChanges(old, next)]] : [])),
    ),
  }));
  const want = changes.flatMap(({ next, isLocal }) => (isLocal ? next : []));
  const edited = editLocalFile(withShared, { want }, TOOL_NAMES, paths);
  const lastLayer = files.layers.at(-1) as RegistryLayer;
  const added = changes.map(({ old, next, isLocal }) => ({
    name: next.name,
    file: isLocal ? files.local.path : lastLayer.path,
    replaces: old !== undefined,
  }));
  return { edited, added, secrets, notes, warnings };
}
