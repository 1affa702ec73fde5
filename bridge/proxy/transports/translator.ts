// Lets a client that needs a session use a server that speaks only the stateless revision, 2026-07-28. To the client
// it acts as a server with a session, and to the server as a stateless client.

import { isTable, type Table, valueAt } from '../../../system/data.ts';
import { UserError } from '../../../system/errors.ts';
import type { Cancellation } from '../../http/cancellation.ts';
import { isAccessDenied, ResponseError } from '../failures.ts';
import { bytesAt, children, isObject, toJson, withMembers } from '../framing/json-bytes.ts';
import * as rpc from '../framing/message.ts';
import type { RetryingHttp } from '../recovery/retrying-http.ts';
import { BackOff } from '../recovery/streams.ts';
import { ReplyRouter } from '../reply-router.ts';
import type { Client, Upstream } from '../upstream.ts';
import { ChangeSubscription } from './change-subscription.ts';
import { StatelessUpstream } from './stateless.ts';

const MAX_INPUT_ROUNDS = 100;

/**
 * Before 2026-07-28, an MCP tool's structured output had to be an object, and older SDKs reject a whole list or result
 * in which it is not. So any other output schema is removed, and any other output is passed on as text.
 */
function withObjectOutputOnly(method: string, reply: rpc.RpcMessage): rpc.RpcMessage {
  if (method === 'tools/list') {
    return rpc.editMcpTools(reply, ({ outputSchema }, bytes) =>
      !outputSchema || valueAt(outputSchema, ['type']) === 'object'
        ? bytes
        : withMembers(bytes, { outputSchema: undefined }),
    );
  }
  const structured = method === 'tools/call' ? bytesAt(reply.bytes, 'result', 'structuredContent') : undefined;
  if (!structured || isObject(structured)) return reply;
  const content = rpc.decode<unknown[]>(bytesAt(reply.bytes, 'result', 'content'));
  const asText = content?.length ? {} : { content: toJson([{ type: 'text', text: structured.toString() }]) };
  return rpc.withResultMembers(reply, { structuredContent: undefined, ...asText });
}

/** One member of a result's `inputRequests`, as a request to the client. */
function toClientRequest(inputRequest: Buffer): rpc.RpcRequest {
  const method = String(rpc.decode(bytesAt(inputRequest, 'method')));
  const params = bytesAt(inputRequest, 'params');
  if (method !== 'elicitation/create' || rpc.decode(params)?.mode !== 'url') return rpc.ownRequest(method, params);
  // Revision 2025-11-25 requires an id on a URL elicitation, and 2026-07-28 has none.
  return rpc.ownRequest(method, withMembers(params, { elicitationId: toJson(crypto.randomUUID()) }));
}

/**
 * A stateless server asks for elicitation, sampling and roots inside a result. A client with a session expects a
 * request for each, so this sends those requests and collects the client's answers.
 */
class InputCollector {
  private readonly router = new ReplyRouter(() => {});

  constructor(private readonly client: Client) {}

  onClientReply(reply: rpc.RpcMessage): void {
    this.router.receive(reply);
  }

  /** The `inputResponses` for these `inputRequests`, or undefined if there are none. */
  async collect(inputRequests: Buffer | undefined, cancellation: Cancellation): Promise<Buffer | undefined> {
    if (!inputRequests || !isObject(inputRequests)) return undefined;
    const responses: [string, Buffer][] = [];
    // They are sent one at a time, since each may open a dialog.
    for (const { key = '', start, end } of children(inputRequests)) {
      responses.push([key, await this.askClient(toClientRequest(inputRequests.subarray(start, end)), cancellation)]);
    }
    return responses.length > 0 ? withMembers(undefined, Object.fromEntries(responses)) : undefined;
  }

  private async askClient(request: rpc.RpcRequest, cancellation: Cancellation): Promise<Buffer> {
    const reply = await this.router.awaitReply(request.id, async (pending) => {
      this.client.forward(request);
      await cancellation.race(pending.reply).catch((error: unknown) => {
        this.client.forward(rpc.cancelNotification(request.id));
        throw error;
      });
    });
    const result = bytesAt(reply.bytes, 'result');
    if (result) return result;
    throw new UserError(
      'unsupported-by-tool',
      `The server needs ${request.method}, which the tool refused: ${rpc.errorOf(reply)?.message}`,
    );
  }
}

class Translator implements Upstream {
  private readonly server: StatelessUpstream;
  private readonly inputs: InputCollector;
  private readonly changes: ChangeSubscription;
  /** What the client says once for its whole session. A stateless server wants it in the `_meta` of every request. */
  private readonly sessionMeta: Record<string, Buffer | undefined>;
  /** The result of `server/discover`. */
  private discovered: Table = {};

