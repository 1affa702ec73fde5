// The private copy of a registry file that `dotmcp edit` opens. The file itself changes only once the copy is valid, so
// a half-written edit breaks no other command.

import { hash } from 'node:crypto';
import { existsSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ensurePrivateFolder, writeFileSafely } from '../../system/os/write-file.ts';
import type { Paths } from '../../system/paths.ts';
import { readYamlText } from '../load.ts';
import type { LocalText } from '../local/read.ts';

export class Draft {
  /** It goes on from an edit that was not saved. */
  readonly isResumed: boolean;
  private folder: string;
  /** Where an edit that was not saved waits. It is named after the original's text, which it fits and no other. */
  private readonly keptFolder: string;
  private readonly fileName: string;

  /** `startText` is what a new draft holds. */
  constructor(original: LocalText, startText: string, { state }: Paths) {
    const drafts = join(state, 'drafts');
    for (const folder of [state, drafts]) ensurePrivateFolder(folder);
    this.fileName = basename(original.path);
    this.keptFolder = join(drafts, hash('sha256', `${original.path}\0${original.text ?? ''}`).slice(0, 12));
    // Each run has a folder of its own, so two editors never share a file.
    this.folder = mkdtempSync(join(drafts, 'open-'));
    const kept = join(this.keptFolder, this.fileName);
    this.isResumed = existsSync(kept);
    if (this.isResumed) renameSync(kept, this.path);
    else writeFileSafely(this.path, startText);
    rmSync(this.keptFolder, { recursive: true, force: true });
  }

  get path(): string {
    return join(this.folder, this.fileName);
  }

  /** Undefined if the editor has deleted the file. */
  read(): string | undefined {
    return readYamlText(this.path);
  }

  /** Leaves it for the next edit of the same text. If another draft waits there already, it stays where it is. */
  keep(): void {
    if (existsSync(this.keptFolder)) return;
    renameSync(this.folder, this.keptFolder);
    this.folder = this.keptFolder;
  }

  discard(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
