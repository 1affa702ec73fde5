// Built into dist/dotmcp.cjs and dist/mcp-token.cjs. It runs the program's bundle with a V8 code cache, which Node 20
// cannot do by itself. docs/build.md explains the design.

import { readFileSync } from 'node:fs';
import { Script } from 'node:vm';
import { openCodeCache } from './code-cache.ts';

/** `dotmcp` or `mcp-token`. The build fills it in. */
declare const PROGRAM: string;

/** Each command has a cache of its own, since every function in a cache takes time to load, whether or not it runs. */
function commandName(args: string[]): string {
  const end = args.indexOf('--');
  const own = end < 0 ? args : args.slice(0, end);
  if (own.includes('--help') || own.includes('-h')) return 'help';
  if (PROGRAM === 'dotmcp') return /^[a-z]{1,20}$/.exec(own[0] ?? '')?.[0] ?? 'help';
  if (end >= 0) return 'run';
  return own.map((word) => /^--(bridge|login|logout|worker|run)$/.exec(word)?.[1]).find(Boolean) ?? 'token';
}

/** Only the runner's plain form has a bundle of its own. With any other argument, `,mcp-token` parses them. */
const bundleName = ([name = '', mode, ...rest]: string[]): string =>
  PROGRAM === 'mcp-token' && mode === '--run' && rest.length === 0 && /^\w/.test(name) ? 'runner' : PROGRAM;

function runWithCache(bundle: string, cacheName: string): void {
  // All of the program is read now, so an upgrade can replace its files under a running bridge. The bundle is ASCII.
  const source = readFileSync(bundle, 'latin1');
  // A bundle's last line is `// build <id>`.
  const buildId = source.slice(source.lastIndexOf(' ') + 1, -1);
  const cache = openCodeCache(__dirname, `${cacheName}.${buildId}`);
  const script = new Script(source, { filename: bundle, cachedData: cache?.data });
  cache?.keepUpToDate(script);
  // A script is not a module, so it gets CommonJS's variables as `node -e` provides them.
  Object.assign(globalThis, { require, __filename: bundle, __dirname });
  script.runInThisContext();
}

const args = process.argv.slice(2);
const bundle = `${__dirname}/${bundleName(args)}.bundle.cjs`;
if (process.env.DOTMCP_DEBUG === '1') {
  // Node applies a source map only to a file that it has loaded itself.
  process.setSourceMapsEnabled(true);
  require(bundle);
} else {
  runWithCache(bundle, `${PROGRAM}.${commandName(args)}`);
}
