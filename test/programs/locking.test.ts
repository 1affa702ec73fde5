// Locked packages with the real npm: the cases that take too long for `npm test`. Needs tmux and micromamba.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { DOTMCP, makeHome } from '../support/home.ts';
import { LOCK, lockedHome, npmrcFor, npx, PACKAGES, REGISTRY, registryOf } from '../support/locked-home.ts';
import { serverPackage, startNpmRegistry } from '../support/npm-registry.ts';
import { startBridge } from '../support/stdio-client.ts';
import { installNode22, NODE_22 } from '../support/test-programs.ts';

const LOCAL = '.config/dotmcp/mcp_servers.local.yaml';
const LOCAL_LOCK = '.config/dotmcp/mcp_servers.local.lock';

async function registryWith(...packages) {
  const npm = await startNpmRegistry();
  for (const each of packages) npm.publish(each);
  return npm;
}

const notes = (version, fields) => serverPackage('notes', version, fields);

test('tags, ranges, several programs and programs that are not Node scripts run as under npx', async () => {
  const files = { 'wrap.sh': '#!/bin/sh\nexec suite "$@" wrapped\n' };
  const npm = await registryWith(
    notes('1.0.0'),
    notes('1.5.0'),
    notes('2.0.0'),
    notes('3.0.0-rc.1', { tag: 'next' }),
    serverPackage('suite', '1.0.0', { bin: { wrap: 'wrap.sh', suite: 'dist/server.js' }, files }),
    serverPackage('odd', '1.0.0', { bin: { a: 'a.sh', b: 'dist/server.js' }, files: { 'a.sh': '' } }),
  );
  const home = lockedHome(npm, [
    { name: 'range', command: 'pnpm', args: ['dlx', 'notes@>=1.0 <2'] },
    { name: 'tag', command: 'npm', args: ['exec', '--yes', '--', 'notes@next', '--flag'] },
    { name: 'named', command: 'bun', args: ['x', 'suite'] },
    npx('script', ['-p', 'suite', '--package=notes@1.0.0', 'wrap', 'first']),
    npx('odd', 'odd'),
    npx('typo', 'ntoes'),
  ]);
  const { code, stderr } = await home.dotmcp(['lock']);
  expect(code).toBe(1);
  expect(stderr).toMatch(/odd was not locked.* Name one, as in `npx --package odd PROGRAM`/);
  expect(stderr).toMatch(/mcp_servers.yaml:9:5: typo was not locked, and stays as it is\. npm failed \(E404\)/);
  expect([home.entry('odd').command, home.entry('typo').command]).toEqual(['npx', 'npx']);

  expect(await home.about('range')).toMatchObject({ version: '1.5.0', args: [] });
  expect(await home.about('tag')).toMatchObject({ version: '3.0.0-rc.1', args: ['--flag'] });
  expect(await home.about('named')).toMatchObject({ program: 'suite' });
  expect(await home.about('script')).toMatchObject({ program: 'suite', args: ['first', 'wrapped'] });
});

test("private registries come from ~/.npmrc, a server's env or its flag, and the lock names none", async () => {
  const npm = await registryWith(notes('1.0.0'));
  const company = await startNpmRegistry({ token: 'made-up-token' });
  company.publish(serverPackage('@acme/wiki', '4.0.0'));
  company.publish(notes('7.0.0'));
  const env = { COMPANY_NPM: '${secret:npm}' };
  const home = lockedHome(
    npm,
    [
      npx('public', 'notes'),
      npx('scoped', '@acme/wiki', { env }),
      npx('flag', ['--registry', company.url, 'notes'], { env }),
      npx('variable', 'notes@7', { env: { ...env, NPM_CONFIG_REGISTRY: company.url } }),
    ],
    {
      '.npmrc': `${npmrcFor(npm)}@acme:registry=${company.url}\n//${company.host}/:_authToken=\${COMPANY_NPM}\npackage-lock=false\nomit=optional\n`,
      '.local/state/dotmcp/secrets/npm': 'made-up-token',
    },
  );
  await home.succeeds('lock');
  const versions = await Promise.all(['public', 'scoped', 'flag', 'variable'].map((name) => home.about(name)));
  expect(versions.map(({ version }) => version)).toEqual(['1.0.0', '4.0.0', '7.0.0', '7.0.0']);
  expect(home.read(LOCK)).not.toMatch(/127\.0\.0\.1|made-up-token/);

  home.write('.local/state/dotmcp/secrets/npm', 'expired-token');
  expect((await home.dotmcp(['update', 'scoped'])).stderr).toMatch(/scoped was not updated.*E401.*npm login/);
});

