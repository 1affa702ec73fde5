// Gives a server another name in every file of the registry, and keeps its token source the one that it was.
//
// A token source that is named after the server takes the new name, in each `tokenBridge` too. One with Cursor's login
// keeps its name, since Cursor stores the token under that, in files that dotmcp does not own.

import { mapValues, sameData } from '../../system/data.ts';
import { type RegistryFiles, withLocalFile } from '../local/read.ts';
import { isAlwaysBridged, sourceKindOf, sourceNamesOf, tokenBridgesOf } from '../oauth.ts';
import type { OAuthFields, ServerFields } from '../schema.ts';
import { isHosted, nameKey, type Server } from '../server.ts';
import { cannotEdit, editLayer } from './edit-layer.ts';
import { spliceServers } from './splice-servers.ts';
import { changesBetween } from './yaml-splicer.ts';

/** Whether the server's login is stored under the server's own name. */
export const hasSourceOfItsName = (server: Server): boolean =>
  isHosted(server) && sourceNamesOf(server).includes(server.name);

export const keepsSourceName = (server: Server): boolean =>
  hasSourceOfItsName(server) && sourceKindOf(server) === 'cursor';

/** `fields` may be an item of the local file, in which a value can be null. */
function withSourceRenamed(fields: ServerFields, from: string, to: string): ServerFields {
  const renamed = (block: OAuthFields = {}): OAuthFields =>
    block?.tokenBridge === from ? { ...block, tokenBridge: to } : block;
  const { oauth, oauth_by_tool: byTool } = fields;
  return { ...fields, oauth: oauth && renamed(oauth), oauth_by_tool: byTool && mapValues(byTool, renamed) };
}

/** A `tokenBridge` in `oauth` bridges every tool as `bridge` does, and can name a source that is not the server's. */
function withSourcePinned(fields: ServerFields, source: string): ServerFields {
  const isNamedAfterServer = isAlwaysBridged(fields) || tokenBridgesOf(fields).length === 0;
  if (!isNamedAfterServer || sourceKindOf(fields) !== 'cursor') return fields;
  return { ...fields, bridge: undefined, oauth: { ...fields.oauth, tokenBridge: source } };
}

/** `server` is the one that this machine has under the name `from`. Without one, only the local file has that name. */
export function renameInFiles(
  files: RegistryFiles,
  from: string,
  to: string,
  server: Server | undefined,
  toolNames: readonly string[],
): RegistryFiles {
  const pinsSource = server !== undefined && keepsSourceName(server);
  const renamesSource = server !== undefined && hasSourceOfItsName(server) && !pinsSource;
  const renamed = (fields: ServerFields): ServerFields => {
    const next = renamesSource ? withSourceRenamed(fields, from, to) : fields;
    if (nameKey(fields.name) !== nameKey(from)) return next;
    return { ...(pinsSource ? withSourcePinned(next, from) : next), name: to };
  };

  const layers = files.layers.map((layer) => {
    const changed = layer.servers.filter((each) => !sameData(each, renamed(each)));
    const set = new Map(changed.map((each) => [each.name, changesBetween(each, renamed(each))]));
    return set.size > 0 ? editLayer(layer, { set }, toolNames) : layer;
  });

  const { path, text, items } = files.local;
  const before = [...items.values()].map(({ name, patch }) => ({ name, ...patch }) as ServerFields);
  const edits = before.map((fields) => {
    const changes = sameData(fields, renamed(fields)) ? undefined : changesBetween(fields, renamed(fields));
    return { fields, changes, isRemoved: false };
  });
  const isChanged = text !== undefined && edits.some(({ changes }) => changes);
  const local = { path, text: isChanged ? spliceServers({ path, text }, edits, [], { keepsDefaults: true }) : text };
  const edited = withLocalFile(layers, local, toolNames);
  const after = [...edited.local.items.values()].map(({ name, patch }) => ({ name, ...patch }));
  if (!sameData(after, before.map(renamed))) throw cannotEdit(path);
  return edited;
}
