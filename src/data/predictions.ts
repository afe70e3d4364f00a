// A file of another tool's predictions: finding its answers, and the row that each of them is for.
import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';
import { checkWidth, describeColumns, describeTexts } from './cells.js';
import { freeTextWords } from './column-content.js';
import { type ColumnSettings, foldName, isNameOf, isRowNumberName } from './column-names.js';
import { type Columns, describeColumn, type TextColumns, textColumnsIn } from './columns.js';
import { countBy, placeOf, type SheetRow } from './formats/sheet.js';
import type { Table } from './header.js';
import { answerReader } from './label-cells.js';
import { hasLabelSets, type Labelled, labelledWith, labelsIn } from './labels.js';
import { levelSeparatorOf, withoutAncestors } from './levels.js';
import { listSome } from './list-some.js';
import { isPair, joinParts, partsOf } from './pairs.js';
import type { DataSettings } from './settings.js';
import { foldLabel, spellLike } from './spellings.js';
import { labelsOf } from './split.js';
import { type Row, readCells } from './table.js';
import { wholeKeyOf } from './text-keys.js';

/** The rows that the predictions are for. */
export interface Predicted {
  rows: Row[];
  settings: Pick<DataSettings, 'labelSeparator' | 'levelSeparator' | 'exactLabels'>;
  /** The columns that made their texts, in case several were joined. */
  columns?: ColumnSettings;
  /** The table that has just these rows, in this order. A string says why the order of the rows is no guide. */
  source: Pick<Columns, 'path' | 'names' | 'rows'> | string;
}

const PREDICTION_NAMES =
  `prediction predictions predicted predict pred preds y_pred pred_label pred_labels predict_label
  predicted_label predicted_labels predicted_class 预测 预测值 预测结果 预测标签 预测类别`.split(/\s+/);

const hasLetters = (cell: string | null | undefined): boolean => /\p{L}/u.test(cell ?? '');
const allColumns = ({ width }: Table): number[] => [...Array(width).keys()];

/** The column that its name marks. Our JSON Lines have `label` or `labels` beside `probabilities`. */
function namedColumn({ names = [] }: Table): number | undefined {
  const folded = names.map(foldName);
  const ours = folded.includes('probabilities') && !folded.includes('prediction') ? ['labels', 'label'] : [];
  const found = [PREDICTION_NAMES.slice(0, 1), PREDICTION_NAMES, ...ours.map((name) => [name])]
    .map((some) => [...folded.keys()].filter((column) => some.includes(folded[column])))
    .find(({ length }) => length > 0);
  return found?.length === 1 ? found[0] : undefined;
}

function textIn({ cells }: SheetRow, { text, pair }: TextColumns): string {
  const join = (columns: number[]): string => columns.flatMap((column) => cells[column] || []).join(' ');
  return joinParts((pair ? [text, pair] : [text]).map(join));
}

/** Among the `free` columns, those that give most of the rows' texts, if any give one. */
function findTexts(table: Table, free: number[], { rows, columns = {} }: Predicted): TextColumns | undefined {
  const keysOf = (texts: string[]): Set<number> => new Set(texts.filter(hasLetters).map(wholeKeyOf));
  const texts = rows.map(({ text }) => text);
  const countFound = (reading: TextColumns, wanted: Set<number>): number =>
    [...keysOf(table.rows.map((row) => textIn(row, reading)))].filter((key) => wanted.has(key)).length;
  const joined = [columns.text, columns.pair]
    .filter((names) => Array.isArray(names))
    .map((names) => names.map((name) => table.names?.indexOf(`${name}`) ?? -1));
  const [wholes, parts] = [keysOf(texts), keysOf(texts.flatMap(partsOf))];
  const ofParts = [...free.map((column) => [column]), ...joined].filter((text) => countFound({ text }, parts) > 0);
  const readings: TextColumns[] = ofParts.flatMap((text) =>
    isPair(texts[0]) ? ofParts.filter((pair) => pair !== text).map((pair) => ({ text, pair })) : [{ text }],
  );
  const counts = readings.map((reading) => countFound(reading, wholes));
  return readings[counts.indexOf(Math.max(1, ...counts))];
}

