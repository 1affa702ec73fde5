// Autoc, an AI coding app whose config has the same form as Pi's. It has not been run.
// The only source is the page "MCP" in its docs.

import { join } from 'node:path';
import { BRACED_REFERENCE, defineDialect, startsWithTilde, writeWithoutDefault } from '../dialect.ts';
import { commonFields, compact } from '../entry.ts';
import type { Tool } from '../tool.ts';
import { exposureState, readHiddenMcpTools, writeHiddenMcpTools } from './pi-family.ts';

export const autoc: Tool = {
  name: 'autoc',
  title: 'Autoc',
  files: ({ home }) => [join(home, '.autoc/agent/mcp.json')],
  installPaths: ({ home }) => [join(home, '.autoc')],
  programs: ['autoc'],
  project: { files: ['.autoc/mcp.json'], searches: 'start-folder' },
  syntax: 'json',
  serversAt: ['mcpServers'],
  dialect: defineDialect({
    // The docs show `${VAR}` in these two slots only.
    expandsIn: ['env', 'header'],
    writeReference: writeWithoutDefault,
    referencePattern: BRACED_REFERENCE,
    // The docs do not say which text it leaves alone. As a precaution, it gets none that Pi would rewrite.
    wouldRewrite: (text) => /\$|^!/.test(text) || startsWithTilde(text),
  }),
  // The docs name no key for a folder, an OAuth client, a timeout or switching a server off.
  features: ['url', 'deny', 'filterPatterns', 'exposure'],
  // Its settings page can switch a server off. That it saves this as `enabled`, as Pi does, is unverified.
  stateInEntry: exposureState,
  write: (spec) =>
    compact({ ...commonFields(spec), description: spec.description, toolExposure: writeHiddenMcpTools(spec.deny) }),
  read: (entry) => ({
    ...commonFields(entry),
    description: entry.description,
    deny: readHiddenMcpTools(entry),
    disabled: entry.enabled === false || undefined,
  }),
};
