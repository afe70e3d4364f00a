import { groupBy } from '../support/collections.js';
import type { Metric } from '../tasks/evaluation/comparison.js';
import type { ExperimentReport, VariantDetails, VariantResult } from './content.js';
import { whole } from './format.js';
import type { Say } from './language.js';

export type Variant = VariantResult & { details: VariantDetails };

/** Variants that are compared with each other, in the order of the experiment's file. */
export interface Group<Row = Variant> {
  name: string | null;
  /** What they are compared in. */
  metric: Metric;
  leadMetric: VariantResult['leadMetric'];
  split: 'dev' | 'test';
  variants: Row[];
}

/** Micro-F1 leads if it does for any row, since for the others it equals their accuracy. */
export function metricsOfRows(rows: VariantResult[], asked: Metric): Pick<Group, 'metric' | 'leadMetric'> {
  const leadMetric = rows.some((row) => row.leadMetric === 'microF1') ? 'microF1' : 'accuracy';
  return { metric: asked === 'macroF1' ? asked : leadMetric, leadMetric };
}

export function groupsOf({ results, details, metric }: ExperimentReport): Group[] {
  const variants = results.map((result, index) => ({ ...result, details: details[index] }));
  return groupRows(variants, metric);
}

export function groupRows<Row extends VariantResult>(rows: Row[], metric: Metric): Group<Row>[] {
  // Variants may bring their own data, and one column must not mix dev scores with test scores.
  const groups = groupBy(rows, ({ group, split }) => [group, split]);
  return groups.map((variants) => ({
    name: variants[0].group,
    ...metricsOfRows(variants, metric),
    split: variants[0].split,
    variants,
  }));
}

export const namesOf = (variants: Variant[]): string[] => variants.map(({ name }) => name);

export const hasRole = ({ isWinner, isBaseline }: Variant): boolean => isWinner || isBaseline;

/** Whether a variant that lacks some of its runs has a better dev score than the winner. */
export function isOutdone({ variants, metric }: Group): boolean {
  const devScore = ({ dev }: Variant): number => dev?.[metric].mean ?? 0;
  const winner = variants.find(({ isWinner }) => isWinner);
  return winner !== undefined && variants.some((variant) => devScore(variant) > devScore(winner) + 1e-9);
}

/** The winner, the baseline, then the others by their dev score: never by test. */
export function ranked({ variants, metric }: Group): Variant[] {
  const priority = ({ isWinner, isBaseline, dev }: Variant): number =>
    isWinner ? 3 : isBaseline ? 2 : (dev?.[metric].mean ?? -1);
  return variants.toSorted((a, b) => priority(b) - priority(a));
}

/** The first `limit` of `ranked`, in the file's order, and a sentence that says so if any are left out. */
export function leading(group: Group, limit: number, say: Say): { shown: Variant[]; note: string } {
  const { variants } = group;
  const kept = new Set(ranked(group).slice(0, limit));
  const which = variants.some(({ dev }) => dev)
    ? say('the best on dev', '验证集得分最高者')
    : say('the first', '排在前面的');
  const baseline = variants.some(({ isBaseline }) => isBaseline) ? say(', and the baseline', '及基线') : '';
  const all = whole(variants.length);
  const sentence = say(
    `Showing ${limit} of ${all} variants: ${which}${baseline}.`,
    `共 ${all} 个方案，只显示 ${limit} 个：${which}${baseline}。`,
  );
  const note = variants.length > limit ? sentence : '';
  return { shown: variants.filter((variant) => kept.has(variant)), note };
}
