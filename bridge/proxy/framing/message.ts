// Reads and builds JSON-RPC messages. A message stays the bytes that it came as, so it is passed on unchanged.

import { isTable, type Table } from '../../../system/data.ts';
import { arrayOf, bytesAt, children, isArray, items, toJson, withMembers } from './json-bytes.ts';

/** One JSON-RPC message: the bytes to pass on, and what routing needs to know of them. */
export interface RpcMessage {
  /** A JSON object on one line. */
  bytes: Buffer;
  /** The id as JSON text, which keeps a number above 2^53 exact. Undefined where it is absent or null. */
  id: string | undefined;
  /** Undefined in a reply. */
  method: string | undefined;
  /** Never send this on, since its big numbers are rounded. It is missing from a large message from the server. */
  params?: Table;
}

export interface RpcRequest extends RpcMessage {
  id: string;
  method: string;
}

interface RpcError {
  code: number;
  message: string;
}

/** The revisions that have sessions, newest first. */
export const SESSION_REVISIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'] as const;
export const STATELESS_REVISION = '2026-07-28';
/** The prefix of the protocol's own keys in `_meta`. */
export const META_PREFIX = 'io.modelcontextprotocol/';

export const CANCELLED = 'notifications/cancelled';
export const INITIALIZED = 'notifications/initialized';

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
export const HEADER_MISMATCH = -32020;
export const UNSUPPORTED_VERSION = -32022;

/** Above this size, parsing a server's message costs more than relaying it, so only ROUTING_KEYS are decoded. */
const DECODE_LIMIT_BYTES = 256 * 1024;
const ROUTING_KEYS = ['id', 'method'];

export const isRequest = (message: RpcMessage): message is RpcRequest =>
  message.id !== undefined && message.method !== undefined;

export const decode = <T = Table>(json: Buffer | undefined): T | undefined => json && JSON.parse(json.toString());

/**
 * A decoded id as JSON text, which is the same however the sender spelled it. A number that decoding may have rounded
 * is read from `json` at `path` instead.
 */
export function idText(id: unknown, json: Buffer, ...path: string[]): string | undefined {
  if (typeof id === 'string') return JSON.stringify(id);
  if (typeof id !== 'number') return undefined;
  return Number.isSafeInteger(id) ? String(id) : bytesAt(json, ...path)?.toString();
}

/** Drops a BOM, and overwrites line breaks with spaces in place. That is safe, since a JSON string cannot hold one. */
export function onOneLine(json: Buffer): Buffer {
  for (const lineBreak of [0x0a, 0x0d]) {
    for (let at = json.indexOf(lineBreak); at >= 0; at = json.indexOf(lineBreak, at)) json[at] = 0x20;
  }
  return json[0] === 0xef && json[1] === 0xbb && json[2] === 0xbf ? json.subarray(3) : json;
}

/** `value` is what `bytes` decoded to. Returns undefined if it is not a JSON-RPC message. */
export function toMessage(bytes: Buffer, value: unknown): RpcMessage | undefined {
  if (!isTable(value)) return undefined;
  const { method, params } = value;
  const id = idText(value.id, bytes, 'id');
  if (id === undefined && value.id !== undefined && value.id !== null) return undefined;
  if (typeof method === 'string') return { bytes, id, method, params: isTable(params) ? params : undefined };
  const isReply = method === undefined && (value.result !== undefined || value.error !== undefined);
  return isReply ? { bytes, id, method, params: undefined } : undefined;
}

/** The object with null as the value of every key but ROUTING_KEYS. */
function decodeRoutingKeys(json: Buffer): Table {
  const entries = children(json).map(({ key = '', start, end }) => [
    key,
    ROUTING_KEYS.includes(key) ? decode(json.subarray(start, end)) : null,
  ]);
  return Object.fromEntries(entries);
}

/** The JSON-RPC messages in what a server sent, with a batch taken apart. Whatever is not JSON-RPC is left out. */
export function readMessages(body: Buffer): RpcMessage[] {
  const json = onOneLine(body);
  const messages: RpcMessage[] = [];
  try {
    for (const bytes of isArray(json) ? items(json) : [json]) {
      const message = toMessage(bytes, bytes.length > DECODE_LIMIT_BYTES ? decodeRoutingKeys(bytes) : decode(bytes));
      if (message) messages.push(message);
    }
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  return messages;
}

function encodeMessage(id: string | undefined, members: Record<string, Buffer | undefined>): Buffer {
  return withMembers(undefined, { jsonrpc: toJson('2.0'), id: id ? Buffer.from(id) : undefined, ...members });
}

export const notification = (method: string, params?: Buffer): RpcMessage => ({
  bytes: encodeMessage(undefined, { method: toJson(method), params }),
  id: undefined,
  method,
});

export const cancelNotification = (id: string): RpcMessage =>
  notification(CANCELLED, withMembers(undefined, { requestId: Buffer.from(id) }));

/** The id of the request that this message cancels, if it does. */
export function cancelledId({ method, bytes }: RpcMessage): string | undefined {
  const id = method === CANCELLED ? bytesAt(bytes, 'params', 'requestId') : undefined;
  return id && idText(decode(id), id);
}

let ownRequestCount = 0;

/** A request that dotmcp itself makes, with an id that no client or server would pick. */
export function ownRequest(method: string, params: Buffer | undefined): RpcRequest {
  const id = `"dotmcp-${process.pid}-${++ownRequestCount}"`;
  return { bytes: encodeMessage(id, { method: toJson(method), params }), id, method, params: decode(params) };
}

/** The same request as one of dotmcp's own, for sending it again. */
export const withNewId = (request: RpcRequest): RpcRequest =>
  ownRequest(request.method, bytesAt(request.bytes, 'params'));

export const resultReply = (id: string, result: unknown): RpcMessage => ({
  bytes: encodeMessage(id, { result: toJson(result) }),
  id,
  method: undefined,
});

export const errorReply = (id: string | undefined, code: number, message: string): RpcMessage => ({
  bytes: encodeMessage(id ?? 'null', { error: toJson({ code, message }) }),
  id,
  method: undefined,
});

export const withId = (message: RpcMessage, id: string): RpcMessage =>
  message.id === id ? message : { ...message, id, bytes: withMembers(message.bytes, { id: Buffer.from(id) }) };

export const resultOf = <T = Table>(reply: RpcMessage): T | undefined =>
  decode<T>(bytesAt(reply.bytes, 'result')) ?? undefined;

export const errorOf = (reply: RpcMessage): RpcError | undefined =>
  decode<RpcError>(bytesAt(reply.bytes, 'error')) ?? undefined;

export function withResultMembers(reply: RpcMessage, changes: Record<string, Buffer | undefined>): RpcMessage {
  const result = withMembers(bytesAt(reply.bytes, 'result'), changes);
  return { ...reply, bytes: withMembers(reply.bytes, { result }) };
}

/** A reply to `tools/list` with each MCP tool replaced by what `edit` returns, or left out if that is undefined. */
export function editMcpTools(
  reply: RpcMessage,
  edit: (mcpTool: Table, bytes: Buffer) => Buffer | undefined,
): RpcMessage {
  const list = bytesAt(reply.bytes, 'result', 'tools');
  if (!list || !isArray(list)) return reply;
  const before = items(list);
  const after = before.map((bytes) => edit(decode(bytes) ?? {}, bytes));
  if (after.every((bytes, index) => bytes === before[index])) return reply;
  return withResultMembers(reply, { tools: arrayOf(after.filter((bytes) => bytes !== undefined)) });
}
