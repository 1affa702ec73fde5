// Changes the text of one registry file, and no byte of it that the change does not need.

import { isEmpty, sameData, withoutEmpty } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import { displayPath } from '../../system/messages.ts';
import { parseLayer, type Registry, type RegistryLayer } from '../load.ts';
import type { ServerFields } from '../schema.ts';
import { fieldsOf, type Server } from '../server.ts';
import { MissingAnchorError } from '../yaml-file.ts';
import { spliceServers } from './splice-servers.ts';
import { changesBetween } from './yaml-splicer.ts';

/** New values for a server's fields. Undefined takes a field out. */
export type FieldChanges = Partial<ServerFields>;

export interface RegistryEdit {
  add?: readonly ServerFields[];
  remove?: readonly string[];
  /** By the server's name. */
  set?: ReadonlyMap<string, FieldChanges>;
}

const DEFAULTS: FieldChanges = { enabled: true, exclude_tools: [] };

/** What must be equal for two servers to mean the same. */
const meaningOf = (server: Partial<Server>): object => ({
  ...DEFAULTS,
  ...withoutEmpty(fieldsOf(server)),
});

/** The changes that make a server mean the same as `after`. */
export const fieldChanges = (before: Partial<Server>, after: Partial<Server>): FieldChanges =>
  changesBetween(meaningOf(before), meaningOf(after));

function spliceText(layer: RegistryLayer, { add = [], remove, set }: RegistryEdit): string {
  const gone = new Set(remove);
  const items = layer.servers.map((fields) => ({
    fields,
    changes: set?.get(fields.name),
    isRemoved: gone.has(fields.name),
  }));
  return spliceServers(layer, items, add);
}

/** A server that merges in a changed one with `<<` inherits the change. These edits give it its old values back. */
function undoInheritedChanges(after: Registry, expected: readonly ServerFields[]): Map<string, FieldChanges> {
  const changes = expected.map(
    (server, index) => [server.name, fieldChanges(after.servers[index] ?? {}, server)] as const,
  );
  return new Map(changes.filter(([, fields]) => !isEmpty(fields)));
}

export function cannotEdit(path: string, cause?: unknown): UserError {
  const why =
    cause instanceof MissingAnchorError
      ? `the rest of the file refers to the anchor &${cause.anchor}. Move that out of the server first, or use \`dotmcp disable\``
      : 'the edited text would not read back as meant. Make this change by hand';
  return new UserError('cannot-edit', `${displayPath(path)} is left alone: ${why}.`, { cause });
}

/** The layer after the edit. Its new text is parsed, and refused unless it holds exactly what was meant. */
export function editLayer(before: RegistryLayer, edit: RegistryEdit, toolNames: readonly string[]): RegistryLayer {
  const { path } = before;
  const gone = new Set(edit.remove);
  const expected = before.servers
    .filter(({ name }) => !gone.has(name))
    .map((server): ServerFields => ({ ...server, ...edit.set?.get(server.name) }))
    .concat(edit.add ?? []);
  const isAsMeant = ({ servers, settings }: Registry): boolean =>
    sameData(servers.map(meaningOf), expected.map(meaningOf)) && sameData(settings, before.settings);
  const readBack = (text: string): RegistryLayer => {
    try {
      return parseLayer({ path, text }, toolNames);
    } catch (error) {
      throw error instanceof UserError ? cannotEdit(path, error) : error;
    }
  };

  const edited = readBack(spliceText(before, edit));
  if (isAsMeant(edited)) return edited;
  const corrected = readBack(spliceText(edited, { set: undoInheritedChanges(edited, expected) }));
  if (isAsMeant(corrected)) return corrected;
  throw cannotEdit(path);
}
