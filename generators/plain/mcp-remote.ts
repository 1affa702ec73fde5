// The mcp-remote command for a hosted server that a tool cannot reach by itself. The flags are those in the README of
// mcp-remote 0.18.3, and importers/mcp-remote.ts reads them back.

import { clientOf, oauthFor } from '../../registry/oauth.ts';
import type { HostedServer } from '../../registry/server.ts';
import type { ParsedCommand } from '../../system/command-line.ts';
import { isEmpty, withoutEmpty } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import { isUnencrypted } from '../../system/http.ts';
import { literal, parseReferences, type ValuePart } from '../../system/references.ts';
import type { OAuthClient } from '../../system/source-list.ts';

const CLIENT_SECRET_VARIABLE = 'MCP_CLIENT_SECRET';

const flag = (name: string, value: string | false | undefined): string[] => (value ? [name, value] : []);

function jsonFlag(name: string, fields: object): string[] {
  const given = withoutEmpty(fields);
  return flag(name, !isEmpty(given) && JSON.stringify(given));
}

/** The port comes first, since it must follow the URL. */
function redirectWords({ redirectUri, callbackPort }: OAuthClient): string[] {
  const uri = redirectUri ?? (callbackPort && `http://localhost:${callbackPort}/callback`);
  if (!uri) return [];
  const { port, hostname, pathname } = new URL(uri);
  return [...(port ? [port] : []), '--host', hostname, '--callback-path', pathname];
}

const loginWords = (client: OAuthClient): string[] => [
  ...redirectWords(client),
  ...jsonFlag('--static-oauth-client-info', {
    client_id: client.clientId,
    client_secret: client.clientSecret && `\${${CLIENT_SECRET_VARIABLE}}`,
  }),
  ...jsonFlag('--static-oauth-client-metadata', { scope: client.scopes?.join(' '), client_name: client.clientName }),
  ...flag('--client-metadata-url', client.clientMetadataUrl),
  ...flag('--resource', client.resource),
  ...(client.resource === false ? ['--disable-resource-parameter'] : []),
  ...(client.grant === 'device' ? ['--device-code'] : []),
  ...(client.grant === 'client_credentials' ? ['--client-credentials'] : []),
  ...Object.entries(client.authorizeParams ?? {}).flatMap((pair) => ['--authorize-param', pair.join('=')]),
];

/** Headers and the client secret go in variables, which mcp-remote expands, so that they are on no command line. */
export function mcpRemoteCommand(server: HostedServer, tool: string, url: string): ParsedCommand {
  const client = clientOf(oauthFor(server, tool));
  if (client.privateKey)
    throw new UserError('unsupported-by-tool', 'Its login needs "privateKey", which only dotmcp\'s bridge supports.');
  const headers = Object.entries(server.headers ?? {}).map(([name, value], index) => ({
    name,
    variable: `MCP_HEADER_${index + 1}`,
    value: parseReferences(value),
  }));
  const env = headers.map(({ variable, value }): [string, ValuePart[]] => [variable, value]);
  if (client.clientSecret) env.push([CLIENT_SECRET_VARIABLE, parseReferences(client.clientSecret)]);
  const words = [
    ...['npx', '-y', 'mcp-remote', url],
    ...loginWords(client),
    ...flag('--transport', server.type === 'sse' && 'sse-only'),
    ...(isUnencrypted(url) ? ['--allow-http'] : []),
    ...headers.flatMap(({ name, variable }) => ['--header', `${name}:\${${variable}}`]),
  ];
  return { words: words.map(literal), env, cwd: undefined, scriptVariables: [] };
}
