// The tables for programs and spreadsheets: one value a cell, unrounded, with scores from 0 to 1.
import { stringify } from 'csv-stringify/sync';
import { countLeftOut } from '../data/known-texts.js';
import type { Metric } from '../tasks/evaluation/outcomes.js';
import type { ExperimentReport, RunReport, Spread, VariantResult } from './content.js';
import { capitalised } from './format.js';
import { metricsOfRows } from './groups.js';
import { averagesOf } from './tables.js';
import type { VectorExperimentResult } from './vectors.js';

function toCsv(columns: string[], rows: unknown[][]): string {
  return stringify([columns, ...rows], {
    bom: true, // Without it, Excel reads the file in the system's code page.
    record_delimiter: 'windows',
    cast: {
      // Only texts are guarded: a negative number starts like a formula too.
      string: (value) => ({ value, quoted: true, escape_formulas: true }),
      boolean: (value) => (value ? 'TRUE' : 'FALSE'),
    },
  });
}

type Column = [name: string, value: (result: VariantResult) => unknown];

const field = (key: keyof VariantResult): Column => [key, (result) => result[key]];

const spreadColumns = (name: string, of: (result: VariantResult) => Spread | undefined): Column[] => [
  [name, (result) => of(result)?.mean],
  [`${name}Sd`, (result) => of(result)?.sd],
  [`${name}Low`, (result) => of(result)?.interval[0]],
  [`${name}High`, (result) => of(result)?.interval[1]],
];

export function experimentCsv({ results, metric, unfinished }: ExperimentReport): string {
  const keys = [...new Set(results.flatMap(({ settings }) => Object.keys(settings)))];
  const metrics = [...new Set<Metric>([metricsOfRows(results, metric).leadMetric, 'accuracy', 'macroF1'])];
  const meanColumns = (name: string, of: (result: VariantResult) => Record<Metric, number> | undefined): Column[] =>
    metrics.map((key) => [name + capitalised(key), (result) => of(result)?.[key]]);
  const scoreColumns = (
    name: string,
    of: (result: VariantResult) => Record<Metric, Spread> | null | undefined,
  ): Column[] =>
    metrics.flatMap((key) => spreadColumns(name ? name + capitalised(key) : key, (result) => of(result)?.[key]));
  const depth = results.reduce((most, { levels = [] }) => Math.max(most, levels.length), 0);
  /** A column that no result fills is left out. */
  const optional = (...columns: Column[]): Column[] =>
    columns.filter(([, value]) => results.some((result) => value(result) !== undefined));
  const columns: Column[] = [
    ...(['group', 'name', 'runs', 'split', 'isWinner', 'isBaseline'] as const).map(field),
    ...scoreColumns('', (result) => result),
    ...Array.from({ length: depth }, (_, at) => scoreColumns(`level${at + 1}`, ({ levels }) => levels?.[at])).flat(),
    ...optional(
      ...meanColumns('network', ({ parts }) => parts?.network),
      ...meanColumns('svm', ({ parts }) => parts?.svm),
      ['leftOut', ({ leftOut }) => leftOut && countLeftOut(leftOut)],
      ...meanColumns('allRows', ({ allRows }) => allRows),
    ),
    ...scoreColumns('dev', ({ dev }) => dev),
    ['devLoss', ({ dev }) => dev?.loss],
    ['metric', () => metric],
    ['difference', ({ versusBaseline }) => versusBaseline?.mean],
    ['differenceLow', ({ versusBaseline }) => versusBaseline?.interval[0]],
    ['differenceHigh', ({ versusBaseline }) => versusBaseline?.interval[1]],
    ['p', ({ versusBaseline }) => versusBaseline?.p],
    ['adjustedP', ({ versusBaseline }) => versusBaseline?.adjustedP],
    ...optional(field('weights')),
    field('seconds'),
    ...keys.map((key): Column => [key, ({ settings }) => settings[key]]),
  ];
  const names = columns.map(([name]) => name);
  const scored = results.map((result) => columns.map(([, value]) => value(result)));
  const unscored = unfinished.map(({ name }) => names.map((column) => ({ name, runs: 0 })[column] ?? null));
  return toCsv(names, [...scored, ...unscored]);
}

export function runCsv({ outcome }: RunReport): string {
  const columns = ['kind', 'label', 'split', 'rows', 'precision', 'recall', 'f1', 'accuracy'];
  if ('missing' in outcome) return toCsv(columns, []);
  const { split, scores } = outcome;
  const classes = scores.labels.map((label) => {
    const { support, precision, recall, f1 } = scores.perClass[label];
    return ['class', label, split, support, ...[precision, recall, f1].map((one) => (support > 0 ? one : null)), null];
  });
  const overall = averagesOf(scores).map(([kind, ...means]) => [
    kind,
    null,
    split,
    scores.rows,
    ...means,
    scores.accuracy,
  ]);
  const levels = (scores.levels ?? []).map((own, at) => [`level${at + 1}`, own] as const);
  const parts = [...levels, ...Object.entries(scores.parts ?? {})].map(([kind, own]) => {
    return [kind, null, split, own.rows, own.macroPrecision, own.macroRecall, own.macroF1, own.accuracy];
  });
  const { allRows: all } = scores;
  const withLeftOut = all ? [['allRows', null, split, all.rows, null, null, all.macroF1, all.accuracy]] : [];
  return toCsv(columns, [...classes, ...overall, ...parts, ...withLeftOut]);
}

/** A line for each score of each row. */
export function vectorCsv({ results }: VectorExperimentResult): string {
  const keys = ['benchmark', 'name', 'mean', 'sd', 'difference', 'coverage'] as const;
  const lines = results.flatMap(({ name, runs, seconds, measures }) =>
    measures.map((measure) => [name, runs, ...keys.map((key) => measure[key]), seconds]),
  );
  return toCsv(['variant', 'runs', ...keys.map((key) => (key === 'name' ? 'measure' : key)), 'seconds'], lines);
}
