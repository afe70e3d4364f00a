import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { checkWidth, describeColumns, describeTexts, textOf } from './cells.js';
import { chooseColumns, type TextColumns, textColumnsIn } from './columns.js';
import { joinCutTexts, withWholeRows } from './cut-texts.js';
import { isBlank, placeOf, type Sheet, type SheetRow } from './formats/sheet.js';
import { dropRepeatedHeaders, type Table, toTable } from './header.js';
import { checkHeap, freeHeap } from './heap.js';
import { answerReader, labelReader } from './label-cells.js';
import { hasLabelSets, type Labelled } from './labels.js';
import { openSheet, type TableOptions } from './open-sheet.js';
import { unescapeFormula } from './output/formulas.js';
import { checkPairing } from './pair-columns.js';
import { isEmpty } from './pairs.js';
import { mergeSpellings } from './spellings.js';
import { addIdentifiers, addSplitColumns } from './split-columns.js';
import { isSuggestionHeader, optionsForSheet } from './suggestion-sheet.js';
import {
  checkFirstRow,
  checkJoinedLabels,
  reportLabelSets,
  reportOddTexts,
  reportPooledLabels,
} from './table-checks.js';
import { MAX_FILE_MB, tooLarge } from './text-file.js';

export interface RowPlace {
  /** Where the row starts, from 1: a line of a text file, or a row of a sheet. */
  line?: number;
  /** The file that holds the row, where that is not the path that was read: one in a folder, or `book.xlsx[sheet]`. */
  file?: string;
}

export interface Row extends Labelled, RowPlace {
  /** A pair is one string too: see pairs.ts. */
  text: string;
  /** By `data.group`. Absent where its cell is empty. */
  group?: string;
  /** By `data.time`. Only its order means anything. */
  time?: number;
  /** Its cells in the columns that look like a customer or a ticket, by the column as messages name it. */
  identifiers?: Record<string, string>;
  /** `data suggest` chose it for being hard, so a score on it says little about other texts. */
  isSuggested?: true;
}

export const textsOf = (rows: Row[]): string[] => rows.map(({ text }) => text);

export interface LabelledTable {
  rows: Row[];
  /** The rows that were set aside, since they have no label. */
  unlabelled: RowPlace[];
}

/** The heap that it takes to read a table, split it and fit an SVM to it. */
const HEAP_BYTES = { row: 800, cell: 50, character: 4, value: 150 };

async function filledRows(sheet: Sheet): Promise<SheetRow[]> {
  const filled: SheetRow[] = [];
  const free = freeHeap();
  let [size, heap] = [0, 0];
  for await (const rows of sheet.batches()) {
    for (const row of rows) {
      if (isBlank(row)) continue;
      let [characters, flaws] = [0, 0];
      for (const cell of row.cells) {
        if (cell === null) flaws++;
        else characters += cell.length;
      }
      // A folder or a workbook has no size that says how much it holds.
      size += row.cells.length + characters;
      if (size > MAX_FILE_MB * 2 ** 20) throw tooLarge(sheet.path);
      heap += HEAP_BYTES.row + HEAP_BYTES.cell * row.cells.length + HEAP_BYTES.character * characters;
      if (flaws > 0) heap += weightOf(row);
      else if (!sheet.separator || row.values?.every((value, column) => value === row.cells[column]))
        row.values = undefined;
      // Past the limit the rows are only counted, so that the message can say what all of them need.
      if (heap <= free) filled.push(row);
    }
  }
  checkHeap(sheet.path, heap);
  return filled;
}

function weightOf({ values = [] }: SheetRow): number {
  const weigh = (value: (typeof values)[number]): number =>
    typeof value === 'object' ? HEAP_BYTES.value + HEAP_BYTES.character * value.json.length : 0;
  return values.reduce((sum, value) => sum + weigh(value), 0);
}

/** Takes off the `'` that our CSV and TSV files put before a cell that would start a formula. */
function unescapeCells({ rows }: Table): void {
  for (const row of rows) row.cells = row.cells.map((cell) => cell && unescapeFormula(cell));
}

/** A table whose columns have no meaning yet, such as one of predictions. */
export async function readCells(path: string, options: TableOptions, reporter: Reporter): Promise<Table> {
  const sheet = await openSheet(path, options, 'rows', reporter);
  const table = toTable(sheet, await filledRows(sheet), options, reporter);
  unescapeCells(table);
  return table;
}

/** Only a sheet of suggestions has `answerSeparators`. */
type Reading = TableOptions & { answerSeparators?: string };

