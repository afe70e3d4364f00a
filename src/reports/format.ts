// Numbers and names as the page and the tables print them. Scores are in percent.

import stringWidth from 'string-width';
import { printable } from '../support/printable.js';
import { percent, formatCount as whole } from '../support/units.js';
import type { Interval, Scores } from '../tasks/evaluation/metrics.js';
import { taskOfScores } from '../tasks/registry.js';
import type { Spread } from './content.js';

export { percent, whole };

export const METRIC_NAMES = { accuracy: 'accuracy', microF1: 'micro-F1', macroF1: 'macro-F1' } as const;

export const capitalised = (text: string): string => text[0].toUpperCase() + text.slice(1);
export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${whole(count)} ${count === 1 ? one : many}`;

export function signed(share: number): string {
  const size = percent(Math.abs(share));
  return Number(size) === 0 ? size : `${share < 0 ? '−' : '+'}${size}`;
}

export const meanAndSd = ({ mean, sd }: Spread): string =>
  sd === null ? percent(mean) : `${percent(mean)} ± ${percent(sd)}`;

/** Ends that would round to the same figure are rounded outwards. */
export function interval([low, high]: Interval, format = percent): string {
  const ends = format(low) === format(high) ? [Math.floor(low * 1e4) / 1e4, Math.ceil(high * 1e4) / 1e4] : [low, high];
  return ends.map((end) => format(end)).join(' to ');
}

export const PART_NAMES = [
  ['network', 'network alone'],
  ['svm', 'SVM alone'],
] as const;

/** One score of each of a blend's parts, to follow a sentence. Empty for any other model. */
export function blendNote<Key extends string>(
  parts: Record<'network' | 'svm', Record<Key, number>> | undefined,
  key: Key,
): string {
  return parts
    ? `. A blend: ${PART_NAMES.map(([part, name]) => `${name} ${percent(parts[part][key])}`).join(', ')}`
    : '';
}

/** Says which rows a score leaves out, if it leaves out any. */
export function leftOutNote(scores: Scores): string | undefined {
  const { leftOut, allRows } = scores;
  if (!leftOut || !allRows) return undefined;
  const reasons = [
    leftOut.trained > 0 && `${counted(leftOut.trained, 'row')} that the model was trained on`,
    leftOut.nearCopies > 0 && `${counted(leftOut.nearCopies, 'near copy', 'near copies')} of training rows`,
    leftOut.dev > 0 && `${counted(leftOut.dev, 'row')} that dev has too`,
  ];
  return (
    `Left out: ${reasons.filter(Boolean).join(', ')}. On all ${whole(allRows.rows)} rows, ` +
    `${taskOfScores(scores).metric} is ${percent(allRows.microF1)} and macro-F1 ${percent(allRows.macroF1)}.`
  );
}

export const pValue = (p: number): string => (p < 0.001 ? '<0.001' : p.toFixed(3));
export const seconds = (time: number): string => (time < 9.95 ? time.toFixed(1) : whole(time));

/** A setting's value, without the noise of arithmetic such as 0.1 + 0.2. */
export function settingValue(value: unknown): string {
  if (typeof value === 'number') return String(Number(value.toPrecision(12)));
  return typeof value === 'string' ? value : JSON.stringify(value);
}

const graphemes = new Intl.Segmenter();

/** One line of at most `columns`, a Chinese character being two. The middle goes, as long names often start alike. */
export function shortened(text: string, columns: number): string {
  const line = printable(text);
  const split = (part: string): string[] => Array.from(graphemes.segment(part), ({ segment }) => segment);
  const fitting = (parts: string[], room: number): string[] => {
    let used = 0;
    return parts.filter((part) => {
      used += stringWidth(part);
      return used <= room;
    });
  };
  const reach = 4 * columns;
  if (line.length <= reach && stringWidth(line) <= columns) return line;
  const start = fitting(split(line.slice(0, reach)), Math.ceil((columns - 1) / 2));
  const end = fitting(split(line.slice(-reach)).reverse(), Math.floor((columns - 1) / 2)).reverse();
  return `${start.join('')}…${end.join('')}`;
}
