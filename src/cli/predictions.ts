// How a prediction is shown: as a line for people, as JSON, and as a row beside the input's own columns.

import type { PredictedTable } from '../api/predict.js';
import { likeliest, type Prediction, probabilityOf } from '../classifiers/prediction.js';
import { joinLabels } from '../data/labels.js';
import { keptNames } from '../data/output/names.js';
import { type OutputRow, type OutputRows, probabilityCell } from '../data/output/table.js';
import { printable } from '../support/printable.js';
import { percent } from '../support/units.js';
import { toJson } from './output.js';

/** Only with `--max-error` is there more than one reason to abstain, and so a place for it outside JSON. */
const isRouted = ({ unfamiliarity }: Prediction): boolean => unfamiliarity !== undefined;

/**
 * Labels with their probabilities, then the text or both of a pair, separated by tabs. A label that is not trusted is in `(…?)`. With no
 * `topK`, the labels of a multi-label model share a field, so that the text is always the third.
 */
export function formatPrediction(prediction: Prediction, topK?: number): string {
  const { text, pair, label: first, labels } = prediction;
  const shown = (label: string): string => `${percent(probabilityOf(prediction, label))}%`;
  const answered = labels ?? (first === null ? [] : [first]);
  const guesses =
    answered.length > 0 && topK === undefined
      ? [answered, answered.map(shown)].map(joinLabels)
      : likeliest(prediction, topK ?? 1).flatMap(([label]) => [
          (labels?.includes(label) ?? first !== null) ? label : `(${label}?)`,
          shown(label),
        ]);
  const why = isRouted(prediction) ? prediction.reason : undefined;
  return [...guesses, text, ...[pair, why].filter((field) => field !== undefined)].map(printable).join('\t');
}

export const isBlank = ({ text, pair = '' }: Prediction): boolean => (text + pair).trim() === '';

export function predictionJson(prediction: Prediction, topK?: number): string {
  if (topK === undefined) return toJson(prediction);
  return toJson({ ...prediction, probabilities: Object.fromEntries(likeliest(prediction, topK)) });
}

/** Each row as `--json` prints it, after the input's own keys. */
export async function* jsonLines(table: PredictedTable, topK?: number): AsyncGenerator<string> {
  const { names, textColumn, pairColumn } = table;
  let keys: string[] | undefined;
  const isShownAsText = (column: number): boolean =>
    (column === textColumn && ['', 'text'].includes(names[column])) ||
    (column === pairColumn && ['', 'pair'].includes(names[column]));
  const kept = [...names.keys()].filter((column) => !isShownAsText(column));
  for await (const rows of table.batches) {
    let lines = '';
    for (const { values, prediction } of rows) {
      keys ??= keptNames(table, Object.keys(prediction)).map((name) => JSON.stringify(name));
      let members = '';
      for (const column of kept) {
        const value = values[column];
        if (value === undefined) continue;
        members += `${keys[column]}:${typeof value === 'string' ? JSON.stringify(value) : value.json},`;
      }
      lines += `{${printable(members)}${predictionJson(prediction, topK).slice(1)}\n`;
    }
    yield lines;
  }
}

function predictionCells(prediction: Prediction, topK: number | undefined): OutputRow {
  const guesses = likeliest(prediction, topK ?? 1);
  const { label, labels = label === null ? [] : [label] } = prediction;
  // One number, to sort rows by: that of the least sure label.
  const cells: OutputRow =
    labels.length > 0
      ? [joinLabels(labels), probabilityCell(Math.min(...labels.map((one) => probabilityOf(prediction, one))))]
      : ['', probabilityCell(guesses[0][1])];
  if (topK !== undefined) for (const [label, probability] of guesses) cells.push(label, probabilityCell(probability));
  if (isRouted(prediction)) cells.push(prediction.reason, probabilityCell(prediction.unfamiliarity as number));
  return cells;
}

/** A header, then each row with its prediction at the right. A row with no text gets none. */
export async function* tableRows(table: PredictedTable, topK?: number): OutputRows {
  const headerFor = (guesses: number, hasReasons = false): string[] => {
    const ranks = Array.from({ length: guesses }, (_, at) => [`label_${at + 1}`, `probability_${at + 1}`]);
    const added = ['prediction', 'probability', ...ranks.flat(), ...(hasReasons ? ['reason', 'unfamiliarity'] : [])];
    return [...keptNames(table, added), ...added];
  };
  let header: string[] | undefined;
  for await (const rows of table.batches) {
    const batch: OutputRow[] = [];
    if (!header) {
      const [{ prediction }] = rows;
      header = headerFor(Math.min(topK ?? 0, Object.keys(prediction.probabilities).length), isRouted(prediction));
      batch.push(header);
    }
    for (const { values, prediction } of rows) {
      const row: OutputRow = table.names.map((_, column) => values[column]);
      if (!isBlank(prediction)) row.push(...predictionCells(prediction, topK));
      while (row.length < header.length) row.push(undefined);
      batch.push(row);
    }
    yield batch;
  }
  if (!header) yield [headerFor(0)];
}
