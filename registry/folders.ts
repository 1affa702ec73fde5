// Says where a server with `folders` applies, for `show`, `inspect` and `doctor`.

import { isInFolders, realFolders } from '../system/folders.ts';
import type { UserEnvironment } from '../system/machine.ts';
import type { ServerFields } from './schema.ts';

/** One sentence, or none for a server that is in every folder. */
export function whereItApplies({ name, folders }: ServerFields, { cwd, home }: UserEnvironment): string[] {
  if (!folders) return [];
  const listed = folders.map((folder) =>
    realFolders([folder], home).length > 0 ? folder : `${folder} (not on this machine)`,
  );
  const here = isInFolders(folders, cwd, home) ? 'A session here gets it.' : 'A session here does not get it.';
  return [`${name} is only for ${listed.join(', ')}. ${here}`];
}