/** Leaves in `table.rows` those that gave a row. */
function takeRows(
  table: Table,
  path: string,
  columns: TextColumns & { label: number[] },
  options: Reading,
  onBadRow?: (problem: string) => void,
): { rows: Row[]; unlabelled: SheetRow[] } {
  const lastUsed = Math.max(...textColumnsIn(columns), ...columns.label);
  const { answerSeparators } = options;
  const isSuggested = answerSeparators !== undefined;
  const labelsOf = isSuggested
    ? answerReader(table, columns.label[0], options, answerSeparators)
    : labelReader(table, columns.label, options);
  const [rows, unlabelled]: [Row[], SheetRow[]] = [[], []];
  let firstError: UserError | undefined;
  table.rows = table.rows.filter((row) => {
    try {
      checkWidth(table, row, lastUsed);
      const labelled = labelsOf(row);
      if (!labelled) {
        unlabelled.push(row);
        return false;
      }
      const taken: Row = { text: textOf(table, row, columns), label: labelled.label, line: row.line };
      if (labelled.labels) taken.labels = labelled.labels;
      if (isSuggested) taken.isSuggested = true;
      if ((row.file ?? table.path) !== path) taken.file = row.file ?? table.path;
      rows.push(taken);
      return true;
    } catch (error) {
      if (!(onBadRow && error instanceof UserError)) throw error;
      firstError ??= error;
      onBadRow(error.message);
      return false;
    }
  });
  // If no row is good, the fault is the file's.
  if (firstError && rows.length === 0) throw firstError;
  return { rows, unlabelled };
}

/** The rows of a labelled file or folder, trimmed, in order. Blank rows are passed over, and bad ones given `onBadRow`. */
export async function readTable(
  path: string,
  given: TableOptions,
  reporter: Reporter,
  onBadRow?: (problem: string) => void,
): Promise<LabelledTable> {
  let options: Reading = given.byFirstRule ? { ...given, exactLabels: true } : given;
  const sheet = await openSheet(path, options, 'labelled', reporter);
  const { fixed } = sheet;
  const table = toTable(sheet, await filledRows(sheet), options, reporter);
  if (!fixed) table.rows = dropRepeatedHeaders(table, reporter);
  if (table.rows.length === 0) throw new UserError(`${sheet.path}: holds no rows; each needs a text and a label`);
  const isSuggested = isSuggestionHeader(table.names);
  if (isSuggested) {
    options = optionsForSheet(table, options, reporter);
    unescapeCells(table);
  }
  const columns = fixed
    ? { text: [fixed.text], pair: fixed.pair ? [fixed.pair] : undefined, label: [fixed.label] }
    : chooseColumns(withWholeRows(table), options);
  checkPairing(sheet.path, columns.pair && describeColumns(table, columns.pair), options);
  if (!fixed) options.onColumns?.({ ...table, ...columns });
  table.rows = joinCutTexts(table, columns, reporter);
  const { unlabelled, ...taken } = takeRows(table, path, columns, options, onBadRow);
  const used = [...textColumnsIn(columns), ...columns.label];
  addSplitColumns(table, taken.rows, used, options.splitBy);
  if (options.keepsIdentifiers) addIdentifiers(table, taken.rows, used);
  const rows =
    options.exactLabels || options.keepsSpellings ? taken.rows : mergeSpellings(taken.rows, sheet.path, reporter);

  const [texts, labels] = [columns.text, columns.label].map((some) => describeColumns(table, some));
  const refuseEmpty = (role: string, place: string): never => {
    throw new UserError(
      `${sheet.path}: ${fixed ? `every ${role} is empty` : `${place} is empty; fill it, or set data.${role} to another`}`,
    );
  };
  if (rows.length === 0) refuseEmpty('label', labels);
  if (rows.every((row) => isEmpty(row.text))) refuseEmpty('text', texts);
  if (unlabelled.length > 0) {
    reporter.warn(
      `${placeOf(table.path, unlabelled[0])}: no label, so the row is set aside (rows like it: ${unlabelled.length})`,
    );
  }
  checkFirstRow(table, rows, columns.label[0], options, reporter);
  if (options.labelSeparator === undefined && columns.label.length === 1) {
    checkJoinedLabels(table, rows, options, reporter, (problem) => {
      if (options.byFirstRule) reporter.warn(problem);
      else if (onBadRow) onBadRow(problem);
      else throw new UserError(problem);
    });
  }
  if (hasLabelSets(rows) && !isSuggested) {
    reportLabelSets(table, rows, reporter);
    reportPooledLabels(table, columns.label[0], reporter);
  }
  reportOddTexts(table, rows, reporter);
  const how = fixed
    ? `, ${fixed.description}`
    : `${table.names ? '' : ', no header'}; ${describeTexts(table, columns)}, labels from ${labels}`;
  reporter.info(`${sheet.path}: ${rows.length} rows${how}`);
  return { rows, unlabelled: unlabelled.map(({ line, file = sheet.path }) => ({ line, file })) };
}

export async function readRows(...given: Parameters<typeof readTable>): Promise<Row[]> {
  return (await readTable(...given)).rows;
}
