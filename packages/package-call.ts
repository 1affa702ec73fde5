// Reads a command such as `npx -y pkg@2 --flag`: which npm packages it fetches, and where the server's arguments start.

import { basename } from 'node:path';
import type { CommandSettings } from '../system/source-list.ts';

export type PackageManager = 'npm' | 'bun' | 'pnpm';

export interface PackageSpec {
  name: string;
  /** A version, a range or a tag. It is empty if the command gives none. */
  range: string;
  /** As the command spells it. */
  text: string;
}

export interface PackageCall {
  manager: PackageManager;
  /** As `dlx` in `pnpm dlx`. It is empty for npx. */
  subcommand: string[];
  specs: PackageSpec[];
  /** The program that follows `--package`. Without it, the package's own program runs. */
  program?: string;
  /** The index in `args` of the server's first argument. */
  argsFrom: number;
  /** npm's settings from the command's flags, by their names in .npmrc. They may hold references. */
  settings: Record<string, string>;
}

/** A command that fetches a package in a way that a lock cannot stand in for. */
export interface Unlockable {
  /** A clause, to follow "NAME is not locked, since". */
  reason: string;
}

/** By program: its manager, and the subcommands that fetch and run a package if it needs one. */
const PROGRAMS = new Map<string, [PackageManager, ...string[]]>([
  ['npx', ['npm']],
  ['npm', ['npm', 'exec', 'x']],
  ['bunx', ['bun']],
  ['bun', ['bun', 'x']],
  ['pnpx', ['pnpm']],
  ['pnpm', ['pnpm', 'dlx']],
]);

/** These change how a package is fetched, and not what runs. */
const HARMLESS_FLAG =
  /^(?:-[yqs]+|--(?:yes|quiet|silent|verbose|offline|prefer-o(?:ff|n)line|ignore-(?:scripts|existing)|no-(?:audit|fund|progress|update-notifier))(?:=true)?)$/;
const SETTING = /^--((?:@[^:]+:)?registry|userconfig|cache|loglevel|reporter|\/\/.+)$/;
const REGISTRY_SPEC = /^((?:@\w[\w.~-]*\/)?\w[\w.~-]*)(?:@((?!\.)[\w.+^~<>=|* -]*))?$/;
const TARBALL = /\.(?:tgz|tar|tar\.gz)$/;
const MENTIONS_A_CALL = /(?:^|[\s/])(?:npx|bunx|pnpx|dlx)(?:\s|$)/;

function parseSpec(text: string): PackageSpec | Unlockable {
  if (/\$[{(]/.test(text)) return { reason: 'its package depends on a reference' };
  const [, name, range = ''] = (!TARBALL.test(text) && REGISTRY_SPEC.exec(text)) || [];
  return name ? { name, range, text } : { reason: 'its package comes from git, a URL, a folder or an alias' };
}

export const isUnlockable = (value: object): value is Unlockable => 'reason' in value;

interface CallWords {
  /** The subcommand if there is one, and then the package or the program. */
  positionals: string[];
  packages: string[];
  settings: Record<string, string>;
  argsFrom: number;
  unknownFlag?: string;
}

/** `npm exec` takes flags from anywhere before `--`. The others stop at the package. */
function splitWords(args: readonly string[], positionalCount: number, takesLaterFlags: boolean): CallWords {
  const words: CallWords = { positionals: [], packages: [], settings: {}, argsFrom: 0 };
  let takesFlags = true;
  let at = 0;
  for (; at < args.length; at++) {
    const word = args[at] as string;
    const isFlag = takesFlags && word.startsWith('-');
    if (words.positionals.length === positionalCount && !(isFlag && takesLaterFlags)) break;
    const [flag = '', ...inline] = word.split('=');
    const value = (): string => (inline.length > 0 ? inline.join('=') : (args[++at] ?? ''));
    const setting = SETTING.exec(flag)?.[1];
    if (!isFlag) words.positionals.push(word);
    else if (word === '--') takesFlags = false;
    else if (flag === '--package' || flag === '-p') words.packages.push(value());
    else if (setting) words.settings[setting] = value();
    else if (!HARMLESS_FLAG.test(word)) words.unknownFlag ??= flag;
  }
  if (takesLaterFlags && takesFlags) words.unknownFlag ??= args.slice(at).find((word) => word.startsWith('-'));
  return { ...words, argsFrom: at };
}

/** Undefined for a server that fetches no npm package. */
export function parsePackageCall(server: Partial<CommandSettings>): PackageCall | Unlockable | undefined {
  const { command = '', args = [] } = server;
  const program = basename(command).replace(/\.(?:cmd|exe)$/, '');
  const [manager, ...subcommands] = PROGRAMS.get(program) ?? [];
  if (!manager) {
    const isWrapped = program !== 'docker' && args.some((word) => MENTIONS_A_CALL.test(word));
    return isWrapped ? { reason: `it is started through ${program}` } : undefined;
  }
  const count = subcommands.length > 0 ? 2 : 1;
  const { positionals, packages, settings, argsFrom, unknownFlag } = splitWords(args, count, program === 'npm');
  if (count === 2 && !subcommands.includes(positionals[0] ?? '')) return undefined;
  if (unknownFlag) return { reason: `it passes ${unknownFlag} to ${program}` };
  const target = positionals[count - 1];
  if (!target) return { reason: 'it names no program to run' };
  if (packages.length > 0 && !/^\w[\w.-]*$/.test(target)) return { reason: 'its program is not a plain name' };

  const specs = (packages.length > 0 ? packages : [target]).map(parseSpec);
  const call = { manager, subcommand: positionals.slice(0, -1), specs: specs as PackageSpec[], argsFrom, settings };
  return specs.find(isUnlockable) ?? (packages.length > 0 ? { ...call, program: target } : call);
}
