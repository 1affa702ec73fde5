// The lock under the real chezmoi, which must be on PATH.
import { cpSync, existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LOCK, npmrcFor, npx, REGISTRY, registryOf, withSessions } from '../support/locked-home.ts';
import { serverPackage, startNpmRegistry } from '../support/npm-registry.ts';
import { DATA, dotfiles, SOURCE } from './dotfiles.ts';

/** chezmoi runs outside a network namespace here, since npm must reach the tests' registry. */
function machine(npm, files) {
  const home = withSessions(dotfiles({ '.npmrc': npmrcFor(npm), ...files }).home);
  async function chezmoi(...args) {
    const result = await home.run('chezmoi', ['--no-pager', '--no-tty', ...args]);
    expect(result, result.stderr).toMatchObject({ code: 0 });
    return result.stdout;
  }
  return Object.assign(home, { chezmoi });
}

test('the lock moves into the dotfiles, and chezmoi apply installs it on a second machine', async () => {
  const npm = await startNpmRegistry();
  npm.publish(serverPackage('notes', '1.0.0'));
  npm.publish(serverPackage('wiki', '1.0.0'));
  const first = machine(npm, { [REGISTRY]: registryOf([npx('notes', 'notes')]) });
  await first.succeeds('lock');
  await first.succeeds('init', '--chezmoi');
  const lock = `${SOURCE}/.mcp_servers.lock`;
  expect(first.read(lock)).toBe(first.read(LOCK));
  expect(Object.keys(JSON.parse(await first.chezmoi('data'))).sort()).toEqual(['chezmoi', 'dotmcp', 'mcp_servers']);
  expect(await first.chezmoi('diff')).toBe('');

  first.write(DATA, registryOf([npx('notes', 'notes'), npx('wiki', 'wiki')]));
  expect(await first.chezmoi('diff')).toContain('lock wiki');
  await first.chezmoi('apply');
  expect(first.lockedSpecs(lock)).toEqual(['notes', 'wiki']);

  npm.publish(serverPackage('notes', '2.0.0'));
  const second = machine(npm);
  cpSync(first.path(SOURCE), second.path(SOURCE), { recursive: true });
  expect(await second.chezmoi('diff')).toContain('install notes@1.0.0');
  expect(second.installs()).toEqual([]);
  await second.chezmoi('apply');
  npm.stop();
  expect(await second.about('notes')).toMatchObject({ version: '1.0.0' });
  expect(await second.chezmoi('status')).toBe('');
  expect(existsSync(second.path('.mcp_servers.lock'))).toBe(false);
});
