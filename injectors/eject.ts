// Plans an `eject`: an apply whose entries need nothing of dotmcp's, and which also takes out chezmoi's hook.

import { allRoutesOf } from '../generators/folders.ts';
import { storedTool, TOOLS } from '../generators/index.ts';
import { type PlainRoute, plainRoute } from '../generators/plain/route.ts';
import { presentValues } from '../generators/plain/values.ts';
import { isInternal, type Target } from '../generators/target.ts';
import type { Tool } from '../generators/tool.ts';
import { hookFor } from '../registry/starter.ts';
import { type Data, dataKey } from '../system/data.ts';
import { toUserError, UserError } from '../system/errors.ts';
import { parseConfig, valuesMatching } from './entries.ts';
import { type ProjectRoute, projectRoutesOf, withPrivateEntries } from './folders/eject.ts';
import { type Intent, userTargets } from './intent.ts';
import { type FileChange, modeOf, readLive } from './live-file.ts';
import { makePlan, type Plan } from './plan.ts';
import type { FilePlan } from './plan-file.ts';

/** One server in one tool. */
export interface EjectedEntry extends Pick<PlainRoute, 'losses' | 'secrets'> {
  server: string;
  tool: Tool;
  /** Why no plain entry can work. */
  error?: UserError;
}

export interface Ejection {
  intent: Intent;
  entries: EjectedEntry[];
  /** The servers with `folders`, for the tool that has private entries. */
  inProjects: ProjectRoute[];
  /** The removal of each of chezmoi's hooks. */
  hooks: FileChange[];
}

/** It reads the servers' secrets, and runs their commands. */
export async function prepareEjection(usual: Intent): Promise<Ejection> {
  const { machine } = usual;
  const routed = new Set(userTargets(usual).flatMap(({ routes }) => routes.map(({ server }) => server.name)));
  const running = usual.servers.filter(({ name, enabled }) => routed.has(name) && enabled !== false);
  const presentValue = await presentValues(running, machine);
  const entries: EjectedEntry[] = [];
  const inProjects: ProjectRoute[] = [];
  const plainTarget = (target: Target): Target => {
    const { tool } = target;
    if (isInternal(tool)) return { ...target, routes: [] };
    const routes = allRoutesOf(target).flatMap((route) => {
      const entry = { server: route.server.name, tool, losses: [], secrets: [] };
      try {
        const plain = plainRoute(route, tool, presentValue, machine);
        inProjects.push(...projectRoutesOf(plain, machine.home));
        entries.push({ ...entry, losses: plain.losses, secrets: plain.secrets });
        return plain.server.folders ? [] : plain;
      } catch (error) {
        // A server that is switched off does not work now either, so it is no reason to stop.
        if (route.spec.disabled)
          entries.push({ ...entry, losses: ['is switched off, and stays only in the registry'] });
        else entries.push({ ...entry, error: toUserError(error) });
        return [];
      }
    });
    return { ...target, routes, folderRoutes: undefined };
  };
  // With no servers, the own files keep only what other entries still use.
  const intent = { ...usual, servers: [], missingSecrets: new Map(), targets: usual.targets.map(plainTarget) };
  const hooks = [...new Set(usual.choice.registries.flatMap((registry) => hookFor(registry) ?? []))]
    .map((path) => ({ live: readLive(path), after: undefined, mode: modeOf(path) }))
    .filter(({ live }) => live.bytes);
  return { intent, entries, inProjects, hooks };
}

export const holdsSecrets = ({ entries }: Ejection, { tool, record }: FilePlan): boolean =>
  entries.some(
    (entry) => entry.tool === tool && entry.secrets.length > 0 && (record?.servers[entry.server] || record?.imported),
  );

export async function planEjection(ejection: Ejection): Promise<Plan> {
  const plan = await makePlan(ejection.intent);
  const files = await Promise.all(plan.files.map((file) => withPrivateEntries(file, ejection.inProjects)));
  return {
    ...plan,
    files: files.map((file) => (holdsSecrets(ejection, file) ? { ...file, mode: 0o600 } : file)),
    ownChanges: (ledger, written) => [...plan.ownChanges(ledger, written), ...ejection.hooks],
  };
}

/** The runner, the bridge, `dotmcp` as a program, or a file in dotmcp's state folder. */
const USES_DOTMCP = /\bmcp-token\b|\/state\/dotmcp\/|(\$\(|"command":\[?"|\/bin\/)dotmcp[" ]/;

export interface DependentOnDotmcp {
  name: string;
  path: string;
}

function entriesIn(tool: Tool, path: string, planned: string | undefined): [name: string, value: Data][] {
  try {
    const { document, entries } = parseConfig(tool, planned ?? readLive(path).text ?? '', path);
    const [top, ...rest] = tool.projectServers ?? [];
    const forProjects = top ? valuesMatching(document.get([top]), rest) : [];
    return [
      ...[...entries.byName].flatMap(([name, found]) => found.map(({ value }): [string, Data] => [name, value])),
      ...forProjects.map(({ path: keys, value }): [string, Data] => [`${keys.at(-1)} (for ${keys[0]})`, value]),
    ];
  } catch (error) {
    // The tool cannot start anything from that file either.
    if (error instanceof UserError) return [];
    throw error;
  }
}

/** The entries that will still need dotmcp after the plan: those that the user wrote or copied, or that run a script. */
export function stillDependent({ files, ledger }: Plan, { machine }: Intent): DependentOnDotmcp[] {
  const planned = new Map(files.map(({ live, after = '' }) => [live.path, after]));
  const configs = new Map([
    ...TOOLS.flatMap((tool) => tool.files(machine).map((path) => [path, tool] as const)),
    ...Object.entries(ledger.files).map(([path, { tool }]) => [path, storedTool(tool)] as const),
  ]);
  return [...configs].flatMap(([path, tool]) =>
    (tool ? entriesIn(tool, path, planned.get(path)) : [])
      .filter(([, value]) => USES_DOTMCP.test(dataKey(value)))
      .map(([name]) => ({ name, path })),
  );
}
