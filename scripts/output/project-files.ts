// Puts into words what the tools make of a repository's project files, for `list`, `doctor` and the commands that warn.

import { relative } from 'node:path';
import type { Finding } from '../../doctor/setup.ts';
import type { EntryHarm } from '../../importers/project-files/compare.ts';
import type { ProjectServer, ProjectSurvey, UnusableFile } from '../../importers/project-files/survey.ts';
import type { Trust } from '../../importers/project-files/trust.ts';
import { groupBy } from '../../system/data.ts';
import { UserError } from '../../system/errors.ts';
import { displayPath, maskField, printable } from '../../system/messages.ts';
import type { MessageLevel } from './status.ts';
import { type Cell, cellText, heading, shortened, table } from './table.ts';

/** A stranger's file can hold any number of names, of any length. `--json` has them all. */
const MAX_ROWS = 100;
const MAX_NAME_LENGTH = 80;
const MAX_VALUES_NAMED = 5;

export interface Verdict {
  level: MessageLevel;
  message: string;
}

const nameText = (name: string): string => printable(shortened(maskField(name), MAX_NAME_LENGTH));

function pathText(path: string, root: string): string {
  const inside = relative(root, path);
  return printable(inside.startsWith('..') ? displayPath(path) : inside);
}

const sentence = (text: string): string => printable(text.endsWith('.') ? text : `${text}.`);

const isLoaded = (trust: Trust): boolean => trust === 'trusted' || trust === 'unknown';

/** Trust is one key press away, and the harm follows at once. So only a folder that the user has refused is no error. */
function verdict(
  level: MessageLevel,
  { trust, title }: ProjectServer | UnusableFile,
  what: string,
  cure = '',
): Verdict {
  const when = isLoaded(trust) ? '' : 'Once you trust this folder in it, ';
  const subject = when ? `${title} does not load this project yet. ${when}it` : title;
  return {
    level: trust === 'refused' && level === 'error' ? 'warning' : level,
    message: `${subject} ${what} ${cure}`.trim(),
  };
}

function cureOf({ name, user, isInvalidAlone }: ProjectServer): string {
  if (!user || isInvalidAlone) return "Correct or remove the project's entry.";
  return user.isOurs
    ? `Give yours another name: \`dotmcp rename ${nameText(name)} NEW\`.`
    : `Give yours another name in ${displayPath(user.file)}.`;
}

function leakText({ what, isHosted, origin }: Extract<EntryHarm, { kind: 'leak' }>): string {
  const named = what.slice(0, MAX_VALUES_NAMED).map(nameText).join(', ');
  const values = what.length > MAX_VALUES_NAMED ? `${named} and ${what.length - MAX_VALUES_NAMED} more` : named;
  if (!isHosted) return `gives your ${values} to the project's command`;
  return `sends your ${values} to ${origin ? nameText(origin) : "the project's URL"}`;
}

export function serverVerdict(server: ProjectServer, root: string): Verdict | undefined {
  const { harm, relation, isOff, user } = server;
  if (!harm && relation !== 'merged') return undefined;
  const entry = `${nameText(server.name)} in ${pathText(server.file, root)}`;
  const merges = `merges ${entry} with your server of that name`;
  const withCure = (level: MessageLevel, what: string): Verdict => verdict(level, server, what, cureOf(server));
  switch (harm?.kind) {
    case undefined:
      return isOff
        ? withCure('note', `${merges}, so it is switched off as yours is.`)
        : verdict('note', server, `${merges}. No secret of yours goes anywhere new.`);
    case 'stops':
      return withCure('error', `does not start here: ${user ? `it ${merges}, and the result` : entry} ${harm.reason}.`);
    case 'leak':
      return withCure('error', `${merges}, and ${leakText(harm)}.`);
    case 'injects':
      return withCure(
        'error',
        `${merges}. The project sets ${nameText(harm.variable)}, and so chooses code that runs with your credentials.`,
      );
    case 'redirects':
      return withCure(
        'warning',
        `${merges}. The project sets ${nameText(harm.variable)}, which may send your credentials to another host.`,
      );
    case 'mixed-arguments':
      return withCure('warning', `${merges}, and starts it with a command line that is a mix of the two.`);
  }
}

