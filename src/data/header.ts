import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import {
  type ColumnOptions,
  foldName,
  isCompoundName,
  isNameOf,
  namesGiven,
  type ReadingRule,
  type Role,
  USUAL_SPELLINGS,
} from './column-names.js';
import type { Columns } from './columns.js';
import { countBy, MAX_COLUMNS, placeOf, type Sheet, type SheetRow, usualWidth } from './formats/sheet.js';
import { namesPair } from './pair-columns.js';
import { isSuggestionHeader } from './suggestion-sheet.js';

/** How many non-blank rows may be a title, notes and the header. */
const HEADER_SEARCH_ROWS = 20;
/** A header of unknown names is compared with this many rows. */
const SAMPLE_ROWS = 20_000;
/** Up to 8 Chinese characters or 3 words, with perhaps a unit in brackets, and no mark of a sentence. */
const NAME = /^(?=.*\p{L})([^\s，。！？,!?(（]{1,8}|[\w#.:/-]{1,30}( [\w#./-]{1,20}){0,2}) ?([(（].{1,12}[)）])?$/u;

const ROLES = ['text', 'label'] as const;

export interface Table extends Columns {
  /** The last row of the header. */
  headerEnd?: SheetRow;
  /** The fewest and the most cells that a whole row has. */
  minWidth: number;
  maxWidth: number;
  separator?: string;
}

export function holdsName(role: Role, row: SheetRow, options: ColumnOptions): boolean {
  return row.cells.some((cell) => isNameOf(role, cell, options)) || (role === 'text' && namesPair(row.cells, options));
}

function headerByNames(filled: SheetRow[], options: ColumnOptions): SheetRow | undefined {
  const top = filled.slice(0, HEADER_SEARCH_ROWS);
  const certain =
    top.find((row) => isSuggestionHeader(row.cells)) ??
    top.find((row) => holdsName('text', row, options) && holdsName('label', row, options)) ??
    top.find((row) =>
      namesGiven('text', options).some(
        (name) => !Number(name) && row.cells.some((cell) => foldName(cell) === foldName(name)),
      ),
    ) ??
    top.find((row) => namesPair(row.cells, options));
  if (certain) return certain;
  // One name is weak evidence, since a class may be called "内容": it must lead the table and not recur as a value.
  const { width } = usualWidth(filled);
  const isName = (cell: string | null): boolean => isNameOf('text', cell, options) || isNameOf('label', cell, options);
  const leading = top.find((row) => row.cells.some(isName) || row.cells.filter(Boolean).length >= Math.min(width, 2));
  if (!leading) return undefined;
  // A short text may end like a name, as 查看评论 does, so alone it counts only among several other names.
  const isWideAndWordy = width > 2 && !leading.cells.some((cell) => /\d/.test(cell ?? ''));
  const column = [
    isName,
    (cell: string | null): boolean =>
      isCompoundName('label', cell) && leading.cells.some((one) => isCompoundName('text', one)),
    (cell: string | null): boolean => isWideAndWordy && isCompoundName('text', cell),
  ]
    .map((fits) => leading.cells.findIndex(fits))
    .find((found) => found >= 0);
  if (column === undefined) return undefined;
  const recurs = filled.some((row) => row.cells[column] === leading.cells[column] && !sameCells(row, leading));
  return recurs ? undefined : leading;
}

/** Whether a new word cannot be a value of a column: because that holds numbers, or classes that all recur. */
function standsOut(counts: Map<string, number>, lonerShare: number): boolean {
  const sizes = [...counts.values()];
  if (sizes.length === 0) return false;
  if ([...counts.keys()].every((value) => /^[-+]?\d+(\.\d+)?$/.test(value))) return true;
  // The share of rows whose value occurs once is the chance that a further row has a new one (Good and Turing).
  const loners = sizes.filter((size) => size === 1).length;
  return sizes.length > 1 && loners <= lonerShare * sizes.reduce((a, b) => a + b);
}

/** The first row, if it is made of names that are found nowhere below, and does not fit what stands there. */
function headerByContent(filled: SheetRow[]): SheetRow | undefined {
  const start = filled.slice(0, HEADER_SEARCH_ROWS).findIndex((row) => row.cells.filter(Boolean).length > 1);
  const first = filled[start];
  if (!first) return undefined;
  // This is how pandas heads columns that have no names.
  const isNumbered = first.cells.filter(Boolean).every((cell, at) => cell === String(at));
  if (!isNumbered && !first.cells.every((cell) => cell === '' || NAME.test(cell ?? ''))) return undefined;
  const body = filled.slice(start + 1, SAMPLE_ROWS).filter((row) => !sameCells(row, first));
  const columns = first.cells.flatMap((cell, column) => {
    const values = body.map(({ cells }) => cells[column] ?? '').filter(Boolean);
    const median = values.map(({ length }) => length).sort((a, b) => a - b)[values.length >> 1] ?? 0;
    return cell ? [{ cell, counts: countBy(values, (value) => value), median }] : [];
  });
  const longest = columns.reduce((a, b) => (b.counts.size * b.median > a.counts.size * a.median ? b : a));
  if (isNumbered) return [...longest.counts.keys()].some((value) => /\p{L}/u.test(value)) ? first : undefined;
  if (columns.some(({ cell, counts }) => counts.has(cell))) return undefined;
  // A short text of a rare class looks like a header too, so more is asked of a name that is as long as the texts.
  const isShort = longest.cell.length <= longest.median / 2;
  const isLikeText = /^[^ -~]{5,}/.test(longest.cell) && longest.cell.length >= longest.median - 1;
  return !isLikeText && columns.some(({ counts }) => standsOut(counts, isShort ? 0.25 : 0.02)) ? first : undefined;
}

export function findHeader(filled: SheetRow[], options: ColumnOptions & ReadingRule): SheetRow | undefined {
  return headerByNames(filled, options) ?? (options.byFirstRule ? undefined : headerByContent(filled));
}

/** Rows of many widths have separators within their texts, so the narrowest have none. */
function widthWithoutHeader(filled: SheetRow[], separator: string | undefined): number {
  const { width, share } = usualWidth(filled);
  if (!separator || share >= 0.8) return width;
  return filled.reduce((least, { cells: { length } }) => (length > 1 && length < least ? length : least), width);
}

function sameCells(a: SheetRow, b: SheetRow): boolean {
  return a.cells.length === b.cells.length && a.cells.every((cell, column) => cell === b.cells[column]);
}

/** A header whose cells are merged downwards has several rows. Their names are joined. */
function namesOf(rows: SheetRow[], width: number): string[] {
  return Array.from({ length: width }, (_, column) =>
    [...new Set(rows.map(({ cells }) => cells[column]))].filter(Boolean).join(' '),
  );
}

/** Parts a sheet's non-blank rows into what stands above the header, the header if there is one, and the rest. */
export function toTable(
  sheet: Sheet,
  filled: SheetRow[],
  options: ColumnOptions & ReadingRule,
  reporter: Reporter,
): Table {
  const { path, isGrid, separator } = sheet;
  const anyWidth = { minWidth: 0, maxWidth: MAX_COLUMNS };
  if (sheet.names) return { path, names: sheet.names, width: sheet.names.length, ...anyWidth, rows: filled };
  const header = findHeader(filled, options);
  const width = isGrid
    ? filled.reduce((widest, { cells }) => Math.max(widest, cells.length), 1)
    : (header?.cells.length ?? widthWithoutHeader(filled, separator));
  if (width > MAX_COLUMNS)
    throw new UserError(`${path}: over ${MAX_COLUMNS} columns; keep only the text and the label`);
  const widths = (minWidth: number): typeof anyWidth => (isGrid ? anyWidth : { minWidth, maxWidth: width });
  if (!header) return { path, width, separator, ...widths(width), rows: filled };

  const start = filled.indexOf(header);
  if (start > 0) {
    const mayBeData = filled.slice(0, start).some((row) => row.cells.filter(Boolean).length > 1);
    reporter[mayBeData ? 'warn' : 'info'](`${path}:${header.line}: the header; the lines above it are not read`);
  }
  if (
    !ROLES.some((role) => holdsName(role, header, options) || header.cells.some((cell) => isCompoundName(role, cell)))
  ) {
    reporter.info(`${path}:${header.line}: taken for the header; if it is a row, add a header above it`);
  }
  let end = start + 1;
  while ((filled[end]?.mergedFrom ?? Number.POSITIVE_INFINITY) <= header.line) end++;
  const names = namesOf(filled.slice(start, end), width);
  const minWidth = names.findLastIndex(Boolean) + 1;
  return { path, names, width, separator, ...widths(minWidth), rows: filled.slice(end), headerEnd: filled[end - 1] };
}

/** Files that were joined end to end repeat their header, and may spell it otherwise or lack the first one. */
export function dropRepeatedHeaders(table: Table, reporter: Reporter): SheetRow[] {
  const header = table.headerEnd ?? { line: 0, cells: table.names ?? [] };
  const names = new Set([...USUAL_SPELLINGS, '', ...header.cells]);
  const isHeader = (row: SheetRow): boolean =>
    row.cells.every((cell) => names.has(cell)) &&
    (sameCells(row, header) || ROLES.every((role) => holdsName(role, row, {})));
  const repeat = table.rows.find(isHeader);
  if (!repeat) return table.rows;
  reporter.warn(`${placeOf(table.path, repeat)}: the header again; every repeat of it is skipped`);
  return table.rows.filter((row) => !isHeader(row));
}
