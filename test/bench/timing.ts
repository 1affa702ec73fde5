import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ageCodeCaches } from '../support/install-copy.ts';

export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)];
export const median = (values) => quantile(values, 0.5);

/** A subject is `{ args, home, before?, input?, env? }`: Node's arguments, and what to do untimed before each run. */
function runOnce(subject, round, preload = []) {
  subject.before?.(round);
  const { args, home, input, env } = subject;
  const began = performance.now();
  const { status, stderr } = spawnSync(process.execPath, [...preload, ...args], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, ...env },
    input,
    maxBuffer: 2 ** 30,
  });
  if (status !== 0) throw new Error(`${args.join(' ')} exited with ${status}: ${stderr}`);
  return performance.now() - began;
}

/** A code cache gains the functions of one run a day, so this brings it to where it is after some days of use. */
function warmUp(subjects) {
  for (const subject of subjects) {
    subject.before?.(-1);
    ageCodeCaches(join(import.meta.dirname, '../../dist'), 2);
    runOnce({ ...subject, before: undefined });
  }
  for (const subject of subjects) runOnce(subject, 0);
}

/** Each subject's median time over interleaved rounds, after the warm-up, and its peak memory in one more run. */
export function measure(subjects, rounds) {
  const times = subjects.map(() => []);
  warmUp(subjects);
  for (let round = 1; round <= rounds; round++) {
    for (const [index, subject] of subjects.entries()) times[index].push(runOnce(subject, round));
  }
  return subjects.map((subject, index) => {
    runOnce(subject, rounds + 1, ['-r', join(import.meta.dirname, 'peak-memory.cjs')]);
    return {
      ms: median(times[index]),
      mb: Number(readFileSync(join(subject.home, 'peak-kb'), 'utf8')) / 1024,
    };
  });
}
