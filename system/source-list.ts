// `sources.json`: what `apply` tells the bridge and the runner. Values keep their references, so it holds a secret only
// if the registry does.

import { mapValues, tableOf } from './data.ts';
import type { Paths } from './paths.ts';
import { parseReferences, type ValuePart } from './references.ts';
import { readStored, type StoredFormat } from './stored/format.ts';
import * as is from './stored/shape.ts';

export const SOURCE_KINDS = ['command', 'cursor', 'oauth'] as const;
export const OAUTH_GRANTS = ['code', 'device', 'client_credentials'] as const;

export type SourceKind = (typeof SOURCE_KINDS)[number];

/** Names of a server's MCP tools, where `*` matches any text. With `allow`, only those pass; `deny` wins. */
export interface McpToolFilter {
  allow?: string[];
  deny?: string[];
}

export interface OAuthClient {
  clientId?: string;
  clientSecret?: string;
  callbackPort?: number;
  redirectUri?: string;
  scopes?: string[];
  clientName?: string;
  authServerMetadataUrl?: string;
  clientMetadataUrl?: string;
  grant?: (typeof OAUTH_GRANTS)[number];
  privateKey?: string;
  resource?: string | false;
  authorizeParams?: Record<string, string>;
}

/** How the runner or the bridge serves a server to a tool. */
export interface ServingSettings {
  filter?: McpToolFilter;
  /** The handshake and the lists are answered from a cache, until a request needs the server. */
  lazy?: boolean;
  /** The `startup_timeout` of a lazy server. */
  startSeconds?: number;
  debug?: boolean;
  /** As the registry spells them. A session in any other folder gets a server that offers nothing. */
  folders?: string[];
}

/** A hosted server, as the bridge knows it. */
export interface Endpoint extends ServingSettings {
  url: string;
  type?: 'http' | 'sse';
  headers?: Record<string, string>;
}

/** Where one bearer comes from, and which servers get it. */
export interface SourceSettings {
  kind: SourceKind;
  /** `--url` picks one; without it, the bridge takes the first. */
  endpoints: Endpoint[];
  token?: string;
  oauth?: OAuthClient;
}

/** What the runner starts in place of a locked server's `npx`. */
export interface InstalledProgram {
  /** From `paths.packages`. It changes whenever the locked tree does. */
  folder: string;
  /** Its name in `node_modules/.bin`. */
  program: string;
  /** The `args` before this index are for `npx`, and are left out. */
  argsFrom: number;
}

/** A command server, as the runner knows it. */
export interface CommandSettings extends ServingSettings {
  command: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  install?: InstalledProgram;
}

/** Where `apply` found `cursor-agent` and its data, since a tool may start the bridge with almost no environment. */
export interface CursorInstall {
  agent?: string;
  dataFolder?: string;
}

export interface SourceList {
  sources: Record<string, SourceSettings>;
  /** By server. */
  commands: Record<string, CommandSettings>;
  cursor: CursorInstall;
}

const text = is.optional(is.string);
const texts = is.optional(is.list(is.string));
const textsByName = is.optional(is.record(is.string));
const flag = is.optional(is.boolean);
const serving = {
  filter: is.optional(is.object<McpToolFilter>({ allow: texts, deny: texts })),
  lazy: flag,
  startSeconds: is.optional(is.number),
  debug: flag,
  folders: texts,
};

const oauthClient = is.object<OAuthClient>({
  clientId: text,
  clientSecret: text,
  callbackPort: is.optional(is.number),
  redirectUri: text,
  scopes: texts,
  clientName: text,
  authServerMetadataUrl: text,
  clientMetadataUrl: text,
  grant: is.optional(is.oneOf(...OAUTH_GRANTS)),
  privateKey: text,
  resource: is.optional(is.either(is.string, is.oneOf(false))),
  authorizeParams: textsByName,
});

const endpoint = is.object<Endpoint>({
  url: is.string,
  type: is.optional(is.oneOf('http', 'sse')),
  headers: textsByName,
  ...serving,
});

const command = is.object<CommandSettings>({
  command: is.string,
  args: texts,
  env: textsByName,
  cwd: text,
  install: is.optional(is.object<InstalledProgram>({ folder: is.string, program: is.string, argsFrom: is.number })),
  ...serving,
});

export const SOURCE_LIST_FORMAT: StoredFormat<SourceList> = {
  version: 2,
  migrations: {
    // Version 1 held only a command server's filter. A script of the server's name held the rest.
    1: ({ commandFilters, ...rest }) => ({
      ...rest,
      commands: mapValues(tableOf(commandFilters), (filter, name) => ({
        command: `~/.local/state/dotmcp/launchers/${name}`,
        filter,
      })),
    }),
  },
  shape: is.object<SourceList>({
    sources: is.record(
      is.object<SourceSettings>({
        kind: is.oneOf(...SOURCE_KINDS),
        endpoints: is.list(endpoint),
        token: text,
        oauth: is.optional(oauthClient),
      }),
    ),
    commands: is.record(command),
    cursor: is.object<CursorInstall>({ agent: text, dataFolder: text }),
  }),
  cure: '`dotmcp apply` writes it again.',
  isIndented: true,
};

export const NO_SOURCES: SourceList = { sources: {}, commands: {}, cursor: {} };

/** The parts of every value that the bridge resolves for this source. */
export const partsOfSource = ({ endpoints, token, oauth }: SourceSettings): ValuePart[] =>
  [
    ...endpoints.flatMap(({ url, headers = {} }) => [url, ...Object.values(headers)]),
    token,
    oauth?.clientSecret,
    oauth?.privateKey,
  ].flatMap((value) => parseReferences(value ?? ''));

/** The endpoint whose URL is spelled as that of `--url`, or the first if there is no `--url`. */
export const endpointAsWritten = (endpoints: Endpoint[], urlFlag: string | undefined): Endpoint | undefined =>
  urlFlag === undefined ? endpoints[0] : endpoints.find(({ url }) => url === urlFlag);

export const readSourceList = (paths: Paths): SourceList =>
  readStored(SOURCE_LIST_FORMAT, paths.sourceList) ?? NO_SOURCES;
