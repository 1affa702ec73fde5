// What a token source implements. A source says how to get a token. policy.ts decides when to get one, renew.ts calls
// the source, and worker/ sees that one process at a time does so. To add a source, see docs/tokens.md.
//
// A "refresh" gets a new token without the user, and a "login" gets one with the user's help. A "renewal" is either.
// The docs, and the names of stored files, call a refresh a "rotation".

import type { UserError } from '../../system/errors.ts';
import type { Machine } from '../../system/machine.ts';
import type { CursorInstall, SourceKind, SourceSettings } from '../../system/source-list.ts';
import type { Rejection } from './rejection.ts';

/** Whose token is wanted. It is plain data, since it reaches the worker through a pipe. */
export interface TokenTarget {
  kind: SourceKind;
  name: string;
  /** The server's URL, with references resolved. It may hold a key, so it goes on no command line and into no file. */
  url: string | undefined;
  /** What `apply` recorded, with references unresolved. Undefined for a name that is not in the registry. */
  source: SourceSettings | undefined;
  cursor: CursorInstall;
  /**
   * The `id` of a login that a rename has moved, or that `logout` found on disk. In the second case `url` is just the
   * server's origin, which is all that a login stores.
   */
  storedAs?: string;
}

export type TokenTargetWithUrl = TokenTarget & { url: string };

export interface Token {
  value: string;
  /** Milliseconds since 1970. Without it, the token is used until the server rejects it. */
  expiresAt?: number;
  /** Milliseconds since 1970. The thresholds of expiry.ts scale with the lifetime, which is an hour without this. */
  issuedAt?: number;
  /** It has a lifetime, but nothing says when that began. A bridge tries it; printing and `login` do not rely on it. */
  ageUnknown?: boolean;
  /** The file that it was read from, for `--json`. */
  file?: string;
}

/** The reading half of a source. Every bridge loads it, so it imports little, writes nothing and asks no server. */
export interface TokenSource {
  /** Tells this login from every other of its kind. It becomes part of file names, so it must hold no secret. */
  id: string;
  /** One lock for all logins of this kind. Without it, each `id` has a lock of its own. */
  lockPath?: string;
  /** The token lives only in this process, so it is renewed here, with no worker and no lock. */
  inMemory?: boolean;
  /** While no token is stored, requests go without a bearer until the server answers 401. */
  waitsForChallenge?: boolean;
  /** It can answer a 403 `insufficient_scope` by asking for the wider scope. */
  canWidenScope?: boolean;
  /**
   * The best stored token, even an expired one. It is called for every request, and must notice another process's
   * renewal or logout for the price of a `stat` (see watched-file.ts).
   */
  read(): Token | undefined;
  /** Makes the next `read` look everywhere, for a source whose `read` watches only the likeliest files. */
  rescan?(): void;
  /** Why the last `read` may have missed a token, such as a damaged file. */
  readError?(): UserError | undefined;
  /** True while a renewal has begun and not ended. If the lock is free then, a worker is started to `repair` it. */
  hasUnfinishedRenewal?(): boolean;
  /** Loads the writing half with `import()`. */
  renewer(): Promise<Renewer>;
}

export interface OpenedSource {
  target: TokenTarget;
  source: TokenSource;
  machine: Machine;
}

/** A bridge's or a command's request for a usable token. It is plain data, like TokenTarget. */
export interface RenewalRequest {
  /** One of MIN_SECONDS_LEFT. A token with that long to live is good enough, unless it is the one in `rejection`. */
  minSecondsLeft: number;
  /** Absent when a token is renewed because it is missing, or about to expire. */
  rejection?: Rejection;
  /** Set if `rejection` is a 403 `insufficient_scope`: the scope that it names, which may be empty. */
  widerScope?: string;
  mayLogin: boolean;
  /** The user ran `login` or `launch`, so the pauses after failed attempts do not apply. */
  isFromUser?: boolean;
  /** Asks for a new login even if the token is good. */
  force?: boolean;
}

export interface LoginRequest extends RenewalRequest {
  /** The provider's refusal of the refresh that led to this login, as a masked sentence. */
  refusal?: string;
}

/** How a login talks to the user: through every bridge and terminal that waits for it, even one that joins late. */
export interface LoginUi {
  /**
   * Shows a message on their stderr, such as the URL to open. Do not call it before the user has something to do: a
   * login that fails afterwards counts as abandoned, and bridges then open no other for a while.
   */
  showMessage(message: string): void;
  /** Shows a line of a helper program's output, unless `--quiet` was given. Mask it first. */
  showHelperOutput(line: string): void;
  /** Calls `listener` with each line that is typed into a waiting terminal, such as a pasted redirect URL. */
  onPaste(listener: (line: string) => void): void;
  /** Aborted when the login is cancelled or runs out of time. Its `reason` is the UserError to throw. */
  signal: AbortSignal;
}

/** What a server thinks of a token. */
export type TokenVerdict = 'accepted' | 'rejected' | 'unknown';

/**
 * The writing half of a source. `refresh` and `login` run in the worker, under the lock, with the environment of the
 * process that started it. Each method reads the stored tokens afresh, and saves the new ones before it resolves.
 * Failures are UserErrors that name the cause and the cure, and hold no token.
 */
export interface Renewer {
  /**
   * Gets a new token without the user: by a refresh token, client credentials or a command. It limits its own time.
   * `current` is what `read` gave once the lock was held.
   * - `renewed`: `read` now gives the new token.
   * - `needs-login`: there is no refresh token that works, or a wider scope needs the user's consent.
   * - It throws `provider-refused` to say why the provider refused. That leads to a login too.
   * - It throws where a later try may work (no network, 429, 5xx, a missing program). No browser opens then.
   *
   * In every case, an access token that may still be valid stays stored.
   */
  refresh(request: RenewalRequest, current: Token | undefined): Promise<'renewed' | 'needs-login'>;
  /** Gets a token with the user's help. It resolves only if a token was saved, and stops when `ui.signal` aborts. */
  login?(request: LoginRequest, ui: LoginUi): Promise<void>;
  /** Revokes the tokens where the provider can, and deletes them. Resolves to a sentence on what was done. */
  logout(): Promise<string>;
  /** Finishes or undoes what a killed worker left behind. It is the first thing that runs under the lock. */
  repair?(): Promise<void>;
  /**
   * For the `login` command: asks the server about a token that has not expired, but may have been revoked. Only
   * `rejected` leads to a renewal. It runs without the lock, so it must write nothing.
   */
  verify?(token: Token): Promise<TokenVerdict>;
}
