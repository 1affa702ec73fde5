// `,mcp-token <source> --bridge` and `,mcp-token <server> --run`: the two commands that tools start.

import type { LazyServer } from '../../bridge/proxy/lazy/conditions.ts';
import { type OpenUpstream, serveStdio } from '../../bridge/proxy/stdio/serve.ts';
import { holdInstall } from '../../packages/installed/sessions.ts';
import type { BridgeArguments } from '../../system/bridge-arguments.ts';
import { escapeCommandLine, parseCommand, partsOfCommand } from '../../system/command-line.ts';
import { ownValue } from '../../system/data.ts';
import { isEntryVariable } from '../../system/entry-variables.ts';
import { reworded, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { escapeReferences, literalText, parseReferences } from '../../system/references.ts';
import {
  type CommandSettings,
  type Endpoint,
  endpointAsWritten,
  partsOfSource,
  readSourceList,
  type SourceSettings,
} from '../../system/source-list.ts';

/** How long a lazy server may take to wake, without a `startup_timeout`. That of a hosted one may include a login. */
const WAKE_SECONDS = { command: 30, hosted: 300 };

interface Served {
  name: string;
  open: OpenUpstream;
  /** Set for a lazy server. */
  lazy?: LazyServer;
  debug?: boolean;
}

async function serve({ name, open, lazy, debug }: Served, machine: Machine): Promise<void> {
  const log = debug
    ? (await import('../../bridge/proxy/stdio/debug-log.ts')).openDebugLog(name, machine.paths)
    : undefined;
  if (!lazy) return serveStdio(name, log, open);
  const { openLazily } = await import('../../bridge/proxy/lazy/layer.ts');
  await serveStdio(name, log, openLazily(lazy, open, machine));
}

function storedCommand(name: string, { paths }: Machine): CommandSettings {
  const settings = ownValue(readSourceList(paths).commands, name);
  if (settings) return settings;
  throw new UserError('unknown-server', `No command server is registered as ${name}. Run \`dotmcp apply\`.`);
}

function lazyCommand(name: string, settings: CommandSettings, { home }: Machine): LazyServer {
  const parsed = parseCommand(settings, home);
  return {
    name,
    definition: settings,
    parts: partsOfCommand(parsed),
    command: { program: literalText(parsed.words[0] ?? []), scriptVariables: parsed.scriptVariables },
    isLocked: settings.install !== undefined,
    startSeconds: settings.startSeconds ?? WAKE_SECONDS.command,
  };
}

function serveCommand(
  name: string,
  settings: CommandSettings,
  debug: boolean | undefined,
  machine: Machine,
): Promise<void> {
  holdInstall(settings, machine.paths);
  const lazy = settings.lazy ? lazyCommand(name, settings, machine) : undefined;
  const open: OpenUpstream = async (client, events) => {
    const { runCommandServer } = await import('../../bridge/proxy/runner.ts');
    return runCommandServer(settings, client, events, machine).catch((cause: unknown) => {
      // The lazy layer names the server itself.
      throw lazy ? cause : reworded(cause, (why) => `${name}: ${why}`);
    });
  };
  return serve({ name, open, lazy, debug: debug || settings.debug }, machine);
}

export const runServer = async (name: string, { debug }: { debug?: boolean }, machine: Machine): Promise<void> =>
  serveCommand(name, storedCommand(name, machine), debug, machine);

const lazyHosted = (
  { source: name, url, headers = [] }: BridgeArguments,
  source: SourceSettings,
  endpoint: Endpoint,
): LazyServer => ({
  name,
  definition: [source, url, headers],
  parts: [...partsOfSource(source), ...headers.flatMap(parseReferences)],
  startSeconds: endpoint.startSeconds ?? WAKE_SECONDS.hosted,
});

async function serveHosted(bridge: BridgeArguments, machine: Machine): Promise<void> {
  const { source: name, url } = bridge;
  const sourceList = readSourceList(machine.paths);
  const source = ownValue(sourceList.sources, name);
  const endpoint = source && endpointAsWritten(source.endpoints, url);
  const lazy = source && endpoint?.lazy ? lazyHosted(bridge, source, endpoint) : undefined;
  const open: OpenUpstream = async (client) => {
    const { openHosted } = await import('../../bridge/proxy/open-hosted.ts');
    return (await openHosted({ ...bridge, sourceList }, client, machine)).upstream;
  };
  await serve({ name, open, lazy, debug: bridge.debug || endpoint?.debug }, machine);
}

export async function runBridge(bridge: BridgeArguments, machine: Machine): Promise<void> {
  if (!bridge.command) return serveHosted(bridge, machine);
  // An unknown name is refused, since starting the command unfiltered would expose what the user meant to hide.
  const { filter } = storedCommand(bridge.source, machine);
  const [command = '', ...args] = escapeCommandLine(bridge.command);
  // The command may be a server script of 0.1.0, which reads the entry's variables itself.
  const forScript = Object.entries(machine.env).filter(([variable]) => isEntryVariable(variable));
  const env = Object.fromEntries(forScript.map(([variable, value = '']) => [variable, escapeReferences(value)]));
  return serveCommand(bridge.source, { command, args, env, filter }, bridge.debug, machine);
}