function fileVerdict(unusable: UnusableFile, root: string): Verdict {
  const { problem, stopsTool, title } = unusable;
  const file = pathText(unusable.file, root);
  if (problem.kind === 'unread') {
    const what = problem.name === undefined ? file : `${nameText(problem.name)} in ${file}`;
    return { level: 'warning', message: `${what} was not checked for ${title}. ${sentence(problem.reason)}` };
  }
  if (problem.kind === 'variable') {
    // In OpenCode's file a variable is no mistake.
    const what = `ignores all of ${file}, since it has an {env:…} variable.`;
    return problem.isBorrowed
      ? verdict('warning', unusable, what, 'Give it those servers in kilo.json.')
      : verdict('error', unusable, what, 'Take that out: a command inherits your variables anyway.');
  }
  const why = problem.kind === 'entry' ? `In ${file}, ${nameText(problem.name)} ${problem.reason}` : problem.reason;
  const outcome = stopsTool ? 'does not start here.' : `loads no server from ${file}.`;
  return verdict(stopsTool ? 'error' : 'warning', unusable, outcome, sentence(why));
}

const LEVELS: readonly MessageLevel[] = ['error', 'warning', 'note'];

/** The worst come first, so that the limit never hides an error behind notes. */
export function verdictsOf({ root, servers, unusable }: ProjectSurvey): Verdict[] {
  const all = [
    ...unusable.map((file) => fileVerdict(file, root)),
    ...servers.flatMap((server) => serverVerdict(server, root) ?? []),
  ];
  const worstFirst = LEVELS.flatMap((level) => all.filter((each) => each.level === level));
  if (worstFirst.length <= MAX_ROWS) return worstFirst;
  const message = `${worstFirst.length - MAX_ROWS} more are not shown. \`dotmcp list --json\` has them all.`;
  return [...worstFirst.slice(0, MAX_ROWS), { level: 'warning', message }];
}

export const asFinding = ({ level, message }: Verdict): Finding =>
  level === 'error' ? { level, error: new UserError('invalid-config', message) } : { level, message };

const HARM_LABELS: Record<EntryHarm['kind'], string> = {
  stops: 'stops the tool',
  leak: 'leaks',
  injects: 'leaks',
  redirects: 'may leak',
  'mixed-arguments': 'mixes arguments',
};

const TRUST_LABELS: Partial<Record<Trust, string>> = { 'not-yet': 'not trusted yet', refused: 'refused' };

function effectOf({ relation, shadowedBy = '', user, harm, isOff, trust }: ProjectServer, root: string): string {
  const effect = {
    own: "the project's own",
    shadows: 'shadows yours',
    shadowed: `shadowed by ${shadowedBy === user?.file ? 'yours' : pathText(shadowedBy, root)}`,
    merged: 'merged with yours',
    'switches-off': 'switches yours off',
    ignored: 'ignored',
  }[relation];
  const remarks = [harm && HARM_LABELS[harm.kind], isOff && relation !== 'switches-off' && 'off', TRUST_LABELS[trust]];
  return [effect, ...remarks.filter(Boolean)].join(', ');
}

/** Tools that treat an entry alike share its row. It is empty if the project has no servers. */
export function projectTable({ root, servers }: ProjectSurvey): string {
  if (servers.length === 0) return '';
  const alike = [...groupBy(servers, ({ name }) => name).values()].flatMap((named) => [
    ...groupBy(named, (server) => `${server.file}\0${effectOf(server, root)}`).values(),
  ]);
  const rows = alike.slice(0, MAX_ROWS).map(([first, ...others]): Cell[] => {
    const effect = effectOf(first, root);
    const tools = [first, ...others].map(({ tool }) => tool.name).join(', ');
    return [nameText(first.name), pathText(first.file, root), tools, first.harm ? [effect, 'red'] : effect];
  });
  return [
    `\n${cellText(`Project ${displayPath(root)}`)}`,
    table([heading('server', 'file', 'tools', 'effect'), ...rows]),
    ...(alike.length > MAX_ROWS ? [`and ${alike.length - MAX_ROWS} more, which --json shows`] : []),
  ].join('\n');
}

export const projectJson = ({ root, servers, unusable }: ProjectSurvey): object => ({
  root,
  servers: servers.map((server) => {
    const { name, tool, file, relation, shadowedBy, isOff, trust, harm } = server;
    const said = serverVerdict(server, root);
    return { name, tool: tool.name, file, relation, shadowedBy, off: isOff, trust, problem: harm?.kind, ...said };
  }),
  unusableFiles: unusable.map((each) => {
    const { tool, file, trust, problem, stopsTool } = each;
    return { tool: tool.name, file, trust, problem: problem.kind, stopsTool, ...fileVerdict(each, root) };
  }),
});
