// Data with too few labelled rows to hold any out.
import { groupBy } from '../support/collections.js';
import { compareLabels } from './labels.js';
import { inHashOrder, leadersOf } from './split.js';
import type { Row } from './table.js';

/** Above these, a network is as good or better: see docs/reference/tasks.md. */
export const [FEW_ROWS, FEW_ROWS_A_CLASS, FEW_ROWS_OF_MANY_CLASSES] = [600, 20, 2000];

/** With fewer texts that are unlike one another, a cross-validated score would say nothing. */
const FEWEST_TO_CROSS_VALIDATE = 4;

const FEWEST_FAIR_ROWS = 20;

export function hasFewLabels(rows: number, classes: number): boolean {
  return rows <= Math.max(FEW_ROWS, Math.min(FEW_ROWS_A_CLASS * classes, FEW_ROWS_OF_MANY_CLASSES));
}

/** The rows that can stand for new texts: not those that `data suggest` chose for being hard, if enough others are there. */
export function fairRowsOf(rows: Row[]): number[] {
  const fair = [...rows.keys()].filter((row) => !rows[row].isSuggested);
  return fair.length >= FEWEST_FAIR_ROWS ? fair : [...rows.keys()];
}

/** The rows that are joined, directly or through others, by being copies of one text or by `data.group`. */
function unitsOf(ordered: Row[]): Row[][] {
  const parents = new Map<Row | string, Row | string>();
  const rootOf = (key: Row | string): Row | string => (parents.has(key) ? rootOf(parents.get(key) as Row) : key);
  for (const [at, leader] of leadersOf(ordered).entries()) {
    for (const other of [leader, ordered[at].group ?? leader]) {
      const [own, theirs] = [rootOf(ordered[at]), rootOf(other)];
      if (own !== theirs) parents.set(own, theirs);
    }
  }
  return groupBy(ordered, rootOf);
}

/** The indices of each fold's rows, or no folds if the rows are too few. Each class is spread over them evenly. */
export function dealFolds(rows: Row[], most: number, seed: number): number[][] {
  const units = unitsOf(inHashOrder(rows, seed)).sort(([a], [b]) => compareLabels(a.label, b.label));
  if (units.length < FEWEST_TO_CROSS_VALIDATE) return [];
  const indices = new Map(rows.map((row, at) => [row, at]));
  const folds = Array.from({ length: Math.min(most, units.length) }, (): number[] => []);
  for (const [at, unit] of units.entries())
    folds[at % folds.length].push(...unit.map((row) => indices.get(row) as number));
  return folds;
}
