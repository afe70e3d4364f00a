import { isAbsolute, relative } from 'node:path';
import type { DataCheck, Place } from '../api/check/check.js';
import type { TextFields } from '../data/pairs.js';
import { printable } from '../support/printable.js';
import { formatCount, percent } from '../support/units.js';
import { taskOf } from '../tasks/registry.js';
import type { Task } from '../tasks/task.js';
import { formatTable, truncate } from './table.js';

const SHOWN = { classes: 30, examples: 5, suspects: 20, places: 3, errors: 10 };
const LABEL_WIDTH = 24;
const TEXT_WIDTH = 60;

const showLabel = (label: string): string => truncate(printable(label || '(none)'), LABEL_WIDTH);

function showText({ text, pair }: TextFields): string {
  const parts = pair === undefined ? [text] : [text, pair];
  return parts
    .map((part) => truncate(printable(part.slice(0, 10 * TEXT_WIDTH)), TEXT_WIDTH / parts.length))
    .join(' ‖ ');
}

/** As `FILE:LINE`, which terminals and editors can open. Later places in the same file are lines alone. */
function showPlaces(places: Place[]): string {
  const shown = places.slice(0, SHOWN.places).map(({ file, line }, index) => {
    if (line !== undefined && places[index - 1]?.file === file) return String(line);
    const near = relative(process.cwd(), file);
    return `${near.startsWith('..') || isAbsolute(near) ? file : near}${line === undefined ? '' : `:${line}`}`;
  });
  const more = places.length - shown.length;
  return printable(shown.join(', ')) + (more > 0 ? ` and ${formatCount(more)} more` : '');
}

/** A title over a table of the first items. */
function section<Item>(
  title: string,
  header: string[],
  items: Item[],
  rowsOf: (item: Item) => string[][],
  limit = SHOWN.examples,
): string {
  if (items.length === 0) return title;
  const table = formatTable([header, ...items.slice(0, limit).flatMap(rowsOf)], header.length);
  const more = items.length > limit ? `\nand ${formatCount(items.length - limit)} more, which --json lists` : '';
  return `${title}\n${(table + more).replace(/^/gm, '  ')}`;
}

const taskIn = (check: DataCheck): Task => taskOf({ ...check, labels: [] });

function formatClasses(check: DataCheck): string {
  const { rows, labels, majority, split } = check;
  const { type, metric } = taskIn(check);
  const classes = Object.entries(labels).sort((a, b) => b[1] - a[1]);
  const lines = classes.map(([label, count]) => [showLabel(label), formatCount(count), percent(count / rows)]);
  // The rarest classes matter as much as the commonest.
  const hidden = lines.length - SHOWN.classes;
  if (hidden > 1) lines.splice(SHOWN.classes / 2, hidden, [`(${formatCount(hidden)} more)`]);
  const mean = classes.reduce((sum, [, count]) => sum + count, 0) / rows;
  const [train, dev, test] = [split.train, split.dev, split.test].map(formatCount);
  return [
    `Rows: ${formatCount(rows)}. Classes: ${formatCount(classes.length)}. ` +
      `Training would use ${train} training, ${dev} dev and ${test} test rows.`,
    ...(metric === 'accuracy' ? [] : [`The data is ${type}: a row has ${mean.toFixed(2)} labels on average.`]),
    formatTable([['class', 'rows', '%'], ...lines]).replace(/^/gm, '  '),
    `Always answering "${showLabel(majority.label)}" scores ${percent(majority.share)}%${metric === 'accuracy' ? '' : ` ${metric}`}.`,
  ].join('\n');
}

function formatLengths({ lengths, cut, empty, unlabelled, sharedTexts }: DataCheck): string {
  const { shortest, median, percentile95, longest } = lengths;
  const [least, middle, most, all] = [shortest, median, percentile95, longest].map(formatCount);
  return [
    `Characters in a ${sharedTexts ? 'pair' : 'text'}: ${least} to ${all}, median ${middle}; 95% have at most ${most}.`,
    `Texts cut at ${cut.setting} (${cut.limit}): ${cut.isEstimate ? 'about ' : ''}${formatCount(cut.rows)} ` +
      `(${percent(cut.share)}%).`,
    ...(empty.length > 0 ? [`Empty texts: ${formatCount(empty.length)} (${showPlaces(empty)}).`] : []),
    ...(unlabelled.length > 0
      ? [`Rows set aside for having no label: ${formatCount(unlabelled.length)} (${showPlaces(unlabelled)}).`]
      : []),
  ].join('\n');
}

