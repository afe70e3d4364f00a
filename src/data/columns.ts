import { UserError } from '../support/errors.js';
import { suggest } from '../support/suggest.js';
import { freeTextWords, isFlagColumn, rivalTexts } from './column-content.js';
import {
  type ColumnOptions,
  type ColumnSettings,
  foldName,
  isCompoundName,
  isMainTextName,
  isNameOf,
  isNestedName,
  isRowNumberName,
  levelNamed,
  listOf,
  type ReadingRule,
  type Role,
} from './column-names.js';
import { countBy, type SheetRow } from './formats/sheet.js';
import { NO_PAIR, usualPairIn } from './pair-columns.js';

/** The file has no column of the name that a setting gives. */
export class MissingColumn extends UserError {}

export interface Columns {
  path: string;
  /** Absent if the file has no header. */
  names?: string[];
  width: number;
  /** The non-blank rows below the header. */
  rows: SheetRow[];
}

/** The columns that make a row's text. Those of each list are joined. */
export interface TextColumns {
  text: number[];
  /** Only for pairs: those of the second text. */
  pair?: number[];
}

export const textColumnsIn = ({ text, pair = [] }: TextColumns): number[] => [...text, ...pair];

/** What a setting calls the column: its name, unless that is missing, shared or would be taken for a number. */
export function settingFor({ names = [] }: Pick<Columns, 'names'>, column: number): string | number {
  const name = names[column];
  return name && names.indexOf(name) === names.lastIndexOf(name) && Number.isNaN(Number(name)) ? name : column + 1;
}

export function describeColumn(columns: Columns, column: number): string {
  return JSON.stringify(settingFor(columns, column));
}

function allColumns({ width }: Columns): number[] {
  return Array.from({ length: width }, (_, column) => column);
}

function undecided(columns: Columns, role: Role, candidates: number[], why?: string): UserError {
  const choices = candidates.map((column) => describeColumn(columns, column)).join(', ');
  // A row of one cell is a title.
  const { cells } = columns.rows.find((row) => row.cells.filter(Boolean).length > 1) ?? columns.rows[0];
  const firstRow = candidates.map((column) => JSON.stringify((cells[column] ?? '').slice(0, 20)));
  const ifHeader = `. If the first row (${firstRow.join(', ')}) is a header, set data.text and data.label to names from it`;
  const together = role === 'text' ? candidates.slice(0, 2) : candidates.filter((at) => isFlagColumn(columns.rows, at));
  const list = listOf(together.map((column) => settingFor(columns, column)));
  const toList = role === 'text' ? `a list such as ${list} to join them` : `the list ${list} if each is a label`;
  const ifPairs = '. For pairs of texts, name the first in data.text and the second in data.pair';
  return new UserError(
    `${columns.path}: cannot tell which column holds the ${role}s${why ? `, since ${why}` : ''}; ` +
      `set data.${role} to one of ${choices}` +
      (together.length > 1 ? `, or to ${toList}` : '') +
      (columns.names ? '' : ifHeader) +
      (role === 'text' && together.length > 1 ? ifPairs : ''),
  );
}

export function bySetting(
  columns: Columns,
  role: keyof ColumnSettings | 'group' | 'time',
  chosen: string | number,
): number {
  const { path, names, width } = columns;
  if (typeof chosen === 'string' && names) {
    const exact = allColumns(columns).filter((column) => names[column] === chosen);
    const found =
      exact.length > 0 ? exact : allColumns(columns).filter((at) => foldName(names[at]) === foldName(chosen));
    if (found.length === 1) return found[0];
    if (found.length > 1) {
      throw new UserError(
        `${path}: several columns are named "${chosen}"; set data.${role} to one of ${found.map((column) => column + 1).join(', ')}`,
      );
    }
  }
  const number = Number(chosen);
  if (Number.isInteger(number) && number >= 1) {
    if (number <= width) return number - 1;
    throw new UserError(`${path}: data.${role} is ${number}, but the last column is ${width}; they count from 1`);
  }
  const parts = String(chosen).split(/\s*[,，+]\s*/);
  if (parts.length > 1 && (role === 'text' || role === 'label')) {
    const aim = role === 'text' ? 'to join columns' : 'for a column for each label';
    throw new MissingColumn(`${path}: data.${role} names no column: "${chosen}"; ${aim}, write ${listOf(parts)}`);
  }
  const cure = names ? suggest(String(chosen), names) : "no header holds it, so give the column's number, from 1";
  throw new MissingColumn(`${path}: data.${role} names no column: "${chosen}"; ${cure}`);
}

type Taken = (number | undefined)[];

const isLabelWord = (name: string | null): boolean => /^labels?$/.test(foldName(name));

