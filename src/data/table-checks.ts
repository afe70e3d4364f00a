// What is said, or refused, once all the rows of a labelled table are read. `rows` and `table.rows` run in step.
import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { countBy, placeOf } from './formats/sheet.js';
import type { Table } from './header.js';
import { findJoinedLabels } from './joined-labels.js';
import { NO_SEPARATOR } from './label-cells.js';
import { countLabels, type Labelled } from './labels.js';
import type { TableOptions } from './open-sheet.js';
import { isPair, partsOf } from './pairs.js';

type Row = Labelled & { text: string };

/** What is left of a character that some earlier program could not decode. */
const LOST_CHARACTER = /\uFFFD|锟斤拷/;

/** A header of long, unknown names looks like a row whose label no other row has. */
export function checkFirstRow(
  table: Table,
  rows: Row[],
  column: number,
  options: TableOptions,
  reporter: Reporter,
): void {
  const [{ label, labels }] = rows;
  if (table.names || labels) return;
  const counts = countLabels(rows);
  if (counts.get(label) !== 1 || counts.size === rows.length) return;
  const doubt = `${table.path}:${table.rows[0].line}: only this row has the label "${label}", so it may be a header`;
  const isOnlyLoner = [...counts.values()].filter((count) => count === 1).length === 1;
  if (isOnlyLoner && counts.size > 2 && options.label === undefined && options.text === undefined) {
    throw new UserError(`${doubt}; set data.label to "${label}" if it is, or to ${column + 1} if it is not`);
  }
  reporter.warn(`${doubt}; it is read as data unless data.label is "${label}"`);
}

/** Cells that look like several labels, where no setting says whether they are. */
export function checkJoinedLabels(
  table: Table,
  rows: Row[],
  options: TableOptions,
  reporter: Reporter,
  refuse: (problem: string) => void,
): void {
  const single = rows.filter(({ labels }) => !labels);
  const found = findJoinedLabels(
    countBy(single, (row) => row.label),
    options.levelSeparator,
  );
  if (!found) return;
  const place = placeOf(table.path, table.rows[rows.findIndex(({ label }) => label === found.example)]);
  const doubt = `${place}: "${found.example}" looks like several labels`;
  const cure =
    `for multi-label data add --set "data.labelSeparator=${found.separators}", ` +
    `and if each cell is one class, --set data.labelSeparator=${NO_SEPARATOR}`;
  if (found.isCertain) refuse(`${doubt}, and so do many other cells; ${cure}`);
  else reporter.warn(`${doubt}, but is read as one class; ${cure}`);
}

export function reportPooledLabels(table: Table, column: number, reporter: Reporter): void {
  const pooled = table.rows.filter(({ values }) => typeof values?.[column] === 'object' && values[column].isPooled);
  if (pooled.length === 0) return;
  reporter.warn(
    `${placeOf(table.path, pooled[0])}: its entries give different labels, and the row gets them all (rows like it: ` +
      `${pooled.length}); if they are annotators who disagree, keep one`,
  );
}

/** A slip in a few rows would change the kind of model, and rows yet to be labelled would teach it to say nothing. */
export function reportLabelSets(table: Table, rows: Row[], reporter: Reporter): void {
  const [sets, empty] = [(row: Row): boolean => !!row.labels, (row: Row): boolean => row.labels?.length === 0].map(
    (test) => table.rows.filter((_, at) => test(rows[at])),
  );
  if (empty.length > 0) {
    reporter.warn(
      `${placeOf(table.path, empty[0])}: no label, which is taken to mean that none applies (rows like it: ` +
        `${empty.length}); delete rows that are yet to be labelled`,
    );
  }
  if (sets.length < rows.length / 100) {
    reporter.warn(
      `${placeOf(table.path, sets[0])}: only ${sets.length} of ${rows.length} rows have several labels or none, yet ` +
        'they make the data multi-label; if that is a slip, give each one label',
    );
  }
}

/** Such rows are kept. Public corpora have a few, so only more than 1% is a warning. */
export function reportOddTexts(table: Table, rows: Row[], reporter: Reporter): void {
  const report = (what: string, isOdd: (row: Row) => boolean): void => {
    const odd = table.rows.filter((_, at) => isOdd(rows[at]));
    if (odd.length === 0) return;
    reporter[odd.length > rows.length / 100 ? 'warn' : 'info'](
      `${placeOf(table.path, odd[0])}: ${what} (rows like it: ${odd.length})`,
    );
  };
  report('the text is empty', ({ text }) => text === '');
  report('a text of the pair is empty', ({ text }) => isPair(text) && partsOf(text).includes(''));
  report(
    'holds \uFFFD or 锟斤拷, the mark of characters lost in an earlier conversion',
    ({ text, label }) => LOST_CHARACTER.test(text) || LOST_CHARACTER.test(label),
  );
}
