// The checks on a server that the schema cannot express: the references in its values, and fields that must agree.

import { isAbsolute } from 'node:path';
import { shellScriptIndex } from '../system/command-line.ts';
import { ownValue } from '../system/data.ts';
import { hasCode } from '../system/errors.ts';
import { expandFolder } from '../system/folders.ts';
import { isHeaderName, isWebUrl } from '../system/http.ts';
import { literalText, parseReferences, type ValuePart } from '../system/references.ts';
import { fieldInfo } from './fields.ts';
import type { OAuthFields, RegistrySchemas, ServerFields } from './schema.ts';
import type { FieldPath } from './yaml-file.ts';

export interface Problem {
  path: FieldPath;
  message: string;
  /** The message points to the key, and not to its value. */
  inKey?: boolean;
}

type Fields = Partial<ServerFields>;
/** Says what is wrong with a parsed value, if anything. */
type ValueRule = (parts: ValuePart[]) => string | undefined;

const anything: ValueRule = () => undefined;

const wholeCommand: ValueRule = (parts) =>
  parts.length > 1 && parts.some((part) => part.kind === 'command')
    ? 'Here a $(command) must be the whole value. For a literal "$(", write "$$(".'
    : undefined;

const webUrl: ValueRule = (parts) => {
  const text = literalText(parts);
  if (text === undefined) return wholeCommand(parts);
  return isWebUrl(text) ? undefined : 'This must be an http:// or https:// URL, with no spaces.';
};

const clientId: ValueRule = (parts) =>
  parts.some((part) => part.kind === 'variable' || (part.kind === 'secret' && parts.length > 1))
    ? 'A client id is text, one ${secret:NAME}, or a $(command) such as $(printenv NAME).'
    : wholeCommand(parts);

const headerValue: ValueRule = (parts) =>
  parts.some((part) => part.kind === 'text' && /[^\t\x20-\x7e\x80-\xff]/.test(part.text))
    ? 'A header cannot hold a line break or a character outside Latin-1.'
    : undefined;

function* checkValue(path: FieldPath, value: string | undefined, rule: ValueRule): Generator<Problem> {
  if (value === undefined) return;
  let message: string | undefined;
  try {
    message = rule(parseReferences(value));
  } catch (error) {
    if (!hasCode(error, 'invalid-reference')) throw error;
    message = error.message;
  }
  if (message) yield { path, message };
}

