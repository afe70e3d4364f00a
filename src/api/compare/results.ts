// From several sets of answers on the same rows to scores, tests and the finding.
import { hasLabelSets, type Labelled, labelsIn } from '../../data/labels.js';
import { depthOf } from '../../data/levels.js';
import { labelsOf } from '../../data/split.js';
import { counted, interval, metricName, pValue, signed } from '../../reports/format.js';
import { english } from '../../reports/language.js';
import { SIGNIFICANCE } from '../../reports/tables.js';
import { percent } from '../../support/units.js';
import { compareAnswers, holm, type PairedDifference } from '../../tasks/evaluation/comparison.js';
import type { Interval, Scores } from '../../tasks/evaluation/metrics.js';
import { taskOf } from '../../tasks/registry.js';

export type LeadMetric = 'accuracy' | 'microF1';
type Headlines = Pick<Scores, 'accuracy' | 'microF1' | 'macroF1'>;

export interface Entry {
  name: string;
  answers: Labelled[];
  /** A file of predictions does not say which it could give. */
  classes?: string[];
  isMultiLabel?: boolean;
}

export interface MovedClass {
  label: string;
  /** How many rows truly have it. */
  rows: number;
  baselineF1: number;
  f1: number;
}

export interface ModelResult extends Headlines {
  name: string;
  /** Of the comparison's `metric`. */
  interval: Interval;
  /** That score less the baseline's. This and the next three are null for the baseline itself. */
  difference: number | null;
  differenceInterval: Interval | null;
  /** Two-sided, and adjusted by Holm's method where several are tested against the baseline. */
  p: number | null;
  test: PairedDifference['test'] | null;
  /** The rows that only this gets right, and those that only the baseline does. */
  mended: number;
  broken: number;
  /** The classes whose F1 changed, with the changes that are least likely to be chance first. */
  moved: MovedClass[];
  /** The rows' classes that the model lacks. Their rows count as wrong. */
  missingClasses: string[];
  /** Only for a hierarchy: with every label cut to one level, to two, and so on. */
  levels?: Headlines[];
  /** Only if some model lacks a class: on the rows whose classes they all have. */
  onSharedClasses?: Headlines & { rows: number };
}

export type Effect = 'mended' | 'broken' | 'still wrong';

/** What became of a row, unless the two answers are the same. */
export function effectOf(truth: Labelled, baseline: Labelled, answer: Labelled): Effect | undefined {
  if (answer.label === baseline.label) return undefined;
  return answer.label === truth.label ? 'mended' : baseline.label === truth.label ? 'broken' : 'still wrong';
}

const headlinesOf = ({ accuracy, microF1, macroF1 }: Scores): Headlines => ({ accuracy, microF1, macroF1 });

function movedClasses(baseline: Scores, own: Scores): MovedClass[] {
  // The noise in a class's F1 falls with the root of its rows.
  const weight = ({ f1, baselineF1, rows }: MovedClass): number => Math.abs(f1 - baselineF1) * Math.sqrt(rows);
  return Object.entries(own.perClass)
    .map(([label, { f1, support }]) => ({ label, rows: support, baselineF1: baseline.perClass[label].f1, f1 }))
    .filter((one) => weight(one) > 0)
    .sort((a, b) => weight(b) - weight(a));
}

/** The first entry is the baseline. */
export function resultsOf(rows: Labelled[], entries: Entry[], metric: LeadMetric, separator?: string): ModelResult[] {
  const all = [rows, ...entries.map(({ answers }) => answers)].flat();
  const [labels, present] = [labelsOf(all), labelsOf(rows)];
  const levelSeparator = separator && depthOf(present, separator) > 1 ? separator : undefined;
  const task = taskOf({ labels, isMultiLabel: hasLabelSets(all), levelSeparator });
  const scores = entries.map(({ answers }) => task.scoreAnswers(answers, rows));
  const [{ answers: baseline }, ...rivals] = entries;
  const tests = rivals.map(({ answers }) => compareAnswers(rows, answers, baseline, metric));
  const ps = holm(tests.map(({ p }) => p));

  const missing = entries.map(({ classes = present }) => present.filter((label) => !classes.includes(label)));
  const unshared = new Set(missing.flat());
  const shared = (items: Labelled[]): Labelled[] =>
    items.filter((_, at) => !labelsIn(rows[at]).some((label) => unshared.has(label)));
  const sharedRows = unshared.size > 0 ? shared(rows) : [];

  return entries.map(({ name, answers }, at) => {
    const [own, test] = [scores[at], tests[at - 1] as PairedDifference | undefined];
    const effects = rows.map((row, place) => effectOf(row, baseline[place], answers[place]));
    return {
      name,
      ...headlinesOf(own),
      interval: own[`${metric}Interval`],
      difference: test?.mean ?? null,
      differenceInterval: test?.interval ?? null,
      p: ps[at - 1] ?? null,
      test: test?.test ?? null,
      mended: effects.filter((effect) => effect === 'mended').length,
      broken: effects.filter((effect) => effect === 'broken').length,
      moved: movedClasses(scores[0], own),
      missingClasses: missing[at],
      ...(own.levels && { levels: own.levels.map(headlinesOf) }),
      ...(sharedRows.length > 0 && {
        onSharedClasses: { rows: sharedRows.length, ...headlinesOf(task.scoreAnswers(shared(answers), sharedRows)) },
      }),
    };
  });
}

/** A sentence for each rival of the baseline, on a line of its own. */
export function findingOf([baseline, ...rivals]: ModelResult[], metric: LeadMetric, rows: number): string {
  const sentences = rivals.map((rival) => {
    const [gap, p] = [rival.difference as number, rival.p as number];
    const verdict =
      p < SIGNIFICANCE
        ? `${rival.name} is ${gap > 0 ? 'better' : 'worse'} than ${baseline.name}`
        : `These ${counted(rows, 'row')} do not tell ${rival.name} from ${baseline.name}`;
    const scores = `${metricName(metric, english)} ${percent(rival[metric])}% against ${percent(baseline[metric])}%`;
    const chance = `${rivals.length > 1 ? 'adjusted ' : ''}p ${p < 0.001 ? '< 0.001' : `= ${pValue(p)}`}`;
    return `${verdict}: ${scores}, ${signed(gap)} points (95% CI ${interval(rival.differenceInterval as Interval, signed)}, ${chance}).`;
  });
  return sentences.join('\n');
}
