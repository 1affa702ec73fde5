// The entry point of `dotmcp`. The commands are defined in cli/, and each loads its code from commands/ when it runs.

import { type Argument, Command, CommanderError } from 'commander';
import { version } from '../package.json';
import { writeMessage } from '../system/messages.ts';
import { defineConfigCommands } from './cli/config-commands.ts';
import { commandNamed } from './cli/options.ts';
import { definePackageCommands } from './cli/package-commands.ts';
import { defineProjectOption } from './cli/project-option.ts';
import { defineRegistryCommands } from './cli/registry-commands.ts';
import { defineSecretCommands } from './cli/secret-commands.ts';
import { defineServerCommands, defineSetupCommands } from './cli/server-commands.ts';
import { writeHelp } from './output/help.ts';
import { runProgram } from './run-program.ts';

const EXAMPLES = `
Examples:
  dotmcp init      start a registry from the servers that your tools already have
  dotmcp diff      see what would change
  dotmcp apply     write it into every tool
  dotmcp doctor    connect to each server, as the tools would`;

/** Without the `[options]` that every command has, the list of commands leaves room for what they do. */
const subcommandTerm = (command: Command): string =>
  [command.name(), ...command.registeredArguments.map(humanReadable)].join(' ');

function humanReadable(argument: Argument): string {
  const name = argument.name() + (argument.variadic ? '...' : '');
  return argument.required ? `<${name}>` : `[${name}]`;
}

runProgram('dotmcp', async (args, machine) => {
  const program = new Command('dotmcp')
    .description('One MCP server registry for every AI coding tool, and one login that they all share.')
    .version(version)
    .enablePositionalOptions()
    // Commander would wrap piped help too, and would leave the usage and the examples too wide, so `writeHelp` does it.
    .configureHelp({ helpWidth: Number.POSITIVE_INFINITY, subcommandTerm })
    .showHelpAfterError('Add --help for usage and examples.')
    .addHelpText('after', EXAMPLES)
    .configureOutput({
      writeOut: (text) => writeHelp(text, process.stdout),
      writeErr: (text) => writeHelp(text, process.stderr),
      // The value of an unknown option is left out, since it may be a secret that was meant for a server.
      outputError: (text) => writeMessage(text.replace(/(unknown option '[^=]*)=.*'/s, "$1'").trimEnd()),
    })
    .exitOverride();
  // Defining stops at the group that has the command, since only help and completion need all of them.
  const groups = [
    defineConfigCommands,
    defineRegistryCommands,
    definePackageCommands,
    defineServerCommands,
    defineSecretCommands,
    defineSetupCommands,
  ];
  for (const defineGroup of groups) {
    if (!commandNamed(program, args[0])) defineGroup(program, machine);
  }
  defineProjectOption(program, machine);
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  }
});
