/** A value of a workbook or of JSON that is not a string. */
export interface TypedValue {
  shown: string;
  json: string;
  /** With a workbook's number format, if it has one. A date is a number of days. */
  number?: number;
  format?: string;
  /** Why it cannot be a text or a label, and the cure, to follow "the label is". */
  flaw?: string;
  /** Of a list of names, which can be labels despite the flaw. */
  items?: string[];
  /** The items were gathered from entries that disagree, such as those of two annotators. */
  isPooled?: boolean;
}

export type Value = string | TypedValue;

/** One row of a file, before its columns have a meaning. */
export interface SheetRow {
  /** Where the row starts, from 1. */
  line: number;
  /** Trimmed. `null` is a value with a flaw. */
  cells: (string | null)[];
  /** The cells as the file has them. Labelled rows keep them only where `cells` does not say all. */
  values?: (Value | undefined)[];
  /** Where the table has several: the row's file, or `book.xlsx[sheet]`. */
  file?: string;
  /** From 1, where several rows may share a line. */
  record?: number;
  /** The first line of a merged cell that reaches down into this row. */
  mergedFrom?: number;
  /** Some cell is in quotation marks. */
  isQuoted?: boolean;
}

/** What every format is read into. */
export interface Sheet {
  /** The file, as messages name it. */
  path: string;
  /** The column names, in a format that states them; whole once all rows are read. Otherwise a header is looked for. */
  names?: string[];
  /** The format itself says which cell is which, so no setting applies. */
  fixed?: { text: number; pair?: number; label: number; description: string };
  /** Cells have addresses, so a short or long row has lost or shifted none. */
  isGrid?: boolean;
  /** What parts the cells, if texts often hold it too. */
  separator?: string;
  /** The rows in order, a few at a time. Each call starts afresh. */
  batches(): AsyncIterable<SheetRow[]> | Iterable<SheetRow[]>;
}

export const MAX_COLUMNS = 1000;

export function toRow(line: number, values: (Value | undefined)[]): SheetRow {
  const cells: SheetRow['cells'] = new Array(values.length);
  for (let column = 0; column < values.length; column++) {
    const value = values[column];
    cells[column] = typeof value === 'string' ? value.trim() : value?.flaw ? null : (value?.shown.trim() ?? '');
  }
  return { line, cells, values };
}

export function* inBatches<Item>(items: Item[]): Generator<Item[]> {
  for (let start = 0; start < items.length; start += 1000) yield items.slice(start, start + 1000);
}

export function shownOf(value: Value | undefined): string {
  return typeof value === 'string' ? value : (value?.shown ?? '');
}

export function placeOf(path: string, { line, file, record }: Omit<SheetRow, 'cells'>): string {
  return `${file ?? path}:${line}${record ? ` (record ${record})` : ''}`;
}

export function isBlank(row: SheetRow): boolean {
  return row.cells.every((cell) => cell === '');
}

/** The first 200 rows that are not blank, and the rest of their batch: enough to tell how a sheet is laid out. */
export async function topRows(batches: ReturnType<Sheet['batches']>): Promise<SheetRow[]> {
  let top: SheetRow[] = [];
  for await (const rows of batches) {
    top = top.concat(rows.filter((row) => !isBlank(row)));
    if (top.length >= 200) break;
  }
  return top;
}

export function countBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, number> {
  const counts = new Map<Key, number>();
  for (const item of items) {
    const key = keyOf(item);
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return counts;
}

/** The commonest number of cells (the larger on a tie), and the share of the non-blank rows that have it. */
export function usualWidth(rows: SheetRow[]): { width: number; share: number } {
  const filled = rows.filter((row) => !isBlank(row));
  const [usual] = [...countBy(filled, (row) => row.cells.length)].sort((a, b) => b[1] - a[1] || b[0] - a[0]);
  return usual ? { width: usual[0], share: usual[1] / filled.length } : { width: 1, share: 0 };
}
