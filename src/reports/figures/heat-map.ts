import * as Plot from '@observablehq/plot';
import { percent, scoreName, shortened } from '../format.js';
import { findGrids, type Grid, levelOf, levelsOf } from '../grids.js';
import { type Group, namesOf, ranked, type Variant } from '../groups.js';
import type { Say } from '../language.js';
import { INK, MUTED, PALE, SERIES } from './colours.js';
import { type Drawing, type Figure, flow, textDrawing } from './figure.js';
import { bands, draw, fitNames, indices, span, xTitle } from './plot.js';

const MAX_GRIDS = 6;
const MAX_CELLS = 2500;
const MAX_BESIDE = 10;
const CELL = { width: 66, height: 38 };
const MAX_HEIGHT = 620;
/** For the name of one value of a setting. */
const LEVEL_ROOM = 100;
const OUTLINE = SERIES[4];
const TOP = 24;

interface Shading {
  score: (variant: Variant) => number;
  color: Plot.ScaleOptions & { domain: [number, number] };
}

function cellMarks(
  cells: Variant[],
  place: Plot.CellOptions,
  { score, color }: Shading,
  hasText: boolean,
): Plot.Markish {
  const [low, high] = color.domain;
  const title = (one: Variant): string => `${shortened(one.name, 100)}: ${percent(score(one))}%`;
  const text = (isDark: boolean): Plot.Markish =>
    Plot.text(cells, {
      ...place,
      filter: (one: Variant) => score(one) > low + 0.55 * (high - low) === isDark,
      text: (one: Variant) => percent(score(one)),
      fill: isDark ? '#fff' : INK,
      pointerEvents: 'none',
    });
  return [
    Plot.cell(cells, { ...place, fill: score, inset: 0.5, title }),
    hasText ? [text(true), text(false)] : null,
    Plot.cell(cells, { ...place, filter: 'isWinner', stroke: OUTLINE, strokeWidth: 3, inset: 1 }),
  ];
}

function gridPlot({ x, y, cells }: Grid, shading: Shading, room: number): Drawing {
  const columns = levelsOf(cells, x);
  const rows = levelsOf(cells, y).reverse();
  const marginLeft = fitNames(rows, LEVEL_ROOM, 1).width + 4;
  const columnRoom = fitNames(columns, LEVEL_ROOM, 1).width;
  const width = Math.min(Math.max(CELL.width, columnRoom), (room - marginLeft - 16) / columns.length);
  const height = Math.min(CELL.height, MAX_HEIGHT / rows.length);
  const marginRight = Math.max(4, (columnRoom - width) / 2);
  const whole = marginLeft + width * columns.length + marginRight;
  /** Where cells are small, only every `stride`th level is named. */
  const thinned = (levels: string[], stride: number): string[] =>
    levels.map((level, index) => (index % Math.ceil(stride) === 0 ? level : ''));
  const columnNames = thinned(columns, (columnRoom - 6) / width);
  const place = {
    x: (one: Variant) => columns.indexOf(levelOf(one, x)),
    y: (one: Variant) => rows.indexOf(levelOf(one, y)),
  };
  return draw({
    width: whole,
    height: TOP + height * rows.length + 44,
    marginLeft,
    marginRight,
    marginTop: TOP,
    marginBottom: 44,
    x: bands(columns),
    y: bands(rows),
    color: shading.color,
    marks: [
      Plot.frame({ stroke: PALE }),
      cellMarks(cells, place, shading, width >= 34 && height >= 16),
      fitNames(thinned(rows, 14 / height), LEVEL_ROOM, 1).rows,
      fitNames(columnNames, LEVEL_ROOM, 1).mark({ x: indices(columns), frameAnchor: 'bottom', dy: 18 }),
      fitNames([x], whole - marginLeft, 1).mark({ frameAnchor: 'bottom', dy: 38, fill: MUTED }),
      fitNames([y], whole, 1).mark({ frameAnchor: 'top-left', dx: -marginLeft, dy: -20, fill: MUTED }),
    ],
  });
}

function besidePlot(variants: Variant[], shading: Shading): Drawing {
  const names = fitNames(namesOf(variants), 150, 2);
  const marginLeft = names.width;
  return draw({
    width: marginLeft + CELL.width,
    height: TOP + CELL.height * variants.length,
    margin: 0,
    marginLeft,
    marginTop: TOP,
    y: bands(variants),
    color: shading.color,
    marks: [cellMarks(variants, { y: indices(variants) }, shading, true), names.rows],
  });
}

