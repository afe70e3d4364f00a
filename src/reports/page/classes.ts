// One model's scores up close.
import * as Plot from '@observablehq/plot';
import type { ClassScores, Scores } from '../../tasks/evaluation/metrics.js';
import type { Scored } from '../content.js';
import { counted, percent, shortened, whole } from '../format.js';
import { figure, type Html, table } from './html.js';
import { bands, draw, indices, legend, nameChannels, roomFor, rowNames } from './plot.js';
import { BLUE, INK, PALE, SERIES, WIDTH } from './style.js';

const MAX_CLASSES = 30;
const MAX_MISTAKES = 20;
const NAME_COLUMNS = 26;

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** Those of the commonest confusions, both sides of each, so that the cells that matter are in view. */
function mostConfused({ labels, confusion }: Scores): number[] {
  const mistakes = confusion.flatMap((row, truth) =>
    row.flatMap((count, predicted) => (count > 0 && truth !== predicted ? [{ count, pair: [truth, predicted] }] : [])),
  );
  const involved = mistakes.sort((a, b) => b.count - a.count).flatMap(({ pair }) => pair);
  return [...new Set([...involved, ...indices(labels)])].slice(0, MAX_CLASSES).sort((a, b) => a - b);
}

/** Nothing for a text with several labels, which has no one cell. */
export function confusionFigure({ scores, split }: Scored): Html | false {
  if (scores.thresholds) return false;
  const { labels, confusion } = scores;
  const shown = mostConfused(scores);
  const names = shown.map((index) => labels[index]);
  const cells = shown.flatMap((truth, y) =>
    shown.flatMap((predicted, x) => {
      const count = confusion[truth][predicted];
      return count > 0 ? [{ x, y, count, share: count / scores.perClass[labels[truth]].support }] : [];
    }),
  );
  const room = roomFor(names, NAME_COLUMNS);
  const [marginLeft, marginRight] = [room + 28, 0.6 * room];
  const width = Math.min(room > 110 ? 64 : Math.max(64, room), (WIDTH - marginLeft - marginRight) / names.length);
  const height = Math.min(width, names.length > 12 ? 26 : 40);
  const isSlanted = room - 8 > width;
  const marginTop = isSlanted ? 0.75 * room + 28 : 48;
  const counts = (isDark: boolean): Plot.Markish => {
    const own = cells.filter(({ share }) => share > 0.4 === isDark);
    const style = { fill: isDark ? '#fff' : INK, fontSize: width < 34 ? 10 : 12, pointerEvents: 'none' };
    return Plot.text(own, { x: 'x', y: 'y', text: ({ count }) => String(count), ...style });
  };
  const plot = draw('Confusion matrix', {
    width: marginLeft + width * names.length + marginRight,
    height: marginTop + height * names.length + 2,
    marginLeft,
    marginRight,
    marginTop,
    marginBottom: 2,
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
      rowNames(names, NAME_COLUMNS),
      Plot.text(names, {
        x: indices(names),
        frameAnchor: 'top',
        lineAnchor: 'middle',
        dy: -12,
        ...(isSlanted && { rotate: -45, textAnchor: 'start', dy: -8 }),
        ...nameChannels(NAME_COLUMNS),
      }),
      Plot.text(['Predicted'], { frameAnchor: 'top', dy: 2 - marginTop, fontWeight: 600 }),
      Plot.text(['True'], {
        frameAnchor: 'left',
        textAnchor: 'middle',
        dx: 8 - marginLeft,
        rotate: -90,
        fontWeight: 600,
      }),
    ],
  });
  return figure(
    'confusion',
    'Confusion matrix',
    plot,
    `Counts of ${split} rows. The shade is a cell's share of its true class.`,
    shown.length < labels.length &&
      `Showing ${shown.length} of ${whole(labels.length)} classes: those of the commonest confusions.`,
  );
}

