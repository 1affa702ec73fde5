import type { Command } from 'commander';
import type { Machine } from '../../system/machine.ts';
import { define, withJson, withRegistry } from './options.ts';

const withLocking = (command: Command): Command =>
  withJson(withRegistry(command)).option('--no-apply', 'change the lock, and no tool yet');

/** The commands that write the lock. */
export function definePackageCommands(program: Command, machine: Machine): void {
  program.commandsGroup("Lock the servers' packages:");

  withLocking(
    define(program, 'lock', 'Pin and install the npx servers, so that they start at once and offline', [
      'dotmcp lock',
      'dotmcp lock --no-apply && dotmcp diff',
    ]),
  ).action(async (options) => (await import('../commands/lock.ts')).lock(options, machine));

  withLocking(
    define(program, 'update [server...]', 'Move locked servers to their newest versions, and show what changed', [
      'dotmcp update --dry-run',
      'dotmcp update playwright memory',
    ]),
  )
    .option('--dry-run', 'only show the new versions and the changes to their MCP tools')
    .action(async (names, options) => (await import('../commands/update.ts')).update(names, options, machine));
}
