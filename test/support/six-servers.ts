// Six popular servers from npm, as people have them in their configs. Locking them needs npm's registry.
import { execFileSync } from 'node:child_process';

const server = (name, spec, args = [], env = undefined) => ({ name, command: 'npx', args: ['-y', spec, ...args], env });

/** The options and variables are the servers' own, and keep them from reporting to their makers. */
export const SIX_SERVERS = [
  server('files', '@modelcontextprotocol/server-filesystem@2026.8.31', ['${HOME}/notes']),
  server('memory', '@modelcontextprotocol/server-memory@2026.8.31'),
  server('thinking', '@modelcontextprotocol/server-sequential-thinking@2026.8.31'),
  server('playwright', '@playwright/mcp@0.0.88'),
  server('context7', '@upstash/context7-mcp@4.7.1', [], { OTEL_SDK_DISABLED: 'true' }),
  server('devtools', 'chrome-devtools-mcp@1.17.0', ['--no-usage-statistics', '--no-performance-crux'], {
    CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: '1',
  }),
];

/** The variables with which npm, in a throw-away home, reaches the same registry as in this checkout. */
export function npmNetworkSettings() {
  const setting = (name) => execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' }).trim();
  const settings = ['registry', 'cafile', 'https-proxy'].map((name) => [name, setting(name)]);
  return Object.fromEntries(
    settings
      .filter(([, value]) => value !== 'null')
      .map(([name, value]) => [`npm_config_${name.replace('-', '_')}`, value]),
  );
}
