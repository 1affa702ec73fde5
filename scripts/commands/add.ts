// `add`: takes a server from the arguments or from a pasted snippet.

import { TOOL_NAMES } from '../../generators/index.ts';
import { prepareAdd } from '../../importers/add.ts';
import { fieldsFromFlags, type ServerFlags } from '../../importers/flags.ts';
import { placeholdersIn, withPlaceholdersFilled } from '../../importers/placeholders.ts';
import { unmetNeedsOf } from '../../importers/unmet-needs.ts';
import type { ServerFields } from '../../registry/schema.ts';
import { findServers, isInProfile } from '../../registry/server.ts';
import { problemsWithNewServer } from '../../registry/validate.ts';
import { dataKey, groupBy, mergeTables, type Table } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import type { Machine, Variables } from '../../system/machine.ts';
import { displayPath, printable } from '../../system/messages.ts';
import { readStdin } from '../../system/os/read-file.ts';
import { escapeReferences } from '../../system/references.ts';
import { askHidden } from '../output/prompts.ts';
import { sayStatus } from '../output/status.ts';
import { canAsk } from '../output/terminal.ts';
import { addThisFolder, folderNotes, forThisProject } from '../steps/add-here.ts';
import { changeRegistry, type EditOptions } from '../steps/change-registry.ts';
import { exitSoon } from '../steps/interrupt.ts';
import { warnOfNamesInProject } from '../steps/project-files.ts';

interface AddOptions extends EditOptions, ServerFlags {
  force?: boolean;
  here?: boolean;
  scope?: string;
  clientSecret?: boolean;
}

interface GivenServers {
  servers: ServerFields[];
  notes: string[];
}

const SNIPPET_LIMIT_MEGABYTES = 10;

const nothingToAdd = (): UserError =>
  new UserError(
    'usage',
    'Say what to add: dotmcp add NAME -- COMMAND [ARGS…], or dotmcp add NAME URL, or paste a snippet to dotmcp add -',
  );

const isSnippet = (word: string): boolean => word === '-' || /^\s*[{["`]/.test(word);

/** It comes from the same places as in `claude mcp add --client-secret`. */
async function readClientSecret({ MCP_CLIENT_SECRET }: Variables): Promise<string> {
  if (MCP_CLIENT_SECRET) return MCP_CLIENT_SECRET;
  if (!process.stdin.isTTY)
    throw new UserError('usage', '--client-secret asks on a terminal. Elsewhere, set MCP_CLIENT_SECRET.');
  return askHidden('The OAuth client secret', { isRequired: true });
}

/** `snippet` is the text itself, or `-` for stdin. `fields` come from the flags, and go on top of each server. */
async function fromSnippet(
  snippet: string,
  name: string | undefined,
  fields: Partial<ServerFields>,
  machine: Machine,
): Promise<GivenServers> {
  if (snippet === '-' && process.stdin.isTTY) sayStatus('Paste the snippet, then press Enter and Ctrl-D.');
  const text = snippet === '-' ? await readStdin(SNIPPET_LIMIT_MEGABYTES) : snippet;
  if (!text.trim()) throw nothingToAdd();
  const { serversInSnippet, snippetContext } = await import('../../importers/snippet.ts');
  const { servers, notes } = serversInSnippet(text, name, snippetContext(machine));
  return { servers: servers.map((server) => mergeTables(server as Table, fields as Table) as ServerFields), notes };
}

async function givenServers(words: string[], options: AddOptions, machine: Machine): Promise<GivenServers> {
  if (options.scope && options.scope !== (machine.project ? 'project' : 'user')) {
    throw new UserError(
      'usage',
      "Leave out --scope. dotmcp writes each tool's user-level config, or with --project the repository's files.",
    );
  }
  const flags = options.clientSecret
    ? { ...options, oauthClientSecret: escapeReferences(await readClientSecret(machine.env)) }
    : options;
  const [name, ...rest] = words;
  const last = words.at(-1) ?? '';
  if (words.length <= 2 && isSnippet(last)) return fromSnippet(last, words.at(-2), fieldsFromFlags([], flags), machine);
  const fields = fieldsFromFlags(rest, flags);
  if (name && (fields.command || fields.url)) return { servers: [{ name, ...fields }], notes: [] };
  if (process.stdin.isTTY || fields.url) throw nothingToAdd();
  return fromSnippet('-', name, fields, machine);
}

/** On a terminal, asks for the value of each placeholder. */
async function withAnswers(server: ServerFields, options: AddOptions): Promise<ServerFields> {
  if (!canAsk() || options.json) return server;
  // `prepareAdd` reports what is wrong with a server, and only a valid one can be searched.
  if (problemsWithNewServer(server, TOOL_NAMES).length > 0) return server;
  const answers = new Map<string, string>();
  for (const placeholder of placeholdersIn(server)) {
    if (answers.has(dataKey(placeholder))) continue;
    const question = `${server.name} has ${placeholder.text} in "${placeholder.field}". Its value (Enter for none)`;
    answers.set(dataKey(placeholder), await askHidden(printable(question)));
  }
  return withPlaceholdersFilled(server, (placeholder) => answers.get(dataKey(placeholder)));
}

export async function add(words: string[], options: AddOptions, machine: Machine): Promise<void> {
  if (options.here && (await addThisFolder(words, options, machine))) return exitSoon();
  const given = await givenServers(words, options, machine);
  const answered: ServerFields[] = [];
  // The answer would be a key, which a project cannot hold.
  for (const server of given.servers) answered.push(machine.project ? server : await withAnswers(server, options));
  await changeRegistry(options, machine, (files, { choice: { profile } }, isCurrent) => {
    const rules = { mayReplace: options.force ?? false, isLocal: options.local ?? false, isCurrent };
    const wanted = options.here ? forThisProject(answered, files, options, machine) : answered;
    const { added, ...prepared } = prepareAdd(wanted, files, machine, rules);
    const servers = findServers(
      added.map(({ name }) => name),
      prepared.edited.registry.servers,
    );
    const done = [...groupBy(added, ({ file }) => displayPath(file))].map(([file, inFile]) => {
      const names = inFile.map(({ name }) => name).join(', ');
      return inFile.some(({ replaces }) => replaces) ? `Replaced ${names} in ${file}.` : `Added ${names} to ${file}.`;
    });
    const notInProfile = servers
      .filter((server) => !isInProfile(server, profile))
      .map(({ name, profiles: [wanted] = [] }) => {
        const flag = wanted ? `--profile ${wanted}` : '--work';
        return `${name} is not in the profile "${profile}". \`dotmcp apply ${flag}\` writes it.`;
      });
    return {
      ...prepared,
      servers,
      done,
      warnings: [...prepared.warnings, ...servers.flatMap((server) => unmetNeedsOf(server, machine))],
      notes: [...given.notes, ...prepared.notes, ...folderNotes(servers), ...notInProfile, ...prepared.secrets.notes()],
      howToLimit: (tools) => `To add a server for some tools only, use --only-tools ${tools.join(',')}.`,
    };
  });
  await warnOfNamesInProject(
    answered.map(({ name }) => name),
    machine,
  );
  const hosted = answered.filter(({ url }) => url).map(({ name }) => name);
  if (hosted.length > 0 && !machine.project)
    await (await import('../steps/share-login.ts')).pointToLogin(hosted, options, machine);
  exitSoon();
}
