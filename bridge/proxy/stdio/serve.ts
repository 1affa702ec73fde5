// The life of a bridge or runner process. It feeds stdin to the relay, stops reading while too much is in flight, and shuts down
// in order however the end comes.

import { within } from '../../http/cancellation.ts';
import { MESSAGE_LIMIT_BYTES } from '../../http/exchange.ts';
import { LineSplitter } from '../framing/lines.ts';
import type { CommandEvents } from '../transports/command.ts';
import type { Client, Upstream } from '../upstream.ts';
import { StdioClient } from './client.ts';
import { Relay } from './relay.ts';

const MAX_MESSAGES_IN_FLIGHT = 1024;
/** How long open requests get to finish after stdin has closed. */
const FINISH_REQUESTS_MS = 3000;
const FLUSH_STDOUT_MS = 2000;
const PARENT_CHECK_MS = 1000;
/** A tool that sends a second signal is about to send SIGKILL, after which nothing could end the server. */
const AFTER_SECOND_SIGNAL_MS = 300;

/** Only a command server has a use for `events`. */
export type OpenUpstream = (client: Client, events: CommandEvents) => Promise<Upstream>;

class BridgeProcess {
  private readonly relay: Relay;
  private readonly parentPid = process.ppid;
  /** Set while stdin is paused. The end of stdin goes unnoticed then, so this timer checks that the tool still runs. */
  private parentCheck: NodeJS.Timeout | undefined;
  private isStdinClosed = false;
  private isShuttingDown = false;

  constructor(
    private readonly upstream: Upstream,
    private readonly client: StdioClient,
  ) {
    this.relay = new Relay(upstream, client, () => this.onProgress());
  }

  start(): void {
    const lines = new LineSplitter(
      (line) => this.relay.onLine(line),
      (id) => this.relay.onOversizeLine(id),
    );
    process.stdin.on('data', (chunk: Buffer) => {
      lines.feed(chunk);
      if (this.isFull()) this.pauseStdin();
    });
    process.stdin.on('end', () => {
      lines.endLine();
      this.onStdinClosed();
    });
    process.stdin.on('error', () => this.onStdinClosed());
    process.stdout.on('drain', () => this.onProgress()).on('error', () => this.shutDown('stdout closed'));
  }

  async shutDown(reason: string, exitCode = 0, details?: string): Promise<void> {
    if (this.isShuttingDown) return;
    this.isShuttingDown = true;
    this.client.log?.(`ending: ${reason}`);
    process.stdin.pause();
    const ended = `The bridge ended (${reason}) before the reply came, so the outcome is unknown.`;
    this.relay.failOpenRequests(details ? `${ended} ${details}` : ended);
    await Promise.allSettled([this.upstream.close(), within(FLUSH_STDOUT_MS, this.client.stdout.flush())]);
    process.exit(exitCode);
  }

  private isFull(): boolean {
    const { messagesInFlight, bytesInFlight } = this.relay;
    const heldBytes = bytesInFlight + this.client.stdout.backlogBytes;
    return messagesInFlight >= MAX_MESSAGES_IN_FLIGHT || heldBytes > MESSAGE_LIMIT_BYTES;
  }

  private pauseStdin(): void {
    process.stdin.pause();
    this.parentCheck ??= setInterval(() => {
      if (process.ppid !== this.parentPid) this.shutDown('the tool is gone');
    }, PARENT_CHECK_MS);
  }

  private resumeStdin(): void {
    clearInterval(this.parentCheck);
    this.parentCheck = undefined;
    process.stdin.resume();
  }

  private onStdinClosed(): void {
    this.isStdinClosed = true;
    setTimeout(() => this.shutDown('stdin closed'), FINISH_REQUESTS_MS);
    this.onProgress();
  }

  /** A message has finished or stdout has drained, so it may be time to exit, or to read again. */
  private onProgress(): void {
    if (this.isStdinClosed && this.relay.isIdle) this.shutDown('stdin closed');
    if (this.parentCheck && !this.isShuttingDown && !this.isFull()) this.resumeStdin();
  }
}

/** Starts relaying between stdio and an upstream. The process exits when either is gone. */
export async function serveStdio(sourceName: string, log: Client['log'], open: OpenUpstream): Promise<void> {
  const client = new StdioClient(sourceName, log);
  let bridge: BridgeProcess | undefined;
  // The handlers come first because opening may run a `$(command)`. `process.exit` ends that command, while dying of
  // the signal would leave it running.
  const termination = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
    process.on(signal, () => {
      if (!bridge) process.exit(0);
      if (termination.signal.aborted) setTimeout(() => process.exit(0), AFTER_SECOND_SIGNAL_MS);
      termination.abort();
      bridge.shutDown(signal);
    });
  }
  const onExit = (exitCode: number, details?: string): void =>
    void bridge?.shutDown('the server exited', exitCode, details);
  const upstream = await open(client, { onExit, terminated: termination.signal });
  bridge = new BridgeProcess(upstream, client);
  bridge.start();
}
