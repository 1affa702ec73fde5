import { test, vi } from 'vitest';
import { CLIENTS } from './clients.ts';
import { makeDesk } from './desk.ts';

/** Just past each tool's own limit. Claude Code and VS Code have no such setting, and Gemini waits ten minutes. */
const DELAY_SECONDS = {
  codex: 33,
  copilot: 63,
  opencode: 33,
  pi: 63,
  omp: 33,
  qwen: 33,
  cline: 13,
  kilo: 33,
  crush: 18,
  droid: 33,
  zed: 63,
};

const slowestFirst = CLIENTS.filter(({ tool }) => DELAY_SECONDS[tool]).sort(
  (a, b) => DELAY_SECONDS[b.tool] - DELAY_SECONDS[a.tool],
);

// These tests mostly wait.
vi.setConfig({ maxConcurrency: 10 });

test.concurrent.for(slowestFirst)('$title waits as long as startup_timeout says', async (client, context) => {
  const desk = makeDesk(context);
  client.prepare?.(desk.home, desk.env);
  const env = { DELAY_SECONDS: String(DELAY_SECONDS[client.tool]) };
  await desk.apply(client, [desk.command('slow', { env, startup_timeout: 140 })]);
  await desk.connect(client, ['slow']);
});
