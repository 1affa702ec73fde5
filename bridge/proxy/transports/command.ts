// The stdio transport: a server that runs as a child of this process, so that layers such as a filter can wrap it.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UserError } from '../../../system/errors.ts';
import type { Variables } from '../../../system/machine.ts';
import { mask } from '../../../system/messages.ts';
import { ProcessTree } from '../../../system/os/process-tree.ts';
import { within } from '../../http/cancellation.ts';
import { overLimit } from '../../http/exchange.ts';
import { LineSplitter } from '../framing/lines.ts';
import { errorReply, INTERNAL_ERROR, type RpcMessage, readMessages } from '../framing/message.ts';
import { ReplyRouter } from '../reply-router.ts';
import type { Client, Upstream } from '../upstream.ts';

/** How long the child gets to exit after its stdin closes, and again after SIGTERM. */
const EXIT_WAIT_MS = 900;
const STRAY_OUTPUT_LENGTH = 1000;
/** More than is shown, so that a secret which the cut would split is still masked. */
const STRAY_BYTES_READ = 16 * 1024;
const EXIT_POLL_MS = 50;
/** The processes are listed this long after the server's first output, so as not to hold up the handshake. */
const LIST_PROCESSES_AFTER_MS = 200;

export interface ResolvedCommand {
  words: string[];
  env: Variables;
  /** The default is this process's folder. */
  cwd?: string;
}

export interface CommandEvents {
  /** Aborts when this process is sent a signal to end. The server then gets SIGTERM at once. */
  terminated?: AbortSignal;
  /** Called once the child has exited and its last messages have reached the client. `details` are for open requests. */
  onExit: (exitCode: number, details?: string) => void;
  /** Without this, the child writes straight to this process's stderr. */
  onStderr?: (text: string) => void;
  /** Gets the masked start of each line on stdout that is not JSON-RPC. Without this, the client is warned of it. */
  onStrayOutput?: (line: string) => void;
}

function routeLines(router: ReplyRouter, onStray: (line: string) => void): LineSplitter {
  return new LineSplitter(
    (line) => {
      const messages = readMessages(line);
      if (messages.length === 0)
        onStray(mask(line.toString('utf8', 0, STRAY_BYTES_READ)).slice(0, STRAY_OUTPUT_LENGTH));
      for (const message of messages) router.receive(message);
    },
    (id) => router.receive(errorReply(id, INTERNAL_ERROR, overLimit("The server's reply").message)),
  );
}

/** Ends the server as the MCP spec asks, by closing its stdin, then SIGTERM, then SIGKILL. What it started ends too. */
async function endServer(
  child: ChildProcessWithoutNullStreams,
  tree: ProcessTree,
  exited: Promise<unknown>,
): Promise<void> {
  tree.update();
  child.stdin.end();
  await within(EXIT_WAIT_MS, exited);
  tree.kill('SIGTERM');
  for (let waited = 0; waited < EXIT_WAIT_MS && tree.update(); waited += EXIT_POLL_MS) await sleep(EXIT_POLL_MS);
  tree.kill('SIGKILL');
  await within(EXIT_WAIT_MS, exited);
}

export async function startCommand(
  { words: [program = '', ...args], env, cwd }: ResolvedCommand,
  client: Client,
  { terminated, onExit, onStderr, onStrayOutput }: CommandEvents,
): Promise<Upstream> {
  let child: ReturnType<typeof spawn>;
  try {
    // Node throws some failures to start, and emits the others.
    child = spawn(program, args, { env, cwd, stdio: ['pipe', 'pipe', onStderr ? 'pipe' : 'inherit'] });
    await once(child, 'spawn');
  } catch (cause) {
    const cure = "Install it, or correct the server's command.";
    throw new UserError('cannot-start', `Cannot start ${program} (${messageOf(cause)}). ${cure}`, { cause });
  }
  if (onStderr) child.stderr?.setEncoding('utf8').on('data', onStderr);
  const { stdin, stdout } = child as ChildProcessWithoutNullStreams;
  const router = new ReplyRouter(client.forward);
  const lines = routeLines(router, onStrayOutput ?? ((line) => client.warn(`The server printed: ${line}`)));
  // A write fails when the child has exited, which `onExit` reports.
  stdin.on('error', () => {});
  stdout.on('end', () => lines.endLine());
  stdout.on('data', (chunk: Buffer) => {
    lines.feed(chunk);
    if (client.backpressure.shouldPause(() => stdout.resume())) stdout.pause();
  });

  const tree = new ProcessTree(child);
  // A crash or a Ctrl-C ends the server first, after which the processes that it has started cannot be traced to it.
  stdout.once('data', () => setTimeout(() => tree.update(), LIST_PROCESSES_AFTER_MS).unref());
  const terminate = (): void => tree.kill('SIGTERM');
  const kill = (): void => tree.kill('SIGKILL');
  terminated?.addEventListener('abort', terminate);
  // The process may have to exit before `close` has finished.
  if (terminated) process.on('exit', kill);

  const pipesClosed = once(child, 'close');
  const exited = once(child, 'exit');
  exited.then(async ([code, signal]) => {
    // The last replies may still be in the pipe. The wait has a limit because a grandchild can hold the pipe open.
    await within(EXIT_WAIT_MS, pipesClosed);
    await router.delivered();
    onExit(code ?? 128 + constants.signals[signal as NodeJS.Signals]);
  });

  const write = ({ bytes }: RpcMessage): Promise<void> =>
    new Promise((resolve) => stdin.write(Buffer.concat([bytes, Buffer.from('\n')]), () => resolve()));
  return {
    request: (request, cancellation) =>
      router.awaitReply(request.id, ({ reply }) => cancellation.race(write(request).then(() => reply))),
    send: write,
    async close() {
      await endServer(child as ChildProcessWithoutNullStreams, tree, exited);
      // A lazy server that fails to wake is started again and again by one process.
      terminated?.removeEventListener('abort', terminate);
      process.off('exit', kill);
    },
  };
}
