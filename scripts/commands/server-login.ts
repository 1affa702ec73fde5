// `dotmcp login` and `logout`. The bridge knows only what `apply` stored, so these look in the registry to find a
// server's token source, or to say why it has none.

import { chooseTools } from '../../generators/index.ts';
import { getsEntry, route } from '../../generators/route.ts';
import { type LoadedRegistry, loadRegistry } from '../../injectors/intent.ts';
import { declaresSource, sourceNamesOf } from '../../registry/oauth.ts';
import { findServers, isHosted, isInProfile, nameKey, type Server, serversByNameKey } from '../../registry/server.ts';
import { ownValue } from '../../system/data.ts';
import { hasCode, reworded, UserError } from '../../system/errors.ts';
import { authorizationIn } from '../../system/http.ts';
import type { Machine } from '../../system/machine.ts';
import { hasCredentialHeader } from '../../system/secrets/names.ts';
import { readSourceList } from '../../system/source-list.ts';
import { say } from '../output/status.ts';
import { type LoginOptions, login, logout } from './login.ts';

/** A login that `apply` has set up must work even if the registry has since been moved or broken. */
const registryIfReadable = (machine: Machine): Promise<LoadedRegistry | UserError> =>
  loadRegistry({}, machine).catch((error: unknown) => {
    if (error instanceof UserError) return error;
    throw error;
  });

const serverIn = (registry: LoadedRegistry | UserError, name: string): Server | undefined =>
  registry instanceof UserError ? undefined : serversByNameKey(registry.servers).get(nameKey(name));

/** The stored token source named `name`, or else the one that `server` uses. */
function storedSourceFor(name: string, server: Server | undefined, { paths }: Machine): string | undefined {
  const { sources } = readSourceList(paths);
  return [name, ...(server ? sourceNamesOf(server) : [])].find((each) => ownValue(sources, each));
}

/** Why `apply` has stored no token source for this server, and the cure. */
function whyNotBridged(server: Server, { choice, settings }: LoadedRegistry, machine: Machine): string {
  const { name, location } = server;
  if (server.enabled === false) return `${name} is disabled. Run \`dotmcp enable ${name}\` first.`;
  if (!isInProfile(server, choice.profile))
    return `${name} is not in the profile ${choice.profile}. Run \`dotmcp apply\` with one of its profiles first.`;
  const tools = chooseTools(undefined, settings, machine).filter((tool) => getsEntry(tool, server));
  if (tools.length === 0)
    return `No tool here gets ${name}. Run \`dotmcp apply --tools TOOL\` first, or name yours under "dotmcp.tools".`;
  const context = { ...machine, bridgeCommand: ',mcp-token' };
  if (declaresSource(server) || tools.some((tool) => route(server, tool, context).needs.source))
    return `${name} is not applied yet. Run \`dotmcp apply\` first.`;
  return (
    `${name} is not bridged, so each tool logs in to it by itself. For one login that they all share, ` +
    `add "bridge: true" at ${location} and run \`dotmcp apply\`.`
  );
}

function checkHasLogin(server: Server): void {
  const { name, headers } = server;
  if (!isHosted(server))
    throw new UserError('usage', `${name} is a command, so dotmcp has no login for it. Give it its key in "env".`);
  if (authorizationIn(headers) !== undefined)
    throw new UserError(
      'usage',
      `${name} sends its own Authorization header, so it uses no login. See ${server.location}.`,
    );
}

/** Such a server is bridged to keep its key out of the tools' configs, and not for a login. */
const signsInWithKey = (server: Server): boolean =>
  hasCredentialHeader(server.headers) && !declaresSource(server) && !server.oauth && !server.oauth_by_tool;

function warnIfUrlChanged({ name, url = '' }: Server, source: string, { paths }: Machine): void {
  const endpoints = readSourceList(paths).sources[source]?.endpoints ?? [];
  if (url.startsWith('$(') || endpoints.some((endpoint) => endpoint.url === url)) return;
  say('warning', [`The url of ${name} has changed, and this login is for the old one. Run \`dotmcp apply\`.`]);
}

export async function loginToServer(name: string, options: LoginOptions, machine: Machine): Promise<void> {
  if (options.url !== undefined) return login(name, options, machine);
  const registry = await registryIfReadable(machine);
  const server = serverIn(registry, name);
  const source = storedSourceFor(name, server, machine);
  // A name may be both a server's and that of another server's token source.
  const isOwnSource = server && (source === undefined || (isHosted(server) && sourceNamesOf(server).includes(source)));
  if (isOwnSource && !(registry instanceof UserError)) {
    checkHasLogin(server);
    if (source) warnIfUrlChanged(server, source, machine);
    // Cursor's login is found in Cursor's own files, so it needs no stored source.
    else if (server.token_source !== 'cursor')
      throw new UserError('unknown-server', whyNotBridged(server, registry, machine));
  }
  try {
    await login(source ?? server?.name ?? name, options, machine);
  } catch (error) {
    if (server && signsInWithKey(server) && hasCode(error, 'login-failed', 'invalid-login-settings')) {
      const advice = `${server.name} has a key in its headers, so it may need no login. \`dotmcp doctor ${server.name}\` tries that key.`;
      throw reworded(error, (why) => `${advice}\nThe login failed: ${why}`);
    }
    if (!hasCode(error, 'unknown-server')) throw error;
    if (hasCode(registry, 'invalid-registry', 'missing-anchor')) throw registry;
    // This names the server that was probably meant.
    if (!(registry instanceof UserError)) findServers([name], registry.servers);
    throw error;
  }
}

export async function logoutOfServer(name: string, url: string | undefined, machine: Machine): Promise<void> {
  if (url !== undefined) return logout(name, url, machine);
  const server = serverIn(await registryIfReadable(machine), name);
  const source = storedSourceFor(name, server, machine);
  try {
    await logout(source ?? server?.name ?? name, url, machine);
  } catch (cause) {
    if (!server || !hasCode(cause, 'unknown-server')) throw cause;
    const where = isHosted(server) ? ' It is not bridged, so log out in each tool.' : '';
    throw new UserError('unknown-server', `dotmcp holds no login for ${server.name}.${where}`, { cause });
  }
  if (server && isHosted(server) && !source && !declaresSource(server))
    say('note', [`${server.name} is not bridged, so each tool keeps its own login to it. Log out there too.`]);
}
