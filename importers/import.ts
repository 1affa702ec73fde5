// A whole import, as `init` and `import` run it. It writes the registry, secrets and the ledger, and no tool's config.

import { chooseTools, TOOLS, toolsOf } from '../generators/index.ts';
import type { Tool } from '../generators/tool.ts';
import { claimOn, type Ledger, readLedger, withClaims, withRecords } from '../injectors/ledger.ts';
import type { ConfigFailure } from '../injectors/plan.ts';
import { type RegistryRewrite, rewritesBetween, saveRewrites } from '../registry/edit/save.ts';
import type { RegistryLayer } from '../registry/load.ts';
import { localItemFor, type RegistryFiles, unusedItemWarnings } from '../registry/local/read.ts';
import { SecretStore } from '../registry/secret-store.ts';
import { missingSecretsOf } from '../registry/secrets.ts';
import { isForTool, nameKey, type Server, serversByNameKey } from '../registry/server.ts';
import type { Machine } from '../system/machine.ts';
import type { Paths } from '../system/paths.ts';
import { hasCredentialHeader } from '../system/secrets/names.ts';
import { markChangedEntries } from './changed-entries.ts';
import { type RawEntry, toolNamesOf } from './entry.ts';
import { editForImport } from './import-edit.ts';
import type { Variant } from './merge.ts';
import { hasLiteralSecret } from './oauth.ts';
import { placeholderWarnings } from './placeholders.ts';
import { type ImportJob, type ImportPlan, planImport } from './plan.ts';
import { type MovedEntry, markMovedEntries, planPrivateServers } from './private-servers.ts';
import { fittedToProject } from './project.ts';
import { recoverSecrets } from './recover-secrets.ts';
import { replacementNotes, secretStoreFor } from './replace.ts';
import { type Survey, surveyTools } from './survey.ts';

export interface PreparedImport extends ImportPlan {
  /** The registry file that new servers go to. */
  registry: string;
  rewrites: RegistryRewrite[];
  secrets: SecretStore;
  /** Entries that were changed in their tools. They are the user's own again, until an apply adopts them. */
  released: RawEntry[];
  moved: MovedEntry[];
  warnings: string[];
  failures: ConfigFailure[];
}

/** A job that imports from every tool and asks nothing. */
const defaultJob = (survey: Survey, registry: readonly Server[], secrets: SecretStore): ImportJob => ({
  ...survey,
  from: TOOLS,
  registry,
  findSecret: (secret, server) => secrets.find(secret, server),
  inlineSecrets: (value) => secrets.inline(value),
  resolve: async () => 'undecided',
});

export interface ImportChoices extends Partial<Pick<ImportJob, 'take' | 'resolve'>> {
  /** The tools follow another registry. Its entries say nothing about this one, and the ledger is left alone. */
  isOtherRegistry?: boolean;
  /** Asked if new servers would reach tools that do not have them. After false, each stays in its own tools. */
  mayShare?(servers: string[], tools: Tool[]): Promise<boolean>;
}

async function withSharingSettled(
  plan: ImportPlan,
  tools: readonly Tool[],
  mayShare: ImportChoices['mayShare'],
): Promise<ImportPlan> {
  const gaining = ({ server, members }: Variant): Tool[] =>
    tools.filter((tool) => isForTool(server, tool.name) && !members.some((member) => member.tool === tool));
  const spreading = new Set(plan.added.filter((each) => gaining(each).length > 0));
  if (!mayShare || spreading.size === 0) return plan;
  const names = [...spreading].map(({ server }) => server.name);
  if (await mayShare(names, [...new Set([...spreading].flatMap(gaining))])) return plan;
  const keptInItsTools = ({ server: { exclude_tools, ...fields }, members }: Variant): Variant => ({
    server: { ...fields, only_tools: toolNamesOf(members) },
    members,
  });
  return { ...plan, added: plan.added.map((each) => (spreading.has(each) ? keptInItsTools(each) : each)) };
}

/** A test for the entries whose server is gone, and which may still hold values that the local file gave it. */
function leftOverLocalEntries(files: RegistryFiles, paths: Paths): (entry: RawEntry) => boolean {
  const records = readLedger(paths).files;
  const servers = serversByNameKey(files.registry.servers);
  return ({ name, path }) =>
    !servers.has(nameKey(name)) && Boolean(localItemFor(files, name) ?? claimOn(records[path], name)?.local);
}

