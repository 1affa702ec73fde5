// Imports the servers that Claude Code keeps for single projects, as servers with `folders`. It runs after the plan for
// the user-level entries, since those have the first right to a name.

import { basename } from 'node:path';
import { checksumOf } from '../injectors/entries.ts';
import { type Ledger, withRecords } from '../injectors/ledger.ts';
import type { ServerFields } from '../registry/schema.ts';
import { nameKey, type Server } from '../registry/server.ts';
import { dataKey, groupBy, type NonEmpty, withoutEmpty } from '../system/data.ts';
import { isInFolders, portableFolder } from '../system/folders.ts';
import { displayPath } from '../system/messages.ts';
import { realFolder } from '../system/os/repository.ts';
import type { Paths } from '../system/paths.ts';
import { connectionKey, notImportable } from './connection.ts';
import type { ParsedEntry, RawEntry } from './entry.ts';
import { type Variant, variantsOf } from './merge.ts';
import { takeName, toolsReserving, toServerName } from './names.ts';
import { entryParser } from './parse-entry.ts';
import { type ImportJob, type ImportPlan, planImport } from './plan.ts';
import type { PrivateEntry } from './survey.ts';

/** A private entry that the next apply is to remove, and the server that takes its place. */
export interface MovedEntry {
  entry: PrivateEntry;
  server: string;
}

function withMovedEntries(ledger: Ledger, moved: readonly MovedEntry[]): Ledger {
  const records = [...groupBy(moved, ({ entry }) => entry.path)].map(([file, inFile]) => {
    const imported = inFile.map(({ entry: { tool, keys, folder, value }, server }) => ({
      path: keys,
      folder,
      server,
      checksum: checksumOf(tool, value),
    }));
    return [file, { tool: inFile[0].entry.tool.name, servers: {}, ...ledger.files[file], imported }] as const;
  });
  return withRecords(ledger, records);
}

/** Marks the entries in the ledger, for injectors/folders/private-entries.ts. */
export async function markMovedEntries(moved: readonly MovedEntry[], paths: Paths): Promise<void> {
  if (moved.length === 0) return;
  const { updateLedger } = await import('../injectors/commit.ts');
  await updateLedger(paths, (ledger) => withMovedEntries(ledger, moved));
}

/** The entries of one server, one for each project. */
interface Group {
  parsed: ParsedEntry;
  entries: NonEmpty<PrivateEntry>;
}

/** The longest name that leaves room for a project's name after it. */
const MAX_STEM = 36;

/** Why the entry would no longer do what it does now, as a clause. */
function whyItMustStay({ folder, isSwitchedOff, hidesProjectEntry }: PrivateEntry, home: string): string | undefined {
  const real = realFolder(folder);
  if (!real) return 'that folder does not exist';
  if (isInFolders([real], home, home)) return '"folders" would give it to every project under that folder';
  if (isSwitchedOff) return 'it is switched off there';
  return hidesProjectEntry ? "the project's own server of that name would take its place" : undefined;
}

class PrivatePlanner {
  readonly moved: MovedEntry[] = [];
  private readonly takenNames: Set<string>;

  constructor(
    readonly plan: ImportPlan,
    private readonly job: ImportJob,
  ) {
    const names = [...job.registry, ...job.entries, ...plan.added.map(({ server }) => server)];
    this.takenNames = new Set(names.map(({ name }) => nameKey(name)));
  }

  skip(entries: readonly PrivateEntry[], reason: string): void {
    for (const entry of entries) {
      const name = `${entry.name} (for ${displayPath(entry.folder)})`;
      this.plan.skipped.push({ ...entry, name, error: notImportable(reason) });
    }
  }

