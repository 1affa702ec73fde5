// Libraries import, at their top, much that dotmcp never uses. Loading it would be a fifth of each program's start.
import type { Plugin } from 'esbuild';

const LEFT_OUT = "module.exports = () => { throw new Error('This part of a library is not in the build'); };";
const SMALL_ASSERT = `const assert = (module.exports = (holds, why) => { if (!holds) throw new Error(why ?? 'Assertion failed'); });
assert.equal = (a, b, why) => assert(a == b, why);`;
const onFirstUse = (name: string): string =>
  `module.exports = new Proxy({}, { get: (_, key) => require('${name}')[key] });`;

const UNDICI_DISPATCHER = /undici\/lib\/(core|dispatcher)\//;

const REPLACEMENTS: { importer: RegExp; path: RegExp; code: string }[] = [
  // HTTP/2, and most of `fetch` for FormData bodies, which dotmcp never sends.
  { importer: UNDICI_DISPATCHER, path: /\/(client-h2|web\/fetch\/body)\.js$/, code: LEFT_OUT },
  { importer: /\/undici\//, path: /^node:assert$/, code: SMALL_ASSERT },
  { importer: /\/signal-exit\//, path: /^assert$/, code: SMALL_ASSERT },
  // For subcommands that are programs of their own.
  { importer: /\/commander\//, path: /^node:child_process$/, code: onFirstUse('node:child_process') },
  // For the asynchronous `which`.
  { importer: /\/isexe\//, path: /^node:fs\/promises$/, code: onFirstUse('node:fs/promises') },
  // Its formatter, which starts by making 1,200 strings.
  { importer: /\/jsonc-parser\//, path: /\/format$/, code: LEFT_OUT },
  // It queues calls when file descriptors run out, and a lock opens none.
  { importer: /\/proper-lockfile\//, path: /^graceful-fs$/, code: "module.exports = require('node:fs');" },
];

export const leanImports: Plugin = {
  name: 'lean-imports',
  setup(build) {
    for (const [index, { importer, path, code }] of REPLACEMENTS.entries()) {
      const namespace = `lean-${index}`;
      build.onResolve({ filter: path }, (found) =>
        importer.test(found.importer) ? { path: found.path, namespace } : undefined,
      );
      build.onLoad({ filter: /./, namespace }, () => ({ contents: code }));
    }
  },
};
