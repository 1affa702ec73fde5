// Adds to a plan what servers with `folders` need beyond their entries in the user's configs.

import type { Intent } from '../intent.ts';
import { type PlannedFiles, withExcludes } from './git-exclude.ts';
import { withImportedEntriesRemoved } from './private-entries.ts';
import { type ProjectFiles, planProjectFiles } from './project-files.ts';

export async function withFolders<Plan extends PlannedFiles & ProjectFiles>(plan: Plan, intent: Intent): Promise<Plan> {
  const configs = plan.files.map((file) => {
    const imported = plan.ledger.files[file.live.path]?.imported;
    return imported ? withImportedEntriesRemoved(file, imported, intent) : file;
  });
  const inProjects = await planProjectFiles(intent, plan.ledger);
  return withExcludes({
    ...plan,
    files: [...(await Promise.all(configs)), ...inProjects.files],
    failures: [...plan.failures, ...inProjects.failures],
  });
}
