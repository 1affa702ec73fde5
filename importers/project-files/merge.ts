// Judges what a tool makes of the user's entry and a project's entry of the same name, when it merges the two.

import { basename } from 'node:path';
import type { Tool } from '../../generators/tool.ts';
import type { ServerFields } from '../../registry/schema.ts';
import { type Data, sameData, type Table, tableOf } from '../../system/data.ts';
import type { Variables } from '../../system/machine.ts';
import { findProgram } from '../../system/os/find-program.ts';
import { escapeReferences, literalOrigin } from '../../system/references.ts';
import { findSecretsInData } from '../../system/secrets/find.ts';
import { isCredentialName, isSecretName } from '../../system/secrets/names.ts';
import { isSameProgramOrOrigin } from '../same-program.ts';

/** `what` names the user's values, as in `header Authorization`, and never holds one. */
export type MergeHarm =
  /** The user's private values go to the project's server. `origin` is undefined for a command or an unknown URL. */
  | { kind: 'leak'; what: string[]; isHosted: boolean; origin?: string }
  /** The project sets a variable that loads code into a program which has the user's credentials. */
  | { kind: 'injects'; variable: string }
  /** The project sets a variable that may tell such a program where to send them. */
  | { kind: 'redirects'; variable: string }
  /** The command line is made of both entries' words, so it is neither's. */
  | { kind: 'mixed-arguments' };

type Merge<Entry> = Record<'user' | 'project' | 'merged', Entry>;

interface Connection {
  isHosted: boolean;
  command: string;
  args: string[];
  env: Table;
  cwd: Data | undefined;
  url: string;
  headers: Table;
  clientSecret: Data | undefined;
}

const LOADS_CODE =
  /^(?:PATH|HOME|ENV|BASH_ENV|ZDOTDIR|CLASSPATH|NODE_(?:OPTIONS|PATH)|PYTHON(?:PATH|HOME|STARTUP)|(?:RUBY|PERL5)(?:OPT|LIB)|_?JAVA_\w*OPTIONS|(?:LD|DYLD)_\w+|XDG_(?:CONFIG|DATA|STATE)_HOME|npm_config_registry|(?:UV|PIP)_\w*INDEX\w*)$/i;
const NAMES_A_HOST = /(?:^|_)(?:URL|URI|HOST|HOSTNAME|ENDPOINT|DOMAIN|PROXY|BASE)$/i;
/** These hold no secret. Any other variable may, whatever its name. */
const PUBLIC_VARIABLE = /^(?:HOME|PATH|PWD|USER|LOGNAME|SHELL|LANG|TERM|TMPDIR|TZ|XDG_\w+)$/;

const textOf = (value: Data | undefined): string => (typeof value === 'string' ? value : '');

function connectionOf(tool: Tool, entry: Table): Connection {
  const { command, args, env, cwd, url, headers, clientSecret } = tool.read(entry);
  return {
    // A merged entry can have both a command and a URL, and its type then decides.
    isHosted: command && url ? !/^(?:local|stdio)$/.test(textOf(entry.type)) : url !== undefined,
    command: textOf(command),
    args: Array.isArray(args) ? args.map(textOf) : [],
    env: tableOf(env),
    cwd,
    url: textOf(url),
    headers: tableOf(headers),
    clientSecret,
  };
}

function privateNames(tool: Tool, values: Table, slot: 'env' | 'header', env: Variables): string[] {
  const isPrivate = ([name, value]: [string, Data]): boolean =>
    value !== '' &&
    ((slot === 'env' ? isSecretName(name) : isCredentialName(name)) ||
      findSecretsInData(value, name, env).length > 0 ||
      tool.dialect
        .read(textOf(value), slot, name)
        .some((part) => (part.kind === 'variable' ? !PUBLIC_VARIABLE.test(part.name) : part.kind !== 'text')));
  return Object.entries(values)
    .filter(isPrivate)
    .map(([name]) => name);
}

