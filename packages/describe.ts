// What a command that shows a server can say of its lock.

import { join } from 'node:path';
import type { Server } from '../registry/server.ts';
import type { Machine } from '../system/machine.ts';
import { installedCommand } from './installed/command.ts';
import { isReady, versionsText } from './locking.ts';

export interface LockDescription {
  /** As in `pkg@1.2.0`. */
  packages: string;
  /** The lock's path. */
  file: string;
  /** The install's path. */
  folder: string;
  /** The command that the runner starts, with its references unresolved. Undefined until it is installed. */
  words: string[] | undefined;
}

/** Undefined for a server that is not locked. */
export function describeLock(
  { locked, command = '', args = [] }: Server,
  machine: Machine,
): LockDescription | undefined {
  if (!locked) return undefined;
  const { file, install } = locked;
  const asWritten = { words: [command, ...args], env: machine.env };
  const words = isReady(locked, machine.paths) ? installedCommand(install, asWritten, machine).words : undefined;
  return { packages: versionsText(locked), file, folder: join(machine.paths.packages, install.folder), words };
}
