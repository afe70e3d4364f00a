// The tables that people read, apart from how the page, Markdown and LaTeX write them.

import { countLeftOut } from '../data/known-texts.js';
import { listSome } from '../data/list-some.js';
import { type Metric, mean } from '../tasks/evaluation/comparison.js';
import type { Scores } from '../tasks/evaluation/metrics.js';
import { taskOfScores } from '../tasks/registry.js';
import {
  CLASS_SCORES,
  type Difference,
  type ExperimentReport,
  type RunReport,
  type Scored,
  type VariantResult,
} from './content.js';
import {
  capitalised,
  counted,
  interval,
  leftOutNote,
  meanAndSd,
  metricName,
  PART_NAMES,
  percent,
  pValue,
  scoreName,
  seconds,
  shortened,
  signed,
  splitName,
  whole,
} from './format.js';
import { type Group, groupsOf, isOutdone, leading } from './groups.js';
import { english, paragraph, type Say } from './language.js';

export type Cell = string | { strong: string };

export interface Table {
  columns: string[];
  /** How many of the first columns hold text. The others hold numbers. */
  textColumns: number;
  rows: Cell[][];
  /** Rows that sum up the others. */
  footer?: Cell[][];
}

export interface Section {
  /** Names it in its LaTeX label, in both languages. */
  key: (string | null)[];
  heading: string | null;
  caption: string;
  table?: Table;
}

export const textOf = (cell: Cell): string => (typeof cell === 'string' ? cell : cell.strong);

export const SIGNIFICANCE = 0.05;
const MAX_CLASS_ROWS = 60;
const TEST_NAMES: Record<Difference['test'], [string, string]> = {
  mcnemar: ["McNemar's exact test", ' McNemar 精确检验'],
  permutation: ['a paired permutation test', '配对置换检验'],
  bootstrap: ['a bootstrap over rows and seeds', '对样本和随机种子的自助法（bootstrap）'],
};
const MEAN_NAMES: Record<string, string> = { micro: '微平均', macro: '宏平均', weighted: '加权平均' };

const noScore = (say: Say): string[] => ['', '', say('no score', '无得分')];
const meanName = (kind: string, say: Say): string => say(`${capitalised(kind)} mean`, MEAN_NAMES[kind]);
const classColumns = (say: Say): string[] => say(['Precision', 'Recall', 'F1'], ['精确率', '召回率', 'F1']);
const allRight = (say: Say): string => say('All labels right', '标签全对');

export type Column<Row> = [heading: string, cell: (row: Row) => Cell];

/** A table whose first column names each row. A column that is `false` is left out. */
export function tableOf<Row>(rows: Row[], given: (Column<Row> | false)[]): Table {
  const columns = given.filter((column) => column !== false);
  const cells = rows.map((row) => columns.map(([, cell]) => cell(row)));
  return { columns: columns.map(([heading]) => heading), textColumns: 1, rows: cells };
}

