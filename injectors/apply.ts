// Carries out an intent.

import { writeSecret } from '../system/secret-files.ts';
import type { CommitResult } from './commit.ts';
import type { Intent } from './intent.ts';
import { makePlan, needsCommit, type Plan } from './plan.ts';

/** With nothing to change, it takes no lock, touches no file, and does not load the code for either. */
export async function applyIntent(
  intent: Intent,
  planFor: (intent: Intent) => Promise<Plan> = makePlan,
): Promise<CommitResult> {
  const plan = await planFor(intent);
  const hasWork = needsCommit(plan) || intent.recoveredSecrets.length > 0;
  if (!hasWork) return { files: plan.files, own: [], failures: plan.failures };
  const { commit, withApplyLock } = await import('./commit.ts');
  const { expireHistory, historyRecorder } = await import('./undo/history.ts');
  const { paths } = intent.machine;
  return withApplyLock(paths, async () => {
    // They are not in the history, so an undo leaves them. It brings back the entries that held them.
    for (const { name, value } of intent.recoveredSecrets) writeSecret(paths, name, value);
    const result = await commit(plan, () => planFor(intent), historyRecorder(intent.choice, paths));
    await expireHistory(paths);
    return result;
  });
}
