// People keep the tools' configs open, and in git.
import { expect, test } from 'vitest';
import { registryHome, STATE } from '../support/registry.ts';

const DESKTOP = {
  DISPLAY: ':0',
  WAYLAND_DISPLAY: 'wayland-0',
  XDG_RUNTIME_DIR: '/run/user/1000',
  XDG_CURRENT_DESKTOP: 'GNOME',
  DBUS_SESSION_BUS_ADDRESS: 'unix:path=/run/user/1000/bus',
  SSH_AUTH_SOCK: '/run/user/1000/keyring/ssh',
  HTTPS_PROXY: 'http://proxy.example:3128',
  NO_PROXY: 'localhost',
  NODE_EXTRA_CA_CERTS: '/etc/ssl/company.pem',
  SHELL: '/bin/zsh',
  production: 'a variable whose name is a word in the registry',
};

const npx = (name, fields = {}) => ({ name, command: 'npx', args: ['-y', `@example/${name}-mcp-server`], ...fields });
const bridged = (name) => ({ name, url: `https://mcp.${name}.example/v1/mcp`, bridge: true });
const SERVERS = [
  npx('github', { env: { GITHUB_PERSONAL_ACCESS_TOKEN: '${secret:github.TOKEN}' } }),
  npx('brave-search', { env: { BRAVE_API_KEY: '${BRAVE_API_KEY}' } }),
  npx('postgres', { env: { DATABASE_URL: '$(pass show work/postgres)' } }),
  npx('firecrawl', { env: { FIRECRAWL_API_KEY: '${secret:firecrawl.KEY}', MODE: 'production' } }),
  ...['linear', 'notion', 'atlassian'].map(bridged),
  ...['filesystem', 'memory', 'playwright'].map((name) => npx(name)),
  npx('sequential-thinking', { env: { MODE: 'production' } }),
  { name: 'context7', url: 'https://mcp.context7.example/mcp' },
];
const SECRETS = { [`${STATE}/secrets/github.TOKEN`]: 'one', [`${STATE}/secrets/firecrawl.KEY`]: 'two' };

test("twelve servers make no file of over 4 KB, and no line of over 200 characters, whoever's shell applies them", async () => {
  const home = registryHome(SERVERS, undefined, SECRETS);
  await home.ok(['apply', '--tools', 'all'], { env: DESKTOP });
  const configs = Object.entries(home.configs());
  expect(configs).toHaveLength(24);
  for (const [name, text] of configs) {
    expect(Buffer.byteLength(text), name).toBeLessThanOrEqual(4000);
    expect(Math.max(...text.split('\n').map((line) => line.length)), name).toBeLessThanOrEqual(200);
    expect(text, name).not.toMatch(/PROXY|DISPLAY|SSH_AUTH/);
  }
  await home.ok(['check', '--tools', 'all']);
});
