import type { Reporter } from '../support/reporter.js';
import { checkWidth, describeColumns, describeTexts, textOf } from './cells.js';
import { chooseTextColumns, type TextColumns, textColumnsIn } from './columns.js';
import { joinCutText, mayHoldSeparator, withWholeRows } from './cut-texts.js';
import { isBlank, type Sheet, type SheetRow, type Value } from './formats/sheet.js';
import { type Table, toTable } from './header.js';
import { openSheet, type TableOptions } from './open-sheet.js';
import { checkPairing } from './pair-columns.js';

/** The header and the columns are told from this much of the file. */
const SAMPLE_ROWS = 10_000;
const SAMPLE_CHARACTERS = 16_000_000;

export interface InputRow {
  /** Trimmed, and empty for a blank row. A pair is one string too. */
  text: string;
  /** By column. Empty ones at the end may be missing. */
  values: (Value | undefined)[];
}

export interface InputLayout {
  /** One for each column, and empty where the file gives none. */
  names: string[];
  /** The column that is the text, unless several are joined. */
  textColumn?: number;
  /** The same for the second text of a pair. */
  pairColumn?: number;
  rowCount: number;
}

/** Texts to predict: one for each row below the header, in order, blank ones too. */
export interface Input extends InputLayout {
  batches(): AsyncGenerator<InputRow[]>;
}

/** The first rows that are not blank, each with how many rows the file has down to it. */
async function sampleOf(sheet: Sheet): Promise<Map<SheetRow, number>> {
  const sample = new Map<SheetRow, number>();
  let [count, characters] = [0, 0];
  for await (const rows of sheet.fixed ? [] : sheet.batches()) {
    for (const row of rows) {
      count++;
      if (isBlank(row)) continue;
      sample.set(row, count);
      for (const cell of row.cells) characters += 8 + (cell?.length ?? 0);
      if (sample.size === SAMPLE_ROWS || characters > SAMPLE_CHARACTERS) return sample;
    }
  }
  return sample;
}

async function* bodyOf(sheet: Sheet, table: Table, columns: TextColumns, skipped: number): AsyncGenerator<InputRow[]> {
  const lastUsed = Math.max(...textColumnsIn(columns));
  let toSkip = skipped;
  for await (const rows of sheet.batches()) {
    yield rows.slice(toSkip).map((row): InputRow => {
      if (isBlank(row)) return { text: textOf(table, row, columns), values: row.values ?? [] };
      const whole = joinCutText(table, row, lastUsed) ?? row;
      checkWidth(table, whole, lastUsed);
      return { text: textOf(table, whole, columns), values: whole.values ?? [] };
    });
    toSkip = Math.max(0, toSkip - rows.length);
  }
}

/** Reads the file through once, so that a broken row is found before any text is predicted. Holds few rows at a time. */
export async function openInput(path: string, options: TableOptions, reporter: Reporter): Promise<Input> {
  const sheet = await openSheet(path, options, 'texts', reporter);
  const sample = await sampleOf(sheet);
  const found = toTable(sheet, [...sample.keys()], options, reporter);
  const hasRows = found.rows.length > 0;
  const columns = hasRows ? chooseTextColumns(withWholeRows(found), options) : { text: [sheet.fixed?.text ?? 0] };
  if (hasRows || sheet.fixed) checkPairing(sheet.path, columns.pair && describeColumns(found, columns.pair), options);
  if (hasRows) options.onColumns?.({ ...found, ...columns });
  const skipped = (found.headerEnd && sample.get(found.headerEnd)) ?? 0;
  const table = {
    ...found,
    rows: [],
    separator: mayHoldSeparator(found, textColumnsIn(columns), []) ? found.separator : undefined,
  };
  const batches = (): AsyncGenerator<InputRow[]> => bodyOf(sheet, table, columns, skipped);

  let [rowCount, width] = [0, table.width];
  for await (const rows of batches()) {
    rowCount += rows.length;
    if (sheet.isGrid) for (const { values } of rows) width = Math.max(width, values.length);
  }
  const names = Array.from({ length: sheet.names?.length ?? width }, (_, column) => table.names?.[column] ?? '');
  const taken = sheet.fixed
    ? `, ${sheet.fixed.description}`
    : `${table.names ? '' : ', no header'}; ${describeTexts(table, columns)}`;
  reporter.info(`${sheet.path}: ${rowCount} rows${rowCount > 0 ? taken : ''}`);
  const [textColumn, pairColumn] = [columns.text, columns.pair].map((own) => (own?.length === 1 ? own[0] : undefined));
  return { names, textColumn, pairColumn, rowCount, batches };
}
