// The targets of a project. Every entry is native, since a teammate may have no dotmcp, and some tools read the files of
// others, so leaving an entry out does not always keep a server from a tool.

import { placeOf } from '../registry/project.ts';
import { valuesOf } from '../registry/secrets.ts';
import { isForTool, isHosted, type Server } from '../registry/server.ts';
import { sameData } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import type { ValueSlot } from './dialect.ts';
import { nativeFilter, nativeOAuth } from './native.ts';
import type { Route } from './route.ts';
import { entryFor, isSwitchedOff, type Target, type UnwantedServer } from './target.ts';
import type { Tool } from './tool.ts';

const SLOTS: Record<string, ValueSlot> = {
  command: 'command',
  args: 'arg',
  env: 'env',
  cwd: 'cwd',
  url: 'url',
  headers: 'header',
};

function whatToolLacks(tool: Tool, server: Server): string {
  if (!nativeFilter(tool, server.filter)) return 'this "filter"';
  if (server.cwd && !tool.features.includes('cwd')) return '"cwd"';
  if (server.type === 'sse' && !tool.features.includes('sse')) return '"type: sse"';
  const value = valuesOf(server).find(({ path: [field], key, parts }) => {
    const slot = SLOTS[field];
    return slot && tool.dialect.write(parts, slot, key) === undefined;
  });
  if (value) {
    const hasVariable = value.parts.some(({ kind }) => kind === 'variable');
    return `the ${hasVariable ? 'variable' : 'text'} in "${placeOf(value)}"`;
  }
  if (!isHosted(server)) return 'this command and its "env"';
  return nativeOAuth(tool, server).isComplete && !server.oauth ? 'these "headers"' : 'these "oauth" settings';
}

const unsupported = ({ location, name }: Server, problem: string): UserError =>
  new UserError('unsupported-by-tool', `${location}: ${name}: ${problem}`);

function needsDotmcp({ tool, routes }: Target): UserError | undefined {
  const route = routes.find(({ spec }) => spec.runs);
  if (!route) return undefined;
  return unsupported(
    route.server,
    `${tool.title} cannot take ${whatToolLacks(tool, route.server)} from a project file without dotmcp's ${route.spec.runs}, which a teammate may not have. Change that, or put ${tool.name} in the server's "exclude_tools".`,
  );
}

const ownFilesOf = (tool: Tool): readonly string[] => tool.project?.files ?? [];

export const sharesProjectFile = (a: Tool, b: Tool): boolean => ownFilesOf(a)[0] === ownFilesOf(b)[0];

/** Two tools with one file can only get the same entries. */
function disagreement(first: Target, second: Target): UserError | undefined {
  const entriesOf = ({ tool, routes }: Target): Map<string, unknown> =>
    new Map(routes.map((route) => [route.server.name, entryFor(tool, tool, route)]));
  const [a, b] = [entriesOf(first), entriesOf(second)];
  const route = [...first.routes, ...second.routes].find(({ server: { name } }) => !sameData(a.get(name), b.get(name)));
  if (!route) return undefined;
  return unsupported(
    route.server,
    `${first.tool.title} and ${second.tool.title} both read ${ownFilesOf(first.tool)[0]}, so they cannot differ in it. Name both or neither in "only_tools", "exclude_tools" and "overrides".`,
  );
}

/** A whole entry, since some tools refuse a lone switch. It is of the server's kind, since some merge the two. */
const switchedOff = (server: Server): Route => ({
  server: { ...server, overrides: undefined },
  spec: { ...(isHosted(server) ? { url: 'https://off.invalid/' } : { command: 'false' }), disabled: true },
  needs: {},
});

/** The target with the servers that it would load from other tools' files, switched off where it has a switch. */
function withUnwanted(target: Target, all: readonly Target[]): Target {
  const { tool } = target;
  const unwanted = new Map<string, UnwantedServer>();
  const routes = [...target.routes];
  for (const other of all) {
    const file = ownFilesOf(other.tool).find((each) => tool.project?.alsoReads?.includes(each));
    for (const route of file ? other.routes : []) {
      const { server } = route;
      if (isForTool(server, tool.name) || isSwitchedOff(other.tool, route) || unwanted.has(server.name)) continue;
      const error = unsupported(
        server,
        `It is not for ${tool.title}, which would load it from ${file} all the same. Give it to ${tool.name} too, or keep it from ${other.tool.name} as well.`,
      );
      const hasSwitch = tool.project?.switchesOffOthers;
      if (hasSwitch) routes.push(switchedOff(server));
      unwanted.set(server.name, { name: server.name, error: hasSwitch ? undefined : error });
    }
  }
  return { ...target, routes, unwanted: [...unwanted.values()] };
}

/** Takes the targets as they would be for a user. Of two tools with one file, the one that has no other writes it. */
export function asProjectTargets(generated: readonly Target[]): Target[] {
  const checked = generated.map((target) => {
    const error = target.error ?? needsDotmcp(target);
    return error ? { ...target, routes: [], error } : target;
  });
  return checked.map((target) => {
    const [first = target, second] = checked
      .filter(({ tool }) => sharesProjectFile(tool, target.tool))
      .sort((a, b) => a.files.length - b.files.length);
    if (!second) return target.error ? target : withUnwanted(target, checked);
    if (target === second) return { ...target, files: [], error: undefined };
    return { ...first, error: first.error ?? second.error ?? disagreement(first, second) };
  });
}
