// Checks a change to a project before anything is written: that its tools can take it, and that it does this machine's
// user no harm.

import { intentFrom, type LoadedRegistry } from '../../injectors/intent.ts';
import { readLedger } from '../../injectors/ledger.ts';
import { changesText } from '../../injectors/live-file.ts';
import { makePlan, type Plan } from '../../injectors/plan.ts';
import { projectProblemOf } from '../../registry/project.ts';
import { fieldsOf } from '../../registry/server.ts';
import { dataKey } from '../../system/data.ts';
import { hasCode, UserError } from '../../system/errors.ts';
import { type Machine, outsideProject } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { hazardsOfProjectFiles } from './project-files.ts';

/** Such a file is hidden from git, and holds this machine's paths. */
function checkHoldsNoOwnServer({ files }: Plan, machine: Machine): void {
  const ledger = readLedger(outsideProject(machine).paths);
  for (const { live } of files.filter(changesText)) {
    const record = ledger.files[live.path];
    if (!record?.inProject) continue;
    const names = Object.keys(record.servers).join(' ');
    throw new UserError(
      'unsupported-by-tool',
      `Nothing was changed. ${displayPath(live.path)} holds your own ${names}, and is kept out of git for that. First run \`dotmcp disable ${names} --in ${record.tool}\`.`,
    );
  }
}

/**
 * Refuses a plan that would make one of the user's tools leak a credential or fail to start. A hazard that the files
 * have already is no reason to refuse, and is returned with the lesser ones as a warning.
 */
export async function checkHarmlessToUser(plan: Plan, machine: Machine): Promise<string[]> {
  checkHoldsNoOwnServer(plan, machine);
  const planned = new Map(plan.files.filter(changesText).map(({ live, after }) => [live.path, after]));
  const hazards = await hazardsOfProjectFiles(planned, machine);
  const errors = hazards.filter(({ level }) => level === 'error').map(({ message }) => message);
  const present = errors.length > 0 ? await hazardsOfProjectFiles(new Map(), machine) : [];
  const added = errors.filter((error) => !present.some(({ message }) => message === error));
  if (added.length > 0) throw new UserError('unsupported-by-tool', ['Nothing was changed.', ...added].join('\n'));
  return hazards.map(({ message }) => message);
}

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
  const plan = await makePlan(await intentFrom({ ...after, servers }, {}, machine));
  const errors = plan.failures.map(({ error }) => error).filter((error) => hasCode(error, 'unsupported-by-tool'));
  if (errors.length > 0)
    throw new UserError('usage', errors.map(({ message }) => message).join('\n'), { cause: errors[0] });
  await checkHarmlessToUser(plan, machine);
}