/** Plot's own legend needs a canvas. */
function scalePlot({ color }: Shading, label: string): Drawing {
  const [low, high] = color.domain;
  const step = (high - low) / 32;
  const starts = Array.from({ length: 32 }, (_, index) => low + index * step);
  const along = (share: number): number[] => starts.map((start) => start + share * step);
  return draw({
    width: 320,
    height: 68,
    marginTop: 16,
    marginLeft: 22,
    marginRight: 22,
    marginBottom: 40,
    x: { ...xTitle(label), ticks: 5, tickFormat: (share: number) => percent(share) },
    color,
    marks: [Plot.rect(starts, { x1: starts, x2: along(1), fill: along(0.5), insetRight: -0.5 })],
  });
}

/** Nothing, unless some variants lie on a grid and have dev scores. A grid of too many points is only named. */
export function heatMapFigure(group: Group, say: Say): Figure | false {
  const order = ranked(group).filter(({ dev }) => dev);
  const score = ({ dev }: Variant): number => dev?.[group.metric].mean as number;
  const best = ({ cells }: Grid): number => span(cells.map(score), 0)[1];
  const found = findGrids(group.variants.filter(({ dev }) => dev)).sort((a, b) => best(b) - best(a));
  if (found.length === 0) return false;
  const name = scoreName('dev', group.metric, say);
  const heading = { kind: 'grid', title: say(`${name} over the grid`, `网格上的${name}`) };
  let room = MAX_CELLS;
  const grids = found.slice(0, MAX_GRIDS).filter(({ cells }) => {
    room -= cells.length;
    return room >= 0;
  });
  if (grids.length === 0) {
    const reason = say(
      `The grid has over ${MAX_CELLS} points, too many to draw.`,
      `网格超过 ${MAX_CELLS} 个点，无法画出。`,
    );
    return { ...heading, panels: (width) => [textDrawing(reason, width)], caption: [] };
  }

  const onGrids = new Set(found.flatMap(({ cells }) => cells));
  const others = order.filter((variant) => !onGrids.has(variant));
  // The grid sets the colours: one far worse variant beside it would otherwise make it all one shade.
  const drawn = grids.flatMap(({ cells }) => cells.map(score));
  const domain = span(drawn, 0.002, [0, 1]);
  const shading: Shading = {
    score,
    color: { type: 'linear', scheme: 'blues', range: [0.05, 0.9], domain, clamp: true },
  };
  const mapOf = (grid: Grid, width: number): Drawing =>
    flow([...(found.length > 1 ? [textDrawing(grid.fixed.join(', '), width)] : []), gridPlot(grid, shading, width)], 0);
  const derived = [...new Set(grids.flatMap((grid) => grid.derived))];
  const hasGaps = grids.some(({ x, y, cells }) => cells.length < levelsOf(cells, x).length * levelsOf(cells, y).length);
  return {
    ...heading,
    legend: [[say('Best on dev', '验证集最优'), OUTLINE, 'box']],
    panels(width) {
      const maps = grids.map((grid) => mapOf(grid, width));
      const beside = others.length > 0 ? [besidePlot(others.slice(0, MAX_BESIDE), shading)] : [];
      return [flow([flow([...maps, ...beside], width), scalePlot(shading, `${name} (%)`)], 0)];
    },
    caption: [
      say('Each cell is the mean over its runs.', '每格是各次运行的均值。'),
      derived.length > 0 &&
        say(
          `${derived.join(' and ')} ${derived.length > 1 ? 'follow' : 'follows'} from the two axes.`,
          `${derived.join('、')} 由两个坐标轴的取值决定。`,
        ),
      hasGaps && say('An empty cell was excluded, or has no finished run.', '空白格已被排除，或没有完成的运行。'),
      others.length > 0 &&
        say(
          "Variants off the grid stand beside it, in the nearest of the grid's colours.",
          '不在网格上的方案列在旁边，取网格中最接近的颜色。',
        ),
      others.length > MAX_BESIDE &&
        say(`Showing ${MAX_BESIDE} of those ${others.length}.`, `共 ${others.length} 个，只显示 ${MAX_BESIDE} 个。`),
      grids.length < found.length &&
        say(
          `Showing the best ${grids.length} of ${found.length} grids.`,
          `共 ${found.length} 个网格，只显示最好的 ${grids.length} 个。`,
        ),
    ],
  };
}
