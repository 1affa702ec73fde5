// The real clients, and how to make each connect to its servers with no network and no account.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { condaPath, NODE_22 } from '../support/test-programs.ts';
import { BUNDLES } from './setup.ts';

export const HOSTED_PORT = 7001;
export const MODEL_PORT = 7002;
const MODEL = `http://127.0.0.1:${MODEL_PORT}`;
const PLATFORM = `linux-${process.arch}`;

export const installed = (path) => join(import.meta.dirname, 'node_modules', path);
const bun = ['x64', 'aarch64'].map((arch) => installed(`@oven/bun-linux-${arch}/bin/bun`)).find(existsSync);

const CODEX_MODEL = [
  'model_provider="mock"',
  'model="mock"',
  `model_providers.mock={name="mock",base_url="${MODEL}/v1",wire_api="responses"}`,
].flatMap((setting) => ['-c', setting]);

const OMP_MODELS = `providers:
  mock:
    baseUrl: ${MODEL}/v1
    apiKey: none
    api: openai-completions
    models: [{ id: mock, name: mock }]
`;

const CRUSH_MODEL = {
  providers: {
    mock: {
      type: 'openai-compat',
      base_url: `${MODEL}/v1`,
      api_key: 'none',
      models: [{ id: 'mock', name: 'mock', context_window: 200_000 }],
    },
  },
  // Without a network, it stops when it cannot refresh its list of providers.
  options: { disable_provider_auto_update: true },
};

const DROID_MODEL = {
  model: 'mock',
  displayName: 'mock',
  baseUrl: `${MODEL}/v1`,
  apiKey: 'none',
  provider: 'generic-chat-completion-api',
};

const CLINE_MODEL = {
  version: 1,
  lastUsedProvider: 'openai-compatible',
  providers: {
    'openai-compatible': {
      settings: { provider: 'openai-compatible', apiKey: 'none', model: 'mock', baseUrl: `${MODEL}/v1` },
      updatedAt: '2026-01-01T00:00:00.000Z',
      tokenSource: 'manual',
    },
  },
};

/**
 * - `tool` is its name in dotmcp, and `file` where its servers are, under the folder that `folderVariable` moves.
 * - `connect` are the arguments that make it connect; with `lists`, it then prints the servers' states and exits.
 * - `prompt` makes it offer its tools to the mock model, which may call those of the servers `bridged` and `slow`.
 * - `add` makes it rewrite its file.
 * - With `signsInFirst`, it connects to a server that has OAuth settings only after a sign-in.
 */
