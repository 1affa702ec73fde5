// How a hosted server logs in, as far as the registry and the stored tokens tell. It asks no host and runs no command.

import { isValid, secondsLeft } from '../../bridge/tokens/expiry.ts';
import { openSource } from '../../bridge/tokens/open-source.ts';
import { sourceOf, sourcesOf } from '../../generators/sources.ts';
import { declaresSource, sourceKindOf, sourceNamesOf } from '../../registry/oauth.ts';
import type { HostedServer, Server } from '../../registry/server.ts';
import { toUserError } from '../../system/errors.ts';
import { authorizationIn } from '../../system/http.ts';
import type { Machine } from '../../system/machine.ts';
import { displayDuration } from '../../system/messages.ts';
import { parseReferences, resolveReferences } from '../../system/references.ts';
import { holdsSecret } from '../../system/secrets/find.ts';
import { hasCredentialHeader } from '../../system/secrets/names.ts';
import { readSourceList } from '../../system/source-list.ts';
import type { StateInTool } from './server-states.ts';

export interface LoginStatus {
  state: 'key' | 'token' | 'in-each-tool' | 'logged-in' | 'expired' | 'logged-out' | 'unknown';
  secondsLeft?: number;
  /** The same as a sentence, with what to do. */
  text: string;
}

/** Such a server is bridged to keep its key out of the tools' configs, and not for a login. */
export const signsInWithKey = (server: Server): boolean =>
  (hasCredentialHeader(server.headers) || holdsSecret(server.url ?? '')) &&
  !declaresSource(server) &&
  !server.oauth &&
  !server.oauth_by_tool;

/** The state of the login that the tools share through the token source `name`. */
export async function sharedLoginStatus(
  server: HostedServer,
  name: string,
  servers: readonly Server[],
  machine: Machine,
): Promise<LoginStatus> {
  const unknown = (why: string): LoginStatus => ({
    state: 'unknown',
    text: `Shared, and its state is unknown. ${why}`,
  });
  if (parseReferences(server.url).some(({ kind }) => kind === 'command'))
    return unknown(`Its URL comes from a command, which \`dotmcp doctor ${server.name}\` runs.`);
  try {
    const url = await resolveReferences(server.url, machine);
    const source = sourcesOf(servers).get(name)?.source ?? sourceOf(server);
    const { cursor } = readSourceList(machine.paths);
    const token = (await openSource({ name, url, source, cursor, isRegistered: true }, machine)).source.read();
    const command = `\`dotmcp login ${server.name}\``;
    if (!token) return { state: 'logged-out', text: `Not logged in. If it needs a login, run ${command}.` };
    if (!isValid(token))
      return { state: 'expired', text: `Its token has expired. The next request renews it, as does ${command}.` };
    const left = secondsLeft(token);
    const lifetime = left === undefined ? '' : ` The token is good for ${displayDuration(left)}.`;
    const whose = source.kind === 'cursor' ? " with Cursor's login" : '';
    return { state: 'logged-in', secondsLeft: left, text: `Logged in${whose}.${lifetime}` };
  } catch (error) {
    return unknown(toUserError(error).message);
  }
}

export async function loginStatusOf(
  server: HostedServer,
  servers: readonly Server[],
  states: readonly StateInTool[],
  machine: Machine,
): Promise<LoginStatus> {
  if (sourceKindOf(server) === 'command') return { state: 'token', text: 'None: its "token" gives the bearer.' };
  if (authorizationIn(server.headers) !== undefined || signsInWithKey(server))
    return { state: 'key', text: 'None: it sends a key of its own.' };
  const source = states.find(({ state }) => state === 'bridged')?.route?.needs.source;
  if (!source && !declaresSource(server)) {
    const text = `If it needs one, each tool logs in by itself. \`dotmcp login ${server.name}\` shares one login.`;
    return { state: 'in-each-tool', text };
  }
  const status = await sharedLoginStatus(server, source ?? (sourceNamesOf(server)[0] as string), servers, machine);
  const hasNative = states.some(({ state }) => state === 'native');
  return hasNative ? { ...status, text: `${status.text} A tool that gets it natively logs in by itself.` } : status;
}
