// The tables that people read, apart from how the page, Markdown and LaTeX write them.

import { listSome } from '../data/dataset.js';
import { countLeftOut } from '../data/known-texts.js';
import { type Metric, mean } from '../tasks/evaluation/comparison.js';
import type { Scores } from '../tasks/evaluation/metrics.js';
import { taskOfScores } from '../tasks/registry.js';
import { CLASS_SCORES, type ExperimentReport, type RunReport, type Scored, type VariantResult } from './content.js';
import {
  capitalised,
  counted,
  interval,
  leftOutNote,
  METRIC_NAMES,
  meanAndSd,
  PART_NAMES,
  percent,
  pValue,
  seconds,
  signed,
  whole,
} from './format.js';
import { type Group, groupsOf, leading, type Variant } from './groups.js';

export type Cell = string | { strong: string };

export interface Table {
  columns: string[];
  /** How many of the first columns hold text. The others hold numbers. */
  textColumns: number;
  rows: Cell[][];
  /** Rows that sum up the others. */
  footer?: Cell[][];
}

export interface Section {
  heading: string | null;
  caption: string;
  table?: Table;
}

export const textOf = (cell: Cell): string => (typeof cell === 'string' ? cell : cell.strong);

export const SIGNIFICANCE = 0.05;
const MAX_CLASS_ROWS = 60;
const NO_SCORE = ['', '', 'no score'];
const TEST_NAMES = {
  mcnemar: "McNemar's exact test",
  permutation: 'a paired permutation test',
  bootstrap: 'a bootstrap over rows and seeds',
};

export type Column<Row> = [heading: string, cell: (row: Row) => Cell];

/** A table whose first column names each row. A column that is `false` is left out. */
export function tableOf<Row>(rows: Row[], given: (Column<Row> | false)[]): Table {
  const columns = given.filter((column) => column !== false);
  const cells = rows.map((row) => columns.map(([, cell]) => cell(row)));
  return { columns: columns.map(([heading]) => heading), textColumns: 1, rows: cells };
}

export function variantTable({ variants, metric, leadMetric, split }: Group<VariantResult>, shown = variants): Table {
  const depth = variants.reduce((most, { levels = [] }) => Math.max(most, levels.length), 1);
  const hasDev = split === 'test' && variants.some(({ dev }) => dev);
  const hasBaseline = variants.some(({ versusBaseline }) => versusBaseline);
  const marked = (text: string, { isWinner }: VariantResult): Cell => (isWinner ? { strong: text } : text);
  const spread = (key: Metric, one: VariantResult): Cell =>
    split === 'dev' && key === metric ? marked(meanAndSd(one[key]), one) : meanAndSd(one[key]);
  return tableOf(shown, [
    ['Variant', ({ name }) => name],
    ['Runs', ({ runs }) => whole(runs)],
    hasDev && ['Dev', (one) => (one.dev ? marked(percent(one.dev[metric].mean), one) : '')],
    [`${capitalised(split)} ${METRIC_NAMES[leadMetric]}`, (one) => spread(leadMetric, one)],
    ['95% CI', (one) => interval(one[leadMetric].interval)],
    ['Macro-F1', (one) => spread('macroF1', one)],
    leadMetric !== 'accuracy' && ['All labels right', ({ accuracy }) => percent(accuracy.mean)],
    ...Array.from(
      { length: depth - 1 },
      (_, at): Column<VariantResult> => [
        `Level ${at + 1}`,
        ({ levels }) => (levels?.[at] ? meanAndSd(levels[at][metric]) : ''),
      ],
    ),
    ...(variants.some(({ parts }) => parts) ? PART_NAMES : []).map(
      ([part, name]): Column<VariantResult> => [
        capitalised(name),
        ({ parts }) => (parts ? percent(parts[part][metric]) : ''),
      ],
    ),
    variants.some(({ allRows }) => allRows) && [
      'All rows',
      (one) => percent(one.allRows?.[metric] ?? one[metric].mean),
    ],
    hasBaseline && [
      'Δ',
      (one) => (one.isBaseline ? 'baseline' : one.versusBaseline ? signed(one.versusBaseline.mean) : ''),
    ],
    hasBaseline && ['Adj. p', (one) => (one.versusBaseline ? pValue(one.versusBaseline.adjustedP) : '')],
    variants.some(({ weights }) => weights !== undefined) && [
      'Weights',
      ({ weights }) => (weights === undefined ? '' : whole(weights)),
    ],
    ['Seconds', (one) => seconds(one.seconds)],
  ]);
}

