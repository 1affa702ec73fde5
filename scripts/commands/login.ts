// `login` and `logout` of a token source, for both programs.
import { forgetOpenings } from '../../bridge/proxy/lazy/cache.ts';
import { ensureLogin, logOut, logOutEverywhere } from '../../bridge/tokens/commands.ts';
import { MIN_SECONDS_LEFT, secondsLeft } from '../../bridge/tokens/expiry.ts';
import { openByName } from '../../bridge/tokens/open-source.ts';
import type { Machine } from '../../system/machine.ts';
import { displayDuration, errorText, writeMessage } from '../../system/messages.ts';

export interface LoginOptions {
  force?: boolean;
  quiet?: boolean;
  proactiveRotation?: boolean;
  url?: string;
}

/** Makes sure that there is a token with time left. It does not print the token, since terminals keep their output. */
export async function login(
  name: string,
  { force, quiet, proactiveRotation = true, url }: LoginOptions,
  machine: Machine,
): Promise<void> {
  const minSecondsLeft = proactiveRotation ? MIN_SECONDS_LEFT.login : MIN_SECONDS_LEFT.request;
  const opened = await openByName(name, url, machine);
  const request = { minSecondsLeft, force, mayLogin: true };
  const before = opened.source.read()?.value;
  const { token, warning } = await ensureLogin(opened, request, { quiet, readsStdin: true });
  if (force || (!before && !opened.source.inMemory)) forgetOpenings(machine.paths, name);
  if (!proactiveRotation && opened.target.kind === 'cursor') {
    const { seedCurrentWorkspace } = await import('../../bridge/launch/workspace-tokens.ts');
    const renewed = token.value === before ? undefined : token.value;
    await seedCurrentWorkspace(opened, renewed, (error) => writeMessage(errorText(error)));
  }
  if (warning) return writeMessage(errorText(warning));
  const left = secondsLeft(token);
  const lifetime = left === undefined ? '' : ` The token is good for ${displayDuration(left)}.`;
  const done = opened.source.inMemory
    ? `${name} has no login. Its \`token\` in the registry gave a token, which was not sent to the server.`
    : `Logged in to ${name}.`;
  if (!quiet) writeMessage(done + lifetime);
}

/** Revokes and deletes the login for `url`. Without one, it does so for every login that is stored under the name. */
export async function logout(name: string, url: string | undefined, machine: Machine): Promise<void> {
  if (url !== undefined) return writeMessage(await logOut(await openByName(name, url, machine)));
  for await (const report of logOutEverywhere(name, machine)) writeMessage(report);
}
