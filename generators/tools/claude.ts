// Claude Code, Anthropic's terminal coding agent.
// Source: "observed" means seen in Claude Code 2.1.358. The tests named here are in test/clients/, and run it.

import { join } from 'node:path';
import { tableOf } from '../../system/data.ts';
import type { UserEnvironment } from '../../system/machine.ts';
import { BRACED_REFERENCE, defineDialect, writeWithEmptyDefaultOnly } from '../dialect.ts';
import { commonFields, compact, configFolder, hostedType, isSse, toMilliseconds, toSeconds } from '../entry.ts';
import type { Tool } from '../tool.ts';
import { mcpJsonDialect, writeMcpJsonEntry } from './mcp-json.ts';

const file = (user: UserEnvironment): string => join(configFolder(user, 'CLAUDE_CONFIG_DIR', '.'), '.claude.json');

export const claude: Tool = {
  name: 'claude',
  title: 'Claude Code',
  files: (user) => [file(user)],
  installPaths: (user) => [file(user), configFolder(user, 'CLAUDE_CONFIG_DIR', '.claude')],
  programs: ['claude'],
  project: {
    files: ['.mcp.json'],
    searches: 'every-parent',
    forTeam: { dialect: mcpJsonDialect, write: writeMcpJsonEntry },
  },
  syntax: 'json',
  serversAt: ['mcpServers'],
  // It keeps its own state in this file, and writes it under `.claude.json.lock` (observed; files.test.ts).
  isStateFile: true,
  // The user's private servers for single projects are in this file too (observed).
  projectServers: ['projects', '*', 'mcpServers', '*'],
  // Of the unusual names that were tried, this is the only one that it did not load (observed).
  reservedNames: ['workspace'],
  dialect: defineDialect({
    expandsIn: ['command', 'arg', 'env', 'url', 'header'],
    writeReference(name, fallback, slot, key = '') {
      // It expands a header twice, which changes a variable whose value holds `${word}` (observed; the case `dollars`
      // in servers.test.ts). `Authorization` is exempt, since a bearer token cannot hold those characters.
      if (slot === 'header' && !/^authorization$/i.test(key)) return undefined;
      // It gives an empty variable no default (observed; the case `fallback`).
      return writeWithEmptyDefaultOnly(name, fallback, slot);
    },
    referencePattern: BRACED_REFERENCE,
    // These name the session's project or plugin, and no other tool sets them.
    ownReference: /\$\{CLAUDE_(?:PROJECT_DIR|PLUGIN_\w+)\}/,
    // It leaves a bare `$VAR` alone (observed; the case `dollar`).
    wouldRewrite: (text) => text.includes('${'),
  }),
  // It ignores `cwd` (observed). `authServerMetadataUrl` has not been tried (anthropics/claude-code, issue 30576).
  features: ['url', 'sse', 'clientId', 'callbackPort', 'scopes', 'authServerMetadataUrl'],
  // It sends this URI in its authorization request (observed).
  callbackUri: (port) => `http://localhost:${port}/callback`,
  // An entry without `type` is a command, so only a hosted server needs one (observed).
  defaults: { type: 'stdio' },

  write(spec) {
    const { clientId, callbackPort, scopes, authServerMetadataUrl } = spec;
    return compact({
      type: hostedType(spec),
      ...commonFields(spec),
      oauth: compact({ clientId, callbackPort, scopes: scopes?.join(' '), authServerMetadataUrl }),
      // This limits calls only (observed; calls.test.ts). Only the variable MCP_TIMEOUT moves the limit on the start.
      timeout: toMilliseconds(spec.timeout),
    });
  },

  read(entry) {
    const { clientId, callbackPort, scopes, authServerMetadataUrl } = tableOf(entry.oauth);
    return {
      ...commonFields(entry),
      cwd: undefined,
      sse: isSse(entry),
      clientId,
      callbackPort,
      scopes,
      authServerMetadataUrl,
      timeout: toSeconds(entry.timeout),
    };
  },
};
