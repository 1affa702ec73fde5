// Whether a tool loads a project's servers yet. Each tool's own record is read, and never written.
// Source: observed in the versions that test/clients/ runs.

import { dirname, join } from 'node:path';
import { configFolder, listsServer } from '../../generators/entry.ts';
import { type Data, type KeyPath, ownValue, tableOf } from '../../system/data.ts';
import type { Machine } from '../../system/machine.ts';
import { foldersUpFrom, type Repository } from '../../system/os/repository.ts';

/** `unknown` is for a tool whose record dotmcp cannot read. */
export type Trust = 'trusted' | 'not-yet' | 'refused' | 'unknown';

/** A value in one of the tool's files. A file that cannot be read has none. */
export type ReadSetting = (file: string, path: KeyPath) => Data | undefined;

interface TrustQuestion {
  machine: Machine;
  repository: Repository;
  /** The tool's user-level config. */
  userFile: string;
  /** The folder that the project's file belongs to. */
  folder: string;
  /** Undefined if the question is about the file as a whole. */
  server?: string;
  setting: ReadSetting;
}

export type TrustReader = (question: TrustQuestion) => Trust;

/** The folders under which a tool that follows git worktrees may have recorded this repository. */
export const rootsOf = ({ root, mainRoot }: Repository): string[] => (mainRoot ? [root, mainRoot] : [root]);

export const asksNobody: TrustReader = () => 'trusted';

/** The trust of a folder above the repository does not count. */
export const codexTrust: TrustReader = ({ repository, userFile, folder, setting }) => {
  const level = [folder, ...rootsOf(repository)]
    .map((each) => setting(userFile, ['projects', each, 'trust_level']))
    .find(Boolean);
  if (level === undefined) return 'not-yet';
  return level === 'trusted' ? 'trusted' : 'refused';
};

/** Claude Code asks about each server by name, and parses the file regardless. */
export const claudeTrust: TrustReader = ({ machine, repository, userFile, server, setting }) => {
  if (server === undefined) return 'trusted';
  const roots = rootsOf(repository);
  // The repository's own settings count only in a trusted folder.
  const isTrusted = [...foldersUpFrom(machine.cwd), ...roots].some((each) =>
    setting(userFile, ['projects', each, 'hasTrustDialogAccepted']),
  );
  const inProject = [
    join(machine.cwd, '.claude/settings.json'),
    ...[machine.cwd, ...roots].map((each) => join(each, '.claude/settings.local.json')),
  ];
  const userSettings = join(configFolder(machine, 'CLAUDE_CONFIG_DIR', '.claude'), 'settings.json');
  const valuesOf = (key: string): (Data | undefined)[] => [
    ...[userSettings, ...(isTrusted ? inProject : [])].map((file) => setting(file, [key])),
    ...roots.map((root) => setting(userFile, ['projects', root, key])),
  ];
  const isIn = (key: string): boolean => valuesOf(key).some((list) => listsServer(list, server));
  if (isIn('disabledMcpjsonServers')) return 'refused';
  return isIn('enabledMcpjsonServers') || valuesOf('enableAllProjectMcpServers').includes(true) ? 'trusted' : 'not-yet';
};

export const copilotTrust: TrustReader = ({ machine, repository, userFile, setting }) => {
  const trusted = setting(join(dirname(userFile), 'config.json'), ['trustedFolders']);
  const folders = [...foldersUpFrom(machine.cwd), ...rootsOf(repository)];
  return Array.isArray(trusted) && folders.some((folder) => trusted.includes(folder)) ? 'trusted' : 'not-yet';
};

/** The answer that a record of folders has for this folder, or else for its nearest parent. */
const nearestAnswer = (record: Readonly<Record<string, Data>>, folder: string): Data | undefined =>
  foldersUpFrom(folder)
    .map((each) => ownValue(record, each))
    .find((answer) => answer !== undefined);

/** Gemini CLI parses the file in any folder, and asks only before it uses what is in it. */
export const geminiTrust: TrustReader = ({ machine, userFile, server, setting }) => {
  if (server === undefined) return 'trusted';
  const asks = setting(userFile, ['security', 'folderTrust', 'enabled']) !== false;
  if (!asks || machine.env.GEMINI_CLI_TRUST_WORKSPACE === 'true') return 'trusted';
  const rules = Object.entries(tableOf(setting(join(dirname(userFile), 'trustedFolders.json'), [])));
  const byFolder = rules.map(([path, rule]) => [rule === 'TRUST_PARENT' ? dirname(path) : path, rule]);
  const answer = nearestAnswer(Object.fromEntries(byFolder), machine.cwd);
  if (answer === undefined) return 'not-yet';
  return answer === 'DO_NOT_TRUST' ? 'refused' : 'trusted';
};

export const piTrust: TrustReader = ({ machine, userFile, setting }) => {
  const answer = nearestAnswer(tableOf(setting(join(dirname(userFile), 'trust.json'), [])), machine.cwd);
  if (typeof answer !== 'boolean') return 'not-yet';
  return answer ? 'trusted' : 'refused';
};
