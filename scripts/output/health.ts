// What `doctor` reports: a line for each server, then the errors and the findings.

import type { Diagnosis } from '../../doctor/diagnose.ts';
import type { Health } from '../../doctor/examine.ts';
import type { Finding } from '../../doctor/setup.ts';
import { displayDuration, errorText, mask, safeText } from '../../system/messages.ts';
import { printSessionCost } from './session-cost.ts';
import { say } from './status.ts';
import { type Cell, cellText, heading, table } from './table.ts';
import { print, printJson, wrapped } from './terminal.ts';

const STATES: Record<Health['state'], Cell> = {
  ok: ['ok', 'green'],
  warning: ['warning', 'yellow'],
  'tool-login': ['login in tool', 'cyan'],
  failed: ['failed', 'red'],
  off: ['off', 'dim'],
};

/** In the table, a longer list of tools is shown as a count. */
const MAX_TOOLS_NAMED = 3;

function tokenLife({ token }: Health): string {
  if (!token) return '';
  if (token.source === 'command') return 'from command';
  return token.secondsLeft === undefined ? 'no expiry' : displayDuration(token.secondsLeft);
}

function label({ name, reachedBy }: Health, maxTools = Number.POSITIVE_INFINITY): string {
  if (!reachedBy) return name;
  const tools = reachedBy.length > maxTools ? `${reachedBy[0]} and ${reachedBy.length - 1} more` : reachedBy.join(', ');
  return `${name} (${tools})`;
}

const rowOf = (health: Health): Cell[] => [
  label(health, MAX_TOOLS_NAMED),
  STATES[health.state],
  String(health.tools ?? ''),
  health.milliseconds === undefined ? '' : `${health.milliseconds} ms`,
  tokenLife(health),
];

const problemOf = ({ error, warnings = [] }: Health): string =>
  [...(error ? [errorText(error)] : []), ...warnings].join('\n');

const findingText = (finding: Finding): string =>
  finding.level === 'error' ? errorText(finding.error) : finding.message;

export function printHealthJson({ healths, findings, session }: Diagnosis, project: object | undefined): void {
  printJson({
    servers: healths.map((health) => ({
      ...health,
      offered: undefined,
      error: undefined,
      warnings: undefined,
      problem: mask(problemOf(health)) || undefined,
    })),
    session,
    findings: findings.map((finding) => ({ level: finding.level, message: mask(findingText(finding)) })),
    project,
  });
}

export function printHealth({ healths: servers, findings, session }: Diagnosis): void {
  if (servers.length > 0)
    print(table([heading('server', 'state', 'tools', 'connect', 'token'), ...servers.map(rowOf)]));
  else say('note', ['There is no server to connect to. `dotmcp list` shows which tool gets which.']);
  for (const health of servers) {
    const problem = problemOf(health);
    const title = cellText([label(health), health.error ? 'red' : 'yellow']);
    if (problem) print(`\n${title}\n  ${wrapped(safeText(problem), 2)}`);
  }
  if (session) printSessionCost(session);
  for (const finding of findings) say(finding.level, [findingText(finding)]);
}
