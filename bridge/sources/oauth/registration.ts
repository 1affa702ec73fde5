// Dynamic client registration (RFC 7591). Providers limit how many clients they register, so the last one is kept and
// used again. They also delete old clients, and say so only in the browser, so it is used only while it seems to work.

import { rmSync } from 'node:fs';
import * as oauth from 'oauth4webapi';
import { sameData } from '../../../system/data.ts';
import { hasCode, UserError } from '../../../system/errors.ts';
import { ensurePrivateFolder } from '../../../system/os/write-file.ts';
import { readStoredUnlessDamaged, type StoredFormat, writeStored } from '../../../system/stored/format.ts';
import * as is from '../../../system/stored/shape.ts';
import type { OAuthProvider } from './discovery.ts';
import { isClientRefused, mayRefuseRegisteredScope, normalizeRegistration, REGISTRATION_METHODS } from './quirks.ts';
import { ProviderRefusal, requestOptions, withSecondTry } from './replies.ts';
import type { OAuthSession } from './session.ts';
import { CLIENT_SHAPE, loginId, readLogin, registrationPathOfId, type StoredClient } from './store.ts';

/** How long a client is used again after it was registered, or last got a token. */
const REUSE_MS = 7 * 86_400_000;
/** A client is replaced once this many logins that reused it have got no answer, in case the browser shows an error. */
const MAX_UNANSWERED_REUSES = 2;

export interface ClientRequirements {
  provider: OAuthProvider;
  scopes: string[];
  /** Only the authorization code grant has one. */
  redirectUri?: string;
  /** Asks the provider, without the user, whether it would begin a login for this client. */
  isKnown(client: StoredClient): Promise<boolean>;
}

/** What a client was registered for. It serves another login only if all of this is the same. */
interface RegistrationTerms {
  /** The provider's endpoints that know the client, or would be sent its secret. */
  endpoints: string[];
  clientName: string;
  redirectUri?: string;
}

interface Registration {
  client: StoredClient;
  terms: RegistrationTerms;
  scopes: string[];
  /** Milliseconds since 1970. */
  registeredAt: number;
  secretExpiresAt?: number;
  unansweredReuses: number;
}

const REGISTRATION_FORMAT: StoredFormat<Registration> = {
  version: 1,
  shape: is.object<Registration>({
    client: CLIENT_SHAPE,
    terms: is.object<RegistrationTerms>({
      endpoints: is.list(is.string),
      clientName: is.string,
      redirectUri: is.optional(is.string),
    }),
    scopes: is.list(is.string),
    registeredAt: is.number,
    secretExpiresAt: is.optional(is.number),
    unansweredReuses: is.number,
  }),
  cure: 'Delete it.',
};

const registrationPath = ({ target, machine }: OAuthSession): string =>
  registrationPathOfId(loginId(target), machine.paths);

const readRegistration = (session: OAuthSession): Registration | undefined =>
  readStoredUnlessDamaged(REGISTRATION_FORMAT, registrationPath(session));

function saveRegistration(session: OAuthSession, registration: Registration): void {
  const { state, rotation } = session.machine.paths;
  for (const folder of [state, rotation]) ensurePrivateFolder(folder);
  writeStored(REGISTRATION_FORMAT, registrationPath(session), registration);
}

export const forgetRegistration = (session: OAuthSession): void => rmSync(registrationPath(session), { force: true });

/** The port of the last client's redirect URI. Many providers hold a client to it, although RFC 8252 says not to. */
export const registeredPort = (session: OAuthSession): number | undefined =>
  Number(URL.parse(readRegistration(session)?.terms.redirectUri ?? '')?.port) || undefined;

