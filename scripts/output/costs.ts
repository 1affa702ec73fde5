// What `inspect` reports: the MCP tools of each server with their approximate tokens, and the total in each tool.

import { groupBy } from '../../system/data.ts';
import { excerpt } from '../../system/messages.ts';
import { type Cell, heading, roomForColumn, shortened, table } from './table.ts';

/** With less room, the last column is left out. */
const MIN_LAST_COLUMN = 16;
const MAX_DESCRIPTION = 200;

export interface McpToolCost {
  name: string;
  tokens: number;
  /** The server's filter hides it, so it costs nothing. */
  hidden: boolean;
  description: string;
}

export interface CostTotal {
  count: number;
  tokens: number;
}

export interface ServerCost {
  name: string;
  /** The largest first. */
  mcpTools: McpToolCost[];
}

export type ToolCost = CostTotal & { tool: string };

export const totalOf = (mcpTools: readonly McpToolCost[]): CostTotal => ({
  count: mcpTools.length,
  tokens: mcpTools.reduce((sum, { tokens }) => sum + tokens, 0),
});

export const offeredBy = ({ mcpTools }: ServerCost): CostTotal => totalOf(mcpTools.filter(({ hidden }) => !hidden));

export const hiddenIn = ({ mcpTools }: ServerCost): CostTotal => totalOf(mcpTools.filter(({ hidden }) => hidden));

export const withCommas = (count: number): string => count.toLocaleString('en-US');

const tokensCell = (tokens: number): string => withCommas(tokens).padStart('tokens'.length);

/** Adds a column of text that is cut to the room that the terminal has left. */
function withLastColumn(rows: readonly Cell[][], title: string, texts: readonly string[]): Cell[][] {
  const room = roomForColumn(rows);
  const cells = [...heading(title), ...texts.map((text): Cell => [shortened(text, room), 'dim'])];
  return rows.map((row, index) => (room < MIN_LAST_COLUMN ? row : [...row, cells[index] ?? '']));
}

export function mcpToolsTable({ mcpTools }: ServerCost): string {
  const rows = mcpTools.map(({ name, tokens, hidden }): Cell[] =>
    hidden
      ? [
          [`${name} (hidden)`, 'dim'],
          [tokensCell(tokens), 'dim'],
        ]
      : [name, tokensCell(tokens)],
  );
  const descriptions = mcpTools.map(({ description }) => excerpt(description, MAX_DESCRIPTION));
  return table(withLastColumn([heading('MCP tool', 'tokens'), ...rows], 'description', descriptions));
}

export function serversTable(servers: readonly ServerCost[]): string {
  const rows = servers.map((server): Cell[] => {
    const [offered, hidden] = [offeredBy(server), hiddenIn(server)];
    const count = hidden.count > 0 ? `${offered.count} of ${server.mcpTools.length}` : String(offered.count);
    return [server.name, count, tokensCell(offered.tokens), hidden.count > 0 ? tokensCell(hidden.tokens) : ''];
  });
  const largest = servers.map(({ mcpTools }) => {
    const first = mcpTools.find(({ hidden }) => !hidden);
    return first ? `${excerpt(first.name, MAX_DESCRIPTION)} (${withCommas(first.tokens)})` : '';
  });
  const all = [heading('server', 'MCP tools', 'tokens', 'hidden'), ...rows];
  const shown = rows.some((row) => row.at(-1)) ? all : all.map((row) => row.slice(0, -1));
  return table(withLastColumn(shown, 'largest', largest));
}

/** Tools with the same total share a row. */
export function toolsTable(tools: readonly ToolCost[]): string {
  const rows = [...groupBy(tools, ({ count, tokens }) => `${count} ${tokens}`).values()].map((group) => [
    group.map(({ tool }) => tool).join(', '),
    String(group[0].count),
    tokensCell(group[0].tokens),
  ]);
  return table([heading('in each prompt of', 'MCP tools', 'tokens'), ...rows]);
}