  async planGroup(group: Group): Promise<void> {
    const { parsed, entries } = group;
    const name = toServerName(parsed.name);
    const key = nameKey(name);
    const known = [...this.job.registry, ...this.plan.added.map(({ server }) => server)];
    // An earlier import may have had to give it a longer name.
    const isRenamed = (server: ServerFields): boolean =>
      server.folders !== undefined && nameKey(server.name).startsWith(`${key.slice(0, MAX_STEM)}_`);
    const namesake = known.find((server) => nameKey(server.name) === key);
    for (const server of [...(namesake ? [namesake] : []), ...known.filter(isRenamed)]) {
      if (await this.isSame(server, parsed)) return this.join(server, group);
    }
    const hidesUsers = namesake ? !namesake.folders : this.job.entries.some((entry) => entry.name === parsed.name);
    if (hidesUsers) {
      const reason = `there it replaces your other server of that name. Under another name both would run; if that is fine, rename it and import again`;
      return this.skip(entries, reason);
    }
    const withProject = toServerName(`${name.slice(0, MAX_STEM)}-${basename(entries[0].folder).slice(0, 24)}`);
    this.add(takeName(this.takenNames.has(key) ? withProject : name, this.takenNames), group);
  }

  /** Asks the plan for user-level entries, so that secrets and a tool's own settings are compared in the same way. */
  private async isSame(server: ServerFields, parsed: ParsedEntry): Promise<boolean> {
    const registry = [{ file: '', location: '', ...server }];
    const entries: RawEntry[] = [{ ...parsed, name: server.name }];
    const { present } = await planImport({ ...this.job, registry, entries, take: [], resolve: async () => 'leave' });
    return present.length > 0;
  }

  private foldersOf(entries: readonly PrivateEntry[]): string[] {
    const { home } = this.job.context;
    return [...new Set(entries.map(({ folder }) => portableFolder(realFolder(folder) ?? folder, home)))];
  }

  private add(name: string, { parsed, entries }: Group): void {
    const [{ server, members }] = variantsOf(() => name, [parsed], this.job.context.home) as [Variant];
    const exclude_tools = toolsReserving(name).map((tool) => tool.name);
    const fields = withoutEmpty({ ...server, folders: this.foldersOf(entries), exclude_tools });
    this.plan.added.push({ server: fields, members });
    this.moved.push(...entries.map((entry) => ({ entry, server: name })));
  }

  private join(server: ServerFields, { parsed, entries }: Group): void {
    const { folders } = server;
    const lacking = entries.filter(({ folder }) => folders && !isInFolders(folders, folder, this.job.context.home));
    const more = this.foldersOf(lacking);
    this.moved.push(...entries.map((entry) => ({ entry, server: server.name })));
    if (!this.job.registry.includes(server as Server)) folders?.push(...more);
    else if (more.length > 0) this.plan.updated.push({ server: server as Server, members: [parsed], folders: more });
    else if (!this.plan.present.some((each) => each.server === server))
      this.plan.present.push({ server: server as Server, members: [parsed] });
  }
}

/** Adds to `plan`, and gives the entries that have moved. */
export async function planPrivateServers(
  found: readonly PrivateEntry[],
  plan: ImportPlan,
  job: ImportJob,
): Promise<MovedEntry[]> {
  const { home } = job.context;
  const planner = new PrivatePlanner(plan, job);
  const parse = entryParser(job.context);
  const importable = found
    .filter(({ tool }) => job.from.includes(tool))
    .flatMap((entry) => {
      const parsed = parse(entry);
      const obstacle = 'error' in parsed ? parsed.error.message : whyItMustStay(entry, home);
      if (obstacle) planner.skip([entry], obstacle);
      return obstacle || 'error' in parsed ? [] : { entry, parsed };
    });
  const groups = groupBy(importable, ({ parsed }) => {
    const { command, args, env, url, headers, type, ...settings } = parsed.value;
    return dataKey([parsed.name, connectionKey(parsed.connection, home), settings]);
  });
  // Of several servers with one name, the one that most projects have keeps it.
  for (const [first, ...others] of [...groups.values()].sort((a, b) => b.length - a.length))
    await planner.planGroup({ parsed: first.parsed, entries: [first.entry, ...others.map(({ entry }) => entry)] });
  return planner.moved;
}
