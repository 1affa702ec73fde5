// The messages that a waking server has sent, for the steps that must wait for one.

import { within } from '../../http/cancellation.ts';

/** How long to wait for a message that the server is expected to send, and may not. */
export const EXPECTED_MESSAGE_MS = 2000;

export class Arrivals {
  private readonly arrived = new Set<string>();
  private readonly waiting = new Map<string, () => void>();

  /** `expected` are the methods that the server sent by itself when it last started. */
  constructor(private readonly expected: readonly string[]) {}

  note(name: string): void {
    this.arrived.add(name);
    this.waiting.get(name)?.();
  }

  has(name: string): boolean {
    return this.arrived.has(name);
  }

  async waitFor(name: string): Promise<void> {
    if (!this.has(name)) await within(EXPECTED_MESSAGE_MS, new Promise<void>((wake) => this.waiting.set(name, wake)));
  }

  async waitIfExpected(method: string): Promise<void> {
    if (this.expected.includes(method)) await this.waitFor(method);
  }
}
