// Decides what to add to the registry for the tools' entries, so that the next apply loses none of them.

import { getsEntry } from '../generators/route.ts';
import type { Tool } from '../generators/tool.ts';
import type { ServerFields } from '../registry/schema.ts';
import { isForTool, nameKey, type Server, serversByNameKey } from '../registry/server.ts';
import { scriptIndexInArgs } from '../system/command-line.ts';
import { mapValues, withoutEmpty } from '../system/data.ts';
import { UserError } from '../system/errors.ts';
import { separateAliases } from './aliases.ts';
import { notImportable } from './connection.ts';
import {
  type ImportContext,
  type ParsedEntry,
  type RawEntry,
  type SkippedEntry,
  takeCommand,
  toolNamesOf,
  toolTitlesOf,
} from './entry.ts';
import { coversSettings, isSameServer, type Variant, variantsOf } from './merge.ts';
import { commonestSpelling, groupByName, type NameGroup, takeName, toolsReserving } from './names.ts';
import { entryParser } from './parse-entry.ts';
import { hideSecrets } from './secrets.ts';

/** Servers of one name that differ. The registry's server, if it has one, is not among the variants. */
export interface Conflict {
  name: string;
  existing: Server | undefined;
  variants: Variant[];
}

/**
 * - `leave`: the other variants stay in their tools, and are not imported.
 * - `rename`: they are imported under other names.
 * - `registry`, or a variant: every tool gets that one.
 * - `undecided`: nobody could be asked. It is `leave`, except for an entry that may only be behind the registry.
 */
export type Resolution = 'leave' | 'rename' | 'registry' | 'undecided' | Variant;

/** A change to a server of the registry. The members' own settings become their tools' `overrides`. */
export interface Update {
  server: Server;
  members: ParsedEntry[];
  /** The members as a server, if its connection is to replace the registry's. Its secrets are still in it. */
  taken?: ServerFields;
  /** To add to its `folders`. */
  folders?: string[];
}

export interface ImportJob {
  entries: readonly RawEntry[];
  /** The tools to import from. The others' entries are looked at only so that the next apply does not overwrite them. */
  from: readonly Tool[];
  /** The servers for which the entry in one of those tools wins, with no question. */
  take?: readonly string[];
  installed: readonly Tool[];
  registry: readonly Server[];
  context: ImportContext;
  /** The name of a secret that has this value: one of this server's, or with no `server`, any. */
  findSecret(secret: string, server?: string): string | undefined;
  /** A value of the registry with its secrets filled in. */
  inlineSecrets(value: string): string;
  resolve(conflict: Conflict): Promise<Resolution>;
}

export interface ImportPlan {
  added: Variant[];
  /** The registry's servers that some tool has too. */
  present: { server: Server; members: RawEntry[] }[];
  updated: Update[];
  skipped: SkippedEntry[];
  /** Entries of dotmcp's that differ from the registry, where it is not known which of the two was changed. */
  undecided: RawEntry[];
  /** Tools to add to the `exclude_tools` of a server in the registry, since they keep an entry of their own. */
  exclusions: Map<Server, string[]>;
  /** Entries that the next apply is to replace or remove, though dotmcp did not write them. */
  adopted: RawEntry[];
  notes: string[];
}

const skip = (entries: readonly RawEntry[], reason: string): SkippedEntry[] =>
  entries.map((entry) => ({ ...entry, error: notImportable(reason) }));

/** The server as an earlier import would have stored it. A secret that is in no file matches nothing. */
const withStoredSecrets = (server: ServerFields, owner: string | undefined, job: ImportJob): ServerFields =>
  hideSecrets(server, (_label, secret) => job.findSecret(secret, owner) ?? 'none', job.context.env);

/** The registry may spell a secret in another way than an import would, as when it was written by hand or by 0.1.0. */
function withSecretsInlined(server: Server, { inlineSecrets }: ImportJob): Server {
  const { args, env, url, headers } = server;
  const script = scriptIndexInArgs(server);
  return withoutEmpty({
    ...server,
    args: args?.map((arg, index) => (index === script ? arg : inlineSecrets(arg))),
    env: mapValues(env, (value) => inlineSecrets(value)),
    url: url && inlineSecrets(url),
    headers: mapValues(headers, (value) => inlineSecrets(value)),
  });
}

