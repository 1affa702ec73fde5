// Gives one server new values for some of its fields, for `inspect` and `login`.

import { TOOL_NAMES } from '../../generators/index.ts';
import type { FieldChanges } from '../../registry/edit/edit-layer.ts';
import { editLayers } from '../../registry/edit/save.ts';
import { editLocalFile } from '../../registry/local/edit.ts';
import { patchSets } from '../../registry/local/patch.ts';
import { localItemFor, type RegistryFiles } from '../../registry/local/read.ts';
import type { Server } from '../../registry/server.ts';
import type { Paths } from '../../system/paths.ts';

/** Without `isLocal`, the local file is edited only if it adds the server, or would override the change. */
export function withFields(
  files: RegistryFiles,
  server: Server,
  changes: FieldChanges,
  isLocal: boolean | undefined,
  paths: Paths,
): { edited: RegistryFiles; file: string } {
  const item = localItemFor(files, server.name);
  const isDecidedLocally =
    item && (!item.shared || Object.keys(changes).some((field) => patchSets(item.patch, [field])));
  if (isLocal || isDecidedLocally) {
    const edited = editLocalFile(files, { want: [{ ...server, ...changes }] }, TOOL_NAMES, paths);
    return { edited, file: files.local.path };
  }
  const { name, file } = item?.shared ?? server;
  const edited = editLayers(files, TOOL_NAMES, ({ path }) =>
    path === file ? { set: new Map([[name, changes]]) } : {},
  );
  return { edited, file };
}
