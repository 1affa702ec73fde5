// dotmcp as an MCP client. It talks to one server as a tool would: the handshake, the list of MCP tools, and a call.

import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Cancellation, within } from '../bridge/http/cancellation.ts';
import { bytesAt, toJson, withMembers } from '../bridge/proxy/framing/json-bytes.ts';
import * as rpc from '../bridge/proxy/framing/message.ts';
import { Arrivals } from '../bridge/proxy/lazy/arrivals.ts';
import { DISCOVER, ROOTS_REQUEST } from '../bridge/proxy/lazy/opening.ts';
import { RootsWait } from '../bridge/proxy/lazy/roots.ts';
import type { Client, Upstream } from '../bridge/proxy/upstream.ts';
import { version } from '../package.json';
import { mapValues, type Table, tableOf } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import { excerpt } from '../system/messages.ts';

const CLIENT_INFO = { name: 'dotmcp', version };
const MAX_LIST_PAGES = 1000;
const MAX_INPUT_ROUNDS = 20;
const MAX_REASON_LENGTH = 1000;
/** The limit for a request that a server may ignore. */
const OPTIONAL_REPLY_MS = 2000;

/** An MCP tool, as its server lists it. */
export type McpTool = Table & { name: string };

export interface SessionOptions {
  /**
   * The folders to offer as roots. Without them, the capability is not declared: the filesystem server would take them
   * in place of the folders in its `args`. A server that asks all the same is given the current folder.
   */
  roots?: readonly string[];
  /** Gets each of the server's log messages, and a line for each of its requests that was refused. */
  onLog?: (line: string) => void;
}

type Greeting = { capabilities?: { tools?: object }; supportedVersions?: unknown };

export const helloParams = (capabilities: object): object => ({
  protocolVersion: rpc.SESSION_REVISIONS[0],
  capabilities,
  clientInfo: CLIENT_INFO,
});

function resultIn<T>(reply: rpc.RpcMessage, method: string): T {
  const result = rpc.resultOf<T>(reply);
  if (result) return result;
  const reason = excerpt(String(rpc.errorOf(reply)?.message ?? 'it gave no reason'), MAX_REASON_LENGTH);
  throw new UserError('server-refused', `It refused ${method}: ${reason}`);
}

export class McpSession {
  /** Set for a command that speaks only the stateless revision. For a hosted server, the bridge translates. */
  isStateless = false;
  private upstream!: Upstream;
  /** Rejects when no reply can come any more. */
  private ended!: Promise<never>;
  private roots: RootsWait | undefined;

  /** What the runner or the bridge is opened with. */
  readonly client: Client = {
    forward: (message) => this.onServerMessage(message),
    cancelServerRequests: () => {},
    backpressure: { shouldPause: () => false },
    warn: (text) => this.options.onLog?.(text),
    log: undefined,
  };

  constructor(
    private readonly cwd: string,
    private readonly options: SessionOptions,
  ) {}

  /** Does the handshake, and gives the MCP tools that the server offers. */
  async start(upstream: Upstream, ended: Promise<never>, cancellation: Cancellation): Promise<McpTool[]> {
    this.upstream = upstream;
    this.ended = ended;
    this.roots = new RootsWait(upstream, new Arrivals([]));
    const { capabilities } = await this.greet(cancellation);
    return capabilities?.tools ? this.listMcpTools(cancellation) : [];
  }

  /** `args` and the reply stay bytes, which keeps a number above 2^53 exact. Undefined if the time ran out. */
  async callMcpTool(name: string, args: Buffer, seconds: number): Promise<rpc.RpcMessage | undefined> {
    await this.roots?.untilApplied();
    const params = withMembers(undefined, { name: toJson(name), arguments: args });
    const cancellation = new Cancellation();
    const reply = await within(seconds * 1000, this.callWithInputs(params, cancellation));
    cancellation.cancel();
    return reply;
  }

  private get capabilities(): object {
    return this.options.roots ? { roots: {} } : {};
  }

  private get statelessMeta(): Buffer {
    return toJson({
      [`${rpc.META_PREFIX}protocolVersion`]: rpc.STATELESS_REVISION,
      [`${rpc.META_PREFIX}clientInfo`]: CLIENT_INFO,
      [`${rpc.META_PREFIX}clientCapabilities`]: this.capabilities,
    });
  }

