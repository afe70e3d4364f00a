import stringWidth from 'string-width';
import { interval, leftOutNote, PART_NAMES } from '../reports/format.js';
import { printable } from '../support/printable.js';
import { formatCount, percent } from '../support/units.js';
import { type Interval, type RoutedScores, type Scores, unscoredClasses } from '../tasks/evaluation/metrics.js';
import { taskOfScores } from '../tasks/registry.js';
import { formatTable, truncate } from './table.js';

const MAX_LABEL_WIDTH = 40;
const MAX_CONFUSIONS = 20;
const MAX_UNSCORED_NAMED = 20;
const SHOWN_COVERAGES = [0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 1];

/** Whether a class that no row has was given to some row. */
function isAnswered(scores: Scores, label: string): boolean {
  const at = scores.labels.indexOf(label);
  return scores.thresholds ? scores.confusion[at][1] > 0 : scores.confusion.some((row) => row[at] > 0);
}

/** What a line of scores does not cover. */
function notesOn(scores: Scores): string[] {
  const unscored = unscoredClasses(scores);
  const named = unscored.slice(0, MAX_UNSCORED_NAMED).map((label) => truncate(printable(label), MAX_LABEL_WIDTH));
  const more = unscored.length > named.length ? ` and ${formatCount(unscored.length - named.length)} more` : '';
  const ofClasses = unscored.length > 0 ? [`No score, for want of rows: ${named.join(', ')}${more}.`] : [];
  const answered = unscored.filter((label) => isAnswered(scores, label)).length;
  if (answered > 0) {
    const own = Object.values(scores.perClass).filter(({ support }) => support > 0);
    const mean = own.reduce((sum, { f1 }) => sum + f1, 0) / own.length;
    ofClasses.push(
      `The model answered with ${answered} of those, which macro-F1 counts as 0. Over the classes with rows, it is ${percent(mean)}%.`,
    );
  }
  const ofFit = scores.onTrainingRows
    ? ['These are the training rows: the figures show the fit, and flatter the model.']
    : [];
  const ofFolds = scores.isCrossValidated
    ? ['Each row was answered by a model fitted without it. The saved model has learnt from them all.']
    : [];
  return [...ofFit, ...ofFolds, ...ofClasses, leftOutNote(scores) ?? []].flat();
}

/** One line for each named set of rows, such as dev and test. Under it are a hierarchy's levels, a blend's parts, and what it leaves out. */
export function formatHeadlines(sets: [name: string, scores: Scores][]): string {
  const withInterval = (value: number, ends: Interval): string => `${percent(value)} (${interval(ends)})`;
  const metric = sets.map(([, scores]) => taskOfScores(scores).metric).find((name) => name !== 'accuracy');
  // Where another score comes first, the accuracy gets a column of its own.
  const headings = metric ? [metric, 'macro-F1', 'all labels right'] : ['accuracy', 'macro-F1'];
  const cellsOf = (name: string, scores: Scores): string[] => [
    scores.isCrossValidated ? 'cross-validated' : name,
    formatCount(scores.rows),
    withInterval(scores.microF1, scores.microF1Interval),
    withInterval(scores.macroF1, scores.macroF1Interval),
    ...(metric ? [withInterval(scores.accuracy, scores.accuracyInterval)] : []),
  ];
  const blocks = sets.map(([name, scores]) => {
    const { parts } = scores;
    const ofParts = parts ? PART_NAMES.map(([part, own]) => cellsOf(`  ${own}`, parts[part])) : [];
    // The last level is the line above them.
    const ofLevels = (scores.levels ?? []).slice(0, -1).map((level, at) => cellsOf(`  level ${at + 1}`, level));
    return { rows: [cellsOf(name, scores), ...ofLevels, ...ofParts], notes: notesOn(scores) };
  });
  const header = ['', 'rows', ...headings.map((heading) => `${heading} % (95% CI)`)];
  const [top, ...lines] = formatTable([header, ...blocks.flatMap(({ rows }) => rows)]).split('\n');
  const body = blocks.flatMap(({ rows, notes }) => [
    ...lines.splice(0, rows.length),
    ...notes.map((note) => `  ${note}`),
  ]);
  return [top, ...body].join('\n');
}

function formatCoverage({ errorByCoverage = [] }: Scores): string[] {
  const points = new Set(SHOWN_COVERAGES.map((least) => errorByCoverage.find(({ coverage }) => coverage >= least)));
  const shown = [...points].filter((point) => point !== undefined);
  if (shown.length < 2) return [];
  const table = formatTable([
    ['answered %', ...shown.map(({ coverage }) => percent(coverage))],
    ['wrong %', ...shown.map(({ error }) => percent(error))],
  ]);
  return [`Error against coverage, the surest rows first\n${table}`];
}

