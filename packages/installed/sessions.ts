// A runner marks its install with an empty file, so that clean-up leaves it, even while the server has yet to start.

import { readdirSync, rmSync, statSync, unlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { identify, stateOf } from '../../system/os/process-identity.ts';
import type { Paths } from '../../system/paths.ts';
import type { CommandSettings } from '../../system/source-list.ts';

const MARK = /^session\.([^.]+)\.(.+)$/;

/** Keeps the server's install for as long as this process runs. It does nothing for a server that is not locked. */
export function holdInstall({ install }: CommandSettings, paths: Paths): void {
  if (!install) return;
  const folder = join(paths.packages, install.folder);
  const mark = join(dirname(folder), `session.${basename(folder)}.${identify()}`);
  try {
    writeFileSync(mark, '', { flag: 'wx', mode: 0o600 });
  } catch {
    // It is held already, or missing, which the start reports. Or the home is read-only here, and the server may still
    // work.
    return;
  }
  process.on('exit', () => {
    try {
      unlinkSync(mark);
    } catch {
      // Its folder has been deleted.
    }
  });
}

/** The names of the group's installs that are marked, if only by a runner that was killed. */
export const markedInstalls = (group: string): string[] =>
  readdirSync(group).flatMap((name) => MARK.exec(name)?.[1] ?? []);

/** A runner in a container or from before a reboot cannot be looked up. Its mark goes once it is this old. */
const PRESUMED_ENDED_AFTER_MS = 30 * 24 * 3600 * 1000;

/** Removes the marks of runners that were killed. */
export async function removeStaleMarks(group: string): Promise<void> {
  for (const name of readdirSync(group)) {
    const identity = MARK.exec(name)?.[2];
    if (!identity) continue;
    const state = await stateOf(identity, false);
    const age = Date.now() - (statSync(join(group, name), { throwIfNoEntry: false })?.mtimeMs ?? 0);
    if (state === 'ended' || (state === 'unknown' && age > PRESUMED_ENDED_AFTER_MS))
      rmSync(join(group, name), { force: true });
  }
}
