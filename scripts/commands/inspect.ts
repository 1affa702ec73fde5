// `inspect`: what each server's MCP tools cost in every prompt, and the filter that trims them.

import { allows } from '../../bridge/proxy/filter.ts';
import type { McpTool } from '../../doctor/connect.ts';
import { approximateTokens } from '../../doctor/prompt-cost.ts';
import { loginInToolError } from '../../doctor/refusal.ts';
import { loadRegistry } from '../../injectors/intent.ts';
import { whereItApplies } from '../../registry/folders.ts';
import { findServers, isInProfile, type Server } from '../../registry/server.ts';
import { sameData } from '../../system/data.ts';
import { reworded, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath, errorText, excerpt, mask } from '../../system/messages.ts';
import { dotmcpCommand } from '../../system/project.ts';
import type { McpToolFilter } from '../../system/source-list.ts';
import * as costs from '../output/costs.ts';
import { cancelled } from '../output/prompts.ts';
import { say, sayStatus } from '../output/status.ts';
import { canAsk, print, printJson } from '../output/terminal.ts';
import type { EditOptions } from '../steps/change-registry.ts';
import { type ExaminedServer, examineEach } from '../steps/examine-each.ts';
import { type FilterFlags, filterFromFlags, filterFromPicks } from '../steps/filter-edit.ts';
import { exitSoon } from '../steps/interrupt.ts';
import { isRunning, loadStates, type ServerStates } from '../steps/server-states.ts';

const MAX_LABEL = 200;

interface InspectOptions extends EditOptions, FilterFlags {
  pick?: boolean;
}

function costOf(
  { name: server, filter }: Pick<Server, 'name' | 'filter'>,
  offered: readonly McpTool[],
): costs.ServerCost {
  const mcpTools = offered.map((mcpTool) => ({
    name: mcpTool.name,
    tokens: approximateTokens(mcpTool),
    hidden: filter !== undefined && !allows(filter, mcpTool.name),
    description: typeof mcpTool.description === 'string' ? mcpTool.description : '',
  }));
  return { name: server, mcpTools: mcpTools.sort((a, b) => b.tokens - a.tokens) };
}

/** Why its MCP tools are unknown, or what is wrong with its filter. */
function problemOf({ server, health: { state, error } }: ExaminedServer): UserError | undefined {
  const problem = state === 'tool-login' ? loginInToolError(server) : error;
  return problem && reworded(problem, (why) => `${server.name}: ${why}`);
}

function totalsByTool(
  listed: readonly { server: Server; cost: costs.ServerCost }[],
  { targets, statesOf }: ServerStates,
): costs.ToolCost[] {
  const running = listed.map(({ server, cost }) => ({ cost, inTool: statesOf(server).map(isRunning) }));
  const totals = targets.map(({ tool }, index) => {
    const mcpTools = running.flatMap(({ cost, inTool }) => (inTool[index] ? cost.mcpTools : []));
    return { tool: tool.name, ...costs.totalOf(mcpTools.filter(({ hidden }) => !hidden)) };
  });
  return totals.sort((a, b) => b.tokens - a.tokens);
}

function summaryOf(cost: costs.ServerCost): string {
  const [offered, hidden] = [costs.offeredBy(cost), costs.hiddenIn(cost)];
  const count = hidden.count > 0 ? `${offered.count} of its ${cost.mcpTools.length}` : offered.count;
  const saving = hidden.count > 0 ? ` Its filter saves ${costs.withCommas(hidden.tokens)}.` : '';
  const noun = cost.mcpTools.length === 1 ? 'MCP tool' : 'MCP tools';
  return `${cost.name} offers ${count} ${noun}, about ${costs.withCommas(offered.tokens)} tokens.${saving}`;
}

function report(
  examined: readonly ExaminedServer[],
  states: ServerStates,
  isNamed: boolean,
  json: boolean | undefined,
  machine: Machine,
): void {
  const listed = examined
    .flatMap(({ server, health: { offered } }) => (offered ? { server, offered, cost: costOf(server, offered) } : []))
    .sort((a, b) => costs.offeredBy(b.cost).tokens - costs.offeredBy(a.cost).tokens);
  const tools = totalsByTool(listed, states);
  const problems = examined.flatMap((each) => {
    const error = problemOf(each);
    // In a survey, a server that each tool logs in to by itself is out of sight, and not broken.
    return error ? { name: each.server.name, error, isFailure: isNamed || each.health.state === 'failed' } : [];
  });
  const [largest] = listed;

  if (json) {
    const servers = listed.map(({ cost, offered }) => {
      const schemas = new Map(offered.map(({ name, inputSchema }) => [name, inputSchema]));
      const mcpTools = cost.mcpTools.map((each) => ({ ...each, inputSchema: schemas.get(each.name) }));
      return { name: cost.name, ...costs.offeredBy(cost), hidden: costs.hiddenIn(cost), mcpTools };
    });
    printJson({
      servers,
      tools,
      problems: problems.map(({ name, error }) => ({ name, message: mask(error.message) })),
    });
  } else if (largest) {
    const servers = isNamed ? costs.mcpToolsTable(largest.cost) : costs.serversTable(listed.map(({ cost }) => cost));
    print([servers, ...(tools.length > 0 ? [costs.toolsTable(tools)] : [])].join('\n\n'));
    const command = `${dotmcpCommand('inspect', machine)} ${largest.server.name}`;
    if (isNamed) sayStatus(`\n${summaryOf(largest.cost)} \`${command} --pick\` chooses which to offer.`);
    else sayStatus(`\nThe tokens are estimates. \`${command}\` lists its MCP tools, and --pick trims them.`);
  }
  for (const { error, isFailure } of problems) say(isFailure ? 'error' : 'warning', [errorText(error)]);
  for (const { health } of examined) say('warning', health.warnings?.map((text) => `${health.name}: ${text}`) ?? []);
  if (examined.length === 0) say('note', ['No tool here gets a server. `dotmcp list` shows which tool gets which.']);
  if (problems.some(({ isFailure }) => isFailure)) process.exitCode = 1;
}

