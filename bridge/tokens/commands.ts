// The work behind the commands that print a token, log in and log out.

import { reworded, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { isFreshEnough, isValid, MIN_SECONDS_LEFT } from './expiry.ts';
import { loadRenewal, openByName } from './open-source.ts';
import { isSafeForTokens, originOf, unencryptedError } from './origin.ts';
import type { Rejection } from './rejection.ts';
import type { OpenedSource, RenewalRequest, Token } from './source.ts';
import type { LoginUiOptions } from './worker/login-channel.ts';

/** The stored token, or the one that the registry's `token` gives. It asks no server and opens no browser. */
export async function tokenToPrint({ target: { name }, source }: OpenedSource): Promise<Token> {
  const minSecondsLeft = MIN_SECONDS_LEFT.print;
  if (source.inMemory) await (await source.renewer()).refresh({ minSecondsLeft, mayLogin: false }, undefined);
  const token = source.read();
  if (token && !token.ageUnknown && isFreshEnough(token, minSecondsLeft)) return token;
  let problem = 'No token is stored';
  if (token) problem = token.ageUnknown ? 'The age of the token is unknown' : 'The token is stale';
  const cause = source.readError?.();
  const message = `${problem} for ${name}. Run \`dotmcp login ${name}\`.`;
  throw new UserError('login-needed', cause ? `${message} ${cause.message}` : message, { cause });
}

/** Asks the server about a token that has not expired, in case it was revoked. */
async function findRejection({ source }: OpenedSource): Promise<Rejection | undefined> {
  const token = source.read();
  if (!token || !isValid(token)) return undefined;
  const verdict = await (await source.renewer()).verify?.(token);
  return verdict === 'rejected' ? { status: 401, token: token.value, challenge: undefined } : undefined;
}

/** Renews the token if `request` calls for it. If that fails while the old one is valid, gives that with a warning. */
export async function ensureLogin(
  opened: OpenedSource,
  request: Pick<RenewalRequest, 'minSecondsLeft' | 'mayLogin' | 'force'>,
  uiOptions: LoginUiOptions,
): Promise<{ token: Token; warning?: UserError }> {
  const { name, url } = opened.target;
  if (url && !isSafeForTokens(url)) throw unencryptedError(name, url);
  const rejection = request.force ? undefined : await findRejection(opened);
  const renew = await loadRenewal(opened, uiOptions);
  const result = await renew({ ...request, rejection, isFromUser: true });
  const token = opened.source.read();
  const isUsable = token !== undefined && isValid(token) && token.value !== rejection?.token;
  if (result.ok) {
    if (isUsable) return { token };
    throw new UserError('login-failed', `The login to ${name} left no valid token. Check this machine's clock.`);
  }
  if (!isUsable || request.force) throw result.error;
  return { token, warning: reworded(result.error, (why) => `${why} The current token stays in use.`) };
}

/** Ends one login. Resolves to a sentence on what was done. */
export async function logOut(opened: OpenedSource): Promise<string> {
  if (opened.source.inMemory) return (await opened.source.renewer()).logout();
  return (await import('./worker/client.ts')).logOutUnderLock(opened);
}

/**
 * Ends every login that is stored under a name, and yields a sentence on each. There may be several OAuth logins, since
 * they outlast a change of the server's URL or its removal from the registry.
 */
export async function* logOutEverywhere(given: string, machine: Machine): AsyncGenerator<string> {
  const { holderOf, namesWithLogins, storedTargets } = await import('../sources/oauth/store.ts');
  const { openOAuthSource } = await import('../sources/oauth/source.ts');
  const name = holderOf(given, machine.paths);
  const current = await openByName(name, undefined, machine).catch((error: unknown) => {
    const names = namesWithLogins(machine.paths);
    if (names.includes(name)) return undefined;
    throw names.length > 0 ? reworded(error, (why) => `${why} Logins are stored for ${names.join(', ')}.`) : error;
  });
  const mayHaveLogin = current && (current.target.kind !== 'oauth' || current.source.read() !== undefined);
  const report = current && (await logOut(current));
  const others = storedTargets(name, originOf(current?.target.url ?? ''), machine.paths);
  // "Not logged in" would mislead just before the report on an older login.
  if (report && (mayHaveLogin || others.length === 0)) yield report;
  for (const target of others) {
    yield `${target.url}: ${await logOut({ target, source: openOAuthSource(target, machine), machine })}`;
  }
}
