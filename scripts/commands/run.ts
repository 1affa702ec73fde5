// `,mcp-token <server> --run`: the runner, as tools start it.

import type { LazyServer } from '../../bridge/proxy/lazy/conditions.ts';
import type { OpenUpstream } from '../../bridge/proxy/stdio/serve.ts';
import { holdInstall } from '../../packages/installed/sessions.ts';
import { escapeCommandLine, parseCommand, partsOfCommand } from '../../system/command-line.ts';
import { ownValue } from '../../system/data.ts';
import { isEntryVariable } from '../../system/entry-variables.ts';
import { reworded, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { escapeReferences, literalText } from '../../system/references.ts';
import { type CommandSettings, readSourceList } from '../../system/source-list.ts';
import { inItsFolders, serve } from '../steps/serve.ts';

/** How long a lazy server may take to wake, without a `startup_timeout`. */
const WAKE_SECONDS = 30;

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
    // A package that is given a URL, such as mcp-remote, may list the MCP tools of a server that is not locked.
    isLocked: settings.install !== undefined && !settings.args?.some((arg) => /https?:\/\//.test(arg)),
    startSeconds: settings.startSeconds ?? WAKE_SECONDS,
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

export async function runServer(name: string, { debug }: { debug?: boolean }, machine: Machine): Promise<void> {
  const settings = storedCommand(name, machine);
  await inItsFolders(name, [settings], machine, (here) => serveCommand(name, settings, debug, here));
}

/** `,mcp-token <server> --bridge -- <command...>`: any command, under that server's filter. */
export async function runFiltered(
  name: string,
  words: string[],
  debug: boolean | undefined,
  machine: Machine,
): Promise<void> {
  // An unknown name is refused, since starting the command unfiltered would expose what the user meant to hide.
  const { filter, folders } = storedCommand(name, machine);
  const [command = '', ...args] = escapeCommandLine(words);
  // The command may be a server script of 0.1.0, which reads the entry's variables itself.
  const forScript = Object.entries(machine.env).filter(([variable]) => isEntryVariable(variable));
  const env = Object.fromEntries(forScript.map(([variable, value = '']) => [variable, escapeReferences(value)]));
  await inItsFolders(name, [{ folders }], machine, (here) =>
    serveCommand(name, { command, args, env, filter }, debug, here),
  );
}
