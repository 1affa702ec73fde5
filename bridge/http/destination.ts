// Works out which URL the bridge talks to, and which headers and filters apply there.

import { version } from '../../package.json';
import type { BridgeArguments } from '../../system/bridge-arguments.ts';
import { UserError } from '../../system/errors.ts';
import { basicAuthorization, isHeaderName, isUnencrypted, parseHeaderFlags } from '../../system/http.ts';
import type { Machine } from '../../system/machine.ts';
import { parseReferences, resolveReferences } from '../../system/references.ts';
import { type Endpoint, endpointAsWritten, type McpToolFilter, type SourceSettings } from '../../system/source-list.ts';

export const USER_AGENT = `dotmcp/${version}`;

export interface Destination extends Pick<Endpoint, 'type'> {
  url: URL;
  /** An MCP tool must pass all of them. */
  filters: McpToolFilter[];
  /** The URL came from a variable or a command, so a message may show only its origin. */
  isUrlSecret: boolean;
  /** The registry has a server on this origin. */
  isRegistered: boolean;
  headers: UserHeaders;
}

type HeaderPair = [name: string, value: string];

/**
 * These describe the connection or the body's framing, which is the HTTP library's business. They are left out and not
 * refused, since a config that works in a tool may have one, copied from a browser or from curl.
 */
const RESERVED_HEADERS = ['connection', 'content-length', 'expect', 'keep-alive', 'transfer-encoding', 'upgrade'];

const hasReference = (value: string): boolean => parseReferences(value).some(({ kind }) => kind !== 'text');
const mayChange = (value: string): boolean =>
  parseReferences(value).some(({ kind }) => kind === 'command' || kind === 'secret');

/** The headers from the registry and from `--header`, by lower-case name. */
class UserHeaders {
  /** A change replaces this object, so comparing identities tells whether a request carried the latest values. */
  values: Record<string, string> = {};
  private renewal: Promise<void> | undefined;

  constructor(
    /** The values as the user wrote them, with their `${VAR}` and `$(command)`. */
    private readonly templates: Map<string, string>,
    private readonly machine: Machine,
  ) {}

  async resolve(isWanted: (template: string) => boolean = () => true): Promise<void> {
    const values = { ...this.values };
    for (const [name, template] of this.templates) {
      if (!isWanted(template)) continue;
      const value = (await resolveReferences(template, this.machine)).trim();
      if (/[^\t -~\u0080-\uffff]/.test(value)) {
        throw new UserError(
          'invalid-value',
          `The header ${name} holds a line break or control character. Make its value one line.`,
        );
      }
      // undici writes each character as one byte, so this sends the value as UTF-8.
      values[name] = Buffer.from(value).toString('latin1');
    }
    if (Object.keys(values).some((name) => values[name] !== this.values[name])) this.values = values;
  }

  /**
   * Reads the headers' commands and secrets again after the server rejected these values, and returns whether there are now others.
   * Requests that were rejected together share one run.
   */
  async renew(rejected: Record<string, string>): Promise<boolean> {
    if (this.values === rejected) {
      this.renewal ??= this.resolve(mayChange).finally(() => {
        this.renewal = undefined;
      });
      await this.renewal;
    }
    return this.values !== rejected;
  }
}

interface EndpointMatch {
  url: URL;
  /** The registered server whose headers are sent to `url`. */
  endpoint?: Endpoint;
  /** `url` is that server's own URL, and not only on its origin. */
  isExact: boolean;
}

/** `label` names the value in a message, which must not show the URL itself. */
async function resolveUrl(template: string, label: string, machine: Machine): Promise<URL> {
  const url = URL.parse(await resolveReferences(template, machine));
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new UserError('usage', `${label} is not an http or https URL.`);
}

const pathWithoutEndSlash = ({ pathname }: URL): string => pathname.replace(/\/+$/, '');

/** Finds the registered server with the URL of `--url`, else one with its path, else the first on its origin. */
async function matchEndpoint(
  name: string,
  endpoints: Endpoint[],
  urlFlag: string | undefined,
  machine: Machine,
): Promise<EndpointMatch> {
  const urlOf = ({ url }: Endpoint): Promise<URL> => resolveUrl(url, `The url of ${name}`, machine);
  // The URLs are first compared as written, which spares running the `$(command)` in any other server's URL.
  const asWritten = endpointAsWritten(endpoints, urlFlag);
  if (asWritten) return { url: await urlOf(asWritten), endpoint: asWritten, isExact: true };
  if (urlFlag === undefined) {
    throw new UserError('usage', `No server is registered for ${name}. Pass --url, or add it and run dotmcp apply.`);
  }
  const url = await resolveUrl(urlFlag, '--url', machine);
  let onSamePath: Endpoint | undefined;
  let onSameOrigin: Endpoint | undefined;
  for (const endpoint of endpoints) {
    const registered = await urlOf(endpoint);
    if (registered.href === url.href) return { url, endpoint, isExact: true };
    if (registered.origin !== url.origin) continue;
    onSameOrigin ??= endpoint;
    if (pathWithoutEndSlash(registered) === pathWithoutEndSlash(url)) onSamePath ??= endpoint;
  }
  return { url, endpoint: onSamePath ?? onSameOrigin, isExact: false };
}

/** Checks the headers for sending to `url`. Of two with the same name, the later one wins. */
function headerTemplates(url: URL, pairs: HeaderPair[]): Map<string, string> {
  const templates = new Map(pairs.map(([name, template]) => [name.toLowerCase(), template]));
  for (const name of RESERVED_HEADERS) templates.delete(name);
  for (const [name, template] of templates) {
    if (!isHeaderName(name)) {
      throw new UserError('usage', "A header's name has a space or a sign that HTTP does not allow.");
    }
    if (hasReference(template) && isUnencrypted(url.href)) {
      throw new UserError(
        'unsafe-destination',
        `The header ${name} may hold a secret, and ${url.origin} is not encrypted. Use https.`,
      );
    }
  }
  return templates;
}

/** Removes a user and password from the URL, and returns them as a Basic Authorization header. */
function extractBasicAuth(url: URL): HeaderPair[] {
  const authorization = basicAuthorization(url);
  url.username = url.password = '';
  return authorization ? [['authorization', authorization]] : [];
}

/** Resolves the URL and the headers of the source called `name`, which may run their `$(command)`s. */
export async function findDestination(
  name: string,
  source: SourceSettings | undefined,
  flags: Pick<BridgeArguments, 'url' | 'headers'>,
  machine: Machine,
): Promise<Destination> {
  const endpoints = source?.endpoints ?? [];
  const { url, endpoint, isExact } = await matchEndpoint(name, endpoints, flags.url, machine);
  const flagHeaders = parseHeaderFlags(flags.headers);
  if (!flagHeaders) throw new UserError('usage', "--header takes 'Name: value'.");
  const pairs = [...extractBasicAuth(url), ...Object.entries(endpoint?.headers ?? {}), ...Object.entries(flagHeaders)];
  const headers = new UserHeaders(headerTemplates(url, pairs), machine);
  await headers.resolve();
  return {
    url,
    isUrlSecret: [flags.url, endpoint?.url].some((value) => hasReference(value ?? '')),
    isRegistered: endpoint !== undefined,
    type: isExact ? endpoint?.type : undefined,
    // A URL that is not registered may be another spelling of any that is, so all of the source's filters apply to it.
    filters: (isExact ? [endpoint] : endpoints).flatMap((each) => each?.filter ?? []),
    headers,
  };
}
