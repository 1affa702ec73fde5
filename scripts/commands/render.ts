// `render` and `inject`, which print one tool's config instead of writing it.

import { resolve } from 'node:path';
import { toolNamed } from '../../generators/index.ts';
import type { Target } from '../../generators/target.ts';
import type { Tool } from '../../generators/tool.ts';
import { openDocument } from '../../injectors/formats/open-document.ts';
import {
  checkTakesBase,
  type Intent,
  intentFor,
  loadRegistry,
  type SelectionOptions,
  userTargets,
} from '../../injectors/intent.ts';
import { planFile, readBase } from '../../injectors/plan-file.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine, Variables } from '../../system/machine.ts';
import { readStdin } from '../../system/os/read-file.ts';
import { say } from '../output/status.ts';
import { print, printExactly } from '../output/terminal.ts';
import { missingSecretMessages, withRecoveredSecrets } from '../steps/missing-secrets.ts';
import { withPackages } from './apply.ts';

/** chezmoi runs a `modify_` script for these commands too, and does not write the result. */
const CHEZMOI_PREVIEWS = ['archive', 'cat', 'diff', 'dump', 'status', 'verify'];

const isChezmoiPreview = ({ CHEZMOI_COMMAND = '', CHEZMOI_ARGS = '' }: Variables): boolean =>
  CHEZMOI_PREVIEWS.includes(CHEZMOI_COMMAND) || / (--dry-run(=true)?|-[kv]*n[kv]*)( |$)/.test(CHEZMOI_ARGS);

async function loadTarget(
  tool: Tool,
  options: SelectionOptions,
  machine: Machine,
): Promise<{ intent: Intent; target: Target }> {
  const intent = await intentFor(await loadRegistry(options, machine), [tool], machine);
  return { intent, target: userTargets(intent)[0] as Target };
}

export async function render(toolName: string, options: SelectionOptions, machine: Machine): Promise<void> {
  const tool = toolNamed(toolName);
  const { intent, target } = await loadTarget(tool, options, machine);
  if (target.error) throw target.error;
  const live = { path: target.files[0] as string, bytes: undefined, text: undefined };
  const base = readBase(tool, intent.bases[tool.name]);
  const { after } = await planFile({ tool, routes: target.routes, live, record: undefined, base });
  print(after ?? (await openDocument('', tool.syntax, tool.name).edit([{ path: tool.serversAt, value: {} }])));
}

export async function inject(
  toolName: string,
  options: SelectionOptions & { live?: string },
  machine: Machine,
): Promise<void> {
  const tool = toolNamed(toolName);
  checkTakesBase(tool);
  if (process.stdin.isTTY) throw new UserError('usage', `The base comes on stdin: dotmcp inject ${tool.name} < base`);
  const base = { name: 'stdin', text: await readStdin() };
  const livePath = options.live && resolve(machine.cwd, options.live);
  const { intent: asked } = await loadTarget(tool, options, machine);
  const isPreview = isChezmoiPreview(machine.env);
  async function write(intent: Intent): Promise<void> {
    const target = userTargets(intent)[0] as Target;
    const injection = { intent: await withRecoveredSecrets(intent), target, base, livePath };
    const { injectIntoBase, previewInjection } = await import('../../injectors/inject.ts');
    printExactly(await (isPreview ? previewInjection : injectIntoBase)(injection));
    say('warning', missingSecretMessages(injection.intent, []));
    // A failed install has been reported. The config is whole, and chezmoi would discard it on any other code.
    process.exitCode = 0;
  }
  await (isPreview ? write(asked) : withPackages(asked, write));
}
