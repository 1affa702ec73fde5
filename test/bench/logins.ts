// Times the commands that use a login, against a real OAuth provider.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { appliedHome, DOTMCP, dotmcp, mixedServer, write } from './homes.ts';
import { printTable, ratio } from './table.ts';
import { measure } from './timing.ts';

export async function loginCommands({ rounds }) {
  const server = fork(join(import.meta.dirname, 'login-server.ts'));
  const [url] = await once(server, 'message');
  const servers = Array.from({ length: 9 }, (_, n) => mixedServer(n));
  const home = appliedHome([...servers, { name: 'hosted', url, bridge: true }], 0);
  write(home, '.local/bin/cursor-agent', '#!/bin/sh\n');
  chmodSync(join(home, '.local/bin/cursor-agent'), 0o755);
  const subjects = {
    'empty Node': { home, args: ['-e', ''] },
    login: { home, args: [DOTMCP, 'login', 'hosted'], before: () => dotmcp(home, 'login', 'hosted') },
    launch: { home, args: [DOTMCP, 'launch', 'cursor'] },
    logout: { home, args: [DOTMCP, 'logout', 'hosted'], before: () => dotmcp(home, 'login', 'hosted') },
  };
  const results = measure(Object.values(subjects), rounds);
  server.disconnect();
  printTable(
    'Commands that use a login: 10 servers',
    ['', 'ms', 'peak MB', 'over an empty Node'],
    Object.keys(subjects).map((name, at) => [
      name,
      results[at].ms,
      results[at].mb,
      ratio(results[at].ms, results[0].ms),
    ]),
  );
}
