// Usage: vscode CODE_SERVER_FOLDER. Opens the current folder in VS Code, which is code-server in headless Chromium.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const ADDRESS = '127.0.0.1:7004';
const DATA = join(homedir(), '.config/Code');
const EXTENSIONS = join(homedir(), '.vscode/extensions');

/**
 * VS Code starts its servers for the first chat message, which needs an account. This extension runs the command behind
 * "Start Server" instead. It repeats, since the file is read some time after the start.
 */
const STARTER = {
  'package.json': JSON.stringify({
    name: 'starter',
    publisher: 'test',
    version: '1.0.0',
    engines: { vscode: '^1.100.0' },
    main: 'main.js',
    activationEvents: ['*'],
  }),
  'main.js': `exports.activate = () => {
    const start = () => require('vscode').commands.executeCommand('workbench.mcp.startServer', '*', { autoTrustChanges: true });
    setInterval(start, 1000);
  };`,
};

function write(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
}

async function main() {
  write(join(EXTENSIONS, 'test.starter-1.0.0'), STARTER);
  // VS Code has this default, and code-server has the opposite one.
  write(join(DATA, 'User'), { 'settings.json': JSON.stringify({ 'chat.disableAIFeatures': false }) });

  const folder = process.argv[2];
  const options = ['--auth', 'none', '--bind-addr', ADDRESS, '--user-data-dir', DATA, '--extensions-dir', EXTENSIONS];
  const server = spawn(
    join(folder, 'bin/node'),
    [join(folder, 'share/code-server'), ...options, '--disable-workspace-trust'],
    {
      stdio: 'ignore',
    },
  );
  server.on('exit', (code) => process.exit(code ?? 1));
  while (!(await fetch(`http://${ADDRESS}/healthz`).catch(() => undefined))) await sleep(100);

  const browser = spawn(
    'chromium',
    [
      ...[
        '--headless',
        '--disable-gpu',
        '--no-first-run',
        '--disable-background-networking',
        '--remote-debugging-port=0',
      ],
      ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
      `--user-data-dir=${join(homedir(), 'chromium')}`,
      `http://${ADDRESS}/?folder=${encodeURIComponent(process.cwd())}`,
    ],
    { stdio: 'ignore' },
  );
  await once(browser, 'exit');
  process.exit(1);
}

main();
