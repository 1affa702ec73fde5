// What `eject` shows before it writes: for each server, what it loses and in which tools.

import type { EjectedEntry } from '../../injectors/eject.ts';
import { groupBy } from '../../system/data.ts';
import { mask } from '../../system/messages.ts';
import { cellText } from './table.ts';
import { print } from './terminal.ts';

const changesOf = ({ losses, secrets }: EjectedEntry): string[] => [
  ...losses,
  ...secrets.map((secret) => `has its secret ${secret} written into the config`),
];

function linesOf(entries: readonly EjectedEntry[]): string[] {
  const pairs = entries.flatMap((entry) => changesOf(entry).map((change) => ({ change, tool: entry.tool.name })));
  return [...groupBy(pairs, ({ change }) => change)].map(([change, where]) => {
    const tools = where.length === entries.length ? 'every tool' : where.map(({ tool }) => tool).join(', ');
    return `  ${cellText(`${change} (${tools})`, 4)}`;
  });
}

export function printLosses(entries: readonly EjectedEntry[]): void {
  const servers = [...groupBy(entries, ({ server }) => server)].map(([name, all]) => ({ name, lines: linesOf(all) }));
  const intact = servers.filter(({ lines }) => lines.length === 0).map(({ name }) => name);
  const blocks = servers
    .filter(({ lines }) => lines.length > 0)
    .flatMap(({ name, lines }) => [cellText([name, 'bold']), ...lines]);
  print(
    [...blocks, ...(intact.length > 0 ? [cellText(`Nothing is lost by ${intact.join(', ')}.`, 0)] : [])].join('\n'),
  );
}

export const lossesAsJson = (entries: readonly EjectedEntry[]): object[] =>
  entries.map(({ server, tool, losses, secrets }) => ({
    server,
    tool: tool.name,
    losses: losses.map(mask),
    secrets: secrets.map(mask),
  }));
