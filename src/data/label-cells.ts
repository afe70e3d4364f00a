// Reading a row's labels: from a cell that holds one, several or none, from a 0/1 column for each, or from a column for each level.
import { UserError } from '../support/errors.js';
import { cellOf } from './cells.js';
import { flagOf } from './column-content.js';
import { foldName } from './column-names.js';
import { describeColumn } from './columns.js';
import { placeOf, type SheetRow } from './formats/sheet.js';
import type { Table } from './header.js';
import { splitAt } from './joined-labels.js';
import { type Labelled, labelledWith, labelsIn } from './labels.js';
import { levelSeparatorOf, USUAL_LEVEL_SEPARATOR, withoutSpaces } from './levels.js';
import type { DataSettings } from './settings.js';
import { meansNoLabel } from './spellings.js';

/** The value of `data.labelSeparator` which says that each cell is one class, whatever it looks like. */
export const NO_SEPARATOR = 'none';

/** In a column of answers, this says that no label applies. An empty cell there is no answer. */
export const NONE_APPLIES = '(none)';

/** Of a list's filled cells. With fewer flags than this, its columns are levels, and with more, the rest are slips. */
const LEAST_FLAGS = 0.9;
const PREFIX = '__label__';
/** As pandas writes a list into a CSV file. */
const PRINTED_LIST = /^\[(.*)\]$/s;
const PRINTED_ITEM = /'([^']*)'|"([^"]*)"|(-?\d+)(?:\.0*(?!\d))?/g;
/** The keys under which an object gives the label that it stands for. */
const NAME_KEYS = ['label', 'name', 'choices', 'labels', 'value'];

type LabelOptions = Pick<DataSettings, 'labelSeparator' | 'levelSeparator' | 'exactLabels'>;
/** Undefined for a row that is yet to be labelled. One to which no label applies has an empty list. */
type LabelReader = (row: SheetRow) => Labelled | undefined;

