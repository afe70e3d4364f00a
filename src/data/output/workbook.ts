import type { CellValue, ColumnDef } from 'hucre';
import { cellRef, writeXlsxStream } from 'hucre/xlsx';
import { UserError } from '../../support/errors.js';
import { shownOf, type TypedValue, type Value } from '../formats/sheet.js';
import type { OutputRow, OutputRows } from './table.js';

/** Excel's limits. */
const MAX_ROWS = 1_048_576;
const MAX_CELL_CHARACTERS = 32_767;
/** What the library does not escape: non-characters, and the `_` of a text that reads like a workbook's own escape. */
const UNESCAPED = /[\uFFFE\uFFFF\p{Cs}]|_(?=x[\da-fA-F]{4})/gu;

function cellOf(value: Value | undefined, row: number, column: number): CellValue {
  if (typeof value === 'object' && Number.isFinite(value.number)) return value.number as number;
  if (typeof value === 'object' && (value.json === 'true' || value.json === 'false')) return value.json === 'true';
  const text = shownOf(value);
  if (text.length > MAX_CELL_CHARACTERS) {
    const address = cellRef(row, column);
    throw new UserError(`cell ${address} has over 32,767 characters, which .xlsx cannot hold; write .csv or .jsonl`);
  }
  // A string cell is never run as a formula.
  return (
    text.replace(UNESCAPED, (one) => `_x${one.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`) || null
  );
}

/** Wide enough for the first rows. A number or a date that does not fit would show as ####. */
function widthOf(rows: OutputRow[], column: number): number {
  return Math.min(rows.reduce((widest, row) => Math.max(widest, Buffer.byteLength(shownOf(row[column]))), 8) + 2, 60);
}

function tooManyRows(): UserError {
  return new UserError('over 1,048,575 rows, which .xlsx cannot hold; write .csv or .jsonl');
}

/** A workbook of one sheet, streamed. With `rowCount`, which leaves out the header, too many are refused at once. */
export async function* workbookBytes(
  batches: OutputRows,
  rowCount = 0,
  name = 'Predictions',
): AsyncGenerator<Uint8Array> {
  if (rowCount >= MAX_ROWS) throw tooManyRows();
  const source = batches[Symbol.asyncIterator]();
  const first = await source.next();
  const columns: ColumnDef[] = first.value[0].map((_: unknown, at: number) => ({ width: widthOf(first.value, at) }));
  async function* rows(): AsyncGenerator<CellValue[]> {
    let line = 0;
    for (let batch = first; !batch.done; batch = await source.next()) {
      for (const row of batch.value) {
        if (line === MAX_ROWS) throw tooManyRows();
        // The library has a number format for each column, not each cell, but looks it up anew for each row.
        for (const [at, column] of columns.entries()) column.numFmt = (row[at] as TypedValue | undefined)?.format;
        yield row.map((value, column) => cellOf(value, line, column));
        line++;
      }
    }
  }
  try {
    yield* writeXlsxStream(rows(), { name, columns, freezePane: { rows: 1 } });
  } finally {
    await source.return?.();
  }
}
