// Breaks text into lines of a given width. A word is never cut, so that a long URL or path can still be copied whole.

const MIN_WIDTH = 12;

/** A line's indentation, and the bar that marks it as a server's own words. */
const MARGIN = /^ *(?:\| )?/;
/** A word with the spaces before it. */
const WORD = / *[^ ]+/g;
/** The same, except that a command in backticks counts as one word. */
const WORD_OR_COMMAND = / *(?:[^ `]?`[^`]{1,200}`[^ ]*|[^ ]+)/g;

/** Joins words, each with the spaces before it, into lines. Every line but the first starts with `indent`. */
export function fillLines(words: readonly string[], width: number, indent: string): string[] {
  const [first = '', ...rest] = words;
  const lines = [first];
  for (const word of rest) {
    const line = lines.at(-1) as string;
    if (line.length + word.length <= width) lines[lines.length - 1] = line + word;
    else lines.push(indent + word.trimStart());
  }
  return lines;
}

function wrapLine(line: string, width: number): string[] {
  if (line.length <= width) return [line];
  const indent = MARGIN.exec(line)?.[0] ?? '';
  const words = (line.trimEnd().match(WORD_OR_COMMAND) ?? []).flatMap((word) =>
    indent.length + word.trimStart().length > width ? (word.match(WORD) ?? []) : word,
  );
  return fillLines(words, width, indent);
}

/** The lines of `text`, each broken at spaces to fit `width`. A broken line keeps its margin. */
export const wrapLines = (text: string, width: number): string[] =>
  text.split('\n').flatMap((line) => wrapLine(line, Math.max(width, MIN_WIDTH)));
