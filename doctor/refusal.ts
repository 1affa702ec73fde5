// Tells a hosted server that wants a login from one that refused the registry's key.

import type { Destination } from '../bridge/http/destination.ts';
import { ResponseError } from '../bridge/proxy/failures.ts';
import type { Server } from '../registry/server.ts';
import { hasCode, UserError } from '../system/errors.ts';
import { findSecretsInValue, holdsSecret } from '../system/secrets/find.ts';
import { isCredentialName } from '../system/secrets/names.ts';

/** Where the requests carried a key, in words for a message. */
function placesOfKeys(server: Server, { url, headers }: Destination): string[] {
  const holdsKey = (name: string): boolean =>
    isCredentialName(name) || findSecretsInValue(headers.values[name.toLowerCase()] ?? '', name, {}).length > 0;
  const inHeaders = Object.keys(server.headers ?? {}).filter(holdsKey);
  // A user and password in the URL are sent as an Authorization header.
  const isInUrl = holdsSecret(url.href) || ('authorization' in headers.values && inHeaders.length === 0);
  return [...inHeaders.map((name) => `the header ${name}`), ...(isInUrl ? ['the url'] : [])];
}

/** For a server that is not bridged. It is not broken, but dotmcp cannot see past its login. */
export const loginInToolError = ({ name }: Server): UserError =>
  new UserError(
    'login-needed',
    `It wants a login, which each tool does for itself. \`dotmcp login ${name}\` shares one, which dotmcp can use too.`,
  );

/**
 * The failure to report for a request that carried no token. The bridge answers a 401 by asking for a login, so that
 * error stands for a 401 too.
 */
export function explainRefusal(error: unknown, server: Server, destination: Destination, isBridged: boolean): unknown {
  const is401 = hasCode(error, 'login-needed') || (error instanceof ResponseError && error.status === 401);
  if (!is401) return error;
  const places = placesOfKeys(server, destination);
  const hasLoginSettings = Boolean(server.oauth || server.oauth_by_tool);
  const mayLogIn = !('authorization' in destination.headers.values);
  // With OAuth settings, a key is for a gateway in front of the server, and the 401 is the server's request for a login.
  if (places.length === 0 || (hasLoginSettings && mayLogIn)) return isBridged ? error : loginInToolError(server);

  const login = server.bridge && mayLogIn ? ` If it also wants a login, run \`dotmcp login ${server.name}\`.` : '';
  const message =
    `${destination.url.origin} answered HTTP 401 to the key in ${places.join(' and ')}. ` +
    `Check that key, at ${server.location}.${login}`;
  return new UserError('server-refused', message, { cause: error });
}
