// Moves the stored logins of a token source to another name.

import { existsSync, renameSync } from 'node:fs';
import { writeMessage } from '../../../system/messages.ts';
import { withLock } from '../../../system/os/lock.ts';
import type { Paths } from '../../../system/paths.ts';
import { renewalLockPath } from '../../tokens/worker/files.ts';
import { laterNames, readRenamedLogins, renamedLoginsPath, writeRenamedLogins } from './renamed.ts';
import { holderOf, listLogins, pathOfId, registrationPathOfId } from './store.ts';

interface LoginMove {
  from: string;
  to: string;
  /** The new name has a login for that URL already. */
  isBlocked: boolean;
}

const withRenamesLock = <T>(paths: Paths, work: () => T | Promise<T>): Promise<T> =>
  withLock(`${renamedLoginsPath(paths)}.lock`, work);

/** The moves, by the ids of the logins. There is one for each URL that the source has logged in to. */
export function loginMoves(from: string, to: string, paths: Paths): LoginMove[] {
  const holder = holderOf(from, paths);
  const logins = holder === to ? [] : listLogins(paths);
  return logins
    .filter(({ name }) => name === holder)
    .map(({ id }) => {
      const next = encodeURIComponent(to) + id.slice(id.lastIndexOf('-'));
      return { from: id, to: next, isBlocked: logins.some((login) => login.id === next) };
    });
}

/** It waits for a refresh or a login that is under way. The move is one step, so a kill leaves the login whole. */
function moveLogin({ from, to }: LoginMove, paths: Paths): Promise<void> {
  const onLongWait = (owner: number): void => writeMessage(`Waiting for process ${owner} to finish with the login.`);
  const move = (): void => {
    for (const pathOf of [pathOfId, registrationPathOfId])
      if (existsSync(pathOf(from, paths))) renameSync(pathOf(from, paths), pathOf(to, paths));
  };
  return withLock(renewalLockPath('oauth', from, paths), move, { onLongWait });
}

/** False if there was nothing to move. A login that the new name has already stays. */
export async function moveLogins(from: string, to: string, paths: Paths): Promise<boolean> {
  if (loginMoves(from, to, paths).every(({ isBlocked }) => isBlocked)) return false;
  await withRenamesLock(paths, async () => {
    const holder = holderOf(from, paths);
    const moves = loginMoves(from, to, paths).filter(({ isBlocked }) => !isBlocked);
    // The record comes first. A name keeps to its own file for as long as that exists.
    const renamed = { ...readRenamedLogins(paths), [holder]: to };
    writeRenamedLogins(paths, renamed);
    for (const move of moves) await moveLogin(move, paths);
    // After a rename back, the name that is in use again leads nowhere else.
    const { [to]: _earlier, ...others } = renamed;
    writeRenamedLogins(paths, others);
  });
  return true;
}

/** An old name that the registry uses again, beside the new one, is another server. It must get a login of its own. */
export async function separateReusedNames(inUse: ReadonlySet<string>, paths: Paths): Promise<void> {
  const isReused = (name: string): boolean =>
    inUse.has(name) && laterNames(name, readRenamedLogins(paths)).some((later) => inUse.has(later));
  if (!Object.keys(readRenamedLogins(paths)).some(isReused)) return;
  await withRenamesLock(paths, () => {
    const kept = Object.entries(readRenamedLogins(paths)).filter(([name]) => !isReused(name));
    writeRenamedLogins(paths, Object.fromEntries(kept));
  });
}