export function unscoredNote({ variants, split }: Group<VariantResult>): string | false {
  const unscored = [...new Set(variants.flatMap((variant) => variant.unscored ?? []))];
  return unscored.length > 0 && `No score covers ${listSome(unscored)}, for want of ${split} rows.`;
}

export function variantCaption(group: Group): string {
  const { variants, metric, leadMetric, split } = group;
  const name = METRIC_NAMES[metric];
  const devScore = ({ dev }: Variant): number => dev?.[metric].mean ?? 0;
  const winner = variants.find(({ isWinner }) => isWinner);
  const isOutdone = winner && variants.some((variant) => devScore(variant) > devScore(winner) + 1e-9);
  const tests = [...new Set(variants.flatMap(({ versusBaseline }) => versusBaseline?.test ?? []))];
  const leftOut = variants.reduce((most, { leftOut: own }) => Math.max(most, own ? countLeftOut(own) : 0), 0);
  const parts = [
    `Scores on the ${split} rows, in percent${variants.some(({ runs }) => runs > 1) ? ': mean ± sd over the runs' : ''}, with a bootstrap interval of the ${METRIC_NAMES[leadMetric]}.`,
    variants.some(({ levels }) => levels) &&
      `The scores are of whole paths. A level's column is the ${name} with every label cut to that level.`,
    unscoredNote(group),
    variants.some((variant) => variant.parts) && `A blend also has the ${name} of each of its parts alone.`,
    leftOut > 0 &&
      `Rows whose texts training has seen, or nearly, are left out: up to ${whole(Math.ceil(leftOut))} in a run. "All rows" is the ${name} with them.`,
    variants.some(({ splitRule }) => splitRule === 1) &&
      'These runs used split rule 1, under which copies of training texts count.',
    winner &&
      `Bold marks the best mean dev ${name}${isOutdone ? ' among the variants with all their runs' : ''}; dev loss breaks a tie.`,
    tests.length > 0 &&
      `Δ is the difference in ${name} from the baseline, in points; its p is from ${tests.map((test) => TEST_NAMES[test]).join(' or, for other variants, ')}, adjusted by Holm's method.`,
    variants.some(({ isBaseline }) => isBaseline) &&
      variants.some(({ isBaseline, versusBaseline }) => !isBaseline && !versusBaseline) &&
      'A variant with no Δ was scored on other rows than the baseline.',
  ];
  return parts.filter(Boolean).join(' ');
}

/** Each class's scores, for as many of the leading variants as a page can hold. */
export function classMeansSections(group: Group): Required<Section>[] {
  const most = group.variants.reduce((count, { details }) => Math.max(count, details.classes?.length ?? 0), 0);
  if (most === 0 || most + 2 > MAX_CLASS_ROWS) return [];
  const { shown, note } = leading(group, Math.floor(MAX_CLASS_ROWS / (most + 2)));
  const rows = shown.flatMap(({ name, unscored = [], details: { classes = [], weighted } }): Cell[][] => [
    ...classes.map((one) => [name, one.label, ...CLASS_SCORES.map((key) => percent(one[key]))]),
    ...unscored.map((label) => [name, label, ...NO_SCORE]),
    [name, 'Macro mean', ...CLASS_SCORES.map((key) => percent(mean(classes.map((one) => one[key]))))],
    ...(weighted ? [[name, 'Weighted mean', ...CLASS_SCORES.map((key) => percent(weighted[key]))]] : []),
  ]);
  const heading = group.name === null ? 'By class' : `${group.name}, by class`;
  const caption = `Scores on the ${group.split} rows, in percent: means over the runs. ${note}`.trim();
  const table = { columns: ['Variant', 'Class', 'Precision', 'Recall', 'F1'], textColumns: 2, rows };
  return [{ heading, caption, table }];
}

export function unfinishedTable(unfinished: ExperimentReport['unfinished']): Table {
  const rows = unfinished.map(({ name, error }) => [name, error?.split('\n')[0] ?? 'Not run to an end']);
  return { columns: ['Run', 'Reason'], textColumns: 2, rows };
}