class ImportPlanner {
  readonly plan: ImportPlan = {
    added: [],
    present: [],
    updated: [],
    skipped: [],
    undecided: [],
    exclusions: new Map(),
    adopted: [],
    notes: [],
  };
  private readonly parse: (raw: RawEntry) => ParsedEntry | SkippedEntry;
  private readonly registry: Map<string, Server>;
  private readonly takenNames: Set<string>;

  constructor(
    private readonly job: ImportJob,
    groups: readonly NameGroup[],
  ) {
    this.parse = entryParser(job.context);
    this.registry = serversByNameKey(job.registry);
    this.takenNames = new Set([...this.registry.keys(), ...groups.map(({ name }) => nameKey(name))]);
  }

  async planGroup({ name: proposed, entries }: NameGroup): Promise<void> {
    const existing = this.registry.get(nameKey(proposed));
    const name = existing?.name ?? proposed;
    // If the registry has the server, only the tools that it is for matter, and dotmcp's own entries come from it.
    const isRelevant = ({ tool }: RawEntry): boolean =>
      !existing || isForTool(existing, tool.name) || (this.isToTake(name) && this.job.from.includes(tool));
    const relevant = entries.filter(isRelevant);
    const results = relevant.filter(({ isOurs }) => !(existing && isOurs)).map(this.parse);
    const unimportable = results.filter((entry) => 'error' in entry);
    const parsed = results.filter((entry) => 'spec' in entry);
    const differing = existing ? this.planMatches(existing, parsed, relevant) : parsed;
    const nameFor = (members: readonly RawEntry[]): string => existing?.name ?? commonestSpelling(name, members);
    const variants = variantsOf(nameFor, differing, this.job.context.home).sort((a, b) => this.rank(b) - this.rank(a));

    const resolution = await this.resolve({ name, existing, variants });
    // The variant that gets the name, unless the registry's server keeps it.
    const winner = typeof resolution === 'object' ? resolution : existing ? undefined : variants[0];
    const keptApart = variants
      .filter((variant) => variant !== winner)
      .flatMap((other) => this.planOtherVariant(other, resolution, winner));
    const inOtherTools = entries.filter((entry) => !entry.isOurs && !isRelevant(entry));
    this.plan.skipped.push(
      ...unimportable,
      ...skip(inOtherTools, "the registry's server of that name leaves this tool out"),
    );

    const excluded = toolNamesOf([...unimportable, ...keptApart]);
    if (!existing) return winner && this.add(winner, excluded);
    if (excluded.length > 0) this.plan.exclusions.set(existing, excluded);
    if (!winner) return;
    this.plan.present = this.plan.present.filter(({ server }) => server !== existing);
    this.plan.updated.push({ server: existing, members: winner.members, taken: winner.server });
    this.plan.adopted.push(...winner.members.filter((entry) => entry.name !== name));
  }

  private isToTake(name: string): boolean {
    return this.job.take?.some((each) => nameKey(each) === nameKey(name)) ?? false;
  }

  /** Plans the entries that are the registry's server, and returns the others. */
  private planMatches(server: Server, parsed: readonly ParsedEntry[], all: readonly RawEntry[]): ParsedEntry[] {
    const same = parsed.filter((entry) => isForTool(server, entry.tool.name) && this.isSameServer(server, entry));
    const covered = same.filter((entry) => coversSettings(server, entry));
    // A setting that was made in one tool concerns that tool alone, so there is nothing to ask.
    const adjusted = same.filter((entry) => entry.change === 'certain' && !covered.includes(entry));
    const members = [...all.filter(({ isOurs }) => isOurs), ...covered];
    if (members.length > 0) this.plan.present.push({ server, members });
    if (adjusted.length > 0) this.plan.updated.push({ server, members: adjusted });
    this.plan.adopted.push(...covered.filter(({ name }) => name !== server.name));
    return parsed.filter((entry) => !covered.includes(entry) && !adjusted.includes(entry));
  }

