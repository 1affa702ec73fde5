// Keeps the stored logins with their servers when those are renamed.

import { existsSync } from 'node:fs';
import { renamedLoginsPath } from '../../bridge/sources/oauth/renamed.ts';
import type { FormerNames } from '../../injectors/renames.ts';
import { sourceNamesOf } from '../../registry/oauth.ts';
import { isHosted, type Server } from '../../registry/server.ts';
import type { Paths } from '../../system/paths.ts';
import { sayStatus } from '../output/status.ts';

export const sourceNamesIn = (servers: readonly Server[]): Set<string> =>
  new Set(servers.filter(isHosted).flatMap(sourceNamesOf));

/** `declared` is the whole registry, with the new names. */
export async function carryLogins(formerNames: FormerNames, declared: readonly Server[], paths: Paths): Promise<void> {
  if (formerNames.size === 0 && !existsSync(renamedLoginsPath(paths))) return;
  const { moveLogins, separateReusedNames } = await import('../../bridge/sources/oauth/move.ts');
  const sources = sourceNamesIn(declared);
  await separateReusedNames(sources, paths);
  for (const [next, old] of formerNames) {
    if (sources.has(next) && !sources.has(old) && (await moveLogins(old, next, paths)))
      sayStatus(`Moved the login of ${old} to ${next}.`, { wasDone: true });
  }
}
