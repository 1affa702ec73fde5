// Opens a file in the user's text editor, at a line.

import { spawnSync } from 'node:child_process';
import { basename } from 'node:path';
import { parseArgsStringToArgv } from 'string-argv';
import { UserError } from '../errors.ts';
import type { Machine } from '../machine.ts';
import { expandHome } from '../paths.ts';
import { findProgram } from './find-program.ts';

interface EditorSyntax {
  /** Matches the program's name. */
  programs: RegExp;
  atLine(file: string, line: number): string[];
  /** An editor with a window of its own returns at once, unless it is given `--wait`. */
  needsWait?: true;
}

/**
 * The forms for vi, nano, Emacs, VS Code, Sublime Text and BBEdit are those in lazygit's pkg/config/editor_presets.go.
 * The others are unverified. `xed` is left out, since Xcode's and Linux Mint's take different options.
 */
const EDITORS: EditorSyntax[] = [
  {
    programs: /^([gmn]?vim?(\.\w+)?|nano|pico|emacs(client)?|micro|kak|joe|mg|mcedit|gedit)$/,
    atLine: (file, line) => [`+${line}`, file],
  },
  {
    programs: /^(code(-insiders|-oss)?|codium|cursor|windsurf)$/,
    atLine: (file, line) => ['--goto', `${file}:${line}`],
    needsWait: true,
  },
  { programs: /^(subl|zed|zeditor)$/, atLine: (file, line) => [`${file}:${line}`], needsWait: true },
  { programs: /^(hx|helix)$/, atLine: (file, line) => [`${file}:${line}`] },
  { programs: /^bbedit$/, atLine: (file, line) => [`+${line}`, file], needsWait: true },
  {
    programs: /^(mate|idea|webstorm|pycharm|goland)$/,
    atLine: (file, line) => ['--line', String(line), file],
    needsWait: true,
  },
];

/** The editor's program and its own arguments. */
export function findEditor({ env, home }: Machine): string[] {
  const setting = env.VISUAL?.trim() || env.EDITOR?.trim() || 'vi';
  // A path with a space in it is often given without quotes.
  const words = findProgram(setting, env) ? [setting] : parseArgsStringToArgv(setting);
  const [program = '', ...args] = words.map((word) => expandHome(word, home));
  if (findProgram(program, env)) return [program, ...args];
  throw new UserError('cannot-start', `The editor "${program}" was not found. Set VISUAL or EDITOR to yours.`);
}

/** Waits for the editor to close. False if it reports a failure, as vi does for `:cq`. */
export function runEditor([program = '', ...args]: string[], file: string, line: number, { env }: Machine): boolean {
  const syntax = EDITORS.find(({ programs }) => programs.test(basename(program, '.exe')));
  const wait = syntax?.needsWait && !args.some((arg) => arg === '--wait' || arg === '-w') ? ['--wait'] : [];
  // An editor that is not known could take `+12` for a file's name, so it gets no line.
  const place = syntax?.atLine(file, line) ?? [file];
  // Ctrl-C is for the editor. This process must outlive it, to say where the edit is kept.
  const ignore = (): void => {};
  process.on('SIGINT', ignore);
  const { status, error } = spawnSync(program, [...args, ...wait, ...place], { env, stdio: 'inherit' });
  process.off('SIGINT', ignore);
  if (error) throw new UserError('cannot-start', `Cannot start ${program}: ${error.message}`, { cause: error });
  return status === 0;
}