function byName(columns: Columns, role: Role, taken: Taken): number | undefined {
  const named = (fits: (name: string | null) => boolean): number[] =>
    allColumns(columns).filter((column) => !taken.includes(column) && fits(columns.names?.[column] ?? null));
  const found =
    [
      named((name) => role === 'label' && isLabelWord(name)),
      named((name) => isNameOf(role, name, {})),
      named((name) => isCompoundName(role, name)),
      named((name) => isNestedName(role, name)),
    ].find((some) => some.length > 0) ?? [];
  if (found.length > 1) throw undecided(columns, role, found);
  return found[0];
}

/** The column in which every cell starts with fastText's mark of a label. */
function byPrefix(columns: Columns, taken: Taken): number | undefined {
  const isMarked = (column: number): boolean =>
    columns.rows.every(({ cells }) => cells[column]?.startsWith('__label__'));
  const found = allColumns(columns).filter((column) => !taken.includes(column) && isMarked(column));
  return found.length === 1 ? found[0] : undefined;
}

interface Profile {
  column: number;
  distinct: number;
  characters: number;
  hasLetters: boolean;
}

function freeColumns(columns: Columns, taken: Taken): number[] {
  const { names } = columns;
  return allColumns(columns).filter((column) => !taken.includes(column) && !(names && isRowNumberName(names[column])));
}

/** What the columns hold, apart from those that are taken, empty or row numbers. */
function profiles(columns: Columns, taken: Taken): Profile[] {
  return freeColumns(columns, taken)
    .map((column) => {
      const values = [...countBy(columns.rows, (row) => row.cells[column] ?? '').keys()].filter(Boolean);
      const characters = values.reduce((sum, value) => sum + value.length, 0);
      return { column, distinct: values.length, characters, hasLetters: values.some((value) => /\p{L}/u.test(value)) };
    })
    .filter((profile) => profile.distinct > 0);
}

/** Texts have letters, and clearly more distinct content than any other column. */
function textByContent(columns: Columns, label: Taken): number {
  if (columns.width === 1) return 0;
  const [first, second] = profiles(columns, label)
    .filter((profile) => profile.hasLetters)
    .sort((a, b) => b.characters - a.characters);
  const isClear =
    first &&
    (!second ||
      (first.distinct > second.distinct && first.characters >= 2 * second.characters) ||
      (first.distinct === second.distinct && columns.width === 2 && first.characters >= 3 * second.characters));
  if (isClear) return first.column;
  const left = allColumns(columns).filter((column) => !label.includes(column));
  const free = left.filter((column) => freeTextWords(columns.rows, column) > 0);
  throw undecided(columns, 'text', free.length > 1 ? free : left.length > 0 ? left : allColumns(columns));
}

/** A request and the reply to it look alike, and a model that learns from the wrong one is of no use. */
export function checkNoRival(columns: Columns, text: number, label: Taken, why?: string): void {
  const rivals = rivalTexts(columns.rows, text, freeColumns(columns, [text, ...label]));
  if (rivals.length === 0) return;
  const candidates = [text, ...rivals].sort((a, b) => a - b);
  throw undecided(columns, 'text', candidates, why);
}

function checkOnlyText(columns: Columns, text: number, label: Taken): void {
  if (!isMainTextName(columns.names?.[text])) checkNoRival(columns, text, label);
}

/** Among 0/1 columns, a name such as 其他类别 or 情感 may be that of one class, and not of the column of labels. */
function checkOnlyFlags(columns: Columns, label: number, text: Taken): void {
  const name = columns.names?.[label] ?? '';
  if (isLabelWord(name) || !isFlagColumn(columns.rows, label)) return;
  const flags = freeColumns(columns, text).filter((column) => isFlagColumn(columns.rows, column));
  // Beside a usual name, one more such column is likelier a property of the row.
  if (flags.length > (isNameOf('label', name, {}) ? 2 : 1)) throw undecided(columns, 'label', flags);
}

/** Labels are in the only column left, or in the only one whose values repeat. */
function labelByContent(columns: Columns, text: Taken): number {
  const left = profiles(columns, text);
  const holdsLists = (column: number): boolean =>
    columns.rows.some(({ values }) => typeof values?.[column] === 'object' && values[column].items);
  const lists = allColumns(columns).filter((column) => !text.includes(column) && holdsLists(column));
  if (left.length === 0) {
    if (lists.length > 1) throw undecided(columns, 'label', lists);
    if (lists.length === 1) return lists[0];
    throw new UserError(
      `${columns.path}: found no column of labels; each row needs a text and a label. If they are there, set data.separator to what stands between them`,
    );
  }
  const repeating = left.filter(({ distinct }) => distinct > 1 && distinct < columns.rows.length);
  const candidates = left.length === 1 ? left : repeating;
  if (candidates.length === 1) return candidates[0].column;
  const offered = (repeating.length > 1 ? repeating : left).map(({ column }) => column);
  throw undecided(columns, 'label', [...new Set([...lists, ...offered])]);
}

