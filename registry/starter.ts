// The files that `init` creates: a first registry, its JSON Schema for editors, and chezmoi's hook.

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { sameData } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import type { Machine, Variables } from '../system/machine.ts';
import { displayPath } from '../system/messages.ts';
import { readText } from '../system/os/read-file.ts';
import { writeFileSafely } from '../system/os/write-file.ts';
import { builtJsonSchema, packageFile } from '../system/paths.ts';
import { findSecretsInText } from '../system/secrets/find.ts';
import { parseLayer, readRegistryText } from './load.ts';
import { chezmoiRegistry, chezmoiSource, lockPathOf } from './locate.ts';
import type { Settings } from './schema.ts';

const SCHEMA = 'mcp_servers.schema.json';
const HOOK = 'run_after_dotmcp.sh.tmpl';
const SCHEMA_LINE = /^(\uFEFF?# yaml-language-server: \$schema=)[^\r\n]*/m;

export interface StarterPaths {
  registry: string;
  schema: string;
  /** Only under chezmoi. */
  hook?: string;
}

const readTemplate = (name: string): string => readFileSync(packageFile(`templates/${name}`), 'utf8');

/** chezmoi would read a schema inside .chezmoidata as data. Beside that folder it ignores a name with a leading dot. */
export function starterPathsFor(registry: string): StarterPaths {
  const folder = dirname(registry);
  const isChezmoiData = folder.endsWith('/.chezmoidata');
  return { registry, schema: isChezmoiData ? join(dirname(folder), `.${SCHEMA}`) : join(folder, SCHEMA) };
}

const hookIn = (source: string): string => join(source, '.chezmoiscripts', HOOK);

/** Where the hook of this registry would be. Undefined if the registry is not in chezmoi's source. */
export const hookFor = (registry: string): string | undefined =>
  dirname(registry).endsWith('/.chezmoidata') ? hookIn(dirname(dirname(registry))) : undefined;

export async function chezmoiStarterPaths(machine: Machine): Promise<StarterPaths> {
  const source = await chezmoiSource(machine);
  if (!existsSync(source)) {
    throw new UserError(
      'unreadable-file',
      `chezmoi has no source folder at ${displayPath(source)}. Run \`chezmoi init\` first.`,
    );
  }
  return { ...starterPathsFor(chezmoiRegistry(source)), hook: hookIn(source) };
}

/** A registry's text, with its `yaml-language-server` comment pointing to the schema. */
const withSchemaLine = (text: string, { registry, schema }: StarterPaths): string =>
  text.replace(
    SCHEMA_LINE,
    (_line, lead) => `${lead}${relative(dirname(registry), schema).replace(/^(?!\.\.)/, './')}`,
  );

export const starterRegistry = (paths: StarterPaths): string => withSchemaLine(readTemplate('mcp_servers.yaml'), paths);

export const starterProjectRegistry = (toolNames: readonly string[]): string =>
  readTemplate('dotmcp.yaml').replace('tools: []', `tools: [${toolNames.join(', ')}]`);

/** The text of the registry that is in use, for chezmoi to take over. One that would break or leak there is refused. */
export function movedRegistry(
  [path = '', ...otherLayers]: readonly string[],
  to: StarterPaths,
  toolNames: readonly string[],
  env: Variables,
): string {
  const { text } = readRegistryText(path);
  const basesAt = (at: string): Settings['bases'] => parseLayer({ path: at, text }, toolNames).settings.bases;
  const obstacles = {
    'is one of several layers': otherLayers.length > 0,
    'seems to hold a secret, which should not go into git': findSecretsInText(text, env).length > 0,
    'names its bases by relative paths': !sameData(basesAt(path), basesAt(to.registry)),
  };
  const [obstacle] = Object.entries(obstacles).find(([, applies]) => applies) ?? [];
  if (!obstacle) return withSchemaLine(text, to);
  throw new UserError(
    'usage',
    `${displayPath(path)} ${obstacle}. Move it to ${displayPath(to.registry)} yourself, then run this again.`,
  );
}

/** Gives a registry that has moved the lock of the one that it came from. */
export function copyLock(from: string, to: StarterPaths): void {
  const text = readText(lockPathOf(from));
  if (text !== undefined) writeFileSafely(lockPathOf(to.registry), text);
}

export function writeSchema({ schema }: StarterPaths): void {
  const text = readFileSync(builtJsonSchema(), 'utf8');
  if (readText(schema) !== text) writeFileSafely(schema, text);
}

/** A hook that differs from the template is not overwritten, since the user may have edited it. */
export function installHook(path: string): 'installed' | 'current' | 'different' {
  const [text, wanted] = [readText(path), readTemplate(`chezmoi/${HOOK}`)];
  if (text !== undefined) return text === wanted ? 'current' : 'different';
  writeFileSafely(path, wanted);
  return 'installed';
}
