// A dialect is what one tool does to the strings in its config: how it spells a variable, and which plain text it
// would change. For example, a server in the registry has `env: { REGION: "eu-${ZONE}" }`:
//
//   Claude Code gets  "eu-${ZONE}"
//   Cursor gets       "eu-${env:ZONE}"
//   Codex has no way to say it, so `write` returns undefined, and the server starts through the runner.
//
// `read` goes the other way for `import`: Cursor's "eu-${env:ZONE}" becomes the text `eu-` and the variable ZONE.
// Each file in tools/ builds its dialect from the pieces here, and cites the sources for it.

import { literal, type ValuePart } from '../system/references.ts';
import { isSecretName } from '../system/secrets/names.ts';

/** Where in an entry a string stands. `secret` is the OAuth client secret. */
export type ValueSlot = 'command' | 'arg' | 'cwd' | 'env' | 'url' | 'header' | 'secret';

/** In each method, `key` is the name of the variable or header that the value belongs to. */
export interface Dialect {
  /** The string to put in the tool's config, or undefined if the tool cannot deliver the value unchanged. */
  write(value: readonly ValuePart[], slot: ValueSlot, key?: string): string | undefined;
  /** What a string in the tool's config means to the tool. */
  read(text: string, slot: ValueSlot, key?: string): ValuePart[];
  /** Matches a reference that only this tool can resolve, such as `${workspaceFolder}`. */
  ownReference?: RegExp;
}

/** Spells a reference to a variable, or returns undefined if the tool would not resolve it correctly. */
type ReferenceWriter = (
  name: string,
  fallback: string | undefined,
  slot: ValueSlot,
  key?: string,
) => string | undefined;

/** Reads a string that has a special meaning as a whole, or returns undefined for any other string. */
type ShortFormReader = (text: string, slot: ValueSlot, key?: string) => ValuePart[] | undefined;

interface DialectRules {
  /** The slots in which the tool expands variables. */
  expandsIn: readonly ValueSlot[];
  writeReference: ReferenceWriter;
  /** Matches the tool's references. `readPattern` describes its groups. */
  referencePattern: RegExp;
  /** Tried before `referencePattern`, for forms that dotmcp never writes, such as `!command`. */
  readShortForm?: ShortFormReader;
  ownReference?: RegExp;
  /** Whether the tool would change this plain text before the server gets it. */
  wouldRewrite(text: string, slot: ValueSlot, key?: string): boolean;
}

/**
 * Splits `text` into plain text and references. Each match of `pattern` sets one of these groups:
 * - `name`, a variable, perhaps with a `fallback`. `bare` is a second name for it, since a pattern cannot repeat one.
 * - `file`, the path of a file whose content is the value.
 * - `command`, a command whose output is the value.
 * - `escaped`, the plain text that an escape stands for.
 */
export function readPattern(text: string, pattern: RegExp): ValuePart[] {
  const parts: ValuePart[] = [];
  let plain = '';
  let from = 0;
  for (const match of text.matchAll(pattern)) {
    const { name, bare, fallback, escaped, file, command = file && `cat ${file}` } = match.groups ?? {};
    plain += text.slice(from, match.index) + (escaped ?? '');
    from = match.index + match[0].length;
    if (escaped) continue;
    const reference: ValuePart = command
      ? { kind: 'command', command }
      : { kind: 'variable', name: name ?? bare ?? '', fallback };
    parts.push(...literal(plain), reference);
    plain = '';
  }
  return [...parts, ...literal(plain + text.slice(from))];
}

export function defineDialect(rules: DialectRules): Dialect {
  const { expandsIn, writeReference, referencePattern, readShortForm, ownReference, wouldRewrite } = rules;
  function writePart(part: ValuePart, slot: ValueSlot, key?: string): string | undefined {
    if (part.kind === 'text') return wouldRewrite(part.text, slot, key) ? undefined : part.text;
    if (part.kind !== 'variable' || !expandsIn.includes(slot)) return undefined;
    if (wouldRewrite(part.fallback ?? '', slot, key)) return undefined;
    return writeReference(part.name, part.fallback, slot, key);
  }
  // No program or folder has `${HOME}` in its name, so there a reference is meant even if it is not known to work.
  const readsIn = (slot: ValueSlot): boolean =>
    expandsIn.includes(slot) || (expandsIn.length > 0 && (slot === 'command' || slot === 'cwd'));
  return {
    write(value, slot, key) {
      const pieces = value.map((part) => writePart(part, slot, key));
      return pieces.includes(undefined) ? undefined : pieces.join('');
    },
    read: (text, slot, key) =>
      readShortForm?.(text, slot, key) ?? (readsIn(slot) ? readPattern(text, referencePattern) : literal(text)),
    ownReference,
  };
}

export const EVERY_SLOT: readonly ValueSlot[] = ['command', 'arg', 'cwd', 'env', 'url', 'header', 'secret'];

export const isEnvOrHeader = (slot: ValueSlot): boolean => slot === 'env' || slot === 'header';

// The shell's syntax for a variable, which most tools borrow in part.

