// The lock in each of its formats. The samples never change; a new format gets a sample of its own.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeHome } from '../support/home.ts';
import { LOCK, npx, REGISTRY, registryOf } from '../support/locked-home.ts';

const SAMPLE = readFileSync(join(import.meta.dirname, 'fixtures/lock-1.json'), 'utf8');

test.each([
  ['as it is', SAMPLE],
  ['with a BOM and CRLF', `\uFEFF${SAMPLE.replaceAll('\n', '\r\n')}`],
])('format 1 opens %s, and its folder keeps its name, since the data is found by that', async (_how, text) => {
  const home = makeHome({ [REGISTRY]: registryOf([npx('notes', '@acme/notes@^1')]), [LOCK]: text });
  const { stdout } = await home.dotmcp(['diff']);
  expect(stdout).toMatch(/^install @acme\/notes@1\.2\.0$/m);
  expect(stdout).toContain('"folder": "acme-notes-066829f1/');
  expect(home.read(LOCK)).toBe(text);
});