export function classFigure({ scores, split }: Scored): Html {
  // A class with no rows that is never predicted has no scores, though they read 0.
  const isPredicted = (index: number): boolean =>
    scores.thresholds ? scores.confusion[index][1] > 0 : scores.confusion.some((row) => row[index] > 0);
  const present = scores.labels.filter((label, index) => scores.perClass[label].support > 0 || isPredicted(index));
  const rows = present
    .map((label) => ({ label, ...scores.perClass[label] }))
    .sort((a, b) => b.f1 - a.f1)
    .slice(-MAX_CLASSES);
  const names = rows.map(({ label }) => label);
  const y = indices(rows);
  const lowest = 100 * Math.min(...rows.flatMap(({ precision, recall }) => [precision, recall]));
  const column = (heading: string, dx: number, cell: (row: ClassScores) => string): Plot.Markish => [
    Plot.text(rows.map(cell), { y, frameAnchor: 'right', dx }),
    Plot.text([heading], { frameAnchor: 'top-right', dx, dy: -16, fontWeight: 600 }),
  ];
  const plot = draw('Precision, recall and F1 by class', {
    width: WIDTH,
    height: 22 * rows.length + 46,
    marginLeft: roomFor(names, 40),
    marginRight: 120,
    marginTop: 20,
    marginBottom: 26,
    x: {
      label: null,
      percent: true,
      domain: [Math.min(lowest, 90), 100],
      nice: true,
      inset: 10,
      grid: true,
      tickFormat: (value: number) => `${value}%`,
    },
    y: bands(rows),
    marks: [
      Plot.gridY(y, { strokeOpacity: 0.06 }),
      rowNames(names, 40),
      Plot.ruleY(rows, { y, x1: 'precision', x2: 'recall', stroke: PALE, strokeWidth: 3 }),
      Plot.dot(rows, { y, x: 'precision', r: 5.5, fill: SERIES[4] }),
      Plot.dot(rows, { y, x: 'recall', r: 4, fill: BLUE }),
      Plot.tickX(rows, { y, x: 'f1', stroke: INK, strokeWidth: 1.5, inset: 3 }),
      column('F1', 56, ({ f1 }) => percent(f1)),
      column('Rows', 116, ({ support }) => whole(support)),
    ],
  });
  const absent = scores.labels.length - present.length;
  return figure(
    'classes',
    'Scores by class',
    [legend(Object.entries({ Precision: SERIES[4], Recall: BLUE })), plot],
    `On the ${split} rows, sorted by F1, which the tick marks.`,
    rows.length < present.length &&
      `Showing the ${rows.length} of ${whole(present.length)} classes with the lowest F1.`,
    absent > 0 && `Left out, with no rows and no predictions: ${counted(absent, 'class', 'classes')}.`,
  );
}

export function mistakesFigure({ scores, split, mistakes }: Scored): Html {
  const total = scores.thresholds
    ? mistakes.length
    : scores.rows - sum(scores.confusion.map((row, index) => row[index]));
  if (total === 0) return figure('mistakes', 'Worst mistakes', '', `The model labels every ${split} row correctly.`);
  const shown = mistakes.slice(0, MAX_MISTAKES);
  const rows = shown.map(({ text, label, predicted, probability }) => [
    text === null ? '–' : shortened(text, 240),
    shortened(label || '(none)', 60),
    shortened(predicted || '(none)', 60),
    `${(100 * probability).toFixed(1)}%`,
  ]);
  return figure(
    'mistakes',
    'Worst mistakes',
    table({ columns: ['Text', 'True', 'Predicted', 'Probability'], textColumns: 3, rows }),
    shown.length < total
      ? `The ${shown.length} most confident of ${counted(total, 'mistake')} on the ${split} rows.`
      : `Every mistake on the ${split} rows, the most confident first.`,
    scores.thresholds !== undefined && 'The probability is that of the surest wrong answer on one label.',
    shown.some(({ text }) => text === null) && 'The texts are missing, as the data is not at hand.',
  );
}
