// Atomic, a terminal coding agent forked from Pi. It has not been run.
// Sources: "docs" is docs/mcp-servers.md, which Atomic installs. Other paths are in bastani-inc/atomic, under
// packages/coding-agent/src/.

import { join } from 'node:path';
import { tableOf } from '../../system/data.ts';
import {
  BRACED_REFERENCE,
  defineDialect,
  readCommandOutput,
  readHomePath,
  startsWithTilde,
  writeWithoutDefault,
} from '../dialect.ts';
import { combinedTimeout, commonFields, compact, configFolder } from '../entry.ts';
import type { Tool } from '../tool.ts';
import { exposureState, readHiddenMcpTools, rejectsRedirectUri, writeHiddenMcpTools } from './pi-family.ts';

/** The limit on each request (docs). */
const DEFAULT_TIMEOUT_SECONDS = 60;

export const atomic: Tool = {
  name: 'atomic',
  title: 'Atomic',
  files: (user) => [join(configFolder(user, 'ATOMIC_CODING_AGENT_DIR', '.atomic/agent'), 'mcp.json')],
  installPaths: (user) => [configFolder(user, 'ATOMIC_CODING_AGENT_DIR', '.atomic')],
  programs: ['atomic'],
  project: { files: ['.atomic/mcp.json'], searches: 'start-folder' },
  syntax: 'json',
  serversAt: ['mcpServers'],
  dialect: defineDialect({
    // It takes `${VAR}` in all four slots, `$env:VAR` in a URL, and `!command` in the other three (docs).
    expandsIn: ['env', 'header', 'url', 'secret'],
    writeReference: writeWithoutDefault,
    referencePattern: new RegExp(`${BRACED_REFERENCE.source}|\\$env:(?<bare>[A-Za-z_]\\w*)`, 'g'),
    readShortForm: (text, slot) => readCommandOutput(text, slot) ?? readHomePath(text, slot),
    // It also expands a leading `~` (extensions/mcp/runtime.ts), and `$VAR` and `$$` (core/resolve-config-value.ts).
    wouldRewrite: (text, slot) =>
      ['command', 'arg', 'cwd'].includes(slot) ? startsWithTilde(text) : /\$|^!/.test(text),
  }),
  // It has no HTTP+SSE (docs).
  features: [
    'cwd',
    'url',
    'clientId',
    'clientSecret',
    'scopes',
    'callbackPort',
    'redirectUri',
    'clientName',
    'authServerMetadataUrl',
    'deny',
    'filterPatterns',
    'disabled',
    'exposure',
  ],
  needsBridge: rejectsRedirectUri,
  // It refuses to save a setting for a server with one of these names (extensions/mcp/config.ts).
  reservedNames: ['constructor', 'prototype'],
  stateInEntry: exposureState,

  write(spec) {
    const { clientId, clientSecret, callbackPort, clientName, authServerMetadataUrl } = spec;
    return compact({
      ...commonFields(spec),
      oauth: compact({
        clientId,
        clientSecret,
        scope: spec.scopes?.join(' '),
        callbackPort,
        callbackUrl: spec.redirectUri,
        clientName,
        authServerMetadataUrl,
      }),
      timeout: combinedTimeout(spec, DEFAULT_TIMEOUT_SECONDS),
      description: spec.description,
      toolExposure: writeHiddenMcpTools(spec.deny),
      enabled: spec.disabled && false,
    });
  },

  read(entry) {
    const { clientId, clientSecret, scope, callbackPort, callbackUrl, clientName, authServerMetadataUrl } = tableOf(
      entry.oauth,
    );
    return {
      ...commonFields(entry),
      clientId,
      clientSecret,
      scopes: scope,
      callbackPort,
      redirectUri: callbackUrl,
      clientName,
      authServerMetadataUrl,
      timeout: entry.timeout,
      description: entry.description,
      deny: readHiddenMcpTools(entry),
      disabled: entry.enabled === false || undefined,
    };
  },
};
