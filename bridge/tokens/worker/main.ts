// `,mcp-token --worker`: the detached process that takes a source's lock and renews its token. Tools kill a server that
// is slow to start, and neither a single-use refresh token nor a half-finished login may be lost with the bridge.

import { rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { UserError } from '../../../system/errors.ts';
import type { Machine } from '../../../system/machine.ts';
import { withLock } from '../../../system/os/lock.ts';
import { SOURCES } from '../../sources/index.ts';
import { maskError } from '../masking.ts';
import { renew } from '../renew.ts';
import type { OpenedSource } from '../source.ts';
import { openAttemptLog, sharedFiles } from './files.ts';
import { LoginHost } from './login-channel.ts';
import { formatAnswer, PIPE_DESCRIPTOR, parseJob, type WorkerAnswer, type WorkerJob } from './protocol.ts';

/** Called once the lock is held. */
type OnLocked = (loginHost: LoginHost) => void;

async function renewUnderLock(
  opened: OpenedSource,
  job: WorkerJob,
  loginHost: LoginHost,
  onLocked?: OnLocked,
): Promise<void> {
  const files = sharedFiles(opened);
  const wasMoved = await withLock(files.lock, async () => {
    rmSync(files.starting, { force: true });
    // A rename may have moved the login during the wait, and then another lock guards it.
    if (sharedFiles(opened).lock !== files.lock) return true;
    onLocked?.(loginHost);
    const renewer = await opened.source.renewer();
    await renewer.repair?.();
    const { request, attemptsBefore } = job;
    await renew({ ...opened, renewer, request, attemptsBefore, log: openAttemptLog(files), loginHost });
    return false;
  });
  if (wasMoved) await renewUnderLock(opened, job, loginHost, onLocked);
}

/** Every failure becomes the answer, since the worker has no stderr. */
async function runJob(jobText: string, machine: Machine, onLocked?: OnLocked): Promise<WorkerAnswer> {
  let job: WorkerJob | undefined;
  let loginHost: LoginHost | undefined;
  try {
    job = parseJob(jobText);
    const { target } = job;
    const opened = { target, source: await SOURCES[target.kind](target, machine), machine };
    loginHost = new LoginHost(sharedFiles(opened), target.name);
    await renewUnderLock(opened, job, loginHost, onLocked);
    return { ok: true, notices: loginHost.notices };
  } catch (error) {
    return { ok: false, error: maskError(error, job?.target, machine.env), notices: loginHost?.notices };
  }
}

/** Does the job in this process, and resolves to the text of the answer. */
export async function answerJob(jobText: string, machine: Machine, onLocked?: OnLocked): Promise<string> {
  // A bridge that descends from this process must not wait for it. client.ts checks this variable.
  const env = { ...machine.env, DOTMCP_WORKER: String(process.pid) };
  return formatAnswer(await runJob(jobText, { ...machine, env }, onLocked), jobText);
}

function openPipe(): Socket {
  try {
    return new Socket({ fd: PIPE_DESCRIPTOR, allowHalfOpen: true });
  } catch (cause) {
    throw new UserError('usage', '--worker is for dotmcp to start. See ,mcp-token --help.', { cause });
  }
}

export async function runWorker(machine: Machine): Promise<void> {
  const pipe = openPipe();
  // The process that sent the job may be gone by the time there is an answer.
  pipe.on('error', () => {});
  let jobText = '';
  pipe.setEncoding('utf8').on('data', (text: string) => {
    jobText += text;
  });
  await new Promise((resolve) => pipe.once('end', resolve).once('close', resolve));
  let onSignal = (): void => process.exit(1);
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => onSignal());
  const answer = await answerJob(jobText, machine, (loginHost) => {
    // A signal cancels a login, but lets a refresh finish: the provider's reply holds the only copy of the next token.
    onSignal = () => loginHost.cancel();
  });
  pipe.end(answer, () => process.exit(0));
}
