// A lazy server from the moment that it is needed. It is started and given the tool's opening. Messages then pass
// straight through, and are watched until the first call, in order to fill the cache.

import { valueAt } from '../../../system/data.ts';
import { UserError } from '../../../system/errors.ts';
import { relayServerStderr } from '../../../system/messages.ts';
import { Cancellation, within } from '../../http/cancellation.ts';
import { bytesAt } from '../framing/json-bytes.ts';
import * as rpc from '../framing/message.ts';
import type { OpenUpstream } from '../stdio/serve.ts';
import type { CommandEvents } from '../transports/command.ts';
import { ServerOutput } from '../transports/server-output.ts';
import type { Client, Upstream } from '../upstream.ts';
import { Arrivals } from './arrivals.ts';
import type { OpeningCache } from './cache.ts';
import { ACKNOWLEDGED, inSubscription, isOpeningRequest, LISTEN, SUBSCRIPTION_ID } from './opening.ts';
import { Recorder } from './recorder.ts';
import { type PastMessage, type ReplayTarget, replay } from './replay.ts';
import { RootsWait } from './roots.ts';

interface Subscription {
  request: rpc.RpcRequest;
  /** Set for one that the cache acknowledged, and that the replay has sent on the tool's behalf. */
  replayed?: { reply: Promise<rpc.RpcMessage>; cancellation: Cancellation };
}

export class RunningServer {
  private upstream: Upstream | undefined;
  private readonly recorder: Recorder | undefined;
  private readonly arrivals: Arrivals;
  private roots: RootsWait | undefined;
  /** By the id of the tool's `subscriptions/listen`. */
  private readonly subscriptions = new Map<string, Subscription>();
  private state: 'waking' | 'awake' | 'called' = 'waking';
  /** Set while the first call waits for the server to have its roots. Later calls wait behind it. */
  private firstCallWait: Promise<void> | undefined;

  constructor(
    private readonly client: Client,
    cache: OpeningCache | undefined,
  ) {
    if (cache?.whyAwake) client.log?.(`not cached: ${cache.whyAwake}`);
    else if (cache) this.recorder = new Recorder(cache, client.log);
    this.arrivals = new Arrivals(cache?.previous?.sentAtStart ?? []);
  }

  /** Rejects with the cause if the server does not start, exits, or has not answered the opening within `seconds`. */
  async start(open: OpenUpstream, events: CommandEvents, past: readonly PastMessage[], seconds: number): Promise<void> {
    const output = new ServerOutput();
    const withOutput = (what: string): string => [what, ...output.quotedLines()].join('\n');
    let onEarlyExit = (_error: UserError): void => {};
    const upstream = await open(this.watchedClient(), {
      ...events,
      onStderr(text) {
        relayServerStderr(text);
        output.onStderr(text);
      },
      onExit: (exitCode) => {
        const why = withOutput(`It exited with code ${exitCode}.`);
        if (this.state === 'waking') onEarlyExit(new UserError('server-failed', why));
        else events.onExit(exitCode, why);
      },
    });
    this.upstream = upstream;
    this.roots = new RootsWait(upstream, this.arrivals);
    const changes = await new Promise<Set<string> | undefined>((resolve, reject) => {
      onEarlyExit = reject;
      within(seconds * 1000, replay(past, this.replayTarget(upstream))).then(resolve, reject);
    });
    if (!changes) {
      const why = `It gave no answer in ${seconds} s. If it is just slow, give it a longer startup_timeout.`;
      throw new UserError('server-failed', withOutput(why));
    }
    this.state = 'awake';
    const isSession = past.some(({ message }) => message.method === 'initialize');
    for (const method of changes) this.announceChange(method, isSession);
    // The request that woke the server goes first.
    if (past.length > 0) setImmediate(() => this.recorder?.save());
  }

