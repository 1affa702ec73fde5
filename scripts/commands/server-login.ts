// `dotmcp login` and `logout`. The bridge knows only what `apply` stored, so these look in the registry to find a
// server's token source, or to say why it has none.

import { generate } from '../../generators/generate.ts';
import { chooseTools } from '../../generators/index.ts';
import { type LoadedRegistry, loadRegistry } from '../../injectors/intent.ts';
import { declaresSource, isAlwaysBridged, sourceKindOf, sourceNamesOf } from '../../registry/oauth.ts';
import {
  findServers,
  type HostedServer,
  isHosted,
  isInProfile,
  nameKey,
  type Server,
  serversByNameKey,
} from '../../registry/server.ts';
import { ownValue } from '../../system/data.ts';
import { hasCode, reworded, UserError } from '../../system/errors.ts';
import { authorizationIn } from '../../system/http.ts';
import type { Machine } from '../../system/machine.ts';
import { hasCredentialHeader } from '../../system/secrets/names.ts';
import { readSourceList } from '../../system/source-list.ts';
import { say } from '../output/status.ts';
import { canAsk } from '../output/terminal.ts';
import { signsInWithKey } from '../steps/login-status.ts';
import { type LoginOptions, login, logout } from './login.ts';

export interface ServerLoginOptions extends LoginOptions {
  /** Bridge a server that is not bridged, without asking. */
  share?: boolean;
  local?: boolean;
}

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

/** For each tool that gets the server, the token source that it uses, or undefined if it connects by itself. */
const sourcesInTools = (server: Server, { settings }: LoadedRegistry, machine: Machine): (string | undefined)[] =>
  generate([server], chooseTools(undefined, settings, machine), machine).flatMap(({ routes }) =>
    routes.map(({ needs }) => needs.source),
  );

/** Why `apply` has stored no token source for this server, and the cure. Undefined if it is simply not bridged. */
function whyNotApplied(server: Server, registry: LoadedRegistry, machine: Machine): string | undefined {
  const { choice } = registry;
  const { name } = server;
  if (server.enabled === false) return `${name} is disabled. Run \`dotmcp enable ${name}\` first.`;
  if (!isInProfile(server, choice.profile))
    return `${name} is not in the profile ${choice.profile}. Run \`dotmcp apply\` with one of its profiles first.`;
  const sources = sourcesInTools(server, registry, machine);
  if (sources.length === 0)
    return `No tool here gets ${name}. Run \`dotmcp apply --tools TOOL\` first, or name yours under "dotmcp.tools".`;
  const isBridged = declaresSource(server) || sources.some(Boolean);
  return isBridged ? `${name} is not applied yet. Run \`dotmcp apply\` first.` : undefined;
}

/** A `bridge: false`, a `tokenBridge` or a key says that the user has chosen how each tool signs in. */
const mayOffer = (server: Server): boolean =>
  server.bridge !== false && !declaresSource(server) && sourceKindOf(server) === 'oauth' && !signsInWithKey(server);

/** Shares one login, if the user agrees. Returns whether it did. */
async function shareIfWanted(server: HostedServer, options: ServerLoginOptions, machine: Machine): Promise<boolean> {
  const mayAsk = canAsk() && !options.quiet;
  if (!options.share && !mayAsk) return false;
  const { askToShare, shareLogin } = await import('../steps/share-login.ts');
  if (!options.share && !(await askToShare(server.name))) return false;
  await shareLogin(server, options, machine);
  return true;
}

const notBridged = ({ name, location }: Server): string =>
  `${name} is not bridged, so each tool logs in to it by itself. For one login that they all share, run ` +
  `\`dotmcp login ${name} --share\`, or add "bridge: true" at ${location} and apply.`;

function checkHasLogin(server: Server): asserts server is HostedServer {
  const { name, headers } = server;
  if (!isHosted(server))
    throw new UserError('usage', `${name} is a command, so dotmcp has no login for it. Give it its key in "env".`);
  if (authorizationIn(headers) !== undefined)
    throw new UserError(
      'usage',
      `${name} sends its own Authorization header, so it uses no login. See ${server.location}.`,
    );
}

function warnIfUrlChanged({ name, url = '' }: Server, source: string, { paths }: Machine): void {
  const endpoints = readSourceList(paths).sources[source]?.endpoints ?? [];
  if (url.startsWith('$(') || endpoints.some((endpoint) => endpoint.url === url)) return;
  say('warning', [`The url of ${name} has changed, and this login is for the old one. Run \`dotmcp apply\`.`]);
}

export async function loginToServer(name: string, options: ServerLoginOptions, machine: Machine): Promise<void> {
  if (options.url !== undefined) return login(name, options, machine);
  const registry = await registryIfReadable(machine);
  const server = serverIn(registry, name);
  const source = storedSourceFor(name, server, machine);
  // A name may be both a server's and that of another server's token source.
  const isOwnSource = server && (source === undefined || (isHosted(server) && sourceNamesOf(server).includes(source)));
  if (isOwnSource && !(registry instanceof UserError)) {
    checkHasLogin(server);
    // Cursor's login is found in Cursor's own files, so it needs no stored source.
    const needsSource = !source && server.token_source !== 'cursor';
    const obstacle = needsSource && whyNotApplied(server, registry, machine);
    if (obstacle) throw new UserError('unknown-server', obstacle);
    // One tool that cannot reach the server by itself gives it a source, while the others still log in themselves.
    const isShareable =
      (options.share ? !isAlwaysBridged(server) : mayOffer(server)) &&
      (needsSource || sourcesInTools(server, registry, machine).includes(undefined));
    if (isShareable && (await shareIfWanted(server, options, machine))) return;
    if (needsSource) throw new UserError('unknown-server', notBridged(server));
    if (source) warnIfUrlChanged(server, source, machine);
  }
  try {
    await login(source ?? server?.name ?? name, options, machine);
  } catch (error) {
    if (server && signsInWithKey(server) && hasCode(error, 'login-failed', 'invalid-login-settings')) {
      const place = hasCredentialHeader(server.headers) ? 'headers' : 'url';
      const advice = `${server.name} has a key in its ${place}, so it may need no login. \`dotmcp doctor ${server.name}\` tries that key.`;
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
