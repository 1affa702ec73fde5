// Much of each library never runs, and its code cache would be read at every start all the same.
// So the built program is run once in a throw-away home, and the caches are those of the functions that it called.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const CLAUDE_SERVERS = {
  files: { command: 'npx', args: ['-y', 'files', '${HOME}/notes'], env: { API_KEY: 'made-up', PORT: '80' } },
  docs: { type: 'http', url: 'https://docs.example/mcp', headers: { 'X-Team': '${TEAM}' } },
};
const CODEX_CONFIG = '# Mine\nmodel = "any"\n\n[mcp_servers.time]\ncommand = "uvx"\ntool_timeout_sec = 90\n';

const COMMANDS = [
  'init',
  'diff --tools all',
  'apply --tools all',
  'add issues https://issues.example/mcp --bridge',
  'disable files',
  'remove issues',
  'import',
  'list',
  'undo',
  '--help',
];

/** Code caches by the chunk's name, for the chunks that these commands load. */
export function rehearse(program: string): Map<string, Buffer> {
  const home = mkdtempSync(join(tmpdir(), 'dotmcp-build-'));
  const caches = join(home, 'caches');
  try {
    for (const folder of [caches, join(home, '.codex')]) mkdirSync(folder);
    writeFileSync(join(home, '.claude.json'), JSON.stringify({ mcpServers: CLAUDE_SERVERS }, null, 2));
    writeFileSync(join(home, '.codex/config.toml'), CODEX_CONFIG);
    const env = { HOME: home, PATH: home, DOTMCP_REGISTRY: join(home, 'mcp_servers.yaml') };
    const recorded = ['--require', join(import.meta.dirname, 'record-caches.cjs'), program];
    for (const command of COMMANDS)
      execFileSync(process.execPath, [...recorded, ...command.split(' ')], { cwd: caches, env, stdio: 'pipe' });
    return new Map(readdirSync(caches).map((name) => [`./${name}`, readFileSync(join(caches, name))]));
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