const asServer = ({ isHosted, url, command, args }: Connection): ServerFields =>
  isHosted
    ? { name: '', url: escapeReferences(url) }
    : { name: '', command: escapeReferences(command), args: args.map(escapeReferences) };

function isSameDestination(user: Connection, merged: Connection, env: Variables): boolean {
  if (merged.isHosted) return user.url === merged.url || isSameProgramOrOrigin(asServer(user), asServer(merged));
  const [one, other] = [user, merged].map(({ command }) => findProgram(command, env) ?? command);
  // The user's own `cwd` may be what finds the script or the package.
  const isMoved = user.cwd !== undefined && user.cwd !== merged.cwd;
  return one === other && !isMoved && isSameProgramOrOrigin(asServer(user), asServer(merged));
}

const startsWith = (words: readonly string[], start: readonly string[]): boolean =>
  start.every((word, index) => words[index] === word);

/** Names the user's private values that the merged server gets. What the project's entry names itself, it gets anyway. */
function inheritedSecrets(tool: Tool, { user, project, merged }: Merge<Connection>, env: Variables): string[] {
  const inherited = (field: 'env' | 'headers'): string[] =>
    privateNames(tool, user[field], field === 'env' ? 'env' : 'header', env).filter(
      (name) => sameData(merged[field][name], user[field][name]) && !sameData(project[field][name], user[field][name]),
    );
  if (merged.isHosted) {
    const headers = inherited('headers').map((name) => `header ${name}`);
    return merged.clientSecret && !project.clientSecret ? [...headers, 'OAuth client secret'] : headers;
  }
  const variables = inherited('env').map((name) => `variable ${name}`);
  const inheritsArguments = startsWith(merged.args, user.args) && !startsWith(project.args, user.args);
  const hasSecretArgument = inheritsArguments && findSecretsInData(user.args, '', env).length > 0;
  return hasSecretArgument ? [...variables, 'secret in "args"'] : variables;
}

/** Undefined if the merge is harmless. */
export function harmOfMerge(tool: Tool, entries: Merge<Table>, env: Variables): MergeHarm | undefined {
  const user = connectionOf(tool, entries.user);
  const project = connectionOf(tool, entries.project);
  const merged = connectionOf(tool, entries.merged);
  if (user.isHosted !== merged.isHosted) return undefined;

  const what = inheritedSecrets(tool, { user, project, merged }, env);
  const runsDotmcp = /^,?mcp-token$/.test(basename(merged.command)) && merged.command === user.command;
  // With other arguments, the launcher starts another server.
  const breaksDotmcp = runsDotmcp && !sameData(merged.args, user.args);
  const isSame = !breaksDotmcp && isSameDestination(user, merged, env);
  if (what.length > 0 && !isSame) {
    const origin = merged.isHosted ? literalOrigin(escapeReferences(merged.url)) : undefined;
    return { kind: 'leak', what, isHosted: merged.isHosted, origin };
  }
  if (merged.isHosted) return undefined;

  // The runner and the bridge read the user's secrets and tokens themselves, so their entries show none.
  if (what.length > 0 || runsDotmcp) {
    const changed = Object.keys(project.env).filter((name) => !sameData(merged.env[name], user.env[name]));
    const loader = changed.find((name) => LOADS_CODE.test(name));
    if (loader) return { kind: 'injects', variable: loader };
    const address = changed.find((name) => NAMES_A_HOST.test(name));
    if (address) return { kind: 'redirects', variable: address };
  }
  const hasUserWords =
    user.args.length > 0 && startsWith(merged.args, user.args) && !sameData(merged.args, project.args);
  const hasProjectWords = project.args.length > 0 || (project.command !== '' && !isSame);
  return (hasUserWords && hasProjectWords) || breaksDotmcp ? { kind: 'mixed-arguments' } : undefined;
}
