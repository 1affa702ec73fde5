// The stored logins: one file for each server name and URL.

import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ownValue } from '../../../system/data.ts';
import { listFolder } from '../../../system/os/read-file.ts';
import { ensurePrivateFolder } from '../../../system/os/write-file.ts';
import type { Paths } from '../../../system/paths.ts';
import { readSourceList } from '../../../system/source-list.ts';
import { readStored, type StoredFormat, writeStored } from '../../../system/stored/format.ts';
import * as is from '../../../system/stored/shape.ts';
import type { TokenTargetWithUrl } from '../../tokens/source.ts';
import { laterNames, readRenamedLogins } from './renamed.ts';

export interface StoredClient {
  /**
   * Where the id comes from: `oauth.clientId`, `oauth.clientMetadataUrl`, or dynamic registration. The secret or key of
   * the first two is never stored, but resolved from the registry for each use.
   */
  kind: 'configured' | 'document' | 'registered';
  id: string;
  /** What dynamic registration returned. */
  secret?: string;
  /** How the secret is sent: the method that worked at the last login, or else the one that registration named. */
  authMethod?: string;
}

export interface StoredTokens {
  access: string;
  refresh?: string;
  /** Milliseconds since 1970. */
  issuedAt: number;
  expiresAt?: number;
  /** The scopes that the provider says it granted. */
  scopes?: string[];
}

export interface StoredLogin {
  /** The only origin that the access token is sent to. */
  origin: string;
  /** The part of the provider's metadata that a refresh and a logout need. */
  provider: {
    issuer: string;
    token_endpoint: string;
    revocation_endpoint?: string;
    token_endpoint_auth_methods_supported?: string[];
    token_endpoint_auth_signing_alg_values_supported?: string[];
  };
  client: StoredClient;
  /**
   * The `resource` parameter is the first `fromUrl` characters of the server's URL, followed by `rest`. This keeps a
   * key in that URL out of the file.
   */
  resource?: { fromUrl: number; rest: string };
  /** The scopes that the login asked for. */
  scopes: string[];
  tokens: StoredTokens;
}

const optionalText = is.optional(is.string);
const optionalTexts = is.optional(is.list(is.string));
/** For a field that is stored just as the provider sent it, which may be as null. Its reader copes with any value. */
const asProviderSentIt = is.anything;

export const CLIENT_SHAPE = is.object<StoredClient>({
  kind: is.oneOf('configured', 'document', 'registered'),
  id: is.string,
  secret: optionalText,
  authMethod: asProviderSentIt,
});

const LOGIN_FORMAT: StoredFormat<StoredLogin> = {
  version: 1,
  shape: is.object<StoredLogin>({
    origin: is.string,
    provider: is.object<StoredLogin['provider']>({
      issuer: is.string,
      token_endpoint: is.string,
      revocation_endpoint: asProviderSentIt,
      token_endpoint_auth_methods_supported: optionalTexts,
      token_endpoint_auth_signing_alg_values_supported: optionalTexts,
    }),
    client: CLIENT_SHAPE,
    resource: is.optional(is.object({ fromUrl: is.number, rest: is.string })),
    scopes: is.list(is.string),
    tokens: is.object<StoredTokens>({
      access: is.string,
      refresh: optionalText,
      issuedAt: is.number,
      expiresAt: is.optional(is.number),
      scopes: optionalTexts,
    }),
  }),
  cure: 'Delete it, and then run this command again.',
  isIndented: true,
};

/** 64-bit FNV-1a. It only has to tell URLs apart, and loading node:crypto would slow the start of every bridge. */
function digest(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(16).padStart(16, '0');
}

/** The URL without a user and password, which the bridge sends as a header. */
export const serverUrl = ({ url }: TokenTargetWithUrl): URL =>
  Object.assign(new URL(url), { username: '', password: '' });

/** It includes the name, so that two registry entries for one server can be two accounts. */
export const loginId = (target: TokenTargetWithUrl): string =>
  target.storedAs ?? `${encodeURIComponent(target.name)}-${digest(serverUrl(target).href)}`;