export function variantTable(
  { variants, metric, leadMetric, split }: Group<VariantResult>,
  say = english,
  shown = variants,
): Table {
  const depth = variants.reduce((most, { levels = [] }) => Math.max(most, levels.length), 1);
  const hasDev = split === 'test' && variants.some(({ dev }) => dev);
  const hasBaseline = variants.some(({ versusBaseline }) => versusBaseline);
  const marked = (text: string, { isWinner }: VariantResult): Cell => (isWinner ? { strong: text } : text);
  const spread = (key: Metric, one: VariantResult): Cell =>
    split === 'dev' && key === metric ? marked(meanAndSd(one[key]), one) : meanAndSd(one[key]);
  return tableOf(shown, [
    [say('Variant', '方案'), ({ name }) => name],
    [say('Runs', '次数'), ({ runs }) => whole(runs)],
    hasDev && [say('Dev', '验证集'), (one) => (one.dev ? marked(percent(one.dev[metric].mean), one) : '')],
    [scoreName(split, leadMetric, say), (one) => spread(leadMetric, one)],
    [say('95% CI', '95% 置信区间'), (one) => interval(one[leadMetric].interval, percent, say)],
    [capitalised(metricName('macroF1', say)), (one) => spread('macroF1', one)],
    leadMetric !== 'accuracy' && [allRight(say), ({ accuracy }) => percent(accuracy.mean)],
    ...Array.from(
      { length: depth - 1 },
      (_, at): Column<VariantResult> => [
        say(`Level ${at + 1}`, `第 ${at + 1} 级`),
        ({ levels }) => (levels?.[at] ? meanAndSd(levels[at][metric]) : ''),
      ],
    ),
    ...(variants.some(({ parts }) => parts) ? PART_NAMES : []).map(
      ([part, name, inChinese]): Column<VariantResult> => [
        capitalised(say<string>(name, inChinese)),
        ({ parts }) => (parts ? percent(parts[part][metric]) : ''),
      ],
    ),
    variants.some(({ allRows }) => allRows) && [
      say('All rows', '全部样本'),
      (one) => percent(one.allRows?.[metric] ?? one[metric].mean),
    ],
    hasBaseline && [
      'Δ',
      (one) => (one.isBaseline ? say('baseline', '基线') : one.versusBaseline ? signed(one.versusBaseline.mean) : ''),
    ],
    hasBaseline && [say('Adj. p', '校正 p'), (one) => (one.versusBaseline ? pValue(one.versusBaseline.adjustedP) : '')],
    variants.some(({ weights }) => weights !== undefined) && [
      say('Weights', '参数量'),
      ({ weights }) => (weights === undefined ? '' : whole(weights)),
    ],
    [say('Seconds', '秒'), (one) => seconds(one.seconds)],
  ]);
}

export function unscoredNote({ variants, split }: Group<VariantResult>, say = english): string | false {
  const unscored = [...new Set(variants.flatMap((variant) => variant.unscored ?? []))];
  if (unscored.length === 0) return false;
  const some = `${unscored
    .slice(0, 5)
    .map((label) => shortened(label, 80))
    .join('、')}${unscored.length > 5 ? `等 ${unscored.length} 类` : ''}`;
  return say(
    `No score covers ${listSome(unscored)}, for want of ${split} rows.`,
    `${splitName(split, say)}中没有以下类别的样本，得分不涵盖它们：${some}。`,
  );
}

export function variantCaption(group: Group, say: Say): string {
  const { variants, metric, leadMetric, split } = group;
  const [name, lead] = [metric, leadMetric].map((key) => metricName(key, say));
  const tests = [...new Set(variants.flatMap(({ versusBaseline }) => versusBaseline?.test ?? []))]
    .map((test) => say(...TEST_NAMES[test]))
    .join(say(' or, for other variants, ', '或（对另一些方案）'));
  const leftOut = variants.reduce((most, { leftOut: own }) => Math.max(most, own ? countLeftOut(own) : 0), 0);
  const overRuns = variants.some(({ runs }) => runs > 1)
    ? say(': mean ± sd over the runs', '，为各次运行的均值 ± 标准差')
    : '';
  const among = isOutdone(group)
    ? say(' among the variants with all their runs', '（只比较全部运行都已完成的方案）')
    : '';
  return paragraph(say, [
    say(
      `Scores on the ${split} rows, in percent${overRuns}, with a bootstrap interval of the ${lead}.`,
      `${splitName(split, say)}上的得分（%）${overRuns}；区间是${lead}的自助法置信区间。`,
    ),
    variants.some(({ levels }) => levels) &&
      say(
        `The scores are of whole paths. A level's column is the ${name} with every label cut to that level.`,
        `得分按完整路径计算。各级一列是把标签截到该级后的${name}。`,
      ),
    unscoredNote(group, say),
    variants.some((variant) => variant.parts) &&
      say(`A blend also has the ${name} of each of its parts alone.`, `融合模型另列出各部分单独的${name}。`),
    leftOut > 0 &&
      say(
        `Rows whose texts training has seen, or nearly, are left out: up to ${whole(Math.ceil(leftOut))} in a run. "All rows" is the ${name} with them.`,
        `与训练文本相同或几乎相同的样本不计入得分，每次运行最多 ${whole(Math.ceil(leftOut))} 条；“全部样本”是计入它们时的${name}。`,
      ),
    variants.some(({ splitRule }) => splitRule === 1) &&
      say(
        'These runs used split rule 1, under which copies of training texts count.',
        '这些运行采用划分规则 1，与训练文本重复的样本也计入得分。',
      ),
    variants.some(({ isWinner }) => isWinner) &&
      say(
        `Bold marks the best mean dev ${name}${among}; dev loss breaks a tie.`,
        `粗体是最高的验证集${name}均值${among}；并列时看验证集损失。`,
      ),
    tests &&
      say(
        `Δ is the difference in ${name} from the baseline, in points; its p is from ${tests}, adjusted by Holm's method.`,
        `Δ 是${name}与基线之差（百分点）；p 值来自${tests}，并经 Holm 方法校正。`,
      ),
    variants.some(({ isBaseline }) => isBaseline) &&
      variants.some(({ isBaseline, versusBaseline }) => !isBaseline && !versusBaseline) &&
      say('A variant with no Δ was scored on other rows than the baseline.', '没有 Δ 的方案，其评分样本与基线不同。'),
  ]);
}

