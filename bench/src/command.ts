import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, constants, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import yargs, { type Argv } from 'yargs';
import { UserError } from '../../dist/support/errors.js';
import { type Reporter, silentReporter } from '../../dist/support/reporter.js';

export function projectPath(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

export function note(message: string): void {
  process.stderr.write(`${message}\n`);
}

export const reporter: Reporter = { ...silentReporter, warn: note };

export const machine = `${cpus()[0]?.model.trim()}, ${process.platform}, Node ${process.versions.node}`;

export function wholeNumber(option: string): (value: number) => number {
  return (value) => {
    if (Number.isInteger(value) && value > 0) return value;
    throw new UserError(`--${option} needs one whole number, from 1.`);
  };
}

/** The parser, with the options that every benchmark has. */
export function commandLine(script: string): Argv<{ threads: number; set: string[]; json: boolean }> {
  return yargs(process.argv.slice(2))
    .usage(`npm run ${script} -- [options]`)
    .version(false)
    .strict()
    .fail((message, error) => {
      throw new UserError(`${message ?? error.message} See --help.`);
    })
    .options({
      threads: {
        type: 'number',
        default: availableParallelism(),
        coerce: wholeNumber('threads'),
        describe: 'CPU threads',
      },
      set: { type: 'string', array: true, default: [] as string[], describe: 'Change a setting: key=value' },
      json: { type: 'boolean', default: false, describe: 'Print only JSON' },
    });
}

/** Runs a benchmark with a temporary folder. Every way out passes through the `exit` handlers, which clean up. */
export async function runCommand(work: (scratch: string) => Promise<void>): Promise<void> {
  const scratch = mkdtempSync(join(tmpdir(), 'acbilstm-bench-'));
  process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }
  try {
    await work(scratch);
  } catch (error) {
    console.error(error instanceof UserError ? error.message : error);
    process.exit(error instanceof UserError ? 2 : 1);
  }
}
