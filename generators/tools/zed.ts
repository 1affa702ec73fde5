// Zed, an editor with a built-in agent. The tests in test/clients/ run version 0.226.
// Sources: the paths are in zed-industries/zed. The keys of an entry are defined in
// crates/settings_content/src/project.rs, called "the schema" here.

import { join } from 'node:path';
import { isTable } from '../../system/data.ts';
import { plainTextDialect } from '../dialect.ts';
import { combinedTimeout, commonFields, compact, xdgConfigFolder } from '../entry.ts';
import type { Tool } from '../tool.ts';

/** It limits every request (crates/context_server/src/client.rs), and takes only whole seconds (the schema). */
const DEFAULT_TIMEOUT_SECONDS = 60;

export const zed: Tool = {
  name: 'zed',
  title: 'Zed',
  // On macOS it uses ~/.config, whatever XDG_CONFIG_HOME says (crates/paths/src/paths.rs).
  files: (user) => [
    join(user.platform === 'darwin' ? join(user.home, '.config') : xdgConfigFolder(user), 'zed/settings.json'),
  ],
  // Other programs are also called `zed`, so some Linux packages install it under this name (docs/src/linux.md).
  programs: ['zeditor'],
  project: { files: ['.zed/settings.json'], searches: 'start-folder' },
  syntax: 'jsonc',
  serversAt: ['context_servers'],
  // It starts a server through the user's shell (crates/context_server/src/transport/stdio_transport.rs). For Nushell
  // and PowerShell, it first translates `$word` in an argument into that shell's syntax
  // (crates/util/src/shell_builder.rs).
  dialect: plainTextDialect((text, slot) => slot === 'arg' && text.includes('$')),
  features: ['url', 'disabled'],
  // It assumes these values when the keys are absent, and its own switch for a server sets `enabled` (the schema).
  defaults: { enabled: true, remote: false },
  stateInEntry: () => [{ path: ['enabled'] }],

  write: (spec) =>
    compact({
      // A command must have `args`, even if it is empty (the schema).
      ...commonFields({ ...spec, args: spec.command ? (spec.args ?? []) : undefined }),
      timeout: Math.ceil(combinedTimeout(spec, DEFAULT_TIMEOUT_SECONDS) ?? 0) || undefined,
      enabled: spec.disabled && false,
    }),

  read: (entry) => ({
    // Older versions wrote `command: { path, args, env }` (crates/migrator/src/migrations/m_2025_06_27/settings.rs).
    ...commonFields(isTable(entry.command) ? { ...entry.command, command: entry.command.path ?? null } : entry),
    timeout: entry.timeout,
    disabled: entry.enabled === false || undefined,
  }),
};
