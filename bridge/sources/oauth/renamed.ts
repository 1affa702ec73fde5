// The old names of logins that a rename has moved. A bridge that is still running, and an entry that `undo` brings
// back, have such a name. They follow it to the one stored login, since a copy would let a refresh token be used twice.

import { join } from 'node:path';
import { ownValue } from '../../../system/data.ts';
import type { Paths } from '../../../system/paths.ts';
import { readStoredUnlessDamaged, type StoredFormat, writeStored } from '../../../system/stored/format.ts';
import * as is from '../../../system/stored/shape.ts';

/** Each old name, with the name that it was changed to. */
export type RenamedLogins = Record<string, string>;

const RENAMED_FORMAT: StoredFormat<{ names: RenamedLogins }> = {
  version: 1,
  shape: is.object({ names: is.record(is.string) }),
  cure: 'Delete it.',
};

export const renamedLoginsPath = (paths: Paths): string => join(paths.rotation, 'renamed-logins.json');

export const readRenamedLogins = (paths: Paths): RenamedLogins =>
  readStoredUnlessDamaged(RENAMED_FORMAT, renamedLoginsPath(paths))?.names ?? {};

/** The caller holds the lock that move.ts takes for this file. */
export const writeRenamedLogins = (paths: Paths, names: RenamedLogins): void =>
  writeStored(RENAMED_FORMAT, renamedLoginsPath(paths), { names });

/** The names that `name` has had since, in order. */
export function laterNames(name: string, renamed: RenamedLogins): string[] {
  const names = new Set([name]);
  // A set's loop also visits what is added during it, and each name only once.
  for (const each of names) names.add(ownValue(renamed, each) ?? each);
  return [...names].slice(1);
}
