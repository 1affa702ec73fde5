// Writes a command's result to stdout, and adapts text to the terminal if there is one.

import { fstatSync, writeSync } from 'node:fs';
import { styleText } from 'node:util';
import { systemCodeOf } from '../../system/errors.ts';
import { maskField, printable } from '../../system/messages.ts';
import { wrapLines } from '../../system/text/wrap.ts';

export type Colour = 'green' | 'yellow' | 'red' | 'cyan' | 'dim' | 'bold';
export type StreamName = 'stdout' | 'stderr';

const DESCRIPTORS = { stdout: 1, stderr: 2 };

/** The stream, if it is a terminal. `fstat` comes first, since setting up a stream for a pipe takes milliseconds. */
export const terminalOf = (name: StreamName): NodeJS.WriteStream | undefined =>
  fstatSync(DESCRIPTORS[name]).isCharacterDevice() && process[name].isTTY ? process[name] : undefined;

/** A prompt is drawn on stderr and answered on stdin. */
export const canAsk = (): boolean => Boolean(terminalOf('stderr') && process.stdin.isTTY);

/** A pipe or a file has no limit. */
export const widthOf = (name: StreamName): number => terminalOf(name)?.columns || Number.POSITIVE_INFINITY;

export type Painter = (colour: Colour, text: string) => string;

/** A function that colours text on a terminal that wants colour, and leaves it plain anywhere else. */
export const painterFor = (name: StreamName): Painter =>
  terminalOf(name)?.hasColors()
    ? (colour, text) => styleText(colour, text, { validateStream: false })
    : (_, text) => text;

/** `text` broken at spaces to fit the terminal, for a line whose first `indent` columns are taken. */
export function wrapped(text: string, indent: number, name: StreamName = 'stdout'): string {
  const width = widthOf(name);
  const placed = (line: string, index: number): string => {
    // A long path or URL is moved to the left, if that makes it fit.
    const column = line.length > width ? indent : Math.min(indent, width - line.length);
    return index === 0 && column === indent ? line : `\n${' '.repeat(column)}${line}`;
  };
  return wrapLines(text, width - indent)
    .map(placed)
    .join('');
}

/** Writes all of `text` to stdout or throws, so that a result that a full disk cut short is never taken for a whole one. */
export function printExactly(text: string): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(DESCRIPTORS.stdout, bytes, written);
    } catch (error) {
      if (systemCodeOf(error) !== 'EAGAIN') throw error;
      // The pipe is full and does not block, so sleep for a millisecond.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/** Adds a final line break if there is none. It does not mask, since `text` may have colours or be a whole config. */
export const print = (text: string): void => printExactly(!text || text.endsWith('\n') ? text : `${text}\n`);

const maskStrings = (_key: string, value: unknown): unknown => (typeof value === 'string' ? maskField(value) : value);

/** The escapes that `printable` writes mean the same in JSON. */
export const printJson = (value: unknown): void =>
  print(JSON.stringify(value, maskStrings, 2).split('\n').map(printable).join('\n'));
