// What an import into a project adds to an ordinary one. Its servers must suit the tools without the runner or the
// bridge, and two tools that share a file must get the same entries, or the next apply would fail.

import { generate } from '../generators/generate.ts';
import { sharesProjectFile } from '../generators/project-targets.ts';
import type { Tool } from '../generators/tool.ts';
import type { ServerFields } from '../registry/schema.ts';
import { isForTool } from '../registry/server.ts';
import { withoutEmpty } from '../system/data.ts';
import type { Machine } from '../system/machine.ts';
import { notImportable } from './connection.ts';
import type { RawEntry } from './entry.ts';
import type { ImportPlan } from './plan.ts';

/** These tools, and those that share a file with one of them. */
const withSharers = (some: readonly Tool[], tools: readonly Tool[]): Tool[] =>
  tools.filter((tool) => some.some((other) => sharesProjectFile(tool, other)));

function withOverridesShared(server: ServerFields, tools: readonly Tool[]): ServerFields {
  const shared = tools.flatMap((tool) => {
    const keys = withSharers([tool], tools)
      .map(({ name }) => server.overrides?.[name])
      .find(Boolean);
    return keys ? [[tool.name, keys]] : [];
  });
  return withoutEmpty({ ...server, overrides: Object.fromEntries(shared) });
}

/** The tools that the server is for, and that cannot get it. */
function unableTools(server: ServerFields, tools: readonly Tool[], machine: Machine): Tool[] {
  const fails = (tool: Tool): boolean =>
    generate([{ ...server, file: '', location: '' }], [tool], machine).some(({ error }) => error);
  const without = tools.filter((tool) => !isForTool(server, tool.name) || fails(tool));
  return withSharers(without, tools).filter(({ name }) => isForTool(server, name));
}

export function fittedToProject(plan: ImportPlan, tools: readonly Tool[], machine: Machine): ImportPlan {
  const fitted: ImportPlan = {
    ...plan,
    added: [],
    skipped: [...plan.skipped],
    notes: [...plan.notes],
    exclusions: new Map(),
  };
  const staying = new Set<RawEntry>();
  for (const { server: given, members } of plan.added) {
    const unable = unableTools(given, tools, machine);
    const exclude_tools = [...(given.exclude_tools ?? []), ...unable.map(({ name }) => name)];
    const server = withOverridesShared({ ...given, exclude_tools }, tools);
    for (const entry of members) if (!isForTool(server, entry.tool.name)) staying.add(entry);
    if (!tools.some(({ name }) => isForTool(server, name))) {
      const error = notImportable('dotmcp cannot write it into a project file so that it means the same');
      fitted.skipped.push(...members.map((entry) => ({ ...entry, error })));
      continue;
    }
    fitted.added.push({ server, members });
    const titles = unable.map(({ title }) => title).join(', ');
    if (titles) fitted.notes.push(`${server.name} is not for ${titles}, since a project file cannot express it there.`);
  }
  for (const [server, names] of plan.exclusions) {
    const excluded = withSharers(
      tools.filter(({ name }) => names.includes(name)),
      tools,
    );
    fitted.exclusions.set(
      server,
      excluded.map(({ name }) => name),
    );
  }
  // An entry that is claimed and not written again would be removed.
  return { ...fitted, adopted: plan.adopted.filter((entry) => !staying.has(entry)) };
}
