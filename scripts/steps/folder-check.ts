// The first step of the runner and the bridge for a server with `folders`. It comes before anything is resolved or started.

import { resolve } from 'node:path';
import { serveStdio } from '../../bridge/proxy/stdio/serve.ts';
import { SESSION_FOLDER } from '../../system/entry-variables.ts';
import { UserError } from '../../system/errors.ts';
import { isInFolders } from '../../system/folders.ts';
import type { Machine } from '../../system/machine.ts';
import type { ServingSettings } from '../../system/source-list.ts';

/**
 * `servers` are those that the entry may stand for. Unless all are for the session's folder, an empty server takes the
 * place of `start`.
 */
export async function startIfInFolders(
  name: string,
  servers: readonly ServingSettings[],
  machine: Machine,
  start: (machine: Machine) => Promise<void>,
): Promise<void> {
  const named = machine.env[SESSION_FOLDER];
  if (!servers.some(({ folders }) => folders)) {
    throw new UserError('unknown-server', `${name} is for some folders, which are not known. Run \`dotmcp apply\`.`);
  }
  const cwd = resolve(machine.cwd, named ?? '.');
  if (servers.every(({ folders }) => !folders || isInFolders(folders, cwd, machine.home))) {
    // The server starts in the project, as it does in a tool that gives its servers that folder.
    if (named) process.chdir(cwd);
    return start({ ...machine, cwd });
  }
  const { EmptyServer } = await import('../../bridge/proxy/empty-server.ts');
  await serveStdio(name, undefined, async (client) => new EmptyServer(name, client));
}
