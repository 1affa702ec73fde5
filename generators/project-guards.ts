// Keys that keep a generated project entry from inheriting a teammate's entry of the same name.

import type { Table } from '../system/data.ts';
import type { Tool } from './tool.ts';

/**
 * Codex merges the two entries, but a list replaces a list. dotmcp passes a user's secret to a Codex command only through
 * `env_vars`, so an empty one keeps it from the project's command. Tables are merged key by key, and an empty
 * `bearer_token_env_var` stops the server, so no key does the same for a URL (observed; project-files.test.ts in
 * test/clients/).
 */
export const guardedEntry = (tool: Tool, entry: Table): Table =>
  tool.name === 'codex' && entry.command !== undefined
    ? { ...entry, args: entry.args ?? [], env_vars: entry.env_vars ?? [] }
    : entry;