export const pathOfId = (id: string, paths: Paths): string => join(paths.tokens, `${id}.json`);

/** The registered client is apart from the stored login, since an attempt that ends without one has registered it too. */
export const registrationPathOfId = (id: string, paths: Paths): string =>
  join(paths.rotation, `oauth-${id}.client.json`);

/** The target with the id that its login has at this moment, which is another once a rename has moved it. */
export function locateLogin(target: TokenTargetWithUrl, paths: Paths): TokenTargetWithUrl {
  const isStored = (id: string): boolean => existsSync(pathOfId(id, paths));
  if (target.storedAs || isStored(loginId(target))) return target;
  const ids = laterNames(target.name, readRenamedLogins(paths)).map((name) => loginId({ ...target, name }));
  return { ...target, storedAs: ids.find(isStored) };
}

export const loginPath = (target: TokenTargetWithUrl, paths: Paths): string => pathOfId(loginId(target), paths);

export function readLogin(target: TokenTargetWithUrl, paths: Paths): StoredLogin | undefined {
  const command = `dotmcp login ${target.name}${target.source ? '' : ' --url URL'}`;
  const cure = `Delete it, and then log in again with \`${command}\`.`;
  const login = readStored({ ...LOGIN_FORMAT, cure }, loginPath(target, paths));
  return login?.origin === serverUrl(target).origin && login.tokens.access ? login : undefined;
}

export function saveLogin(target: TokenTargetWithUrl, paths: Paths, login: StoredLogin): void {
  ensurePrivateFolder(paths.state);
  ensurePrivateFolder(paths.tokens);
  writeStored(LOGIN_FORMAT, loginPath(target, paths), login);
}

export const deleteLogin = (target: TokenTargetWithUrl, paths: Paths): void =>
  rmSync(loginPath(target, paths), { force: true });

export function packResource(resource: string | undefined, url: URL): StoredLogin['resource'] {
  if (resource === undefined) return undefined;
  let fromUrl = 0;
  while (fromUrl < resource.length && resource[fromUrl] === url.href[fromUrl]) fromUrl++;
  return { fromUrl, rest: resource.slice(fromUrl) };
}

export const unpackResource = (packed: StoredLogin['resource'], url: URL): string | undefined =>
  packed && url.href.slice(0, packed.fromUrl) + packed.rest;

export function listLogins(paths: Paths): { id: string; name: string }[] {
  const files = listFolder(paths.tokens).map((file) => file.name);
  return files.sort().flatMap((file) => {
    const [, id, name] = /^((.+)-[\da-f]{16})\.json$/.exec(file) ?? [];
    return id && name ? [{ id, name: decodeURIComponent(name) }] : [];
  });
}

/** It includes names that have since left the registry. */
export const namesWithLogins = (paths: Paths): string[] => [...new Set(listLogins(paths).map(({ name }) => name))];

/** The name that holds the logins of `name`. It is another if `name` is from before a rename. */
export function holderOf(name: string, paths: Paths): string {
  const stored = namesWithLogins(paths);
  return [name, ...laterNames(name, readRenamedLogins(paths))].find((each) => stored.includes(each)) ?? name;
}

/**
 * A target for each login that is stored under `name`. A target gets the registry's client secret and headers only if
 * they are meant for its origin: `currentOrigin`, or one that the registry spells out.
 */
export function storedTargets(name: string, currentOrigin: string | undefined, paths: Paths): TokenTargetWithUrl[] {
  const { sources, cursor } = readSourceList(paths);
  const source = ownValue(sources, name);
  const origins = [currentOrigin, ...(source?.endpoints ?? []).map(({ url }) => URL.parse(url)?.origin)];
  return listLogins(paths)
    .filter((login) => login.name === name)
    .flatMap(({ id }) => {
      const url = readStored(LOGIN_FORMAT, pathOfId(id, paths))?.origin;
      if (!url) return [];
      return { kind: 'oauth', name, url, source: origins.includes(url) ? source : undefined, cursor, storedAs: id };
    });
}
