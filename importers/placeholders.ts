// Finds the placeholders in a server, such as a README's `<YOUR_TOKEN>`, to fill them in or to warn of them.

import type { ServerFields } from '../registry/schema.ts';
import { scriptIndexInArgs } from '../system/command-line.ts';
import { mapValues, withoutEmpty } from '../system/data.ts';
import type { Machine } from '../system/machine.ts';
import { mask } from '../system/messages.ts';
import { escapeReferences, formatReferences, parseReferences } from '../system/references.ts';
import { placeholderSpans, VSCODE_INPUT, variableSpans } from '../system/secrets/stand-ins.ts';
import { applySplices, type Span } from '../system/text/spans.ts';

export interface Placeholder {
  /** The field that holds it, such as `env.API_KEY`. */
  field: string;
  text: string;
}

export const isVsCodeInput = ({ text }: Placeholder): boolean => VSCODE_INPUT.test(text);

/** The server with each stretch of plain text changed. A shell's script is left out, since `<` and `$` are its syntax. */
function mapText(server: ServerFields, change: (text: string, field: string) => string): ServerFields {
  const { command, args = [], env, cwd, url, headers, token, oauth } = server;
  const inValue = (value: string, field: string): string =>
    parseReferences(value)
      .map((part) => (part.kind === 'text' ? escapeReferences(change(part.text, field)) : formatReferences([part])))
      .join('');
  const script = scriptIndexInArgs(server);
  return withoutEmpty({
    ...server,
    command: command && inValue(command, 'command'),
    args: args.map((arg, index) => (index === script ? arg : inValue(arg, 'args'))),
    env: mapValues(env, (value, name) => inValue(value, `env.${name}`)),
    cwd: cwd && inValue(cwd, 'cwd'),
    url: url && inValue(url, 'url'),
    headers: mapValues(headers, (value, name) => inValue(value, `headers.${name}`)),
    token: token && inValue(token, 'token'),
    oauth: withoutEmpty({
      ...oauth,
      clientId: oauth?.clientId && inValue(oauth.clientId, 'oauth.clientId'),
      clientSecret: oauth?.clientSecret && inValue(oauth.clientSecret, 'oauth.clientSecret'),
    }),
  });
}

function findAll(server: ServerFields, spansIn: (text: string) => Span[]): Placeholder[] {
  const found: Placeholder[] = [];
  mapText(server, (text, field) => {
    for (const { start, end } of spansIn(text)) found.push({ field, text: text.slice(start, end) });
    return text;
  });
  return found;
}

export const placeholdersIn = (server: ServerFields): Placeholder[] => findAll(server, placeholderSpans);

/** The server with the values that `answerFor` gives. A placeholder with no answer stays. */
export const withPlaceholdersFilled = (
  server: ServerFields,
  answerFor: (placeholder: Placeholder) => string | undefined,
): ServerFields =>
  mapText(server, (text, field) => {
    const splices = placeholderSpans(text).map((span) => {
      const found = text.slice(span.start, span.end);
      return { ...span, text: answerFor({ field, text: found }) || found };
    });
    return applySplices(text, splices);
  });

/** A warning for each value that the server will not get. Its secrets must have been moved out, since these quote it. */
export function placeholderWarnings(server: ServerFields, { project }: Machine): string[] {
  const cure = project
    ? 'Put a ${VARIABLE} there in dotmcp.yaml.'
    : 'Put a ${VARIABLE} or a $(command) there in the registry, or give the value with `dotmcp add --force`.';
  const nameOf = (text: string): string => text.replace(/^\$\{?(?:env:)?|\}$/g, '');
  // A program such as mcp-remote expands the variables that the entry sets for it.
  const unexpanded = findAll(server, variableSpans).filter(
    ({ field, text }) => field !== 'args' || !Object.hasOwn(server.env ?? {}, nameOf(text)),
  );
  return [
    ...placeholdersIn(server).map(({ field, text }) => {
      // One that looks like a token, such as `ghp_xxx…`, would be shown as "[secret]".
      const placeholder = mask(text) === text ? `the placeholder ${text}` : 'a placeholder value';
      return `${server.name} has ${placeholder} in "${field}". ${cure}`;
    }),
    ...unexpanded.map(
      ({ field, text }) =>
        `${server.name} gets ${text} as plain text in "${field}". If the variable is meant, write \${${nameOf(text)}} there in the registry.`,
    ),
  ];
}
