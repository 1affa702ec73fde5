// A server of the registry as it may be shown: with its references as they are written, and its secrets masked.

import type { ServerFields } from '../../registry/schema.ts';
import { fieldsOf, type Server } from '../../registry/server.ts';
import { isTable, mapValues } from '../../system/data.ts';
import type { Variables } from '../../system/machine.ts';
import { maskField } from '../../system/messages.ts';
import { findSecretsInValue, flagBefore, maskSpans } from '../../system/secrets/find.ts';
import { isCredentialName } from '../../system/secrets/names.ts';
import { shellQuote } from '../../system/text/words.ts';

/** Each string is judged by the key or flag that it stands under, which a line of text would no longer show. */
export function maskedData<T>(data: T, key: string, env: Variables): T {
  if (typeof data === 'string') return maskField(maskSpans(data, findSecretsInValue(data, key, env))) as T;
  if (Array.isArray(data)) {
    const words = data.map(String);
    return data.map((item, index) => maskedData(item, flagBefore(words, index) || key, env)) as T;
  }
  if (!isTable(data)) return data;
  const keyOf = (name: string): string => (key === 'headers' && isCredentialName(name) ? 'secret' : name);
  return mapValues(data, (value, name) => maskedData(value, keyOf(name), env)) as T;
}

export const maskedFields = (server: Server, env: Variables): ServerFields => maskedData(fieldsOf(server), '', env);

/** Only a word with a space is quoted, since a reference would lose its meaning in quotes. */
export const commandLine = (words: readonly string[], env: Variables): string =>
  maskedData(words, '', env)
    .map((word) => (word === '' || (/\s/.test(word) && !word.startsWith('$(')) ? shellQuote(word) : word))
    .join(' ');

/** Its command line or its URL. */
export const whatItRuns = ({ command = '', args = [], url }: ServerFields, env: Variables): string =>
  url === undefined ? commandLine([command, ...args], env) : maskedData(url, 'url', env);