/** Works out an import from the tools in `from`, and writes nothing. Without `resolve`, a variant that differs is left. */
export async function prepareImport(
  files: RegistryFiles,
  from: readonly Tool[],
  machine: Machine,
  { take, resolve, isOtherRegistry, mayShare }: ImportChoices = {},
): Promise<PreparedImport> {
  const combined = files.registry;
  const tools = chooseTools(undefined, combined.settings, machine);
  const survey = surveyTools(machine, tools);
  const secrets = secretStoreFor(files, machine.paths);
  // On a second machine, an entry that differs from its server only in holding the key is that same server.
  const missing = new Set(combined.servers.flatMap((server) => missingSecretsOf(server, machine.paths)));
  const recovered = missing.size > 0 ? recoverSecrets(combined.servers, missing, survey.entries, survey.context) : [];
  for (const { name, value } of recovered) secrets.supply(name, value);
  const isLeftOut = leftOverLocalEntries(files, machine.paths);
  const found = survey.entries.filter((entry) => !isLeftOut(entry));
  const entries = isOtherRegistry ? found : markChangedEntries(found, combined, machine);
  const job = defaultJob(survey, combined.servers, secrets);
  const planned = await planImport({ ...job, entries, from, take, resolve: resolve ?? job.resolve });
  const moved = await planPrivateServers(survey.privateEntries(), planned, { ...job, from });
  const settled = await withSharingSettled(planned, tools, mayShare);
  const plan = machine.project ? fittedToProject(settled, tools, machine) : settled;
  const { edited, added, changed, notes: editNotes } = editForImport(plan, files, secrets, machine, !isOtherRegistry);

  const isImporting = from.length > 0;
  const taken = changed.filter(({ old }) => plan.updated.some(({ server, taken }) => taken && server === old));
  const leftOut = [...new Set(survey.entries.filter(isLeftOut).map(({ name }) => name))];
  const notes = [
    ...plan.notes,
    ...taken.flatMap(({ old, next }) => replacementNotes(old, next, machine)),
    ...editNotes,
    ...leftOut.map((name) => `${name} is not imported, since its entries may hold values from the local file.`),
  ];
  const written = [...added.map(({ server }) => server), ...taken.map(({ next }) => next)];
  return {
    ...plan,
    added,
    adopted: isOtherRegistry ? [] : plan.adopted,
    released: [...plan.skipped, ...plan.updated.flatMap(({ members }) => members)].filter(({ change }) => change),
    moved: isOtherRegistry ? [] : moved,
    notes: isImporting ? notes : [],
    warnings: [...unusedItemWarnings(files), ...written.flatMap((server) => placeholderWarnings(server, machine))],
    registry: (files.layers.at(-1) as RegistryLayer).path,
    rewrites: rewritesBetween(files, edited),
    secrets,
    failures: isImporting ? survey.failures : [],
  };
}

function withoutClaim(ledger: Ledger, { path, name }: RawEntry): Ledger {
  const record = ledger.files[path];
  if (!record) return ledger;
  const { [name]: _released, ...servers } = record.servers;
  return withRecords(ledger, [[path, { ...record, servers }]]);
}

/** `apply` removes only what the ledger claims. */
async function changeClaims(adopted: readonly RawEntry[], released: readonly RawEntry[], paths: Paths): Promise<void> {
  if (adopted.length + released.length === 0) return;
  const { updateLedger } = await import('../injectors/commit.ts');
  const claims = adopted.map(({ tool, path, name }) => ({ tool: tool.name, path, name }));
  await updateLedger(paths, (ledger) => released.reduce(withoutClaim, withClaims(ledger, claims)));
}

/** The order makes a kill harmless: each file is written before anything that refers to it. */
export async function commitImport(prepared: PreparedImport, paths: Paths): Promise<void> {
  prepared.secrets.save();
  saveRewrites(prepared.rewrites, paths);
  await changeClaims(prepared.adopted, prepared.released, paths);
  await markMovedEntries(prepared.moved, paths);
}

/**
 * For servers that are about to be removed or disabled. Until the first apply after an import, a tool's entry is not in
 * the ledger, and would stay behind. This claims each entry that is the same as its server.
 */
export async function adoptEntriesOf(
  servers: readonly Server[],
  machine: Machine,
  tools?: readonly Tool[],
): Promise<void> {
  const job = defaultJob(surveyTools(machine, tools), servers, new SecretStore(machine.paths));
  const names = new Set(servers.map(({ name }) => name));
  const entries = job.entries.filter(({ name, isOurs }) => !isOurs && names.has(name));
  const { present } = await planImport({ ...job, entries, from: toolsOf(machine) });
  const matching = present.flatMap(({ members }) => members);
  await changeClaims(matching, [], machine.paths);
}

/** The servers whose login moves to the bridge, from mcp-remote or from a tool. Their tokens do not move with them. */
export const serversNeedingLogin = ({ added }: ImportPlan): string[] =>
  added
    .filter(({ server }) => !hasCredentialHeader(server.headers))
    .filter(({ server, members }) =>
      members.some(({ bridge, client }) => (bridge ? !bridge.source && server.bridge : hasLiteralSecret(client))),
    )
    .map(({ server }) => server.name);
