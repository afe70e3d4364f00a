// Writing a whole table to the file that a user names, in the format that its ending says.
import { fstatSync } from 'node:fs';
import { mkdir, realpath, stat } from 'node:fs/promises';
import { dirname, extname, resolve, sep } from 'node:path';
import { writeAtomically } from '../../storage/files.js';
import { checkReplaceable, noteWritten, type OutputOptions } from '../../storage/outputs.js';
import { errorCode, errorMessage, UserError } from '../../support/errors.js';
import type { OutputRow, OutputRows } from './table.js';

type Writer = (rows: OutputRows, sheet: string) => Promise<AsyncIterable<string | Uint8Array>>;

const WRITERS: Record<string, Writer | undefined> = {
  '.csv': async (rows) => (await import('./delimited.js')).delimitedBytes(rows, ','),
  '.tsv': async (rows) => (await import('./delimited.js')).delimitedBytes(rows, '\t'),
  '.xlsx': async (rows, sheet) => (await import('./workbook.js')).workbookBytes(rows, 0, sheet),
};

/** Refuses an output that is a folder, or that would overwrite or join `input`: a path, or the descriptor of stdin. */
export async function checkApart(output: string, input?: string | number, what = 'the input'): Promise<void> {
  const target = await stat(output).catch(() => undefined);
  if (target?.isDirectory()) throw new UserError(`--output ${output}: is a folder; name a file`);
  if (input === undefined) return;
  const source = typeof input === 'number' ? fstatSync(input) : await stat(input).catch(() => undefined);
  if (target && source?.dev === target.dev && source.ino === target.ino) {
    throw new UserError(`--output ${output}: this is ${what} file; choose another name`);
  }
  if (typeof input === 'number' || !source?.isDirectory()) return;
  const folder = await realpath(dirname(output)).catch(() => resolve(dirname(output)));
  if ((folder + sep).startsWith((await realpath(input)) + sep)) {
    throw new UserError(`--output ${output}: this is in ${what} folder; choose another place`);
  }
}

/** What to throw when writing has failed. A bug stays as it is. */
export function explainOutputError(output: string, cause: unknown): unknown {
  if (cause instanceof UserError) return new UserError(`--output ${output}: ${cause.message}`, { cause });
  if (errorCode(cause) === undefined) return cause;
  const problem = `cannot be written (${errorMessage(cause)}); close it if it is open, or choose another place`;
  return new UserError(`--output ${output}: ${problem}`, { cause });
}

/** Refuses the path before any work is done, and gives the function that writes the rows, the header first. */
export async function openOutput(
  output: string,
  { command, sheet, inputs, force }: OutputOptions & { command: string; sheet: string; inputs: string[] },
): Promise<(rows: OutputRow[]) => Promise<void>> {
  const writer = typeof output === 'string' && WRITERS[extname(output).toLowerCase()];
  if (!writer) throw new UserError(`--output ${output}: end the name with .xlsx, .csv or .tsv`);
  for (const input of [undefined, ...inputs]) await checkApart(output, input);
  await checkReplaceable(output, command, { force });
  return async (rows) => {
    async function* batches(): OutputRows {
      yield rows;
    }
    // Someone may have begun to fill in the old file while the work went on.
    await checkReplaceable(output, command, { force });
    try {
      await mkdir(dirname(output), { recursive: true });
      await writeAtomically(output, await writer(batches(), sheet));
    } catch (error) {
      throw explainOutputError(output, error);
    }
    await noteWritten(output, command);
  };
}
