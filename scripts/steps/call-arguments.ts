// The arguments of `call`: reading their JSON, and comparing them with the MCP tool's input schema.

import { once } from 'node:events';
import { type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { within } from '../../bridge/http/cancellation.ts';
import { onOneLine } from '../../bridge/proxy/framing/message.ts';
import type { McpTool } from '../../doctor/connect.ts';
import { type Data, isEmpty, type Table, tableOf } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import { excerpt } from '../../system/messages.ts';
import { readStdin } from '../../system/os/read-file.ts';
import { nearest } from '../../system/text/suggest.ts';

const LIMIT_MEGABYTES = 64;
const FIRST_BYTE_MS = 500;
const MAX_DESCRIPTION = 100;
const EXAMPLE = `as in '{"path": "notes.md"}'`;

export interface CallArguments {
  /** As they were given, so that a number above 2^53 reaches the server exact. */
  bytes: Buffer;
  names: string[];
}

/** `given` is the JSON itself, or `-` for stdin. */
export async function readArguments(given: string): Promise<CallArguments> {
  const text = (given === '-' ? await readStdin(LIMIT_MEGABYTES) : given).trim() || '{}';
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { disallowComments: true });
  // The text is not quoted, since it may hold a secret.
  const [first] = errors;
  if (first) {
    const what = printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    throw new UserError(
      'usage',
      `The arguments are not JSON: ${what} at character ${first.offset + 1}. Give one object, ${EXAMPLE}.`,
    );
  }
  if (root?.type !== 'object') throw new UserError('usage', `The arguments must be a JSON object, ${EXAMPLE}.`);
  const names = (root.children ?? []).map((property) => String(property.children?.[0]?.value));
  return { bytes: onOneLine(Buffer.from(text)), names };
}

const propertiesOf = ({ inputSchema }: McpTool): Table => tableOf(tableOf(inputSchema).properties);

/**
 * The arguments of a call that was given none: those that are piped in, if the MCP tool takes any. A script's stdin may
 * stay open and silent, so the wait for its first byte has a limit.
 */
export async function pipedArguments(mcpTool: McpTool): Promise<CallArguments> {
  const mayBePiped = !process.stdin.isTTY && !isEmpty(propertiesOf(mcpTool));
  const isReadable = mayBePiped && (await within(FIRST_BYTE_MS, once(process.stdin, 'readable')));
  return readArguments(isReadable ? '-' : '{}');
}

function requiredBy({ inputSchema }: McpTool): string[] {
  const { required } = tableOf(inputSchema);
  return Array.isArray(required) ? required.map(String) : [];
}

function describeArgument(name: string, schema: Data | undefined, isRequired: boolean): string {
  const { type, enum: choices, description } = tableOf(schema);
  const kind = Array.isArray(choices) ? choices.map((choice) => JSON.stringify(choice)) : [type ?? 'any'].flat();
  const words = typeof description === 'string' ? `: ${excerpt(description, MAX_DESCRIPTION)}` : '';
  return `  ${name} (${kind.join(' or ')}${isRequired ? ', required' : ''})${words}`;
}

/**
 * What does not fit the schema, followed by the arguments that it has. It is empty if all fits. Only the server decides
 * whether a call is valid, since it may have defaults that its schema does not state.
 */
export function argumentAdvice(mcpTool: McpTool, given: readonly string[]): string[] {
  const properties = propertiesOf(mcpTool);
  const required = requiredBy(mcpTool);
  const known = [...new Set([...required, ...Object.keys(properties)])];
  const missing = required.filter((name) => !given.includes(name));
  const unknown =
    tableOf(mcpTool.inputSchema).additionalProperties || known.length === 0
      ? []
      : given.filter((name) => !known.includes(name));
  const problems = [
    ...(missing.length > 0 ? [`${mcpTool.name} needs ${missing.map((name) => `"${name}"`).join(' and ')}.`] : []),
    ...unknown.map((name) => {
      const meant = nearest(name, known);
      return `${mcpTool.name} has no argument "${name}".${meant ? ` Did you mean "${meant}"?` : ''}`;
    }),
  ];
  if (problems.length === 0) return [];
  const list = known.map((name) => describeArgument(name, properties[name], required.includes(name)));
  return [
    [
      `${problems.join(' ')} It takes:`,
      ...list,
      ...(given.length === 0 ? ['Give them as a JSON object, or as - to read that from stdin.'] : []),
    ].join('\n'),
  ];
}
