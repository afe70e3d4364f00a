import * as Plot from '@observablehq/plot';
import type { Interval } from '../../tasks/evaluation/metrics.js';
import { interval, percent, scoreName, signed } from '../format.js';
import { type Group, leading, namesOf, type Variant } from '../groups.js';
import type { Say } from '../language.js';
import { SIGNIFICANCE } from '../tables.js';
import { MUTED, ORANGE } from './colours.js';
import { type Drawing, type Figure, GAP, type LegendEntry, WIDE } from './figure.js';
import { bands, colourOf, draw, fitNames, indices, roleLegend, span, xTitle } from './plot.js';

const MAX_ROWS = 40;

type Estimate = { mean: number; interval: Interval; isHollow?: boolean } | null;

interface Measure {
  label: string;
  reference: number | undefined;
  format: (share: number) => string;
  estimate: (variant: Variant) => Estimate;
}

/** Side by side, the panels share the first one's names. One under the other, each has its own. */
function panelsOf(variants: Variant[], measures: Measure[], width: number, say: Say): Drawing[] {
  const across = width < WIDE ? 1 : measures.length;
  const names = fitNames(namesOf(variants), 0.36 * width, width < WIDE ? 5 : 3);
  const plotWidth = Math.floor((width - names.width - GAP * (across - 1)) / across);
  return measures.map(({ label, reference, format, estimate }, at) => {
    const rows = variants.flatMap((variant, y) => {
      const found = estimate(variant);
      if (!found) return [];
      return [{ ...found, low: 100 * found.interval[0], high: 100 * found.interval[1], y, colour: colourOf(variant) }];
    });
    const references = reference === undefined ? [] : [100 * reference];
    const domain = span([...rows.flatMap(({ low, high }) => [low, high]), ...references], 1);
    const marginLeft = at % across === 0 ? names.width : 0;
    return draw({
      width: marginLeft + plotWidth,
      height: names.height * variants.length + 44,
      margin: 0,
      marginBottom: 44,
      marginLeft,
      x: { ...xTitle(label), domain, nice: true, inset: 14, ticks: plotWidth / 64, grid: true },
      y: bands(variants),
      color: { type: 'identity' },
      marks: [
        marginLeft > 0 ? names.rows : null,
        Plot.gridY(indices(variants), { strokeOpacity: 0.06 }),
        Plot.ruleX(references, { stroke: ORANGE, strokeDasharray: '3 3' }),
        Plot.ruleY(rows, { y: 'y', x1: 'low', x2: 'high', stroke: 'colour', strokeWidth: 2 }),
        Plot.dot(rows, {
          y: 'y',
          x: (row) => 100 * row.mean,
          r: 4,
          stroke: 'colour',
          fill: (row) => (row.isHollow ? '#fff' : row.colour),
          title: (row) => `${format(row.mean)} (${interval(row.interval, format, say)})`,
        }),
      ],
    });
  });
}

function whatIntervalsCover(variants: Variant[], say: Say): string {
  const seeded = variants.filter(({ seedsDiffer }) => seedsDiffer).length;
  if (seeded === variants.length) {
    return say('Intervals resample both the scored rows and the seeds.', '区间同时对评分样本和随机种子重抽样。');
  }
  return seeded === 0
    ? say(
        'Intervals cover the choice of the scored rows alone, and not that of the seed.',
        '区间只反映评分样本的随机性，不反映随机种子的影响。',
      )
    : say(
        'Intervals cover the choice of the scored rows, and that of the seed only where a variant has seeds that differ.',
        '区间反映评分样本的随机性；只有各种子结果不同的方案，才同时反映随机种子的影响。',
      );
}

/** Each variant's interval, and that of its difference from the baseline. */
export function forestFigure(group: Group, say: Say): Figure {
  const { metric, split } = group;
  const { shown, note } = leading(group, MAX_ROWS, say);
  const hasDifferences = shown.some(({ versusBaseline }) => versusBaseline);
  const scores: Measure = {
    label: `${scoreName(split, metric, say)} (%)`,
    reference: shown.find(({ isBaseline }) => isBaseline)?.[metric].mean,
    format: percent,
    estimate: (variant) => variant[metric],
  };
  const differences: Measure = {
    label: say('Δ from the baseline (points)', '与基线之差（百分点）'),
    reference: 0,
    format: signed,
    estimate: ({ versusBaseline: found }) => found && { ...found, isHollow: found.adjustedP >= SIGNIFICANCE },
  };
  const legend: LegendEntry[] = [...roleLegend(shown, say), [say('95% CI', '95% 置信区间'), MUTED, 'line']];
  if (scores.reference !== undefined) legend.push([say("The baseline's score", '基线的得分'), ORANGE, 'dashes']);
  if (hasDifferences) legend.push([say('Δ not significant', '差异不显著'), MUTED, 'ring']);
  return {
    kind: 'forest',
    title: say('Means and 95% intervals', '均值与 95% 置信区间'),
    legend,
    panels: (width) => panelsOf(shown, hasDifferences ? [scores, differences] : [scores], width, say),
    caption: [
      whatIntervalsCover(shown, say),
      hasDifferences &&
        say(
          `Differences are paired by row; a filled one has an adjusted p under ${SIGNIFICANCE}. The intervals are not adjusted.`,
          `差值按样本配对；实心点的校正 p 小于 ${SIGNIFICANCE}。区间本身未经校正。`,
        ),
      note,
    ],
  };
}
