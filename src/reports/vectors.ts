// The results of an experiment on word vectors, and their tables.
import type { Finding } from './findings.js';
import { percent, seconds, shortened } from './format.js';
import { english, paragraph, type Say } from './language.js';
import { type Column, type Section, type Table, tableOf } from './tables.js';

export interface VectorMeasure {
  /** The benchmark's file name. */
  benchmark: string;
  name: 'recall' | 'similarity' | 'spearman';
  /** Over the runs. Null where too little of the benchmark is covered. */
  mean: number | null;
  sd: number | null;
  /** The mean less that of the row's baseline. Null if it has none, or is one. */
  difference: number | null;
  coverage: number;
}

export interface VectorRow {
  name: string;
  /** What sets it apart. */
  settings: Record<string, unknown>;
  /** Finished ones. */
  runs: number;
  measures: VectorMeasure[];
  /** The mean time of training, without finding the words. For BTP, of both rounds. */
  seconds: number;
  /** Of the first run, for each word that was asked for. The list is empty if the word has no vector. */
  nearest: { word: string; nearest: { word: string; similarity: number }[] }[];
}

export interface VectorExperimentResult {
  name: string;
  folder: string;
  /** The rows that have a finished run. */
  results: VectorRow[];
  /** Runs that have no result yet. */
  unfinished: number;
}

const MEASURE_NAMES: Record<VectorMeasure['name'], [string, string]> = {
  recall: ['recall, %', '召回率（%）'],
  similarity: ['similarity', '相似度'],
  spearman: ['ρ', 'ρ'],
};

const headingOf = ({ benchmark, name }: VectorMeasure, say: Say): string =>
  `${benchmark} ${say(...MEASURE_NAMES[name])}`;

const shown = ({ name }: VectorMeasure, value: number): string =>
  name === 'recall' ? percent(value) : value.toFixed(3);

function scoreCell(measure: VectorMeasure): string {
  if (measure.mean === null) return '';
  return shown(measure, measure.mean) + (measure.sd === null ? '' : ` ± ${shown(measure, measure.sd)}`);
}

function differenceCell({ measures: [first] }: VectorRow): string {
  return first.difference === null ? '' : (first.difference < 0 ? '−' : '+') + shown(first, Math.abs(first.difference));
}

export function vectorTable(results: VectorRow[], say = english): Table {
  const [first, ...others] = results[0].measures.map(
    (measure, index): Column<VectorRow> => [headingOf(measure, say), ({ measures }) => scoreCell(measures[index])],
  );
  return tableOf(results, [
    [say('Variant', '方案'), ({ name }) => name],
    [say('Runs', '次数'), ({ runs }) => String(runs)],
    first,
    results.some(differenceCell) && ['Δ', differenceCell],
    ...others,
    [say('Seconds', '秒'), (row) => seconds(row.seconds)],
  ]);
}

/** Each benchmark's coverage, or its range over the rows. */
export function coverageCaption(results: VectorRow[], say = english): string {
  const parts = results[0].measures.map(({ benchmark }, index) => {
    const shares = results.map(({ measures }) => 100 * measures[index].coverage);
    const range = new Set([Math.min(...shares), Math.max(...shares)].map((share) => share.toFixed(1)));
    return `${benchmark} ${[...range].join(say(' to ', ' 至 '))}%`;
  });
  const list = [...new Set(parts)];
  return say(`Coverage: ${list.join(', ')}.`, `覆盖率：${list.join('，')}。`);
}

/** Nothing if no variant has a first score. */
export function vectorFinding(results: VectorRow[], say: Say): Finding | undefined {
  const scoreOf = ({ measures: [first] }: VectorRow): number | null => first.mean;
  const [best] = results.filter((row) => scoreOf(row) !== null).sort((a, b) => Number(scoreOf(b)) - Number(scoreOf(a)));
  if (!best) return undefined;
  const [name, measure, score] = [
    shortened(best.name, 160),
    headingOf(best.measures[0], say),
    scoreCell(best.measures[0]),
  ];
  return [
    say(`“${name}” has the highest ${measure}: ${score}.`, `“${name}”的 ${measure} 最高，为 ${score}。`),
    say('Word vectors are not tested for significance.', '词向量之间不做显著性检验。'),
  ];
}

export function vectorSections({ results, unfinished }: VectorExperimentResult, say: Say): Section[] {
  const left = unfinished > 0 && say(`Runs with no result yet: ${unfinished}.`, `还有 ${unfinished} 次运行没有结果。`);
  const main = { key: ['results'], heading: null };
  if (results.length === 0) return [{ ...main, caption: left || '' }];
  const caption = paragraph(say, [
    say(
      "Mean ± sd over seeds. Any Δ is the first score less the baseline's.",
      '各随机种子的均值 ± 标准差。Δ 是第一项得分与基线之差。',
    ),
    coverageCaption(results, say),
    left,
  ]);
  const neighbours = results[0].nearest.map(({ word }, index): Section => {
    const wordsOf = ({ nearest }: VectorRow): string[] => nearest[index].nearest.map((one) => one.word);
    const rows = results.map((row) => [
      row.name,
      wordsOf(row).join(' ') || say('(it has no vector)', '（没有词向量）'),
    ]);
    return {
      key: ['nearest', word],
      heading: say(`Nearest to ${word}`, `与“${word}”最近的词`),
      caption: say("From each row's first seed, the nearest first.", '取自各方案的第一个随机种子，由近到远。'),
      table: { columns: say(['Variant', 'Words'], ['方案', '词']), textColumns: 2, rows },
    };
  });
  return [{ ...main, caption, table: vectorTable(results, say) }, ...neighbours];
}