function* checkCommand({ command = '', args = [], env = {}, cwd }: Fields): Generator<Problem> {
  const words = [command, ...args];
  const script = shellScriptIndex(words);
  for (const [index, word] of words.entries()) {
    if (index !== script) yield* checkValue(index ? ['args', index - 1] : ['command'], word, wholeCommand);
  }
  if (/\$\{secret:\w/.test(words[script] ?? '')) {
    const message = 'The shell would not know this secret. Put it in "env", and use that variable in the script.';
    yield { path: ['args', script - 1], message };
  }
  if (/^[\w.-]+ +\S/.test(command)) {
    yield { path: ['command'], message: '"command" is one program. Put its arguments in "args".' };
  }
  yield* checkValue(['cwd'], cwd, anything);
  for (const [name, value] of Object.entries(env)) {
    if (!/^[\w.][\w.:-]*$/.test(name))
      yield { path: ['env', name], inKey: true, message: 'This cannot be the name of a variable.' };
    else yield* checkValue(['env', name], value, anything);
  }
}

function* checkOAuth(path: FieldPath, oauth: OAuthFields = {}): Generator<Problem> {
  for (const key of ['clientId', 'ideClientId'] as const) yield* checkValue([...path, key], oauth[key], clientId);
  for (const key of ['clientSecret', 'privateKey'] as const) yield* checkValue([...path, key], oauth[key], anything);
  for (const key of ['redirectUri', 'authServerMetadataUrl', 'clientMetadataUrl'] as const) {
    if (oauth[key] && !URL.canParse(oauth[key])) yield { path: [...path, key], message: `"${key}" must be a URL.` };
  }
  if (oauth.scope && oauth.scopes)
    yield { path: [...path, 'scopes'], inKey: true, message: 'Give "scope" or "scopes", not both.' };
}

function* checkHosted(server: Fields): Generator<Problem> {
  yield* checkValue(['url'], server.url, webUrl);
  yield* checkValue(['token'], server.token, anything);
  for (const [name, value] of Object.entries(server.headers ?? {})) {
    const path = ['headers', name];
    if (!isHeaderName(name)) yield { path, inKey: true, message: 'This cannot be the name of a header.' };
    if (server.token && name.toLowerCase() === 'authorization') {
      yield { path, inKey: true, message: '"token" sets this header. Remove one of the two.' };
    }
    yield* checkValue(path, value, headerValue);
  }
  yield* checkOAuth(['oauth'], server.oauth);
  for (const [tool, block] of Object.entries(server.oauth_by_tool ?? {}))
    yield* checkOAuth(['oauth_by_tool', tool], block);
  if (server.token && server.bridge === false)
    yield { path: ['bridge'], message: '"token" works through the bridge only.' };
  if (server.token_source && (server.token_source === 'command') !== Boolean(server.token)) {
    yield { path: ['token_source'], message: '"token" and "token_source: command" go together.' };
  }
}

/** A folder must mean the same to every session, wherever it starts and whatever its variables are. */
function whyNotFolder(folder: string): string | undefined {
  const path = expandFolder(folder, '/home');
  if (!isAbsolute(path)) return 'A folder starts with "~/" or "/".';
  if (/\$[{(]/.test(path)) return 'A folder can hold no variable or command, but for ${HOME} at its start.';
  return path.includes('*') ? 'A folder is not a pattern. Its subfolders count too, so name the parent.' : undefined;
}

function* checkFolders({ folders, overrides = {} }: Fields): Generator<Problem> {
  if (!folders) return;
  for (const [index, folder] of folders.entries()) {
    const message = whyNotFolder(folder);
    if (message) yield { path: ['folders', index], message };
  }
  for (const [tool, keys] of Object.entries(overrides)) {
    if (!keys?.cwd) continue;
    const message = 'With "folders", this would hide which folder a session is in. Use the server\'s own "cwd".';
    yield { path: ['overrides', tool, 'cwd'], inKey: true, message };
  }
}

function* checkKind(server: Fields, schema: RegistrySchemas['server'], isComplete: boolean): Generator<Problem> {
  if (server.command && server.url) {
    yield { path: ['url'], inKey: true, message: 'A server has "command" or "url", not both.' };
  } else if (server.command || server.url) {
    const [has, needs] = server.url ? ['url', 'command'] : ['command', 'url'];
    for (const key of Object.keys(server)) {
      if (fieldInfo(ownValue(schema.shape, key))?.onlyFor === (server.url ? 'command' : 'hosted'))
        yield { path: [key], inKey: true, message: `"${key}" goes with "${needs}", and this server has "${has}".` };
    }
    if (server.type && (server.type === 'stdio') !== Boolean(server.command)) {
      yield { path: ['type'], message: `"type: ${server.type}" goes with "${needs}", and this server has "${has}".` };
    }
  } else if (isComplete) yield { path: [], message: 'A server needs "command" or "url".' };
}

/** `isComplete` is false when a field was left out because the schema refused it, so it must not be called missing. */
export function* checkRules(
  server: Fields,
  schema: RegistrySchemas['server'],
  isComplete: boolean,
): Generator<Problem> {
  yield* checkKind(server, schema, isComplete);
  yield* checkCommand(server);
  yield* checkHosted(server);
  yield* checkFolders(server);
  if (server.work_only && server.profiles) {
    yield { path: ['profiles'], inKey: true, message: 'Give "work_only: true" or "profiles", not both.' };
  }
}