export const unfinishedCaption = (count: number): string =>
  `${counted(count, 'run has', 'runs have')} no result, so the scores leave ${count === 1 ? 'it' : 'them'} out.`;

export const NOT_RUN_CAPTION = 'These variants need files that were not there.';

export function notRunTable(notRun: NonNullable<ExperimentReport['notRun']>): Table {
  return { columns: ['Variant', 'Needs'], textColumns: 2, rows: notRun.map(({ name, missing }) => [name, missing]) };
}

/** These go into papers, so they leave out why a run failed, which names local paths. */
export function experimentSections(report: ExperimentReport): Section[] {
  const { unfinished, notRun } = report;
  const sections = groupsOf(report).flatMap((group): Section[] => [
    { heading: group.name, caption: variantCaption(group), table: variantTable(group) },
    ...classMeansSections(group),
  ]);
  if (notRun) sections.push({ heading: 'Not run', caption: NOT_RUN_CAPTION, table: notRunTable(notRun) });
  if (unfinished.length === 0) return sections;
  const caption = unfinishedCaption(unfinished.length);
  const table = { columns: ['Run'], textColumns: 1, rows: unfinished.map(({ name }) => [name]) };
  return [...sections, { heading: 'Unfinished runs', caption, table }];
}

/** Each kind of mean over the classes, with its precision, recall and F1. With one label a text, micro is accuracy. */
export function averagesOf(scores: Scores): [kind: string, ...means: number[]][] {
  const kinds = (['micro', 'macro', 'weighted'] as const).slice(scores.thresholds ? 0 : 1);
  return kinds.map((kind) => [kind, scores[`${kind}Precision`], scores[`${kind}Recall`], scores[`${kind}F1`]]);
}

export function classTable(scores: Scores, labels = scores.labels): Table {
  const row = (name: Cell, rows: number, ...shares: number[]): Cell[] => [name, whole(rows), ...shares.map(percent)];
  const single = (name: Cell, rows: number, share: number): Cell[] => [name, whole(rows), '', '', percent(share)];
  const rows = labels.map((label) => {
    const { support, precision, recall, f1 } = scores.perClass[label];
    return support === 0 ? [label, '0', ...NO_SCORE] : row(label, support, precision, recall, f1);
  });
  const footer = [
    ...averagesOf(scores).map(([kind, ...means]) =>
      row({ strong: `${capitalised(kind)} mean` }, scores.rows, ...means),
    ),
    single({ strong: scores.thresholds ? 'All labels right' : 'Accuracy' }, scores.rows, scores.accuracy),
  ];
  for (const [at, own] of (scores.levels ?? []).slice(0, -1).entries()) {
    footer.push(row(`Macro mean, level ${at + 1}`, own.rows, own.macroPrecision, own.macroRecall, own.macroF1));
    footer.push(single(`${capitalised(taskOfScores(scores).metric)}, level ${at + 1}`, own.rows, own.microF1));
  }
  for (const [part, name] of PART_NAMES) {
    const own = scores.parts?.[part];
    if (!own) continue;
    footer.push(row(`Macro mean, ${name}`, own.rows, own.macroPrecision, own.macroRecall, own.macroF1));
    footer.push(single(`${capitalised(taskOfScores(own).metric)}, ${name}`, own.rows, own.microF1));
  }
  return { columns: ['Class', 'Rows', 'Precision', 'Recall', 'F1'], textColumns: 1, rows, footer };
}

export const classCaption = ({ split, scores }: Scored): string =>
  `Scores on the ${split} rows, in percent. The 95% intervals are ${interval(scores.microF1Interval)} for ` +
  `${taskOfScores(scores).metric} and ${interval(scores.macroF1Interval)} for macro-F1.` +
  ` ${leftOutNote(scores) ?? ''}`.trimEnd();

export function runSections({ outcome }: RunReport): Section[] {
  if ('missing' in outcome) return [{ heading: null, caption: `No scores: ${outcome.missing.replaceAll('\n', ' ')}` }];
  return [{ heading: null, caption: classCaption(outcome), table: classTable(outcome.scores) }];
}
