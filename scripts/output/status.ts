// The kinds of message that `dotmcp` shows on stderr: notes, warnings, errors, what was done, and what to do next.

import { writeMessage } from '../../system/messages.ts';
import { shellQuote } from '../../system/text/words.ts';
import { painterFor, terminalOf, widthOf, wrapped } from './terminal.ts';

const LEVEL_COLOURS = { note: 'cyan', warning: 'yellow', error: 'red' } as const;

export const NO_TOOL_FOUND =
  'No tool was found here. Name yours with --tools, or in the registry under "dotmcp.tools".';

export type MessageLevel = keyof typeof LEVEL_COLOURS;

/** Each message after `note:`, `warning:` or `error:`. */
export function say(level: MessageLevel, messages: readonly string[]): void {
  const decorate = (text: string): string => {
    const label = painterFor('stderr')(LEVEL_COLOURS[level], `${level}:`);
    return `${label} ${terminalOf('stderr') ? wrapped(text, level.length + 2, 'stderr') : text}`;
  };
  for (const message of messages) writeMessage(message, { decorate });
}

/** A line with no label. On a terminal it gets a tick if it reports something that `wasDone`. */
export function sayStatus(line: string, { wasDone = false } = {}): void {
  const tick = wasDone && terminalOf('stderr') ? painterFor('stderr')('green', '✓ ') : '';
  writeMessage(line, { decorate: (text) => tick + wrapped(text, tick ? 2 : 0, 'stderr') });
}

export type NextStep = readonly [command: string, purpose: string];

export function sayNextSteps(steps: readonly NextStep[]): void {
  const width = Math.max(...steps.map(([command]) => command.length));
  const fitsOneLine = steps.every(([, purpose]) => width + purpose.length + 5 <= widthOf('stderr'));
  const paint = painterFor('stderr');
  writeMessage('\nNext:');
  for (const [command, purpose] of steps) {
    const gap = fitsOneLine ? ' '.repeat(width - command.length + 3) : '\n    ';
    writeMessage(command, { decorate: (text) => `  ${paint('bold', text)}${gap}${wrapped(purpose, 4, 'stderr')}` });
  }
}

/** The steps from a changed registry to working tools. `registries` are those that the user named with --registry. */
export function stepsAfterImport(registries: readonly string[] = []): NextStep[] {
  const flags = registries.map((path) => ` --registry ${shellQuote(path)}`).join('');
  return [
    [`dotmcp diff${flags}`, 'see what would change'],
    [`dotmcp apply${flags}`, 'write it into every tool'],
    ['dotmcp doctor', 'connect to each server'],
  ];
}

/** Shows a spinner while `work` runs, on a terminal only. It leaves Ctrl-C to a caller that listens for it. */
export async function withSpinner<T>(text: string, work: () => Promise<T>): Promise<T> {
  if (!terminalOf('stderr')) return work();
  const handleSignals = process.listenerCount('SIGINT') === 0;
  const spinner = (await import('yocto-spinner')).default({ text, handleSignals }).start();
  try {
    return await work();
  } finally {
    spinner.stop();
  }
}
