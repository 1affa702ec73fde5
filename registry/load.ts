// Reads the registry's files, validates them, and combines them into one list of servers.

import { basename, dirname, resolve } from 'node:path';
import { type Data, mapValues } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import { displayPath } from '../system/messages.ts';
import { readText } from '../system/os/read-file.ts';
import { PROJECT_REGISTRY } from '../system/paths.ts';
import { nearest } from '../system/text/suggest.ts';
import { scalarReaderFor } from './fields.ts';
import type { Problem } from './rules.ts';
import { type RegistrySchemas, registrySchemas, type Settings } from './schema.ts';
import { nameKey, type Server, serversByNameKey } from './server.ts';
import { validateServer, validateSettings } from './validate.ts';
import { YamlFile } from './yaml-file.ts';

export interface RegistryText {
  path: string;
  text: string;
}

export interface Registry {
  servers: Server[];
  /** A path in `bases` is absolute, or starts with `~`. */
  settings: Settings;
}

/** One file of the registry, validated. `--registry` may be given several times. */
export interface RegistryLayer extends RegistryText, Registry {
  yaml: YamlFile;
}

const LIMIT_MEGABYTES = 10;
const MAX_PROBLEMS_SHOWN = 100;

/** Undefined where there is no such file. */
export function readYamlText(path: string): string | undefined {
  try {
    return readText(path, LIMIT_MEGABYTES);
  } catch (cause) {
    throw cause instanceof UserError ? new UserError('invalid-registry', cause.message, { cause }) : cause;
  }
}

export function readRegistryText(path: string): RegistryText {
  const text = readYamlText(path);
  if (text !== undefined) return { path, text };
  if (basename(path) === PROJECT_REGISTRY)
    throw new UserError('usage', `There is no ${displayPath(path)}. Start one with \`dotmcp init --project\`.`);
  throw new UserError(
    'usage',
    `There is no registry at ${displayPath(path)}. Name one with --registry, or start one with \`dotmcp init\`.`,
  );
}

export function missingList(yaml: YamlFile, found: Data | undefined): Problem {
  const typo = found === undefined ? nearest('mcp_servers', yaml.keys()) : undefined;
  const fault = found === undefined ? 'is missing' : 'must be a list of servers, each starting with "- name:"';
  const cure = typo ? `Did you mean it by "${typo}"?` : 'For no servers, write "mcp_servers: []".';
  return { path: [typo ?? 'mcp_servers'], inKey: true, message: `"mcp_servers" ${fault}. ${cure}` };
}

export function repeatedName(name: string, earlier: Pick<Server, 'name' | 'location'>): Problem {
  const how = earlier.name === name ? 'is already used' : `differs only in case, "-" or "_" from "${earlier.name}"`;
  return { path: ['name'], message: `The name "${name}" ${how} at ${earlier.location}.` };
}

function readServers(yaml: YamlFile, file: string, schemas: RegistrySchemas, problems: Problem[]): Server[] {
  const items = yaml.read('mcp_servers', scalarReaderFor(schemas.file));
  if (!Array.isArray(items)) {
    problems.push(missingList(yaml, items));
    return [];
  }
  const servers = new Map<string, Server>();
  for (const [index, item] of items.entries()) {
    const at = ['mcp_servers', index];
    const { valid, ...result } = validateServer(item, schemas);
    const found = [...result.problems, ...result.broken];
    const { name } = valid;
    const earlier = name && servers.get(nameKey(name));
    if (earlier) found.push(repeatedName(name, earlier));
    else if (name) servers.set(nameKey(name), { ...valid, name, file, location: yaml.locate(yaml.offsetOf(at)) });
    for (const problem of found) problems.push({ ...problem, path: [...at, ...problem.path] });
  }
  return [...servers.values()];
}

/** Validates the value of `dotmcp` in `file`. */
export function settingsFrom(value: Data, file: string, schemas: RegistrySchemas, problems: Problem[]): Settings {
  const { problems: found, valid } = validateSettings(value, schemas);
  for (const problem of found) problems.push({ ...problem, path: ['dotmcp', ...problem.path] });
  const fromFile = (path = ''): string => (/^~(\/|$)/.test(path) ? path : resolve(dirname(file), path));
  return { ...valid, bases: mapValues(valid.bases, fromFile) };
}

/** Each problem as `file:line:column: message`, in the order of the file. */
export const locateProblems = (yaml: YamlFile, problems: Problem[]): string[] =>
  problems
    .map(({ path, inKey, message }) => ({ offset: yaml.offsetOf(path, inKey ? 'key' : 'value'), message }))
    .sort((a, b) => a.offset - b.offset)
    .map(({ offset, message }) => `${yaml.locate(offset)}: ${message}`);

/** Reports the lines of `locateProblems` as one error. */
export function checkNoProblems(lines: readonly string[]): void {
  if (lines.length === 0) return;
  const heading = lines.length > 1 ? [`The registry has ${lines.length} problems:`] : [];
  const rest = lines.length > MAX_PROBLEMS_SHOWN ? ['…'] : [];
  throw new UserError('invalid-registry', [...heading, ...lines.slice(0, MAX_PROBLEMS_SHOWN), ...rest].join('\n'));
}

/** Validates each file. One error reports the problems of all of them. */
export function parseLayers(files: readonly RegistryText[], toolNames: readonly string[]): RegistryLayer[] {
  const schemas = registrySchemas(toolNames);
  let lines: string[] = [];
  const layers = files.map(({ path, text }): RegistryLayer => {
    const yaml = new YamlFile(displayPath(path), text);
    const problems: Problem[] = [];
    const servers = readServers(yaml, path, schemas, problems);
    const settings = settingsFrom(yaml.read('dotmcp', scalarReaderFor(schemas.file)) ?? {}, path, schemas, problems);
    lines = lines.concat(locateProblems(yaml, problems));
    return { path, text, yaml, servers, settings };
  });
  checkNoProblems(lines);
  return layers;
}

export const parseLayer = (file: RegistryText, toolNames: readonly string[]): RegistryLayer =>
  parseLayers([file], toolNames)[0] as RegistryLayer;

/** A later layer's server or setting replaces an earlier one's. */
export function combineLayers(layers: readonly Registry[]): Registry {
  let settings: Settings = {};
  for (const layer of layers)
    settings = { ...settings, ...layer.settings, bases: { ...settings.bases, ...layer.settings.bases } };
  return { servers: [...serversByNameKey(layers.flatMap(({ servers }) => servers)).values()], settings };
}

export const parseRegistry = (files: readonly RegistryText[], toolNames: readonly string[]): Registry =>
  combineLayers(parseLayers(files, toolNames));