function formatRouted(routed: RoutedScores): string {
  const { maxError, threshold, answered, wrong, uncertain, unfamiliar, coverage, error, errorInterval } = routed;
  const ofAnswers =
    answered > 0 ? `, of which ${formatCount(wrong)} wrongly: ${percent(error)}% (${interval(errorInterval)})` : '';
  return [
    `With --max-error ${maxError}, the model answers from a confidence of ${percent(threshold)}%`,
    `Answered: ${formatCount(answered)} rows (${percent(coverage)}%)${ofAnswers}`,
    `Left for a person: ${formatCount(uncertain)} uncertain, ${formatCount(unfamiliar)} unfamiliar`,
    ...(routed.isCrossValidated
      ? ['These rows chose that confidence, so each tenth of them was routed by that of the others.']
      : []),
  ].join('\n  ');
}

/** The whole report of `evaluate`, for a screen of `width` columns. */
export function formatScores(scores: Scores, width: number): string {
  const names = scores.labels.map((label) => truncate(printable(label), MAX_LABEL_WIDTH));
  const line = (name: string, shares: number[], rows: number): string[] => [
    name,
    ...shares.map(percent),
    formatCount(rows),
  ];
  const { thresholds, confusion } = scores;
  const classes = formatTable([
    [
      'class',
      'precision %',
      'recall %',
      'F1 %',
      'rows',
      ...(thresholds ? ['wrongly given', 'missed', 'threshold %'] : []),
    ],
    ...scores.labels.map((label, index) => {
      const { precision, recall, f1, support } = scores.perClass[label];
      const own =
        support > 0 ? line(names[index], [precision, recall, f1], support) : [names[index], '', '', 'no score', '0'];
      if (!thresholds) return own;
      const threshold = Object.hasOwn(thresholds, label) ? percent(thresholds[label]) : '';
      return [...own, ...confusion[index].slice(1, 3).map(formatCount), threshold];
    }),
    [],
    ...(thresholds
      ? [line('micro mean', [scores.microPrecision, scores.microRecall, scores.microF1], scores.rows)]
      : []),
    line('macro mean', [scores.macroPrecision, scores.macroRecall, scores.macroF1], scores.rows),
    line('weighted mean', [scores.weightedPrecision, scores.weightedRecall, scores.weightedF1], scores.rows),
  ]);
  const { calibrationError: gap } = scores;
  const calibration =
    gap === undefined ? [] : [`Calibration error: ${percent(gap)} points between confidence and accuracy`];
  return [
    formatHeadlines([[scores.onTrainingRows ? 'train' : scores.allRows ? 'unseen' : 'all', scores]]),
    ...calibration,
    ...formatCoverage(scores),
    ...(scores.routed ? [formatRouted(scores.routed)] : []),
    classes,
    ...(thresholds ? [] : [formatConfusion(names, confusion, width)]),
  ].join('\n\n');
}

/** The fullest form that fits: named columns, numbered columns, or a list of the commonest mistakes. */
function formatConfusion(names: string[], confusion: number[][], width: number): string {
  const numbers = names.map((_, index) => String(index + 1));
  const numberedNames = names.map((name, index) => `${numbers[index].padStart(String(names.length).length)} ${name}`);
  // A column takes at least three characters, so a huge matrix is never laid out.
  if (3 * names.length <= width) {
    for (const [columns, rows] of [
      [names, names],
      [numbers, numberedNames],
    ]) {
      const table = formatTable([
        ['', ...columns],
        ...confusion.map((row, index) => [rows[index], ...row.map(String)]),
      ]);
      if (stringWidth(table.split('\n')[0]) <= width) return `Confusion (rows: true, columns: predicted)\n${table}`;
    }
  }

  const mistakes = confusion
    .flatMap((row, truth) =>
      row.flatMap((count, predicted) => (count > 0 && truth !== predicted ? [{ truth, predicted, count }] : [])),
    )
    .sort((a, b) => b.count - a.count);
  if (mistakes.length === 0) return 'No class was confused with another.';
  const shown = mistakes.slice(0, MAX_CONFUSIONS);
  const lines = shown.map(({ truth, predicted, count }) => [names[truth], names[predicted], formatCount(count)]);
  const title = `Commonest confusions (${shown.length} of ${formatCount(mistakes.length)}; --json has the whole matrix)`;
  return `${title}\n${formatTable([['true', 'predicted', 'rows'], ...lines], 2)}`;
}
