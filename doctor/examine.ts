// Finds out whether one server works, by starting it or connecting to it with the code of the runner and the bridge.

import { within } from '../bridge/http/cancellation.ts';
import { allows } from '../bridge/proxy/filter.ts';
import { openHosted } from '../bridge/proxy/open-hosted.ts';
import { runCommandServer } from '../bridge/proxy/runner.ts';
import { ServerOutput } from '../bridge/proxy/transports/server-output.ts';
import type { Upstream } from '../bridge/proxy/upstream.ts';
import { secondsLeft } from '../bridge/tokens/expiry.ts';
import { openSource, type SourceRequest } from '../bridge/tokens/open-source.ts';
import { commandOf } from '../generators/sources.ts';
import { type RunCommand, resolveApplyTimeCommands } from '../registry/apply-time-commands.ts';
import { secretNamesOf } from '../registry/secrets.ts';
import { type HostedServer, isHosted, type Server } from '../registry/server.ts';
import { reworded, toUserError, UserError } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import { readSecret } from '../system/secret-files.ts';
import type { CommandSettings } from '../system/source-list.ts';
import type { AccessPath } from './access-paths.ts';
import { DOCTOR_CLIENT, listMcpTools, type McpTool } from './connect.ts';
import { checkFilter } from './filter-check.ts';
import { explainRefusal } from './refusal.ts';

/** This is the shortest time that any of the tools gives a server to start. */
const DEFAULT_TIMEOUT_SECONDS = 30;

export interface Health {
  name: string;
  /** The tools that this result holds for, if other tools reach the server in another way. */
  reachedBy?: string[];
  /** `tool-login` means that the server answers and wants a login, which each tool does for itself. */
  state: 'ok' | 'warning' | 'tool-login' | 'failed' | 'off';
  /** The number of its MCP tools. */
  tools?: number;
  /** All of its MCP tools, those that its filter hides included. */
  offered?: McpTool[];
  milliseconds?: number;
  token?: { source: string; secondsLeft?: number };
  /** Why it failed. Never print it as JSON: it may hold the server's response, unmasked. */
  error?: UserError;
  /** What is wrong with a server that works. */
  warnings?: string[];
}

const millisecondsSince = (startedAt: number): number => Math.round(performance.now() - startedAt);

const timeoutOf = (server: Server): number => server.startup_timeout ?? DEFAULT_TIMEOUT_SECONDS;

/** Opening a server runs its `$(command)`s, and a tool waits no longer for those than for the server itself. */
async function openInTime<T>(server: Server, opening: Promise<T>, upstreamOf: (opened: T) => Upstream): Promise<T> {
  const opened = await within(timeoutOf(server) * 1000, opening);
  if (opened) return opened;
  opening.then((late) => upstreamOf(late).close()).catch(() => {});
  throw new UserError(
    'command-failed',
    `Its $(command), or your login shell, did not finish in ${timeoutOf(server)} s. If it waits for a password, ` +
      'unlock your password manager first. If it is just slow, give the server a longer startup_timeout.',
  );
}

/** `upstream` has no filter, so that the server's filter can be compared with all of its MCP tools. */
async function checkAndClose(
  server: Server,
  upstream: Upstream,
  startedAt: number,
  exited?: Promise<never>,
): Promise<Health> {
  try {
    const offered = await listMcpTools(upstream, timeoutOf(server), exited);
    const names = offered.map(({ name }) => name);
    const tools = names.filter((name) => !server.filter || allows(server.filter, name)).length;
    const { error, warnings } = checkFilter(server, names);
    const milliseconds = millisecondsSince(startedAt);
    const state = error ? 'failed' : 'ok';
    return withWarnings({ name: server.name, state, tools, offered, milliseconds, error }, warnings);
  } finally {
    await upstream.close();
  }
}

function withWarnings(health: Health, warnings: readonly string[]): Health {
  if (warnings.length === 0) return health;
  const state = health.state === 'ok' ? 'warning' : health.state;
  return { ...health, state, warnings: [...(health.warnings ?? []), ...warnings] };
}

async function examineCommand(server: Server, machine: Machine): Promise<Health> {
  const startedAt = performance.now();
  const settings = { ...(commandOf(server) as CommandSettings), filter: undefined };
  const output = new ServerOutput();
  let onExit = (_code: number): void => {};
  const exited = new Promise<never>((_, reject) => {
    onExit = (code) => reject(new UserError('server-failed', `It exited with code ${code}.`));
  });
  // A healthy server exits too, when it is closed, and by then nothing waits for this promise.
  exited.catch(() => {});
  try {
    const { onStderr, onStrayOutput } = output;
    const events = { onExit, onStderr, onStrayOutput };
    const opening = runCommandServer(settings, DOCTOR_CLIENT, events, machine);
    const upstream = await openInTime(server, opening, (opened) => opened);
    return withWarnings(await checkAndClose(server, upstream, startedAt, exited), output.warnings());
  } catch (error) {
    throw reworded(error, (why) => [why, ...output.quotedLines()].join('\n'));
  }
}

async function describeToken(request: SourceRequest, machine: Machine): Promise<Health['token']> {
  const { target, source } = await openSource(request, machine);
  const token = source.read();
  return token || source.inMemory ? { source: target.kind, secondsLeft: token && secondsLeft(token) } : undefined;
}

async function examineHosted(
  server: HostedServer,
  { sourceName, sourceFor }: AccessPath,
  machine: Machine,
): Promise<Health> {
  const startedAt = performance.now();
  const isBridged = sourceName !== undefined;
  const source = sourceFor(server);
  const opening = openHosted(
    {
      source: sourceName ?? server.name,
      // The doctor checks the registry as it is now, which `apply` may not have stored yet.
      settings: { ...source, endpoints: source.endpoints.map(({ filter, ...endpoint }) => endpoint) },
      url: server.url,
      noLogin: true,
      withoutTokens: !isBridged,
    },
    DOCTOR_CLIENT,
    machine,
  );
  const { upstream, destination, tokenSource } = await openInTime(server, opening, (opened) => opened.upstream);
  try {
    const health = await checkAndClose(server, upstream, startedAt);
    return { ...health, token: tokenSource && (await describeToken(tokenSource, machine)) };
  } catch (error) {
    const token = tokenSource && (await describeToken(tokenSource, machine));
    const usesToken = tokenSource !== undefined && (token !== undefined || source.kind !== 'oauth');
    const problem = usesToken ? error : explainRefusal(error, server, destination, isBridged);
    if (problem) throw problem;
    return { name: server.name, state: 'tool-login', milliseconds: millisecondsSince(startedAt) };
  }
}

/** It may refresh a token, as a tool's bridge would, but never opens a browser. */
export async function examine(path: AccessPath, runCommand: RunCommand, machine: Machine): Promise<Health> {
  const { server, reachedBy, isOff } = path;
  if (isOff) return { name: server.name, reachedBy, state: 'off' };
  try {
    // Some are read only later, such as a client secret at the next refresh.
    for (const name of secretNamesOf(server)) readSecret(machine.paths, name);
    if (!isHosted(server)) return { ...(await examineCommand(server, machine)), reachedBy };
    return { ...(await examineHosted(await resolveApplyTimeCommands(server, runCommand), path, machine)), reachedBy };
  } catch (error) {
    return { name: server.name, reachedBy, state: 'failed', error: toUserError(error) };
  }
}
