// Taking the text and the label out of a row, or saying why it is broken.
import { UserError } from '../support/errors.js';
import type { Role } from './column-names.js';
import { describeColumn, type TextColumns } from './columns.js';
import { placeOf, type SheetRow } from './formats/sheet.js';
import type { Table } from './header.js';
import { joinParts } from './pairs.js';

/** Too many or too few cells mean that the ones we want may have been cut or shifted. */
export function checkWidth(table: Table, row: SheetRow, lastUsed: number): void {
  const { length } = row.cells;
  const overflows = length > table.maxWidth && row.cells.slice(lastUsed + 1).some((cell) => cell !== '');
  if (length >= table.minWidth && !overflows) return;
  const cure = overflows
    ? 'put a cell that holds the separator in quotation marks'
    : 'add what is missing, or delete the line (a title needs a header below it, such as "label,text")';
  throw new UserError(`${placeOf(table.path, row)}: expected ${table.width} cells but found ${length}; ${cure}`);
}

export function cellOf(table: Table, row: SheetRow, column: number, role: Role): string {
  const cell = row.cells[column];
  if (cell !== null) return cell ?? '';
  const value = row.values?.[column];
  throw new UserError(`${placeOf(table.path, row)}: the ${role} is ${typeof value === 'object' && value.flaw}`);
}

/** The cells that are not empty, with a space between. */
function joinCells(table: Table, row: SheetRow, columns: number[]): string {
  if (columns.length === 1) return cellOf(table, row, columns[0], 'text');
  return columns
    .map((column) => cellOf(table, row, column, 'text'))
    .filter(Boolean)
    .join(' ');
}

/** The row's text, or its pair of texts. */
export function textOf(table: Table, row: SheetRow, { text, pair }: TextColumns): string {
  return joinParts((pair ? [text, pair] : [text]).map((columns) => joinCells(table, row, columns)));
}

export function describeTexts(table: Table, { text, pair }: TextColumns): string {
  const first = describeColumns(table, text);
  return pair ? `pairs of texts from ${first} and ${describeColumns(table, pair)}` : `texts from ${first}`;
}

export function describeColumns(table: Table, columns: number[]): string {
  return `column${columns.length > 1 ? 's' : ''} ${columns.map((column) => describeColumn(table, column)).join(' + ')}`;
}
