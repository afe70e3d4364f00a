import * as Plot from '@observablehq/plot';
import { capitalised, metricName, percent, scoreName, seconds, shortened } from '../format.js';
import { type Group, hasRole, leading, ranked, type Variant } from '../groups.js';
import type { Say } from '../language.js';
import type { Drawing, Figure } from './figure.js';
import { colourOf, draw, roleLegend, span, xTitle } from './plot.js';
import { widthOf } from './wrap.js';

const MAX_POINTS = 1000;
const MAX_NAMES = 20;
const NAME_COLUMNS = 40;
const FRAME = { height: 340, marginTop: 28, marginRight: 20, marginBottom: 42, marginLeft: 44 };
const INSET = 24;

/** Where a name may go, from its dot. */
const SIDES = [
  { textAnchor: 'start', dx: 8, dy: 0 },
  { textAnchor: 'end', dx: -8, dy: 0 },
  { textAnchor: 'middle', dx: 0, dy: -13 },
  { textAnchor: 'middle', dx: 0, dy: 13 },
] as const;

interface Box {
  left: number;
  right: number;
  y: number;
}

/** Gives each point in turn the first side where its name covers no other name or dot, if there is one. */
function placeNames(
  points: { name: string; x: number; y: number }[],
  rightEdge: number,
): ((typeof SIDES)[number] | undefined)[] {
  const taken = points.map(({ x, y }): Box => ({ left: x - 4, right: x + 4, y }));
  const isFree = ({ left, right, y }: Box): boolean =>
    left > FRAME.marginLeft &&
    right < rightEdge &&
    taken.every((box) => box.right < left || box.left > right || Math.abs(box.y - y) > 12);
  return points.slice(0, MAX_NAMES).map(({ name, x, y }) => {
    const width = widthOf(name);
    for (const side of SIDES) {
      const left = x + side.dx - { start: 0, middle: width / 2, end: width }[side.textAnchor];
      const box = { left, right: left + width, y: y + side.dy };
      if (isFree(box) && taken.push(box)) return side;
    }
    return undefined;
  });
}

function timePanel(variants: Variant[], { metric, split }: Group, width: number, say: Say): Drawing {
  const time = (variant: Variant): number => Math.max(variant.seconds, 0.01);
  const score = (variant: Variant): number => 100 * variant[metric].mean;
  const [fastest, slowest] = span(variants.map(time), 0);
  const isLog = slowest > 10 * fastest;
  const x = {
    type: isLog ? 'log' : 'linear',
    domain: [isLog ? fastest : 0, slowest],
    range: [FRAME.marginLeft + INSET, width - FRAME.marginRight - INSET],
  } satisfies Plot.ScaleOptions;
  const y = {
    type: 'linear',
    domain: span(variants.map(score), 1, [0, 100]),
    nice: 6,
    range: [FRAME.height - FRAME.marginBottom - INSET / 2, FRAME.marginTop + INSET / 2],
  } satisfies Plot.ScaleOptions;
  const isCrowded = variants.length > 100;
  const [toX, toY] = [Plot.scale({ x }), Plot.scale({ y })];
  const points = variants.map((variant) => ({
    name: shortened(variant.name, NAME_COLUMNS),
    x: toX.apply(time(variant)),
    y: toY.apply(score(variant)),
  }));
  const names = placeNames(points, width).flatMap((side, index) => {
    const variant = variants[index];
    const options = { x: time, y: score, text: [points[index].name], fill: colourOf(variant) };
    return side ? [Plot.text([variant], { ...options, ...side })] : [];
  });
  const label = isLog
    ? say('Seconds a run (log scale)', '每次运行的秒数（对数刻度）')
    : say('Seconds a run', '每次运行的秒数');
  return draw({
    ...FRAME,
    width,
    x: { ...x, ...xTitle(label), ticks: width / 110, tickFormat: ',~g', grid: true },
    y: { ...y, label: `${scoreName(split, metric, say)} (%)`, labelArrow: 'none', ticks: 6, grid: true },
    color: { type: 'identity' },
    r: { type: 'identity' },
    marks: [
      Plot.dot(variants.toReversed(), {
        x: time,
        y: score,
        r: (one: Variant) => (hasRole(one) ? 6 : isCrowded ? 3 : 4.5),
        fillOpacity: (one: Variant) => (isCrowded && !hasRole(one) ? 0.45 : 1),
        fill: colourOf,
        stroke: '#fff',
        strokeWidth: 0.75,
        title: (one: Variant) =>
          `${shortened(one.name, 100)}: ${percent(one[metric].mean)}%, ${seconds(one.seconds)} s`,
      }),
      names,
    ],
  });
}

export function timeFigure(group: Group, say: Say): Figure {
  const variants = ranked(group).slice(0, MAX_POINTS);
  const name = capitalised(metricName(group.metric, say));
  return {
    kind: 'time',
    title: say(`${name} against time`, `${name}与用时`),
    legend: roleLegend(variants, say),
    panels: (width) => [timePanel(variants, group, width, say)],
    caption: [
      say(
        'Mean time of a run, without the encoding pass that runs share.',
        '每次运行的平均用时，不含各次运行共用的编码过程。',
      ),
      say(
        "A dot is named where there is room. The table has every variant's time.",
        '只在放得下的地方标出名称；每个方案的用时见结果表。',
      ),
      leading(group, MAX_POINTS, say).note,
    ],
  };
}
