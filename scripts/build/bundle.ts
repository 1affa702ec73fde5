// Builds dist/: the bundles, their source maps, and a starter for each program. docs/build.md explains the choices.

import { createHash } from 'node:crypto';
import { chmodSync, copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { TOOL_NAMES } from '../../generators/index.ts';
import { registryJsonSchema } from '../../registry/json-schema.ts';
import { unicodeEscape } from '../../system/messages.ts';
import { BUNDLE_OPTIONS, COMMON_OPTIONS, ROOT } from './bundle-options.ts';
import { checkDependencies, licenceTexts, packageFolders } from './bundled-packages.ts';

const DIST = join(ROOT, 'dist');
const PROGRAMS = ['dotmcp', 'mcp-token'];
const BUNDLES = [...PROGRAMS, 'runner'];

/** Returns the files whose code went into the bundles. */
async function buildBundles(): Promise<string[]> {
  const { metafile } = await build({
    ...BUNDLE_OPTIONS,
    entryPoints: BUNDLES.map((name) => `scripts/${name}.ts`),
    outdir: DIST,
    outExtension: { '.js': '.bundle.cjs' },
    minify: true,
    // finishBundle shifts the source map's columns on the few lines that it changes, so lines are kept short.
    lineLimit: 500,
    sourcemap: true,
    sourcesContent: false,
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}

/**
 * Escapes what is not ASCII, which esbuild does everywhere but in regular expressions: one such character would double
 * the source's size in memory. Then adds the id by which the starter knows a code cache of this build.
 */
function finishBundle(path: string): void {
  const code = readFileSync(path, 'utf8').replace(/[\u0080-\uffff]/g, unicodeEscape);
  writeFileSync(path, `${code}// build ${createHash('sha256').update(code).digest('hex').slice(0, 16)}\n`);
}

async function buildStarter(program: string): Promise<void> {
  const outfile = join(DIST, `${program}.cjs`);
  await build({
    ...COMMON_OPTIONS,
    entryPoints: ['scripts/build/starter.ts'],
    outfile,
    define: { PROGRAM: JSON.stringify(program) },
    banner: { js: '#!/usr/bin/env node' },
  });
  chmodSync(outfile, 0o755);
}

rmSync(DIST, { recursive: true, force: true });
mkdirSync(DIST);
const packages = packageFolders(await buildBundles());
checkDependencies(packages, JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8')));
for (const name of BUNDLES) finishBundle(join(DIST, `${name}.bundle.cjs`));
for (const program of PROGRAMS) await buildStarter(program);
writeFileSync(join(DIST, 'mcp_servers.schema.json'), `${JSON.stringify(registryJsonSchema(TOOL_NAMES), null, 2)}\n`);
writeFileSync(join(DIST, 'LICENSES.txt'), licenceTexts(ROOT, packages));
// `open` runs this script from beside its module.
copyFileSync(join(ROOT, 'node_modules/open/xdg-open'), join(DIST, 'xdg-open'));
