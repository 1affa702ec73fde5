import { type Command, Option } from 'commander';
import type { Machine } from '../../system/machine.ts';
import { collect, define, withJson, withRegistry, withTools } from './options.ts';

const withImport = (command: Command): Command =>
  withJson(command)
    .option('--registry <file>', 'the registry (default: that of the last apply)', collect)
    .option('--no-input', 'never ask: every tool gets every server, and one that differs stays as it is');

const withChange = (command: Command): Command =>
  withJson(withTools(command)).option('--no-apply', 'change the registry, and no tool yet');

const withLocal = (command: Command): Command =>
  command.option('--local', 'on this machine only: write to mcp_servers.local.yaml');

/** An option from another tool's `mcp add`. It is accepted so that pasted commands work, and is left out of the help. */
const synonym = (flags: string): Option => new Option(flags).hideHelp();

function defineAdd(program: Command, machine: Machine): void {
  const add = define(program, 'add', 'Add a server to the registry, and apply', [
    'dotmcp add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes',
    "dotmcp add notes --env 'API_KEY=$(pass show notes)' -- uvx notes-mcp",
    'dotmcp add linear https://mcp.linear.app/mcp --bridge',
    "dotmcp add github https://api.githubcopilot.com/mcp/ --token '$(gh auth token)'",
    'pbpaste | dotmcp add -      # an mcpServers snippet from a README',
  ])
    .usage('[options] <name> (<url> | -- <command> [args...])\n       dotmcp add [options] [name] (<snippet> | -)')
    // Claude Code's name for adding from a snippet.
    .alias('add-json')
    .argument('[words...]')
    .showHelpAfterError('Put -- before a command that has options. Add --help for usage and examples.');
  add
    .optionsGroup('A command server:')
    .option('-e, --env <NAME=value>', 'set a variable; repeatable', collect)
    .option('--cwd <folder>', 'start it in this folder');
  add
    .optionsGroup('A hosted server:')
    .option('--url <url>', 'its address')
    .addOption(new Option('-t, --transport <type>', 'how to reach it').choices(['stdio', 'http', 'sse']))
    .option('-H, --header <header>', "send 'Name: value'; repeatable", collect)
    .option('--bearer-token-env-var <NAME>', 'take the bearer from this variable')
    .option('--token <value>', "take the bearer from a '$(command)'")
    .option('--bridge', 'log in once, for every tool')
    .option('--client-id <id>', 'the OAuth client')
    .option('--client-secret', 'ask for its secret, or read MCP_CLIENT_SECRET')
    .option('--oauth-client-secret <value>', "its secret, such as a '$(command)'")
    .option('--callback-port <port>', 'the port of its redirect URI')
    .option('--oauth-client-name <name>', 'the name to register a client under')
    .option('--oauth-scopes <list>', 'the scopes to ask for')
    .addOption(synonym('--oauth-client-id <id>'))
    .addOption(synonym('--oauth-callback-port <port>'));
  add
    .optionsGroup('Any server:')
    .option('--description <text>', 'one line about it')
    .option('--timeout <seconds>', 'how long a call may take')
    .option('--startup-timeout <seconds>', 'how long its start may take')
    .addOption(
      new Option('--exposure <mode>', 'for Pi, Atomic and Autoc').choices(['codemode', 'deferred', 'direct', 'hidden']),
    )
    .option('--here', 'only in this project; with a name alone, add this project to its folders')
    .option('--work-only', 'only in the work profile')
    .option('--only-tools <list>', 'only for these tools')
    .option('--exclude-tools <list>', 'not for these tools')
    .option('--force', 'give the server of this name a new command or URL, and keep its other fields')
    .addOption(synonym('-s, --scope <scope>'));
  withChange(withLocal(add.optionsGroup('Options:'))).action(async (words, options) =>
    (await import('../commands/add.ts')).add(words, options, machine),
  );
}

/** The commands that start and edit the registry. */
export function defineRegistryCommands(program: Command, machine: Machine): void {
  program.commandsGroup('Keep the registry:');

  withImport(
    define(program, 'init', 'Start a registry from the servers that your tools have', [
      'dotmcp init',
      'dotmcp init --chezmoi',
      'dotmcp init --project --tools claude,codex,cursor',
    ]),
  )
    .addOption(new Option('--chezmoi', "keep it in chezmoi's source, and install the hook").conflicts('registry'))
    .option('--tools <list>', "with --project, the team's tools (default: those with a file in the repository)")
    .option('--no-import', 'start with no servers')
    .action(async (options) => (await import('../commands/init.ts')).init(options, machine));

  withImport(
    define(program, 'import [tools...]', "Add the tools' own servers to the registry", [
      'dotmcp import',
      'dotmcp import cursor codex --dry-run',
      'dotmcp import claude --take github      # after changing github in Claude Code',
    ]),
  )
    .option('--take <server>', "use the tool's entry for this server everywhere, without asking; repeatable", collect)
    .option('--dry-run', 'report, and write nothing')
    .action(async (tools, options) => (await import('../commands/import.ts')).importServers(tools, options, machine));

  defineAdd(program, machine);

  withLocal(
    withJson(
      withRegistry(
        define(program, 'edit [server]', 'Open the registry in $VISUAL or $EDITOR, check it, and apply', [
          'dotmcp edit linear',
          'dotmcp edit linear --local',
          "EDITOR='code --wait' dotmcp edit",
        ]),
      ),
    ),
  )
    .option('--no-apply', 'change the registry, and no tool yet')
    .action(async (name, options) => (await import('../commands/edit.ts')).edit(name, options, machine));

  withChange(
    define(program, 'rename <server> <new-name>', 'Rename a server, with its login and approvals, and apply', [
      'dotmcp rename linear linear-work',
    ]),
  ).action(async (from, to, options) => (await import('../commands/rename.ts')).rename(from, to, options, machine));

  withChange(
    define(program, 'remove <servers...>', 'Take servers out of the registry, and apply', [
      'dotmcp remove linear',
    ]).alias('rm'),
  ).action(async (names, options) => (await import('../commands/remove.ts')).remove(names, options, machine));

  for (const [verb, state] of Object.entries({ enable: 'on', disable: 'off' })) {
    withChange(
      withLocal(
        define(program, `${verb} <servers...>`, `Switch servers ${state} in every tool, or in some`, [
          `dotmcp ${verb} linear github`,
          `dotmcp ${verb} linear --in codex`,
          `dotmcp ${verb} linear --local`,
        ]).option('--in <tool>', 'in this tool only; repeatable, or with commas', collect),
      ),
    ).action(async (names, options) =>
      (await import('../commands/enable.ts')).setEnabled(names, verb === 'enable', options, machine),
    );
  }
}
