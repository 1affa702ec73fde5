// Tables on stdout. A cell may hold a name from any tool's config, so each is masked and made printable here.

import { maskField, printable } from '../../system/messages.ts';
import { wrapLines } from '../../system/text/wrap.ts';
import { type Colour, type Painter, painterFor, widthOf, wrapped } from './terminal.ts';

export type Cell = string | readonly [text: string, colour: Colour];

type Row = readonly Cell[];

const GAP = '  ';
/** A column is not wrapped into less than this. */
const MIN_WRAPPED_WIDTH = 16;

const textOf = (cell: Cell): string => printable(maskField(typeof cell === 'string' ? cell : cell[0]));

const painted = (cell: Cell, text: string, paint: Painter): string =>
  typeof cell === 'string' || !text ? text : paint(cell[1], text);

/** The largest `measure` of a cell in each column. */
function columnWidths(rows: readonly Row[], measure = (text: string): number => text.length): number[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, measure(textOf(cell)));
  return widths;
}

const roomBeside = (widths: readonly number[]): number =>
  widthOf('stdout') - widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length);

export const heading = (...titles: string[]): Cell[] => titles.map((title) => [title.toUpperCase(), 'dim']);

const isHeading = (row: Row): boolean =>
  row.every((cell) => typeof cell !== 'string' && cell[1] === 'dim' && cell[0] === cell[0].toUpperCase());

/** Whether each row fits on one line of the terminal, for a command that has a layout of its own for when not. */
export const fitsTerminal = (rows: readonly Row[]): boolean => roomBeside(columnWidths(rows)) >= 0;

/** The width that the terminal has left for one more column. */
export const roomForColumn = (rows: readonly Row[]): number => roomBeside([...columnWidths(rows), 0]);

/** Text that is masked already, cut to `width` with an ellipsis. */
export const shortened = (text: string, width: number): string =>
  text.length > width ? `${text.slice(0, Math.max(width - 1, 0)).toWellFormed()}…` : text;

/** One cell outside a table, wrapped for a line whose first `indent` columns are taken. */
export const cellText = (cell: Cell = '', indent = 0): string =>
  painted(cell, wrapped(textOf(cell), indent), painterFor('stdout'));

const narrowestWidth = (text: string): number =>
  text.split(' ').reduce((width, word) => Math.max(width, word.length), Math.min(text.length, MIN_WRAPPED_WIDTH));

/** Takes what the terminal lacks from the columns that can wrap, the widest first. Undefined if that is not enough. */
function fittedWidths(rows: readonly Row[]): number[] | undefined {
  const widths = columnWidths(rows);
  if (roomBeside(widths) >= 0) return widths;
  const narrowest = columnWidths(rows, narrowestWidth);
  for (let limit = widthOf('stdout'); limit > 0; limit--) {
    const limited = widths.map((width, column) => Math.max(Math.min(width, limit), narrowest[column] ?? 0));
    if (roomBeside(limited) >= 0) return limited;
  }
  return undefined;
}

function aligned(row: Row, widths: readonly number[], paint: Painter): string {
  const cells = row.map((cell, column) => wrapLines(textOf(cell), widths[column] ?? 0));
  const lineAt = (index: number): string =>
    row
      .map((cell, column) => {
        const text = cells[column]?.[index] ?? '';
        return painted(cell, text, paint) + ' '.repeat(Math.max((widths[column] ?? 0) - text.length, 0));
      })
      .join(GAP)
      .trimEnd();
  return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, index) => lineAt(index)).join('\n');
}

/** Each row's first cell on a line, and below it the others, each after the title of its column. */
function stacked(rows: readonly Row[]): string {
  const titles = rows[0] && isHeading(rows[0]) ? rows[0].map((cell) => `${textOf(cell).toLowerCase()}: `) : [];
  const below = (cell: Cell, column: number): string[] => {
    const label = `  ${titles[column] ?? ''}`;
    return column > 0 && textOf(cell) ? [label + cellText(cell, label.length)] : [];
  };
  return rows
    .slice(titles.length > 0 ? 1 : 0)
    .flatMap((row) => [cellText(row[0]), ...row.flatMap(below)])
    .join('\n');
}

/** The rows with their columns aligned. On a terminal that is too narrow, cells wrap, or else go one below the other. */
export function table(rows: readonly Row[]): string {
  const widths = fittedWidths(rows);
  const paint = painterFor('stdout');
  return widths ? rows.map((row) => aligned(row, widths, paint)).join('\n') : stacked(rows);
}
