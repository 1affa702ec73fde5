// `completions` prints a shell's completion script, and that script calls the hidden command `complete` at each Tab.

import { script } from '@bomb.sh/tab';
import completerOf from '@bomb.sh/tab/commander';
import type { Command } from 'commander';
import { TOOLS } from '../../generators/index.ts';
import { loadRegistry } from '../../injectors/intent.ts';
import type { Registry } from '../../registry/load.ts';
import { secretUses } from '../../registry/secrets.ts';
import { knownProfiles } from '../../registry/server.ts';
import type { Machine } from '../../system/machine.ts';
import { excerpt } from '../../system/messages.ts';
import { commandNamed } from '../cli/options.ts';
import { print } from '../output/terminal.ts';
import { enterProject } from '../steps/enter-project.ts';

type Suggest = (value: string, description: string) => void;

/** Tells the shell's script to complete file names. */
const COMPLETE_FILES = ':0';
const PATH_OPTIONS = ['--registry', '--live', '--cwd', '--root', '--save'];
/** The options whose own name does not say what they take. */
const SAME_AS: Record<string, string> = {
  take: 'server',
  in: 'tools',
  'only-tools': 'tools',
  'exclude-tools': 'tools',
};
const MAX_DESCRIPTION = 200;

/** Replaces the library's script for bash, which needs the bash-completion package and `eval`s the half-typed line. */
const BASH = `_dotmcp() {
  local word rest words=()
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD}"; do [[ $word == = ]] || words+=("$word"); done
  COMPREPLY=()
  while IFS=$'\\t' read -r word rest; do
    [[ $word == :* ]] || COMPREPLY+=("$word")
  done < <(dotmcp complete -- "\${words[@]}" 2>/dev/null)
}
complete -o default -F _dotmcp dotmcp`;

export const completions = (shell: string): void =>
  shell === 'bash' ? print(BASH) : script(shell, 'dotmcp', 'dotmcp');

/** Answers the shell's script. `words` are those after `dotmcp`, the last being the one at the cursor. */
export async function complete(program: Command, words: string[], machine: Machine): Promise<void> {
  if (PATH_OPTIONS.includes(words.at(-2) ?? '')) return print(COMPLETE_FILES);
  const registry = words.filter((_, at) => words[at - 1] === '--registry');
  // A registry that is missing or broken leaves the other completions working.
  const load = async (): Promise<Registry> =>
    loadRegistry({ registry }, words.includes('--project') ? enterProject(machine) : machine);
  const { servers } = await load().catch(() => ({ servers: [] }));
  const listed = /^(?:--[\w-]+=)?(.*,)/.exec(words.at(-1) ?? '')?.[1] ?? '';
  const suggesters: Record<string, (suggest: Suggest) => void> = {
    server: (suggest) =>
      servers.map(({ name, description = '' }) => suggest(name, excerpt(description, MAX_DESCRIPTION))),
    secret: (suggest) => secretUses(servers, () => true, machine.paths).map(({ name, state }) => suggest(name, state)),
    tool: (suggest) => TOOLS.map(({ name, title }) => suggest(name, title)),
    tools: (suggest) => TOOLS.map(({ name, title }) => suggest(listed + name, title)),
    profile: (suggest) => knownProfiles(servers).map((name) => suggest(name, '')),
  };
  // The adapter adds its own commands to the program, so it is given a copy with the same commands.
  const mirror = program.createCommand(program.name()).enablePositionalOptions();
  for (const command of program.createHelp().visibleCommands(program)) mirror.addCommand(command);
  const completer = completerOf(mirror);
  completer.commands.delete('complete');
  for (const command of completer.commands.values()) {
    for (const [name, argument] of command.arguments) argument.handler ??= suggesters[name.replace(/s$/, '')];
    for (const [name, option] of command.options) option.handler = suggesters[SAME_AS[name] ?? name] ?? option.handler;
  }
  // The adapter knows no aliases.
  const [first = '', ...rest] = words;
  completer.parse(rest.length > 0 ? [commandNamed(program, first)?.name() ?? first, ...rest] : words);
}