test('a package with a dependency from a URL, a program of the project in cwd, and a command with overrides are not locked', async () => {
  const npm = await registryWith({ name: 'helper', version: '1.0.0' }, notes('1.0.0'));
  const other = await registryWith({ name: 'helper', version: '1.0.0' });
  npm.publish(serverPackage('wiki', '1.0.0', { dependencies: { helper: `${other.url}helper/-/helper-1.0.0.tgz` } }));
  const home = lockedHome(
    npm,
    [
      npx('wiki', 'wiki'),
      npx('mine', 'notes', { cwd: '~/app/src' }),
      npx('tuned', 'notes', { overrides: { claude: { args: ['notes', '--more'] } } }),
    ],
    {
      'app/node_modules/.bin/notes': '',
    },
  );
  const { notLocked, packages } = JSON.parse((await home.dotmcp(['lock', '--json'])).stdout);
  expect(notLocked).toEqual([
    { server: 'mine', reason: 'it runs ~/app/node_modules/.bin/notes' },
    { server: 'tuned', reason: '"overrides.claude" changes its command' },
  ]);
  expect(packages).toMatchObject([{ servers: ['wiki'], error: expect.stringContaining('depends on helper from git') }]);
  expect([home.entry('wiki').command, home.entry('tuned').command]).toEqual(['npx', 'npx']);
  expect(home.installs()).toEqual([]);
});

