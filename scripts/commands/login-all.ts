// `login` with no name: asks each hosted server whether it needs a login, and logs in to those that do, one at a time.

import { chooseTools } from '../../generators/index.ts';
import { loadRegistry } from '../../injectors/intent.ts';
import { type HostedServer, isForTool } from '../../registry/server.ts';
import { groupBy } from '../../system/data.ts';
import { hasCode, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { errorText } from '../../system/messages.ts';
import { say, sayStatus } from '../output/status.ts';
import { canAsk } from '../output/terminal.ts';
import { examineEach } from '../steps/examine-each.ts';
import { exitSoon } from '../steps/interrupt.ts';
import { mayUseLogin, offerToShare } from '../steps/share-login.ts';
import { loginToServer, type ServerLoginOptions } from './server-login.ts';

function reportFailure(name: string, error: unknown): void {
  say('error', [`${name}: ${errorText(error)}`]);
  process.exitCode = 1;
}

async function offerOrPoint(
  servers: readonly HostedServer[],
  { local, quiet }: ServerLoginOptions,
  machine: Machine,
): Promise<void> {
  if (quiet) return;
  const pointer = ({ name }: HostedServer): string =>
    `Each tool logs in to ${name} by itself. \`dotmcp login ${name} --share\` logs in once, for all of them.`;
  if (!canAsk()) say('note', servers.map(pointer));
  else if (!(await offerToShare(servers, { local }, machine))) process.exitCode = 1;
}

export async function loginToAll(options: ServerLoginOptions, machine: Machine): Promise<void> {
  const flag = (['url', 'force', 'share'] as const).find((name) => options[name]);
  if (flag) throw new UserError('usage', `--${flag} needs the name of a server.`);
  const loaded = await loadRegistry({}, machine);
  const tools = chooseTools(undefined, loaded.settings, machine);
  const servers = loaded.servers
    .filter((server) => mayUseLogin(server, loaded.choice.profile))
    .filter((server) => tools.some(({ name }) => isForTool(server, name)));
  try {
    const examined = await examineEach(servers, loaded, tools, machine);
    const bridged = examined.filter(({ sourceName }) => sourceName !== undefined);
    const due = bridged.filter(({ health }) => hasCode(health.error, 'login-needed'));
    const failed = bridged.filter((each) => !each.health.offered && !due.includes(each));
    for (const { server, health } of failed) reportFailure(server.name, health.error);
    // Servers that share a token source need one login between them.
    for (const [{ server }] of groupBy(due, ({ sourceName }) => sourceName).values()) {
      if (!options.quiet) sayStatus(`${server.name} needs a login.`);
      await loginToServer(server.name, options, machine).catch((error: unknown) => reportFailure(server.name, error));
    }
    const loggedIn = bridged.filter(({ health }) => health.token).map(({ server }) => server.name);
    if (!options.quiet && loggedIn.length > 0) sayStatus(`Already logged in to ${loggedIn.join(', ')}.`);
    else if (!options.quiet && due.length + failed.length === 0) sayStatus('No bridged server needs a login.');

    const inEachTool = examined.filter(
      ({ server, health }) => health.state === 'tool-login' && server.bridge !== false,
    );
    await offerOrPoint(
      inEachTool.map(({ server }) => server as HostedServer),
      options,
      machine,
    );
  } finally {
    exitSoon();
  }
}
