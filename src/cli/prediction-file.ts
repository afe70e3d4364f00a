import { randomUUID } from 'node:crypto';
import { mkdir, open, rm, writeFile } from 'node:fs/promises';
import { dirname, extname } from 'node:path';
import type { PredictedRow, PredictedTable } from '../api/predict.js';
import { checkApart, explainOutputError } from '../data/output/file.js';
import { PARTIAL_SUFFIX, writeAtomically } from '../storage/files.js';
import { checkReplaceable, noteWritten, type OutputOptions } from '../storage/outputs.js';
import { UserError } from '../support/errors.js';
import { isBlank, jsonLines, tableRows } from './predictions.js';
import { catchSignals } from './signals.js';

type Content = AsyncIterable<string | Uint8Array>;
type Writer = (table: PredictedTable, topK?: number) => Promise<Content>;

const COMMAND = 'predict';

const delimited =
  (delimiter: string): Writer =>
  async (table, topK) =>
    (await import('../data/output/delimited.js')).delimitedBytes(tableRows(table, topK), delimiter);

const WRITERS: Record<string, Writer | undefined> = {
  '.csv': delimited(','),
  '.tsv': delimited('\t'),
  '.xlsx': async (table, topK) =>
    (await import('../data/output/workbook.js')).workbookBytes(tableRows(table, topK), table.rowCount),
  '.jsonl': async (table, topK) => jsonLines(table, topK),
  '.ndjson': async (table, topK) => jsonLines(table, topK),
};

function writerFor(output: string): Writer {
  const writer = WRITERS[extname(output).toLowerCase()];
  if (!writer) throw new UserError(`--output ${output}: end the name with .csv, .tsv, .xlsx or .jsonl`);
  return writer;
}

/** Refuses an output file before any work is done. `input` is a path, or the descriptor of stdin. */
export async function checkOutput(output: string, input?: string | number, options: OutputOptions = {}): Promise<void> {
  writerFor(output);
  await checkApart(output, input);
  await checkReplaceable(output, COMMAND, options);
}

/**
 * Gathers the content in a file that has no name, so that nothing is left however the process ends meanwhile. Only
 * the copy into place, which is short, holds off signals.
 */
async function writeWhenWhole(path: string, content: Content): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const spoolPath = `${path}.${randomUUID()}${PARTIAL_SUFFIX}`;
  const spool = await open(spoolPath, 'wx+');
  try {
    await rm(spoolPath);
    await writeFile(spool, content);
    const held = catchSignals(() => {});
    const whole = spool.createReadStream({ start: 0, autoClose: false });
    await writeAtomically(path, whole).finally(() => {
      whole.destroy();
      held.dispose();
    });
  } finally {
    await spool.close();
  }
}

/** Streams the rows to a file that appears only once it is whole. */
export async function writePredictions(
  output: string,
  table: PredictedTable,
  topK?: number,
): Promise<{ rows: number; abstained: number }> {
  const counts = { rows: 0, abstained: 0 };
  let hasPredictingFailed = false;
  async function* counted(): AsyncGenerator<PredictedRow[]> {
    try {
      for await (const rows of table.batches) {
        counts.rows += rows.length;
        counts.abstained += rows.filter(({ prediction }) => prediction.reason && !isBlank(prediction)).length;
        yield rows;
      }
    } catch (error) {
      hasPredictingFailed = true;
      throw error;
    }
  }
  try {
    await writeWhenWhole(output, await writerFor(output)({ ...table, batches: counted() }, topK));
  } catch (error) {
    throw hasPredictingFailed ? error : explainOutputError(output, error);
  }
  await noteWritten(output, COMMAND);
  return counts;
}