test("this platform's optional package must match its hash too", async () => {
  const binary = { name: 'binary', version: '1.0.0', os: [process.platform], cpu: [process.arch] };
  const npm = await registryWith(binary, notes('1.0.0', { optionalDependencies: { binary: '1' } }));
  const first = lockedHome(npm, [npx('notes', 'notes')]);
  await first.succeeds('lock');
  npm.publish({ ...binary, files: { 'swapped.js': '' } });
  const second = lockedHome(npm, [npx('notes', 'notes')], { [LOCK]: first.read(LOCK) });
  expect(await second.dotmcp(['apply'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('npm left out binary'),
  });
  expect(second.installs()).toEqual([]);
  expect((await startBridge(second, ['notes', '--run']).initialize()).error.message).toMatch(
    /is not installed in .* Run `dotmcp apply`/,
  );
});

const BUILDS = {
  scripts: { postinstall: 'node build.js' },
  files: { 'build.js': "require('fs').writeFileSync('abi.txt', process.versions.modules)" },
};
const NEEDS_BUILD = `if (fs.readFileSync(__dirname + '/../abi.txt', 'utf8') !== process.versions.modules) process.exit(9);`;

test('install scripts are off and named, and a server that needs them is not locked without them', async () => {
  const npm = await registryWith(
    notes('1.0.0', BUILDS),
    serverPackage('native', '1.0.0', { ...BUILDS, prelude: NEEDS_BUILD }),
  );
  const home = lockedHome(npm, [npx('notes', 'notes'), npx('native', 'native')], {
    '.npmrc': `${npmrcFor(npm)}strict-allow-scripts=true\n`,
  });
  const { stderr } = await home.dotmcp(['lock']);
  expect(stderr).toContain('The install scripts of notes@1.0.0 do not run.');
  expect(stderr).toMatch(/native was not locked.*install scripts of native@1.0.0. Give it "install_scripts: true"/);
  expect(existsSync(`${(await home.about('notes')).folder}/../abi.txt`)).toBe(false);
  expect(home.entry('native').command).toBe('npx');

  home.setServers([npx('native', 'native', { install_scripts: true })]);
  await home.succeeds('apply');
  expect((await home.about('native')).folder).toContain(PACKAGES);
});

test('a build stays with the Node that made it, and is made again once that Node is gone', async () => {
  installNode22();
  const npm = await registryWith(notes('1.0.0', { ...BUILDS, prelude: NEEDS_BUILD }));
  const home = lockedHome(npm, [npx('notes', 'notes', { install_scripts: true })]);
  // A copy, since Node knows itself by its real path, and this one is to be removed.
  execFileSync('cp', ['-a', `${dirname(dirname(NODE_22))}/.`, home.path('node22')]);
  expect(await home.run(home.path('node22/bin/node'), [DOTMCP, 'lock'])).toMatchObject({ code: 0 });
  await home.succeeds('check');
  expect(await home.remember('notes', 'a')).toEqual(['a']);
  expect((await home.about('notes')).node).toMatch(/^v22/);

  rmSync(home.path('node22'), { recursive: true });
  expect((await home.dotmcp(['check'])).stderr).toContain('notes@1.0.0 is not installed for this Node');
  await home.succeeds('apply');
  expect((await home.about('notes')).node).toBe(process.version);
  expect(await home.remember('notes')).toEqual(['a']);
});

test('the lock is the same under any profile or local file, which has a lock of its own', async () => {
  const npm = await registryWith(notes('1.0.0'), notes('2.0.0'), serverPackage('wiki', '1.0.0'));
  const servers = [
    npx('notes', 'notes'),
    npx('wiki', 'wiki', { work_only: true }),
    npx('free', 'free', { lock: false }),
  ];
  const plain = lockedHome(npm, servers);
  const local = 'mcp_servers:\n  - {name: notes, args: [-y, notes@1]}\n  - {name: mine, command: npx, args: [wiki]}\n';
  const changed = lockedHome(npm, servers, { [LOCAL]: local });
  await Promise.all([plain.succeeds('lock'), changed.succeeds('lock', '--work')]);
  expect(changed.read(LOCK)).toBe(plain.read(LOCK));
  expect(plain.lockedSpecs()).toEqual(['notes', 'wiki']);
  expect(changed.lockedSpecs(LOCAL_LOCK)).toEqual(['notes@1']);
  expect([plain.installs().length, changed.installs().length]).toEqual([1, 2]);
  expect((await changed.about('notes')).version).toBe('1.0.0');

  rmSync(changed.path(LOCAL));
  await changed.succeeds('apply');
  expect(existsSync(changed.path(LOCAL_LOCK))).toBe(false);
  expect((await changed.about('notes')).version).toBe('2.0.0');
});

test('each layer has its own lock, beside the file that a link leads to', async () => {
  const npm = await registryWith(notes('1.0.0'), notes('2.0.0'), serverPackage('wiki', '1.0.0'));
  const home = lockedHome(npm, [], {
    'team/servers.yaml': registryOf([npx('notes', 'notes')]),
    'dotfiles/mine.yaml': registryOf([npx('notes', 'notes@1')]),
  });
  symlinkSync(home.path('dotfiles/mine.yaml'), home.path('mine.yaml'));
  rmSync(home.path(REGISTRY));
  await home.succeeds('lock', '--registry', 'team/servers.yaml', '--registry', 'mine.yaml');
  expect((await home.about('notes')).version).toBe('1.0.0');
  await home.succeeds('add', 'wiki', '--no-apply', '--', 'npx', 'wiki');
  expect(home.lockedSpecs('team/servers.lock')).toEqual(['notes']);
  expect(home.lockedSpecs('dotfiles/mine.lock')).toEqual(['notes@1', 'wiki']);
});

test('update keeps to the range, a dry run changes nothing, and a version that does not start is refused', async () => {
  const npm = await registryWith(
    { name: 'helper', version: '1.0.0' },
    notes('1.0.0', { dependencies: { helper: '1' } }),
  );
  const home = lockedHome(npm, [npx('notes', 'notes@1'), npx('free', 'free', { lock: false })]);
  await home.succeeds('lock');
  const [lock, installs] = [home.read(LOCK), home.installs()];
  expect((await home.succeeds('update')).stdout).toContain('1.0.0, up to date');
  expect(await home.dotmcp(['update', 'free'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('lock: false'),
  });
  expect((await home.succeeds('complete', '--', 'update', '')).stdout).toContain('notes');

  npm.publish({ name: 'helper', version: '1.1.0' });
  expect((await home.succeeds('update', '--dry-run')).stdout).toContain('with new dependencies\n  the same MCP tools');
  npm.publish(notes('1.1.0', { mcpTools: { about: 'About', fresh: 'New' } }));
  npm.publish(notes('2.0.0'));
  expect(JSON.parse((await home.succeeds('update', 'notes', '--dry-run', '--json')).stdout)).toMatchObject({
    locks: [],
    packages: [{ servers: ['notes'], previousVersion: '1.0.0', version: '1.1.0' }],
    mcpTools: { notes: { added: ['fresh'], removed: [], reworded: [] } },
  });

  npm.publish(notes('1.2.0', { prelude: 'console.error("no such table"); process.exit(3);' }));
  const { code, stderr } = await home.dotmcp(['update']);
  expect(code).toBe(1);
  expect(stderr).toMatch(/notes was not updated.*does not start.*no such table/s);
  expect([home.read(LOCK), home.installs()]).toEqual([lock, installs]);
  expect((await home.about('notes')).version).toBe('1.0.0');
});

test('with no network, entries keep working and the message says what to do', async () => {
  const npm = await registryWith(notes('1.0.0'), serverPackage('wiki', '1.0.0'));
  const home = lockedHome(npm, [npx('notes', 'notes')]);
  await home.succeeds('lock');
  const lock = home.read(LOCK);
  const second = lockedHome(npm, [npx('notes', 'notes')]);
  await second.succeeds('apply');
  npm.stop();

  const offline = { code: 1, stderr: expect.stringMatching(/ECONNREFUSED.*Check the network/) };
  expect(await home.dotmcp(['update'])).toMatchObject(offline);
  home.setServers([npx('notes', 'wiki'), { name: 'plain', command: 'true' }]);
  expect(await home.dotmcp(['apply'])).toMatchObject(offline);
  expect(home.read(LOCK)).toBe(lock);
  expect(await home.about('notes')).toMatchObject({ program: 'notes' });
  expect(home.entry('plain').command).toBe('true');

  second.write(LOCK, lock);
  expect(await second.dotmcp(['apply'])).toMatchObject(offline);
  expect(second.entry('notes').command).toBe('npx');
});

test('a kill during an install damages nothing, and applies at once install once', async () => {
  const npm = await registryWith(notes('1.0.0'));
  const home = lockedHome(npm, [npx('notes', 'notes')]);
  await home.succeeds('lock');
  await home.remember('notes', 'a');
  const lock = home.read(LOCK);
  npm.publish(notes('2.0.0'));
  const update = home.spawn(process.execPath, [DOTMCP, 'update']);
  npm.beforeAnswer = (path) => path.endsWith('.tgz') && update.kill('SIGKILL');
  expect(await once(update, 'exit')).toEqual([null, 'SIGKILL']);
  npm.beforeAnswer = () => {};
  expect(home.read(LOCK)).toBe(lock);
  expect(await home.remember('notes')).toEqual(['a']);

  home.setServers([npx('notes', 'notes@2')]);
  const runs = await Promise.all([1, 2, 3, 4].map(() => home.succeeds('apply')));
  expect(runs.filter(({ stderr }) => stderr.includes('Installing notes'))).toHaveLength(1);
  expect((await home.about('notes')).version).toBe('2.0.0');
  expect(await home.remember('notes')).toEqual(['a']);
  expect(readdirSync(home.path(PACKAGES)).filter((name) => name.startsWith('.'))).toEqual([]);
  await home.succeeds('check');
});

test('an install stays for as long as a session or undo needs it, and what was written in it stays longer', async () => {
  const npm = await registryWith(notes('1.0.0'));
  const home = lockedHome(npm, [npx('notes', 'notes')]);
  await home.succeeds('lock');
  // With lazy start, this fills the cache, so the next session has yet to start its server.
  const { folder } = await home.about('notes');
  const session = await home.session('notes');
  home.write(`${PACKAGES}/${home.installs()[0]}/node_modules/dependency/state.json`, '{}');
  npm.publish(notes('2.0.0'));
  await home.succeeds('update');
  rmSync(home.path('.local/state/dotmcp/history'), { recursive: true });
  await home.succeeds('apply');
  expect(await session.about()).toMatchObject({ version: '1.0.0' });

  await session.remember('a');
  session.child.kill('SIGKILL');
  await session.closed;
  const saved = /saved in ~\/(\S+)\./.exec((await home.succeeds('apply')).stderr)[1];
  expect(existsSync(folder)).toBe(false);
  expect(home.read(`${saved}/node_modules/dependency/state.json`)).toBe('{}');
  expect(await home.remember('notes')).toEqual(['a']);
});

test('two servers of one spec share their notes as under npx, and another spec has its own', async () => {
  const npm = await registryWith(notes('1.0.0'));
  const home = lockedHome(npm, [npx('one', 'notes'), npx('two', 'notes'), npx('apart', 'notes@1')]);
  await home.succeeds('lock');
  await home.remember('one', 'a');
  expect([await home.remember('two'), await home.remember('apart')]).toEqual([['a'], []]);
  home.setServers([npx('renamed', 'notes')]);
  await home.succeeds('apply');
  expect(await home.remember('renamed')).toEqual(['a']);
});

test('"lock: false" and undo give npx the notes, though it has never run the server', async () => {
  const npm = await registryWith(notes('1.0.0'));
  for (const leave of ['undo', 'apply']) {
    const home = lockedHome(npm, [npx('notes', 'notes')]);
    await home.succeeds('apply');
    await home.succeeds('lock');
    await home.remember('notes', 'a');
    home.setServers([npx('notes', 'notes', { lock: false })]);
    await home.succeeds(leave);
    expect(home.entry('notes').command).toBe('npx');
    expect(await home.remember('notes', 'b')).toEqual(['a', 'b']);

    home.setServers([npx('notes', 'notes')]);
    await home.succeeds('apply');
    expect(await home.remember('notes')).toEqual(['a', 'b']);
  }
});

test('notes that npx has begun anew, after its folder was emptied, do not replace the earlier ones unsaved', async () => {
  const npm = await registryWith(notes('1.0.0'));
  const home = lockedHome(npm, [npx('notes', 'notes')]);
  await home.succeeds('lock');
  await home.remember('notes', 'a');
  home.setServers([npx('notes', 'notes', { lock: false })]);
  await home.succeeds('apply');
  rmSync(home.path('.npm/_npx'), { recursive: true });
  expect(await home.remember('notes', 'b')).toEqual(['b']);
  home.setServers([npx('notes', 'notes')]);
  expect(home.read(/saved as ~\/(\S+)\./.exec((await home.succeeds('apply')).stderr)[1])).toBe('a');
  expect(await home.remember('notes')).toEqual(['b']);
});

test('the first lock takes the notes from a global install, which npx prefers', async () => {
  const npm = await registryWith(notes('1.0.0'));
  const home = lockedHome(npm, [npx('notes', 'notes')], { '.npmrc': `${npmrcFor(npm)}prefix=~/global\n` });
  await home.run('npm', ['install', '--global', 'notes']);
  await home.succeeds('apply');
  await home.remember('notes', 'a');
  expect(home.read('global/lib/node_modules/notes/dist/notes.txt')).toBe('a');
  await home.succeeds('lock');
  expect(await home.remember('notes')).toEqual(['a']);
});

test.each([
  ['bunx', [], `tmp/bunx-${process.getuid()}-notes@latest`],
  ['bun', ['x'], `.bun/install/cache/.bunx-${process.getuid()}/notes@latest`],
  ['pnpm', ['dlx'], '.cache/pnpm/dlx/abc/pkg'],
])(
  "the first lock takes the notes from %s's folder, and none of an older version's files",
  async (command, args, folder) => {
    const home = lockedHome(
      await registryWith(notes('2.0.0')),
      [{ name: 'notes', command, args: [...args, 'notes'] }],
      {
        [`${folder}/node_modules/notes/package.json`]: { version: '1.0.0' },
        [`${folder}/node_modules/notes/dist/old.txt`]: '',
      },
    );
    mkdirSync(home.path(`${folder}/node_modules/.bin`));
    // The server writes its notes some time after the install.
    await sleep(50);
    home.write(`${folder}/node_modules/notes/dist/notes.txt`, 'a');
    expect(await home.dotmcp(['lock'], { env: { TMPDIR: home.path('tmp') } })).toMatchObject({ code: 0 });
    expect(readdirSync((await home.about('notes')).folder).sort()).toEqual(['notes.txt', 'server.js']);
    expect(await home.remember('notes')).toEqual(['a']);
  },
);

test('a file that came with the package and was changed is data, a deleted one stays so, and no version is lost', async () => {
  const files = { 'dist/notes.txt': 'sample' };
  const npm = await registryWith(notes('1.0.0', { files }));
  const home = lockedHome(npm, [npx('notes', 'notes')]);
  await home.succeeds('lock');
  await home.remember('notes', 'a');
  const [old] = home.installs();
  home.write(`${PACKAGES}/${old}/node_modules/notes/db-journal`, '');
  npm.publish(notes('2.0.0', { files }));
  await home.succeeds('update');
  expect(await home.remember('notes')).toEqual(['sample', 'a']);

  const inInstall = (install, path) => `${PACKAGES}/${install}/node_modules/notes/${path}`;
  const installs = [old, home.installs().find((each) => each !== old)];
  rmSync(home.path(inInstall(installs[1], 'db-journal')));
  for (const install of installs) {
    rmSync(home.path(inInstall(install, 'dist/notes.txt')));
    home.write(inInstall(install, 'dist/notes.txt'), install);
  }
  const session = await home.session('notes');
  const inUse = await session.remember();
  await session.close();
  const saved = home.read(/saved as ~\/(\S+)\./.exec(session.stderr)[1]);
  expect([...inUse, saved].sort()).toEqual(installs.toSorted());
  expect(installs.filter((install) => existsSync(home.path(inInstall(install, 'db-journal'))))).toEqual([]);
});

test('inject installs what its entries need', async () => {
  const npm = await registryWith(notes('1.0.0'));
  const home = lockedHome(npm, [npx('notes', 'notes')]);
  await home.succeeds('lock', '--no-apply');
  rmSync(home.path(PACKAGES), { recursive: true });
  const { stdout } = await home.dotmcp(['inject', 'cursor'], { input: '{}' });
  const session = await home.session('notes', JSON.parse(stdout).mcpServers.notes);
  expect((await session.about()).folder).toContain(PACKAGES);
  await session.close();
});

test.each([
  ['y', true],
  ['n', false],
])('on a terminal, init offers to lock, and changes no tool (%s)', async (key, isLocked) => {
  const config = { mcpServers: { notes: { command: 'npx', args: ['-y', 'notes'] } } };
  const home = makeHome({ '.npmrc': npmrcFor(await registryWith(notes('1.0.0'))), '.claude.json': config });
  const tmux = async (...more) => (await home.run('tmux', ['-u', '-S', home.path('window'), ...more])).stdout;
  const command = ['sh', '-c', '"$@"; echo "exit $?"; read line', 'sh', process.execPath, DOTMCP, 'init'];
  await tmux('new-session', '-d', '-x', '100', '-y', '60', ...command);
  onTestFinished(() => tmux('kill-server'));
  const shows = (text) => expect.poll(() => tmux('capture-pane', '-p', '-J'), { timeout: 60_000 }).toContain(text);
  await shows('Lock notes?');
  await tmux('send-keys', key);
  await shows('exit 0');
  expect(existsSync(home.path(LOCK))).toBe(isLocked);
  expect(home.json('.claude.json')).toEqual(config);
});
