// One model's scores up close.
import * as Plot from '@observablehq/plot';
import type { ClassScores, Scores } from '../../tasks/evaluation/metrics.js';
import type { Scored } from '../content.js';
import { confusionsOf } from '../findings.js';
import { counted, percent, shortened, splitName, whole } from '../format.js';
import type { Say } from '../language.js';
import { BLUE, INK, MUTED, PALE, SERIES } from './colours.js';
import { type Drawing, type Figure, WIDE } from './figure.js';
import { bands, draw, fitNames, indices, xTitle } from './plot.js';

const MAX_CLASSES = 30;
const MAX_NARROW_CLASSES = 12;
const MAX_CELL_WIDTH = 72;
/** A column's name that is longer than this is not slanted: the column has its row's number instead. */
const MAX_SLANTED = 110;

/** Those of the commonest confusions, both sides of each, so that the cells that matter are in view. */
function mostConfused(scores: Scores, limit: number): number[] {
  const involved = confusionsOf(scores).flatMap(({ truth, predicted }) => [truth, predicted]);
  return [...new Set([...involved, ...indices(scores.labels)])].slice(0, limit).sort((a, b) => a - b);
}

function matrixPanel({ labels, confusion, perClass }: Scores, shown: number[], width: number, say: Say): Drawing {
  const names = shown.map((index) => labels[index]);
  const cells = shown.flatMap((truth, y) =>
    shown.flatMap((predicted, x) => {
      const count = confusion[truth][predicted];
      return count > 0 ? [{ x, y, count, share: count / perClass[labels[truth]].support }] : [];
    }),
  );
  const slanted = fitNames(names, MAX_SLANTED, 1);
  const numbers = names.map((_, at) => String(at + 1));
  const rows = slanted.arePlain ? slanted : fitNames(names, 0.3 * width, 4);
  const numberWidth = slanted.arePlain ? 0 : 20;
  const marginLeft = 20 + rows.width + numberWidth;
  const digits = String(Math.max(...cells.map(({ count }) => count))).length;
  const cellWidth = Math.max(Math.min(MAX_CELL_WIDTH, (width - marginLeft - 2) / names.length), 16, 5.5 * digits + 2);
  const cellHeight = Math.max(Math.min(cellWidth, names.length > 12 ? 22 : 34), rows.height - 6);
  const isSlanted = slanted.arePlain && slanted.width - 6 > cellWidth;
  const marginTop = isSlanted ? 0.71 * slanted.width + 26 : 40;
  const fontSize = cellWidth < 7 * Math.max(digits, 2) + 6 ? 9 : 12;
  const counts = (isDark: boolean): Plot.Markish => {
    const own = cells.filter(({ share }) => share > 0.4 === isDark);
    const style = { fill: isDark ? '#fff' : INK, fontSize, pointerEvents: 'none' };
    return Plot.text(own, { x: 'x', y: 'y', text: ({ count }) => String(count), ...style });
  };
  const beside = { y: indices(names), frameAnchor: 'left', textAnchor: 'end' } as const;
  const above = { x: indices(names), frameAnchor: 'top', lineAnchor: 'middle', dy: -10 } as const;
  return draw({
    width: marginLeft + cellWidth * names.length + 2,
    height: marginTop + cellHeight * names.length + 2,
    margin: 2,
    marginLeft,
    marginTop,
    x: bands(names),
    y: bands(names),
    color: { type: 'sqrt', domain: [0, 1], scheme: 'blues', range: [0.03, 0.9] },
    marks: [
      Plot.gridY(indices(names), { strokeOpacity: 0.06 }),
      Plot.gridX(indices(names), { strokeOpacity: 0.06 }),
      Plot.frame({ stroke: PALE }),
      Plot.cell(cells, {
        x: 'x',
        y: 'y',
        fill: 'share',
        inset: 0.5,
        title: ({ x, y, share }) => `${shortened(names[y], 40)} → ${shortened(names[x], 40)}: ${percent(share)}%`,
      }),
      counts(true),
      counts(false),
      rows.mark({ ...beside, dx: -8 - numberWidth }),
      slanted.arePlain
        ? slanted.mark({ ...above, ...(isSlanted && { rotate: 45, textAnchor: 'end', dy: -8 }) })
        : [
            Plot.text(numbers, { ...above, fontSize, fill: MUTED }),
            Plot.text(numbers, { ...beside, dx: -6, fill: MUTED }),
          ],
      Plot.text([say('Predicted', '预测类别')], { frameAnchor: 'top', dy: 2 - marginTop, fill: MUTED }),
      Plot.text([say('True', '真实类别')], {
        frameAnchor: 'left',
        textAnchor: 'middle',
        dx: 8 - marginLeft,
        rotate: -90,
        fill: MUTED,
      }),
    ],
  });
}

