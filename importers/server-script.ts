// dotmcp 0.1.0 wrote an `sh` script for each server that now starts through the runner. An entry runs that script until
// the next apply, or for good if the user has copied the entry. A comment in the script records its server.

import type { CommandSettings } from '../system/source-list.ts';
import { parseStored, type StoredFormat } from '../system/stored/format.ts';
import * as is from '../system/stored/shape.ts';

const RECORD_PREFIX = '# server: ';

type ScriptRecord = Pick<CommandSettings, 'command' | 'args' | 'env' | 'cwd'>;

/** The record states no version, so it counts as version 0. */
const RECORD_FORMAT: StoredFormat<ScriptRecord> = {
  version: 0,
  shape: is.object<ScriptRecord>({
    command: is.string,
    args: is.optional(is.list(is.string)),
    env: is.optional(is.record(is.string)),
    cwd: is.optional(is.string),
  }),
  cure: 'Run `dotmcp apply`.',
};

export const isServerScript = (path: string): boolean => /\/\.local\/state\/dotmcp\/launchers\/[\w-]+$/.test(path);

/** Undefined if the script records no server. */
export function serverInScript(script: string, path: string): ScriptRecord | undefined {
  const line = script.split('\n').find((each) => each.startsWith(RECORD_PREFIX));
  return line ? parseStored(RECORD_FORMAT, line.slice(RECORD_PREFIX.length), path) : undefined;
}
