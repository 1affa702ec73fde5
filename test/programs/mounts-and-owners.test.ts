// Needs util-linux, for a mount namespace of its own, and root, to give a home to another user.
import { chownSync, mkdirSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { DOTMCP } from '../support/home.ts';
import { registryHome } from '../support/registry.ts';

const SERVERS = [{ name: 'a', command: 'run' }];
const NOBODY = 65534;

describe('a config that is mounted by itself, as in a dev container', () => {
  const HOST = '{"starts":1}';
  const mountedHome = (servers = SERVERS) =>
    registryHome(servers, ['claude', 'codex'], { 'host/claude.json': HOST, '.claude.json': '' });
  /** In `script`, "$@" runs dotmcp. */
  const inNamespace = (home, script) =>
    home.run('unshare', ['-rm', 'sh', '-ec', script, 'sh', process.execPath, DOTMCP]);
  const MOUNT = 'mount --bind host/claude.json .claude.json';

  test('is written, so that the host sees it, and is undone', async () => {
    const home = mountedHome();
    expect(await inNamespace(home, `${MOUNT}; "$@" apply; "$@" check`)).toMatchObject({ code: 0, stderr: '' });
    expect(home.json('host/claude.json')).toEqual({ starts: 1, mcpServers: { a: { command: 'run', args: [] } } });
    expect(await inNamespace(home, `${MOUNT}; "$@" undo`)).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/^note: The registry is unchanged[^\n]*\n$/),
    });
    expect(home.configs()).toEqual({ 'host/claude.json': HOST, '.claude.json': '' });
  });

  test('is named with its cure if the mount is read-only, and the other tools are written', async () => {
    const home = mountedHome();
    expect(await inNamespace(home, `${MOUNT}; mount -o remount,bind,ro .claude.json; "$@" apply`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(
        'Cannot write ~/.claude.json: it is on a read-only file system. Mount it writable',
      ),
    });
    expect([home.read('host/claude.json'), Object.keys(home.entries('codex'))]).toEqual([HOST, ['a']]);
  });

  test("stays whole if the host's disk is full", async () => {
    const home = mountedHome([{ name: 'a', command: 'run', args: ['an argument '.repeat(2000)] }]);
    const script = `mount -t tmpfs -o size=8k none host; printf '${HOST}' >host/claude.json; ${MOUNT}
      "$@" apply >&2 || cat .claude.json`;
    expect(await inNamespace(home, script)).toMatchObject({
      stdout: HOST,
      stderr: expect.stringContaining('the disk is full'),
    });
  });
});

describe("root in another user's folders", () => {
  const REFUSAL = { code: 1, stderr: expect.stringMatching(/belongs to another user.*without sudo/) };

  test.each([[['apply']], [['init', '--registry', 'new.yaml']], [['add', 'b', '--', 'run']], [['import']]])(
    "with that user's HOME, %j is refused before any write",
    async (args) => {
      const home = registryHome(SERVERS, ['claude', 'codex'], {
        '.claude.json': { mcpServers: { mine: { command: 'own' } } },
      });
      await home.run('chown', ['-R', `${NOBODY}:${NOBODY}`, home.root]);
      const before = home.files();
      expect(await home.dotmcp(args)).toMatchObject(REFUSAL);
      expect([home.files(), (await home.run('find', ['.', '-user', 'root'])).stdout]).toEqual([before, '']);
    },
  );

  test("with that user's CODEX_HOME, no config is created, and one that exists keeps its owner", async () => {
    const home = registryHome(SERVERS, ['codex']);
    const options = { env: { CODEX_HOME: home.path('theirs') } };
    mkdirSync(home.path('theirs'));
    chownSync(home.path('theirs'), NOBODY, NOBODY);
    expect(await home.dotmcp(['apply'], options)).toMatchObject(REFUSAL);
    expect(home.configs()).toEqual({});
    const config = home.write('theirs/config.toml', '');
    chownSync(config, NOBODY, NOBODY);
    await home.ok(['apply'], options);
    expect(statSync(config).uid).toBe(NOBODY);
  });
});