/** Nothing for texts with several labels, which have no one cell. */
export function confusionFigure({ scores, split }: Scored, say: Say): Figure | false {
  if (scores.thresholds) return false;
  const classes = scores.labels.length;
  return {
    kind: 'confusion',
    title: say('Confusion matrix', '混淆矩阵'),
    legend: [[say('Darker: a larger share of the true class', '颜色越深，占真实类别的比例越大'), BLUE]],
    panels: (width) => [
      matrixPanel(scores, mostConfused(scores, width < WIDE ? MAX_NARROW_CLASSES : MAX_CLASSES), width, say),
    ],
    caption: [
      say(
        `Counts of ${split} rows. Those on the diagonal are right, and any other cell is one class taken for another.`,
        `数字是${splitName(split, say)}的样本数。对角线上是判对的，其余各格是把一类判成了另一类。`,
      ),
      classes > MAX_CLASSES &&
        say(
          `Showing ${MAX_CLASSES} of ${whole(classes)} classes: those of the commonest confusions.`,
          `共 ${whole(classes)} 个类别，只显示最常混淆的 ${MAX_CLASSES} 个。`,
        ),
      classes > MAX_NARROW_CLASSES &&
        say(
          `A phone shows the ${MAX_NARROW_CLASSES} most confused.`,
          `手机上只显示最常混淆的 ${MAX_NARROW_CLASSES} 个。`,
        ),
    ],
  };
}

function classPanel(rows: (ClassScores & { label: string })[], width: number, say: Say): Drawing {
  const names = fitNames(
    rows.map(({ label }) => label),
    0.3 * width,
    width < WIDE ? 5 : 3,
  );
  const y = indices(rows);
  const lowest = 100 * Math.min(...rows.flatMap(({ precision, recall }) => [precision, recall]));
  const column = (heading: string, dx: number, cell: (row: ClassScores) => string): Plot.Markish => [
    Plot.text(rows.map(cell), { y, frameAnchor: 'right', dx }),
    Plot.text([heading], { frameAnchor: 'top-right', dx, dy: -16, fill: MUTED }),
  ];
  return draw({
    width,
    height: names.height * rows.length + 62,
    marginLeft: names.width,
    marginRight: 96,
    marginTop: 20,
    marginBottom: 42,
    x: {
      ...xTitle(say('Score (%)', '得分 (%)')),
      percent: true,
      domain: [Math.min(lowest, 90), 100],
      nice: true,
      inset: 10,
      ticks: (width - names.width - 96) / 64,
      grid: true,
    },
    y: bands(rows),
    marks: [
      Plot.gridY(y, { strokeOpacity: 0.06 }),
      names.rows,
      Plot.ruleY(rows, { y, x1: 'precision', x2: 'recall', stroke: PALE, strokeWidth: 3 }),
      Plot.dot(rows, { y, x: 'precision', r: 5.5, fill: SERIES[4] }),
      Plot.dot(rows, { y, x: 'recall', r: 4, fill: BLUE }),
      Plot.tickX(rows, { y, x: 'f1', stroke: INK, strokeWidth: 1.5, inset: names.height / 2 - 8 }),
      column('F1', 44, ({ f1 }) => percent(f1)),
      column(say('Rows', '样本数'), 94, ({ support }) => whole(support)),
    ],
  });
}

export function classFigure({ scores, split }: Scored, say: Say): Figure | false {
  // A class with no rows that is never predicted has no scores, though they read 0.
  const isPredicted = (index: number): boolean =>
    scores.thresholds ? scores.confusion[index][1] > 0 : scores.confusion.some((row) => row[index] > 0);
  const present = scores.labels.filter((label, index) => scores.perClass[label].support > 0 || isPredicted(index));
  if (present.length === 0) return false;
  const rows = present
    .map((label) => ({ label, ...scores.perClass[label] }))
    .sort((a, b) => b.f1 - a.f1)
    .slice(-MAX_CLASSES);
  const absent = scores.labels.length - present.length;
  return {
    kind: 'classes',
    title: say('Scores by class', '各类别得分'),
    legend: [
      [say('Precision', '精确率'), SERIES[4]],
      [say('Recall', '召回率'), BLUE],
      ['F1', INK, 'tick'],
    ],
    panels: (width) => [classPanel(rows, width, say)],
    caption: [
      say(`On the ${split} rows, sorted by F1.`, `${splitName(split, say)}上的得分，按 F1 排序。`),
      rows.length < present.length &&
        say(
          `Showing the ${rows.length} of ${whole(present.length)} classes with the lowest F1.`,
          `共 ${whole(present.length)} 个类别，只显示 F1 最低的 ${rows.length} 个。`,
        ),
      absent > 0 &&
        say(
          `Left out, with no rows and no predictions: ${counted(absent, 'class', 'classes')}.`,
          `另有 ${whole(absent)} 个类别既无样本也未被预测，未列出。`,
        ),
    ],
  };
}
