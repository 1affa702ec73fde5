// `undo`. It is apart from apply.ts because it needs no registry, and so loads no YAML parser.

import { existsSync } from 'node:fs';
import { undoLastApply } from '../../injectors/undo/undo.ts';
import type { Machine } from '../../system/machine.ts';
import { dotmcpCommand } from '../../system/project.ts';
import { reportChanges } from '../output/changes.ts';
import { say } from '../output/status.ts';

export async function undo({ json }: { json?: boolean }, machine: Machine): Promise<void> {
  const result = existsSync(machine.paths.packages)
    ? await (await import('../steps/packages.ts')).undoWithData(machine, () => undoLastApply(machine))
    : await undoLastApply(machine);
  reportChanges(result, 'done', json);
  if (result.files.length + result.own.length + result.failures.length === 0)
    say('note', ['That apply changed only the registry or profile in use, and the earlier one is back.']);
  else
    say('note', [
      `The registry is unchanged, so the next \`${dotmcpCommand('apply', machine)}\` writes it into the tools again.`,
    ]);
}
