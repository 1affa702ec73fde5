// The keys that Gemini CLI shares with its fork Qwen Code. The sources are gemini.ts's.

import { type Table, tableOf } from '../../system/data.ts';
import { combinedTimeout, compact, toMilliseconds, toSeconds } from '../entry.ts';
import type { EntrySpec, Feature, RawEntrySpec } from '../tool.ts';

/** MCP_DEFAULT_TIMEOUT_MSEC in tools/mcp-client.ts. */
const DEFAULT_TIMEOUT_SECONDS = 600;
/** The default path of a redirect URI (utils/oauth-flow.ts). */
export const CALLBACK_PATH = '/oauth/callback';

export const FEATURES: readonly Feature[] = [
  'cwd',
  'url',
  'sse',
  'clientId',
  'clientSecret',
  'scopes',
  'redirectUri',
  'callbackPort',
  'allow',
  'deny',
];

/** Every key but those that say how to reach the server. */
export function writeSettings(spec: EntrySpec): Table {
  const { clientId, clientSecret, scopes, callbackPort } = spec;
  const redirectUri = spec.redirectUri ?? (callbackPort && `http://localhost:${callbackPort}${CALLBACK_PATH}`);
  const oauth = compact({ clientId, clientSecret, scopes, redirectUri });
  return compact({
    // It starts a sign-in by itself only if `enabled` is set (tools/mcp-client.ts).
    oauth: Object.keys(oauth).length > 0 ? { enabled: true, ...oauth } : undefined,
    includeTools: spec.allow,
    excludeTools: spec.deny,
    timeout: toMilliseconds(combinedTimeout(spec, DEFAULT_TIMEOUT_SECONDS)),
    description: spec.description,
  });
}

export function readSettings(entry: Table): RawEntrySpec {
  const { clientId, clientSecret, scopes, redirectUri } = tableOf(entry.oauth);
  return {
    clientId,
    clientSecret,
    scopes,
    redirectUri,
    allow: entry.includeTools,
    deny: entry.excludeTools,
    timeout: toSeconds(entry.timeout),
    description: entry.description,
  };
}