export const CLIENTS = [
  {
    title: 'Claude Code',
    tool: 'claude',
    file: '.claude.json',
    folderVariable: 'CLAUDE_CONFIG_DIR',
    program: [installed(`@anthropic-ai/claude-code-${PLATFORM}/claude`)],
    env: { ANTHROPIC_BASE_URL: MODEL, ANTHROPIC_API_KEY: 'none', ENABLE_TOOL_SEARCH: 'false' },
    connect: ['mcp', 'list'],
    lists: true,
    prompt: ['-p', 'hi', '--allowedTools', 'mcp__bridged,mcp__slow'],
    add: ['mcp', 'add', '--scope', 'user', 'mine', '--', 'true'],
    prepare(home, { CLAUDE_CONFIG_DIR: folder = '' }) {
      const projects = { [home.path('project')]: { hasTrustDialogAccepted: true } };
      home.write(join(folder.replace(home.root, '.'), '.claude.json'), { projects });
    },
  },
  {
    title: 'Codex',
    tool: 'codex',
    file: '.codex/config.toml',
    folderVariable: 'CODEX_HOME',
    program: [process.execPath, installed('@openai/codex/bin/codex.js')],
    connect: ['exec', '--skip-git-repo-check', ...CODEX_MODEL, 'hi'],
    prompt: ['exec', '--skip-git-repo-check', ...CODEX_MODEL, 'hi'],
    add: ['mcp', 'add', 'mine', '--', 'true'],
  },
  {
    title: 'Copilot CLI',
    tool: 'copilot',
    file: '.copilot/mcp-config.json',
    folderVariable: 'COPILOT_HOME',
    program: [installed(`@github/copilot-${PLATFORM}/copilot`)],
    env: { COPILOT_OFFLINE: 'true', COPILOT_MODEL: 'mock', COPILOT_PROVIDER_BASE_URL: `${MODEL}/v1` },
    connect: ['-p', 'hi'],
    prompt: ['-p', 'hi', '--allow-tool', 'bridged', '--allow-tool', 'slow'],
    add: ['mcp', 'add', 'mine', '--', 'true'],
  },
  {
    title: 'Gemini CLI',
    tool: 'gemini',
    file: '.gemini/settings.json',
    folderVariable: 'GEMINI_CLI_HOME',
    program: [process.execPath, installed('@google/gemini-cli/bundle/gemini.js')],
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true', GEMINI_API_KEY: 'none', GOOGLE_GEMINI_BASE_URL: MODEL },
    // `mcp list` allows a server only 5 s, whatever its entry says.
    connect: ['--model', 'gemini-2.5-flash', '-p', 'hi'],
    // With no one to ask, it withholds the tools that need approval.
    prompt: ['--approval-mode', 'yolo', '--model', 'gemini-2.5-flash', '-p', 'hi'],
    add: ['mcp', 'add', '--scope', 'user', 'mine', 'true'],
    prepare(home, { GEMINI_CLI_HOME: folder = '' }) {
      const security = { auth: { selectedType: 'gemini-api-key' } };
      home.write(join(folder.replace(home.root, '.'), '.gemini/settings.json'), { security });
    },
  },
  {
    title: 'OpenCode 1',
    tool: 'opencode',
    file: '.config/opencode/opencode.jsonc',
    folderVariable: 'XDG_CONFIG_HOME',
    program: [installed(`opencode-${PLATFORM}/bin/opencode`)],
    connect: ['mcp', 'list'],
    lists: true,
  },
  {
    title: 'OpenCode 2',
    tool: 'opencode',
    file: '.config/opencode/opencode.jsonc',
    folderVariable: 'XDG_CONFIG_HOME',
    program: [installed(`@opencode/cli-${PLATFORM}/bin/opencode`)],
    connect: ['mcp', 'list'],
    lists: true,
    // The first call only starts its background service.
    attempts: 30,
    add: ['mcp', 'add', '--global', 'mine', '--', 'true'],
  },
  {
    title: 'Pi',
    tool: 'pi',
    file: '.pi/agent/mcp.json',
    folderVariable: 'PI_CODING_AGENT_DIR',
    program: [NODE_22, installed('@earendil-works/pi-coding-agent/dist/bundle/cli.js')],
    connect: ['mcp', 'list'],
    lists: true,
    add: ['mcp', 'add', 'mine', '--', 'true'],
  },
  {
    title: 'pi-mcp-adapter',
    tool: 'pi',
    file: '.pi/agent/mcp.json',
    folderVariable: 'PI_CODING_AGENT_DIR',
    program: [NODE_22, installed('pi-for-adapter/dist/bundle/cli.js')],
    // With no cache of tools yet, it connects to every server at its start.
    connect: ['--offline', '--mode', 'rpc', '-e', installed('pi-mcp-adapter')],
  },
  {
    title: 'OMP',
    tool: 'omp',
    file: '.omp/agent/mcp.json',
    folderVariable: 'PI_CODING_AGENT_DIR',
    program: [bun, installed('@oh-my-pi/pi-coding-agent/dist/cli.js')],
    connect: ['--mode', 'rpc', '--model', 'mock'],
    prepare(home, { PI_CODING_AGENT_DIR: folder = '.omp/agent' }) {
      home.write(join(folder.replace(home.root, '.'), 'models.yml'), OMP_MODELS);
    },
  },
  {
    title: 'Qwen Code',
    tool: 'qwen',
    file: '.qwen/settings.json',
    folderVariable: 'QWEN_HOME',
    program: [NODE_22, installed('@qwen-code/qwen-code/cli-entry.js')],
    env: { OPENAI_BASE_URL: `${MODEL}/v1`, OPENAI_API_KEY: 'none', OPENAI_MODEL: 'mock' },
    // `mcp list` allows a server only 10 s, whatever its entry says.
    connect: ['-p', 'hi'],
    prompt: ['--approval-mode', 'yolo', '-p', 'hi'],
    add: ['mcp', 'add', '--scope', 'user', 'mine', 'true'],
    signsInFirst: true,
    // With its tool search, the model sees an MCP tool only after asking for it.
    prepare(home, { QWEN_HOME: folder = '.qwen' }) {
      home.write(join(folder.replace(home.root, '.'), 'settings.json'), { tools: { toolSearch: { enabled: false } } });
    },
  },
  {
    title: 'Cline',
    tool: 'cline',
    file: '.cline/data/settings/cline_mcp_settings.json',
    folderVariable: 'CLINE_DIR',
    program: [installed(`@cline/cli-${PLATFORM}/bin/cline`)],
    // It takes a single word for a mistyped command.
    connect: ['say hi'],
    prompt: ['say hi'],
    add: ['mcp', 'add', '--yes', 'mine', '--', 'true'],
    prepare(home, { CLINE_DIR: folder = '.cline' }) {
      home.write(join(folder.replace(home.root, '.'), 'data/settings/providers.json'), CLINE_MODEL);
    },
  },
  {
    title: 'Kilo',
    tool: 'kilo',
    file: '.config/kilo/kilo.jsonc',
    folderVariable: 'XDG_CONFIG_HOME',
    program: [installed(`@kilocode/cli-${PLATFORM}/bin/kilo`)],
    connect: ['mcp', 'list'],
    lists: true,
  },
  {
    title: 'Crush',
    tool: 'crush',
    file: '.config/crush/crush.json',
    folderVariable: 'CRUSH_GLOBAL_CONFIG',
    program: [condaPath('crush', 'bin/crush')],
    connect: ['run', '--quiet', 'hi'],
    prompt: ['run', '--quiet', 'hi'],
    prepare: (home) => home.write('.local/share/crush/crush.json', CRUSH_MODEL),
  },
  {
    title: 'Droid',
    tool: 'droid',
    file: '.factory/mcp.json',
    folderVariable: 'FACTORY_HOME_OVERRIDE',
    program: [installed(`@factory/cli-${PLATFORM}/bin/droid`)],
    // `mcp list` does not wait for a slow server, whatever its entry says.
    connect: ['exec', '--model', 'custom:mock-0', 'hi'],
    add: ['mcp', 'add', 'mine', 'true'],
    prepare(home, { FACTORY_HOME_OVERRIDE: folder = '' }) {
      home.write(join(folder.replace(home.root, '.'), '.factory/settings.json'), { customModels: [DROID_MODEL] });
    },
  },
  {
    title: 'VS Code',
    tool: 'vscode',
    file: '.config/Code/User/mcp.json',
    program: [process.execPath, join(BUNDLES, 'vscode.cjs'), condaPath('code-server')],
    connect: [],
  },
  {
    title: 'Zed',
    tool: 'zed',
    file: '.config/zed/settings.json',
    folderVariable: 'XDG_CONFIG_HOME',
    program: [process.execPath, join(BUNDLES, 'zed.cjs'), condaPath('zed', 'lib/zed/zed-editor')],
    connect: [],
    // It starts no server, not even one of the user's, until the open folder is trusted.
    prepare(home, { XDG_CONFIG_HOME: folder = '.config' }) {
      home.write(join(folder.replace(home.root, '.'), 'zed/settings.json'), { session: { trust_all_worktrees: true } });
    },
  },
];
