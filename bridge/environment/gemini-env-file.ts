// Gemini CLI loads a `.env` file after it has started, so those variables cannot be read from its process. It can pass
// them on only by expanding each `$word` in their values, so they are read from the file itself.
// Source: `findEnvFile` in packages/cli/src/config/settings.ts of google-gemini/gemini-cli, version 0.72.0.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import type { Machine, Variables } from '../../system/machine.ts';
import { readText } from '../../system/os/read-file.ts';
import { foldersUpFrom } from '../../system/os/repository.ts';

/** Gemini loads the nearest file and no other. `toolEnv` is what it was started with. */
export function geminiFileVariables({ cwd, home }: Machine, toolEnv: Variables): Variables {
  const file = [...foldersUpFrom(cwd), toolEnv.GEMINI_CLI_HOME || home]
    .flatMap((folder) => [join(folder, '.gemini/.env'), join(folder, '.env')])
    .find((path) => existsSync(path));
  try {
    return file ? (parseEnv(readText(file) ?? '') as Variables) : {};
  } catch {
    // Gemini passes over a `.env` that it cannot read too, such as a Python environment of that name.
    return {};
  }
}
