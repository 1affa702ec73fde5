// The daily commands that start no server, at 20 servers, with and without a lock.
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { SIX_SERVERS } from '../support/six-servers.ts';
import { DOTMCP, dotmcp, REGISTRY, TOOLS, write } from './homes.ts';
import { homeIn } from './sessions.ts';
import { printTable } from './table.ts';
import { measure } from './timing.ts';

const other = (n) =>
  n % 2 === 0
    ? { name: `server-${n}`, url: `https://host${n}.example/mcp`, bridge: n % 4 === 0 }
    : { name: `server-${n}`, command: 'uvx', args: [`tool-${n}`], env: { KEY: '${secret:key}' }, description: 'a' };

/** A copy of the home in which the six real servers are locked and installed. */
function dailyHome(isLocked) {
  const home = join(process.env.HOME, isLocked ? 'locked' : 'unlocked');
  for (const folder of isLocked ? ['.config', '.local/state/dotmcp/packages'] : []) {
    cpSync(join(homeIn(process.env.HOME), folder), join(home, folder), { recursive: true, verbatimSymlinks: true });
  }
  const servers = [...SIX_SERVERS, ...Array.from({ length: 14 }, (_, n) => other(n))];
  write(home, REGISTRY, stringify({ dotmcp: { tools: Object.keys(TOOLS) }, mcp_servers: servers }));
  write(home, '.local/state/dotmcp/secrets/key', 'value');
  dotmcp(home, 'apply');
  return home;
}

function commandsIn(home) {
  const run = (...args) => ({ home, args: [DOTMCP, ...args] });
  // Each pair leaves the home as it was.
  return {
    list: run('list'),
    show: run('show', 'files'),
    'diff --stat': run('diff', '--stat'),
    apply: run('apply'),
    'disable --in': run('disable', 'files', '--in', 'codex'),
    'enable --in': run('enable', 'files', '--in', 'codex'),
    rename: run('rename', 'server-0', 'renamed'),
    'rename back': run('rename', 'renamed', 'server-0'),
    edit: { ...run('edit'), env: { EDITOR: 'sed -i s/tool-1/tool-1x/' } },
    'eject --dry-run': run('eject', '--dry-run'),
  };
}

export function dailyCommands({ rounds }) {
  const columns = [false, true].map((isLocked) => {
    const home = dailyHome(isLocked);
    const subjects = commandsIn(home);
    const results = measure(Object.values(subjects), rounds);
    rmSync(home, { recursive: true });
    return Object.keys(subjects).map((name, index) => [name, results[index].ms]);
  });
  const rows = columns[0].map(([name, ms], index) => [name, ms, columns[1][index][1]]);
  printTable('The daily commands: 20 servers, 5 tools', ['', 'With no lock, ms', 'With six locked, ms'], rows);
}
