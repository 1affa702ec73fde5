// Starts a locked server from its install, and keeps its data in step with sessions that run another version of it.

import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { installedCommand } from '../../packages/installed/command.ts';
import { dataFolder, shareData } from '../../packages/installed/data.ts';
import { markedInstalls, removeStaleMarks } from '../../packages/installed/sessions.ts';
import { messageOf } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import type { InstalledProgram } from '../../system/source-list.ts';
import { type CommandEvents, type ResolvedCommand, startCommand } from './transports/command.ts';
import type { Client, Upstream } from './upstream.ts';

export async function startLocked(
  install: InstalledProgram,
  command: ResolvedCommand,
  client: Client,
  events: CommandEvents,
  machine: Machine,
): Promise<Upstream> {
  const installed = { ...command, ...installedCommand(install, command, machine) };
  const folder = join(machine.paths.packages, install.folder);
  const group = dirname(folder);
  let sharing: Promise<unknown> = removeStaleMarks(group).catch(() => {});
  /** They take turns, so that calls reach the server in order. A failure loses nothing: each file stays where it is. */
  function share(isNeeded = (): boolean => true): Promise<unknown> {
    sharing = sharing
      .then(() => (isNeeded() ? shareData(group) : []))
      .catch((error) => [
        `The files in its package folder were not shared with its other installs: ${messageOf(error)}`,
      ])
      .then((warnings) => warnings.map((warning) => client.warn(warning)));
    return sharing;
  }
  const hasData = (): boolean => existsSync(dataFolder(group));
  const hasOtherSessions = (): boolean => markedInstalls(group).some((name) => name !== basename(folder));

  await share();
  const server = await startCommand(installed, client, events);
  return {
    ...server,
    async request(request, cancellation) {
      if (request.method !== 'tools/call') return server.request(request, cancellation);
      await share(hasData);
      const reply = await server.request(request, cancellation);
      await share(() => hasData() || hasOtherSessions());
      return reply;
    },
    async close() {
      await server.close();
      await share();
    },
  };
}
