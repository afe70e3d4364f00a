import * as Plot from '@observablehq/plot';
import type { Metric } from '../../tasks/evaluation/comparison.js';
import type { EpochRecord } from '../../training/history.js';
import { counted, scoreName, whole } from '../format.js';
import { type Group, hasRole, leading, ranked } from '../groups.js';
import type { Say, Sentence } from '../language.js';
import { SERIES } from './colours.js';
import { type Drawing, type Figure, GAP, WIDE } from './figure.js';
import { colourOf, draw, span, xTitle } from './plot.js';

const MAX_POINTS = 100;
const MAX_FAINT_RUNS = 10;

interface Series {
  name: string;
  colour: string;
  /** One for each run. */
  histories: EpochRecord[][];
}

type Point = [epoch: number, value: number];
type Measure = (record: EpochRecord) => number | undefined;

/** At even steps, with both ends. */
function thinned(points: Point[]): Point[] {
  const stride = Math.ceil(points.length / MAX_POINTS);
  return points.filter((_, index) => index % stride === 0 || index === points.length - 1);
}

/** Only over the epochs that every run reached: after that, a mean would jump as runs drop out. */
function meanOf(runs: Point[][]): Point[] {
  const shortest = runs.reduce((a, b) => (b.length < a.length ? b : a));
  return shortest.map(([epoch], index) => [epoch, runs.reduce((sum, run) => sum + run[index][1], 0) / runs.length]);
}

function panel(series: Series[], label: string, measure: Measure, width: number, say: Say): Drawing {
  const drawn = series.map(({ colour, histories }) => {
    const runs = histories.map((history) =>
      history.flatMap((record): Point[] => {
        const value = measure(record);
        return value === undefined ? [] : [[record.epoch, value]];
      }),
    );
    const faint = runs.length > 1 ? runs.slice(0, MAX_FAINT_RUNS).map(thinned) : [];
    return { colour, faint, mean: thinned(meanOf(runs)) };
  });
  const points = drawn.flatMap(({ faint, mean }) => [...faint.flat(), ...mean]);
  const [epochs, values] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [, last] = span(epochs, 0);
  const epochTicks = Math.min(Math.max(last - 1, 1), width / 60);
  const domain = label.endsWith('(%)') ? span(values, 2, [0, 100]) : span(values, 0.01, [0, Infinity]);
  return draw({
    width,
    height: 220,
    marginTop: 28,
    marginLeft: 46,
    marginRight: 10,
    marginBottom: 38,
    x: {
      ...xTitle(say('Epoch', '轮次')),
      domain: [1, Math.max(last, 2)],
      ticks: epochTicks,
      tickFormat: 'd',
      inset: 6,
    },
    y: { label, labelArrow: 'none', domain, nice: true, ticks: 6, grid: true },
    marks: drawn
      .toReversed()
      .flatMap(({ colour, faint, mean }) => [
        faint.map((run) => Plot.line(run, { stroke: colour, strokeWidth: 1, strokeOpacity: 0.22 })),
        Plot.line(mean, { stroke: colour, strokeWidth: 2 }),
        mean.length <= 15 ? Plot.dot(mean, { fill: colour, r: 2.5 }) : null,
      ]),
  });
}

/** Every series needs a run, and every run an epoch. */
export function curvesFigure(series: Series[], metrics: Metric[], say: Say, ...notes: Sentence[]): Figure {
  const histories = series.flatMap((one) => one.histories);
  const hasDev = histories.some(([{ dev }]) => dev);
  const measures: [string, Measure][] = [[say('Training loss', '训练损失'), ({ trainLoss }) => trainLoss]];
  if (hasDev) measures.push([say('Dev loss', '验证集损失'), ({ dev }) => dev?.loss]);
  for (const metric of hasDev ? metrics : []) {
    measures.push([
      `${scoreName('dev', metric, say)} (%)`,
      ({ dev }) => (dev ? 100 * (dev[metric] ?? dev.accuracy) : undefined),
    ]);
  }
  return {
    kind: 'curves',
    title: say('Learning curves', '学习曲线'),
    legend: series.flatMap(({ name, colour }) => (name === '' ? [] : [[name, colour, 'line']])),
    panels(width) {
      const across = width < WIDE ? 1 : measures.length === 3 ? 3 : 2;
      const each = Math.floor((width - GAP * (across - 1)) / across);
      return measures.map(([label, measure]) => panel(series, label, measure, each, say));
    },
    caption: [
      say(
        'The training loss is the mean over an epoch, with dropout on.',
        '训练损失是一轮中的均值，计算时 dropout 处于开启状态。',
      ),
      histories.length > series.length &&
        say(
          'A bold line is the mean over the epochs that all runs reached, and faint lines are single runs.',
          '粗线是各次运行的均值，只画到所有运行都达到的轮次；浅色线是单次运行。',
        ),
      series.some((one) => one.histories.length > MAX_FAINT_RUNS) &&
        say(`Only the first ${MAX_FAINT_RUNS} runs have one.`, `只画出前 ${MAX_FAINT_RUNS} 次运行。`),
      histories.some(({ length }) => length > MAX_POINTS) &&
        say(`Long runs are thinned to about ${MAX_POINTS} points.`, `轮次很多时只取约 ${MAX_POINTS} 个点。`),
      ...notes,
    ],
  };
}

/** The curves of as many of the leading variants as there are colours. */
export function groupCurvesFigure(group: Group, say: Say): Figure | false {
  const variants = group.variants.filter(
    ({ details: { histories } }) =>
      histories.some(({ length }) => length > 1) && histories.every(({ length }) => length > 0),
  );
  if (variants.length === 0) return false;
  const withCurves = { ...group, variants };
  const spare = SERIES.slice(2);
  const limit = spare.length + variants.filter(hasRole).length;
  const series = ranked(withCurves)
    .slice(0, limit)
    .map((variant) => ({
      name: variant.name,
      colour: hasRole(variant) ? colourOf(variant) : (spare.shift() as string),
      histories: variant.details.histories,
    }));
  const without = group.variants.length - variants.length;
  return curvesFigure(
    series,
    [group.metric],
    say,
    leading(withCurves, limit, say).note,
    without > 0 &&
      say(
        `${counted(without, 'variant has', 'variants have')} no curve, having one epoch or none.`,
        `有 ${whole(without)} 个方案最多只有一轮训练，没有曲线。`,
      ),
  );
}
