// Holds a server's first call until it has the tool's roots. A server asks for them after the handshake, and applies them
// in its own time. That goes unnoticed when a person is still typing a prompt, but a lazy server is called at once.

import { setTimeout as sleep } from 'node:timers/promises';
import { valueAt } from '../../../system/data.ts';
import { Cancellation, within } from '../../http/cancellation.ts';
import { ownRequest, type RpcMessage } from '../framing/message.ts';
import type { Upstream } from '../upstream.ts';
import { type Arrivals, EXPECTED_MESSAGE_MS } from './arrivals.ts';
import { ROOTS_REQUEST } from './opening.ts';

const TOOL_ANSWER_MS = 10_000;
/**
 * Nothing tells when a server has applied its roots: the filesystem server first looks each one up on disk. So the wait
 * is some pings, which take longer on a busy machine just as the server does.
 */
const PINGS = 4;
const PAUSE_BEFORE_PING_MS = 10;

export class RootsWait {
  private toolHasRoots = false;
  private request: { id: string | undefined; onAnswer(): void } | undefined;
  private applied: Promise<unknown> | undefined;

  constructor(
    private readonly server: Upstream,
    private readonly arrivals: Arrivals,
  ) {}

  noteToolMessage({ method, id, params }: RpcMessage): void {
    if (method === 'initialize') this.toolHasRoots = Boolean(valueAt(params, ['capabilities', 'roots']));
    if (method === undefined && id === this.request?.id) this.request?.onAnswer();
  }

  noteServerMessage({ method, id }: RpcMessage): void {
    if (method !== ROOTS_REQUEST) return;
    const answered = new Promise<void>((onAnswer) => {
      this.request = { id, onAnswer };
    });
    this.applied = within(TOOL_ANSWER_MS, answered).then(async () => {
      for (let count = 0; count < PINGS; count++) {
        await sleep(PAUSE_BEFORE_PING_MS);
        if (!(await this.ping())) return;
      }
    });
  }

  async untilApplied(): Promise<void> {
    if (!this.toolHasRoots) return;
    await this.arrivals.waitIfExpected(ROOTS_REQUEST);
    // A request for roots may be on its way, if the cache is from a session that ended before it came.
    if (!this.applied) await this.ping();
    await this.applied;
  }

  /** Whether the server answered. */
  private ping(): Promise<boolean> {
    const reply = this.server.request(ownRequest('ping', undefined), new Cancellation());
    return within(EXPECTED_MESSAGE_MS, reply).then(Boolean, () => false);
  }
}
