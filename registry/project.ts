// What a repository's dotmcp.yaml may not hold. Its entries are committed, and must work for a teammate who has no
// dotmcp. The file comes with the clone, so nothing in it may make dotmcp run a command or read another file.

import { isTable } from '../system/data.ts';
import type { Paths } from '../system/paths.ts';
import { asPattern } from '../system/text/words.ts';
import { checkNoProblems, locateProblems, type RegistryLayer } from './load.ts';
import type { Problem } from './rules.ts';
import type { ServerFields, Settings } from './schema.ts';
import { type ServerValue, typedSecretsOf, valuesOf } from './secrets.ts';

type Checkout = Pick<Paths, 'home' | 'project'>;

const needs = (program: string): string =>
  `needs dotmcp's ${program}, which a teammate may not have. Remove it, or keep the server in your own registry`;
const BY_PERSON = 'differs from one person to the next. Remove it, or keep the server in your own registry';

/** Each with the end of a sentence that starts with its name. */
const REFUSED_FIELDS: Partial<Record<keyof ServerFields, string>> = {
  token: `needs dotmcp's bridge, which a teammate may not have. Send the header "Authorization: Bearer \${TOKEN}" instead`,
  bridge: needs('bridge'),
  token_source: needs('bridge'),
  lazy: needs('runner'),
  debug: needs('runner'),
  install_scripts: needs('runner'),
  folders: BY_PERSON,
  profiles: BY_PERSON,
  work_only: BY_PERSON,
};

const REFUSED_SETTINGS: (keyof Settings)[] = ['bases', 'bridge_command'];

/** A home folder, by its short forms or its usual places. */
const HOME_PATH = /(?<!\$)\$\{HOME(?::-|\})|(?:^|=|^file:\/\/)(?:~(?:\/|$)|\/(?:home|Users)\/[^/]|[A-Z]:\\Users\\)/;

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) || isTable(value) ? Object.values(value).flatMap(stringsIn) : [];
}

/** Such as `env.API_KEY`, or `args`. */
export const placeOf = ({ path: [field, key] }: ServerValue): string =>
  typeof key === 'string' ? `${field}.${key}` : field;

function valueProblem(server: ServerFields, value: ServerValue): string | undefined {
  const [field, key] = value.path;
  const has = (kind: string): boolean => value.parts.some((part) => part.kind === kind);
  const cure = `Write \${${field === 'env' ? key : 'VARIABLE'}} in its place, and have each person export that variable`;
  if (has('secret') || typedSecretsOf(server).includes(value))
    return `holds a secret, and a project's files are committed. ${cure}`;
  return has('command') ? `holds a $(command), which is never run for a project. ${cure}` : undefined;
}

/** Whether a word starts with this folder. One such as `/app` or `/root` is more likely to be inside a container. */
const namesFolder = (text: string, folder: string): boolean =>
  folder.lastIndexOf('/') > 0 && new RegExp(`(?:^|[=\\s])${asPattern(folder)}(?:$|[/:\\s])`).test(text);

/** The first reason for which a server cannot be a project's, without a full stop. */
export function projectProblemOf(server: ServerFields, { home, project = '' }: Checkout): Problem | undefined {
  for (const value of valuesOf(server)) {
    const problem = value.path[0] !== 'token' && valueProblem(server, value);
    if (problem) return { path: value.path as Problem['path'], message: `"${placeOf(value)}" ${problem}` };
  }
  for (const [field, why] of Object.entries(REFUSED_FIELDS)) {
    if (server[field as keyof ServerFields]) return { path: [field], inKey: true, message: `"${field}" ${why}` };
  }
  const isMachinePath = (text: string): boolean =>
    HOME_PATH.test(text) || [home, project].some((folder) => namesFolder(text, folder));
  const field = (['command', 'args', 'env', 'cwd', 'url', 'headers', 'overrides'] as const).find((each) =>
    stringsIn(server[each]).some(isMachinePath),
  );
  const message = `"${field}" holds a path of one machine. Use a program on PATH, a path from the repository's root, or a \${VARIABLE}`;
  return field && { path: [field], message };
}

function settingsProblems({ settings, yaml }: RegistryLayer, toolNames: readonly string[]): Problem[] {
  const given = REFUSED_SETTINGS.filter((name) => Object.keys(settings[name] ?? {}).length > 0);
  const problems = given.map(
    (name): Problem => ({
      path: ['dotmcp', name],
      inKey: true,
      message: `"dotmcp.${name}" is for your own registry only. Remove it.`,
    }),
  );
  if (!settings.tools?.length) {
    const message = 'A project must list its tools, as in "dotmcp: { tools: [claude, codex] }".';
    problems.push({ path: [yaml.keys().includes('dotmcp') ? 'dotmcp' : 'mcp_servers'], inKey: true, message });
  }
  for (const [index, name] of settings.tools?.entries() ?? []) {
    if (toolNames.includes(name)) continue;
    problems.push({ path: ['dotmcp', 'tools', index], message: `${name} reads no project file. Remove it.` });
  }
  return problems;
}

/** `toolNames` are the tools that read a project's files. */
export function checkProjectRegistry(layer: RegistryLayer, toolNames: readonly string[], checkout: Checkout): void {
  const inServers = layer.servers.flatMap((server, index): Problem[] => {
    const problem = projectProblemOf(server, checkout);
    if (!problem) return [];
    return [
      { ...problem, path: ['mcp_servers', index, ...problem.path], message: `${server.name}: ${problem.message}.` },
    ];
  });
  checkNoProblems(locateProblems(layer.yaml, [...settingsProblems(layer, toolNames), ...inServers]));
}
