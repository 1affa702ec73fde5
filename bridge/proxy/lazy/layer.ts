// The layer that lets a server sleep. It answers the session's opening from the cache, and starts the server at the
// first message that needs it. The last four files below are loaded only then.
//
//   opening.ts         which requests the cache may answer
//   conditions.ts      what must be the same for it to do so
//   cache.ts           the file
//   running-server.ts  starts the server, and passes messages on
//   replay.ts          gives it the opening
//   roots.ts           holds its first call until it has the tool's roots
//   recorder.ts        fills the cache from it

import { reworded } from '../../../system/errors.ts';
import type { Machine } from '../../../system/machine.ts';
import { Cancellation } from '../../http/cancellation.ts';
import * as rpc from '../framing/message.ts';
import type { OpenUpstream } from '../stdio/serve.ts';
import type { Client, Upstream } from '../upstream.ts';
import { OpeningCache } from './cache.ts';
import { conditionsOf, type LazyServer } from './conditions.ts';
import { ACKNOWLEDGED, fingerprintOf, inSubscription, isOpeningRequest, LISTEN, SET_LEVEL } from './opening.ts';
import type { PastMessage } from './replay.ts';
import type { RunningServer } from './running-server.ts';

/** A pause of this length ends the opening. */
const OPENING_PAUSE_MS = 2000;
/** These can wait for the server to wake. It gets each once, in its place in the opening. */
const DEFERRED_NOTIFICATIONS = [rpc.INITIALIZED, 'notifications/roots/list_changed'];

const withIdInFront = (reply: Buffer, id: string): rpc.RpcMessage => ({
  bytes: Buffer.concat([Buffer.from(`{"id":${id},`), reply.subarray(1)]),
  id,
  method: undefined,
});

class LazyUpstream implements Upstream {
  private cache: OpeningCache | undefined;
  /** What the tool has sent while the server slept, in order, without repetitions. */
  private readonly past = new Map<string, PastMessage>();
  /** Set from the start of waking, and unset again if that fails, so that the next request tries anew. */
  private waking: Promise<RunningServer> | undefined;
  private server: RunningServer | undefined;
  private isAwake = false;
  private readonly whenAwake: ((server: RunningServer) => void)[] = [];
  private readonly resourcePagesAsked = new Set<string>();
  private lastReplyAt: number | undefined;

  constructor(
    private readonly client: Client,
    private readonly openCache: (firstRequest: string) => OpeningCache,
    private readonly start: (server: RunningServer, past: PastMessage[]) => Promise<void>,
  ) {}

  async request(request: rpc.RpcRequest, cancellation: Cancellation): Promise<rpc.RpcMessage> {
    if (request.method === 'ping' && !this.isAwake) return rpc.resultReply(request.id, {});
    const isCacheable = this.isCacheable(request);
    const cached = isCacheable && !this.waking ? this.answerFromCache(request, cancellation) : undefined;
    const ask = (server: RunningServer): Promise<rpc.RpcMessage> => server.request(request, cancellation, isCacheable);
    const reply = await (cached ?? this.afterWaking(ask, cancellation));
    this.lastReplyAt = Date.now();
    return reply;
  }

  async send(message: rpc.RpcMessage): Promise<void> {
    const { method } = message;
    // A reply does not wait, since the server may need it in order to wake.
    if (method === undefined || this.isAwake) return this.server?.send(message);
    if (!this.waking && DEFERRED_NOTIFICATIONS.includes(method)) this.past.set(method, { message });
    else if (this.waking || method !== rpc.CANCELLED) await this.afterWaking((server) => server.send(message));
  }

  async close(): Promise<void> {
    await this.server?.close();
  }

  /**
   * A server's resources are data, which changes from day to day. So the cache answers only the request that a tool
   * makes as it connects, and not a later one by the user or the model.
   */
  private isCacheable(request: rpc.RpcRequest): boolean {
    if (request.method !== 'resources/list') return isOpeningRequest(request);
    const page = fingerprintOf(request);
    const isFirst = !this.resourcePagesAsked.has(page);
    const isSoon = Date.now() - (this.lastReplyAt ?? Date.now()) < OPENING_PAUSE_MS;
    if (isSoon) this.resourcePagesAsked.add(page);
    return isFirst && isSoon;
  }

  private answerFromCache(
    request: rpc.RpcRequest,
    cancellation: Cancellation,
  ): rpc.RpcMessage | Promise<rpc.RpcMessage> | undefined {
    const fingerprint = fingerprintOf(request);
    this.cache ??= this.openCache(fingerprint);
    const reply = this.cache.replyTo(fingerprint);
    const { changedVariables } = this.cache;
    const why = changedVariables.length > 0 ? `, since these variables differ: ${changedVariables.join(', ')}` : '';
    this.client.log?.(`${request.method} is ${reply ? 'answered from' : 'not in'} the cache${why}`);
    if (!reply) return undefined;
    if (request.method === LISTEN) return this.holdSubscription(request, reply, cancellation);
    this.past.set(request.method === SET_LEVEL ? SET_LEVEL : fingerprint, { message: request, reply });
    return withIdInFront(reply, request.id);
  }

  /** Acknowledges the subscription, and keeps it open until there is a server to take it over. */
  private async holdSubscription(
    request: rpc.RpcRequest,
    acknowledgement: Buffer,
    cancellation: Cancellation,
  ): Promise<rpc.RpcMessage> {
    this.client.forward(inSubscription({ bytes: acknowledgement, id: undefined, method: ACKNOWLEDGED }, request.id));
    this.past.set(request.id, { message: request });
    const awake = new Promise<RunningServer>((resolve) => this.whenAwake.push(resolve));
    const server = await cancellation.race(awake).finally(() => this.past.delete(request.id));
    return server.request(request, cancellation, false);
  }

  /** Every message waits in the same way, so that they reach the server in the order in which they came. */
  private afterWaking<T>(
    deliver: (server: RunningServer) => Promise<T>,
    cancellation = new Cancellation(),
  ): Promise<T> {
    if (this.isAwake) return deliver(this.server as RunningServer);
    this.waking ??= this.startServer();
    return cancellation.race(this.waking).then(deliver);
  }

  private async startServer(): Promise<RunningServer> {
    const { RunningServer } = await import('./running-server.ts');
    const server = new RunningServer(this.client, this.cache);
    this.server = server;
    try {
      await this.start(server, [...this.past.values()]);
    } catch (error) {
      this.server = this.waking = undefined;
      server.close().catch(() => {});
      // The next session then starts the server at once, so that the tool shows it as failed.
      await this.cache?.discard().catch(() => {});
      throw error;
    }
    this.isAwake = true;
    for (const resolve of this.whenAwake.splice(0)) resolve(server);
    return server;
  }
}

/** Like `open`, but the server starts only when it is needed. */
export const openLazily =
  (server: LazyServer, open: OpenUpstream, machine: Machine): OpenUpstream =>
  async (client, events) => {
    const conditions = await conditionsOf(server, machine);
    return new LazyUpstream(
      client,
      (firstRequest) => new OpeningCache(server, conditions, firstRequest, machine.paths),
      (running, past) =>
        running.start(open, events, past, server.startSeconds).catch((cause: unknown) => {
          throw reworded(cause, (why) => `${server.name} did not start. ${why}`);
        }),
    );
  };
