// What the commands say about locks and installs: their progress, and their result.

import { packagesWithScripts, treePathOf } from '../../packages/lock-file.ts';
import { type Locking, namesOf } from '../../packages/locking.ts';
import { changesTree, type Settled, type SettleOptions, type TreeOutcome } from '../../packages/settle.ts';
import { displayPath, errorText, mask } from '../../system/messages.ts';
import { say, sayStatus } from './status.ts';
import { terminalOf } from './terminal.ts';

/** On a terminal, a spinner names the servers that npm is busy with. Elsewhere, each step gets a line. */
export async function withProgress<T>(
  mayPrompt: boolean,
  work: (onProgress: SettleOptions['onProgress']) => Promise<T>,
): Promise<T> {
  // The spinner would erase the prompt of a command that asks for a password.
  if (mayPrompt || !terminalOf('stderr')) {
    return work((names, step) => step === 'done' || sayStatus(`${step} ${names.join(', ')}…`));
  }
  const spinner = (await import('yocto-spinner')).default();
  const steps = new Map<string, string>();
  try {
    return await work((names, step) => {
      for (const name of names) steps.set(name, step);
      const busy = ['Resolving', 'Installing'].flatMap((doing) => {
        const at = [...steps].flatMap(([name, now]) => (now === doing ? name : []));
        return at.length > 0 ? `${doing} ${at.join(', ')}` : [];
      });
      if (busy.length === 0) return;
      spinner.text = busy.join('. ');
      spinner.start();
    });
  } finally {
    spinner.stop();
  }
}

/** The versions of the packages that the servers name, before or after. */
export const versionsIn = (
  { servers: [{ call }], ...trees }: TreeOutcome,
  when: 'before' | 'after',
): string | undefined =>
  trees[when] && call.specs.map(({ name }) => trees[when]?.[treePathOf(name)]?.version).join(' + ');

export const packageNamesIn = ({ servers: [{ call }] }: TreeOutcome): string =>
  call.specs.map(({ name }) => name).join(' + ');

/** The packages whose install scripts did not run, unless the user has chosen so. */
function skippedScripts({ servers, after }: TreeOutcome): string[] {
  return after && servers.some(({ server }) => server.install_scripts === undefined) ? packagesWithScripts(after) : [];
}

function scriptsNote(outcome: TreeOutcome): string[] {
  const skipped = skippedScripts(outcome);
  if (skipped.length === 0) return [];
  const names = namesOf(outcome.servers).join(', ');
  return [
    `The install scripts of ${skipped.join(', ')} do not run. If ${names} needs them, give it "install_scripts: true".`,
  ];
}

function failureText({ servers, before, isUpdate, error }: TreeOutcome): string[] {
  if (!error) return [];
  const subject = `${servers[0].server.location}: ${namesOf(servers).join(', ')}`;
  return [
    `${subject} was not ${isUpdate ? 'updated' : before ? 'installed' : 'locked'}, and stays as it is. ${errorText(error)}`,
  ];
}

/** Sets the exit code if anything failed. With `isComplete`, it repeats the notes about what has not changed. */
export function reportSettled({ outcomes, dropped, written }: Settled, locking: Locking, isComplete: boolean): void {
  const isNews = (outcome: TreeOutcome): boolean => changesTree(outcome) || outcome.wasInstalled;
  if (!isComplete) {
    for (const outcome of outcomes.filter(isNews)) {
      const what = `${packageNamesIn(outcome)} ${versionsIn(outcome, 'after')}`;
      const line = `${outcome.before ? 'Installed' : 'Locked'} ${what} for ${namesOf(outcome.servers).join(', ')}.`;
      if (!outcome.before || !changesTree(outcome)) sayStatus(line, { wasDone: true });
    }
  }
  if (dropped.length > 0) sayStatus(`Dropped ${dropped.join(', ')} from the lock.`, { wasDone: true });
  for (const path of written) sayStatus(`Wrote ${displayPath(path)}.`, { wasDone: true });
  say('note', outcomes.filter((outcome) => isComplete || isNews(outcome)).flatMap(scriptsNote));
  if (isComplete)
    say(
      'note',
      [...locking.unlockable].map(([name, why]) => `${name} is not locked, since ${why}.`),
    );
  say('error', outcomes.flatMap(failureText));
  if (outcomes.some(({ error }) => error)) process.exitCode = 1;
}

export const settledAsJson = ({ outcomes, dropped, written }: Settled, { unlockable }: Locking): object => ({
  locks: written,
  packages: outcomes.map((outcome) => ({
    servers: namesOf(outcome.servers),
    package: packageNamesIn(outcome),
    version: versionsIn(outcome, 'after'),
    previousVersion: versionsIn(outcome, 'before'),
    changed: changesTree(outcome),
    installed: outcome.wasInstalled,
    skippedScripts: skippedScripts(outcome),
    error: outcome.error && mask(outcome.error.message),
  })),
  dropped,
  notLocked: [...unlockable].map(([server, reason]) => ({ server, reason })),
});
