// `call`: calls one MCP tool, with the environment, filter and login that a tool would use.

import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { allows } from '../../bridge/proxy/filter.ts';
import { bytesAt, toJson, withMembers } from '../../bridge/proxy/framing/json-bytes.ts';
import { decode, errorOf, type RpcMessage } from '../../bridge/proxy/framing/message.ts';
import { ServerOutput } from '../../bridge/proxy/transports/server-output.ts';
import { bestPathTo } from '../../doctor/access-paths.ts';
import type { McpTool } from '../../doctor/connect.ts';
import { type OpenServer, withServer } from '../../doctor/open-server.ts';
import { chooseTools } from '../../generators/index.ts';
import { loadRegistry, type SelectionOptions } from '../../injectors/intent.ts';
import { runEachOnce } from '../../registry/apply-time-commands.ts';
import { MAX_SECONDS } from '../../registry/field-values.ts';
import { findServers, isInProfile, type Server } from '../../registry/server.ts';
import { hasCode, messageOf, reworded, UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import { displayPath, writeMessage } from '../../system/messages.ts';
import { keepShellsOffTerminal } from '../../system/os/login-shell.ts';
import { dotmcpCommand } from '../../system/project.ts';
import { resolveReferences } from '../../system/references.ts';
import { type BinaryContent, binariesIn, printResult, safeJson } from '../output/call-result.ts';
import { say, sayStatus } from '../output/status.ts';
import { print } from '../output/terminal.ts';
import { argumentAdvice, type CallArguments, pipedArguments, readArguments } from '../steps/call-arguments.ts';
import { noSuchMcpTool } from '../steps/filter-edit.ts';
import { exitSoon, untilInterrupted } from '../steps/interrupt.ts';

const DEFAULT_TIMEOUT_SECONDS = 60;

interface CallOptions extends SelectionOptions {
  json?: boolean;
  timeout?: string;
  root?: string[];
  save?: string;
}

interface Answer {
  reply: RpcMessage;
  /** What is wrong with the arguments, by the MCP tool's schema. */
  advice: string[];
}

function timeoutOf(server: Server, flag: string | undefined): number {
  if (flag === undefined) return server.timeout ?? DEFAULT_TIMEOUT_SECONDS;
  if (Number(flag) > 0 && Number(flag) <= MAX_SECONDS) return Number(flag);
  throw new UserError('usage', '--timeout takes a number of seconds, above 0.');
}

function findMcpTool(server: Server, name: string, offered: readonly McpTool[], machine: Machine): McpTool {
  const mcpTool = offered.find((each) => each.name === name);
  const names = offered.map((each) => each.name);
  if (!mcpTool) throw new UserError('server-refused', noSuchMcpTool(server.name, name, names));
  if (!server.filter || allows(server.filter, name)) return mcpTool;
  throw new UserError(
    'filtered',
    `Its filter hides ${name} from every tool. \`${dotmcpCommand('inspect', machine)} ${server.name} --pick\` changes that.`,
  );
}

async function callOn(
  { session }: OpenServer,
  mcpTool: McpTool,
  given: CallArguments | undefined,
  seconds: number,
): Promise<Answer> {
  const { name } = mcpTool;
  const args = given ?? (await pipedArguments(mcpTool));
  const reply = await session.callMcpTool(name, args.bytes, seconds);
  if (reply) return { reply, advice: argumentAdvice(mcpTool, args.names) };
  throw new UserError(
    'outcome-unknown',
    `${name} gave no answer in ${seconds} s, and may have done part of its work. If it is just slow, pass a longer --timeout.`,
  );
}

/** Each call gets a new folder, so that no file is overwritten. A server chooses no part of a path but its extension. */
function saveBinaries(binaries: readonly BinaryContent[], parent: string): void {
  try {
    mkdirSync(parent, { recursive: true });
    const folder = mkdtempSync(join(parent, 'result-'));
    for (const [index, { mimeType, bytes }] of binaries.entries()) {
      const path = join(folder, `${index + 1}.${/^\w+\/([a-z\d]{1,8})(?:[+;]|$)/.exec(mimeType)?.[1] ?? 'bin'}`);
      writeFileSync(path, bytes);
      sayStatus(`Saved ${displayPath(path)}.`, { wasDone: true });
    }
  } catch (cause) {
    throw new UserError('unwritable-file', `Cannot save into ${displayPath(parent)}: ${messageOf(cause)}`, { cause });
  }
}

function report(name: string, { reply, advice }: Answer, { json, save }: CallOptions, { env, cwd }: Machine): void {
  const error = errorOf(reply);
  const result = (!error && bytesAt(reply.bytes, 'result')) || toJson({});
  const isError = decode<unknown>(bytesAt(result, 'isError')) === true;
  if (json) print(safeJson(error ? withMembers(undefined, { error: bytesAt(reply.bytes, 'error') }) : result, env));
  else if (!error && !printResult(result, env)) say('note', ['The result is empty.']);

  const binaries = binariesIn(result);
  if (binaries.length > 0 && save !== undefined) saveBinaries(binaries, resolve(cwd, save));
  else if (binaries.length > 0 && !json)
    say('note', ['To keep its images and other binary content, add --save FOLDER.']);

  const data = error && bytesAt(reply.bytes, 'error', 'data');
  if (error)
    say('error', [`${name} failed with code ${error.code}: ${error.message}${data ? `\n${safeJson(data, env)}` : ''}`]);
  if (isError) say('error', [`${name} reported an error.`]);
  say(error || isError ? 'note' : 'warning', advice);
  if (error || isError) process.exitCode = 1;
}

export async function call(
  serverName: string,
  name: string,
  json: string | undefined,
  options: CallOptions,
  machine: Machine,
): Promise<void> {
  const loaded = await loadRegistry(options, machine);
  const [server] = findServers([serverName], loaded.servers) as [Server];
  const seconds = timeoutOf(server, options.timeout);
  const args = json === undefined ? undefined : await readArguments(json);
  if (server.enabled === false || !isInProfile(server, loaded.choice.profile))
    say('note', [
      `${server.name} is ${server.enabled === false ? 'disabled' : 'in another profile'}, so no tool has it now.`,
    ]);

  const runCommand = runEachOnce((reference) => resolveReferences(reference, machine));
  const path = await bestPathTo(server, loaded, chooseTools(undefined, loaded.settings, machine), runCommand, machine);
  keepShellsOffTerminal();
  const output = new ServerOutput();
  const roots = options.root?.map((folder) => resolve(machine.cwd, folder));
  const callAndClose = (interrupted: AbortSignal): Promise<Answer> =>
    withServer(path, { runCommand, output, interrupted, roots, onLog: output.onLog }, machine, (open) =>
      callOn(open, findMcpTool(server, name, open.offered, machine), args, seconds),
    ).finally(() => {
      // It is shown at the end and not line by line, so that a secret of several lines is masked too.
      const printed = output.allLines();
      if (printed.length > 0) writeMessage(printed.join('\n'));
    });
  try {
    report(name, await untilInterrupted(callAndClose), options, machine);
  } catch (error) {
    throw hasCode(error, 'usage', 'unwritable-file') ? error : reworded(error, (why) => `${server.name}: ${why}`);
  } finally {
    exitSoon();
  }
}
