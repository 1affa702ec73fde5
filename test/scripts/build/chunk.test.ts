import { runInThisContext } from 'node:vm';
import { expect, test } from 'vitest';
import { toChunk } from '../../../scripts/build/chunk.ts';

const run = async (source, modules = {}) =>
  runInThisContext(await toChunk(source, 'node20'))((name) => modules[name], { dirname: '/dist' });

test('a chunk sees each form of import before its first line, and leaves text that looks like one', async () => {
  const source = `var all = [b, whole.n, standard.n, import.meta.dirname, 'import{a}from"x";'];
    import { a as b } from './other.chunk'; import * as whole from 'node:x'; import standard from 'node:x';
    var later = () => import('./other.chunk');
    export { all as default, later }`;
  const chunk = await run(source, { './other.chunk': { __esModule: true, a: 1 }, 'node:x': { n: 2 } });
  expect(chunk.default).toEqual([1, 2, 2, '/dist', 'import{a}from"x";']);
  expect((await chunk.later()).a).toBe(1);
});

test('an export that changes after its chunk has loaded stops the build', async () => {
  await expect(run('var n = 0, up = () => n++; export { n, up }')).rejects.toThrow('the export "n"');
  const shadowed = await run('var n = 0; n = 5; var up = (n) => ++n; export { n, up }');
  expect([shadowed.up(1), shadowed.n]).toEqual([2, 5]);
});