  private request(method: string, params: Buffer, cancellation: Cancellation): Promise<rpc.RpcMessage> {
    const withMeta = this.isStateless ? withMembers(params, { _meta: this.statelessMeta }) : params;
    const request = rpc.ownRequest(method, withMeta);
    this.roots?.noteToolMessage(request);
    return Promise.race([this.upstream.request(request, cancellation), this.ended]);
  }

  private async greet(cancellation: Cancellation): Promise<Greeting> {
    const reply = await this.request('initialize', toJson(helloParams(this.capabilities)), cancellation);
    const discovered = rpc.errorOf(reply) && (await this.discover(cancellation));
    if (discovered) return discovered;
    const greeting = resultIn<Greeting>(reply, 'initialize');
    await this.upstream.send(rpc.notification(rpc.INITIALIZED));
    return greeting;
  }

  /** Undefined if the server does not speak the stateless revision. Its refusal of `initialize` then says more. */
  private async discover(cancellation: Cancellation): Promise<Greeting | undefined> {
    const asking = this.request(DISCOVER, withMembers(undefined, { _meta: this.statelessMeta }), cancellation);
    const reply = await within(OPTIONAL_REPLY_MS, asking).catch(() => undefined);
    const greeting = reply && rpc.resultOf<Greeting>(reply);
    const revisions = greeting?.supportedVersions;
    this.isStateless = Array.isArray(revisions) && revisions.includes(rpc.STATELESS_REVISION);
    return this.isStateless ? greeting : undefined;
  }

  private async listMcpTools(cancellation: Cancellation): Promise<McpTool[]> {
    let mcpTools: McpTool[] = [];
    let cursor: string | undefined;
    for (let page = 0; page < MAX_LIST_PAGES; page++) {
      const reply = await this.request('tools/list', toJson({ cursor }), cancellation);
      const listed = resultIn<{ tools?: unknown; nextCursor?: string }>(reply, 'tools/list');
      if (!Array.isArray(listed.tools)) throw new UserError('server-failed', 'Its reply to tools/list holds no list.');
      mcpTools = mcpTools.concat(listed.tools.map((mcpTool) => ({ ...mcpTool, name: String(mcpTool?.name) })));
      cursor = listed.nextCursor;
      if (!cursor) break;
    }
    return mcpTools;
  }

  /** A stateless server asks for roots inside a result, and wants the call again with the answer. */
  private async callWithInputs(params: Buffer, cancellation: Cancellation): Promise<rpc.RpcMessage> {
    let answers = {};
    for (let round = 0; round < MAX_INPUT_ROUNDS; round++) {
      const reply = await this.request('tools/call', withMembers(params, answers), cancellation);
      if (rpc.decode<unknown>(bytesAt(reply.bytes, 'result', 'resultType')) !== 'input_required') return reply;
      const responses = mapValues(tableOf(rpc.resultOf(reply)?.inputRequests), (request) => {
        const method = String(tableOf(request).method);
        const answer = this.answerTo(method);
        if (answer) return answer;
        throw new UserError('unsupported-by-tool', `It needs ${method}, which only an AI tool can answer.`);
      });
      answers = { inputResponses: toJson(responses), requestState: bytesAt(reply.bytes, 'result', 'requestState') };
    }
    throw new UserError('server-failed', `It asked for more input ${MAX_INPUT_ROUNDS} times and never finished.`);
  }

  /** Undefined for sampling and elicitation, which need a model or a dialog. */
  private answerTo(method: string): object | undefined {
    if (method === 'ping') return {};
    if (method !== ROOTS_REQUEST) return undefined;
    const folders = this.options.roots ?? [this.cwd];
    return { roots: folders.map((folder) => ({ uri: pathToFileURL(folder).href, name: basename(folder) })) };
  }

  private onServerMessage(message: rpc.RpcMessage): void {
    const { onLog } = this.options;
    if (message.method === 'notifications/message') {
      const { level, data } = message.params ?? {};
      onLog?.(`${level}: ${typeof data === 'string' ? data : JSON.stringify(data)}`);
    }
    if (!rpc.isRequest(message)) return;
    this.roots?.noteServerMessage(message);
    const answer = this.answerTo(message.method);
    if (!answer) onLog?.(`It asked for ${message.method}, which only an AI tool can answer.`);
    const reply = answer
      ? rpc.resultReply(message.id, answer)
      : rpc.errorReply(message.id, rpc.METHOD_NOT_FOUND, `dotmcp does not answer ${message.method}.`);
    // If the reply cannot be sent, the request that is waiting for the server fails too, and says why.
    this.upstream.send(reply).catch(() => {});
    this.roots?.noteToolMessage(reply);
  }
}