type FullSection = Required<Section> & { heading: string };

/** Each class's scores, for as many of the leading variants as a page can hold. */
export function classMeansSections(group: Group, say: Say): FullSection[] {
  const most = group.variants.reduce((count, { details }) => Math.max(count, details.classes?.length ?? 0), 0);
  if (most === 0 || most + 2 > MAX_CLASS_ROWS) return [];
  const { shown, note } = leading(group, Math.floor(MAX_CLASS_ROWS / (most + 2)), say);
  const rows = shown.flatMap(({ name, unscored = [], details: { classes = [], weighted } }): Cell[][] => [
    ...classes.map((one) => [name, one.label, ...CLASS_SCORES.map((key) => percent(one[key]))]),
    ...unscored.map((label) => [name, label, ...noScore(say)]),
    [name, meanName('macro', say), ...CLASS_SCORES.map((key) => percent(mean(classes.map((one) => one[key]))))],
    ...(weighted ? [[name, meanName('weighted', say), ...CLASS_SCORES.map((key) => percent(weighted[key]))]] : []),
  ]);
  const heading = group.name === null ? say('By class', '各类别') : group.name + say(', by class', '，各类别');
  const caption = paragraph(say, [
    say(
      `Scores on the ${group.split} rows, in percent: means over the runs.`,
      `${splitName(group.split, say)}上的得分（%），为各次运行的均值。`,
    ),
    note,
  ]);
  const table = { columns: [say('Variant', '方案'), say('Class', '类别'), ...classColumns(say)], textColumns: 2, rows };
  return [{ key: [group.name, 'classes'], heading, caption, table }];
}

export const unfinishedHeading = (say: Say): string => say('Unfinished runs', '未完成的运行');

export function unfinishedTable(unfinished: ExperimentReport['unfinished'], say: Say): Table {
  const rows = unfinished.map(({ name, error }) => [
    name,
    error?.split('\n')[0] ?? say('Not run to an end', '未运行完'),
  ]);
  return { columns: say(['Run', 'Reason'], ['运行', '原因']), textColumns: 2, rows };
}

export const unfinishedCaption = (count: number, say: Say): string =>
  say(
    `${counted(count, 'run has', 'runs have')} no result, so the scores leave ${count === 1 ? 'it' : 'them'} out.`,
    `有 ${whole(count)} 次运行没有结果，未计入得分。`,
  );

export function notRunSection(notRun: NonNullable<ExperimentReport['notRun']>, say: Say): FullSection {
  const rows = notRun.map(({ name, missing }) => [name, missing]);
  return {
    key: ['not-run'],
    heading: say('Not run', '未运行'),
    caption: say('These variants need files that were not there.', '这些方案所需的文件不存在。'),
    table: { columns: say(['Variant', 'Needs'], ['方案', '所需文件']), textColumns: 2, rows },
  };
}

