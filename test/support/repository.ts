import { readdirSync } from 'node:fs';
import { expect } from 'vitest';
import { makeHome } from './home.ts';

/** A throw-away repository that holds `files`, and a separate home in which `dotmcp … --project` runs there. */
export function makeRepository(files = {}, homeFiles = {}) {
  const home = makeHome(homeFiles);
  const tree = makeHome({ '.git/HEAD': 'ref: refs/heads/main\n', ...files });
  const run = ([verb, ...args], options = {}) =>
    home.dotmcp([verb, '--project', ...args], { cwd: tree.root, ...options });
  async function ok(args, options = {}) {
    const result = await run(args, options);
    expect(result.code, `${args.join(' ')}\n${result.stdout}${result.stderr}`).toBe(0);
    return result;
  }
  return { home, tree, run, ok, homeIsEmpty: () => readdirSync(home.root).length === 0 };
}

export const teamRegistry = (tools, ...servers) => ({ 'dotmcp.yaml': { dotmcp: { tools }, mcp_servers: servers } });
