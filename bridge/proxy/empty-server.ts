// What a session gets in place of a server whose `folders` it is not in: an MCP server that offers nothing. A process
// that exited would be reported by every tool as a failure.

import { version } from '../../package.json';
import { type Data, type Table, tableOf, valueAt } from '../../system/data.ts';
import type { Cancellation } from '../http/cancellation.ts';
import { toJson } from './framing/json-bytes.ts';
import * as rpc from './framing/message.ts';
import { ACKNOWLEDGED, DISCOVER, inSubscription, LISTEN, LISTS, SET_LEVEL } from './lazy/opening.ts';
import type { Client, Upstream } from './upstream.ts';

const SERVER_INFO = { name: 'dotmcp', version };

/** The same entry offers more in another folder, so no answer may be kept. */
const NOT_TO_BE_CACHED = { ttlMs: 0, cacheScope: 'private' };

/**
 * Gemini CLI reports a server with no MCP tools, prompts or resources as broken, and so does its fork Qwen Code
 * ("No prompts, tools, or resources found" in their bundles). These get one resource, which says why.
 */
const NEEDS_SOMETHING_LISTED = /^(gemini|qwen)-cli-mcp-client/;

export class EmptyServer implements Upstream {
  private readonly explanation: string;
  private readonly resource: Table;
  private listsResource = false;

  constructor(
    name: string,
    private readonly client: Client,
  ) {
    this.explanation = `${name} is not for this folder. \`dotmcp show ${name}\` lists its folders.`;
    this.resource = { uri: `dotmcp://${name}/not-in-this-folder`, name: 'not-in-this-folder', mimeType: 'text/plain' };
  }

  async request(request: rpc.RpcRequest, cancellation: Cancellation): Promise<rpc.RpcMessage> {
    const { id, method, params = {} } = request;
    const meta = tableOf(params._meta);
    const clientName = valueAt(params.clientInfo ?? meta[`${rpc.META_PREFIX}clientInfo`], ['name']);
    this.listsResource ||= NEEDS_SOMETHING_LISTED.test(String(clientName));
    if (method === LISTEN) return this.listen(id, cancellation);
    const result = this.resultFor(method, params);
    if (!result) {
      const namesSomething = ['tools/call', 'prompts/get', 'resources/read'].includes(method);
      return rpc.errorReply(id, namesSomething ? rpc.INVALID_PARAMS : rpc.METHOD_NOT_FOUND, this.explanation);
    }
    const isStateless = method === DISCOVER || `${rpc.META_PREFIX}protocolVersion` in meta;
    return rpc.resultReply(id, isStateless ? { ...result, resultType: 'complete' } : result);
  }

  async send(): Promise<void> {}

  async close(): Promise<void> {}

  private resultFor(method: string, params: Table): object | undefined {
    const capabilities = { tools: {}, ...(this.listsResource && { resources: {} }) };
    if (method === 'initialize') {
      const protocolVersion = rpc.SESSION_REVISIONS.find((each) => each === params.protocolVersion);
      return { protocolVersion: protocolVersion ?? rpc.SESSION_REVISIONS[0], capabilities, serverInfo: SERVER_INFO };
    }
    if (method === DISCOVER) {
      const _meta = { [`${rpc.META_PREFIX}serverInfo`]: SERVER_INFO };
      return { supportedVersions: [rpc.STATELESS_REVISION], capabilities, _meta, ...NOT_TO_BE_CACHED };
    }
    const list = LISTS.get(method);
    const items: Data[] = method === 'resources/list' && this.listsResource ? [this.resource] : [];
    if (list) return { [list.items]: items, ...NOT_TO_BE_CACHED };
    if (method === 'resources/read' && params.uri === this.resource.uri)
      return { contents: [{ uri: params.uri, text: this.explanation }], ...NOT_TO_BE_CACHED };
    return method === 'ping' || method === SET_LEVEL ? {} : undefined;
  }

  /** Nothing will ever change, so the subscription is to nothing, and stays open until the tool ends it. */
  private listen(id: string, cancellation: Cancellation): Promise<never> {
    this.client.forward(inSubscription(rpc.notification(ACKNOWLEDGED, toJson({ notifications: {} })), id));
    return cancellation.race(new Promise<never>(() => {}));
  }
}
