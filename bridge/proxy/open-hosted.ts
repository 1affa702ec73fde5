// Puts the layers of a hosted server's Upstream together, for the bridge and for `dotmcp doctor`.

import type { BridgeArguments } from '../../system/bridge-arguments.ts';
import { ownValue } from '../../system/data.ts';
import { isLoopback } from '../../system/http.ts';
import type { Machine } from '../../system/machine.ts';
import { parseReferences } from '../../system/references.ts';
import { partsOfSource, readSourceList, type SourceList, type SourceSettings } from '../../system/source-list.ts';
import { type WantedVariables, withRecoveredVariables } from '../environment/recover.ts';
import { type Destination, findDestination } from '../http/destination.ts';
import { openBearers } from '../tokens/bearers.ts';
import type { SourceRequest } from '../tokens/open-source.ts';
import { withFilter } from './filter.ts';
import { RetryingHttp } from './recovery/retrying-http.ts';
import { HostedUpstream } from './transports/hosted.ts';
import type { Client, Upstream } from './upstream.ts';

export interface HostedOptions extends Omit<BridgeArguments, 'command' | 'debug'> {
  /** The settings of the token source, to use in place of those that `apply` stored. */
  settings?: SourceSettings;
  /** `sources.json`, if the caller has read it. */
  sourceList?: SourceList;
  /** Sends the user's headers but no token, like a tool that connects without the bridge. */
  withoutTokens?: boolean;
}

export interface OpenedHosted {
  upstream: Upstream;
  destination: Destination;
  /** Where the bearers come from, or undefined if none is sent. */
  tokenSource: SourceRequest | undefined;
}

function variablesFor({ url, headers = [] }: HostedOptions, source: SourceSettings | undefined): WantedVariables {
  const target = URL.parse(url ?? source?.endpoints[0]?.url ?? '');
  return {
    parts: [...(source ? partsOfSource(source) : []), ...[url ?? '', ...headers].flatMap(parseReferences)],
    usesNetwork: !(target?.protocol === 'http:' && isLoopback(target)),
  };
}

/** Opens a hosted server with its headers, bearers and filters. Nothing is sent until the first message. */
export async function openHosted(options: HostedOptions, client: Client, started: Machine): Promise<OpenedHosted> {
  const { source: name, retryConnectTimeouts = false } = options;
  const { sources, cursor } = options.sourceList ?? readSourceList(started.paths);
  const source = options.settings ?? ownValue(sources, name);
  const machine = await withRecoveredVariables(started, variablesFor(options, source));
  const destination = await findDestination(name, source, options, machine);
  const { url, type, headers, filters, isRegistered } = destination;

  // The user's own Authorization header takes the place of a token.
  const usesTokens = !options.withoutTokens && !('authorization' in headers.values);
  const tokenSource = usesTokens ? { name, url: url.href, source, cursor, isRegistered } : undefined;
  const bearers = tokenSource && (await openBearers({ ...tokenSource, mayLogin: !options.noLogin }, machine));

  // A command server has no use for undici, which this loads.
  const { openConnections } = await import('../http/connections.ts');
  const connections = await openConnections(url, machine.env);
  const http = new RetryingHttp({ name, destination, connections, bearers, client, retryConnectTimeouts });
  const upstream = filters.reduce<Upstream>(withFilter, new HostedUpstream(http, type));
  return { upstream, destination, tokenSource };
}
