import { codeOf, messageOf, UserError } from '../system/errors.ts';

/** Runs an entry point, turning a failure into a masked message and an exit code. */
export function runProgram(name: string, main: () => Promise<void>): void {
  main().catch(async (error: unknown) => {
    if (codeOf(error) === 'EPIPE') return;
    const { mask } = await import('../system/mask.ts');
    process.stderr.write(`${name}: ${mask(messageOf(error))}\n`);
    process.exitCode = error instanceof UserError ? error.exitCode : 1;
  });
}
