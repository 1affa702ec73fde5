import { existsSync } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { allows } from '../../bridge/proxy/filter.ts';
import { filterFromPicks } from '../../scripts/steps/filter-edit.ts';
import { startMcpServer } from '../support/mcp-server.ts';
import { REGISTRY, registryHome } from '../support/registry.ts';
import { workshop } from '../support/workshop.ts';

const LOCAL = '.config/dotmcp/mcp_servers.local.yaml';
const filterIn = (home, file = REGISTRY) => parse(home.read(file)).mcp_servers[0].filter;

test('inspect sorts servers and MCP tools by tokens, and totals what each tool is offered', async () => {
  const home = registryHome(
    [
      workshop('trimmed', { filter: { deny: ['manual'] } }),
      workshop('whole', { exclude_tools: ['codex'] }),
      { name: 'off', command: 'touch', args: ['ran'], enabled: false },
    ],
    ['codex', 'claude'],
  );
  const { servers, tools } = JSON.parse((await home.ok(['inspect', '--json'])).stdout);
  const [whole, trimmed] = servers;
  expect(servers.map(({ name, count }) => [name, count])).toEqual([
    ['whole', 7],
    ['trimmed', 6],
  ]);
  const sizes = whole.mcpTools.map(({ tokens }) => tokens);
  expect(sizes).toEqual(sizes.toSorted((a, b) => b - a));
  expect(trimmed.mcpTools[0]).toMatchObject({ name: 'manual', hidden: true });
  expect(trimmed.tokens + trimmed.hidden.tokens).toBe(whole.tokens);
  expect(tools).toEqual([
    { tool: 'claude', count: 13, tokens: whole.tokens + trimmed.tokens },
    { tool: 'codex', count: 6, tokens: trimmed.tokens },
  ]);
  expect((await home.ok(['inspect'])).stdout).toMatch(
    /\nwhole +7 +\d+ +manual \(\d+\)\ntrimmed +6 of 7 +\d+ +\d+ +echo.*\nclaude +13 /s,
  );
  expect((await home.ok(['inspect', 'trimmed'])).stdout).toMatch(/\nmanual \(hidden\) +\d+ +Explains.*\necho /);
  expect(existsSync(home.path('ran'))).toBe(false);
});

test('a server that fails is named, and the others are still shown', async () => {
  const locked = await startMcpServer({ accepts: () => false });
  onTestFinished(() => locked.close());
  const many = Array.from({ length: 11 }, (_, index) => ({ name: `gone${index}`, command: 'false' }));
  const home = registryHome(
    [...many, { name: 'lost', url: '$(false)' }, { name: 'web', url: locked.url }, workshop('shop')],
    ['claude'],
  );
  const { code, stdout, stderr } = await home.dotmcp(['inspect']);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/^shop +7/m)]);
  expect(stderr).toMatch(/error: gone0: It exited with code 1.*error: lost: .*warning: web: It wants a login/s);
  expect(stderr).not.toContain('MaxListeners');
});

test('--deny adds to the filter, --allow keeps what it does not name, and --reset removes it', async () => {
  const home = registryHome([workshop('shop')], ['codex']);
  const before = home.read(REGISTRY);
  expect((await home.ok(['inspect', 'shop', '--deny', 'manual,crash'])).stderr).toContain('offers 5 of its 7');
  await home.ok(['inspect', 'shop', '--deny', 'hang']);
  expect(home.entries('codex').shop.disabled_tools).toEqual(['manual', 'crash', 'hang']);
  expect((await home.ok(['inspect', 'shop', '--deny', 'hang'])).stderr).toContain('Nothing to change');
  await home.ok(['inspect', 'shop', '--allow', 'm*', '--allow', 'crash']);
  expect(filterIn(home)).toEqual({ allow: ['m*', 'crash'], deny: ['manual', 'hang'] });
  await home.ok(['inspect', 'shop', '--reset']);
  expect(home.read(REGISTRY)).toBe(before);
});

test('--local leaves the shared registry alone, and later edits go where they take effect', async () => {
  const home = registryHome([workshop('shop', { filter: { deny: ['crash'] } })], ['codex']);
  const before = home.read(REGISTRY);
  await home.ok(['inspect', 'shop', '--deny', 'manual', '--local']);
  await home.ok(['inspect', 'shop', '--deny', 'hang']);
  expect(filterIn(home, LOCAL)).toEqual({ deny: ['crash', 'manual', 'hang'] });
  await home.ok(['inspect', 'shop', '--reset', '--local']);
  expect(filterIn(home, LOCAL)).toBe(null);
  expect(home.read(REGISTRY)).toBe(before);
});

test('a filter with a typo, or one that hides everything, can be repaired', async () => {
  const home = registryHome([workshop('shop', { filter: { allow: ['ecoh'] } })], ['codex']);
  expect(await home.dotmcp(['inspect', 'shop'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('echo (hidden)'),
  });
  await home.ok(['inspect', 'shop', '--allow', 'echo', '--no-apply']);
  expect([filterIn(home), home.configs()]).toEqual([{ allow: ['echo'] }, {}]);
});

test.each([
  [['shop', '--deny', 'ecoh'], 'Did you mean "echo"?'],
  [['shop', '--allow', 'zz*'], 'There is no MCP tool "zz*"'],
  [['shop', '--deny', '*'], 'would hide all'],
  [['shop', '--allow', 'manual'], '"m*" in filter.deny would still hide manual'],
  [['shop', '--allow', ''], 'take names'],
  [['shop', '--deny', 'echo', '--tools', 'codex'], 'A filter holds for every tool'],
  [['shop', '--pick'], 'needs a terminal'],
  [['shop', '--local'], 'go with --pick'],
  [['--deny', 'echo'], 'Name the server'],
])('inspect %j is refused, and writes nothing', async (args, message) => {
  const home = registryHome([workshop('shop', { filter: { deny: ['m*'] } })], ['codex', 'claude']);
  const before = home.read(REGISTRY);
  expect(await home.dotmcp(['inspect', ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect([home.read(REGISTRY), home.configs()]).toEqual([before, {}]);
});

test('the filter from checkboxes offers exactly what was ticked, and an allow list stays one', () => {
  const names = ['read_a', 'read_b', 'write_a', 'write_b', 'list'];
  const patterns = fc.subarray([...names, 'read_*', '*_a', 'later_*'], { minLength: 1 });
  const filters = fc.record({ allow: patterns, deny: patterns }, { requiredKeys: [] });
  fc.assert(
    fc.property(filters, fc.subarray(names, { minLength: 1 }), (current, picked) => {
      const filter = filterFromPicks(current, picked, names) ?? {};
      expect(names.filter((name) => allows(filter, name))).toEqual(picked);
      if (current.allow) expect(filter.allow).toBeDefined();
      if (current.deny?.includes('later_*')) expect(filter.deny).toContain('later_*');
    }),
    { seed: 1, numRuns: 500 },
  );
});