function split(cell: string, separators: string): string[] {
  const inner = PRINTED_LIST.exec(cell)?.[1];
  if (inner === undefined) return splitAt(cell, separators);
  return splitAt(inner, separators)
    .map((part) => part.replace(/^(['"])(.*)\1$/s, '$2'))
    .filter(Boolean);
}

function withoutPrefixes(cell: string): string[] {
  if (!cell.startsWith(PREFIX)) return [cell];
  const parts = cell.split(PREFIX).slice(1);
  return parts.map((part, at) => (at < parts.length - 1 ? part.replace(/[,;|、，；]\s*$/, '') : part).trim());
}

/** The items of a list as Python or NumPy prints it, such as `['a', 'b']` or `[1 0 0]`. */
function printedItems(cell: string): string[] | undefined {
  const inner = PRINTED_LIST.exec(cell)?.[1];
  if (inner === undefined || /[^\s,]/.test(inner.replace(PRINTED_ITEM, ''))) return undefined;
  const items = Array.from(inner.matchAll(PRINTED_ITEM), ([, single, double, number]) => single ?? double ?? number);
  // JSON may spell any character as an escape.
  return inner.includes('\\') ? namesInJson(cell) : items;
}

/** The labels in `{"choices": ["a", "b"]}`, `[{"name": "a"}]` or `{"a": 1, "b": 0}`. */
function namesIn(value: unknown): string[] | undefined {
  if (value === null) return [];
  if (typeof value !== 'object') return [String(value)];
  if (Array.isArray(value)) {
    const lists = value.map((item) => (Array.isArray(item) ? undefined : namesIn(item)));
    return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
  }
  const entries = Object.entries(value);
  const key = NAME_KEYS.find((name) => name in value);
  if (key) return namesIn(entries.find(([name]) => name === key)?.[1]);
  const isFlags = entries.every(([, flag]) => [0, 1, false, true].includes(flag));
  return isFlags ? entries.flatMap(([name, flag]) => (flag ? [name] : [])) : undefined;
}

function namesInJson(json: string): string[] | undefined {
  try {
    return namesIn(JSON.parse(json));
  } catch {
    return undefined;
  }
}

function remembering<Result>(read: (cell: string) => Result): (cell: string) => Result {
  const known = new Map<string, Result>();
  return (cell) => {
    if (!known.has(cell)) known.set(cell, read(cell));
    return known.get(cell) as Result;
  };
}

/** The list that a row's cell holds, if any. Brackets in text are a list only if they are in every row. */
function listReader(table: Table, column: number, readsText: boolean): (row: SheetRow) => string[] | undefined {
  const printed = remembering(printedItems);
  const isPrinted =
    readsText && table.rows.every(({ cells }) => printed(cells[column] ?? '') || meansNoLabel(cells[column] ?? ''));
  const inText = remembering((cell) =>
    cell.startsWith('{"') ? namesInJson(cell) : isPrinted ? printed(cell) : undefined,
  );
  return ({ cells, values }) => {
    const value = values?.[column];
    if (cells[column] !== null) return readsText ? inText(cells[column] ?? '') : undefined;
    return typeof value === 'object'
      ? (value.items ?? (/^[[{]/.test(value.json) ? namesInJson(value.json) : undefined))
      : undefined;
  };
}

function readColumn(table: Table, column: number, { labelSeparator, exactLabels }: LabelOptions): LabelReader {
  // The space of ", " is not meant to part "machine learning".
  const separators = labelSeparator === NO_SEPARATOR ? undefined : labelSeparator?.trim() || labelSeparator;
  const isLabel = (label: string): boolean => label !== '' && (exactLabels || !meansNoLabel(label));
  const fromCell = remembering((cell): Labelled | undefined => {
    const labels = withoutPrefixes(cell).flatMap((one) => (separators ? split(one, separators) : [one]));
    if (labels.some(isLabel)) return labelledWith(labels.filter(isLabel));
    return separators && labels.length === 0 ? labelledWith([]) : undefined;
  });

  const listIn = listReader(table, column, labelSeparator !== NO_SEPARATOR && !exactLabels);
  const isFlags = (list: string[]): boolean =>
    list.length > 1 && list.every((one) => /^([01](\.0)?|true|false)$/i.test(one));
  const first = table.rows.find(listIn);
  const flagCount = first && listIn(first)?.length;
  const isByPlace = table.rows.every((row) => {
    const list = listIn(row);
    return list ? list.length === flagCount && isFlags(list) : meansNoLabel(row.cells[column] ?? '');
  });
  return (row) => {
    const list = listIn(row);
    if (!list) return fromCell(cellOf(table, row, column, 'label'));
    if (isByPlace) return labelledWith(list.flatMap((flag, place) => (flagOf(flag) ? [String(place)] : [])));
    if (isFlags(list) && list.length > new Set(list).size) {
      throw new UserError(
        `${placeOf(table.path, row)}: the label is a list of flags (${list.slice(0, 8).join(', ')}), but not every ` +
          'row has as many; give each row a flag for each label, or list the names of the labels that apply',
      );
    }
    const labels = list.flatMap((one) => withoutPrefixes(one.trim())).filter(isLabel);
    return labels.length === 0 && list.some(Boolean) ? undefined : labelledWith(labels);
  };
}

function readFlagColumns(table: Table, columns: number[]): LabelReader {
  const names = columns.map((column) => table.names?.[column] || String(column + 1));
  const isEmpty = remembering(meansNoLabel);
  // Where people tick the labels that apply and write no 0, an empty row says that none does.
  const writesNo = table.rows.some(({ cells }) => columns.some((column) => flagOf(cells[column] ?? '') === false));
  return (row) => {
    const cells = columns.map((column) => cellOf(table, row, column, 'label'));
    const odd = cells.findIndex((cell) => flagOf(cell) === undefined && !isEmpty(cell));
    if (odd >= 0) {
      throw new UserError(
        `${placeOf(table.path, row)}: column ${describeColumn(table, columns[odd])} holds "${cells[odd].slice(0, 40)}", ` +
          'but each column of a list in data.label must hold 0 or 1; mend the cell, or set data.label to one column',
      );
    }
    return writesNo && cells.every(isEmpty) ? undefined : labelledWith(names.filter((_, at) => flagOf(cells[at])));
  };
}

function holdsFlags({ rows }: Table, columns: number[]): boolean {
  const isEmpty = remembering(meansNoLabel);
  let [filled, flags] = [0, 0];
  for (const { cells } of rows) {
    for (const column of columns) {
      const cell = cells[column] ?? '';
      if (isEmpty(cell)) continue;
      filled++;
      if (flagOf(cell) !== undefined) flags++;
    }
  }
  return flags >= LEAST_FLAGS * filled;
}

/** A path may end early, but has no gap. */
function readLevelColumns(table: Table, columns: number[], options: LabelOptions): LabelReader {
  const isName = remembering((cell) => cell !== '' && (options.exactLabels || !meansNoLabel(cell)));
  return (row) => {
    const cells = columns.map((column) => cellOf(table, row, column, 'label'));
    const path = cells.slice(0, cells.findLastIndex(isName) + 1);
    const gap = path.findIndex((cell) => !isName(cell));
    if (gap >= 0) {
      throw new UserError(
        `${placeOf(table.path, row)}: "${path[path.length - 1].slice(0, 40)}" has no parent in column ` +
          `${describeColumn(table, columns[gap])}; fill that cell or, if the columns are not levels, set data.label to one`,
      );
    }
    return path.length > 0 ? { label: path.join(levelSeparatorOf(options) ?? USUAL_LEVEL_SEPARATOR) } : undefined;
  };
}

export function labelReader(table: Table, columns: number[], options: LabelOptions): LabelReader {
  if (columns.length > 1) {
    return holdsFlags(table, columns) ? readFlagColumns(table, columns) : readLevelColumns(table, columns, options);
  }
  const [read, separator] = [readColumn(table, columns[0], options), levelSeparatorOf(options)];
  if (!separator || options.exactLabels) return read;
  return (row) => {
    const labelled = read(row);
    return labelled?.label.includes(separator) ? withoutSpaces(labelled, separator) : labelled;
  };
}

/** For a column of answers, a person's or a model's. Each of `separators` parts labels, besides those of the options. */
export function answerReader(table: Table, column: number, options: LabelOptions, separators: string): LabelReader {
  const read = labelReader(table, [column], options);
  return (row) => {
    const answer = row.cells[column] === '' || row.cells[column] === undefined ? undefined : read(row);
    if (!answer || !separators) return answer;
    const labels = labelsIn(answer).flatMap((one) => splitAt(one, separators));
    return labelledWith(labels.filter((label) => foldName(label) !== NONE_APPLIES));
  };
}
