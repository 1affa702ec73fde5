// What `apply`, `diff`, `check` and `inject` do about secrets that the registry names and this machine lacks.

import type { Intent } from '../../injectors/intent.ts';
import type { FilePlan } from '../../injectors/plan-file.ts';
import { groupBy } from '../../system/data.ts';
import { displayPath } from '../../system/messages.ts';
import { rememberSecret } from '../../system/secrets/remembered.ts';

/** The intent, with each missing secret taken from an entry that is about to be replaced, if one holds it. */
export async function withRecoveredSecrets(intent: Intent): Promise<Intent> {
  if (intent.missingSecrets.size === 0) return intent;
  const [{ surveyTools }, { recoverSecrets }] = await Promise.all([
    import('../../importers/survey.ts'),
    import('../../importers/recover-secrets.ts'),
  ]);
  const { entries, context } = surveyTools(intent.machine);
  const servers = intent.servers.filter(({ name }) => intent.missingSecrets.has(name));
  const missing = new Set([...intent.missingSecrets.values()].flat());
  // An entry counts even if this run leaves its tool out, since a later apply gives it the secret too.
  const recoveredSecrets = recoverSecrets(servers, missing, entries, context);
  for (const { name, value } of recoveredSecrets) {
    missing.delete(name);
    rememberSecret(value);
  }
  const stillMissing = [...intent.missingSecrets]
    .map(([server, names]) => [server, names.filter((name) => missing.has(name))] as const)
    .filter(([, names]) => names.length > 0);
  return { ...intent, recoveredSecrets, missingSecrets: new Map(stillMissing) };
}

/** Each missing secret, with the servers that need it. */
export function serversByMissingSecret({ missingSecrets }: Intent): Map<string, string[]> {
  const pairs = [...missingSecrets].flatMap(([server, names]) => names.map((name) => ({ name, server })));
  return new Map(
    [...groupBy(pairs, ({ name }) => name)].map(([name, uses]) => [name, uses.map(({ server }) => server)]),
  );
}

/** A message for each missing secret, with the command that sets it. */
export function missingSecretMessages(intent: Intent, files: readonly FilePlan[]): string[] {
  return [...serversByMissingSecret(intent)].map(([name, servers]) => {
    const keeping = files.filter(({ outcome }) => servers.some((server) => outcome.kept.includes(server)));
    const titles = [...new Set(keeping.map(({ tool }) => tool.title))].join(', ');
    const untilThen = titles ? ` Until then, the entry in ${titles} stays as it is.` : '';
    return `This machine lacks the secret ${name}, for ${servers.join(', ')}. Run \`dotmcp secret set ${name}\`.${untilThen}`;
  });
}

export const recoveredSecretMessages = ({ recoveredSecrets }: Intent): string[] =>
  recoveredSecrets.map(({ name, from }) => `Saved the secret ${name}, from the entry in ${displayPath(from)}.`);
