// Prints the result of an MCP tool. It is a server's own text, so all of it is masked and made printable.

import { format, visit } from 'jsonc-parser';
import { bytesAt } from '../../bridge/proxy/framing/json-bytes.ts';
import { decode } from '../../bridge/proxy/framing/message.ts';
import { type Data, type Table, tableOf } from '../../system/data.ts';
import type { Variables } from '../../system/machine.ts';
import { printable, safeText } from '../../system/messages.ts';
import { applySplices, type Splice } from '../../system/text/spans.ts';
import { maskedData } from './server-text.ts';
import { print } from './terminal.ts';

/** Where a result holds base64, which looks like a secret and would be ruined by masking. */
const BINARY_PATH = /^content\.\d+\.(?:data|resource\.blob)$/;
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;

/** An image, a sound or a binary resource. */
export interface BinaryContent {
  mimeType: string;
  bytes: Buffer;
}

/** The JSON indented, with each string masked. It is not parsed and written again, since that would round a number above 2^53. */
export function safeJson(json: Buffer, env: Variables): string {
  const text = json.toString();
  const splices = format(text, undefined, { insertSpaces: true, tabSize: 2, eol: '\n' }).map(
    ({ offset, length, content }): Splice => ({ start: offset, end: offset + length, text: content }),
  );
  const replace = (value: string, key: string, start: number, length: number): void => {
    const masked = maskedData(value, key, env);
    if (masked !== value) splices.push({ start, end: start + length, text: JSON.stringify(masked) });
  };
  visit(text, {
    onObjectProperty: (name, start, length) => replace(name, '', start, length),
    onLiteralValue(value: unknown, start, length, _line, _column, pathOf) {
      if (typeof value !== 'string') return;
      const path = pathOf();
      if (!(BINARY_PATH.test(path.join('.')) && BASE64.test(value))) replace(value, String(path.at(-1)), start, length);
    },
  });
  return applySplices(text, splices).split('\n').map(printable).join('\n');
}

function binaryIn({ type, data, mimeType, resource }: Table): BinaryContent | undefined {
  const inner = type === 'resource' ? tableOf(resource) : { blob: data, mimeType };
  if (typeof inner.blob !== 'string') return undefined;
  return { mimeType: String(inner.mimeType ?? 'application/octet-stream'), bytes: Buffer.from(inner.blob, 'base64') };
}

function contentOf(result: Buffer): Table[] {
  const content = decode<Data>(bytesAt(result, 'content'));
  return Array.isArray(content) ? content.map(tableOf) : [];
}

export const binariesIn = (result: Buffer): BinaryContent[] =>
  contentOf(result).flatMap((each) => binaryIn(each) ?? []);

function textOf(block: Table): string {
  const binary = binaryIn(block);
  const { uri, text } = block.type === 'resource' ? tableOf(block.resource) : block;
  if (binary)
    return `[${[block.type, uri, binary.mimeType, `${binary.bytes.length} bytes`].filter(Boolean).join(', ')}]`;
  if (block.type === 'resource_link') return `[link to ${uri}]`;
  if (typeof text !== 'string') return JSON.stringify(block);
  return uri ? `[resource, ${uri}]\n${text}` : text;
}

/** Text is not wrapped, since it may be a file's. Returns false if there was nothing to print. */
export function printResult(result: Buffer, env: Variables): boolean {
  const content = contentOf(result);
  for (const block of content) print(safeText(textOf(block)));
  // A server that gives both repeats its structured content as text.
  const structured = content.some(({ type }) => type === 'text') ? undefined : bytesAt(result, 'structuredContent');
  if (structured) print(safeJson(structured, env));
  return content.length > 0 || structured !== undefined;
}
