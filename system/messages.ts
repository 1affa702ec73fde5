// Everything that dotmcp prints is masked and escaped here, so no output shows a secret or controls the terminal.
// A message is always for the user of this process, so this module looks up that user's home and variables itself.

import { toUserError, UserError } from './errors.ts';
import { thisUser } from './machine.ts';
import { abbreviateHome } from './paths.ts';
import { findSecretsToMask, maskSpans } from './secrets/find.ts';
import { isPlainWord } from './secrets/shapes.ts';
import { wrapLines } from './text/wrap.ts';

/**
 * Control and invisible characters. A tab, a BOM and the two joiners are left alone, since ordinary text has them. It is
 * made on use, since that loads Unicode's tables, and a sleeping server prints nothing.
 */
const unprintable = (): RegExp => /(?![\t\ufeff]|\u200c|\u200d)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const PLAIN_ASCII = /^[ -~]*$/;
/** Most fields are only short words, such as `added files, context7`. Not searching those keeps a large table quick. */
const ONLY_WORDS = /^[\w ,;~/.-]*$/;
const LONG_WORD = /[A-Za-z\d]{12}/;
const LONGEST_SECRET = 16 * 1024;

/** Each UTF-16 code unit as `\uXXXX`. */
export const unicodeEscape = (text: string): string =>
  text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** One line of text from a file or a server, with anything that could control a terminal spelled as an escape. */
export const printable = (text: string): string =>
  PLAIN_ASCII.test(text) ? text : text.replace(unprintable(), unicodeEscape);

/** A path as people write it, with `~` for the home folder. */
export const displayPath = (path: string): string => abbreviateHome(path, thisUser().home);

/** A duration, rounded down to a unit that keeps the number short. */
export function displayDuration(seconds: number): string {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

/** `text` with everything replaced that looks like a secret, or that this process has read as one. */
export const mask = (text: string): string => maskSpans(text, findSecretsToMask(text, thisUser().env));

/**
 * Masks a cell of a table or a string of JSON, which holds names and paths. A plain word stays: with the password
 * "test", a profile of that name must still be reported by it.
 */
export function maskField(text: string): string {
  if (ONLY_WORDS.test(text) && !LONG_WORD.test(text)) return text;
  const secrets = findSecretsToMask(text, thisUser().env);
  return maskSpans(
    text,
    secrets.filter(({ start, end }) => !isPlainWord(text.slice(start, end))),
  );
}

/** The start of a server's or provider's own words, on one line. It masks first, since a cut could split a secret. */
export const excerpt = (text: string, maxLength: number): string =>
  mask(text.slice(0, maxLength + LONGEST_SECRET))
    .replace(unprintable(), ' ')
    .replace(/\s+/g, ' ')
    .trim()
    .slice(0, maxLength);

const printableLines = (text: string): string => text.split(/\r?\n/).map(printable).join('\n');

/** `text` masked and printable. It keeps its line breaks. */
export const safeText = (text: string): string => printableLines(mask(text));

export interface MessageOptions {
  /** Adds colour once the text is safe, and fits it to the terminal in place of `writeMessage`. */
  decorate?: (text: string) => string;
  /** For text that its writer has masked already, and that holds a login URL, whose random parts look like secrets. */
  isMasked?: boolean;
}

const fitted = (text: string): string => wrapLines(text, process.stderr.columns || Number.POSITIVE_INFINITY).join('\n');

/** Writes one message and a line break to stderr. On a terminal, long lines are broken at spaces. */
export function writeMessage(text: string, { decorate = fitted, isMasked }: MessageOptions = {}): void {
  const safe = isMasked ? printableLines(text) : safeText(text);
  process.stderr.write(`${decorate(safe)}\n`);
}

/** Passes on what a server wrote to its stderr, as it is. The tool would have got just that had it started the server. */
export const relayServerStderr = (text: string): void => void process.stderr.write(text);

export const isDebugging = (): boolean => thisUser().env.DOTMCP_DEBUG === '1';

/** The stack of an error, followed by those of its causes. It is not masked. */
export function stackOf(error: unknown): string {
  const stacks: string[] = [];
  const seen = new Set<unknown>();
  for (let each = error; each !== undefined && !seen.has(each); each = (each as Error | null)?.cause) {
    seen.add(each);
    const code = each instanceof UserError ? `[${each.code}] ` : '';
    stacks.push(code + ((each instanceof Error && each.stack) || String(each)));
  }
  return stacks.join('\nCaused by: ');
}

/** What to tell the user of a failure: its message, and with `DOTMCP_DEBUG=1` its stack. Mask it before showing it. */
export function errorText(error: unknown): string {
  const { message } = toUserError(error);
  return isDebugging() ? `${message}\n${stackOf(error)}` : message;
}