/** These go into papers, so they leave out why a run failed, which names local paths. */
export function experimentSections(report: ExperimentReport, say = english): Section[] {
  const { unfinished, notRun } = report;
  const sections = groupsOf(report).flatMap((group): Section[] => [
    {
      key: [group.name, 'results'],
      heading: group.name,
      caption: variantCaption(group, say),
      table: variantTable(group, say),
    },
    ...classMeansSections(group, say),
  ]);
  if (notRun) sections.push(notRunSection(notRun, say));
  if (unfinished.length === 0) return sections;
  const caption = unfinishedCaption(unfinished.length, say);
  const table = { columns: [say('Run', '运行')], textColumns: 1, rows: unfinished.map(({ name }) => [name]) };
  return [...sections, { key: ['unfinished'], heading: unfinishedHeading(say), caption, table }];
}

/** Each kind of mean over the classes, with its precision, recall and F1. With one label a text, micro is accuracy. */
export function averagesOf(scores: Scores): [kind: string, ...means: number[]][] {
  const kinds = (['micro', 'macro', 'weighted'] as const).slice(scores.thresholds ? 0 : 1);
  return kinds.map((kind) => [kind, scores[`${kind}Precision`], scores[`${kind}Recall`], scores[`${kind}F1`]]);
}

export function classTable(scores: Scores, say: Say, labels = scores.labels): Table {
  const row = (name: Cell, rows: number, ...shares: number[]): Cell[] => [name, whole(rows), ...shares.map(percent)];
  const single = (name: Cell, rows: number, share: number): Cell[] => [name, whole(rows), '', '', percent(share)];
  const rows = labels.map((label) => {
    const { support, precision, recall, f1 } = scores.perClass[label];
    return support === 0 ? [label, '0', ...noScore(say)] : row(label, support, precision, recall, f1);
  });
  const lead = metricName(taskOfScores(scores).leadMetric, say);
  const footer = [
    ...averagesOf(scores).map(([kind, ...means]) => row({ strong: meanName(kind, say) }, scores.rows, ...means)),
    single({ strong: scores.thresholds ? allRight(say) : capitalised(lead) }, scores.rows, scores.accuracy),
  ];
  const others: [name: string, own: Scores | undefined][] = [
    ...(scores.levels ?? [])
      .slice(0, -1)
      .map((own, at): [string, Scores] => [say(`level ${at + 1}`, `第 ${at + 1} 级`), own]),
    ...PART_NAMES.map(([part, name, inChinese]): [string, Scores | undefined] => [
      say<string>(name, inChinese),
      scores.parts?.[part],
    ]),
  ];
  for (const [name, own] of others) {
    if (!own) continue;
    const which = say(', ', '，') + name;
    footer.push(row(meanName('macro', say) + which, own.rows, own.macroPrecision, own.macroRecall, own.macroF1));
    footer.push(single(capitalised(lead) + which, own.rows, own.microF1));
  }
  return { columns: [say('Class', '类别'), say('Rows', '样本数'), ...classColumns(say)], textColumns: 1, rows, footer };
}

export function classCaption({ split, scores }: Scored, say: Say): string {
  const lead = metricName(taskOfScores(scores).leadMetric, say);
  const [first, macro] = [scores.microF1Interval, scores.macroF1Interval].map((ends) => interval(ends, percent, say));
  return paragraph(say, [
    say(
      `Scores on the ${split} rows, in percent. The 95% intervals are ${first} for ${lead} and ${macro} for macro-F1.`,
      `${splitName(split, say)}上的得分（%）。95% 置信区间：${lead}为 ${first}，宏平均F1为 ${macro}。`,
    ),
    leftOutNote(scores, say),
  ]);
}

export function runSections({ outcome }: RunReport, say = english): Section[] {
  const section = { key: ['results'], heading: null };
  if ('missing' in outcome) {
    return [{ ...section, caption: say('No scores: ', '没有得分：') + outcome.missing.replaceAll('\n', ' ') }];
  }
  return [{ ...section, caption: classCaption(outcome, say), table: classTable(outcome.scores, say) }];
}
