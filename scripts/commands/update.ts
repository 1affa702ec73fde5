// `update`: resolves locked servers again, and starts the old and the new version to compare their MCP tools.

import type { McpTool } from '../../doctor/connect.ts';
import type { LoadedRegistry } from '../../injectors/intent.ts';
import { isReady, namesOf } from '../../packages/locking.ts';
import { changesTree, type Settled, type TreeOutcome } from '../../packages/settle.ts';
import { findServers, type Server } from '../../registry/server.ts';
import { sameData } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { packageNamesIn, versionsIn } from '../output/packages.ts';
import { sayStatus } from '../output/status.ts';
import { type Cell, cellText, table } from '../output/table.ts';
import { print } from '../output/terminal.ts';
import { checkStartsWithoutScripts } from '../steps/packages.ts';
import { tryServer } from '../steps/try-server.ts';
import { changeLocks, type LockCommandOptions } from './lock.ts';

/**
 * Names of MCP tools. One is reworded if anything in its definition differs: its description, its parameters or its
 * hints.
 */
type McpToolChanges = Record<'added' | 'removed' | 'reworded', string[]>;

const COLOURS = { added: 'green', removed: 'red', reworded: 'yellow' } as const;

function changesBetweenLists(before: readonly McpTool[], after: readonly McpTool[]): McpToolChanges {
  const old = new Map(before.map((mcpTool) => [mcpTool.name, mcpTool]));
  const now = new Map(after.map((mcpTool) => [mcpTool.name, mcpTool]));
  return {
    added: [...now.keys()].filter((name) => !old.has(name)),
    removed: [...old.keys()].filter((name) => !now.has(name)),
    reworded: [...now.keys()].filter((name) => old.has(name) && !sameData(old.get(name), now.get(name))),
  };
}

/** Undefined if the old version does not start here. A new one that fails where the old one works is refused. */
async function compareVersions(old: Server, next: Server, machine: Machine): Promise<McpToolChanges | undefined> {
  // One after the other, since a server may listen on a fixed port.
  const { offered: before } = old.locked && isReady(old.locked, machine.paths) ? await tryServer(old, machine) : {};
  if (!before) return undefined;
  const { offered: after, error: cause } = await tryServer(next, machine);
  if (after) return changesBetweenLists(before, after);
  const cure = 'If it now needs install scripts, give it "install_scripts: true".';
  throw new UserError('cannot-start', `The new version does not start. ${cure}\n${cause?.message}`, { cause });
}

function chooseServers(names: readonly string[], { servers, locking }: LoadedRegistry): Server[] {
  if (!locking) throw new UserError('usage', 'There is no lock to update. `dotmcp lock` makes one.');
  if (names.length === 0) return servers;
  const named = findServers(names, servers);
  const unlocked = named.find(({ name }) => !locking.lockable.has(name));
  if (!unlocked) return named;
  const why = unlocked.lock === false ? 'it has "lock: false"' : locking.unlockable.get(unlocked.name);
  throw new UserError(
    'usage',
    `${unlocked.name} is not locked${why ? `, since ${why}` : ''}. There is nothing to update.`,
  );
}

function versionCell(outcome: TreeOutcome): Cell {
  const [from, to] = [versionsIn(outcome, 'before'), versionsIn(outcome, 'after')];
  if (outcome.error) return ['failed', 'red'];
  if (!changesTree(outcome)) return [`${to}, up to date`, 'dim'];
  if (from !== to) return [from ? `${from} → ${to}` : `${to}, locked`, 'green'];
  return [`${to}, with new dependencies`, 'green'];
}

function mcpToolLines(changes: McpToolChanges | undefined): Cell[] {
  if (!changes) return [['MCP tools not compared, since it does not run here', 'dim']];
  const kinds = (['added', 'removed', 'reworded'] as const).filter((kind) => changes[kind].length > 0);
  if (kinds.length === 0) return [['the same MCP tools', 'dim']];
  return kinds.map((kind) => [`${kind}: ${changes[kind].join(', ')}`, COLOURS[kind]]);
}

function printUpdates(
  outcomes: readonly TreeOutcome[],
  compared: ReadonlyMap<string, McpToolChanges | undefined>,
): void {
  const servers = outcomes.flatMap((outcome) => namesOf(outcome.servers).map((name) => ({ name, outcome })));
  if (servers.length === 0) sayStatus('No server is locked.');
  const rows = table(servers.map(({ name, outcome }) => [name, packageNamesIn(outcome), versionCell(outcome)])).split(
    '\n',
  );
  const lines = servers.flatMap(({ name, outcome }, index) => {
    const details = outcome.before && changesTree(outcome) ? mcpToolLines(compared.get(name)) : [];
    return [rows[index], ...details.map((cell) => `  ${cellText(cell, 2)}`)];
  });
  print(lines.join('\n'));
}

export const update = (
  names: string[],
  options: LockCommandOptions & { dryRun?: boolean },
  machine: Machine,
): Promise<void> =>
  changeLocks(options, machine, (loaded) => {
    const updating = new Set(chooseServers(names, loaded).map(({ name }) => name));
    const compared = new Map<string, McpToolChanges | undefined>();
    return {
      updating,
      isDryRun: options.dryRun,
      async tryOut(next, tree) {
        const [old] = findServers([next.name], loaded.servers);
        if (old?.locked) compared.set(next.name, await compareVersions(old, next, machine));
        else await checkStartsWithoutScripts(next, tree, machine);
      },
      report({ outcomes }: Settled) {
        const asked = outcomes.filter(({ servers }) => servers.some(({ server }) => updating.has(server.name)));
        if (!options.json) printUpdates(asked, compared);
        return { mcpTools: Object.fromEntries(compared) };
      },
    };
  });
