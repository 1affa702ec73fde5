import { readFileSync } from 'node:fs';
import { Argument, type Command, Option } from 'commander';
import type { Machine } from '../../system/machine.ts';
import { builtJsonSchema } from '../../system/paths.ts';
import { splitList } from '../../system/text/words.ts';
import { print } from '../output/terminal.ts';
import { collect, define, withJson, withRegistry, withTools } from './options.ts';

const collectNames = (value: string, earlier: string[] = []): string[] => [...earlier, ...splitList(value)];

function defineInspect(program: Command, machine: Machine): void {
  const inspect = define(program, 'inspect [server]', 'Show the tokens that MCP tools cost, and trim them', [
    'dotmcp inspect',
    'dotmcp inspect playwright --pick',
    "dotmcp inspect files --allow 'read_*,list_directory'",
    'dotmcp inspect files --deny write_file --local',
  ])
    .addOption(
      new Option('--pick', 'choose the MCP tools to offer, with checkboxes').conflicts(['allow', 'deny', 'reset']),
    )
    .option('--allow <names>', 'offer only these; commas between them, and * for any text', collectNames)
    .option('--deny <names>', 'hide these too', collectNames)
    .option('--reset', 'start from no filter')
    .option('--local', 'write the filter on this machine only')
    .option('--no-apply', 'write the filter to the registry, and to no tool yet');
  withJson(withTools(inspect)).action(async (server, options) =>
    (await import('../commands/inspect.ts')).inspect(server, options, machine),
  );
}

function defineCall(program: Command, machine: Machine): void {
  const call = define(program, 'call', "Call an MCP tool, and show the server's stderr", [
    'dotmcp call files list_allowed_directories',
    `dotmcp call files read_text_file '{"path": "notes.md"}'`,
    'dotmcp call linear create_issue - --json < issue.json',
  ])
    .argument('<server>', 'a server of the registry')
    .argument('<mcp-tool>', 'one that `dotmcp inspect SERVER` lists')
    .argument('[json]', 'its arguments as a JSON object, or - to read them from stdin')
    .option('--timeout <seconds>', "how long to wait (default: the server's timeout, else 60)")
    .option('--root <folder>', 'offer this folder as a root, as a tool does its project; repeatable', collect)
    .option('--save <folder>', 'keep images and other binary content here');
  withJson(withRegistry(call)).action(async (server, mcpTool, json, options) =>
    (await import('../commands/call.ts')).call(server, mcpTool, json, options, machine),
  );
}

/** The commands that look at servers and log in to them. */
export function defineServerCommands(program: Command, machine: Machine): void {
  program.commandsGroup('Use the servers:');

  withJson(
    withTools(
      define(program, 'list', 'Show what each server runs, and which tool gets it', [
        'dotmcp list',
        'dotmcp list --work --tools all',
      ]).alias('ls'),
    ),
  ).action(async (options) => (await import('../commands/list.ts')).list(options, machine));

  withJson(
    withTools(
      define(program, 'show <server>', "Show a server's definition, secrets, login and tools", [
        'dotmcp show linear',
        'dotmcp show linear --json',
      ]),
    ),
  ).action(async (server, options) => (await import('../commands/show.ts')).show(server, options, machine));

  withJson(
    withTools(
      define(program, 'doctor [server...]', 'Connect to each server as the tools would', [
        'dotmcp doctor',
        'dotmcp doctor linear --json',
      ]),
    ),
  ).action(async (servers, options) => (await import('../commands/doctor.ts')).doctor(servers, options, machine));

  defineInspect(program, machine);
  defineCall(program, machine);

  define(program, 'login [server]', 'Log in to hosted servers, once for every tool', [
    'dotmcp login      # to each server that needs it',
    'dotmcp login linear --force',
    'dotmcp login notion --share',
  ])
    .option('--force', 'log in even though the token is good')
    .option('--quiet', 'say nothing unless it fails')
    .addOption(
      new Option('--share', 'bridge a server that each tool logs in to by itself, without asking').conflicts('url'),
    )
    .option('--local', 'bridge it on this machine only')
    .option('--url <url>', 'the server, if the registry does not have it')
    .action(async (server, options) =>
      server === undefined
        ? (await import('../commands/login-all.ts')).loginToAll(options, machine)
        : (await import('../commands/server-login.ts')).loginToServer(server, options, machine),
    );

  define(program, 'logout <server>', "Revoke a server's token, and forget it", ['dotmcp logout linear'])
    .option('--url <url>', 'the server, if the registry does not have it')
    .action(async (server, { url }) =>
      (await import('../commands/server-login.ts')).logoutOfServer(server, url, machine),
    );

  define(program, 'launch', 'Start cursor-agent with its servers logged in', [
    'dotmcp launch cursor',
    'dotmcp launch cursor --resume',
  ])
    .addArgument(new Argument('<tool>').choices(['cursor']))
    .argument('[args...]', 'passed on as they are')
    .passThroughOptions()
    .action(async (_tool, args) => (await import('../commands/launch.ts')).launchCursor(args, machine));
}

/** The commands that editors and shells use. */
export function defineSetupCommands(program: Command, machine: Machine): void {
  program.commandsGroup('Set up an editor or shell:');

  define(program, 'schema', "Print the registry's JSON Schema", [
    'dotmcp schema > ~/.config/dotmcp/mcp_servers.schema.json',
  ]).action(() => print(readFileSync(builtJsonSchema(), 'utf8')));

  define(program, 'completions', 'Print the completion script for a shell', [
    'source <(dotmcp completions bash)',
    'source <(dotmcp completions zsh)',
    'dotmcp completions fish > ~/.config/fish/completions/dotmcp.fish',
  ])
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .action(async (shell) => (await import('../commands/completions.ts')).completions(shell));

  program
    .command('complete [words...]', { hidden: true })
    .action(async (words) => (await import('../commands/completions.ts')).complete(program, words, machine));
}
