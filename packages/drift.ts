// Where the locks or the installs differ from the registry, for `check` and `diff`. It only reads.

import type { Server } from '../registry/server.ts';
import { groupBy } from '../system/data.ts';
import { displayPath } from '../system/messages.ts';
import type { Paths } from '../system/paths.ts';
import { isReady, type Locking, namesOf, unusedKeys, versionsText } from './locking.ts';

export interface PackageDrift {
  /** What `apply` would do. */
  action: 'lock' | 'unlock' | 'install';
  packages: string;
  message: string;
}

/** `selected` are the servers that need an install here. */
export function packageDrift({ locks }: Locking, selected: readonly Server[], paths: Paths): PackageDrift[] {
  const inLocks = locks.flatMap((lock): PackageDrift[] => {
    const path = displayPath(lock.path);
    const lacking = [...groupBy(lock.servers, ({ key }) => key)].filter(([key]) => !lock.trees.has(key));
    return [
      ...lacking.map(([packages, servers]) => {
        return {
          action: 'lock' as const,
          packages,
          message: `${path} lacks ${packages}, for ${namesOf(servers).join(', ')}.`,
        };
      }),
      ...unusedKeys(lock).map((packages) => {
        return { action: 'unlock' as const, packages, message: `${path} has ${packages}, which no server uses.` };
      }),
    ];
  });
  const inInstalls = selected.flatMap(({ name, locked }): PackageDrift[] => {
    if (!locked || isReady(locked, paths)) return [];
    const packages = versionsText(locked);
    const where = locked.runsScripts ? ' for this Node' : '';
    return [{ action: 'install', packages, message: `${packages} is not installed${where}, and ${name} needs it.` }];
  });
  return [...inLocks, ...inInstalls];
}
