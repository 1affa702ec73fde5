// `,mcp-token <source> --bridge`: the bridge, as tools start it.

import type { LazyServer } from '../../bridge/proxy/lazy/conditions.ts';
import type { OpenUpstream } from '../../bridge/proxy/stdio/serve.ts';
import type { BridgeArguments } from '../../system/bridge-arguments.ts';
import { ownValue } from '../../system/data.ts';
import type { Machine } from '../../system/machine.ts';
import { parseReferences } from '../../system/references.ts';
import {
  type Endpoint,
  endpointAsWritten,
  partsOfSource,
  readSourceList,
  type SourceSettings,
} from '../../system/source-list.ts';
import { inItsFolders, serve } from '../steps/serve.ts';

/** How long a lazy server may take to wake, without a `startup_timeout`. That may include a login. */
const WAKE_SECONDS = 300;

const lazyHosted = (
  { source: name, url, headers = [] }: BridgeArguments,
  source: SourceSettings,
  endpoint: Endpoint,
): LazyServer => ({
  name,
  definition: [source, url, headers],
  parts: [...partsOfSource(source), ...headers.flatMap(parseReferences)],
  startSeconds: endpoint.startSeconds ?? WAKE_SECONDS,
});

export async function runBridge(bridge: BridgeArguments, machine: Machine): Promise<void> {
  const { source: name, url } = bridge;
  const sourceList = readSourceList(machine.paths);
  const source = ownValue(sourceList.sources, name);
  const endpoint = source && endpointAsWritten(source.endpoints, url);
  const lazy = source && endpoint?.lazy ? lazyHosted(bridge, source, endpoint) : undefined;
  // An inexact --url may stand for any of the source's servers.
  await inItsFolders(name, endpoint ? [endpoint] : (source?.endpoints ?? []), machine, (here) => {
    const open: OpenUpstream = async (client) => {
      const { openHosted } = await import('../../bridge/proxy/open-hosted.ts');
      return (await openHosted({ ...bridge, sourceList }, client, here)).upstream;
    };
    return serve({ name, open, lazy, debug: bridge.debug || endpoint?.debug }, here);
  });
}
