// `npm start`: the main job in a throw-away home, against servers on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { styleText } from 'node:util';
import { parse } from 'smol-toml';
import { startMcpServer } from '../support/mcp-server.ts';
import { serverPackage, startNpmRegistry } from '../support/npm-registry.ts';
import { BROWSER, startProtectedServer } from '../support/oauth-provider.ts';
import { stdioClient } from '../support/stdio-client.ts';

const ROOT = join(import.meta.dirname, '../..');
const TOKEN_SECONDS = 4;

const home = realpathSync(mkdtempSync(join(tmpdir(), 'dotmcp-demo-')));
const env = { HOME: home, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, TERM: process.env.TERM, BROWSER };
const read = (name) => readFileSync(join(home, name), 'utf8');
const step = (title) => console.log(`\n${styleText('bold', title)}`);

function write(name, text) {
  mkdirSync(dirname(join(home, name)), { recursive: true });
  writeFileSync(join(home, name), text);
}

async function dotmcp(args, input = '') {
  step(`$ ${input && `echo ${input} | `}dotmcp ${args.join(' ')}`);
  const stdio = ['pipe', 'inherit', 'inherit'];
  const child = spawn(process.execPath, [join(ROOT, 'dist/dotmcp.cjs'), ...args], { env, cwd: home, stdio });
  child.stdin.end(input);
  const [code] = await once(child, 'exit');
  if (code !== 0) throw new Error(`dotmcp ${args[0]} failed.`);
}

/** Starts an entry as its tool would, and resolves to a function that asks the server which bearer it got. */
async function connect({ command, args }) {
  const client = stdioClient(spawn(command, args, { env, cwd: home }));
  const resultOf = (reply) => reply.result ?? Promise.reject(new Error(reply.error.message));
  await resultOf(await client.initialize());
  return { bearer: async () => (await resultOf(await client.call('whoami'))).content[0].text, close: client.close };
}

async function showApply(issues, notes) {
  const registry = `dotmcp:
  tools: [cursor, claude, gemini, pi, omp, codex, opencode, copilot]
mcp_servers:
  - name: everything
    command: node
    args: [${JSON.stringify(join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js'))}]
  - name: issues
    url: ${issues.url}
    token: \${secret:issues.token}
  - name: notes
    url: ${notes.url}
    bridge: true
`;
  write('.config/dotmcp/mcp_servers.yaml', registry);
  write(
    '.cursor/mcp.json',
    '{\n  // Added by hand. It stays, and so does this comment.\n  "mcpServers": {\n    "mine": { "command": "my-server" }\n  }\n}\n',
  );
  step(`The registry, in the throw-away home ${home}`);
  console.log(registry.trimEnd());
  await dotmcp(['secret', 'set', 'issues.token'], 'open-sesame');
  await dotmcp(['apply']);
  step('~/.cursor/mcp.json');
  console.log(read('.cursor/mcp.json').trimEnd());
  await dotmcp(['list']);
}

async function showSecret() {
  step("Spawning Claude Code's entry for issues, whose server checks the bearer");
  const tool = await connect(JSON.parse(read('.claude.json')).mcpServers.issues);
  console.log(
    `The server saw the bearer "${await tool.bearer()}", which is neither in the registry nor in a tool's config.`,
  );
  await tool.close();
}

async function showSharedLogin({ counts }) {
  step(
    `Spawning Claude Code's and Codex's entries for notes, whose tokens last ${TOKEN_SECONDS} s (a script plays the browser)`,
  );
  const tools = await Promise.all(
    [JSON.parse(read('.claude.json')).mcpServers.notes, parse(read('.codex/config.toml')).mcp_servers.notes].map(
      connect,
    ),
  );
  const seen = new Set();
  let calls = 0;
  while (seen.size < 3) {
    for (const tool of tools) {
      const bearer = await tool.bearer();
      calls++;
      if (!seen.has(bearer))
        console.log(`call ${calls}: ${seen.size === 0 ? 'logged in, with' : 'rotated to'} token …${bearer.slice(-6)}`);
      seen.add(bearer);
    }
    await sleep(200);
  }
  await Promise.all(tools.map((tool) => tool.close()));
  console.log(`2 tools, ${counts.logins} login, ${counts.refreshes} refreshes, ${calls} calls, none failed.`);
}

/** Starts Claude Code's entry as a session does, and says how long its list of MCP tools took. */
async function startSession(label) {
  const { command, args } = JSON.parse(read('.claude.json')).mcpServers.journal;
  write('starts', '');
  const began = performance.now();
  const client = stdioClient(spawn(command, args, { env, cwd: home }));
  await client.initialize();
  await client.request('tools/list');
  const took = `${Math.round(performance.now() - began)} ms`.padStart(7);
  console.log(`${label.padEnd(28)}${took}, and the server ${read('starts') ? 'was started' : 'still sleeps'}`);
  return client;
}

async function showInstantStart(npmRegistry) {
  const prelude = "fs.writeFileSync(process.env.HOME + '/starts', 'started');";
  npmRegistry.publish(serverPackage('journal-mcp', '1.0.0', { prelude }));
  write('.npmrc', `registry=${npmRegistry.url}\naudit=false\nupdate-notifier=false\n`);
  await dotmcp(['add', 'journal', '--only-tools', 'claude,codex', '--', 'npx', '-y', 'journal-mcp']);
  step('Sessions under npx, from the start to the list of MCP tools (the npm registry is on loopback)');
  for (const label of ['The first, which downloads', 'Each later one']) await (await startSession(label)).close();
  await dotmcp(['lock']);
  npmRegistry.stop();
  step('Sessions with the server locked, and the npm registry gone');
  await (await startSession('The first')).close();
  const session = await startSession('Each later one');
  const { version } = (await session.call('about')).result.structuredContent.value;
  console.log(`A call wakes it, and version ${version} answers.`);
  await session.close();
}

const npmRegistry = await startNpmRegistry({}, () => {});
const issues = await startMcpServer({ accepts: (token) => token === 'open-sesame' });
const notes = await startProtectedServer({ tokenLifetime: TOKEN_SECONDS });
try {
  await showApply(issues, notes);
  await showInstantStart(npmRegistry);
  await showSecret();
  await showSharedLogin(notes.provider);
  await dotmcp(['doctor']);
} finally {
  npmRegistry.stop();
  await Promise.all([issues.close(), notes.close()]);
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
}
