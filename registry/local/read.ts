// Reads the local file, which holds one machine's differences, and puts it on top of the shared registry.

import { isMap, isScalar } from 'yaml';
import { type Data, isTable, mergeTables, type Table, tableOf } from '../../system/data.ts';
import { displayPath } from '../../system/messages.ts';
import { nearest } from '../../system/text/suggest.ts';
import { fieldsAt, scalarReaderFor } from '../fields.ts';
import {
  checkNoProblems,
  combineLayers,
  locateProblems,
  missingList,
  type Registry,
  type RegistryLayer,
  repeatedName,
  settingsFrom,
} from '../load.ts';
import type { Problem } from '../rules.ts';
import { type RegistrySchemas, registrySchemas, type ServerFields, type Settings } from '../schema.ts';
import { nameKey, type Server, serversByNameKey } from '../server.ts';
import { validateServer } from '../validate.ts';
import { type FieldPath, type ScalarReader, YamlFile } from '../yaml-file.ts';
import {
  applyPatch,
  isMergedByKey,
  keyNamesOf,
  type Patch,
  patchSets,
  undecidedCredentials,
  valuesInPatch,
} from './patch.ts';

export interface LocalText {
  path: string;
  /** Undefined where there is no such file. */
  text: string | undefined;
}

/** One item of the local file's `mcp_servers`. */
export interface LocalItem {
  name: string;
  location: string;
  patch: Patch;
  /** The server that it changes. Undefined if the shared registry has none of its name. */
  shared: Server | undefined;
  /** The server that this machine gets. Undefined if the item changes a server that is not there. */
  server: Server | undefined;
}

export interface LocalFile extends LocalText {
  /** By `nameKey`, in the order of the file. */
  items: ReadonlyMap<string, LocalItem>;
}

export interface RegistryFiles {
  /** The files of the shared registry. */
  layers: readonly RegistryLayer[];
  local: LocalFile;
  /** All of them together, which is what this machine gets. */
  registry: Registry;
}

interface Reading {
  path: string;
  yaml: YamlFile;
  schemas: RegistrySchemas;
  problems: Problem[];
}

/**
 * Keeps each `null`, which removes a value. A key with nothing after its colon is null to YAML too, but is more often a
 * line that was left unfinished, so it is an error.
 */
function nullKeepingReader({ schemas, problems }: Reading): ScalarReader {
  const readAsShared = scalarReaderFor(schemas.file);
  return (path, typed, spelling) => {
    const key = path.at(-1);
    const asShared = readAsShared(path, typed, spelling);
    const [field, ...inField] = path.slice(path[0] === 'dotmcp' ? 1 : 2);
    if (field === undefined) return typed ?? undefined;
    const hasOwnMeaning = typeof key === 'number' || isTable(asShared) || (field === 'cwd' && spelling === '~');
    if (typed !== null || hasOwnMeaning) return asShared;

    const canRemove = inField.length === 0 || isMergedByKey(field) || field === 'bases' || field === 'overrides';
    if (spelling && canRemove) return null;
    const message = canRemove
      ? `"${key}" has no value. Give it one, write null to remove it, or delete the line to keep the registry's.`
      : `"${key}" has no value. This "${field}" replaces the registry's whole, so give all that it is to hold, or write "${field}: null".`;
    problems.push({ path: [...path], inKey: true, message });
    return undefined;
  };
}

/** A null under a mistyped key would remove nothing and pass unseen, so it is left for the schema to refuse. */
const unknownKeysOf = (table: Table, known: object): Table =>
  Object.fromEntries(Object.entries(table).filter(([key]) => !Object.hasOwn(known, key)));

/** The shared server was valid by itself, so each problem is reported in the local file. */
function blamedOnPatch(problem: Problem, patch: Patch, shared: Server): Problem {
  const [field, key] = problem.path.map(String);
  if (field === undefined || patchSets(patch, [field, key])) {
    const message = `${problem.message} The rest of ${shared.name} is at ${shared.location}, and null here removes a field of it.`;
    return { ...problem, message };
  }
  const cure = isMergedByKey(field) && key ? `${field}: {${key}: null}` : `${field}: null`;
  const message = `${problem.message} ${shared.name} gets "${field}" from ${shared.location}. To remove it here, write "${cure}".`;
  return { path: [], message };
}

function originProblems(shared: Server, patch: Patch): Problem[] {
  const names = keyNamesOf(undecidedCredentials(shared, patch));
  if (names.length === 0) return [];
  const message = `This URL may be on another origin than the one at ${shared.location}, and would be sent that server's ${names.join(', ')}. Set each here: to null, or to the value to send.`;
  return [{ path: ['url'], message }];
}

/** With no server to change, an item is a server of its own if it has a command or URL, and removes nothing. */
const standsAlone = (patch: Patch): boolean =>
  Boolean(patch.command ?? patch.url) && valuesInPatch(patch).every(([, value]) => value !== null);

