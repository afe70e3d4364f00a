// Numbers and names as the page and the tables print them. Scores are in percent.

import stringWidth from 'string-width';
import { printable } from '../support/printable.js';
import { percent, formatCount as whole } from '../support/units.js';
import type { Interval, Scores } from '../tasks/evaluation/metrics.js';
import type { Metric } from '../tasks/evaluation/outcomes.js';
import { taskOfScores } from '../tasks/registry.js';
import type { Spread } from './content.js';
import { english, type Say } from './language.js';

export { percent, whole };

const METRIC_NAMES: Record<Metric, [string, string]> = {
  accuracy: ['accuracy', '准确率'],
  microF1: ['micro-F1', '微平均F1'],
  macroF1: ['macro-F1', '宏平均F1'],
};

export const metricName = (metric: Metric, say: Say): string => say(...METRIC_NAMES[metric]);
const SPLITS = { dev: '验证集', test: '测试集', 'cross-validated': '交叉验证' };
export type ScoredRows = keyof typeof SPLITS;

export const splitName = (split: ScoredRows, say: Say): string => say(split, SPLITS[split]);
/** As in `Test accuracy`. */
export const scoreName = (split: ScoredRows, metric: Metric, say: Say): string =>
  capitalised(splitName(split, say)) + say(' ', '') + metricName(metric, say);

export const escapeMarkup = (text: string): string =>
  printable(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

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
export function interval([low, high]: Interval, format = percent, say = english): string {
  const ends = format(low) === format(high) ? [Math.floor(low * 1e4) / 1e4, Math.ceil(high * 1e4) / 1e4] : [low, high];
  return ends.map((end) => format(end)).join(say(' to ', ' 至 '));
}

export const confidence = (ends: Interval, say: Say, format = percent): string =>
  `${say('95% CI', '95% 置信区间')} ${interval(ends, format, say)}`;

export const PART_NAMES = [
  ['network', 'network alone', '仅网络'],
  ['svm', 'SVM alone', '仅 SVM'],
] as const;

/** One score of each of a blend's parts, to follow a sentence. Empty for any other model. */
export function blendNote<Key extends string>(
  parts: Record<'network' | 'svm', Record<Key, number>> | undefined,
  key: Key,
  say: Say,
): string {
  if (!parts) return '';
  const scores = PART_NAMES.map(
    ([part, name, inChinese]) => `${say<string>(name, inChinese)} ${percent(parts[part][key])}`,
  );
  return say(`. A blend: ${scores.join(', ')}`, `。融合模型：${scores.join('，')}`);
}

/** Says which rows a score leaves out, if it leaves out any. */
export function leftOutNote(scores: Scores, say = english): string | undefined {
  const { leftOut, allRows } = scores;
  if (!leftOut || !allRows) return undefined;
  const { trained, nearCopies, dev } = leftOut;
  const reasons = [
    trained > 0 && say(`${counted(trained, 'row')} that the model was trained on`, `${whole(trained)} 条训练过的样本`),
    nearCopies > 0 &&
      say(
        `${counted(nearCopies, 'near copy', 'near copies')} of training rows`,
        `${whole(nearCopies)} 条与训练样本几乎相同的样本`,
      ),
    dev > 0 && say(`${counted(dev, 'row')} that dev has too`, `${whole(dev)} 条验证集中也有的样本`),
  ].filter(Boolean);
  const [rows, name] = [whole(allRows.rows), metricName(taskOfScores(scores).leadMetric, say)];
  const [first, macro] = [allRows.microF1, allRows.macroF1].map(percent);
  return say(
    `Left out: ${reasons.join(', ')}. On all ${rows} rows, ${name} is ${first} and macro-F1 ${macro}.`,
    `未计入：${reasons.join('、')}。若按全部 ${rows} 条计算，${name}为 ${first}，宏平均F1为 ${macro}。`,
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

/** As a reader counts them. Most texts need no segmenter, which is slow. */
export const charactersOf = (text: string): string[] =>
  /^[ -~\u4e00-\u9fff]*$/.test(text) ? [...text] : Array.from(graphemes.segment(text), ({ segment }) => segment);

/** One line of at most `columns`, a Chinese character being two. The middle goes, as long names often start alike. */
export function shortened(text: string, columns: number): string {
  const line = printable(text);
  const fitting = (parts: string[], room: number): string[] => {
    let used = 0;
    return parts.filter((part) => {
      used += stringWidth(part);
      return used <= room;
    });
  };
  const reach = 4 * columns;
  if (line.length <= reach && stringWidth(line) <= columns) return line;
  const start = fitting(charactersOf(line.slice(0, reach)), Math.ceil((columns - 1) / 2));
  const end = fitting(charactersOf(line.slice(-reach)).reverse(), Math.floor((columns - 1) / 2)).reverse();
  return `${start.join('')}…${end.join('')}`;
}
