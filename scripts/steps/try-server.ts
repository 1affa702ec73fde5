import { type AccessPath, accessPathsTo } from '../../doctor/access-paths.ts';
import { examine, type Health } from '../../doctor/examine.ts';
import type { Server } from '../../registry/server.ts';
import type { Machine } from '../../system/machine.ts';
import { resolveReferences } from '../../system/references.ts';

/** Starts a command server as `doctor` does, and lists its MCP tools. */
export function tryServer(server: Server, machine: Machine): Promise<Health> {
  const [path] = accessPathsTo([server], undefined);
  return examine(path as AccessPath, (reference) => resolveReferences(reference, machine), machine);
}
