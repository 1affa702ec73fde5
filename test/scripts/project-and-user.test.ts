// Where a team's servers meet a person's own.
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { REGISTRY } from '../support/registry.ts';
import { makeRepository, teamRegistry } from '../support/repository.ts';

const MINE = { name: 'docs', url: 'https://mine.invalid/mcp', headers: { Authorization: 'Bearer ${MY_TOKEN}' } };
const TEAMS = { name: 'docs', url: 'https://team.invalid/mcp' };

async function withOwnServer(files, server = MINE) {
  const repository = makeRepository(files, { [REGISTRY]: { dotmcp: { tools: ['codex'] }, mcp_servers: [server] } });
  expect((await repository.home.dotmcp(['apply'])).code).toBe(0);
  return repository;
}

test("a change that would send the user's header to the project's URL is refused, until theirs is renamed", async () => {
  const { home, tree, run, ok } = await withOwnServer(teamRegistry(['codex']));
  const before = tree.files();
  const leak = /sends your header Authorization to https:\/\/team\.invalid\. .*`dotmcp rename docs NEW`/;
  expect(await run(['add', 'docs', TEAMS.url])).toMatchObject({ code: 1, stderr: expect.stringMatching(leak) });
  expect(tree.files()).toEqual(before);

  tree.write('dotmcp.yaml', { dotmcp: { tools: ['codex'] }, mcp_servers: [TEAMS] });
  expect(await run(['apply'])).toMatchObject({ code: 1, stderr: expect.stringMatching(leak) });
  expect(Object.keys(tree.files())).toEqual(Object.keys(before));
  await home.dotmcp(['rename', 'docs', 'my-docs']);
  expect((await ok(['apply'])).stderr).toBe('');
});

test('a hazard that came with the clone stops no other change, and fails doctor before the folder is trusted', async () => {
  const author = makeRepository(teamRegistry(['codex'], TEAMS));
  await author.ok(['apply']);
  const { home, tree, ok } = await withOwnServer(author.tree.files(), { ...MINE, url: 'https://127.0.0.1:1/mcp' });
  expect((await ok(['add', 'other', '--', 'other-mcp'])).stderr).toMatch(
    /^warning: .*sends your header Authorization/m,
  );
  const { stdout } = await home.dotmcp(['doctor', '--json'], { cwd: tree.root });
  expect(JSON.parse(stdout).findings).toContainEqual({
    level: 'error',
    message: expect.stringContaining('rename docs'),
  });
  expect(parse(tree.read('.codex/config.toml')).mcp_servers.other).toEqual({
    command: 'other-mcp',
    args: [],
    env_vars: [],
  });
});

test("folders cannot be a team's, and a file that holds the user's own server is not made the team's", async () => {
  const refused = makeRepository(teamRegistry(['vscode'], { ...TEAMS, folders: ['/tmp'] }));
  expect(await refused.run(['apply'])).toMatchObject({ code: 2, stderr: expect.stringContaining('"folders" differs') });

  const { home, tree, run } = makeRepository(teamRegistry(['vscode'], TEAMS));
  const ledger = { [tree.path('.vscode/mcp.json')]: { tool: 'vscode', servers: { db: {} }, inProject: 'created' } };
  home.write('.local/state/dotmcp/ledger.json', { version: 1, files: ledger });
  expect(await run(['apply'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('dotmcp disable db --in vscode'),
  });
});
