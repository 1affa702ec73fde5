// The paragraph in which `doctor` says what a session costs, and what would cut it.

import type { SessionCost } from '../../doctor/session-cost.ts';
import { withCommas } from './costs.ts';
import { print, wrapped } from './terminal.ts';

const MAX_NAMED = 6;
/** Fewer tokens than this are not worth a filter. */
const WORTH_TRIMMING_TOKENS = 5000;

const counted = (count: number, noun: string): string => `${withCommas(count)} ${noun}${count === 1 ? '' : 's'}`;

const listed = (names: readonly string[]): string =>
  names.length > MAX_NAMED
    ? `${names.slice(0, MAX_NAMED).join(', ')} and ${names.length - MAX_NAMED} more`
    : names.join(', ');

function startSentence({ started, lazy, slowest }: SessionCost): string {
  if (!slowest) return 'A session starts no server until it is called.';
  const others = lazy.length > 0 ? ` (and ${lazy.length} more only when called)` : '';
  const wait = `${withCommas(slowest.milliseconds)} ms`;
  return `A session starts ${counted(started.length, 'server')}${others}, and waits ${wait} for ${slowest.name}.`;
}

export function printSessionCost(cost: SessionCost): void {
  const { mcpTools, tokens, lockable, slow } = cost;
  const prompt = `Each prompt carries ${counted(mcpTools, 'MCP tool')}, about ${withCommas(tokens)} tokens.`;
  const cures = [
    lockable.length > 0 && `\`dotmcp lock\` would start ${listed(lockable)} only when called, and with no network.`,
    slow.length > 0 && `"lazy: true" would start ${listed(slow)} only when called.`,
    tokens >= WORTH_TRIMMING_TOKENS && '`dotmcp inspect` shows which MCP tools to leave out.',
  ].filter((cure) => cure !== false);
  const lines = [wrapped(startSentence(cost), 0), wrapped(prompt, 0), ...cures.map((cure) => `- ${wrapped(cure, 2)}`)];
  print(`\n${lines.join('\n')}`);
}
