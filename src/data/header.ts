import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { type ColumnOptions, type Columns, isNameOf, type Role } from './columns.js';
import { isBlank, MAX_COLUMNS, type Sheet, type SheetRow, usualWidth } from './formats/sheet.js';

/** How many non-blank rows may be a title, notes and the header. */
const HEADER_SEARCH_ROWS = 20;

export interface Table extends Columns {
  /** Every row below the header, blank ones too. */
  body: SheetRow[];
  /** The fewest cells that a whole row has. */
  minWidth: number;
}

export function holdsName(role: Role, row: SheetRow, options: ColumnOptions): boolean {
  return row.cells.some((cell) => isNameOf(role, cell, options));
}

function findHeader(filled: SheetRow[], options: ColumnOptions): SheetRow | undefined {
  const top = filled.slice(0, HEADER_SEARCH_ROWS);
  const certain =
    top.find((row) => holdsName('text', row, options) && holdsName('label', row, options)) ??
    top.find((row) => typeof options.text === 'string' && !Number(options.text) && row.cells.includes(options.text));
  if (certain) return certain;
  // One name is weak evidence, since a class may be called "内容": it must lead the table and not recur as a value.
  const { width } = usualWidth(filled);
  const isName = (cell: string | null): boolean => isNameOf('text', cell, options) || isNameOf('label', cell, options);
  const leading = top.find((row) => row.cells.some(isName) || row.cells.filter(Boolean).length >= Math.min(width, 2));
  const column = leading?.cells.findIndex(isName) ?? -1;
  if (!leading || column < 0) return undefined;
  const recurs = filled.some((row) => row.cells[column] === leading.cells[column] && !sameCells(row, leading));
  return recurs ? undefined : leading;
}

function sameCells(a: SheetRow, b: SheetRow): boolean {
  return a.cells.length === b.cells.length && a.cells.every((cell, column) => cell === b.cells[column]);
}

/** Parts a sheet into what stands above the header, the header if there is one, and the rows. */
export function toTable(sheet: Sheet, path: string, options: ColumnOptions, reporter: Reporter): Table {
  const filled = sheet.rows.filter((row) => !isBlank(row));
  if (sheet.names) {
    return { path, names: sheet.names, width: sheet.names.length, minWidth: 0, rows: filled, body: sheet.rows };
  }
  const header = findHeader(filled, options);
  const width = header?.cells.length ?? usualWidth(filled).width;
  if (width > MAX_COLUMNS)
    throw new UserError(`${path}: over ${MAX_COLUMNS} columns; keep only the text and the label`);
  if (!header) return { path, width, minWidth: width, rows: filled, body: sheet.rows };

  const above = filled.slice(0, filled.indexOf(header));
  if (above.length > 0) {
    const mayBeData = above.some((row) => row.cells.filter(Boolean).length > 1);
    reporter[mayBeData ? 'warn' : 'info'](`${path}:${header.line}: the header; the lines above it are not read`);
  }
  const names = header.cells.map((cell) => cell ?? '');
  const body = sheet.rows.slice(sheet.rows.indexOf(header) + 1);
  const minWidth = names.findLastIndex(Boolean) + 1;
  return { path, names, width, minWidth, rows: body.filter((row) => !isBlank(row)), body };
}

/** Files that were joined end to end repeat their header. */
export function dropRepeatedHeaders(table: Table, reporter: Reporter): SheetRow[] {
  const header = { line: 0, cells: table.names ?? [] };
  const rows = table.rows.filter((row) => !sameCells(row, header));
  const repeat = table.rows.find((row) => sameCells(row, header));
  if (repeat) reporter.warn(`${table.path}:${repeat.line}: the header again; every repeat of it is skipped`);
  return rows;
}