function problemsWithItem(item: Data, shared: Server | undefined, schemas: RegistrySchemas): Problem[] {
  if (!isTable(item)) return validateServer(item, schemas).problems;
  const { name, ...patch } = item;
  const unknown = unknownKeysOf(patch, fieldsAt(schemas.server));
  const own = validateServer({ ...applyPatch({ name } as ServerFields, patch), ...unknown }, schemas);
  if (!shared && standsAlone(patch)) return [...own.problems, ...own.broken];
  if (!shared || own.problems.length > 0) return own.problems;

  const { file, location, ...fields } = shared;
  const { broken } = validateServer(applyPatch(fields, patch), schemas);
  if (broken.length === 0) return originProblems(shared, patch);
  const ownMessages = new Set(own.broken.filter(({ path }) => path.length > 0).map(({ message }) => message));
  return broken.map((problem) => (ownMessages.has(problem.message) ? problem : blamedOnPatch(problem, patch, shared)));
}

function serverFrom({ name, location, patch, shared }: Omit<LocalItem, 'server'>, file: string): Server | undefined {
  if (!shared && !standsAlone(patch)) return undefined;
  const base = shared
    ? { ...shared, location: `${shared.location} (changed at ${location})` }
    : { name, file, location };
  const hasLocalValues = Object.keys(patch).some((field) => field !== 'enabled') || undefined;
  return { ...applyPatch(base, patch), hasLocalValues };
}

function readList(reading: Reading): Data[] {
  const { yaml, problems } = reading;
  const list = yaml.read('mcp_servers', nullKeepingReader(reading));
  if (Array.isArray(list)) return list;
  const keys = yaml.keys();
  const isBlank = !yaml.root || (isScalar(yaml.root) && yaml.root.value === null);
  // Servers under any other key, or under none, would be ignored.
  const hasNoServers = keys.includes('mcp_servers') || keys.every((key) => key === 'dotmcp');
  if (list !== undefined || !(isBlank || (isMap(yaml.root) && hasNoServers))) problems.push(missingList(yaml, list));
  return [];
}

function readItems(reading: Reading, sharedServers: readonly Server[]): Map<string, LocalItem> {
  const { path, yaml, schemas, problems } = reading;
  const known = serversByNameKey(sharedServers);
  const items = new Map<string, LocalItem>();
  for (const [index, value] of readList(reading).entries()) {
    const at: FieldPath = ['mcp_servers', index];
    const { name, ...patch } = tableOf(value);
    const key = typeof name === 'string' ? nameKey(name) : '';
    const shared = known.get(key);
    const found = problemsWithItem(value, shared, schemas);
    const earlier = items.get(key);
    if (earlier) found.push(repeatedName(String(name), earlier));
    else if (key) {
      const item = { name: String(name), location: yaml.locate(yaml.offsetOf(at)), patch, shared };
      items.set(key, { ...item, server: serverFrom(item, path) });
    }
    for (const problem of found) problems.push({ ...problem, path: [...at, ...problem.path] });
  }
  return items;
}

/** The shared settings with the local ones on top. */
function readSettings(reading: Reading, shared: Settings): Settings {
  const { path, yaml, schemas, problems } = reading;
  const value = yaml.read('dotmcp', nullKeepingReader(reading)) ?? {};
  const given = tableOf(value);
  const toCheck = { ...mergeTables({}, given), ...unknownKeysOf(given, fieldsAt(schemas.settings)) };
  const own = settingsFrom(isTable(value) ? toCheck : value, path, schemas, problems);
  // The first merge does the removals, and the second gives each base its full path.
  return mergeTables(mergeTables(shared as Table, given), own as Table) as Settings;
}

/** Validates the local file, by itself and together with the layers. */
export function withLocalFile(
  layers: readonly RegistryLayer[],
  { path, text }: LocalText,
  toolNames: readonly string[],
): RegistryFiles {
  const shared = combineLayers(layers);
  if (text === undefined) return { layers, local: { path, text, items: new Map() }, registry: shared };
  const yaml = new YamlFile(displayPath(path), text);
  const reading: Reading = { path, yaml, schemas: registrySchemas(toolNames), problems: [] };
  const items = readItems(reading, shared.servers);
  const settings = readSettings(reading, shared.settings);
  checkNoProblems(locateProblems(yaml, reading.problems));
  const servers = serversByNameKey([...shared.servers, ...[...items.values()].flatMap(({ server }) => server ?? [])]);
  return { layers, local: { path, text, items }, registry: { servers: [...servers.values()], settings } };
}

export const localItemFor = ({ local }: RegistryFiles, name: string): LocalItem | undefined =>
  local.items.get(nameKey(name));

/** The server may have been removed on another machine, and that must not stop the commands on this one. */
export function unusedItemWarnings({ local, registry }: RegistryFiles): string[] {
  const unused = [...local.items.values()].filter(({ server }) => !server);
  const names = unused.length > 0 ? registry.servers.map(({ name }) => name) : [];
  return unused.map(({ name, location }) => {
    const meant = nearest(name, names);
    const cure = meant
      ? `Did you mean "${meant}"?`
      : `\`dotmcp remove ${name}\` deletes it. A new server needs "command" or "url", and no null. If the server was renamed, run \`dotmcp rename ${name} NEW\`.`;
    return `${location}: The registry has no server "${name}", so this change to it is ignored. ${cure}`;
  });
}
