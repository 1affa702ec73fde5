// Finds out whether one server works.

import { allows } from '../bridge/proxy/filter.ts';
import { STATELESS_REVISION } from '../bridge/proxy/framing/message.ts';
import { ServerOutput } from '../bridge/proxy/transports/server-output.ts';
import type { RunCommand } from '../registry/apply-time-commands.ts';
import type { Server } from '../registry/server.ts';
import { hasCode, reworded, type UserError } from '../system/errors.ts';
import type { Machine } from '../system/machine.ts';
import type { AccessPath } from './access-paths.ts';
import type { McpTool } from './connect.ts';
import { checkFilter } from './filter-check.ts';
import { type OpenServer, type TokenInUse, withServer } from './open-server.ts';

/** Enough for every server of a usual registry, without starting a thousand processes for a huge one. */
export const MAX_AT_ONCE = 50;

const STATELESS_ONLY = `It speaks only revision ${STATELESS_REVISION} of MCP, so a tool that starts with a handshake cannot use it.`;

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
  token?: TokenInUse;
  /** Why it failed. Never print it as JSON: it may hold the server's response, unmasked. */
  error?: UserError;
  /** What is wrong with a server that works. */
  warnings?: string[];
}

const millisecondsSince = (startedAt: number): number => Math.round(performance.now() - startedAt);

function withWarnings(health: Health, warnings: readonly string[]): Health {
  if (warnings.length === 0) return health;
  const state = health.state === 'ok' ? 'warning' : health.state;
  return { ...health, state, warnings: [...(health.warnings ?? []), ...warnings] };
}

function healthOf(server: Server, { session, offered, token }: OpenServer, startedAt: number): Health {
  const names = offered.map(({ name }) => name);
  const tools = names.filter((name) => !server.filter || allows(server.filter, name)).length;
  const { error, warnings } = checkFilter(server, names);
  const milliseconds = millisecondsSince(startedAt);
  const health: Health = {
    name: server.name,
    state: error ? 'failed' : 'ok',
    tools,
    offered,
    milliseconds,
    token,
    error,
  };
  return withWarnings(health, session.isStateless ? [...warnings, STATELESS_ONLY] : warnings);
}

/** It may refresh a token, as a tool's bridge would, but never opens a browser. */
export async function examine(
  path: AccessPath,
  runCommand: RunCommand,
  machine: Machine,
  interrupted?: AbortSignal,
): Promise<Health> {
  const { server, reachedBy, isOff } = path;
  const { name } = server;
  if (isOff) return { name, reachedBy, state: 'off' };
  const startedAt = performance.now();
  const output = new ServerOutput();
  try {
    const health = await withServer(path, { runCommand, output, interrupted }, machine, (open) =>
      healthOf(server, open, startedAt),
    );
    return withWarnings({ ...health, reachedBy }, output.warnings());
  } catch (error) {
    if (hasCode(error, 'login-needed') && path.sourceName === undefined)
      return { name, reachedBy, state: 'tool-login', milliseconds: millisecondsSince(startedAt) };
    return {
      name,
      reachedBy,
      state: 'failed',
      error: reworded(error, (why) => [why, ...output.quotedLines()].join('\n')),
    };
  }
}
