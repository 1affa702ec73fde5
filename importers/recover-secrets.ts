// On a second machine the registry names secrets that the machine lacks, while its tools' entries still hold the values.
// For example, the registry has `env: { TOKEN: "${secret:github.TOKEN}" }`, and Cursor's entry `"TOKEN": "ghp_…"`.
// This finds those values, so that taking the entries over does not break them. It writes nothing.

import type { RecoveredSecret } from '../injectors/intent.ts';
import type { ServerFields } from '../registry/schema.ts';
import { type ServerValue, secretNameIn, valuesOf } from '../registry/secrets.ts';
import { isForTool } from '../registry/server.ts';
import { groupBy, withoutEmpty } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import { authorizationIn } from '../system/http.ts';
import { formatReferences, literalText, parseReferences } from '../system/references.ts';
import { standInSpans } from '../system/secrets/stand-ins.ts';
import { asPattern } from '../system/text/words.ts';
import type { ImportContext, RawEntry } from './entry.ts';
import { parseEntry } from './parse-entry.ts';
import { isSameProgramOrOrigin } from './same-program.ts';

/** Matching tries each way to divide a value among its secrets, so a value with more is left to the user. */
const MAX_SECRETS_IN_VALUE = 2;

/** The entry as a server, or undefined if it cannot be read as one. */
function serverIn(entry: RawEntry, context: ImportContext): ServerFields | undefined {
  try {
    const { connection, client, bridge } = parseEntry(entry, context);
    // The registry may have as its `token` what the entry has as a header.
    const token = bridge?.token ?? /^Bearer +(.+)/i.exec(authorizationIn(connection.headers) ?? '')?.[1];
    return withoutEmpty({ name: entry.name, ...connection, oauth: client, token });
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** `-y` says nothing about the argument after it, and one of the two servers may lack it. */
const nameOf = ({ path: [field], key }: ServerValue): string =>
  field === 'headers' ? key.toLowerCase() : key.replace(/^(-y|--yes)$/, '');

/** The entry's values that could stand where `value` does. Of arguments, those that the registry has too are no secret. */
function counterpartsOf(value: ServerValue, server: ServerFields, inEntry: ServerFields): ServerValue[] {
  const [field] = value.path;
  return valuesOf(inEntry).filter(
    (other) =>
      other.path[0] === field &&
      nameOf(other) === nameOf(value) &&
      !(field === 'args' && (server.args?.includes(other.text) || /^(-y|--yes)$/.test(other.text))),
  );
}

/** What each secret in `value` must be for it to read as `other` does. It is empty if no secrets make it so. */
function secretsThatMatch(value: ServerValue, other: ServerValue): [name: string, secret: string][] {
  const names = value.parts.flatMap((part) => secretNameIn(part) ?? []);
  if (names.length === 0 || names.length > MAX_SECRETS_IN_VALUE) return [];
  const pattern = value.parts.map((part) => (secretNameIn(part) ? '(.+?)' : asPattern(formatReferences([part]))));
  const found = new RegExp(`^${pattern.join('')}$`, 's').exec(formatReferences(other.parts))?.slice(1) ?? [];
  return found.flatMap((text, index) => {
    const secret = plainText(text);
    return secret && standInSpans(secret).length === 0 ? [[names[index] as string, secret]] : [];
  });
}

/** Undefined if the text holds a reference, or a piece of one. */
function plainText(text: string): string | undefined {
  try {
    return literalText(parseReferences(text));
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

function secretsInEntry(server: ServerFields, entry: RawEntry, context: ImportContext): RecoveredSecret[] {
  const inEntry = serverIn(entry, context);
  // A server that only shares the entry's name must not get its key.
  if (!inEntry || !isSameProgramOrOrigin(server, inEntry)) return [];
  return valuesOf(server).flatMap((value) => {
    const matches = counterpartsOf(value, server, inEntry)
      .map((other) => secretsThatMatch(value, other))
      .filter((secrets) => secrets.length > 0);
    const secrets = matches.length === 1 ? matches.flat() : [];
    return secrets.map(([name, secret]) => ({ name, value: secret, from: entry.path }));
  });
}

/**
 * The values that `entries` hold for the `missing` secrets. One for which they hold different values is left out, since
 * choosing one would change the other's key.
 */
export function recoverSecrets(
  servers: readonly ServerFields[],
  missing: ReadonlySet<string>,
  entries: readonly RawEntry[],
  context: ImportContext,
): RecoveredSecret[] {
  const entriesByName = groupBy(entries, ({ name }) => name);
  const found = servers
    .flatMap((server) => {
      const replaced = entriesByName.get(server.name)?.filter(({ tool }) => isForTool(server, tool.name)) ?? [];
      return replaced.flatMap((entry) => secretsInEntry(server, entry, context));
    })
    .filter(({ name }) => missing.has(name));
  return [...groupBy(found, ({ name }) => name).values()].flatMap(([first, ...others]) =>
    others.every(({ value }) => value === first.value) ? first : [],
  );
}
