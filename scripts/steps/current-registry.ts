// The "current" registry and profile are those that the tools were last written from. Applying another would replace
// every server, so only `apply` may do that, and never a command that edits a registry.

import { existsSync } from 'node:fs';
import { realPathOf } from '../../injectors/config-location.ts';
import type { SelectionOptions } from '../../injectors/intent.ts';
import type { RegistryChoice } from '../../injectors/ledger.ts';
import { lastApplied } from '../../injectors/pending-injection.ts';
import { locateRegistry } from '../../registry/locate.ts';
import { sameData } from '../../system/data.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath } from '../../system/messages.ts';
import { shellQuote } from '../../system/text/words.ts';

/** How a choice departs from the current one. */
export interface Departure {
  /** What the tools follow instead, to put after "The tools follow". */
  current: string;
  /** The command that writes the edit into the tools. */
  command: string;
  isOtherRegistry: boolean;
}

/** Undefined if `choice` is the current one, or if there is none yet. */
export async function departureOf(
  choice: RegistryChoice,
  options: SelectionOptions,
  machine: Machine,
): Promise<Departure | undefined> {
  const last = lastApplied(machine.paths);
  const registries = last?.registries ?? (options.registry ? await locateRegistry(machine) : choice.registries);
  const [current, chosen] = [registries.map(realPathOf), choice.registries.map(realPathOf)];
  if (!sameData(current, chosen) && current.every((path) => existsSync(path))) {
    const isLayerOfIt = chosen.every((path) => current.includes(path));
    const flags = isLayerOfIt ? [] : choice.registries.map((path) => ` --registry ${shellQuote(path)}`);
    return {
      current: registries.map(displayPath).join(' and '),
      command: `dotmcp apply${flags.join('')}`,
      isOtherRegistry: true,
    };
  }
  if (!last || last.profile === choice.profile) return undefined;
  const command = `dotmcp apply --profile ${shellQuote(choice.profile)}`;
  return { current: `the profile "${last.profile}"`, command, isOtherRegistry: false };
}
