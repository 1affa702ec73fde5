import { expect, test } from 'vitest';
import { parsePackageCall } from '../../packages/package-call.ts';

function parse(line) {
  const [command, ...args] = line.split(' ');
  const call = parsePackageCall({ command, args });
  if (!call || 'reason' in call) return call?.reason;
  const { specs, program, argsFrom, settings } = call;
  return { specs: specs.map(({ text }) => text), program, args: args.slice(argsFrom), settings };
}

test.each([
  'npx pkg --port 1',
  'npx -y pkg --port 1',
  'npx --yes --quiet -- pkg --port 1',
  '/opt/node/bin/npx --prefer-offline pkg --port 1',
  'npx.cmd -y pkg --port 1',
  'bunx pkg --port 1',
  '~/.bun/bin/bun x pkg --port 1',
  'pnpm dlx pkg --port 1',
  'pnpm --silent dlx pkg --port 1',
  'pnpx pkg --port 1',
  'npm exec --yes -- pkg --port 1',
  'npm x pkg --yes -- --port 1',
])('%s runs pkg with its arguments', (line) => {
  expect(parse(line)).toEqual({ specs: ['pkg'], args: ['--port', '1'], settings: {} });
});

test.each(['@a/b', '@a/b@next', 'b@1.2.3-rc.1', 'b@^1', 'b@>=1', 'b.js@*'])('%s is a spec', (spec) => {
  expect(parse(`npx ${spec}`)).toMatchObject({ specs: [spec] });
});

test('--package names the packages, and the next word is the program', () => {
  const expected = { specs: ['a@1', 'b'], program: 'serve', args: ['-p', '80'], settings: {} };
  expect(parse('npx -y -p a@1 --package=b serve -p 80')).toEqual(expected);
  expect(parse('pnpm --package a@1 --package=b dlx serve -p 80')).toEqual(expected);
});

test("npm's settings are taken from before the package only", () => {
  expect(parse('npx --registry ${URL} --@a:registry=http://b/?c=d pkg --registry x')).toEqual({
    specs: ['pkg'],
    args: ['--registry', 'x'],
    settings: { registry: '${URL}', '@a:registry': 'http://b/?c=d' },
  });
});

test.each([
  ...[
    'github:a/b',
    'a/b',
    'git+https://a.test/b.git',
    'b@github:a/b',
    './b',
    '/b',
    '~/b',
    'file:b',
    'b.tgz',
    'a@npm:b',
  ].map((spec) => [`npx -y ${spec}`, 'its package comes from git, a URL, a folder or an alias']),
  ['npx pkg@${VERSION}', 'its package depends on a reference'],
  ['npx --no-install pkg', 'it passes --no-install to npx'],
  ['npx -p pkg -c serve', 'it passes -c to npx'],
  ['bunx --bun pkg', 'it passes --bun to bunx'],
  ['npm exec pkg folder --port', 'it passes --port to npm'],
  ['npx -y', 'it names no program to run'],
  ['env A=1 npx pkg', 'it is started through env'],
  ['yarn dlx pkg', 'it is started through yarn'],
])('%s cannot be locked', (line, reason) => {
  expect(parse(line)).toBe(reason);
});

test.each([
  'node server.js',
  'npm run serve',
  'bun run --hot a.ts',
  'pnpm exec serve',
  'uvx pkg',
  'docker run i npx a',
])('%s fetches no npm package here', (line) => {
  expect(parse(line)).toBeUndefined();
});
