// Removes Claude Code's private entries for single projects, once `import` has brought them into the registry. Such an
// entry outranks the user's of its name, so it would hide every later change to the server, or run beside a renamed one.

import { isTable } from '../../system/data.ts';
import { isInFolders } from '../../system/folders.ts';
import { displayPath } from '../../system/messages.ts';
import { checksumOf } from '../entries.ts';
import { openDocument } from '../formats/open-document.ts';
import { type Intent, waitingServers } from '../intent.ts';
import { claimOn, type ImportedEntry } from '../ledger.ts';
import type { FilePlan } from '../plan-file.ts';
import type { Step } from '../undo/steps.ts';

/** An entry goes only if it is as it was imported, and this plan gives its project a server that can start. */
export async function withImportedEntriesRemoved(
  file: FilePlan,
  imported: readonly ImportedEntry[],
  intent: Intent,
): Promise<FilePlan> {
  const { tool, live, record, outcome } = file;
  const { home } = intent.machine;
  const document = openDocument(file.after ?? '', tool.syntax, displayPath(live.path), tool.serversAt);
  const servers = new Map(intent.loaded.servers.map((server) => [server.name, server]));
  const waiting = waitingServers(intent);

  const pending = imported
    .map((entry) => ({ ...entry, server: servers.has(entry.server) ? entry.server : newName(entry.server, intent) }))
    .filter(({ path, checksum }) => isTable(document.get(path)) && checksumOf(tool, document.get(path)) === checksum)
    .filter(({ server }) => servers.has(server));
  const isReplaced = ({ server, folder }: ImportedEntry): boolean => {
    const folders = servers.get(server)?.folders;
    return Boolean(claimOn(record, server)) && !waiting.has(server) && (!folders || isInFolders(folders, folder, home));
  };
  const leaving = pending.filter(isReplaced);
  const staying = pending.filter((entry) => !leaving.includes(entry));

  const steps = leaving.map(({ path }): Step => ({ path, before: document.get(path), isUsers: true }));
  const takenOver = new Set([...outcome.takenOver, ...leaving.map(({ server }) => server)]);
  return {
    ...file,
    after: steps.length > 0 ? await document.edit(steps.map(({ path }) => ({ path }))) : file.after,
    steps: [...file.steps, ...steps],
    outcome: { ...outcome, added: outcome.added.filter((name) => !takenOver.has(name)), takenOver: [...takenOver] },
    record: staying.length > 0 ? { tool: tool.name, servers: {}, ...record, imported: staying } : record,
  };
}

const newName = (old: string, { formerNames }: Intent): string =>
  [...formerNames].find(([, former]) => former === old)?.[0] ?? old;
