// `remove`: takes servers out of the registry, and says what of theirs stays on this machine.

import { namesWithLogins } from '../../bridge/sources/oauth/store.ts';
import { TOOL_NAMES } from '../../generators/index.ts';
import { editLayers } from '../../registry/edit/save.ts';
import { editLocalFile } from '../../registry/local/edit.ts';
import { localItemFor } from '../../registry/local/read.ts';
import { sourceKindOf, sourceNamesOf } from '../../registry/oauth.ts';
import { secretNamesOf } from '../../registry/secrets.ts';
import { findServers, isHosted, nameKey, type Server } from '../../registry/server.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import type { Paths } from '../../system/paths.ts';
import { findSecret } from '../../system/secret-files.ts';
import { changeRegistry, type EditOptions } from '../steps/change-registry.ts';
import { howToSwitchIn } from './enable.ts';

/** The secrets and logins that only the servers in `gone` used. */
function keptNotes(gone: readonly Server[], remaining: readonly Server[], paths: Paths): string[] {
  const unused = (namesOf: (server: Server) => string[]): string[] => {
    const stillUsed = new Set(remaining.flatMap(namesOf));
    return [...new Set(gone.flatMap(namesOf))].filter((name) => !stillUsed.has(name));
  };
  const sourcesOf = (server: Server): string[] => (isHosted(server) ? sourceNamesOf(server) : []);
  const cursorSources = gone.filter((server) => sourceKindOf(server) === 'cursor').flatMap(sourcesOf);
  const loggedIn = new Set(namesWithLogins(paths));
  return [
    ...unused(sourcesOf).flatMap((name) => {
      if (loggedIn.has(name)) return `The login to ${name} is kept. \`dotmcp logout ${name}\` ends it.`;
      return cursorSources.includes(name) ? `Cursor keeps any login that it has to ${name}.` : [];
    }),
    ...unused(secretNamesOf)
      .filter((name) => findSecret(paths, name))
      .map((name) => `The secret ${name} is kept. \`dotmcp secret remove ${name}\` deletes it.`),
  ];
}

/** Removes the servers from every file. Otherwise one in an earlier layer would take the place of the removed one. */
export const remove = (names: string[], options: EditOptions, machine: Machine): Promise<void> =>
  changeRegistry(options, machine, (files, { servers }) => {
    const items = [...new Set(names.flatMap((name) => localItemFor(files, name) ?? []))];
    // The local file may still change a server that has left the registry.
    const isOnlyAChange = (name: string): boolean =>
      items.some((item) => !item.server && item === localItemFor(files, name));
    const leaving = findServers(
      names.filter((name) => !isOnlyAChange(name)),
      servers,
    );
    const keys = new Set(leaving.map(({ name }) => nameKey(name)));
    const done: string[] = [];
    const removeFrom = (path: string, inFile: readonly { name: string }[]): { remove: string[] } => {
      const remove = inFile.map(({ name }) => name);
      if (remove.length > 0) done.push(`Removed ${remove.join(', ')} from ${displayPath(path)}.`);
      return { remove };
    };
    const withoutLocal = editLocalFile(files, removeFrom(files.local.path, items), TOOL_NAMES, machine.paths);
    const edited = editLayers(withoutLocal, TOOL_NAMES, (layer) =>
      removeFrom(
        layer.path,
        layer.servers.filter(({ name }) => keys.has(nameKey(name))),
      ),
    );
    const gone = [...leaving, ...items.flatMap(({ shared }) => shared ?? [])];
    const notes = keptNotes(gone, edited.registry.servers, machine.paths);
    return { edited, done, notes, servers: leaving, howToLimit: howToSwitchIn('disable', leaving, machine), leaving };
  });
