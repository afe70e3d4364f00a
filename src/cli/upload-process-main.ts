// The process in which `serve` reads and writes one uploaded file. It is here with the writers of `predict --output`.
// See serving/uploads.ts.
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { PredictedRow, PredictedTable } from '../api/predict.js';
import { withPlugins } from '../config/plugins.js';
import { type Input, type InputRow, openInput } from '../data/input.js';
import { delimitedBytes } from '../data/output/delimited.js';
import { workbookBytes } from '../data/output/workbook.js';
import { isEmpty } from '../data/pairs.js';
import { openSavedModel } from '../runs/saved-model.js';
import { answerCalls } from '../serving/child-calls.js';
import { LIMITS } from '../serving/limits.js';
import type { UploadCalls } from '../serving/uploads.js';
import { chunks } from '../support/arrays.js';
import { UserError } from '../support/errors.js';
import { silentReporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';
import { jsonLines, tableRows } from './predictions.js';

const WRITERS = {
  xlsx: (table: PredictedTable) => workbookBytes(tableRows(table)),
  csv: (table: PredictedTable) => delimitedBytes(tableRows(table), ','),
  tsv: (table: PredictedTable) => delimitedBytes(tableRows(table), '\t'),
  jsonl: jsonLines,
};

function outputTypeFor(type: string): keyof typeof WRITERS {
  if (type.startsWith('xls')) return 'xlsx';
  if (type.includes('json')) return 'jsonl';
  return type === 'tsv' ? type : 'csv';
}

function tooLarge(path: string, limit: number, unit: string): UserError {
  return new UserError(`${path}: over ${formatCount(limit)} ${unit}; split it, or use acbilstm predict --data.`);
}

/** A small workbook can unpack to far more than its size. */
async function rowsOf(input: Input, path: string): Promise<InputRow[]> {
  if (input.rowCount > LIMITS.fileRows) throw tooLarge(path, LIMITS.fileRows, 'rows');
  const rows: InputRow[] = [];
  let characters = 0;
  for await (const batch of input.batches()) {
    for (const row of batch) {
      rows.push(row);
      for (const value of row.values)
        characters += typeof value === 'string' ? value.length : (value?.json.length ?? 0);
    }
    if (characters > LIMITS.fileCharacters) throw tooLarge(path, LIMITS.fileCharacters, 'characters');
  }
  if (rows.every(({ text }) => isEmpty(text))) throw new UserError(`${path}: holds no text to label.`);
  return rows;
}

let file: { input: Input; rows: InputRow[]; type: keyof typeof WRITERS };

answerCalls({
  async read({ checkpoint, set, plugins }, { bytes, type, column, pair, sheet }) {
    const path = `upload.${type}`;
    const warnings = new Set<string>();
    const reporter = { ...silentReporter, warn: (message: string): void => void warnings.add(message) };
    const chosen = Object.entries({ 'data.text': column, 'data.pair': pair, 'data.sheet': sheet }).filter(
      ([, value]) => value,
    );
    const settings = Array.isArray(set)
      ? [...set, ...chosen.map(([key, value]) => `${key}=${JSON.stringify(value)}`)]
      : { ...set, ...Object.fromEntries(chosen) };
    const input = await withPlugins(plugins, async () =>
      (await openSavedModel(checkpoint, { set: settings })).readOther((options) =>
        openInput(path, { ...options, contents: new Map([[path, bytes]]) }, reporter),
      ),
    );
    file = { input, rows: await rowsOf(input, path), type: outputTypeFor(type.toLowerCase()) };
    const name = input.textColumn === undefined ? undefined : input.names[input.textColumn] || undefined;
    return { texts: file.rows.map(({ text }) => text), column: name, warnings: [...warnings] };
  },
  async write(predictions) {
    const { input, rows, type } = file;
    const predicted = rows.map(({ values }, at): PredictedRow => ({ values, prediction: predictions[at] }));
    const table = { ...input, batches: Readable.from(chunks(predicted, 1024)) };
    return { bytes: await buffer(WRITERS[type](table)), type };
  },
} satisfies UploadCalls);
