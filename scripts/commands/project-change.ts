// Checks an edit of a project's registry before it is saved, so that a server that its tools cannot take is never added.

import { intentFrom, type LoadedRegistry } from '../../injectors/intent.ts';
import { makePlan } from '../../injectors/plan.ts';
import { projectProblemOf } from '../../registry/project.ts';
import { fieldsOf } from '../../registry/server.ts';
import { dataKey } from '../../system/data.ts';
import { hasCode, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';

/** It looks only at the servers that the edit adds or changes, so a fault in another does not stop it. */
export async function checkProjectChange(
  before: LoadedRegistry,
  after: LoadedRegistry,
  machine: Machine,
): Promise<void> {
  const known = new Set(before.servers.map((server) => dataKey(fieldsOf(server))));
  // A server that is refused has no line in the file to point to.
  const servers = after.servers
    .filter((server) => !known.has(dataKey(fieldsOf(server))))
    .map((server) => ({ ...server, location: 'Nothing was changed' }));
  for (const server of servers) {
    const problem = projectProblemOf(server, machine);
    if (problem) throw new UserError('usage', `${server.location}: ${server.name}: ${problem.message}.`);
  }
  const { failures } = await makePlan(await intentFrom({ ...after, servers }, {}, machine));
  const errors = failures.map(({ error }) => error).filter((error) => hasCode(error, 'unsupported-by-tool'));
  if (errors.length > 0)
    throw new UserError('usage', errors.map(({ message }) => message).join('\n'), { cause: errors[0] });
}
