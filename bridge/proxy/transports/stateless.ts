// Streamable HTTP of revision 2026-07-28. It has no handshake and no session: each request is a POST that names its
// revision, and closing its stream cancels it.

import { sameData, valueAt } from '../../../system/data.ts';
import type { Cancellation } from '../../http/cancellation.ts';
import { ResponseError, streamEndedEarly } from '../failures.ts';
import { bytesAt, toJson, withMembers } from '../framing/json-bytes.ts';
import * as rpc from '../framing/message.ts';
import { isRepeatable } from '../recovery/repeatable.ts';
import type { RetryingHttp } from '../recovery/retrying-http.ts';
import { ReplyRouter } from '../reply-router.ts';
import type { Upstream } from '../upstream.ts';
import { type MirroredArguments, mirroredArguments, mirroredHeaders } from './mirrored-headers.ts';
import { POST_HEADERS, postOneWay, routeBody, routeEvents } from './post.ts';

const REVISION_PATH = ['_meta', `${rpc.META_PREFIX}protocolVersion`];
const MAX_LIST_PAGES = 1000;

/** The revision that a message names in its `_meta`. Only stateless messages name one. */
export function statedRevision({ params }: rpc.RpcMessage): string | undefined {
  const revision = params?._meta === undefined ? undefined : valueAt(params, REVISION_PATH);
  return typeof revision === 'string' ? revision : undefined;
}

export class StatelessUpstream implements Upstream {
  private readonly router: ReplyRouter;
  /** By the name of the MCP tool, as learned from the replies to `tools/list`. */
  private readonly mirrored = new Map<unknown, MirroredArguments>();

  /** `forward` takes the server's notifications. */
  constructor(
    private readonly http: RetryingHttp,
    forward = http.client.forward,
  ) {
    this.router = new ReplyRouter(forward);
  }

  async request(request: rpc.RpcRequest, cancellation: Cancellation): Promise<rpc.RpcMessage> {
    const headers = this.headersFor(request);
    try {
      const reply = await this.post(request, headers, cancellation);
      return request.method === 'tools/list' ? this.learnMirroredArguments(reply) : reply;
    } catch (error) {
      const isMismatch =
        error instanceof ResponseError && error.status === 400 && error.rpcCode === rpc.HEADER_MISMATCH;
      if (!isMismatch || request.method !== 'tools/call') throw error;
      // The call did not run, because its mirrored headers were wrong. Either the MCP tool's schema has changed, or
      // the client kept the list from an earlier run and this process has never seen it.
      await this.listMcpTools(request, cancellation);
      const corrected = this.headersFor(request);
      if (sameData(corrected, headers)) throw error;
      return this.post(request, corrected, cancellation);
    }
  }

  /** Like `request`, but it never refreshes a token, logs in, or waits for a server that is down. */
  requestBestEffort(request: rpc.RpcRequest, cancellation: Cancellation): Promise<rpc.RpcMessage> {
    return this.post(request, this.headersFor(request), cancellation, true);
  }

  async send(message: rpc.RpcMessage): Promise<void> {
    // A stateless server makes no request to reply to, and a cancelled request's stream is closed already.
    if (message.method === undefined || message.method === rpc.CANCELLED) return;
    await postOneWay(this.http, this.router, message, { headers: this.headersFor(message) });
  }

  async close(): Promise<void> {}

  private headersFor(message: rpc.RpcMessage): Record<string, string> {
    const mirrored = message.method === 'tools/call' ? this.mirrored.get(message.params?.name) : undefined;
    const revision = statedRevision(message) ?? rpc.STATELESS_REVISION;
    return { ...POST_HEADERS, 'mcp-protocol-version': revision, ...mirroredHeaders(message, mirrored) };
  }

  private post(
    request: rpc.RpcRequest,
    headers: Record<string, string>,
    cancellation: Cancellation,
    isBestEffort = false,
  ): Promise<rpc.RpcMessage> {
    const { http, router } = this;
    return router.awaitReply(request.id, async (pending) => {
      const events = routeEvents(router, pending);
      const response = await http.send({
        method: 'POST',
        headers,
        body: request.bytes,
        cancellation,
        events,
        isBestEffort,
        isRepeatable: isRepeatable(request),
      });
      if (!response.isStream) routeBody(response, router, pending);
      if (pending.isSettled) return;
      throw response.isStream ? streamEndedEarly(http.origin) : http.unusableResponse(response);
    });
  }

  /** Returns the list without the MCP tools whose `x-mcp-header` is invalid, as the spec requires of an HTTP client. */
  private learnMirroredArguments(listReply: rpc.RpcMessage): rpc.RpcMessage {
    return rpc.editMcpTools(listReply, ({ name, inputSchema }, bytes) => {
      const mirrored = mirroredArguments(inputSchema);
      if (!mirrored.ok) {
        this.http.client.warn(`Left out ${JSON.stringify(name)}: ${mirrored.error.message}`);
        return undefined;
      }
      this.mirrored.set(name, mirrored.value);
      return bytes;
    });
  }

  /** Requests every page of `tools/list` with the call's own `_meta`, only to learn which arguments to mirror. */
  private async listMcpTools(call: rpc.RpcRequest, cancellation: Cancellation): Promise<void> {
    const _meta = withMembers(bytesAt(call.bytes, 'params', '_meta'), { progressToken: undefined });
    let cursor: Buffer | undefined;
    for (let page = 0; page < MAX_LIST_PAGES; page++) {
      const request = rpc.ownRequest('tools/list', withMembers(undefined, { _meta, cursor }));
      const nextCursor = rpc.resultOf(await this.request(request, cancellation))?.nextCursor;
      if (typeof nextCursor !== 'string') return;
      cursor = toJson(nextCursor);
    }
  }
}
