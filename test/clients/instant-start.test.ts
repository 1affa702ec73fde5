// Six real servers, locked and lazy, in the real clients.
import { rmSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DOTMCP } from '../support/home.ts';
import { REGISTRY, STATE } from '../support/registry.ts';
import { npmNetworkSettings, SIX_SERVERS } from '../support/six-servers.ts';
import { CLIENTS, MODEL_PORT } from './clients.ts';
import { makeDesk } from './desk.ts';

const OPENCODE_MODEL = {
  provider: {
    mock: {
      npm: '@ai-sdk/openai-compatible',
      options: { baseURL: `http://127.0.0.1:${MODEL_PORT}/v1` },
      models: { mock: { name: 'mock' } },
    },
  },
};

/** Each may call the filesystem server without asking. Codex and Copilot have no roots to give. */
const FIVE = [
  { title: 'Claude Code', prompt: ['-p', 'hi', '--allowedTools', 'mcp__files'], hasRoots: true },
  { title: 'Codex' },
  { title: 'Copilot CLI', prompt: ['-p', 'hi', '--allow-tool', 'files'] },
  { title: 'Gemini CLI', hasRoots: true },
  {
    title: 'OpenCode 1',
    prompt: ['run', '--model', 'mock/mock', 'hi'],
    env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(OPENCODE_MODEL) },
    hasRoots: true,
  },
].map((own) => ({ ...CLIENTS.find(({ title }) => title === own.title), ...own }));

const LIST_FOLDERS = 'Returns the list of directories that this server is allowed to access';
/** chrome-devtools-mcp renames its process. The brackets keep the pattern from matching the line that passes it on. */
const watched = '[n]ode_modules/.bin/|^[c]hrome-devtools-mcp';

const cleanUps = [];
const desk = makeDesk({ onTestFinished: (cleanUp) => cleanUps.push(cleanUp) });
const { home } = desk;
let mcpTools = [];

beforeAll(async () => {
  for (const client of FIVE) client.prepare?.(home, desk.env);
  home.write('notes/.keep', '');
  const servers = SIX_SERVERS.map((server) => ({ ...server, codex_default_tools_approval_mode: 'approve' }));
  home.write(REGISTRY, { dotmcp: { tools: FIVE.map(({ tool }) => tool) }, mcp_servers: servers });
  const locked = await home.dotmcp(['lock'], { env: npmNetworkSettings() });
  expect(locked, locked.stderr).toMatchObject({ code: 0 });
  const inspected = await desk.run({ program: [process.execPath, DOTMCP] }, ['inspect', '--json']);
  mcpTools = JSON.parse(inspected.output).servers.flatMap((server) => server.mcpTools.map(({ name }) => name));
  expect(mcpTools.length).toBeGreaterThan(80);
});
afterAll(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));

describe.for(FIVE)('$title', (client) => {
  const session = (options) => desk.run(client, client.prompt, { untilPrompt: true, watched, ...options });

  test("after one session, the first prompt has every server's MCP tools, and no server runs", async () => {
    const folder = home.path(`${STATE}/openings`);
    rmSync(folder, { recursive: true, force: true });
    const first = await session({ untilFiles: { folder, text: 'tools/list', count: SIX_SERVERS.length } });
    expect(first.processes.length, first.output).toBeGreaterThanOrEqual(SIX_SERVERS.length);
    const { firstPrompt, processes, output } = await session();
    expect(processes).toEqual([]);
    // Clients put the server's name in front, and Codex replaces "-".
    const isOffered = (name) => new RegExp(`${name.replaceAll('-', '[-_]')}"`).test(firstPrompt);
    expect(
      mcpTools.filter((name) => !isOffered(name)),
      output,
    ).toEqual([]);
  });

  const runs = client.hasRoots ? 20 : 1;
  test(`a call wakes only its own server, which has the right folders, in ${runs} of ${runs} runs`, async () => {
    for (let run = 0; run < runs; run++) {
      const { prompts, processes, output } = await session({ call: LIST_FOLDERS });
      expect(processes).toEqual([expect.stringContaining('mcp-server-filesystem')]);
      const [, folders] = /Allowed directories:\\+n([\w/-]*)/.exec(prompts) ?? [];
      expect(folders, output).toBe(home.path(client.hasRoots ? 'project' : 'notes'));
    }
  });
});
