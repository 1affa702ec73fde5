// A session's "opening" is what a tool sends before it uses a server: the handshake, the lists, its log level, and a
// subscription to changes of the lists. Only these requests are ever answered from the cache.

import { type Data, isTable, valueAt } from '../../../system/data.ts';
import { bytesAt, withMembers } from '../framing/json-bytes.ts';
import { META_PREFIX, type RpcMessage, type RpcRequest } from '../framing/message.ts';

export const DISCOVER = 'server/discover';
export const LISTEN = 'subscriptions/listen';
export const ACKNOWLEDGED = 'notifications/subscriptions/acknowledged';
export const SET_LEVEL = 'logging/setLevel';
export const ROOTS_REQUEST = 'roots/list';

export interface ListKind {
  /** The member of a result that holds the items. */
  items: string;
  /** The capability that covers the list, after which its notification of a change is named. */
  feature: 'tools' | 'prompts' | 'resources';
}

export const LISTS: ReadonlyMap<string, ListKind> = new Map([
  ['tools/list', { items: 'tools', feature: 'tools' }],
  ['prompts/list', { items: 'prompts', feature: 'prompts' }],
  ['resources/list', { items: 'resources', feature: 'resources' }],
  ['resources/templates/list', { items: 'resourceTemplates', feature: 'resources' }],
]);

export const changeNotificationOf = ({ feature }: ListKind): string => `notifications/${feature}/list_changed`;

export function isOpeningRequest({ method, params }: RpcRequest): boolean {
  if (method !== LISTEN) return LISTS.has(method) || ['initialize', DISCOVER, SET_LEVEL].includes(method);
  // Any other subscription is to news that only a running server has.
  const wanted = params?.notifications;
  return isTable(wanted) && Object.keys(wanted).every((kind) => kind.endsWith('ListChanged'));
}

/** These members of `_meta` differ from one request to the next, and do not change the reply. */
const PER_REQUEST_KEYS = new Set(['progressToken', 'traceparent', 'tracestate', 'baggage']);

function normalised(key: string, value: Data): Data | undefined {
  if (PER_REQUEST_KEYS.has(key)) return undefined;
  // Tools update themselves every few days, so the client counts by its name alone.
  if (key === 'clientInfo' || key === `${META_PREFIX}clientInfo`) return valueAt(value, ['name']);
  return isTable(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/** Two requests with the same fingerprint get the same reply from a server that has just started. */
export const fingerprintOf = ({ method, params = {} }: RpcMessage): string =>
  JSON.stringify([method, params], normalised);

export const SUBSCRIPTION_ID = `${META_PREFIX}subscriptionId`;

/** The notification as a part of the `subscriptions/listen` with this id. */
export function inSubscription(notification: RpcMessage, id: string): RpcMessage {
  const params = bytesAt(notification.bytes, 'params');
  const _meta = withMembers(params && bytesAt(params, '_meta'), { [SUBSCRIPTION_ID]: Buffer.from(id) });
  return { ...notification, bytes: withMembers(notification.bytes, { params: withMembers(params, { _meta }) }) };
}