/** Records how a login with the registered client ended. `error` is undefined if it succeeded. */
export function recordLoginResult(session: OAuthSession, error?: unknown): void {
  const registration = readRegistration(session);
  const wasAnswered = error === undefined || hasCode(error, 'provider-refused');
  if (!registration || !wasAnswered) return;
  if (error instanceof ProviderRefusal && isClientRefused(error)) forgetRegistration(session);
  else if (registration.unansweredReuses > 0) saveRegistration(session, { ...registration, unansweredReuses: 0 });
}

const termsOf = ({ settings }: OAuthSession, { provider, redirectUri }: ClientRequirements): RegistrationTerms => ({
  endpoints: [
    provider.registration_endpoint,
    provider.token_endpoint,
    provider.revocation_endpoint,
    provider.device_authorization_endpoint,
  ].map((endpoint) => String(endpoint ?? '')),
  clientName: settings.clientName ?? 'dotmcp',
  ...(redirectUri && { redirectUri }),
});

function isReusable(session: OAuthSession, registration: Registration, requirements: ClientRequirements): boolean {
  const { client, terms, scopes, registeredAt, secretExpiresAt = Number.POSITIVE_INFINITY } = registration;
  const login = readLogin(session.target, session.machine.paths);
  const workedAt = login?.client.id === client.id ? login.tokens.issuedAt : registeredAt;
  return (
    sameData(terms, termsOf(session, requirements)) &&
    requirements.scopes.every((scope) => scopes.includes(scope)) &&
    Date.now() < Math.min(workedAt + REUSE_MS, secretExpiresAt) &&
    registration.unansweredReuses < MAX_UNANSWERED_REUSES
  );
}

function clientMetadata(
  provider: OAuthProvider,
  { clientName, redirectUri }: RegistrationTerms,
): Partial<oauth.Client> {
  const offered = provider.token_endpoint_auth_methods_supported ?? [];
  const grant = redirectUri ? 'authorization_code' : 'urn:ietf:params:oauth:grant-type:device_code';
  return {
    client_name: clientName,
    application_type: 'native',
    redirect_uris: redirectUri ? [redirectUri] : [],
    response_types: redirectUri ? ['code'] : [],
    grant_types: [grant, 'refresh_token'],
    token_endpoint_auth_method: REGISTRATION_METHODS.find((method) => offered.includes(method)) ?? 'none',
  };
}

async function register(session: OAuthSession, requirements: ClientRequirements): Promise<Registration> {
  const { provider, scopes } = requirements;
  session.checkAddress(provider.registration_endpoint, "its provider's registration endpoint");
  const terms = termsOf(session, requirements);
  const metadata = clientMetadata(provider, terms);
  const options = requestOptions(session, 'to register dotmcp', normalizeRegistration);
  const send = (scope?: string): Promise<Response> =>
    oauth.dynamicClientRegistrationRequest(provider, { ...metadata, scope }, options);
  const response = await (scopes.length > 0
    ? withSecondTry(() => send(scopes.join(' ')), mayRefuseRegisteredScope, send)
    : send());
  const reply = await oauth.processDynamicClientRegistrationResponse(response).catch((cause: unknown) => {
    throw new UserError('login-failed', `${session.name}: its provider's registration gave no client id.`, { cause });
  });
  const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  const secret = textOf(reply.client_secret);
  return {
    client: { kind: 'registered', id: reply.client_id, secret, authMethod: textOf(reply.token_endpoint_auth_method) },
    terms,
    scopes,
    registeredAt: Date.now(),
    secretExpiresAt: Number(reply.client_secret_expires_at) * 1000 || undefined,
    unansweredReuses: 0,
  };
}

/** The last registered client if it still serves, or else a new one. */
export async function registeredClient(session: OAuthSession, requirements: ClientRequirements): Promise<StoredClient> {
  const last = readRegistration(session);
  const registration =
    last && isReusable(session, last, requirements) && (await requirements.isKnown(last.client))
      ? { ...last, unansweredReuses: last.unansweredReuses + 1 }
      : await register(session, requirements);
  saveRegistration(session, registration);
  return registration.client;
}
