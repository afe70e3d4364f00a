// One class is often spelled in several ways, by different people or programs.
import type { Reporter } from '../support/reporter.js';
import { compareCodeUnits, countLabels, type Labelled, labelledWith, labelsIn } from './labels.js';

const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\p{Cc}]/gu;
/** pandas writes whole numbers so in a column that has a gap. `1.10` is not `1.1`, since it may number a chapter. */
const WHOLE_FLOAT = /^(-?\d+)\.0+$/;
/** What pandas, spreadsheets and databases write for an empty cell. `none` and `NA` are real classes too often. */
const NO_LABEL = new Set(['', 'nan', '<na>', 'n/a', '#n/a', 'null', '\\n']);

function withoutNoise(label: string): string {
  return label.replace(/\s/g, ' ').replace(INVISIBLE, '').replace(/ +/g, ' ').trim().replace(WHOLE_FLOAT, '$1');
}

/** The same for labels that differ only in case, width or invisible characters, and for `1` and `1.0`. */
export function foldLabel(label: string): string {
  return withoutNoise(label.normalize('NFKC')).toLowerCase();
}

export function meansNoLabel(cell: string): boolean {
  return NO_LABEL.has(foldLabel(cell));
}

function respell<Row extends Labelled>(
  rows: Row[],
  spellings: Map<string, string>,
  path: string,
  reporter: Reporter,
): Row[] {
  if (spellings.size === 0) return rows;
  const show = (label: string): string =>
    JSON.stringify(label).replace(INVISIBLE, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
  const shown = [...spellings].slice(0, 5).map(([from, to]) => `${show(from)} as ${show(to)}`);
  reporter.info(
    `${path}: reading the label ${shown.join(', ')}${spellings.size > 5 ? ` and ${spellings.size - 5} more` : ''}; ` +
      'to keep them apart, set data.exactLabels to true',
  );
  return rows.map((row) => {
    if (!labelsIn(row).some((label) => spellings.has(label))) return row;
    const { labels: _, ...rest } = row;
    return { ...rest, ...labelledWith(labelsIn(row).map((label) => spellings.get(label) ?? label)) } as Row;
  });
}

/** Gives each class the spelling that it has in `known`, such as the labels of a model or of the training file. */
export function spellLike<Row extends Labelled>(rows: Row[], known: string[], path: string, reporter: Reporter): Row[] {
  if (known.length === 0) return rows;
  const exact = new Set(known);
  const byFold = new Map(known.toReversed().map((label) => [foldLabel(label), label]));
  const spellings = new Map<string, string>();
  for (const label of countLabels(rows).keys()) {
    const spelling = byFold.get(foldLabel(label));
    if (spelling !== undefined && !exact.has(label)) spellings.set(label, spelling);
  }
  return respell(rows, spellings, path, reporter);
}

/** Gives each class its commonest spelling, and one with no invisible character or `.0` if there is any. */
export function mergeSpellings<Row extends Labelled>(rows: Row[], path: string, reporter: Reporter): Row[] {
  const noise = (label: string): number => Number(label !== withoutNoise(label));
  const ranked = [...countLabels(rows)].sort(
    ([a, rowsOfA], [b, rowsOfB]) => noise(a) - noise(b) || rowsOfB - rowsOfA || compareCodeUnits(a, b),
  );
  const best = new Map(ranked.toReversed().map(([label]) => [foldLabel(label), label]));
  return best.size === ranked.length ? rows : spellLike(rows, [...best.values()], path, reporter);
}
