// The mock model calls a tool, and the client's next prompt shows what came of it.
import { describe, expect, test } from 'vitest';
import { CLIENTS } from './clients.ts';
import { makeDesk } from './desk.ts';

describe.for(CLIENTS.filter(({ prompt }) => prompt))('$title', (client) => {
  async function promptAfterCall(context, tool, serverOf) {
    const desk = makeDesk(context);
    client.prepare?.(desk.home, desk.env);
    const server = { ...serverOf(desk), codex_default_tools_approval_mode: 'approve' };
    await desk.apply(client, [server]);
    return (await desk.connect(client, [server.name], { untilPrompt: true, call: `${tool} of ${server.name}` }))
      .prompts;
  }

  test('calls a tool through the bridge', async (context) => {
    const bridged = (desk) => desk.hosted('bridged', { token: '$(echo fresh-token)' });
    expect(await promptAfterCall(context, 'read_note', bridged)).toContain('read_note has answered');
  });

  // Crush has no limit for a call.
  if (client.tool === 'crush') return;

  test('gives up on a call after `timeout`', async (context) => {
    const prompt = await promptAfterCall(context, 'drop_table', (desk) => desk.command('slow', { timeout: 5 }));
    expect(prompt).toMatch(/(tool_result|function_call_output|"role":"tool"|functionResponse).*timed out/i);
    expect(prompt).not.toContain('drop_table has answered');
  });
});