/** `${VAR}` and `${VAR:-default}`. */
export const BRACED_REFERENCE = /\$\{(?<name>[A-Za-z_]\w*)(?::-(?<fallback>[^}]*))?\}/g;

/**
 * `$VAR`, if it is in capitals or is the whole value. A tool leaves the name of an unset variable as it is written, so
 * the `$word` in `pa$word` is text.
 */
const BARE_REFERENCE = /\$(?<bare>[A-Z_][A-Z\d_]*(?!\w)|(?<=^\$)[A-Za-z_]\w*$)/;

export const BRACED_OR_BARE_REFERENCE = new RegExp(`${BRACED_REFERENCE.source}|${BARE_REFERENCE.source}`, 'g');

/** `${VAR}` and `${VAR:-default}`, each also with VS Code's `env:` before the name. */
export const BRACED_OR_ENV_REFERENCE = /\$\{(?:env:)?(?<name>[A-Za-z_]\w*)(?::-(?<fallback>[^}]*))?\}/g;

/** `${env:VAR}` alone. */
export const ENV_REFERENCE = /\$\{env:(?<name>[A-Za-z_]\w*)\}/g;

/** For a tool that has `${VAR}`, and no syntax for a default. */
export const writeWithoutDefault: ReferenceWriter = (name, fallback) =>
  fallback === undefined ? `\${${name}}` : undefined;

/** For a tool that has `${VAR:-default}`. A default in a URL is unverified in every tool, so none is written there. */
export const writeWithDefault: ReferenceWriter = (name, fallback, slot) => {
  if (fallback === undefined) return `\${${name}}`;
  return slot === 'url' ? undefined : `\${${name}:-${fallback}}`;
};

/**
 * For a tool that uses the default only when the variable is unset. The registry also uses it when the variable is
 * empty, so the two agree only if the default is empty too.
 */
export const writeWithEmptyDefaultOnly: ReferenceWriter = (name, fallback, slot) =>
  fallback ? undefined : writeWithDefault(name, fallback, slot);

// Dialects that several tools share.

/** For a tool that has no references. It passes every string as it is, except those that `wouldRewrite` picks out. */
export const plainTextDialect = (wouldRewrite: DialectRules['wouldRewrite'] = () => false): Dialect =>
  defineDialect({ expandsIn: [], writeReference: () => undefined, referencePattern: BRACED_REFERENCE, wouldRewrite });

/**
 * For VS Code and its forks. They spell a variable `${env:VAR}`, and may give any other `${…}` a meaning of their own.
 */
export function vscodeStyleDialect(expandsIn: readonly ValueSlot[], referencePattern = ENV_REFERENCE): Dialect {
  const dialect = defineDialect({
    expandsIn,
    writeReference: (name, fallback, slot) => writeWithoutDefault(`env:${name}`, fallback, slot),
    referencePattern,
    // Such as `${workspaceFolder}`, `${input:token}` and `${/}`. `${userHome}` is left out, since `read` translates it.
    ownReference: /\$\{(?!env:|userHome\})(?:[a-z]+[A-Z:][^}]*|file|cwd|\/)\}/,
    wouldRewrite: (text) => text.includes('${'),
  });
  return { ...dialect, read: (text, slot) => dialect.read(text.replaceAll('${userHome}', '${env:HOME}'), slot) };
}

// Short forms, which people write by hand in some tools' configs. `import` reads them, and dotmcp never writes them.

/** `!command` stands for the command's output. */
export const readCommandOutput: ShortFormReader = (text, slot) =>
  (isEnvOrHeader(slot) || slot === 'secret') && /^!\s*\S/.test(text)
    ? [{ kind: 'command', command: text.slice(1) }]
    : undefined;

export const startsWithTilde = (text: string): boolean => /^~(\/|$)/.test(text);

/** An argument that starts with `~/` is a path under the home folder. */
export const readHomePath: ShortFormReader = (text, slot) =>
  slot === 'arg' && startsWithTilde(text) ? [{ kind: 'variable', name: 'HOME' }, ...literal(text.slice(1))] : undefined;

/**
 * A value that is just a variable's name stands for that variable, if it is set. Which was meant has to be guessed: a
 * value that repeats its own key or names a secret, such as `GITHUB_TOKEN`, is a variable, and a word like `DEBUG` is
 * text.
 */
export const readVariableName: ShortFormReader = (text, slot, key) => {
  if (!isEnvOrHeader(slot) || !/^[A-Z_][A-Z\d_]*$/.test(text)) return undefined;
  if (text === key) return [{ kind: 'variable', name: text }];
  return text.includes('_') && isSecretName(text) ? [{ kind: 'variable', name: text, fallback: text }] : undefined;
};

/** Whether plain text would be taken for that short form, were a variable of that name set when the tool starts. */
export const looksLikeVariableName = (text: string): boolean => /^[A-Za-z_]\w*$/.test(text);

/** The narrower test for a project's file, where refusing a word such as `production` or `DEBUG` leaves no other route. */
export const namesLikelyVariable = (text: string): boolean =>
  /^(?:HOME|PATH|USER|LOGNAME|SHELL|LANG|TERM|TMPDIR|PWD|EDITOR|[A-Z]+_[A-Z\d_]+)$/.test(text);
