// Usage: zed ZED_EDITOR. Opens the current folder in Zed, on a display that is drawn in memory.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const DISPLAY = ':1';

async function main() {
  // It then has only an abstract socket, which belongs to the session's network and leaves nothing in /tmp.
  const display = spawn('Xvfb', [DISPLAY, '-nolisten', 'unix', '-nolock', '-displayfd', '1'], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  await once(display.stdout, 'data');
  // Without these it refuses to run as root, and waits for an answer about the missing GPU.
  const env = { ...process.env, DISPLAY, ZED_ALLOW_ROOT: 'true', ZED_ALLOW_EMULATED_GPU: '1' };
  const zed = spawn(process.argv[2], [process.cwd()], { env, stdio: ['ignore', 'pipe', 'ignore'] });
  // Most of its log is about the missing network.
  createInterface(zed.stdout).on('line', (line) => /\[[^\]]*(context_server|settings)/.test(line) && console.log(line));
  const [code] = await once(zed, 'exit');
  process.exit(code ?? 1);
}

main();
