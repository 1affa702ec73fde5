// Turns a hosted server that each tool logs in to by itself into one whose login they all share. `login` and `init`
// offer that, and `add` points to it.

import { ensureLogin } from '../../bridge/tokens/commands.ts';
import { MIN_SECONDS_LEFT } from '../../bridge/tokens/expiry.ts';
import { openSource } from '../../bridge/tokens/open-source.ts';
import { asksForLogin } from '../../doctor/login-probe.ts';
import { sourceOf } from '../../generators/sources.ts';
import { loadFiles, loadRegistry } from '../../injectors/intent.ts';
import { resolveApplyTimeCommands } from '../../registry/apply-time-commands.ts';
import { declaresSource, sourceKindOf, sourceNamesOf } from '../../registry/oauth.ts';
import { findServers, type HostedServer, isHosted, isInProfile, nameKey, type Server } from '../../registry/server.ts';
import { isEmpty } from '../../system/data.ts';
import { reworded } from '../../system/errors.ts';
import { authorizationIn, isUnencrypted } from '../../system/http.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath, errorText } from '../../system/messages.ts';
import { literalText, parseReferences, resolveReferences } from '../../system/references.ts';
import { readSourceList } from '../../system/source-list.ts';
import type { LoginOptions } from '../commands/login.ts';
import { askYesOrNo } from '../output/prompts.ts';
import { say } from '../output/status.ts';
import { canAsk } from '../output/terminal.ts';
import { changeRegistry, type EditOptions } from './change-registry.ts';
import { sharedLoginStatus, signsInWithKey } from './login-status.ts';
import { withFields } from './set-fields.ts';

/** Whether the server could use a login of dotmcp's. */
export const mayUseLogin = (server: Server, profile: string): server is HostedServer =>
  isHosted(server) &&
  server.enabled !== false &&
  isInProfile(server, profile) &&
  sourceKindOf(server) !== 'command' &&
  authorizationIn(server.headers) === undefined &&
  !signsInWithKey(server) &&
  !isUnencrypted(server.url);

/** Without its headers, or with a reference in its URL, the server's answer would mean nothing. */
const probe = async (server: HostedServer, { env }: Machine): Promise<boolean> =>
  isEmpty(server.headers ?? {}) && literalText(parseReferences(server.url)) === server.url && asksForLogin(server, env);

export const askToShare = (name: string): Promise<boolean> =>
  askYesOrNo(`Each tool logs in to ${name} by itself. Log in now, once for all of them?`, {
    byDefault: true,
    ifCancelled: `${name} is as it was.`,
  });

/** The login comes before the edit. Some providers admit only the tools' own clients, and the server must keep working. */
export async function shareLogin(
  server: HostedServer,
  options: EditOptions & LoginOptions,
  machine: Machine,
): Promise<void> {
  const { name } = server;
  // An edit that cannot be made must fail before the user has logged in for it.
  withFields((await loadFiles(options, machine)).files, server, { bridge: true }, options.local, machine.paths);
  const resolve = (value: string): Promise<string> => resolveReferences(value, machine);
  try {
    const source = sourceOf(await resolveApplyTimeCommands({ ...server, bridge: true }, resolve));
    const { cursor } = readSourceList(machine.paths);
    const opened = await openSource(
      { name, url: await resolve(server.url), source, cursor, isRegistered: true },
      machine,
    );
    const request = { minSecondsLeft: MIN_SECONDS_LEFT.login, mayLogin: true, force: options.force };
    await ensureLogin(opened, request, { quiet: options.quiet, readsStdin: true });
  } catch (cause) {
    throw reworded(cause, (why) => `${why}\n${name} is as it was, so each tool still reaches it by itself.`);
  }
  await changeRegistry(options, machine, (files, { servers }) => {
    const [current] = findServers([name], servers) as [Server];
    const { edited, file } = withFields(files, current, { bridge: true }, options.local, machine.paths);
    const done = [`Logged in to ${name}, and gave it "bridge: true" in ${displayPath(file)}.`];
    return { edited, done, servers: [current], howToLimit: () => 'A shared login holds for every tool.' };
  });
}

/** Asks about each server in turn. A login that fails does not stop the others, and the result is then false. */
export async function offerToShare(
  servers: readonly HostedServer[],
  options: EditOptions,
  machine: Machine,
): Promise<boolean> {
  let hasFailed = false;
  for (const server of servers) {
    if (!(await askToShare(server.name))) continue;
    await shareLogin(server, options, machine).catch((error: unknown) => {
      say('warning', [errorText(error)]);
      hasFailed = true;
    });
  }
  return !hasFailed;
}

/**
 * For `init`, once the registry is written. On a terminal, it asks each hosted server whether it wants a login, and
 * offers to share that. It writes no tool's config.
 */
export async function offerSharedLogins(
  registry: string[],
  options: { json?: boolean; input?: boolean },
  machine: Machine,
): Promise<void> {
  if (!canAsk() || options.json || options.input === false) return;
  const editOptions = { registry, apply: false };
  const { servers, choice } = await loadRegistry(editOptions, machine);
  const candidates = servers
    .filter((server) => mayUseLogin(server, choice.profile))
    .filter((server) => server.bridge === undefined && !declaresSource(server));
  const answers = await Promise.all(candidates.map((server) => probe(server, machine)));
  await offerToShare(
    candidates.filter((_, index) => answers[index]),
    editOptions,
    machine,
  );
}

async function loginPointer(
  server: HostedServer,
  servers: readonly Server[],
  mayProbe: boolean,
  machine: Machine,
): Promise<string[]> {
  const command = `\`dotmcp login ${server.name}\``;
  if (declaresSource(server)) {
    const { state } = await sharedLoginStatus(server, sourceNamesOf(server)[0] as string, servers, machine);
    // A machine account logs in by itself.
    const isDue = state === 'logged-out' && server.oauth?.grant !== 'client_credentials';
    return isDue ? [`${command} logs in to it, for every tool.`] : [];
  }
  const needsLogin = server.oauth || server.oauth_by_tool || (mayProbe && (await probe(server, machine)));
  return needsLogin ? [`${server.name} needs a login. ${command} logs in once, for every tool.`] : [];
}

/**
 * For `add`, once it has applied. The server's fields often tell that it needs a login. Where they do not, the server is
 * asked, but only for a person at a terminal: a script's `add` never touches the network.
 */
export async function pointToLogin(names: readonly string[], options: EditOptions, machine: Machine): Promise<void> {
  const { servers, choice } = await loadRegistry(options, machine);
  const keys = new Set(names.map(nameKey));
  const added = servers
    .filter(({ name }) => keys.has(nameKey(name)))
    .filter((server) => mayUseLogin(server, choice.profile));
  const mayProbe = canAsk() && !options.json && options.apply !== false;
  say('note', (await Promise.all(added.map((server) => loginPointer(server, servers, mayProbe, machine)))).flat());
}
