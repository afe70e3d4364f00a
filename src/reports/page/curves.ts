import * as Plot from '@observablehq/plot';
import type { Metric } from '../../tasks/evaluation/comparison.js';
import type { EpochRecord } from '../../training/history.js';
import { METRIC_NAMES } from '../format.js';
import { figure, type Html, panels } from './html.js';
import { draw, legend, span, xTitle } from './plot.js';
import { WIDTH } from './style.js';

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

function panel(series: Series[], label: string, measure: Measure, width: number): Html {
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
  const epochTicks = Math.min(Math.max(last - 1, 1), 6);
  const domain = label.endsWith('(%)') ? span(values, 2, [0, 100]) : span(values, 0.01, [0, Infinity]);
  return draw(label, {
    width,
    height: 260,
    marginTop: 28,
    marginLeft: 46,
    marginRight: 10,
    marginBottom: 38,
    x: { ...xTitle('Epoch'), domain: [1, Math.max(last, 2)], ticks: epochTicks, tickFormat: 'd', inset: 6 },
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
export function curvesFigure(series: Series[], metrics: Metric[], ...notes: (string | false)[]): Html {
  const histories = series.flatMap((one) => one.histories);
  const hasDev = histories.some(([{ dev }]) => dev);
  const measures: [string, Measure][] = [['Training loss', ({ trainLoss }) => trainLoss]];
  if (hasDev) measures.push(['Dev loss', ({ dev }) => dev?.loss]);
  for (const metric of hasDev ? metrics : []) {
    measures.push([
      `Dev ${METRIC_NAMES[metric]} (%)`,
      ({ dev }) => (dev ? 100 * (dev[metric] ?? dev.accuracy) : undefined),
    ]);
  }
  const across = measures.length === 3 ? 3 : 2;
  const width = Math.floor((WIDTH - 20 * (across - 1)) / across);
  return figure(
    'curves',
    'Learning curves',
    [
      series[0].name !== '' && legend(series.map(({ name, colour }) => [name, colour])),
      panels(measures.map(([label, measure]) => panel(series, label, measure, width))),
    ],
    'The training loss is the mean over an epoch, with dropout on.',
    histories.length > series.length &&
      'A bold line is the mean over the epochs that all runs reached, and faint lines are single runs.',
    series.some((one) => one.histories.length > MAX_FAINT_RUNS) && `Only the first ${MAX_FAINT_RUNS} runs have one.`,
    histories.some(({ length }) => length > MAX_POINTS) && `Long runs are thinned to about ${MAX_POINTS} points.`,
    ...notes,
  );
}