/** For each row, the indices of the table's rows with its text: as it is or, failing that, but for spaces and punctuation. */
function matchByText(table: Table, columns: TextColumns, rows: Row[]): number[][] {
  const texts = table.rows.map((row) => textIn(row, columns));
  if (texts.length === rows.length && rows.every(({ text }, at) => text === texts[at]))
    return rows.map((_, at) => [at]);
  const places = new Map<string | number, number[]>();
  for (const [at, text] of texts.entries()) {
    for (const key of [text, wholeKeyOf(text)]) if (!places.get(key)?.push(at)) places.set(key, [at]);
  }
  return rows.map(({ text }) => places.get(text) ?? places.get(wholeKeyOf(text)) ?? []);
}

/** Refuses to match by order unless nothing speaks against it. `others` are the columns that hold no predictions. */
function checkOrder(table: Table, others: number[], { rows, source }: Predicted): void {
  function refuse(why: string): never {
    throw new UserError(
      `${table.path} has no texts, and cannot be matched by order: ${why}. Add a column with the texts.`,
    );
  }
  if (typeof source === 'string') refuse(source);
  if (table.rows.length !== rows.length) {
    refuse(`it has ${formatCount(table.rows.length)} predictions, and ${source.path} ${formatCount(rows.length)} rows`);
  }
  for (const column of others) {
    const name = table.names?.[column] ?? '';
    const cells = table.rows.map((row) => foldLabel(row.cells[column] ?? ''));
    // fastText writes a probability where a text would stand.
    const shared = name && !isNameOf('text', name, {}) ? (source.names?.indexOf(name) ?? -1) : -1;
    if (shared >= 0) {
      const odd = cells.findIndex((cell, at) => cell !== foldLabel(source.rows[at].cells[shared] ?? ''));
      if (odd >= 0) refuse(`at line ${table.rows[odd].line}, its column "${name}" differs from that of ${source.path}`);
    } else if ((isRowNumberName(name) || /(^|_)(id|idx)$/i.test(name)) && cells.every((cell) => /^\d+$/.test(cell))) {
      const isRising = cells.every((cell, at) => at === 0 || Number(cell) > Number(cells[at - 1]));
      if (!isRising) refuse(`the numbers in its column ${describeColumn(table, column)} are out of order`);
    }
  }
}

/** Answers that were shuffled are right as often as chance has it, within three standard errors. */
function isAsChance(answers: (Labelled | undefined)[], rows: Row[]): boolean {
  const counts = countBy(rows, ({ label }) => label);
  const chance = answers.reduce((sum, one) => sum + (counts.get(one?.label ?? '') ?? 0), 0) / rows.length;
  const right = rows.filter(({ label }, at) => answers[at]?.label === label).length;
  return right <= chance + 3 * Math.sqrt(chance * (1 - chance / rows.length));
}

