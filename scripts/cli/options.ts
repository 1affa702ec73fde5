// The options that several commands take, and the way in which each command is defined.
import { type Command, Option } from 'commander';

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const withRegistry = (command: Command): Command =>
  command
    .option('--registry <file>', 'the registry; repeat it to layer files (default: that of the last apply)', collect)
    .option('--profile <name>', 'the profile (default: that of the last apply, else personal)')
    .addOption(new Option('--work', 'the same as --profile work').conflicts('profile'));

export const withTools = (command: Command): Command =>
  withRegistry(command).option('--tools <list>', 'tool names with commas, or "all" (default: those found here)');

export const withJson = (command: Command): Command => command.option('--json', 'print the result as JSON');

/** A subcommand whose help ends with examples. */
export const define = (parent: Command, usage: string, summary: string, examples: readonly string[]): Command =>
  parent
    .command(usage)
    .description(summary)
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);

/** The subcommand with this name or alias. */
export const commandNamed = (parent: Command, word = ''): Command | undefined =>
  parent.commands.find((command) => command.name() === word || command.aliases().includes(word));
