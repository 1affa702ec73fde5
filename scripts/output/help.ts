// Fits the help of both programs to the terminal. Help that is piped stays as it was written.

import { fillLines, wrapLines } from '../../system/text/wrap.ts';

/** An option or a command, and what it does. */
const TWO_COLUMNS = /^( {2}\S.*? {2,})(\S.*)$/;
/** A word for a shell, whose quoted parts may hold spaces. */
const SHELL_WORD = / *(?:'[^']*'|"[^"]*"|[^ ])+/g;
/** A word of a usage line, where `[--url URL]` is one. */
const USAGE_WORD = / *(?:\[[^\]]*\]|[^ ])+/g;
const MIN_SECOND_COLUMN = 20;
const CONTINUATION = ' \\';
const INDENT = ' '.repeat(6);

/** The lines end with a backslash, so that the example still runs when it is pasted. */
function fitExample(command: string, width: number): string {
  if (command.length <= width) return command;
  return fillLines(command.match(SHELL_WORD) ?? [], width - CONTINUATION.length, INDENT).join(`${CONTINUATION}\n`);
}

function fitColumns(term: string, description: string, width: number): string {
  const isBeside = width - term.length >= MIN_SECOND_COLUMN;
  const indent = isBeside ? ' '.repeat(term.length) : INDENT;
  const lines = wrapLines(description, width - indent.length).join(`\n${indent}`);
  return isBeside ? term + lines : `${term.trimEnd()}\n${indent}${lines}`;
}

function fitLine(line: string, width: number, isExample: boolean): string {
  if (line.length <= width) return line;
  const [, term = '', description] = TWO_COLUMNS.exec(line) ?? [];
  if (description?.startsWith('# ')) {
    const comment = wrapLines(description.slice(2), width - 4).map((words) => `  # ${words}`);
    return [...comment, fitExample(term.trimEnd(), width)].join('\n');
  }
  if (description) return fitColumns(term, description, width);
  if (isExample) return fitExample(line, width);
  const isUsage = /^(?:Usage:| )/.test(line);
  return (isUsage ? fillLines(line.match(USAGE_WORD) ?? [], width, INDENT) : wrapLines(line, width)).join('\n');
}

export function writeHelp(text: string, stream: NodeJS.WriteStream): void {
  const width = stream.columns || Number.POSITIVE_INFINITY;
  const lines = text.split('\n');
  const examplesAt = lines.includes('Examples:') ? lines.indexOf('Examples:') : lines.length;
  stream.write(lines.map((line, index) => fitLine(line, width, index > examplesAt)).join('\n'));
}
