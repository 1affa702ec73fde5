// Watches the opening of a running server, and keeps in the cache what the next session can safely be given. It stops at
// the first call, since a list may depend on the calls that came before it.

import { valueAt } from '../../../system/data.ts';
import { errorText } from '../../../system/messages.ts';
import { bytesAt, withMembers } from '../framing/json-bytes.ts';
import * as rpc from '../framing/message.ts';
import type { Client } from '../upstream.ts';
import type { OpeningCache } from './cache.ts';
import { type KnownVariables, withSameReplies } from './conditions.ts';
import { ACKNOWLEDGED, changeNotificationOf, DISCOVER, fingerprintOf, LISTS, ROOTS_REQUEST } from './opening.ts';

/** Stands in the cache for a `server/discover` that the server ignored, or that failed on its way there. */
export const DISCOVER_UNANSWERED = withMembers(
  rpc.errorReply(undefined, rpc.METHOD_NOT_FOUND, 'The server did not answer server/discover. Send initialize.').bytes,
  { id: undefined },
);

/** A server may send these at any time, without the tool missing anything while the server sleeps. */
const HARMLESS_METHODS = ['ping', 'notifications/message', 'notifications/progress', rpc.CANCELLED, ACKNOWLEDGED];
/** A server with this capability pushes events to Claude Code (https://code.claude.com/docs/en/channels-reference). */
const CHANNEL_CAPABILITY = ['capabilities', 'experimental', 'claude/channel'];

type Exchange = [fingerprint: string, reply: Buffer];

interface RecordedList {
  pages: Exchange[];
  /** Set while pages are still to come. A cursor is of no use in another session, so such a list is not saved. */
  nextCursor: unknown;
}

export const nextCursorOf = (reply: Buffer): Buffer | undefined => {
  const cursor = bytesAt(reply, 'result', 'nextCursor');
  return rpc.decode<unknown>(cursor) ? cursor : undefined;
};

export class Recorder {
  private readonly replies = new Map<string, Buffer>();
  /** By method. */
  private readonly lists = new Map<string, RecordedList>();
  /** These count only once `initialize` has succeeded. Until then, the server may just be broken. */
  private readonly refusedDiscoveries = new Map<string, Buffer>();
  private readonly sentAtStart = new Set<string>();
  private whyAwake: string | undefined;
  private isStopped = false;

  constructor(
    private readonly cache: OpeningCache,
    private readonly log: Client['log'],
  ) {}

  stop(): void {
    this.isStopped = true;
  }

  noteRequest(request: rpc.RpcRequest): void {
    if (request.method === DISCOVER) this.refusedDiscoveries.set(fingerprintOf(request), DISCOVER_UNANSWERED);
  }

  /** Returns whether there is something new to save. */
  noteReply(request: rpc.RpcRequest, reply: rpc.RpcMessage): boolean {
    if (this.isStopped) return false;
    const exchange: Exchange = [fingerprintOf(request), withMembers(reply.bytes, { id: undefined })];
    const error = rpc.errorOf(reply);
    if (error && request.method === DISCOVER) this.refusedDiscoveries.set(...exchange);
    // Any other error may be gone by the next session.
    if (error && (request.method === DISCOVER || error.code !== rpc.METHOD_NOT_FOUND)) return false;
    if (LISTS.has(request.method)) return this.notePage(request, exchange);
    this.replies.set(...exchange);
    if (request.method === 'initialize') for (const refused of this.refusedDiscoveries) this.replies.set(...refused);
    this.refusedDiscoveries.clear();
    if (valueAt(rpc.resultOf(reply), CHANNEL_CAPABILITY)) this.whyAwake = 'it is a channel';
    return true;
  }

  /** Takes a request or notification from the server, and returns whether there is something new to save. */
  noteServerMessage({ method = '' }: rpc.RpcMessage): boolean {
    if (this.isStopped || this.whyAwake || HARMLESS_METHODS.includes(method)) return false;
    const changed = [...LISTS].filter(([, kind]) => changeNotificationOf(kind) === method).map(([list]) => list);
    if (changed.some((list) => this.lists.has(list))) this.whyAwake = 'it changes a list by itself';
    else if (changed.length === 0 && method !== ROOTS_REQUEST) this.whyAwake = `it sends ${method} by itself`;
    else if (this.sentAtStart.has(method)) return false;
    this.sentAtStart.add(method);
    return true;
  }

  /** A failure is only logged, since the session works without a cache. */
  async save(): Promise<void> {
    const { cache, whyAwake } = this;
    const pages = [...this.lists.values()].flatMap(({ pages, nextCursor }) => (nextCursor === undefined ? pages : []));
    const replies = new Map(whyAwake ? [] : [...this.replies, ...pages]);
    const variables = this.knownVariables(replies, pages.length > 0);
    if (whyAwake) this.log?.(`not cached: ${whyAwake}`);
    await cache
      .save({ replies, sentAtStart: [...this.sentAtStart], whyAwake, variables })
      .catch((error) => this.log?.(`not cached: ${errorText(error)}`));
  }

  private notePage({ method, params }: rpc.RpcRequest, page: Exchange): boolean {
    const list = params?.cursor === undefined ? { pages: [], nextCursor: undefined } : this.lists.get(method);
    if (!list || list.nextCursor !== params?.cursor) return false;
    // A server that could not reach its backend often lists no MCP tools, and then no call would ever wake it.
    const isEmpty = method === 'tools/list' && /^\[\s*\]$/.test(String(bytesAt(page[1], 'result', 'tools')));
    list.nextCursor = rpc.decode(nextCursorOf(page[1]));
    if (isEmpty && list.pages.length === 0 && list.nextCursor === undefined) return this.lists.delete(method);
    list.pages.push(page);
    this.lists.set(method, list);
    return list.nextCursor === undefined;
  }

  private knownVariables(replies: Map<string, Buffer>, hasList: boolean): KnownVariables {
    const { previous, conditions } = this.cache;
    const isSame = ([fingerprint, reply]: Exchange): boolean => Boolean(replies.get(fingerprint)?.equals(reply));
    if (hasList && replies.size === previous?.replies.size && [...previous.replies].every(isSame)) {
      return withSameReplies(previous.variables, conditions.inherited);
    }
    return { values: conditions.inherited, optional: [], irrelevant: previous?.variables.irrelevant ?? [] };
  }
}
