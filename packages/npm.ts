// Runs npm for one server, with the user's npm settings and that server's own.

import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { type NonEmpty, parseTable, tableOf } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import type { Machine, Variables } from '../system/machine.ts';
import { excerpt } from '../system/messages.ts';
import { findProgram } from '../system/os/find-program.ts';
import { readBytes } from '../system/os/read-file.ts';
import { expandHome } from '../system/paths.ts';
import { resolveReferences, variablesInScript } from '../system/references.ts';
import type { CommandSettings } from '../system/source-list.ts';
import type { PackageCall } from './package-call.ts';

/** Runs npm in a folder, and gives its stdout. */
export type Npm = (args: readonly string[], cwd: string) => Promise<string>;

/** With npm's own defaults, it takes over a minute to report that there is no network. */
const DEFAULTS = {
  npm_config_fetch_retries: '1',
  npm_config_fetch_retry_mintimeout: '300',
  npm_config_fetch_timeout: '30000',
  npm_config_update_notifier: 'false',
};

const READ_BY_NPM = /^npm_|_proxy$|^NODE_(?:AUTH_TOKEN|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED)$/i;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const MAX_REASON_LENGTH = 400;

const CURES: [codes: RegExp, cure: string][] = [
  [
    /^EINTEGRITY$/,
    'The download does not match the hash in the lock, so it is refused. Check who changed the lock or the package.',
  ],
  [/^(?:E40[13]|ENEEDAUTH)$/, 'Log in with `npm login`, or correct the token in ~/.npmrc.'],
  [
    /^(?:E404|ETARGET)$/,
    'Check the name, the version and your npm registry. "lock: false" leaves a server out of the lock.',
  ],
  [
    /^(?:ECONN|ENOTFOUND|EAI_|ENET|EHOST|ENOTCACHED|E5\d\d)|TIME(?:D)?OUT/,
    'Check the network, and run the command again.',
  ],
];

function npmFailure(stdout: string, stderr: string, cause: Error): UserError {
  const { code = '', summary } = tableOf(parseTable(stdout)?.error);
  const cure = CURES.find(([codes]) => codes.test(String(code)))?.[1];
  const said = excerpt(String(summary || stderr || cause.message), MAX_REASON_LENGTH).replace(/\.$/, '');
  const reason = code === 'EINTEGRITY' ? '' : `: ${said}`;
  const message = `npm failed${code ? ` (${code})` : ''}${reason}. ${cure ?? 'Correct that, or give the server "lock: false".'}`;
  return new UserError('command-failed', message, { cause });
}

/** Of the server's variables, npm gets only those that it reads, so that no other `$(command)` has to run. */
async function variablesFor(server: Partial<CommandSettings>, call: PackageCall, machine: Machine): Promise<Variables> {
  const inNpmrc = variablesInScript(readBytes(join(machine.home, '.npmrc'))?.toString() ?? '');
  const own = Object.entries(server.env ?? {}).filter(([name]) => READ_BY_NPM.test(name) || inNpmrc.includes(name));
  // As variables, the flags' values are on no command line.
  const flags = Object.entries(call.settings).map(([name, value]) => [`npm_config_${name}`, value] as const);
  const env: Record<string, string | undefined> = { ...DEFAULTS, ...machine.env };
  for (const [name, value] of [...own, ...flags]) {
    // npm reads these in either case, and the last one wins.
    delete env[name];
    env[name] = await resolveReferences(value, machine);
  }
  return env;
}

function npmCommand(command: string, { env, node, home }: Machine): NonEmpty<string> {
  const beside = (program: string): string[] => (program.includes('/') ? [join(dirname(program), 'npm')] : []);
  const candidates = ['npm', ...beside(node), ...beside(expandHome(command, home))];
  const npm = candidates.map((candidate) => findProgram(candidate, env)).find(Boolean);
  if (!npm) throw new UserError('cannot-start', 'npm is not on PATH. Install it, and run the command again.');
  const script = realpathSync(npm);
  return script.endsWith('.js') ? [node, script] : [npm];
}

export const npmFor = async (server: Partial<CommandSettings>, call: PackageCall, machine: Machine): Promise<Npm> =>
  withNpmSettings(npmCommand(server.command ?? '', machine), server, call, machine);

/** For npm, or for another program that reads npm's settings. */
export async function withNpmSettings(
  [program, ...start]: NonEmpty<string>,
  server: Partial<CommandSettings>,
  call: PackageCall,
  machine: Machine,
): Promise<Npm> {
  const variables = await variablesFor(server, call, machine);
  // An install script must build for the Node that the install's record names.
  const env = { ...variables, PATH: [dirname(machine.node), variables.PATH].filter(Boolean).join(delimiter) };
  return (args, cwd) =>
    new Promise((resolve, reject) => {
      const options = { cwd, env, maxBuffer: MAX_OUTPUT_BYTES };
      execFile(program, [...start, ...args], options, (error, stdout, stderr) =>
        error ? reject(npmFailure(stdout, stderr, error)) : resolve(stdout),
      ).stdin?.end();
    });
}