function givenColumns(columns: Columns, role: keyof ColumnSettings, options: ColumnOptions): number[] | undefined {
  const given = options[role];
  return given === undefined ? undefined : [given].flat().map((chosen) => bySetting(columns, role, chosen));
}

/** The columns of texts that the settings give, or the usual names of a pair. */
function givenTexts(columns: Columns, options: ColumnOptions, labels: number[] = []): Partial<TextColumns> {
  const text = givenColumns(columns, 'text', options);
  if (options.pair === NO_PAIR) return { text };
  const pair = givenColumns(columns, 'pair', options);
  if (pair?.some((column) => text?.includes(column) || labels.includes(column))) {
    throw new UserError(`${columns.path}: data.pair is the column of the first texts or the labels; name another`);
  }
  const [first, second] = usualPairIn(columns.names ?? []) ?? [];
  if (pair) return { text: text ?? (pair.includes(second) && !pair.includes(first) ? [first] : undefined), pair };
  if (!options.pairing || first === undefined || labels.includes(first) || labels.includes(second)) return { text };
  // Data sets that share one schema have an empty column of second texts.
  const isFilled = options.pairing === 'needed' || columns.rows.some(({ cells }) => cells[second]);
  return isFilled && `${text ?? first}` === `${first}` ? { text: [first], pair: [second] } : { text };
}

/** For prediction. The file need not have the label column, even if the settings name one. */
export function chooseTextColumns(columns: Columns, options: ColumnOptions): TextColumns {
  const { text: given, pair } = givenTexts(columns, options);
  if (given) return { text: given, pair };
  const isBarePair =
    options.pairing === 'needed' && options.pair === undefined && !columns.names && columns.width === 2;
  if (isBarePair) return { text: [0], pair: [1] };
  const isLabel = (name = ''): boolean => isNameOf('label', name, options) || isCompoundName('label', name);
  const labels = [...allColumns(columns).filter((at) => isLabel(columns.names?.[at])), byPrefix(columns, [])];
  const taken = [...labels, ...(pair ?? [])];
  const text = byName(columns, 'text', pair ?? []) ?? textByContent(columns, taken);
  checkOnlyText(columns, text, taken);
  return { text: [text], pair };
}

/** The columns whose names make them the levels of one hierarchy, if no other has a usual name for labels. */
function levelColumns(columns: Columns): number[] | undefined {
  const { names = [] } = columns;
  const levelOf = (column: number): number => levelNamed(names[column]) ?? 0;
  const found = allColumns(columns).filter(levelOf);
  const isRival = (name: string): boolean =>
    !levelNamed(name) && (isNameOf('label', name, {}) || isCompoundName('label', name));
  const isClear = new Set(found.map(levelOf)).size === found.length && !names.some(isRival);
  return isClear && found.length > 1 ? found.sort((a, b) => levelOf(a) - levelOf(b)) : undefined;
}

/** Settings come first, then the header's names, then what the columns hold. */
export function chooseColumns(
  columns: Columns,
  options: ColumnOptions & ReadingRule,
): TextColumns & { label: number[] } {
  const givenLabels =
    givenColumns(columns, 'label', options) ?? (options.byFirstRule ? undefined : levelColumns(columns));
  const { text: given, pair } = givenTexts(columns, options, givenLabels);
  if (givenLabels?.some((column) => given?.includes(column))) {
    throw new UserError(`${columns.path}: data.text and data.label are the same column; change one of them`);
  }
  const andPair = (taken: Taken): Taken => [...taken, ...(pair ?? [])];
  const named = given ?? [byName(columns, 'text', andPair(givenLabels ?? []))];
  const known = givenLabels ?? [byName(columns, 'label', andPair(named)) ?? byPrefix(columns, andPair(named))];
  const text = named.map((column) => column ?? textByContent(columns, andPair(known)));
  // Where only one other column is left, it has to hold the labels.
  const mayHaveRival = known[0] !== undefined || freeColumns(columns, andPair(text)).length > 1;
  if (!given && mayHaveRival && !options.byFirstRule) checkOnlyText(columns, text[0], andPair(known));
  if (!givenLabels && known[0] !== undefined && !options.byFirstRule) checkOnlyFlags(columns, known[0], andPair(text));
  const label = known.map((column) => column ?? labelByContent(columns, andPair(text)));
  if (text.includes(label[0]))
    throw new UserError(`${columns.path}: found no column of texts; add one beside the labels`);
  return { text, pair, label };
}
