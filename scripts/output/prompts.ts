// The questions that several commands ask. The caller has made sure that there is a terminal.

import { UserError } from '../../system/errors.ts';

const NOTHING_WRITTEN = 'Nothing was written.';

/** `outcome` tells the user how things stand now. */
export const cancelled = (outcome = NOTHING_WRITTEN): UserError => new UserError('cancelled', `Cancelled. ${outcome}`);

interface HiddenQuestion {
  /** Without it, Enter alone gives an empty answer. */
  isRequired?: boolean;
  ifCancelled?: string;
}

/** Asks for a value without showing it. */
export async function askHidden(message: string, { isRequired, ifCancelled }: HiddenQuestion = {}): Promise<string> {
  const { isCancel, password } = await import('@clack/prompts');
  const validate = (text = ''): string | undefined =>
    isRequired && !text.trim() ? 'Type or paste it. Ctrl-C cancels.' : undefined;
  const typed = await password({ message, validate, output: process.stderr });
  if (isCancel(typed)) throw cancelled(ifCancelled);
  // A pasted key often comes with a space.
  return (typed ?? '').trim();
}

interface YesOrNoQuestion {
  /** What Enter answers. */
  byDefault: boolean;
  ifCancelled?: string;
}

export async function askYesOrNo(message: string, { byDefault, ifCancelled }: YesOrNoQuestion): Promise<boolean> {
  const { confirm, isCancel } = await import('@clack/prompts');
  const answer = await confirm({ message, initialValue: byDefault, output: process.stderr });
  if (isCancel(answer)) throw cancelled(ifCancelled);
  return answer;
}
