import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { CORPUS_FILES, LABELLED_CORPUS_NAMES } from './corpora/names.js';
import { ensureCorpus } from './corpora/store.js';
import { countBy } from './formats/sheet.js';
import type { DataSettings } from './settings.js';
import { foldRows, labelsOf, limitRows, mergeDuplicates, type Splits, splitRows } from './split.js';
import { type Row, readRows } from './table.js';

export interface Dataset {
  labels: string[];
  train: Row[];
  dev: Row[];
  test: Row[];
}

/** A class with fewer training rows than this is reported. */
const RARE_CLASS_ROWS = 5;

/** SHA-256 of the texts and labels, in order. */
export function fingerprint(rows: Row[]): string {
  const hash = createHash('sha256');
  for (const { text, label } of rows) hash.update(`${JSON.stringify([text, label])}\n`);
  return hash.digest('hex');
}

function listSome(values: string[]): string {
  const shown = values.slice(0, 5).map((value) => JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value));
  return shown.join(', ') + (values.length > shown.length ? ` and ${values.length - shown.length} more` : '');
}

/** The settings with a named corpus replaced by its files. */
async function withFiles(settings: DataSettings, reporter: Reporter): Promise<DataSettings> {
  if (!settings.corpus) return settings;
  const folder = await ensureCorpus(settings.corpus, reporter);
  const [first, dev, test] = CORPUS_FILES[settings.corpus].map((file) => join(folder, file));
  const files = dev ? { train: first, dev, test } : { path: first };
  return { ...settings, ...files, text: 'text', label: 'label', encoding: undefined };
}

async function splitFile(path: string, settings: DataSettings, testShare: number, reporter: Reporter): Promise<Splits> {
  const { rows, merged, conflicts } = mergeDuplicates(await readRows(path, settings, reporter));
  if (merged > 0) reporter.info(`${path}: duplicate rows merged: ${merged}`);
  if (conflicts.length > 0) {
    reporter.warn(`${path}: texts dropped for having two labels: ${conflicts.length} (${listSome(conflicts)})`);
  }
  const { splitSeed, fold, folds, devShare } = settings;
  if (!fold || !folds) return splitRows(rows, splitSeed, { dev: devShare, test: testShare });
  const [label, fewest] = [...countBy(rows, (row) => row.label)].sort((a, b) => a[1] - b[1])[0] ?? ['', folds];
  if (fewest < folds) {
    throw new UserError(
      `${path}: ${folds} folds need ${folds} distinct texts of each class, but ${listSome([label])} has ${fewest}; ` +
        'add rows, or use fewer folds',
    );
  }
  return foldRows(rows, splitSeed, fold, folds, devShare);
}

async function readSplits(train: string, settings: DataSettings, reporter: Reporter): Promise<Splits> {
  if (settings.folds) {
    throw new UserError(`data.folds: ${train} is part of a fixed split; for folds, give all the rows as data.path`);
  }
  const read = (path: string): Promise<Row[]> => readRows(path, settings, reporter);
  const splits = settings.dev
    ? { train: await read(train), dev: await read(settings.dev), test: [] }
    : await splitFile(train, settings, 0, reporter);
  return { ...splits, test: settings.test ? await read(settings.test) : [] };
}

function reportOverlap(splits: Splits, reporter: Reporter): void {
  for (const [part, other] of [
    ['dev', 'train'],
    ['test', 'train'],
    ['test', 'dev'],
  ] as const) {
    const texts = new Set(splits[other].map((row) => row.text));
    const shared = splits[part].filter((row) => texts.has(row.text)).length;
    if (shared > 0) {
      reporter.warn(
        `${shared} of ${splits[part].length} ${part} texts are also in ${other}, which can raise the score`,
      );
    }
  }
}

function checkLabels(dataset: Dataset, settings: DataSettings, reporter: Reporter): void {
  const { labels, train } = dataset;
  if (labels.length < 2) {
    throw new UserError(
      `${settings.path ?? settings.train}: training needs at least 2 classes, but found ` +
        `${labels.length === 0 ? 'none' : `only ${listSome(labels)}`}; add rows of another class, or check data.label`,
    );
  }
  const counts = countBy(train, (row) => row.label);
  for (const part of ['dev', 'test'] as const) {
    const unseen = labelsOf(dataset[part]).filter((label) => !counts.has(label));
    if (unseen.length > 0) {
      throw new UserError(
        `${settings[part]}: labels that no training row has: ${listSome(unseen)}; ` +
          `respell them as in training (${listSome(labels)}), or add training rows for them`,
      );
    }
  }
  const rare = labels.filter((label) => (counts.get(label) ?? 0) < RARE_CLASS_ROWS);
  if (rare.length > 0) reporter.warn(`classes with fewer than ${RARE_CLASS_ROWS} training rows: ${listSome(rare)}`);
  const fold = (label: string): string => label.normalize('NFKC').toLowerCase();
  const spellings = countBy(labels, fold);
  const alike = labels.filter((label) => spellings.get(fold(label)) !== 1);
  if (alike.length > 0) reporter.warn(`labels that differ only in case or width stay apart: ${listSome(alike)}`);
}

/** Reads, splits and checks the data that the settings name. */
export async function loadDataset(given: DataSettings, reporter: Reporter): Promise<Dataset> {
  const settings = await withFiles(given, reporter);
  let splits: Splits;
  if (settings.path) splits = await splitFile(settings.path, settings, settings.testShare, reporter);
  else if (settings.train) splits = await readSplits(settings.train, settings, reporter);
  else {
    throw new UserError(
      'no data to train on; pass --data FILE, or set data.path, data.train or data.corpus ' +
        `(${LABELLED_CORPUS_NAMES.join(', ')})`,
    );
  }
  const train = limitRows(splits.train, settings.maxTrainRows ?? Number.POSITIVE_INFINITY, settings.splitSeed);
  if (train.length < splits.train.length) {
    reporter.info(`data.maxTrainRows: using ${train.length} of ${splits.train.length} training rows`);
  }
  const dataset = { ...splits, train, labels: labelsOf(train) };
  checkLabels(dataset, settings, reporter);
  reportOverlap(dataset, reporter);
  if (dataset.dev.length === 0) {
    reporter.warn(
      `there are no dev rows, since no class has ${Math.ceil(1 / settings.devShare)} distinct texts; ` +
        'add rows, or raise data.devShare',
    );
  }
  return dataset;
}