function formatLeaks({ leaks, split }: DataCheck): string[] {
  if (leaks.length === 0) return ['Texts that two parts share: 0.'];
  return [...new Set(leaks.map(({ part, other }) => `${part} ${other}`))].map((direction) => {
    const found = leaks.filter(({ part, other }) => `${part} ${other}` === direction);
    const [{ part, other }] = found;
    const near = found.filter(({ isExact }) => !isExact).length;
    const title =
      `Texts of ${part} that ${other} has too: ${formatCount(found.length)} (${percent(found.length / split[part])}%)` +
      `${near > 0 ? `, ${formatCount(near)} of them as near copies` : ''}.`;
    return section(title, [part, other, 'text'], found, ({ place, otherPlace, ...texts }) => [
      [showPlaces([place]), showPlaces([otherPlace]), showText(texts)],
    ]);
  });
}

function formatSharedTexts({ sharedTexts, split }: DataCheck): string[] {
  if (!sharedTexts) return [];
  const [first, second, all] = [sharedTexts.first, sharedTexts.second, split.dev + split.test].map(formatCount);
  return [
    `Of ${all} dev and test pairs, ${first} share their first text with a training pair, and ${second} their second.` +
      (sharedTexts.first + sharedTexts.second > 0
        ? ' They count in the scores, unless both texts are shared with one pair.'
        : ''),
  ];
}

function formatCrossings({ crossings }: DataCheck): string[] {
  return crossings.map(({ column, rows, share }) =>
    printable(
      `Column ${JSON.stringify(column)} looks like a customer or a ticket, and ${formatCount(rows)} dev and test rows ` +
        `(${percent(share)}%) share a value of it with a training row. To score on new ones, set data.group to that column.`,
    ),
  );
}

/** An SVM that mends less than this share of the majority baseline's mistakes has found next to nothing in the texts. */
const LEAST_LEAD = 0.05;

function formatSuspects({ labels, sharedTexts, wrongLabels: { checked, suspects } }: DataCheck): string[] {
  if (checked === 0) return [];
  const counts = Object.values(labels);
  const majority = counts.reduce((a, b) => Math.max(a, b)) / counts.reduce((a, b) => a + b);
  const isAtChance = 1 - suspects.length / checked < majority + LEAST_LEAD * (1 - majority);
  const cause = sharedTexts
    ? 'it sees only which words two texts share, so this list says little'
    : 'check that data.text names the right column';
  const doubt = `The SVM does hardly better than the majority baseline: ${cause}.`;
  const title =
    `Likely wrong labels: an SVM that has not seen a row agrees with ${percent(1 - suspects.length / checked)}% of ` +
    `${formatCount(checked)}.${suspects.length > 0 ? ' It makes mistakes too, so read these before changing them.' : ''}`;
  const header = ['where', 'label', 'predicted', 'doubt', 'text'];
  const rowsOf = ({ places, label, predicted, doubt, ...texts }: (typeof suspects)[number]): string[][] => [
    [showPlaces(places), showLabel(label), showLabel(predicted), doubt.toFixed(2), showText(texts)],
  ];
  return [section(title, header, suspects, rowsOf, SHOWN.suspects), ...(isAtChance ? [doubt] : [])];
}

/** The whole report of `data check`. What would stop training comes last, where it stays on the screen. */
export function formatCheck(check: DataCheck): string {
  const { duplicates, conflicts, warnings, errors } = check;
  const repeats = duplicates.reduce((sum, { places }) => sum + places.length - 1, 0);
  const header = ['where', 'label', 'text'];
  const rowOf = ({ places, label, ...texts }: DataCheck['duplicates'][number]): string[] => [
    showPlaces(places),
    showLabel(label),
    showText(texts),
  ];
  const verdict = [
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...errors.slice(0, SHOWN.errors).map((error) => `Training would refuse this: ${error}`),
    ...(errors.length > SHOWN.errors
      ? [`and ${formatCount(errors.length - SHOWN.errors)} more, which --json lists`]
      : []),
  ];
  return [
    formatClasses(check),
    formatLengths(check),
    section(`Rows that repeat an earlier one: ${formatCount(repeats)}.`, header, duplicates, (one) => [rowOf(one)]),
    section(`Texts whose rows disagree: ${formatCount(conflicts.length)}.`, header, conflicts, (labels) =>
      labels.slice(0, SHOWN.examples).map(rowOf),
    ),
    ...formatLeaks(check),
    ...formatSharedTexts(check),
    ...formatCrossings(check),
    ...formatSuspects(check),
    ...(verdict.length > 0 ? [verdict.map(printable).join('\n')] : []),
  ].join('\n\n');
}