  private async resolve(conflict: Conflict): Promise<Resolution> {
    const { name, existing, variants } = conflict;
    if (variants.length <= (existing ? 0 : 1)) return 'leave';
    if (!this.isToTake(name)) return this.job.resolve(conflict);
    const [first, second] = variants.filter((variant) => this.rank(variant) > 0);
    if (!first || !second) return first ?? 'undecided';
    throw new UserError(
      'usage',
      `${name} differs between ${toolTitlesOf(first.members)} and ${toolTitlesOf(second.members)}. Name the tool to take it from, as in \`${takeCommand(first.members[0] as RawEntry)}\`.`,
    );
  }

  /** A variant from a tool that the user named comes before one from any other tool. */
  private rank({ members }: Variant): number {
    return Number(members.some(({ tool }) => this.job.from.includes(tool)));
  }

  /** Between an import and the next apply, the registry reads a secret from a file while the entry still holds it. */
  private isSameServer(server: Server, entry: ParsedEntry): boolean {
    const { home } = this.job.context;
    if ([server, withSecretsInlined(server, this.job)].some((each) => isSameServer(each, entry, home))) return true;
    const asServer = { name: server.name, ...entry.connection, oauth: entry.client };
    const { oauth = {}, ...connection } = withStoredSecrets(asServer, server.name, this.job);
    return isSameServer(server, { ...entry, connection, client: oauth }, home);
  }

  /** Plans a variant that does not get the name. Returns the entries whose tools must not get the winner. */
  private planOtherVariant(variant: Variant, resolution: Resolution, winner: Variant | undefined): RawEntry[] {
    const { server, members } = variant;
    if (resolution === 'registry' || typeof resolution === 'object') {
      this.plan.adopted.push(...members);
      return [];
    }
    // Leaving these would cut their tools off from an edit to the registry.
    if (resolution === 'undecided' && members.every(({ change }) => change === 'possible')) {
      this.plan.undecided.push(...members);
      return [];
    }
    // An entry that dotmcp wrote cannot be left: the next apply would remove it, since the registry does not have it.
    if (resolution === 'rename' || members.some(({ isOurs }) => isOurs)) {
      const name = takeName(`${server.name.slice(0, 48)}-${members[0]?.tool.name}`, this.takenNames);
      const [renamed = variant] = variantsOf(() => name, members, this.job.context.home);
      this.add({ members, server: { ...renamed.server, only_tools: toolNamesOf(members) } }, []);
    } else {
      const other = winner ? `the one in ${toolTitlesOf(winner.members)}` : 'the one in the registry';
      const wasChanged = members.every(({ change }) => change === 'certain');
      const reason = wasChanged
        ? `it was changed there after dotmcp wrote it. To use that change in every tool, run \`${takeCommand(members[0] as RawEntry)}\``
        : `it differs from ${other}`;
      this.plan.skipped.push(...skip(members, reason));
    }
    return members;
  }

  private add({ server, members }: Variant, excluded: readonly string[]): void {
    const having = toolNamesOf(members);
    // If dotmcp wrote all of the entries, an earlier registry left the other tools out on purpose.
    const wasChosen = members.every(({ isOurs }) => isOurs);
    const lacking = this.job.installed.filter((tool) => wasChosen && !having.includes(tool.name));
    const unwanted = [...lacking, ...toolsReserving(server.name)].filter((tool) => getsEntry(tool, server));
    const without = [...new Set([...excluded, ...unwanted.map(({ name }) => name)])];
    const tools = wasChosen && without.length > having.length ? { only_tools: having } : { exclude_tools: without };
    this.plan.added.push({ server: withoutEmpty({ ...server, ...tools }), members });
    this.plan.adopted.push(...members.filter(({ name }) => name !== server.name));
  }
}

export async function planImport(job: ImportJob): Promise<ImportPlan> {
  const groups = groupByName(job.entries);
  const offered = groups.filter(({ entries }) => entries.some(({ tool }) => job.from.includes(tool)));
  const unknown = job.take?.find((name) => !offered.some((group) => nameKey(group.name) === nameKey(name)));
  if (unknown) throw new UserError('usage', `--take found no entry named ${JSON.stringify(unknown)} to import.`);
  const planner = new ImportPlanner(job, groups);
  for (const group of offered) await planner.planGroup(group);
  const { plan } = planner;
  const asStored = (server: ServerFields): ServerFields => withStoredSecrets(server, undefined, job);
  plan.notes.push(...separateAliases(plan.added, job.registry, job.context.home, asStored));
  return plan;
}
