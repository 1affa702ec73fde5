// Talks to one server as a tool would: it does the handshake, and then lists the MCP tools.

import { Cancellation, within } from '../bridge/http/cancellation.ts';
import { toJson } from '../bridge/proxy/framing/json-bytes.ts';
import { errorOf, INITIALIZED, notification, ownRequest, resultOf } from '../bridge/proxy/framing/message.ts';
import type { Client, Upstream } from '../bridge/proxy/upstream.ts';
import { version } from '../package.json';
import type { Table } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import { excerpt } from '../system/messages.ts';

const INITIALIZE_PARAMS = {
  protocolVersion: '2025-11-25',
  capabilities: {},
  clientInfo: { name: 'dotmcp-doctor', version },
};
const MAX_LIST_PAGES = 1000;
const MAX_REASON_LENGTH = 1000;

/** The doctor as an MCP client. It ignores the server's own requests and notifications. */
export const DOCTOR_CLIENT: Client = {
  forward: () => {},
  cancelServerRequests: () => {},
  backpressure: { shouldPause: () => false },
  warn: () => {},
  log: undefined,
};

/** An MCP tool, as its server lists it. */
export type McpTool = Table & { name: string };

async function initializeAndList(upstream: Upstream, cancellation: Cancellation): Promise<McpTool[]> {
  const request = async <T>(method: string, params: object): Promise<T> => {
    const reply = await upstream.request(ownRequest(method, toJson(params)), cancellation);
    const result = resultOf<T>(reply);
    if (result) return result;
    const reason = excerpt(String(errorOf(reply)?.message ?? 'it gave no reason'), MAX_REASON_LENGTH);
    throw new UserError('server-refused', `It refused ${method}: ${reason}`);
  };
  const { capabilities } = await request<{ capabilities?: { tools?: object } }>('initialize', INITIALIZE_PARAMS);
  await upstream.send(notification(INITIALIZED));
  if (!capabilities?.tools) return [];

  let mcpTools: McpTool[] = [];
  let cursor: string | undefined;
  for (let page = 0; page < MAX_LIST_PAGES; page++) {
    const listed = await request<{ tools?: unknown; nextCursor?: string }>('tools/list', { cursor });
    if (!Array.isArray(listed.tools)) throw new UserError('server-failed', 'Its reply to tools/list holds no list.');
    mcpTools = mcpTools.concat(listed.tools.map((mcpTool) => ({ ...mcpTool, name: String(mcpTool?.name) })));
    cursor = listed.nextCursor;
    if (!cursor) break;
  }
  return mcpTools;
}

/** The MCP tools that the server offers. `exited` is for a command, and must reject when that exits. */
export async function listMcpTools(upstream: Upstream, seconds: number, exited?: Promise<never>): Promise<McpTool[]> {
  const cancellation = new Cancellation();
  const listing = initializeAndList(upstream, cancellation);
  const mcpTools = await within(seconds * 1000, exited ? Promise.race([listing, exited]) : listing);
  if (mcpTools) return mcpTools;
  cancellation.cancel();
  throw new UserError(
    'server-failed',
    `No answer in ${seconds} s. If it is just slow, give it a longer startup_timeout.`,
  );
}
