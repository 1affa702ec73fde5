// The two interfaces that the proxy is built from. A request passes through these layers, and its reply returns the
// same way:
//
//   stdio/serve.ts             reads lines from the tool on stdin
//   stdio/relay.ts             sees that each request gets exactly one reply
//   lazy/layer.ts              answers the opening from a cache, and starts the rest when it is needed
//   filter.ts                  hides the MCP tools that the registry denies
//   transports/hosted.ts       picks the transport for the protocol revision (transports/command.ts for a command)
//   recovery/session.ts        repeats the handshake if the server has lost the session
//   transports/streamable.ts   turns the message into a POST (or legacy-sse.ts, stateless.ts, translator.ts)
//   recovery/retrying-http.ts  adds the bearer, and after a 401 resends with a new one
//   ../http/exchange.ts        sends the request and reads the response
//   reply-router.ts            matches each reply to its request
//
// Everything from the lazy layer to the transport is an `Upstream`. To add a layer, write an Upstream that wraps another,
// as filter.ts does, and put it in place in open-hosted.ts or runner.ts.

import type { Cancellation } from '../http/cancellation.ts';
import type { Backpressure } from '../http/exchange.ts';
import type { RpcMessage, RpcRequest } from './framing/message.ts';

/** The MCP server as its client sees it: a hosted server, a command, or a layer around one of them. */
export interface Upstream {
  /** Resolves with the reply. A rejection becomes an error reply, so its message must name the cause and the cure. */
  request(request: RpcRequest, cancellation: Cancellation): Promise<RpcMessage>;
  /** Sends a notification, or the client's reply to a request that the server made. */
  send(message: RpcMessage): Promise<void>;
  close(): Promise<void>;
}

/** The MCP client as an Upstream sees it: the tool on stdio, or `dotmcp doctor`. */
export interface Client {
  /** Passes on a notification or a request from the server. */
  forward(message: RpcMessage): void;
  /**
   * Cancels the server's requests that the client has not answered. A new session reuses their ids, so it would take
   * a late answer for the answer to one of its own.
   */
  cancelServerRequests(): void;
  backpressure: Backpressure;
  /** Tells the user of a problem that no reply can carry. */
  warn(text: string): void;
  /** Writes a line to the log of `--debug`, and is undefined without that option. */
  log: ((line: string) => void) | undefined;
}
