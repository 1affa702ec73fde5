// The log of `--debug`, which all bridges of one source share. It holds methods, sizes and statuses, but never a body
// or a header.

import { appendFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { excerpt, mask } from '../../../system/messages.ts';
import { ensurePrivateFolder } from '../../../system/os/write-file.ts';
import type { Paths } from '../../../system/paths.ts';

const ROTATE_ABOVE_BYTES = 1024 * 1024;
const MAX_LINE_LENGTH = 1000;

export const debugLogPath = (sourceName: string, paths: Paths): string =>
  join(paths.logs, `bridge-${encodeURIComponent(sourceName)}.log`);

/** Returns the function that appends one line. */
export function openDebugLog(sourceName: string, paths: Paths): (line: string) => void {
  for (const folder of [paths.state, paths.logs]) ensurePrivateFolder(folder);
  const path = debugLogPath(sourceName, paths);
  return (line) => {
    const text = excerpt(mask(line), MAX_LINE_LENGTH);
    try {
      if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > ROTATE_ABOVE_BYTES) renameSync(path, `${path}.1`);
      appendFileSync(path, `${new Date().toISOString()} [${process.pid}] ${text}\n`, { mode: 0o600 });
    } catch {
      // A full disk must not fail the call that was being logged.
    }
  };
}
