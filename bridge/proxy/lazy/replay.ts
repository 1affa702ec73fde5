// Gives a waking server the opening that the tool has sent, in order, and compares its replies with those from the cache.

import { UserError } from '../../../system/errors.ts';
import { bytesAt, isArray, items, withMembers } from '../framing/json-bytes.ts';
import * as rpc from '../framing/message.ts';
import type { Arrivals } from './arrivals.ts';
import { changeNotificationOf, LISTEN, LISTS, type ListKind, SET_LEVEL } from './opening.ts';
import { DISCOVER_UNANSWERED, nextCursorOf } from './recorder.ts';

const MAX_LIST_PAGES = 1000;

/** A message of the opening, with the reply that the tool was given from the cache. */
export interface PastMessage {
  message: rpc.RpcMessage;
  reply?: Buffer;
}

export interface ReplayTarget {
  arrivals: Arrivals;
  /** Sends the request under a new id, since the tool has had its reply. */
  ask(request: rpc.RpcRequest): Promise<rpc.RpcMessage>;
  /** For a request that is not sent again. */
  skip(request: rpc.RpcRequest): void;
  send(message: rpc.RpcMessage): Promise<void>;
  /** Resolves once the server has acknowledged it. */
  subscribe(request: rpc.RpcRequest): Promise<void>;
}

/** The items of a list's pages as one text. Cursors are left out, since a server may make new ones each time. */
function itemsOf(pages: readonly Buffer[], kind: ListKind): string {
  const lists = pages.map((page) => bytesAt(page, 'result', kind.items));
  return lists.flatMap((list) => (list && isArray(list) ? items(list) : [])).join();
}

async function fetchPages(first: rpc.RpcRequest, kind: ListKind, server: ReplayTarget): Promise<Buffer[]> {
  // A server that completes its list after the handshake announces that, and the first call may need the rest.
  await server.arrivals.waitIfExpected(changeNotificationOf(kind));
  const pages: Buffer[] = [];
  let request = first;
  while (pages.length < MAX_LIST_PAGES) {
    const { bytes } = await server.ask(request);
    pages.push(bytes);
    const cursor = nextCursorOf(bytes);
    if (!cursor) break;
    request = rpc.ownRequest(first.method, withMembers(bytesAt(first.bytes, 'params'), { cursor }));
  }
  return pages;
}

/** Throws if the server no longer agrees to the handshake that the tool was given. */
async function replayRequest(request: rpc.RpcRequest, given: Buffer, server: ReplayTarget): Promise<void> {
  if (given.equals(DISCOVER_UNANSWERED)) return server.skip(request);
  const reply = await server.ask(request);
  const agreed = rpc.decode(bytesAt(given, 'result'));
  if (!agreed || request.method === SET_LEVEL) return;
  const error = rpc.errorOf(reply);
  if (error) throw new UserError('server-refused', `It refused ${request.method}: ${error.message}`);
  if (rpc.resultOf(reply)?.protocolVersion !== agreed.protocolVersion) {
    throw new UserError('server-failed', 'It now speaks another protocol revision. Restart the session.');
  }
}

/** Resolves with the notifications that the tool is owed, for the lists that have changed. */
export async function replay(past: readonly PastMessage[], server: ReplayTarget): Promise<Set<string>> {
  const changes = new Set<string>();
  for (const { message, reply } of past) {
    const kind = LISTS.get(message.method ?? '');
    if (!rpc.isRequest(message)) await server.send(message);
    else if (message.method === LISTEN) await server.subscribe(message);
    else if (!kind) await replayRequest(message, reply as Buffer, server);
    else if (message.params?.cursor === undefined) {
      const given = past.flatMap((each) => (each.message.method === message.method && each.reply) || []);
      const current = await fetchPages(message, kind, server);
      if (itemsOf(current, kind) !== itemsOf(given, kind)) changes.add(changeNotificationOf(kind));
    }
  }
  return changes;
}
