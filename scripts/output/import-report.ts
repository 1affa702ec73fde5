// What `init` and `import` report: a line for each server.

import { type RawEntry, type SkippedEntry, takeCommand, toolNamesOf, toolTitlesOf } from '../../importers/entry.ts';
import { type PreparedImport, serversNeedingLogin } from '../../importers/import.ts';
import type { Variant } from '../../importers/merge.ts';
import type { ConfigFailure } from '../../injectors/plan.ts';
import { dataKey, groupBy, type NonEmpty } from '../../system/data.ts';
import { reworded } from '../../system/errors.ts';
import { errorText, mask, printable } from '../../system/messages.ts';
import { failureAsJson } from './changes.ts';
import { say } from './status.ts';
import { type Cell, cellText, fitsTerminal, heading, table } from './table.ts';
import { print, printJson } from './terminal.ts';

/** In the table, a longer list of tools is shown as a count. */
const MAX_TOOLS_NAMED = 4;

const oldNames = ({ server, members }: Variant): string[] => [
  ...new Set(members.map(({ name }) => name).filter((name) => name !== server.name)),
];

function detailsOf(variant: Variant): string[] {
  const { only_tools, exclude_tools, oauth_by_tool, enabled, folders } = variant.server;
  const only = only_tools ?? (oauth_by_tool && Object.keys(oauth_by_tool));
  return [
    ...oldNames(variant).map((name) => `was ${JSON.stringify(name)}`),
    ...(only ? [`only for ${only.join(', ')}`] : exclude_tools ? [`not for ${exclude_tools.join(', ')}`] : []),
    ...(folders ? [`only in ${folders.join(', ')}`] : []),
    ...(enabled === false ? ['disabled'] : []),
  ];
}

/** Entries of one name that are skipped for the same reason are reported together. */
const skippedGroups = ({ skipped }: PreparedImport): NonEmpty<SkippedEntry>[] => [
  ...groupBy(skipped, ({ name, error }) => dataKey([name, error.message])).values(),
];

const undecidedGroups = ({ undecided }: PreparedImport): NonEmpty<RawEntry>[] => [
  ...groupBy(undecided, ({ name }) => name).values(),
];

function rowsOf(imported: PreparedImport, dryRun: boolean): Cell[][] {
  const row = (name: string, members: readonly RawEntry[], result: Cell): Cell[] => [
    name,
    members.length > MAX_TOOLS_NAMED ? `${members.length} tools` : toolNamesOf(members).join(', '),
    result,
  ];
  return [
    ...imported.added.map((each) =>
      row(each.server.name, each.members, [[dryRun ? 'to add' : 'added', ...detailsOf(each)].join('; '), 'green']),
    ),
    ...imported.updated.map(({ server, members, taken, folders }) =>
      row(server.name, members, [
        `${dryRun ? 'to update' : 'updated'}${folders ? `; also in ${folders.join(', ')}` : taken ? '' : '; under overrides'}`,
        'green',
      ]),
    ),
    ...skippedGroups(imported).map((group) => row(group[0].name, group, ['left as it is', 'yellow'])),
    ...undecidedGroups(imported).map((group) => row(group[0].name, group, ['differs from the registry', 'yellow'])),
    ...imported.present.map(({ server, members }) => row(server.name, members, ['already in the registry', 'dim'])),
  ];
}

const onThreeLines = ([name, tools, result]: Cell[]): string =>
  `${cellText(name)}\n  ${cellText(`in ${tools}`, 2)}\n  ${cellText(result, 2)}`;

const asJson = (imported: PreparedImport): object => ({
  registry: imported.registry,
  added: imported.added.map((each) => ({
    name: each.server.name,
    from: toolNamesOf(each.members),
    oldNames: oldNames(each),
  })),
  updated: imported.updated.map(({ server, members }) => ({ name: server.name, from: toolNamesOf(members) })),
  present: imported.present.map(({ server, members }) => ({ name: server.name, from: toolNamesOf(members) })),
  left: imported.skipped.map(({ name, tool, error }) => ({ name, tool: tool.name, reason: mask(error.message) })),
  differing: imported.undecided.map(({ name, tool }) => ({ name, tool: tool.name })),
  secrets: imported.secrets.usedFiles(),
  failures: imported.failures.map(failureAsJson),
});

function skippedWarning(group: NonEmpty<SkippedEntry>): string {
  const [{ name, error }] = group;
  const explain = (reason: string): string =>
    printable(`${name} stays as it is in ${toolTitlesOf(group)}: ${reason.replace(/\.$/, '')}.`);
  return errorText(reworded(error, explain));
}

const undecidedWarning = (group: NonEmpty<RawEntry>): string =>
  `${group[0].name} in ${toolTitlesOf(group)} differs from the registry, and the next apply replaces it. To keep it, run \`${takeCommand(group[0])}\`.`;

const failureError = ({ tool, error }: ConfigFailure): string =>
  `${tool.title} was skipped. Fix its file, then run \`dotmcp import\` before you apply.\n  ${errorText(error)}`;

/** Prints the result, and sets the exit code if a config could not be read. `moreJson` is added to the JSON. */
export function reportImport(imported: PreparedImport, { json = false, dryRun = false }, moreJson: object = {}): void {
  const rows = json ? [] : rowsOf(imported, dryRun);
  const withHeading = [heading('server', 'found in', 'result'), ...rows];
  if (json) printJson({ ...asJson(imported), ...moreJson });
  else if (rows.length > 0) print(fitsTerminal(withHeading) ? table(withHeading) : rows.map(onThreeLines).join('\n'));

  say('warning', [
    ...skippedGroups(imported).map(skippedWarning),
    ...undecidedGroups(imported).map(undecidedWarning),
    ...imported.warnings,
  ]);
  const logins = serversNeedingLogin(imported);
  say('note', [
    ...imported.notes,
    ...(dryRun ? [] : imported.secrets.notes()),
    ...(logins.length > 0 ? [`You will be asked to log in to ${logins.join(', ')} again, once for all tools.`] : []),
  ]);
  say('error', imported.failures.map(failureError));
  if (imported.failures.length > 0) process.exitCode = 1;
}
