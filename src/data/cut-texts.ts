// Programs that write rows without quotation marks leave a text cut at each separator that it holds.
import type { Reporter } from '../support/reporter.js';
import { rivalTexts } from './column-content.js';
import { type TextColumns, textColumnsIn } from './columns.js';
import { countBy, placeOf, type SheetRow, shownOf, toRow } from './formats/sheet.js';
import type { Table } from './header.js';

/** A program that quotes one cell of a row would have quoted the text too. */
function isCut({ width }: Table, { cells, isQuoted }: SheetRow): boolean {
  return cells.length > width && !isQuoted && cells.findLastIndex(Boolean) >= width;
}

/** The rows by which columns can be judged, since none of their cells has shifted. */
export function withWholeRows(table: Table): Table {
  const rows = table.separator ? table.rows.filter((row) => !isCut(table, row)) : table.rows;
  return rows.length > 0 ? { ...table, rows } : table;
}

/** Whether spare cells can only be pieces of the text: it is the only free text, and the row or the label ends it. */
export function mayHoldSeparator(table: Table, [text, ...joined]: number[], labels: number[]): boolean {
  if (!table.separator || joined.length > 0 || (text < table.width - 1 && !labels.includes(text + 1))) return false;
  const rows = table.rows.filter((row) => !isCut(table, row));
  const others = Array.from({ length: table.width }, (_, at) => at).filter((at) => at !== text && !labels.includes(at));
  // If all rows have as many spare cells, these are columns that the header leaves out.
  const isUneven = table.rows.some(({ cells }) => cells.length !== table.rows[0].cells.length);
  return table.width === 1 || ((rows.length > 0 || isUneven) && rivalTexts(rows, text, others).length === 0);
}

/** The row with its spare cells put back into the text. Undefined if it has none. */
export function joinCutText(table: Table, row: SheetRow, text: number): SheetRow | undefined {
  if (!table.separator || !isCut(table, row)) return undefined;
  const { cells, values = cells.map((cell) => cell ?? '') } = row;
  const end = text === table.width - 1 ? cells.length : text + cells.findLastIndex(Boolean) + 2 - table.width;
  const whole = values.slice(text, end).map(shownOf).join(table.separator);
  return toRow(row.line, values.toSpliced(text, end - text, whole));
}

/** Joins each cut text of a labelled table, if that leaves a label which other rows have too. */
export function joinCutTexts(table: Table, columns: TextColumns & { label: number[] }, reporter: Reporter): SheetRow[] {
  const isAnyCut = table.separator && table.rows.some((row) => isCut(table, row));
  if (!isAnyCut || !mayHoldSeparator(table, textColumnsIn(columns), columns.label)) return table.rows;
  const [[text], [label]] = [columns.text, columns.label];
  const joined = table.rows.map((row) => joinCutText(table, row, text));
  const counts = countBy(table.rows.keys(), (at) => (joined[at] ?? table.rows[at]).cells[label]);
  const isLabel = (cell: string | null): boolean => (counts.get(cell) ?? 0) > 1;
  const rows = table.rows.map((row, at) => {
    const whole = joined[at];
    // The cell beside the label may be a second label, and no piece of the text.
    const beside = whole && row.cells[label < text ? text : text + row.cells.length - whole.cells.length];
    const isSecondLabel = !!beside && Math.abs(label - text) === 1 && isLabel(beside);
    return whole && isLabel(whole.cells[label]) && !isSecondLabel ? whole : row;
  });
  const mended = rows.filter((row, at) => row === joined[at]);
  if (mended.length > 0) {
    reporter.info(
      `${placeOf(table.path, mended[0])}: each further "${table.separator}" is read as a part of the text ` +
        `(rows like it: ${mended.length})`,
    );
  }
  return rows;
}
