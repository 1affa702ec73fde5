// The file that holds one server's opening for one tool, in one folder. Its lines are a checksum of the rest, a header,
// and the server's replies without their ids. The replies stay bytes, so that a list of any size is never parsed.

import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Paths } from '../../../system/paths.ts';
import { type Conditions, type KnownVariables, type LazyServer, unfitVariables } from './conditions.ts';

/** Without a lock, the server may be a new version by tomorrow. */
const UNLOCKED_LIFETIME_MS = 24 * 60 * 60 * 1000;
/** Each tool and each folder has a file of its own. */
const MAX_FILES_PER_SERVER = 200;
/** It is a part of the key, so a file of another format is a miss. */
const FORMAT = 1;
const NEWLINE = Buffer.from('\n');

export interface CachedOpening {
  /** By the fingerprint of the request. That of a subscription is its acknowledgement. */
  replies: Map<string, Buffer>;
  /** The methods that the server sent by itself while it started, which waking waits for. */
  sentAtStart: string[];
  /** Why this server cannot sleep. Its `replies` are then empty. */
  whyAwake?: string;
  variables: KnownVariables;
}

type Header = Omit<CachedOpening, 'replies'> & { key: string; fingerprints: string[] };

const cacheFolderOf = (paths: Paths, server: string): string => join(paths.openings, server.replace(/[^\w-]/g, '_'));

/** For a change of account, since what a hosted server lists may depend on who asks. */
export const forgetOpenings = (paths: Paths, server: string): void =>
  rmSync(cacheFolderOf(paths, server), { recursive: true, force: true });

function splitLines(bytes: Buffer): Buffer[] {
  const lines: Buffer[] = [];
  for (let from = 0, end = bytes.indexOf(NEWLINE); end >= 0; from = end + 1, end = bytes.indexOf(NEWLINE, from)) {
    lines.push(bytes.subarray(from, end));
  }
  return lines;
}

/** Undefined if the file is missing, damaged, or another key's. */
function readOpening(path: string, key: string): { opening: CachedOpening; savedAt: number } | undefined {
  try {
    const bytes = readFileSync(path);
    const body = bytes.subarray(bytes.indexOf(NEWLINE) + 1);
    if (Number.parseInt(bytes.toString('latin1', 0, 11), 10) !== crc32(body)) return undefined;
    const [header, ...lines] = splitLines(body);
    const { key: storedKey, fingerprints, ...rest }: Header = JSON.parse(String(header));
    if (storedKey !== key) return undefined;
    const replies = new Map(fingerprints.map((fingerprint, index) => [fingerprint, lines[index] as Buffer]));
    return { opening: { ...rest, replies }, savedAt: statSync(path).mtimeMs };
  } catch {
    return undefined;
  }
}

function removeOldest(folder: string): void {
  const names = readdirSync(folder);
  if (names.length <= MAX_FILES_PER_SERVER) return;
  const savedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const files = names.map((name) => join(folder, name)).map((path) => ({ path, savedAt: savedAt(path) }));
  const newestFirst = files.sort((a, b) => b.savedAt - a.savedAt);
  for (const { path } of newestFirst.slice(MAX_FILES_PER_SERVER)) rmSync(path, { force: true });
}

export class OpeningCache {
  /** What the file held when the session started, whether or not it fits this session's variables. */
  readonly previous: CachedOpening | undefined;
  /** The inherited variables that make `previous` unfit. */
  readonly changedVariables: string[] = [];
  /** Set if an earlier session found that the server cannot sleep. The file must then stay as it is. */
  readonly whyAwake: string | undefined;
  private readonly key: string;
  private readonly path: string;
  private expiresAt = 0;

  /** `firstRequest` is a fingerprint, and so has the client's name, protocol revision and capabilities. */
  constructor(
    { name, isLocked }: LazyServer,
    readonly conditions: Conditions,
    firstRequest: string,
    private readonly paths: Paths,
  ) {
    this.key = `${FORMAT} ${conditions.declared} ${firstRequest}`;
    this.path = join(cacheFolderOf(paths, name), crc32(this.key).toString(16));
    const stored = readOpening(this.path, this.key);
    if (!stored) return;
    const expiresAt = isLocked ? Number.POSITIVE_INFINITY : stored.savedAt + UNLOCKED_LIFETIME_MS;
    const { variables, whyAwake } = stored.opening;
    this.previous = stored.opening;
    this.whyAwake = Date.now() < expiresAt ? whyAwake : undefined;
    this.changedVariables = unfitVariables(variables, conditions.inherited);
    if (this.changedVariables.length === 0) this.expiresAt = expiresAt;
  }

  replyTo(fingerprint: string): Buffer | undefined {
    return Date.now() < this.expiresAt ? this.previous?.replies.get(fingerprint) : undefined;
  }

  /** Sessions that save at the same time each replace the whole file, so it always holds one session's opening. */
  async save({ replies, ...rest }: CachedOpening): Promise<void> {
    const { ensurePrivateFolder, writeFileSafely } = await import('../../../system/os/write-file.ts');
    const header: Header = { key: this.key, fingerprints: [...replies.keys()], ...rest };
    const lines = [Buffer.from(JSON.stringify(header)), ...replies.values()];
    const body = Buffer.concat(lines.flatMap((line) => [line, NEWLINE]));
    ensurePrivateFolder(this.paths.state);
    writeFileSafely(this.path, Buffer.concat([Buffer.from(`${crc32(body)}\n`), body]), { mode: 0o600 });
    removeOldest(dirname(this.path));
  }

  async discard(): Promise<void> {
    rmSync(this.path, { force: true });
  }
}