/** The answer for each of the rows, or undefined where the file has no line for it. An empty cell gives no label. */
export async function readPredictions(
  path: string,
  predicted: Predicted,
  reporter: Reporter,
): Promise<(Labelled | undefined)[]> {
  const { rows, settings } = predicted;
  const [classes, isMultiLabel] = [labelsOf(rows), hasLabelSets(rows)];
  const table = await readCells(path, { label: PREDICTION_NAMES, pairing: 'allowed' }, reporter);
  if (table.rows.length === 0) throw new UserError(`${table.path}: holds no predictions`);
  const known = new Set(classes.map(foldLabel));
  const isKnown = (answer: Labelled): boolean => labelsIn(answer).some((label) => known.has(foldLabel(label)));
  const answersIn = (column: number): Labelled[] => {
    const read = answerReader(table, column, settings, isMultiLabel ? '|' : '');
    return table.rows.map((row) => read(row) ?? labelledWith([]));
  };
  const holdsClasses = (column: number): boolean => {
    try {
      const given = answersIn(column).filter(({ label }) => label);
      return 2 * given.filter(isKnown).length > given.length;
    } catch (error) {
      if (error instanceof UserError) return false;
      throw error;
    }
  };

  const named = namedColumn(table);
  const ofClasses = allColumns(table).filter((column) => column === named || holdsClasses(column));
  const choices = named === undefined ? ofClasses : [named];
  if (choices.length === 0 || !answersIn(choices[0]).some(isKnown)) {
    throw new UserError(
      `${table.path}: found no column of predictions with the rows' classes (${listSome(classes)}); spell them so, in a column named "prediction"`,
    );
  }
  const free = allColumns(table).filter((column) => !ofClasses.includes(column));
  const texts = findTexts(table, free, predicted);
  const isText = (column: number): boolean =>
    freeTextWords(table.rows, column) > 0 ||
    (isNameOf('text', table.names?.[column] ?? '', {}) && table.rows.some(({ cells }) => hasLetters(cells[column])));
  if (!texts && free.some(isText)) {
    throw new UserError(
      `${table.path}: its texts, in ${describeColumns(table, free.filter(isText))}, are not those of the rows to ` +
        `compare on, such as ${listSome([rows[0].text])}; predict those rows, or give its own with --data FILE`,
    );
  }
  // A header of unknown names is told from a row only by being one too many, and by naming no class.
  const hasStrangeTop = !texts && !table.names && choices.every((column) => !isKnown(answersIn(column)[0]));
  if (hasStrangeTop && table.rows.length === rows.length + 1) table.rows.shift();
  else if (
    hasStrangeTop &&
    !table.rows.slice(1).some(({ cells }) => cells[choices[0]] === table.rows[0].cells[choices[0]])
  ) {
    throw new UserError(
      `${placeOf(table.path, table.rows[0])}: cannot tell whether this is a header; put one named "prediction" above the answers`,
    );
  }
  const lastUsed = Math.max(...choices, ...(texts ? textColumnsIn(texts) : []));
  for (const row of table.rows) checkWidth(table, row, lastUsed);

  const places = texts ? matchByText(table, texts, rows) : rows.map((_, at) => [at]);
  const read = choices.map((column) => {
    const paths = withoutAncestors(answersIn(column), levelSeparatorOf(settings));
    const answers = settings.exactLabels ? paths : spellLike(paths, classes, table.path, reporter);
    const isTruth = rows.every(({ label }, at) => places[at].every((place) => answers[place]?.label === label));
    return { column, answers, isTruth };
  });
  if (!texts)
    checkOrder(
      table,
      allColumns(table).filter((column) => !choices.includes(column)),
      predicted,
    );
  // Such files often have the true labels beside the predicted ones.
  const [found, rival] = read.length > 1 ? read.filter(({ isTruth }) => !isTruth) : read;
  if (!found || rival) {
    throw new UserError(
      `${table.path}: cannot tell which of ${choices.map((column) => describeColumn(table, column)).join(', ')} holds the predictions; name that column "prediction"`,
    );
  }
  const { column, answers, isTruth } = found;
  const matched = places.map((own, at) => {
    const other = own.find((place) => answers[place].label !== answers[own[0]].label);
    if (other === undefined) return answers[own[0]];
    throw new UserError(
      `${placeOf(table.path, table.rows[other])}: ${listSome([rows[at].text])} has another prediction at line ${table.rows[own[0]].line}; keep one`,
    );
  });

  const how = texts ? `matched by ${describeTexts(table, texts)}` : 'matched by order';
  reporter.info(`${table.path}: ${table.rows.length} predictions from column ${describeColumn(table, column)}, ${how}`);
  const empty = isMultiLabel ? 0 : matched.filter((answer) => answer?.label === '').length;
  if (empty > 0) reporter.warn(`${table.path}: empty predictions, which count as wrong: ${formatCount(empty)}`);
  if (isTruth && named === undefined) {
    reporter.warn(
      `${table.path}: every prediction is right. If these are the true labels, put --data before the file.`,
    );
  }
  if (!texts && isAsChance(matched, rows)) {
    reporter.warn(
      `${table.path}: its predictions are no better than chance. If its order differs, add a column with the texts.`,
    );
  }
  return matched;
}
