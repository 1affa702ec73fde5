import { type Command, Option } from 'commander';
import type { Machine } from '../../system/machine.ts';

const PROJECT_COMMANDS = new Set([
  ...['init', 'import', 'add', 'rename', 'remove', 'enable', 'disable'],
  ...['apply', 'diff', 'check', 'undo'],
  ...['list', 'show', 'doctor', 'inspect', 'call'],
]);

/** With any of these, the committed files would depend on who wrote them. */
const PERSONAL_OPTIONS = ['registry', 'profile', 'work', 'local', 'chezmoi', 'here'];

/** Adds `--project` to the commands that have been defined. It changes `machine` before the command's action runs. */
export function defineProjectOption(program: Command, machine: Machine): void {
  for (const command of program.commands.filter((each) => PROJECT_COMMANDS.has(each.name()))) {
    const option = new Option('--project', "work on this repository's dotmcp.yaml and project files");
    // `init` writes its --tools into dotmcp.yaml, and every other command follows that list.
    command.addOption(option.conflicts(command.name() === 'init' ? PERSONAL_OPTIONS : [...PERSONAL_OPTIONS, 'tools']));
  }
  program.hook('preAction', async (_program, command) => {
    if (!command.opts().project) return;
    Object.assign(machine, (await import('../steps/enter-project.ts')).enterProject(machine));
    // The servers that `doctor` starts inherit this folder, and their relative paths are from the root.
    process.chdir(machine.cwd);
  });
}