  /** `isCacheable` says whether the next session may be given this reply. */
  async request(request: rpc.RpcRequest, cancellation: Cancellation, isCacheable: boolean): Promise<rpc.RpcMessage> {
    const upstream = this.upstream as Upstream;
    if (request.method === LISTEN) return this.subscribe(request, cancellation);
    if (this.state === 'awake' && !isCacheable && request.method !== 'ping') this.beforeFirstCall();
    if (this.firstCallWait) await cancellation.race(this.firstCallWait);
    if (this.state === 'called') return upstream.request(request, cancellation);

    this.roots?.noteToolMessage(request);
    this.recorder?.noteRequest(request);
    const reply = await upstream.request(request, cancellation);
    // It is saved before the tool has the reply, since a tool that only lists may then kill this process.
    if (isCacheable && this.recorder?.noteReply(request, reply)) await this.recorder.save();
    return reply;
  }

  async send(message: rpc.RpcMessage): Promise<void> {
    await this.upstream?.send(message);
    this.roots?.noteToolMessage(message);
  }

  async close(): Promise<void> {
    if (this.state === 'waking') this.client.cancelServerRequests();
    await this.upstream?.close();
  }

  private beforeFirstCall(): void {
    this.firstCallWait ??= this.roots?.untilApplied().finally(() => {
      this.recorder?.stop();
      this.state = 'called';
      this.roots = this.firstCallWait = undefined;
    });
  }

  private watchedClient(): Client {
    const { client } = this;
    return {
      forward: (message) => this.onServerMessage(message),
      cancelServerRequests: () => client.cancelServerRequests(),
      warn: (text) => client.warn(text),
      backpressure: client.backpressure,
      log: client.log,
    };
  }

  private onServerMessage(message: rpc.RpcMessage): void {
    const { method = '', bytes } = message;
    const id = method === ACKNOWLEDGED ? bytesAt(bytes, 'params', '_meta', SUBSCRIPTION_ID) : undefined;
    const { request, replayed } = (id && this.subscriptions.get(rpc.idText(rpc.decode(id), id) ?? '')) ?? {};
    // The tool has had that acknowledgement from the cache.
    if (!replayed) this.client.forward(message);
    if (this.state === 'called') return;
    this.roots?.noteServerMessage(message);
    this.arrivals.note(request?.id ?? method);
    const isNews =
      request && isOpeningRequest(request)
        ? this.recorder?.noteReply(request, message)
        : this.recorder?.noteServerMessage(message);
    if (isNews && this.state === 'awake') this.recorder?.save();
  }

  private async subscribe(request: rpc.RpcRequest, cancellation: Cancellation): Promise<rpc.RpcMessage> {
    const replayed = this.subscriptions.get(request.id)?.replayed;
    this.subscriptions.set(request.id, { request, replayed });
    try {
      return await (replayed
        ? cancellation.race(replayed.reply)
        : (this.upstream as Upstream).request(request, cancellation));
    } finally {
      replayed?.cancellation.cancel();
      this.subscriptions.delete(request.id);
    }
  }

  private replayTarget(upstream: Upstream): ReplayTarget {
    const { arrivals, recorder } = this;
    return {
      arrivals,
      send: (message) => this.send(message),
      skip: (request) => recorder?.noteRequest(request),
      ask: async (request) => {
        this.roots?.noteToolMessage(request);
        recorder?.noteRequest(request);
        const reply = await upstream.request(rpc.withNewId(request), new Cancellation());
        recorder?.noteReply(request, reply);
        return reply;
      },
      subscribe: async (request) => {
        const cancellation = new Cancellation();
        const reply = upstream.request(request, cancellation);
        this.subscriptions.set(request.id, { request, replayed: { reply, cancellation } });
        await Promise.race([arrivals.waitFor(request.id), reply.catch(() => {})]);
      },
    };
  }

  /** Without a session, a notification belongs to each subscription that asked for its kind. */
  private announceChange(method: string, isSession: boolean): void {
    const notification = rpc.notification(method);
    if (isSession) this.client.forward(notification);
    const kind = `${method.split('/')[1]}ListChanged`;
    for (const { request } of this.subscriptions.values()) {
      if (valueAt(request.params, ['notifications', kind]))
        this.client.forward(inSubscription(notification, request.id));
    }
  }
}
