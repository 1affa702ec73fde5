// What an import into a project adds to an ordinary one: its servers must suit the tools without the runner or the bridge.

import { generate } from '../generators/generate.ts';
import { sharesProjectFile } from '../generators/project-targets.ts';
import type { Tool } from '../generators/tool.ts';
import { isForTool } from '../registry/server.ts';
import { withoutEmpty } from '../system/data.ts';
import type { Machine } from '../system/machine.ts';
import type { Variant } from './merge.ts';
import type { ImportPlan } from './plan.ts';

/** Keeps each new server from the tools that could not take it, so that the next apply succeeds. */
export function withUnableToolsExcluded(plan: ImportPlan, tools: readonly Tool[], machine: Machine): ImportPlan {
  const notes = [...plan.notes];
  const added = plan.added.map(({ server, members }): Variant => {
    const located = { ...server, file: '', location: '' };
    const lacking = tools.filter(
      (tool) => !isForTool(server, tool.name) || generate([located], [tool], machine)[0]?.error,
    );
    const unable = tools.filter(
      (tool) => isForTool(server, tool.name) && lacking.some((other) => sharesProjectFile(tool, other)),
    );
    if (unable.length === 0) return { server, members };
    const titles = unable.map(({ title }) => title).join(', ');
    notes.push(`${server.name} is not for ${titles}, since a project file cannot express it there.`);
    const exclude_tools = [...(server.exclude_tools ?? []), ...unable.map(({ name }) => name)];
    return { server: withoutEmpty({ ...server, exclude_tools }), members };
  });
  // An entry that is claimed and not written again would be removed.
  const stays = new Set(
    added.flatMap(({ server, members }) => members.filter(({ tool }) => !isForTool(server, tool.name))),
  );
  return {
    ...plan,
    added,
    notes,
    adopted: plan.adopted.filter((entry) => !stays.has(entry as Variant['members'][number])),
  };
}
