// Installs the clients, and bundles the test's own programs, which start by the hundred.
import { join } from 'node:path';
import { build } from 'esbuild';
import which from 'which';
import { installFromConda, installNode22, installPackages } from '../support/test-programs.ts';

export const BUNDLES = join(import.meta.dirname, '../../.cache/clients');

/** By program, the Debian packages that the editors need. Installing them takes root, so .ci/run does it. */
const SYSTEM_PACKAGES = { chromium: 'chromium', Xvfb: 'xvfb mesa-vulkan-drivers' };

export async function setup() {
  for (const [program, packages] of Object.entries(SYSTEM_PACKAGES)) {
    if (!which.sync(program, { nothrow: true })) throw new Error(`${program} is missing. Run: apt install ${packages}`);
  }
  installPackages(import.meta.dirname);
  installNode22();
  installFromConda('crush', 'crush=0.46.1');
  installFromConda('code-server', 'code-server=4.114.0');
  installFromConda('zed', 'zed=0.226.4');
  await build({
    entryPoints: ['stdio-server.ts', 'session.ts', 'vscode.ts', 'zed.ts'].map((name) =>
      join(import.meta.dirname, 'programs', name),
    ),
    outdir: BUNDLES,
    outExtension: { '.js': '.cjs' },
    bundle: true,
    minify: true,
    platform: 'node',
  });
}