async function askWhichToOffer({ name, mcpTools }: costs.ServerCost): Promise<string[]> {
  const { isCancel, multiselect } = await import('@clack/prompts');
  const picked = await multiselect({
    message: `Which MCP tools should ${name} offer? (with their tokens)`,
    options: mcpTools.map((each) => ({
      value: each.name,
      label: `${excerpt(each.name, MAX_LABEL)} (${costs.withCommas(each.tokens)})`,
    })),
    initialValues: mcpTools.filter(({ hidden }) => !hidden).map((each) => each.name),
    output: process.stderr,
  });
  if (isCancel(picked)) throw cancelled();
  return picked;
}

async function writeFilter(examined: ExaminedServer, options: InspectOptions, machine: Machine): Promise<void> {
  const { name } = examined.server;
  const { offered } = examined.health;
  if (!offered) throw problemOf(examined);
  if (offered.length === 0) throw new UserError('usage', `${name} has no MCP tools to filter.`);
  const names = offered.map((mcpTool) => mcpTool.name);
  const picked = options.pick && (await askWhichToOffer(costOf(examined.server, offered)));
  const filterAfter = (current: McpToolFilter | undefined): McpToolFilter | undefined =>
    picked ? filterFromPicks(current, picked, names) : filterFromFlags(name, current, options, names);

  const [{ changeRegistry }, { withFields }] = await Promise.all([
    import('../steps/change-registry.ts'),
    import('../steps/set-fields.ts'),
  ]);
  await changeRegistry(options, machine, (files, { servers }) => {
    // The registry is read again, since it may have been edited while the user was choosing.
    const [server] = findServers([name], servers) as [Server];
    const filter = filterAfter(server.filter);
    const cost = costOf({ name, filter }, offered);
    if (costs.offeredBy(cost).count === 0)
      throw new UserError(
        'usage',
        `That would hide all of its MCP tools. To switch it off, run \`${dotmcpCommand('disable', machine)} ${name}\`.`,
      );
    const howToLimit = (): string => 'A filter holds for every tool, so leave out --tools.';
    if (sameData(filter, server.filter))
      return { edited: files, done: [`Nothing to change. ${summaryOf(cost)}`], servers: [server], howToLimit };
    const { edited, file } = withFields(files, server, { filter }, options.local, machine.paths);
    const done = [`${filter ? 'Wrote' : 'Removed'} its filter in ${displayPath(file)}. ${summaryOf(cost)}`];
    return { edited, done, servers: [server], howToLimit };
  });
}

function checkOptions(name: string | undefined, options: InspectOptions, isEdit: boolean): void {
  const refuse = (why: string): never => {
    throw new UserError('usage', why);
  };
  if (isEdit && name === undefined) refuse('Name the server to filter, as in `dotmcp inspect SERVER --pick`.');
  if (!isEdit && (options.local || options.apply === false))
    refuse('--local and --no-apply go with --pick, --allow, --deny or --reset.');
  if (options.pick && !canAsk()) refuse('--pick needs a terminal. In a script, use --allow or --deny.');
  if (options.allow?.length === 0 || options.deny?.length === 0) refuse('--allow and --deny take names of MCP tools.');
}

export async function inspect(name: string | undefined, options: InspectOptions, machine: Machine): Promise<void> {
  const isEdit = Boolean(options.pick || options.allow || options.deny || options.reset);
  checkOptions(name, options, isEdit);
  const loaded = await loadRegistry(options, machine);
  const states = await loadStates(loaded, options, machine);
  const tools = states.targets.map(({ tool }) => tool);
  const isInUse = (server: Server): boolean =>
    tools.length > 0
      ? states.statesOf(server).some(isRunning)
      : server.enabled !== false && isInProfile(server, loaded.choice.profile);
  const servers = name === undefined ? loaded.servers.filter(isInUse) : findServers([name], loaded.servers);
  say(
    'note',
    servers.flatMap((server) => whereItApplies(server, machine)),
  );
  try {
    const examined = await examineEach(servers, loaded, tools, machine);
    if (isEdit) return await writeFilter(examined[0] as ExaminedServer, options, machine);
    report(examined, states, name !== undefined, options.json, machine);
    say('warning', loaded.warnings);
  } finally {
    exitSoon();
  }
}
