// Keeps what a command server prints besides its messages, and picks the lines that say why it failed.

import { stripVTControlCharacters } from 'node:util';
import { excerpt, mask } from '../../../system/messages.ts';

const KEPT_LENGTH = 256 * 1024;
const SHOWN_LINES = 8;
const SHOWN_LINE_LENGTH = 300;

/** A stack's frames, and the rest of what Node and Python print around an error. They would push the cause out of view. */
const STACK_LINE = /^\s+(?:at |File ".*", line \d)|^\s*[\^~{}[\]]*\s*$|^Node\.js v\d|^\s*throw /;
const NAMES_ERROR = /^[\w.]*(?:Error|Exception)\b.*:|^\W*(?:error|fatal|panic)\b/i;

export class ServerOutput {
  private text = '';
  private firstStrayLine: string | undefined;

  readonly onStderr = (more: string): void => {
    this.text += more;
    // The cut is at a line break, since the masker may not know the second half of a secret.
    if (this.text.length > 2 * KEPT_LENGTH) this.text = this.text.slice(-KEPT_LENGTH).replace(/^.*/, '');
  };

  readonly onStrayOutput = (line: string): void => {
    if (!line.trim()) return;
    this.firstStrayLine ??= line;
    this.onStderr(`On stdout: ${line}\n`);
  };

  readonly onLog = (line: string): void => this.onStderr(`${line}\n`);

  /** For a server that works. The rule is in https://modelcontextprotocol.io/specification/draft/basic/transports/stdio. */
  warnings(): string[] {
    if (this.firstStrayLine === undefined) return [];
    return [
      'It prints text on stdout, where MCP allows only messages, so a tool may drop it. Make it log to stderr.\n' +
        `| ${excerpt(this.firstStrayLine, SHOWN_LINE_LENGTH)}`,
    ];
  }

  private maskedText(): string {
    return mask(stripVTControlCharacters(this.text));
  }

  /** All that was kept, masked. */
  allLines(): string[] {
    const text = this.maskedText().trimEnd();
    return text ? text.split(/\r\n?|\n/).map((line) => `| ${line}`) : [];
  }

  /** The last lines, masked. They are preceded by the first earlier line that names an error. */
  quotedLines(): string[] {
    const lines = this.maskedText()
      .split(/[\r\n]+/)
      .filter((line) => !STACK_LINE.test(line.slice(0, SHOWN_LINE_LENGTH).replace(/\s+/g, ' ')));
    const last = lines.slice(-SHOWN_LINES);
    const cause = lines.slice(0, -SHOWN_LINES).find((line) => NAMES_ERROR.test(line));
    return [...(cause ? [cause, '…'] : []), ...last].map((line) => `| ${excerpt(line, SHOWN_LINE_LENGTH)}`);
  }
}
