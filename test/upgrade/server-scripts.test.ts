// The first release wrote an `sh` script for each server that now starts through the runner. The upgrade step is
// `dotmcp apply`, and every entry must work before it, after it, and after its undo.
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { anyServer } from '../importers/servers.ts';
import { reporting, startEntry } from '../support/entries.ts';
import { makeHome, ROOT } from '../support/home.ts';
import { REGISTRY, registryHome, STATE } from '../support/registry.ts';
import { buildFirstRelease, installInto } from './first-release.ts';

const FIRST_RELEASE_TOOLS =
  'cursor claude gemini pi omp codex opencode copilot atomic autoc antigravity vscode claude-desktop windsurf devin zed'.split(
    ' ',
  );
const TOOLS = ['claude', 'codex', 'cursor', 'gemini', 'claude-desktop'];
const KEY = 'notes-key-7Qm2xV9pLw4Z';
const VALUES = { API_KEY: `$(cat ~/${STATE}/secrets/notes.API_KEY)`, REGION: 'eu-${ZONE}' };
const SERVERS = [
  reporting('notes', { env: VALUES }),
  reporting('filtered', { env: VALUES, filter: { deny: ['oth*'] } }),
];
const OFFERED = { notes: ['report', 'other'], filtered: ['report'] };

let release = '';
beforeAll(() => {
  release = buildFirstRelease();
});

/** A home in which the first release has applied `servers`, and has then been replaced by this one. */
async function upgradedHome(servers = SERVERS, tools = TOOLS) {
  const home = registryHome(servers, tools, { [`${STATE}/secrets/notes.API_KEY`]: KEY });
  for (const tool of tools)
    mkdirSync(home.path(tool === 'claude' ? '.claude' : dirname(home.fileOf(tool))), { recursive: true });
  const folder = makeHome().path('package');
  home.dotmcp = (args) => home.run(home.path('bin/dotmcp'), args);
  installInto(home, folder, release);
  await home.ok(['apply']);
  rmSync(folder, { recursive: true });
  installInto(home, folder, ROOT);
  return Object.assign(home, { scripts: () => readdirSync(home.path(`${STATE}/launchers`)).sort() });
}

/** The variables that a tool whose own ZONE is `west` gives to an entry. Only Claude Code passes on all of its own. */
function variablesFor(tool, { env = {}, env_vars = [] }) {
  const filledIn = Object.entries(env).map(([name, value]) => [
    name,
    value.replace(/^\$\{(env:)?ZONE\}$/, 'west').replace(/^\$\{.*\}$/, ''),
  ]);
  return { ...Object.fromEntries(filledIn), ...((tool === 'claude' || env_vars.includes('ZONE')) && { ZONE: 'west' }) };
}

async function expectToWork(home, tool, name) {
  const entry = home.entries(tool)[name];
  // Claude Desktop passes no variable, so its servers read the profile. Without one, no other tool's can rely on that.
  home.write('.bash_profile', tool === 'claude-desktop' ? 'export ZONE=west' : '');
  const client = startEntry(home, { ...entry, env: variablesFor(tool, entry) });
  await client.initialize();
  const offered = (await client.request('tools/list')).result.tools.map((each) => each.name);
  const { env } = JSON.parse((await client.call('report')).result.content[0].text);
  await client.close();
  expect([offered, env.API_KEY, env.REGION], `${name} in ${tool}`).toEqual([OFFERED[name], KEY, 'eu-west']);
}

async function expectEveryEntryToWork(home, tools = TOOLS) {
  for (const tool of tools) for (const { name } of SERVERS) await expectToWork(home, tool, name);
}

const configsOf = (home) => TOOLS.map((tool) => home.read(home.fileOf(tool)));

async function expectNothingToImport(home) {
  const registry = home.read(REGISTRY);
  const { stdout, stderr } = await home.ok(['import', '--no-input', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ added: [], updated: [], left: [], differing: [], failures: [] });
  expect([stderr, home.read(REGISTRY)]).toEqual(['Nothing new to import.\n', registry]);
}

test('old entries work until apply replaces them and deletes the scripts, and again after undo', async () => {
  const home = await upgradedHome();
  const before = configsOf(home);
  expect(home.scripts()).toEqual([',mcp-token', 'filtered', 'notes']);
  await expectEveryEntryToWork(home);

  expect((await home.ok(['apply'])).stderr).toBe('');
  expect(home.scripts()).toEqual([',mcp-token']);
  for (const tool of TOOLS)
    expect(Object.values(home.entries(tool)).map(({ args }) => args)).toEqual(
      SERVERS.map(({ name }) => [name, '--run']),
    );
  await home.ok(['check']);
  await expectEveryEntryToWork(home);

  await home.ok(['undo']);
  expect(configsOf(home)).toEqual(before);
  await expectEveryEntryToWork(home);
});

test("an apply for one tool keeps the others' scripts working, until they are written too", async () => {
  const home = await upgradedHome();
  const before = configsOf(home);
  await home.ok(['apply', '--tools', 'claude']);
  expect(configsOf(home).slice(1)).toEqual(before.slice(1));
  await home.ok(['check', '--tools', 'claude']);
  await expectEveryEntryToWork(home);
  await expectNothingToImport(home);

  await home.ok(['apply']);
  expect(home.scripts()).toEqual([',mcp-token']);
  await home.ok(['undo']);
  await expectEveryEntryToWork(home);
});

test('a tool that is left out keeps a script and its filter, though the server has left the registry', async () => {
  const home = await upgradedHome();
  home.setServers([]);
  await home.ok(['apply', '--tools', 'claude']);
  await expectEveryEntryToWork(home, TOOLS.slice(1));
  await home.ok(['apply']);
  expect(home.scripts()).toEqual([]);
});

test('an old entry that the user has copied keeps its script, and import reads the server from it', async () => {
  const home = await upgradedHome();
  const { filtered } = home.entries('claude');
  home.write('.codeium/windsurf/mcp_config.json', { mcpServers: { filtered } });
  home.setServers([]);
  await home.ok(['apply']);
  expect(home.scripts()).toEqual([',mcp-token', 'filtered']);

  home.setServers([], { tools: ['claude', 'windsurf'] });
  for (const args of [['import', '--no-input'], ['apply']]) await home.ok(args);
  expect(home.scripts()).toEqual([',mcp-token']);
  await expectToWork(home, 'claude', 'filtered');
});

test('before the apply, import finds nothing to do, whatever the servers and the tools', async () => {
  const servers = Array.from(
    { length: 60 },
    (_, seed) => fc.sample(anyServer(`s${seed}`, FIRST_RELEASE_TOOLS), { seed, numRuns: 1 })[0],
  );
  const home = await upgradedHome([...SERVERS, ...servers], FIRST_RELEASE_TOOLS);
  await expectNothingToImport(home);
  expect((await home.ok(['apply'])).stderr).not.toMatch(/edited|changed/);
  await home.ok(['check']);
  expect(home.scripts()).toEqual([',mcp-token']);
});
