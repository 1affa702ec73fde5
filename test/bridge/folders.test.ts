// The runner and the bridge, for a server with `folders`. The cases that need git are in programs/folders.test.ts.
import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { isOfferedIn, offeredAmong, REPORT } from '../support/folders.ts';
import { MCP_TOKEN } from '../support/home.ts';
import { startMcpServer } from '../support/mcp-server.ts';
import { registryHome, STATE } from '../support/registry.ts';
import { STATELESS_META, startBridge } from '../support/stdio-client.ts';

const FOLDERS = { 'acme/sub/.keep': '', 'acme-old/.keep': '', 'other/.keep': '', 'real/.keep': '' };

async function applied(...servers) {
  const home = registryHome(servers, ['claude'], FOLDERS);
  await home.ok(['apply']);
  return home;
}

test('a server runs in its folders and their subfolders, however they are spelled or reached', async () => {
  const home = await applied({ name: 'db', ...REPORT, folders: ['~/acme/', '${HOME}/linked', '/no/such/folder'] });
  symlinkSync(home.path('real'), home.path('linked'));
  symlinkSync(home.path('acme'), home.path('way-in'));
  symlinkSync(home.path('other'), home.path('acme/way-out'));
  const inside = ['acme/sub', 'real', 'way-in'];
  expect(await offeredAmong(home, [...inside, 'acme-old', 'acme/way-out', '.'])).toEqual(inside);
});

test("a lazy server's cache is not offered elsewhere, and a server's own cwd decides nothing", async () => {
  const home = await applied({ name: 'db', ...REPORT, cwd: '~/other', lazy: true, folders: ['~/acme'] });
  expect(await isOfferedIn(home, 'acme')).toBe(true);
  expect(await isOfferedIn(home, 'other')).toBe(false);
});

test('elsewhere, every revision gets an empty server, and nothing is read or run', async () => {
  const env = { A: '$(touch ~/ran)', B: '${secret:missing}' };
  const home = await applied({ name: 'db', command: 'no-such-program', env, debug: true, folders: ['~/acme'] });
  const client = startBridge(home, ['db', '--run']);
  for (const protocolVersion of ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'])
    expect((await client.initialize({ protocolVersion })).result).toMatchObject({ protocolVersion });
  const _meta = STATELESS_META;
  expect((await client.request('server/discover', { _meta })).result.supportedVersions).toEqual(['2026-07-28']);
  for (const kind of ['tools', 'prompts', 'resources']) {
    const { result } = await client.request(`${kind}/list`, { _meta });
    expect(result).toEqual({ [kind]: [], resultType: 'complete', ttlMs: 0, cacheScope: 'private' });
  }
  client.send({ id: 'news', method: 'subscriptions/listen', params: { _meta, notifications: {} } });
  await client.waitFor(({ method }) => method === 'notifications/subscriptions/acknowledged');
  expect((await client.call('report')).error.message).toContain('db is not for this folder');
  expect(await client.close()).toMatchObject({ code: 0 });
  expect(client.stderr).toBe('');
  expect(existsSync(home.path('ran'))).toBe(false);

  const official = new Client({ name: 'gemini-cli-mcp-client', version: '1' });
  const start = { command: process.execPath, args: [MCP_TOKEN, 'db', '--run'], env: home.env, cwd: home.root };
  await official.connect(new StdioClientTransport(start));
  onTestFinished(() => official.close());
  const [{ uri }] = (await official.listResources()).resources;
  expect((await official.readResource({ uri })).contents[0].text).toContain('not for this folder');
});

test('a hosted server gets no request from elsewhere: not by an inexact --url, nor once sources.json is lost', async () => {
  let requests = 0;
  const server = await startMcpServer({ intercept: () => void requests++ });
  onTestFinished(() => server.close());
  const home = await applied(
    { name: 'db', url: server.url, token: '$(touch ~/ran; echo token)', folders: ['~/acme'] },
    { name: 'docs', url: server.url, oauth: { tokenBridge: 'shared' }, folders: ['~/acme'] },
  );
  const { db, docs } = home.entries('claude');
  expect(await isOfferedIn(home, 'other', db.args)).toBe(false);
  expect(await isOfferedIn(home, 'other', docs.args, docs.env)).toBe(false);
  expect(await isOfferedIn(home, 'other', ['db', '--bridge', '--url', `${server.url}/?a=b`])).toBe(false);
  expect([requests, existsSync(home.path('ran'))]).toEqual([0, false]);
  expect(await isOfferedIn(home, 'acme', db.args)).toBe(true);

  requests = 0;
  rmSync(home.path(`${STATE}/sources.json`));
  for (const { args, env } of [db, docs]) {
    const { code, stderr } = await home.mcpToken(args, { env });
    expect([code > 0, stderr]).toEqual([true, expect.stringContaining('dotmcp apply')]);
  }
  expect(requests).toBe(0);
});

test("a project file's entry starts the server in its folder, wherever the tool starts the entry", async () => {
  const home = registryHome([{ name: 'db', ...REPORT, folders: ['~/acme'] }], ['vscode'], FOLDERS);
  await home.ok(['apply']);
  const { args, env } = home.json('acme/.vscode/mcp.json').servers.db;
  const client = startBridge(home, args, { env });
  await client.initialize();
  const report = JSON.parse((await client.call('report')).result.content[0].text);
  expect(report.cwd).toBe(home.path('acme'));
  expect(report.env).not.toHaveProperty('DOTMCP_FOLDER');
});
