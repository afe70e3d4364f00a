import { stringify } from 'csv-stringify/sync';
import { shownOf } from '../formats/sheet.js';
import { escapeFormula } from './formulas.js';
import type { OutputRows } from './table.js';

/** CSV or TSV that Excel opens by a double click. */
export async function* delimitedBytes(batches: OutputRows, delimiter: string): AsyncGenerator<string> {
  // Without it, Excel reads the file in the system's code page.
  yield '\uFEFF';
  for await (const rows of batches) {
    const cells = rows.map((row) => row.map((value) => escapeFormula(shownOf(value))));
    // Where Excel's separator is the semicolon, a bare one would start a cell, which could be a formula.
    yield stringify(cells, {
      delimiter,
      record_delimiter: delimiter === ',' ? 'windows' : 'unix',
      quoted_match: /[\r\n;]/,
    });
  }
}
