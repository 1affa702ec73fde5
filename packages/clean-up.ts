// Removes the installs that no entry, running session or `undo` needs. A server's data stays.

import { rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { listFolder } from '../system/os/read-file.ts';
import type { Paths } from '../system/paths.ts';
import { DRAFT_PREFIX, removeDraft, removeInstall } from './install.ts';
import { dataFilesOf, originsOf, shareData } from './installed/data.ts';
import { installsIn } from './installed/record.ts';
import { markedInstalls, removeStaleMarks } from './installed/sessions.ts';
import { filesIn } from './installed/written-files.ts';

/** `needed` gives folders as `sources.json` names them. The caller holds the packages lock. Returns the warnings. */
export async function cleanUp(needed: ReadonlySet<string>, paths: Paths): Promise<string[]> {
  const folders = listFolder(paths.packages).flatMap((entry) =>
    entry.isDirectory() ? join(paths.packages, entry.name) : [],
  );
  const isDraft = (folder: string): boolean => basename(folder).startsWith(DRAFT_PREFIX);
  for (const draft of folders.filter(isDraft)) removeDraft(draft);
  const groups = folders.filter((folder) => !isDraft(folder) && /-[\da-f]{8}$/.test(folder));

  const warnings: string[] = [];
  for (const group of groups) {
    await removeStaleMarks(group);
    const isNeeded = (name: string): boolean =>
      needed.has(`${basename(group)}/${name}`) || markedInstalls(group).includes(name);
    for (const install of installsIn(group).filter((folder) => !isNeeded(basename(folder)))) {
      // A server whose spec has changed takes over what an old session wrote here.
      for (const successor of groups.filter((other) => originsOf(other).includes(install)))
        warnings.push(...(await shareData(successor)));
      warnings.push(...(await removeInstall(install, paths)));
    }
    const holdsNothing =
      installsIn(group).length + dataFilesOf(group).length + filesIn(group, 'replaced', '').length === 0;
    if (holdsNothing) rmSync(group, { recursive: true, force: true });
  }
  return warnings;
}