  constructor(http: RetryingHttp, initialize: rpc.RpcRequest) {
    this.server = new StatelessUpstream(http);
    this.inputs = new InputCollector(http.client);
    this.changes = new ChangeSubscription(http, (params) => this.statelessRequest('subscriptions/listen', params));
    // The two revisions' designs for tasks do not match, so the server is not offered them.
    const capabilities = withMembers(bytesAt(initialize.bytes, 'params', 'capabilities'), { tasks: undefined });
    this.sessionMeta = {
      [`${rpc.META_PREFIX}protocolVersion`]: toJson(rpc.STATELESS_REVISION),
      [`${rpc.META_PREFIX}clientInfo`]: bytesAt(initialize.bytes, 'params', 'clientInfo'),
      [`${rpc.META_PREFIX}clientCapabilities`]: capabilities,
    };
  }

  /** Asks the server about itself, and returns whether it speaks the stateless revision. */
  async discover(cancellation: Cancellation): Promise<boolean> {
    const reply = await this.server.request(this.statelessRequest('server/discover', undefined), cancellation);
    this.discovered = rpc.resultOf(reply) ?? {};
    const revisions = this.discovered.supportedVersions;
    return Array.isArray(revisions) && revisions.includes(rpc.STATELESS_REVISION);
  }

  async request(request: rpc.RpcRequest, cancellation: Cancellation): Promise<rpc.RpcMessage> {
    const { id, method, params = {} } = request;
    // The stateless revision has none of these methods, so they are answered here.
    switch (method) {
      case 'initialize':
        return rpc.resultReply(id, this.initializeResult(params));
      case 'logging/setLevel':
        this.sessionMeta[`${rpc.META_PREFIX}logLevel`] = bytesAt(request.bytes, 'params', 'level');
        return rpc.resultReply(id, {});
      case 'resources/subscribe':
        await this.changes.addResource(String(params.uri));
        return rpc.resultReply(id, {});
      case 'resources/unsubscribe':
        await this.changes.removeResource(String(params.uri));
        return rpc.resultReply(id, {});
      case 'ping':
        return rpc.resultReply(id, {});
    }
    return withObjectOutputOnly(method, await this.requestWithInputs(request, cancellation));
  }

  /** Any other notification is dropped, since the stateless revision has no counterpart to it. */
  async send(message: rpc.RpcMessage): Promise<void> {
    if (message.method === undefined) this.inputs.onClientReply(message);
    else if (message.method === rpc.INITIALIZED) await this.changes.start(this.discovered.capabilities);
  }

  async close(): Promise<void> {
    this.changes.stop();
  }

  private initializeResult({ protocolVersion }: Table): object {
    const { capabilities, instructions } = this.discovered;
    return {
      protocolVersion: rpc.SESSION_REVISIONS.find((known) => known === protocolVersion) ?? rpc.SESSION_REVISIONS[0],
      capabilities: isTable(capabilities) ? capabilities : {},
      serverInfo: valueAt(this.discovered, ['_meta', `${rpc.META_PREFIX}serverInfo`]) ?? {
        name: 'unnamed',
        version: '0',
      },
      instructions,
    };
  }

  /** A request with a new id, and with `sessionMeta` and `extraParams` added to its parameters. */
  private statelessRequest(
    method: string,
    params: Buffer | undefined,
    extraParams: Record<string, Buffer | undefined> = {},
  ): rpc.RpcRequest {
    const _meta = withMembers(params && bytesAt(params, '_meta'), this.sessionMeta);
    return rpc.ownRequest(method, withMembers(params, { ...extraParams, _meta }));
  }

  /** Repeats a request, each time with the input that the server asked for, until the reply is final. */
  private async requestWithInputs(
    { method, bytes }: rpc.RpcRequest,
    cancellation: Cancellation,
  ): Promise<rpc.RpcMessage> {
    const params = bytesAt(bytes, 'params');
    const backOff = new BackOff();
    let answers = {};
    for (let round = 0; round < MAX_INPUT_ROUNDS; round++) {
      const reply = await this.server.request(this.statelessRequest(method, params, answers), cancellation);
      const result = bytesAt(reply.bytes, 'result');
      if (!result || rpc.decode<unknown>(bytesAt(result, 'resultType')) !== 'input_required') return reply;
      const inputResponses = await this.inputs.collect(bytesAt(result, 'inputRequests'), cancellation);
      // A server that asks for nothing only wants to be asked again, and a pause keeps that from being a busy loop.
      if (!inputResponses) await cancellation.sleep(backOff.nextPauseMs());
      answers = { inputResponses, requestState: bytesAt(result, 'requestState') };
    }
    throw new UserError(
      'server-failed',
      `The server asked for more input ${MAX_INPUT_ROUNDS} times and never finished.`,
    );
  }
}

/** Returns undefined if the server does not speak the stateless revision. */
export async function openTranslator(
  http: RetryingHttp,
  initialize: rpc.RpcRequest,
  cancellation: Cancellation,
): Promise<Upstream | undefined> {
  const translator = new Translator(http, initialize);
  try {
    return (await translator.discover(cancellation)) ? translator : undefined;
  } catch (error) {
    if (error instanceof ResponseError && !isAccessDenied(error)) return undefined;
    throw error;
  }
}
