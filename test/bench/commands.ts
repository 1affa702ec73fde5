// Times the built `dotmcp`: `apply` beside add-mcp, then every command as its input grows.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import {
  appliedHome,
  DOTMCP,
  dotmcp,
  mixedServer,
  plainServer,
  REGISTRY,
  TOOLS,
  write,
  writeRegistry,
} from './homes.ts';
import { printTable, ratio } from './table.ts';
import { measure } from './timing.ts';

const ADD_MCP = join(import.meta.dirname, 'node_modules/add-mcp/dist/index.js');

export function applyBesidePeer({ rounds }) {
  const servers = Array.from({ length: 10 }, (_, n) => plainServer(n));
  const rows = [0, 5].flatMap((megabytes) => {
    const [same, changing, peerSame, peerChanging] = [1, 2, 3, 4].map(() => appliedHome(servers, megabytes));
    const readd = { home: peerChanging, args: [] };
    readd.before = (round) => {
      readd.args = [
        ADD_MCP,
        `npx -y package-r${round}`,
        '--name',
        'server-0',
        '-g',
        '-y',
        ...Object.values(TOOLS).flatMap((agent) => ['-a', agent]),
      ];
    };
    const subjects = [
      { home: same, args: [DOTMCP, 'apply'] },
      { home: peerSame, args: [ADD_MCP, 'sync', '-g', '-y'] },
      { home: changing, args: [DOTMCP, 'apply'], before: (round) => writeRegistry(changing, servers, round) },
      readd,
      { home: same, args: ['-e', ''] },
    ];
    const [ours, theirs, oursChanged, theirsChanged, node] = measure(subjects, rounds);
    for (const home of [changing, peerChanging]) {
      if (!readFileSync(join(home, '.claude.json'), 'utf8').includes(`package-r${rounds + 1}`))
        throw new Error('The change was not written.');
    }
    const size = megabytes ? `${megabytes} MB` : 'small';
    const row = (label, a, b) => [`${label}, ${size}`, a.ms, b.ms, ratio(b.ms, a.ms), a.mb, b.mb, node.ms];
    return [row('no change', ours, theirs), row('one change', oursChanged, theirsChanged)];
  });
  printTable(
    'apply beside add-mcp: 10 servers, 5 tools',
    ['~/.claude.json', 'dotmcp ms', 'add-mcp ms', 'faster by', 'dotmcp MB', 'add-mcp MB', 'empty Node ms'],
    rows,
  );
}

function everyCommand(count, megabytes) {
  const servers = Array.from({ length: count }, (_, n) => mixedServer(n));
  const [steady, home] = [appliedHome(servers, megabytes), appliedHome(servers, megabytes)];
  const reading = (...args) => ({ home: steady, args: [DOTMCP, ...args] });
  const after = (before, ...args) => ({ home, args: [DOTMCP, ...args], before });
  const edit = (tag) => (round) => writeRegistry(home, servers, `${tag}${round}`);
  // Each pair leaves the home as the next one needs it.
  return {
    'empty Node': { home, args: ['-e', ''] },
    '--help': reading('--help'),
    'apply, no change': reading('apply'),
    check: reading('check'),
    list: reading('list'),
    render: reading('render', 'codex'),
    inject: { ...reading('inject', 'codex'), input: 'model = "x"\n' },
    schema: reading('schema'),
    completion: reading('complete', '--', 'login', ''),
    'diff, one change': after(edit('d'), 'diff'),
    'apply, one change': after(edit('a'), 'apply'),
    add: after(undefined, 'add', 'extra', '--', 'run', 'it'),
    disable: after(undefined, 'disable', 'extra'),
    enable: after(undefined, 'enable', 'extra'),
    remove: after(undefined, 'remove', 'extra'),
    undo: after(undefined, 'undo'),
    init: after(() => rmSync(join(home, 'new.yaml'), { force: true }), 'init', '--registry', 'new.yaml'),
    import: reading('import'),
  };
}

export function commandsAtScale({ rounds }) {
  const inputs = [
    [10, 0],
    [100, 0],
    [1000, 0],
    [10, 5],
    [10, 50],
  ];
  const columns = inputs.map(([count, megabytes]) => {
    const subjects = everyCommand(count, megabytes);
    const results = measure(Object.values(subjects), count > 100 || megabytes > 5 ? Math.min(rounds, 3) : rounds);
    return Object.fromEntries(Object.keys(subjects).map((name, index) => [name, results[index]]));
  });
  printTable(
    'Every command, 5 tools: ms (peak MB)',
    [
      '',
      ...inputs.map(([count, megabytes]) => (megabytes ? `${count}, ${megabytes} MB file` : `${count} servers`)),
      '10 servers / empty Node',
    ],
    Object.keys(columns[0]).map((name) => [
      name,
      ...columns.map((column) => `${Math.round(column[name].ms)} (${Math.round(column[name].mb)})`),
      ratio(columns[0][name].ms, columns[0]['empty Node'].ms),
    ]),
  );
}

/** Servers that take from 0.1 s to 2 s to start. */
export function doctorAtOnce({ rounds }) {
  const script = `sleep "$1"; read -r line; id=\${line#*'"id":'}; echo '{"jsonrpc":"2.0","id":'"\${id%%,*}"',"result":{"capabilities":{}}}'; cat >/dev/null`;
  const servers = Array.from({ length: 20 }, (_, n) => ({
    name: `s${n + 1}`,
    command: 'sh',
    args: ['-c', script, 'sh', `${(n + 1) / 10}`],
  }));
  const home = mkdtempSync(join(process.env.HOME, 'home-'));
  write(home, REGISTRY, stringify({ dotmcp: { tools: Object.keys(TOOLS) }, mcp_servers: servers }));
  dotmcp(home, 'apply');
  const [all, inspected, slowest] = measure(
    [
      { home, args: [DOTMCP, 'doctor'] },
      { home, args: [DOTMCP, 'inspect'] },
      { home, args: [DOTMCP, 'doctor', 's20'] },
    ],
    rounds,
  );
  printTable(
    'doctor',
    ['doctor of 20 servers, ms', 'inspect of them, ms', 'doctor of the slowest alone, ms'],
    [[all.ms, inspected.ms, slowest.ms]],
  );
}
