// `add --here`: a server for the current project only.

import { fieldsFromFlags, type ServerFlags } from '../../importers/flags.ts';
import { loadRegistry } from '../../injectors/intent.ts';
import { localItemFor, type RegistryFiles } from '../../registry/local/read.ts';
import type { ServerFields } from '../../registry/schema.ts';
import { findServers, nameKey, type Server, serversByNameKey } from '../../registry/server.ts';
import { isEmpty } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import { isInFolders, isWithin, portableFolder } from '../../system/folders.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { realFolder, repositoryOf } from '../../system/os/repository.ts';
import { changeRegistry, type EditOptions } from './change-registry.ts';
import { withFields } from './set-fields.ts';

type HereOptions = EditOptions & ServerFlags & { force?: boolean };

/** The repository's main checkout, since a worktree is soon deleted. Outside git, the current folder. */
function projectFolder({ cwd, home }: Machine): string {
  const holdsHome = (folder: string): boolean => isWithin(folder, realFolder(home) ?? home);
  const repository = repositoryOf(cwd);
  // A bare repository has no main checkout, and stands for its worktrees itself.
  const top = repository?.isLinked ? (repository.mainRoot ?? repository.commonFolder) : repository?.root;
  // A home may be a repository of dotfiles, which is not the project.
  const folder = realFolder(top && !holdsHome(top) ? top : cwd);
  if (folder && !holdsHome(folder)) return portableFolder(folder, home);
  throw new UserError('usage', "--here needs a project's folder, and your home holds them all. Change into one first.");
}

/** The registry's server, as the file that is about to be edited has it. */
const asInFile = (files: RegistryFiles, server: Server, { local }: HereOptions): Server =>
  (local ? undefined : localItemFor(files, server.name)?.shared) ?? server;

const withProject = (folders: readonly string[] = [], machine: Machine): string[] =>
  isInFolders(folders, machine.cwd, machine.home) ? [...folders] : [...folders, projectFolder(machine)];

/** The servers to add, each with this project as its folder. One that replaces another keeps that one's folders too. */
export function forThisProject(
  servers: readonly ServerFields[],
  files: RegistryFiles,
  options: HereOptions,
  machine: Machine,
): ServerFields[] {
  const known = serversByNameKey(files.registry.servers);
  return servers.map((server) => {
    const old = known.get(nameKey(server.name));
    if (old?.folders && !options.force) {
      throw new UserError(
        'usage',
        `${old.location} already has ${old.name}. \`dotmcp add ${old.name} --here\` gives it this folder too. For a different server, choose another name.`,
      );
    }
    return { ...server, folders: withProject(old && asInFile(files, old, options).folders, machine) };
  });
}

export const folderNotes = (servers: readonly ServerFields[]): string[] =>
  servers.flatMap(({ name, folders }) => (folders ? `${name} is only for ${folders.join(', ')}.` : []));

/** `add NAME --here`, for a server that the registry has. False if the arguments ask for anything else. */
export async function addThisFolder(
  words: readonly string[],
  options: HereOptions,
  machine: Machine,
): Promise<boolean> {
  const [name, ...rest] = words;
  if (!name || !isEmpty(fieldsFromFlags(rest, options))) return false;
  if (!serversByNameKey((await loadRegistry(options, machine)).servers).has(nameKey(name))) return false;
  await changeRegistry(options, machine, (files, { servers }) => {
    const [server] = findServers([name], servers) as [Server];
    if (!server.folders && !options.force) {
      throw new UserError(
        'usage',
        `${server.name} is in every folder already. To keep it to this one, and take it from all others, add --force.`,
      );
    }
    const folders = withProject(server.folders, machine);
    const change = { servers: [server], howToLimit: () => 'Leave --tools out.' };
    if (folders.length === server.folders?.length)
      return { ...change, edited: files, done: [`${server.name} is in this folder already.`] };
    const { edited, file } = withFields(files, server, { folders }, options.local, machine.paths);
    const done = [`Added ${folders.at(-1)} to the folders of ${server.name} in ${displayPath(file)}.`];
    return { ...change, edited, done };
  });
  return true;
}
