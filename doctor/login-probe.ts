// A quick look at whether a hosted server wants a login, for commands that must not be held up by the network.

import { httpRequest } from '../bridge/http/request.ts';
import { standardChallenge } from '../bridge/sources/oauth/challenge.ts';
import type { HostedServer } from '../registry/server.ts';
import type { Variables } from '../system/machine.ts';
import { helloParams } from './connect.ts';

const TIME_LIMIT_MS = 1500;

/** Sends one request, with no token and none of the server's headers. No answer in time counts as no. */
export async function asksForLogin({ url, type }: HostedServer, env: Variables): Promise<boolean> {
  const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params: helloParams({}) });
  try {
    const request = type === 'sse' ? { headers } : { method: 'POST', headers, body };
    const response = await httpRequest(new URL(url), request, AbortSignal.timeout(TIME_LIMIT_MS), env);
    response.body.destroy();
    return standardChallenge(response.status, response.header).status === 401;
  } catch {
    // The machine may be offline, and `doctor` is the command that says why a server cannot be reached.
    return false;
  }
}
