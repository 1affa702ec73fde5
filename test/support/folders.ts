import { join } from 'node:path';
import { ROOT } from './home.ts';
import { startBridge } from './stdio-client.ts';

/** A command server that offers the MCP tools `report` and `other`. */
export const REPORT = { command: process.execPath, args: [join(ROOT, 'test/support/report-server.mjs')] };

/** Whether a session that starts in this folder of the home is offered any MCP tool by `,mcp-token ...args`. */
export async function isOfferedIn(home, folder, args = ['db', '--run'], env = {}) {
  const client = startBridge(home, args, { cwd: home.path(folder), env });
  await client.initialize();
  const { result } = await client.request('tools/list');
  await client.close();
  return result.tools.length > 0;
}

/** Of these folders, those in which the server is offered. */
export async function offeredAmong(home, folders, args = undefined) {
  const results = await Promise.all(folders.map((folder) => isOfferedIn(home, folder, args)));
  return folders.filter((_, index) => results[index]);
}

export async function git(home, folder, ...args) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@test.invalid'];
  const { code, stdout, stderr } = await home.run('git', [...identity, ...args], { cwd: home.path(folder) });
  if (code !== 0) throw new Error(`git ${args.join(' ')}: ${stderr}`);
  return stdout;
}

/** Makes the folder a repository, with all that it holds committed. */
export async function makeRepository(home, folder) {
  home.write(`${folder}/README.md`, '');
  await git(home, folder, 'init', '-q');
  await git(home, folder, 'add', '.');
  await git(home, folder, 'commit', '-qm', 'Start');
}
