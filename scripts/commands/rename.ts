// `rename`. The registry's edit is in registry/edit/rename.ts, and the apply carries the tools' approvals.

import { loginMoves } from '../../bridge/sources/oauth/move.ts';
import { chooseTools, TOOL_NAMES } from '../../generators/index.ts';
import { NAME_REFERENCES } from '../../generators/name-references.ts';
import { sourcesOf } from '../../generators/sources.ts';
import type { Tool } from '../../generators/tool.ts';
import { toolsReserving } from '../../importers/names.ts';
import { surveyTools } from '../../importers/survey.ts';
import { claimOn, readLedger } from '../../injectors/ledger.ts';
import { hasSourceOfItsName, keepsSourceName, renameInFiles } from '../../registry/edit/rename.ts';
import { rewritesBetween } from '../../registry/edit/save.ts';
import { NAME_PATTERN } from '../../registry/field-values.ts';
import { localItemFor, type RegistryFiles } from '../../registry/local/read.ts';
import { isAlwaysBridged } from '../../registry/oauth.ts';
import { secretNamesOf } from '../../registry/secrets.ts';
import { findServers, isForTool, isHosted, nameKey, type Server, serversByNameKey } from '../../registry/server.ts';
import { ownValue } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { carryLogins, sourceNamesIn } from '../steps/carry-logins.ts';
import { changeRegistry, type EditOptions } from '../steps/change-registry.ts';
import { warnOfNamesInProject } from '../steps/project-files.ts';

const refuse = (message: string): UserError => new UserError('usage', message);

/** Whether this machine still has something under a name that has left the registry. */
const hasLeftovers = (from: string, to: string, files: RegistryFiles, { paths }: Machine): boolean =>
  localItemFor(files, from) !== undefined ||
  loginMoves(from, to, paths).length > 0 ||
  Object.values(readLedger(paths).files).some((record) => claimOn(record, from));

function checkFreeInRegistry(to: string, server: Server, files: RegistryFiles): void {
  if (to === server.name) throw refuse(`${to} has that name already.`);
  const { servers } = files.registry;
  const isOtherName = nameKey(to) !== nameKey(server.name);
  const taken = isOtherName ? (serversByNameKey(servers).get(nameKey(to)) ?? localItemFor(files, to)) : undefined;
  if (taken) throw refuse(`${taken.location} already has ${taken.name}. Choose another name.`);
  if (hasSourceOfItsName(server) && sourceNamesIn(servers).has(to))
    throw refuse(`"${to}" is the tokenBridge of a server, so the two would share one login. Choose another name.`);
  const tool = toolsReserving(to).find(({ name }) => isForTool(server, name));
  if (tool) throw refuse(`${tool.title} reserves the name "${to}". Choose another name.`);
}

function checkFreeOnMachine(to: string, server: Server, machine: Machine): void {
  const { entries } = surveyTools(machine);
  const own = entries.find(({ name, tool, isOurs }) => name === to && !isOurs && isForTool(server, tool.name));
  if (own) throw refuse(`${own.tool.title} has a server of your own named ${to}. Choose another name.`);
  if (loginMoves(server.name, to, machine.paths).some(({ isBlocked }) => isBlocked))
    throw refuse(`An earlier ${to} left a login to the same URL. End that first, with \`dotmcp logout ${to}\`.`);
}

/** Of the servers that share a source which is named after none of them, the first says how it logs in. */
function checkStaysOwner(server: Server, to: string, edited: RegistryFiles): void {
  const owner = keepsSourceName(server) && sourcesOf(edited.registry.servers).get(server.name)?.owner;
  if (!owner || owner.name === to) return;
  throw refuse(
    `${owner.name} shares Cursor's login to ${server.name}, and would take it over. First move ${server.name} above it, with \`dotmcp edit ${server.name}\`.`,
  );
}

function notesOn(server: Server, tools: readonly Tool[]): string[] {
  const secrets = secretNamesOf(server).filter((name) => name.startsWith(`${server.name}.`));
  const left = tools
    .filter((tool) => isForTool(server, tool.name))
    .flatMap(({ name, title }) => {
      const what = ownValue(NAME_REFERENCES, name)?.notCarried;
      return what ? `${what} (${title})` : [];
    });
  const isBridgedEverywhere = isAlwaysBridged(server) || server.oauth?.tokenBridge;
  if (isHosted(server) && !isBridgedEverywhere) left.push('a login that a tool made by itself');
  const notes = [
    secrets.length > 0 &&
      `It still reads ${secrets.join(', ')}. A secret keeps its name, which other machines know it by.`,
    keepsSourceName(server) &&
      `Its token source is still ${server.name}, the name under which Cursor stores the login.`,
    left.length > 0 && `These stay under the old name, if you have any: ${left.join('; ')}.`,
  ];
  return notes.filter((note) => note !== false);
}

export async function rename(from: string, to: string, options: EditOptions, machine: Machine): Promise<void> {
  if (!NAME_PATTERN.test(to))
    throw refuse('A name is 1 to 64 letters, digits, "_" or "-", and does not start with "-".');
  await changeRegistry(options, machine, (files, { servers, settings }, isCurrent) => {
    const known = serversByNameKey(servers);
    // The registry was renamed on another machine, or by a run that was killed, and this machine has yet to follow.
    const catchesUp = !known.has(nameKey(from)) && known.has(nameKey(to)) && hasLeftovers(from, to, files, machine);
    const [server] = findServers([catchesUp ? to : from], servers) as [Server];
    const [old, next] = catchesUp ? [from, server.name] : [server.name, to];
    if (!catchesUp) checkFreeInRegistry(next, server, files);
    if (!catchesUp && isCurrent) checkFreeOnMachine(next, server, machine);
    const edited = renameInFiles(files, old, next, catchesUp ? undefined : server, TOOL_NAMES);
    if (!catchesUp) checkStaysOwner(server, next, edited);

    const where = rewritesBetween(files, edited).map(({ path }) => displayPath(path));
    const formerNames = new Map(isCurrent ? [[next, old]] : []);
    return {
      edited,
      done: [
        where.length > 0 ? `Renamed ${old} to ${next} in ${where.join(' and ')}.` : `The registry has ${next} already.`,
      ],
      notes: notesOn({ ...server, name: old }, chooseTools(undefined, settings, machine)),
      servers: [server],
      howToLimit: () => 'A server has one name in every tool.',
      leaving: [{ ...server, name: old }],
      formerNames,
      // The old name leads to the moved login, so the entries work wherever a kill stops this.
      async beforeSave() {
        if (!isCurrent) return;
        await carryLogins(new Map(), servers, machine.paths);
        await carryLogins(formerNames, edited.registry.servers, machine.paths);
      },
    };
  });
  await warnOfNamesInProject([to], machine);
}
