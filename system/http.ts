// The rules for URLs and headers that the registry and the bridge must agree on.

/** RFC 9110 section 5.1. */
export const isHeaderName = (name: string): boolean => /^[\w!#$%&'*+.^`|~-]+$/.test(name);

/** One word of visible ASCII, which a header can carry as it is. */
export const isHeaderWord = (text: unknown): text is string => typeof text === 'string' && /^[!-~]+$/.test(text);

/** The value of the Authorization header, in whatever case its name is written. */
export const authorizationIn = (headers: Readonly<Record<string, string>> = {}): string | undefined =>
  Object.entries(headers).find(([name]) => name.toLowerCase() === 'authorization')?.[1];

/** The values of `--header` flags, by name; undefined if one is neither `Name: value` nor `Name=value`. */
export function parseHeaderFlags(flags: readonly string[] = []): Record<string, string> | undefined {
  const headers: [string, string][] = [];
  for (const flag of flags) {
    const separator = flag.search(/[:=]/);
    const name = flag.slice(0, Math.max(separator, 0)).trim();
    if (!name) return undefined;
    headers.push([name, flag.slice(separator + 1).trimStart()]);
  }
  return Object.fromEntries(headers);
}

export const isWebUrl = (text: string): boolean => /^https?:\/\/\S+$/i.test(text) && URL.canParse(text);

export const isLoopback = ({ hostname }: URL): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

/** A URL puts an IPv6 address in brackets, and a socket takes it without. */
export const withoutBrackets = (host: string): string => host.replace(/^\[|\]$/g, '');

export const portOf = ({ port, protocol }: URL): number => Number(port || (protocol === 'https:' ? 443 : 80));

/** The bytes that the text stands for. A `%` that starts no escape stays, as a password may well have one. */
const percentDecode = (text: string): Buffer => Buffer.from(unescape(text), 'latin1');

export const credentialsOf = ({ username, password }: URL): { user: string; password: string } => ({
  user: percentDecode(username).toString(),
  password: percentDecode(password).toString(),
});

/** The URL's user and password as the value of an Authorization header, if it has either. */
export const basicAuthorization = ({ username, password }: URL): string | undefined =>
  username || password ? `Basic ${percentDecode(`${username}:${password}`).toString('base64')}` : undefined;

/** Plain http to another machine. The bridge sends no secret there. */
export function isUnencrypted(url: string): boolean {
  const parsed = URL.parse(url);
  return parsed?.protocol === 'http:' && !isLoopback(parsed);
}
