// Starts one server or connects to it, with the code of the runner and the bridge. `doctor`, `inspect`, `call` and
// `login` all reach servers through `withServer`.

import { Cancellation, CancelledError, within } from '../bridge/http/cancellation.ts';
import type { OpenedHosted } from '../bridge/proxy/open-hosted.ts';
import type { ServerOutput } from '../bridge/proxy/transports/server-output.ts';
import type { Client, Upstream } from '../bridge/proxy/upstream.ts';
import { secondsLeft } from '../bridge/tokens/expiry.ts';
import { openSource, type SourceRequest } from '../bridge/tokens/open-source.ts';
import { commandOf } from '../generators/sources.ts';
import { type RunCommand, resolveApplyTimeCommands } from '../registry/apply-time-commands.ts';
import { secretNamesOf } from '../registry/secrets.ts';
import { type HostedServer, isHosted, type Server } from '../registry/server.ts';
import { UserError } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import { readSecret } from '../system/secret-files.ts';
import type { CommandSettings, ServingSettings } from '../system/source-list.ts';
import type { AccessPath } from './access-paths.ts';
import { McpSession, type McpTool, type SessionOptions } from './connect.ts';
import { explainRefusal } from './refusal.ts';

/** This is the shortest time that any of the tools gives a server to start. */
const DEFAULT_TIMEOUT_SECONDS = 30;

/** The server itself must answer, and not a cache. Its filter is left to the caller, which needs all of its MCP tools. */
const UNLAYERED: ServingSettings = { filter: undefined, lazy: undefined, debug: undefined };

export interface OpenOptions extends SessionOptions {
  runCommand: RunCommand;
  /** Takes what a command server prints. */
  output: ServerOutput;
  /** Aborts when this process is told to end. The server then ends too. */
  interrupted?: AbortSignal;
}

export interface TokenInUse {
  source: string;
  secondsLeft?: number;
}

export interface OpenServer {
  session: McpSession;
  /** All of its MCP tools, those that its filter hides included. */
  offered: McpTool[];
  token: TokenInUse | undefined;
}

type Opened = Pick<OpenedHosted, 'upstream'> & Partial<OpenedHosted>;

const timeoutOf = (server: Server): number => server.startup_timeout ?? DEFAULT_TIMEOUT_SECONDS;

async function openCommand(
  server: Server,
  client: Client,
  { output: { onStderr, onStrayOutput }, interrupted }: OpenOptions,
  end: (why: UserError) => void,
  machine: Machine,
): Promise<Opened> {
  const { runCommandServer } = await import('../bridge/proxy/runner.ts');
  const settings = { ...(commandOf(server) as CommandSettings), ...UNLAYERED };
  const onExit = (code: number): void => end(new UserError('server-failed', `It exited with code ${code}.`));
  const events = { onExit, onStderr, onStrayOutput, terminated: interrupted };
  return { upstream: await runCommandServer(settings, client, events, machine) };
}

async function openUrl(server: HostedServer, path: AccessPath, client: Client, machine: Machine): Promise<Opened> {
  const { openHosted } = await import('../bridge/proxy/open-hosted.ts');
  const source = path.sourceFor(server);
  const options = {
    source: path.sourceName ?? server.name,
    // This is the registry as it is now, which `apply` may not have stored yet.
    settings: { ...source, endpoints: source.endpoints.map((endpoint) => ({ ...endpoint, ...UNLAYERED })) },
    url: server.url,
    noLogin: true,
    withoutTokens: path.sourceName === undefined,
  };
  return openHosted(options, client, machine);
}

/** Opening a server runs its `$(command)`s, and a tool waits no longer for those than for the server itself. */
async function openInTime(server: Server, opening: Promise<Opened>, ended: Promise<never>): Promise<Opened> {
  try {
    const opened = await within(timeoutOf(server) * 1000, Promise.race([opening, ended]));
    if (opened) return opened;
    throw new UserError(
      'command-failed',
      `Its $(command), or your login shell, did not finish in ${timeoutOf(server)} s. If it waits for a password, ` +
        'unlock your password manager first. If it is just slow, give the server a longer startup_timeout.',
    );
  } catch (error) {
    opening.then((late) => late.upstream.close()).catch(() => {});
    throw error;
  }
}

async function startInTime(
  server: Server,
  session: McpSession,
  upstream: Upstream,
  ended: Promise<never>,
): Promise<McpTool[]> {
  const cancellation = new Cancellation();
  const offered = await within(timeoutOf(server) * 1000, session.start(upstream, ended, cancellation));
  if (offered) return offered;
  cancellation.cancel();
  throw new UserError(
    'server-failed',
    `No answer in ${timeoutOf(server)} s. If it is just slow, give it a longer startup_timeout.`,
  );
}

async function describeToken(request: SourceRequest | undefined, machine: Machine): Promise<TokenInUse | undefined> {
  if (!request) return undefined;
  const { target, source } = await openSource(request, machine);
  const token = source.read();
  return token || source.inMemory ? { source: target.kind, secondsLeft: token && secondsLeft(token) } : undefined;
}

/**
 * Opens the server, lists its MCP tools, runs `use`, and closes it. It may refresh a token, as a tool's bridge would,
 * but never opens a browser.
 */
export async function withServer<T>(
  path: AccessPath,
  options: OpenOptions,
  machine: Machine,
  use: (open: OpenServer) => T | Promise<T>,
): Promise<T> {
  // Some are read only later, such as a client secret at the next refresh.
  for (const name of secretNamesOf(path.server)) readSecret(machine.paths, name);
  const server = await resolveApplyTimeCommands(path.server, options.runCommand);

  let end = (_why: UserError): void => {};
  const ended = new Promise<never>((_, reject) => {
    end = reject;
  });
  // A healthy server exits too, when it is closed, and by then nothing waits for this promise.
  ended.catch(() => {});
  if (options.interrupted?.aborted) throw new CancelledError();
  options.interrupted?.addEventListener('abort', () => end(new CancelledError()));

  const session = new McpSession(machine.cwd, options);
  const opening = isHosted(server)
    ? openUrl(server, path, session.client, machine)
    : openCommand(server, session.client, options, end, machine);
  const { upstream, destination, tokenSource } = await openInTime(server, opening, ended);
  try {
    const offered = await startInTime(server, session, upstream, ended);
    return await use({ session, offered, token: await describeToken(tokenSource, machine) });
  } catch (error) {
    if (!destination) throw error;
    const usesToken =
      tokenSource && (tokenSource.source?.kind !== 'oauth' || (await describeToken(tokenSource, machine)));
    throw usesToken ? error : explainRefusal(error, server, destination, path.sourceName !== undefined);
  } finally {
    await upstream.close();
  }
}
