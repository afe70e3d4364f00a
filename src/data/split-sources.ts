// Cuts the files that were read into train, dev and test, in the way that the settings ask for.
import type { Reporter } from '../support/reporter.js';
import type { DataFile } from './dataset.js';
import { fairRowsOf } from './few-labels.js';
import { countLabels, hasLabelSets } from './labels.js';
import { listSome } from './list-some.js';
import type { DataSettings } from './settings.js';
import { foldRows, inHashOrder, mergeDuplicates, type SplitRule, type Splits, splitRows } from './split.js';
import { earliestFirst, splitByUse } from './split-by-use.js';
import type { Row } from './table.js';

export interface Listener extends Pick<Reporter, 'info' | 'warn'> {
  /** Is told why training cannot go on. */
  refuse(message: string): void;
}

interface Cutting {
  rule: SplitRule;
  isUnsplit: boolean;
  /** An earlier run brings dev rows of its own. */
  hasDev: boolean;
}

const MOST_FAIR_ROWS_HELD_OUT = 0.8;

function splitAsUsed(path: string, rows: Row[], settings: DataSettings, listener: Listener): Splits {
  const { splits, later, moved } = splitByUse(rows, settings);
  const by = (['group', 'time'] as const).filter((key) => settings[key] !== undefined).map((key) => `data.${key}`);
  const needsTest = settings.testShare > 0 || settings.folds !== undefined;
  const empty = splits.dev.length === 0 ? 'dev' : needsTest && splits.test.length === 0 && 'test';
  if (empty) {
    listener.refuse(
      `${path}: ${by.join(' with ')} leaves no ${empty} rows, since it has too few different values, or each has a ` +
        'class to itself; name another column',
    );
  }
  if (later > 0) listener.info(`${path}: rows later than fold ${settings.fold}, which it does not use: ${later}`);
  if (moved.length > 0) {
    const first = settings.group === undefined ? 'row' : 'group';
    listener.warn(
      `${path}: classes that only held-out rows had, and whose first ${first} is trained on: ${listSome(moved)}`,
    );
  }
  return splits;
}

/** Suggested rows are trained on, and the others give dev and test their shares of all the rows, as far as they can. */
function splitFairly(
  rows: Row[],
  seed: number,
  { dev, test }: Record<'dev' | 'test', number>,
  rule: SplitRule,
): Splits {
  const fair = fairRowsOf(rows).map((row) => rows[row]);
  if (fair.length === rows.length) return splitRows(rows, seed, { dev, test }, rule);
  const scale = Math.max(Math.min(rows.length / fair.length, MOST_FAIR_ROWS_HELD_OUT / (dev + test)), 1);
  const splits = splitRows(fair, seed, { dev: scale * dev, test: scale * test }, rule);
  return { ...splits, train: inHashOrder([...splits.train, ...rows.filter(({ isSuggested }) => isSuggested)], seed) };
}

function splitSource(
  { role, path, ...read }: DataFile,
  settings: DataSettings,
  listener: Listener,
  { rule, isUnsplit, hasDev }: Cutting,
): Splits {
  const isByUse = (settings.group ?? settings.time) !== undefined;
  const { rows, merged, conflicts, settled } = mergeDuplicates(isByUse ? earliestFirst(read.rows) : read.rows, rule);
  if (merged > 0) listener.info(`${path}: duplicate rows merged: ${merged}`);
  if (settled.length > 0) {
    listener.info(
      `${path}: texts with two labels, settled by a clear majority: ${settled.length} (${listSome(settled)})`,
    );
  }
  if (conflicts.length > 0) {
    const fate = hasLabelSets(read.rows)
      ? 'texts whose rows disagree, and that get the labels of them all'
      : 'texts dropped for having two labels';
    listener.warn(`${path}: ${fate}: ${conflicts.length} (${listSome(conflicts)})`);
  }
  const { splitSeed, fold, folds, devShare, testShare } = settings;
  const staysWhole = hasDev && read.rows.every(({ isSuggested }) => isSuggested);
  if (staysWhole) listener.info(`${path}: its rows were chosen for being hard, so none is held out to be scored`);
  if (isUnsplit || staysWhole) return { train: inHashOrder(rows, splitSeed), dev: [], test: [] };
  if (isByUse) return splitAsUsed(path, rows, role === 'train' ? { ...settings, testShare: 0 } : settings, listener);
  if (role === 'train') return splitFairly(rows, splitSeed, { dev: devShare, test: 0 }, rule);
  if (!fold || !folds) return splitFairly(rows, splitSeed, { dev: devShare, test: testShare }, rule);
  const [label, fewest] = [...countLabels(rows)].sort((a, b) => a[1] - b[1])[0] ?? ['', folds];
  if (fewest < folds) {
    listener.refuse(
      `${path}: ${folds} folds need ${folds} distinct texts of each class, but ${listSome([label])} has ${fewest}; ` +
        'add rows, or use fewer folds',
    );
  }
  return foldRows(rows, splitSeed, fold, folds, devShare, rule);
}

export function splitSources(
  sources: DataFile[],
  settings: DataSettings,
  listener: Listener,
  cutting: Cutting,
): Splits {
  const [first] = sources;
  if (first.role === 'path') return splitSource(first, settings, listener, cutting);
  if (settings.folds) {
    listener.refuse(`data.folds: ${first.path} is part of a fixed split; for folds, give all the rows as data.path`);
  }
  const [dev, test = []] = ['dev', 'test'].map((part) => sources.find(({ role }) => role === part)?.rows);
  return { ...(dev ? { train: first.rows, dev } : splitSource(first, settings, listener, cutting)), test };
}
