/** One row of a file, before its columns have a meaning. */
export interface SheetRow {
  /** Where the row starts, from 1. */
  line: number;
  /** Trimmed. `null` is a value that cannot be a text or a label, such as a JSON list. */
  cells: (string | null)[];
}

/** What every format is read into. */
export interface Sheet {
  /** The column names, in a format that states them. Otherwise a header is looked for among the rows. */
  names?: string[];
  rows: SheetRow[];
}

export const MAX_COLUMNS = 1000;

export function isBlank(row: SheetRow): boolean {
  return row.cells.every((cell) => cell === '');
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
