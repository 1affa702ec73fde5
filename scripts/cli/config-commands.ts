import type { Command } from 'commander';
import type { Machine } from '../../system/machine.ts';
import { define, withJson, withRegistry, withTools } from './options.ts';

const withPlan = (command: Command): Command =>
  withTools(command).option('--prune', 'also remove the servers that dotmcp did not write');

/** The commands that turn the registry into tools' configs. */
export function defineConfigCommands(program: Command, machine: Machine): void {
  program.commandsGroup("Write the tools' configs:");

  withJson(
    withPlan(
      define(program, 'apply', "Write the registry into each tool's config", [
        'dotmcp apply',
        'dotmcp apply --work --tools claude,codex',
        'dotmcp apply --registry team.yaml --registry mine.yaml',
      ]),
    ),
  ).action(async (options) => (await import('../commands/apply.ts')).apply(options, machine));

  withPlan(
    define(program, 'diff', 'Show what apply would change, with secrets masked', [
      'dotmcp diff',
      'dotmcp diff --stat',
      'dotmcp diff --profile personal',
    ]),
  )
    .option('--stat', 'a line for each file that would change, in place of the diff')
    .action(async (options) => (await import('../commands/apply.ts')).diff(options, machine));

  withJson(
    withPlan(
      define(program, 'check', 'Exit 1 if a config has drifted or is broken', [
        'dotmcp check || dotmcp apply',
        'dotmcp check --project      # in CI',
      ]),
    ),
  ).action(async (options) => (await import('../commands/apply.ts')).check(options, machine));

  withJson(define(program, 'undo', 'Take back the last apply', ['dotmcp undo'])).action(async (options) =>
    (await import('../commands/undo.ts')).undo(options, machine),
  );

  withJson(
    withRegistry(
      define(program, 'eject', 'Write entries that work without dotmcp, so that you can remove it', [
        'dotmcp eject --dry-run',
        'dotmcp eject',
        'dotmcp eject --inline-secrets --yes',
      ]),
    ),
  )
    .option('--dry-run', 'show what each server would lose, and write nothing')
    .option('--inline-secrets', "allow secrets in the tools' configs, which become private")
    .option('-y, --yes', 'do not ask, unless a secret would be written')
    .action(async (options) => (await import('../commands/eject.ts')).eject(options, machine));

  withRegistry(
    define(program, 'render <tool>', 'Print what a tool would get in an empty home', ['dotmcp render codex --work']),
  ).action(async (tool, options) => (await import('../commands/render.ts')).render(tool, options, machine));

  withRegistry(
    define(program, 'inject <tool>', 'Add the servers to a base config on stdin', [
      'dotmcp inject codex < base.toml',
      'dotmcp inject opencode --live old.jsonc < base.jsonc',
    ]),
  )
    .option('--live <file>', "where to find the tool's runtime state (default: its config)")
    .action(async (tool, options) => (await import('../commands/render.ts')).inject(tool, options, machine));
}
