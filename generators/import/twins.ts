// One server under two names. Spreading both would run it twice in every tool, and renaming one would break the
// permissions and logins that go by its name.
import type { ServerFields } from '../../registry/schema.ts';
import { toolNames } from './found.ts';
import type { Variant } from './merge.ts';
import type { ImportJob } from './plan.ts';
import { connectionKey } from './read-entry.ts';
import { hideSecrets } from './secrets.ts';

/** Keeps each later name to the tools that have it, and the first name out of those. Returns a note for each. */
export function separateTwins(added: readonly Variant[], { registry, backing, keptAt }: ImportJob): string[] {
  const keyOf = (server: ServerFields): string => connectionKey(server, backing.home);
  const firsts = new Map<string, Partial<Variant> & { server: ServerFields }>(
    registry.map((server) => [keyOf(server), { server }]),
  );
  const asKept = (server: ServerFields): ServerFields =>
    hideSecrets(server, (_label, secret) => keptAt(undefined, secret) ?? 'none');
  const notes: string[] = [];
  for (const variant of added.toSorted((a, b) => b.members.length - a.members.length)) {
    const { server, members } = variant;
    const first = firsts.get(keyOf(server)) ?? (registry.length > 0 ? firsts.get(keyOf(asKept(server))) : undefined);
    if (!first) firsts.set(keyOf(server), variant);
    if (!first || members.every(({ isOurs }) => isOurs)) continue;
    server.only_tools = toolNames(members);
    delete server.exclude_tools;
    const hasFirst = (name: string): boolean => first.members?.some(({ tool }) => tool.name === name) ?? true;
    const excluded = [...(first.server.exclude_tools ?? []), ...server.only_tools.filter((name) => !hasFirst(name))];
    if (first.members && excluded.length > 0) first.server.exclude_tools = [...new Set(excluded)];
    notes.push(
      `${server.name} is the same server as ${first.server.name}, so it stays with ${server.only_tools.join(', ')}.`,
    );
  }
  return notes;
}
