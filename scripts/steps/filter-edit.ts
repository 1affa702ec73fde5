// The filter that `inspect` writes, from checkboxes or from --allow and --deny.

import { allows, matchesPattern } from '../../bridge/proxy/filter.ts';
import { isEmpty, withoutEmpty } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import type { McpToolFilter } from '../../system/source-list.ts';
import { nearest } from '../../system/text/suggest.ts';

export interface FilterFlags {
  allow?: string[];
  deny?: string[];
  /** Start from no filter. */
  reset?: boolean;
}

const unique = (names: readonly string[]): string[] => [...new Set(names)];

const matchesAny = (patterns: readonly string[], name: string): boolean =>
  patterns.some((pattern) => matchesPattern(pattern, name));

/** Undefined for one that says nothing, which takes the field out of the registry. */
function filterOf(allow: string[] | undefined, deny: string[]): McpToolFilter | undefined {
  const filter = withoutEmpty({ allow: allow && unique(allow), deny: unique(deny) });
  return isEmpty(filter) ? undefined : filter;
}

export function noSuchMcpTool(server: string, name: string, offered: readonly string[]): string {
  const meant = name.includes('*') ? undefined : nearest(name, offered);
  const hint = meant ? `Did you mean "${meant}"?` : `\`dotmcp inspect ${server}\` lists its MCP tools.`;
  return `There is no MCP tool ${JSON.stringify(name)}. ${hint}`;
}

/** --allow replaces the allow list, and --deny adds to the deny list. So what was denied stays so, unless it is named. */
export function filterFromFlags(
  server: string,
  current: McpToolFilter | undefined,
  flags: FilterFlags,
  offered: readonly string[],
): McpToolFilter | undefined {
  const { allow: allowed = [], deny: denied = [] } = flags;
  const unknown = [...allowed, ...denied].find((pattern) => !offered.some((name) => matchesPattern(pattern, name)));
  if (unknown !== undefined) throw new UserError('usage', `${server}: ${noSuchMcpTool(server, unknown, offered)}`);

  const old = (flags.reset ? undefined : current) ?? {};
  const stillDenied = (old.deny ?? []).filter((pattern) => !allowed.includes(pattern));
  for (const name of allowed.filter((pattern) => !pattern.includes('*'))) {
    const pattern = stillDenied.find((each) => matchesPattern(each, name));
    if (pattern)
      throw new UserError(
        'usage',
        `"${pattern}" in filter.deny would still hide ${name}. Add --reset to start from no filter.`,
      );
  }
  return filterOf(flags.allow ?? old.allow, [...stillDenied, ...denied]);
}

/**
 * The filter that offers exactly the `picked` MCP tools. Each of the current patterns stays while it is true. A new
 * filter is the shorter of an allow list and a deny list.
 */
export function filterFromPicks(
  current: McpToolFilter = {},
  picked: readonly string[],
  offered: readonly string[],
): McpToolFilter | undefined {
  const isPicked = new Set(picked);
  const deny = (current.deny ?? []).filter((pattern) => !picked.some((name) => matchesPattern(pattern, name)));
  const toHide = offered.filter((name) => !isPicked.has(name) && !matchesAny(deny, name));
  if (!current.allow && (current.deny || toHide.length <= picked.length))
    return filterOf(undefined, [...deny, ...toHide]);
  const allow = (current.allow ?? []).filter((pattern) => !toHide.some((name) => matchesPattern(pattern, name)));
  return filterOf([...allow, ...picked.filter((name) => !allows({ allow }, name))], deny);
}
