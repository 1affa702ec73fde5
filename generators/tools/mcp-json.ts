// A project's `.mcp.json`, which Claude Code, Copilot CLI, OMP, pi-mcp-adapter, Qwen Code and VS Code all read. Its
// entries keep to what they read alike. The exception is Qwen Code, which expands no variable there, and so gets each
// server in its own file too.
// Source: "observed" means seen in the versions that those tools' files name. test/clients/projects.test.ts runs them.

import type { Table } from '../../system/data.ts';
import {
  BRACED_REFERENCE,
  defineDialect,
  isEnvOrHeader,
  namesLikelyVariable,
  writeWithoutDefault,
} from '../dialect.ts';
import { commonFields, compact, hostedType, toMilliseconds } from '../entry.ts';
import type { EntrySpec } from '../tool.ts';

export const mcpJsonDialect = defineDialect({
  // The adapter expands nothing in `command`, and takes `${VAR:-default}` for text (observed).
  expandsIn: ['arg', 'env', 'url', 'header'],
  writeReference: writeWithoutDefault,
  referencePattern: BRACED_REFERENCE,
  ownReference: /\$\{CLAUDE_(?:PROJECT_DIR|PLUGIN_\w+)\}/,
  // Copilot expands `$VAR`, and the adapter `{env:VAR}`. OMP and the adapter run a value that starts with `!`, and OMP
  // and Copilot look up one that is a variable's name (all observed).
  wouldRewrite: (text, slot) =>
    /\$[\w{]|\{env:/.test(text) || (isEnvOrHeader(slot) && (text.startsWith('!') || namesLikelyVariable(text))),
});

/** `stdio`, `http` and `sse` are the only values of `type` that all of them know (observed). */
export const writeMcpJsonEntry = (spec: EntrySpec): Table =>
  compact({
    type: hostedType(spec) ?? 'stdio',
    ...commonFields(spec),
    // These are Claude Code's keys. A key that a reader does not know is harmless (observed).
    oauth: compact({
      clientId: spec.clientId,
      callbackPort: spec.callbackPort,
      scopes: spec.scopes?.join(' '),
      authServerMetadataUrl: spec.authServerMetadataUrl,
    }),
    timeout: toMilliseconds(spec.timeout),
  });
