// The entry point of `,mcp-token`. Tools start it for every bridged server, so it parses its arguments with node:util
// and loads only the command that was asked for.

import { parseArgs } from 'node:util';
import { version } from '../package.json';
import { BRIDGE_OPTIONS, parseBridgeArguments, splitAtCommand } from '../system/bridge-arguments.ts';
import { messageOf, UserError } from '../system/errors.ts';
import { runProgram } from './run-program.ts';

const HELP = `Prints a token for an MCP server, bridges stdio to it with a fresh bearer on each request, or runs a command server.

Usage:
  ,mcp-token <source> [--bearer | --json] [--url URL]
  ,mcp-token <source> --login [--force] [--quiet] [--no-proactive-rotation] [--url URL]
  ,mcp-token <source> --logout [--url URL]
  ,mcp-token <source> --bridge [--url URL] [--header 'Name: value']... [--retry-connect-timeouts] [--no-login] [--debug]
  ,mcp-token <server> --bridge -- <command...>
  ,mcp-token <server> --run [--debug]

Options:
  --bearer                  print "Bearer <token>"
  --json                    print token, source and seconds_left
  --login                   make sure of a token with time to run, by refresh or else in the browser
  --force                   log in even though the token is good
  --quiet                   say nothing unless it fails
  --no-proactive-rotation   keep a token that is still valid, and give Cursor's to the current folder
  --logout                  revoke the token where the server can, and forget it
  --bridge                  speak MCP on stdio and forward it; after --, to a command, under the server's filter
  --run                     start a command server of the registry, with its references and its filter
  --url URL                 the server; by default, the one that the registry gives this source
  --header 'Name: value'    send this header too; \${VAR}, \${secret:NAME} and $(command) are resolved
  --retry-connect-timeouts  resend once when a gateway says that it could not connect to the server
  --no-login                never open a browser
  --debug                   log to ~/.local/state/dotmcp/logs/, without secrets
  -h, --help                show this help
  -V, --version             show the version

Examples:
  ,mcp-token linear --login
  curl -H "Authorization: $(,mcp-token linear --bearer)" https://mcp.linear.example/mcp
  ,mcp-token linear --bridge --url https://mcp.linear.example/mcp
  ,mcp-token docs --bridge --url https://docs.example/mcp --header 'X-Api-Key: \${DOCS_KEY}'
`;

const flag = { type: 'boolean' } as const;
const OPTIONS = {
  bearer: flag,
  json: flag,
  login: flag,
  force: flag,
  quiet: flag,
  'no-proactive-rotation': flag,
  logout: flag,
  run: flag,
  ...BRIDGE_OPTIONS,
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'V' },
  // Not for users: a token renewal starts its worker with this.
  worker: flag,
  // Not for users: the server scripts of 0.1.0 call it, and `undo` can bring those back.
  'run-command': { type: 'string' },
} as const;

/** The options that each mode takes. Without a mode, the token is printed. */
const MODES: Record<string, string[]> = {
  bridge: Object.keys(BRIDGE_OPTIONS),
  run: ['debug'],
  login: ['url', 'force', 'quiet', 'no-proactive-rotation'],
  logout: ['url'],
  bearer: ['url'],
  json: ['url'],
};

const badUsage = (problem: string, cause?: unknown): UserError =>
  new UserError('usage', `${problem} See ,mcp-token --help.`, { cause });

function parse(args: string[]): ReturnType<typeof parseArgs<{ options: typeof OPTIONS; allowPositionals: true }>> {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (error) {
    // The rest of Node's message suggests `--`, which has another meaning here.
    throw badUsage(`${messageOf(error).split(/\.\s/)[0]}.`, error);
  }
}

function checkOptions(given: string[], command: string[] | undefined): void {
  const mode = Object.keys(MODES).find((name) => given.includes(name));
  if (command && (mode !== 'bridge' || command.length === 0)) throw badUsage('-- needs --bridge and a command.');
  const allowed = command ? [] : (MODES[mode ?? ''] ?? ['url']);
  const stray = given.find((name) => name !== mode && !allowed.includes(name));
  if (!stray) return;
  if (mode) throw badUsage(`--${stray} does not go with ${command ? 'a command' : `--${mode}`}.`);
  throw badUsage(`--${stray} needs --${MODES.login?.includes(stray) ? 'login' : 'bridge'}.`);
}

runProgram(',mcp-token', async (words, machine) => {
  const { args, command } = splitAtCommand(words);
  const { values, positionals } = parse(args);
  if (values.help) return (await import('./output/help.ts')).writeHelp(HELP, process.stdout);
  if (values.version) return void process.stdout.write(`${version}\n`);
  if (values['run-command'] !== undefined) {
    const { runInLoginShell } = await import('../system/os/login-shell.ts');
    return void process.stdout.write(await runInLoginShell(values['run-command'], machine.env));
  }
  if (values.worker) return (await import('../bridge/tokens/worker/main.ts')).runWorker(machine);

  const [name, ...extra] = positionals;
  if (!name || extra.length > 0) throw badUsage('Name exactly one source.');
  checkOptions(Object.keys(values), command);
  const bridge = values.bridge && parseBridgeArguments(words);
  if (bridge && command) return (await import('./commands/run.ts')).runFiltered(name, command, values.debug, machine);
  if (bridge) return (await import('./commands/bridge.ts')).runBridge(bridge, machine);
  if (values.run) return (await import('./commands/run.ts')).runServer(name, values, machine);
  const { url, force, quiet } = values;
  if (values.logout) return (await import('./commands/login.ts')).logout(name, url, machine);
  if (values.login) {
    const proactiveRotation = !values['no-proactive-rotation'];
    return (await import('./commands/login.ts')).login(name, { force, quiet, proactiveRotation, url }, machine);
  }
  const format = (['json', 'bearer'] as const).find((each) => values[each]) ?? 'plain';
  return (await import('./commands/token.ts')).printToken(name, format, url, machine);
});
