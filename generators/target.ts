// What the generators produce: for each tool, the entries that its config should hold.

import type { Server } from '../registry/server.ts';
import { mergeTables, type Table } from '../system/data.ts';
import type { UserError } from '../system/errors.ts';
import type { UserEnvironment } from '../system/machine.ts';
import type { DependentEntry, Route } from './route.ts';
import type { EntryLayout, Tool } from './tool.ts';

/** A server that is not for a tool, which would load it from another tool's project file. */
export interface UnwantedServer {
  name: string;
  /** Set if no entry can switch it off. The target then fails, unless its file has an entry of that name by hand. */
  error?: UserError;
}

export interface Target {
  tool: Tool;
  /** The candidates for its config file, as in `Tool.files`. It is empty if another target writes that file. */
  files: string[];
  routes: Route[];
  /** Those that cannot go into the user's config. See folders.ts. */
  folderRoutes?: Route[];
  unwanted?: UnwantedServer[];
  /** Why this tool cannot be written. The other tools still are. */
  error?: UserError;
}

/**
 * A config that dotmcp keeps for its own use. It is planned, written and undone like a tool's, but the user cannot name
 * it, and reports leave it out unless it changes.
 */
export interface InternalTool extends Tool {
  isInternal: true;
  /** Whether a run that writes `tools` must write this config too. */
  isNeeded(tools: readonly Tool[], servers: readonly Server[], user: UserEnvironment): boolean;
  gets(server: Server): boolean;
  routesFor(servers: readonly Server[]): Route[];
  /** Whether an entry stays although this run does not select it. */
  keepsEntry(name: string, selected: readonly Server[], dependents: readonly DependentEntry[]): boolean;
  /** Files that must exist while the config has entries. One that exists already is left as it is. */
  supportFiles(user: UserEnvironment): { path: string; text: string }[];
}

export const isInternal = (tool: Tool): tool is InternalTool => 'isInternal' in tool;

/** The entry as it goes into the file: in the tool's format, with the registry's `overrides` on top. */
export const entryFor = (tool: Tool, layout: EntryLayout, { server, spec }: Route): Table =>
  mergeTables(layout.write(spec), server.overrides?.[tool.name] ?? {});

/** Whether the tool reads this entry as off. The registry's `overrides` can switch it either way. */
export const isSwitchedOff = (tool: Tool, route: Route): boolean =>
  Boolean(route.server.overrides?.[tool.name] ? tool.read(entryFor(tool, tool, route)).disabled : route.spec.disabled);
