// What `--project` does: it gives the command a Machine whose registry, ledger and tools' files are the repository's.
// Its state folder is the project's own, so the user's secrets, logins, local file and history are out of its reach.

import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_TOOLS, TOOLS } from '../../generators/index.ts';
import { realPathOf } from '../../injectors/config-location.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { foldersUpFrom, repositoryOf } from '../../system/os/repository.ts';
import { PROJECT_REGISTRY, projectPathsFor } from '../../system/paths.ts';
import { checkNoLink } from '../../system/project.ts';

/** An unpacked archive, or a container's copy of the sources, has no `.git`. */
function findRoot(folder: string): string {
  const root =
    repositoryOf(folder)?.root ?? foldersUpFrom(folder).find((each) => existsSync(join(each, PROJECT_REGISTRY)));
  if (root) return root;
  throw new UserError(
    'usage',
    `--project works in a git repository, and ${displayPath(folder)} is in none. Change to one, or run \`git init\`.`,
  );
}

/** The home folder may be a repository, and a user's config may be a link into one. */
function checkHoldsNoUserConfig(inProject: Machine, user: Machine): void {
  const projectFiles = new Set(PROJECT_TOOLS.flatMap((tool) => tool.files(inProject)));
  const config = TOOLS.flatMap((tool) => tool.files(user)).find((path) => projectFiles.has(realPathOf(path)));
  if (!config) return;
  throw new UserError(
    'usage',
    `Your own ${displayPath(config)} would be a project file of this repository, so --project cannot be used here.`,
  );
}

export function enterProject(machine: Machine): Machine {
  const project = findRoot(machine.cwd);
  const paths = projectPathsFor(machine.home, project, hash('sha256', project).slice(0, 16));
  const inProject = { ...machine, cwd: project, project, paths };
  checkHoldsNoUserConfig(inProject, machine);
  for (const path of [paths.defaultRegistry, paths.ledger]) checkNoLink(path, project);
  return inProject;
}
