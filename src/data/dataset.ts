import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { UserError } from '../support/errors.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import { type ClassEntry, readClasses } from './classes.js';
import { CORPUS_FILES, LABELLED_CORPUS_NAMES } from './corpora/names.js';
import { ensureCorpus } from './corpora/store.js';
import { fairRowsOf, hasFewLabels } from './few-labels.js';
import type { Contents } from './in-memory.js';
import { countLabels, hasLabelSets, labelsIn } from './labels.js';
import { depthOf, levelSeparatorOf, withoutAncestors } from './levels.js';
import { listSome } from './list-some.js';
import type { Pairing } from './pair-columns.js';
import { isPair } from './pairs.js';
import { type ColumnListener, type RememberedColumns, readByColumns, rememberColumns } from './remembered-columns.js';
import { located } from './root.js';
import { type DataSettings, trainingSourceOf } from './settings.js';
import { spellLike } from './spellings.js';
import { FEWEST_TO_SCORE, joinSplits, labelsOf, limitRows, SPLIT_RULE, type SplitRule, type Splits } from './split.js';
import { type Listener, splitSources } from './split-sources.js';
import { type Row, type RowPlace, readTable, textsOf } from './table.js';

export interface Dataset {
  labels: string[];
  /** Some row has several labels, or none. */
  isMultiLabel?: boolean;
  /** Only where some label has several levels. */
  levelSeparator?: string;
  /** Every row's text is a pair. */
  isPairs?: boolean;
  /** The labelled rows are too few to hold any out, so all but those of a dev or test file are training rows. */
  isUnsplit?: true;
  /** Of `data.classes`, by class. */
  descriptions?: Map<string, string>;
  /** Of `data.unlabelled`, once a model that learns from them has been chosen. */
  unlabelled?: string[];
  train: Row[];
  dev: Row[];
  test: Row[];
}

/** The rows of one file, and the setting that names it. */
export interface DataFile {
  role: 'path' | keyof Splits;
  path: string;
  rows: Row[];
  unlabelled?: RowPlace[];
  /** Absent for a folder, or a file with no columns. */
  columns?: RememberedColumns;
}

/** What a dataset depends on besides the data settings. */
export interface Provenance {
  splitRule?: SplitRule;
  /** The columns to read, where the settings name none. */
  columns?: RememberedColumns;
  /** Whether the first file may, must or must not hold pairs. Left out, only `data.pair` makes any. */
  pairing?: Pairing;
  /** When to hold no rows out. Left out: never. */
  unsplit?: 'always' | 'if few';
  classes?: ClassEntry[];
  /** The rows of a run that this one goes on from. */
  earlier?: Dataset;
  /** Files of the settings that a program has given in memory. */
  contents?: Contents;
  keepsIdentifiers?: boolean;
}

/** A class with fewer training rows than this is reported. */
const RARE_CLASS_ROWS = 5;

/** SHA-256 of the texts and labels, in order. */
export function fingerprint(rows: Row[]): string {
  const hash = createHash('sha256');
  for (const { text, label, labels } of rows) hash.update(`${JSON.stringify([text, labels ?? label])}\n`);
  return hash.digest('hex');
}

export function splitTextsOf({ train, dev, test }: Splits): Record<keyof Splits, string[]> {
  return { train: textsOf(train), dev: textsOf(dev), test: textsOf(test) };
}

/** The settings with a named corpus replaced by its files. */
async function withFiles(settings: DataSettings, reporter: Reporter): Promise<DataSettings> {
  if (!settings.corpus) return settings;
  const folder = await ensureCorpus(settings.corpus, reporter);
  const [first, dev, test] = CORPUS_FILES[settings.corpus].map((file) => join(folder, file));
  const files = dev ? { train: first, dev, test } : { path: first };
  const layout = {
    text: 'text',
    pair: undefined,
    label: 'label',
    labelSeparator: undefined,
    levelSeparator: undefined,
    separator: '\t',
    encoding: 'utf-8',
  };
  return { ...settings, ...files, ...layout };
}

const holdsPairs = ({ rows }: DataFile): boolean => isPair(rows[0].text);

/** The files that the settings name, as they are. The first is the one to train on. */
export async function readSources(
  given: DataSettings,
  reporter: Reporter,
  onBadRow?: (problem: string) => void,
  { splitRule, columns: remembered = {}, pairing, earlier, contents, keepsIdentifiers }: Provenance = {},
): Promise<DataFile[]> {
  const settings = await withFiles(given, reporter);
  if (!settings.path && !settings.train) {
    throw new UserError(
      'no data to train on; pass --data FILE, or set data.path, data.train or data.corpus ' +
        `(${LABELLED_CORPUS_NAMES.join(', ')})${settings.unlabelled ? '; with no labels, name the classes in data.classes' : ''}`,
    );
  }
  const sources: DataFile[] = [];
  const byFirstRule = splitRule === 1;
  for (const role of ['path', 'train', 'dev', 'test'] as const) {
    const path = settings[role] && located(settings[role]);
    if (!path) continue;
    const source: DataFile = { role, path, rows: [] };
    const onColumns: ColumnListener['onColumns'] = (taken) => {
      source.columns = rememberColumns(taken);
    };
    const columns = sources[0]?.columns ?? remembered;
    const { rows, unlabelled } = await readByColumns(
      {
        ...settings,
        byFirstRule,
        pairing: pairing && sources[0] ? (holdsPairs(sources[0]) ? 'needed' : 'refused') : pairing,
        onColumns,
        contents,
        keepsIdentifiers,
        earlierLabels: earlier?.labels,
        splitBy: sources.length === 0 ? settings : {},
      },
      columns,
      reporter,
      (options) => readTable(path, options, reporter, onBadRow),
    );
    if (rows[0].isSuggested && Object.keys(columns).length > 0) source.columns = columns;
    const known = [...(earlier?.labels ?? []), ...labelsOf(sources[0]?.rows ?? [])];
    const isExact = byFirstRule || settings.exactLabels;
    sources.push({ ...source, rows: isExact ? rows : spellLike(rows, known, path, reporter), unlabelled });
  }
  return sources;
}

function checkLabels(labels: string[], [first, ...others]: DataFile[], { refuse }: Listener): void {
  if (labels.length < 2) {
    refuse(
      `${first.path}: training needs at least 2 classes, but found ` +
        `${labels.length === 0 ? 'none' : `only ${listSome(labels)}`}; add rows of another class, or check data.label`,
    );
  }
  const known = new Set(labels);
  for (const { path, rows } of others) {
    const unseen = labelsOf(rows).filter((label) => !known.has(label));
    if (unseen.length > 0) {
      refuse(
        `${path}: labels that no training row has: ${listSome(unseen)}; ` +
          `respell them as in training (${listSome(labels)}), or add training rows for them`,
      );
    }
  }
}

/** `list` names what has the `known` classes. */
function warnOfNewClasses(
  labels: string[],
  known: Iterable<string>,
  list: string,
  { path, rows }: DataFile,
  listener: Listener,
): void {
  const expected = new Set(known);
  const added = labels.filter((label) => !expected.has(label));
  const first = added.length > 0 && rows.find((row) => labelsIn(row).some((label) => !expected.has(label)));
  if (!first) return;
  listener.warn(
    `${first.file ?? path}:${first.line}: classes that ${list} lacks are added: ${listSome(added)}; if that is a typo, mend it`,
  );
}

/** A run that held no rows out has no split to keep, so its rows are cut afresh with the new ones, whose labels count. */
function pooled([first, ...others]: DataFile[], earlier: Dataset | undefined): { read: DataFile[]; earlier?: Dataset } {
  if (!earlier?.isUnsplit || earlier.dev.length + earlier.test.length > 0) return { read: [first, ...others], earlier };
  const newer = new Set([first, ...others].flatMap(({ rows }) => textsOf(rows)));
  return {
    read: [{ ...first, rows: [...earlier.train.filter(({ text }) => !newer.has(text)), ...first.rows] }, ...others],
  };
}

export function areFew([first]: DataFile[], earlier?: Dataset): boolean {
  const rows = [...(earlier?.train ?? []), ...first.rows];
  return !holdsPairs(first) && hasFewLabels(new Set(textsOf(rows)).size, countLabels(rows).size);
}

/** The labels of some rows with the classes that are named besides, which take the rows' spellings. */
function withClasses(labels: string[], classes: ClassEntry[]): Pick<Dataset, 'labels' | 'descriptions'> {
  if (classes.length === 0) return { labels };
  const named = spellLike(classes, labels, 'data.classes', silentReporter);
  return {
    labels: labelsOf([...labels.map((label) => ({ label })), ...named]),
    descriptions: new Map(named.map(({ label, description }) => [label, description])),
  };
}

/** Splits what was read as training does. It goes on after each `refuse` that returns. */
export function assemble(
  files: DataFile[],
  settings: DataSettings,
  listener: Listener,
  { splitRule = SPLIT_RULE, unsplit, classes = [], ...provenance }: Provenance = {},
): Dataset {
  const { read, earlier } = pooled(files, provenance.earlier);
  const isUnsplit = unsplit === 'always' || (unsplit === 'if few' && areFew(read, earlier));
  const levelSeparator = splitRule === 1 ? undefined : levelSeparatorOf(settings);
  const sources = read.map((source) => ({ ...source, rows: withoutAncestors(source.rows, levelSeparator) }));
  const own = splitSources(sources, settings, listener, { rule: splitRule, isUnsplit, hasDev: !!earlier?.dev.length });
  const isMultiLabel = provenance.earlier?.isMultiLabel || sources.some(({ rows }) => hasLabelSets(rows));
  // Rows are split by their rarest label, so all those of another might be held out.
  const ownLabels = labelsOf(hasLabelSets(sources[0].rows) ? sources[0].rows : own.train);
  const { maxTrainRows = Number.POSITIVE_INFINITY } = settings;
  if (maxTrainRows < ownLabels.length) {
    listener.refuse(`data.maxTrainRows: ${maxTrainRows} rows cannot cover ${ownLabels.length} classes; raise it`);
  }
  const train = limitRows(own.train, maxTrainRows, settings.splitSeed);
  if (train.length < own.train.length) {
    listener.info(`data.maxTrainRows: using ${train.length} of ${own.train.length} training rows`);
  }
  const fixed = sources.flatMap(({ role }) => (role === 'dev' || role === 'test' ? [role] : []));
  const splits = earlier ? joinSplits(earlier, { ...own, train }, fixed) : { ...own, train };
  const { labels, descriptions } = withClasses(earlier ? labelsOf(splits.train) : ownLabels, classes);
  checkLabels(labels, sources, listener);
  if (descriptions) warnOfNewClasses(labels, descriptions.keys(), 'data.classes', files[0], listener);
  else if (provenance.earlier?.isUnsplit) {
    warnOfNewClasses(labels, provenance.earlier.labels, 'the earlier model', files[0], listener);
  }
  const hasLevels = levelSeparator !== undefined && depthOf(labels, levelSeparator) > 1;
  if (levelSeparator && settings.levelSeparator && !hasLevels) {
    listener.refuse(
      `data.levelSeparator: no label has "${levelSeparator}" between two names, as in ${listSome(labels)}; mend it, or remove it`,
    );
  }
  const isPairs = holdsPairs(sources[0]);
  return {
    ...splits,
    labels,
    ...(isMultiLabel && { isMultiLabel }),
    ...(hasLevels && { levelSeparator }),
    ...(isPairs && { isPairs }),
    ...(isUnsplit && { isUnsplit }),
    ...(descriptions && { descriptions }),
  };
}

/** Data with no labelled rows at all. */
function ofClassesAlone(classes: ClassEntry[], settings: DataSettings): Dataset {
  const { labels, descriptions } = withClasses([], classes);
  if (labels.length < 2) {
    throw new UserError(
      `data.classes: training needs at least 2 classes, and it names only ${listSome(labels) || 'none'}`,
    );
  }
  const levelSeparator = levelSeparatorOf(settings);
  const levels = levelSeparator !== undefined && depthOf(labels, levelSeparator) > 1 && { levelSeparator };
  return { labels, descriptions, ...levels, isUnsplit: true, train: [], dev: [], test: [] };
}

/** What training can go on with, but should not in silence. */
export function doubtsAbout({ labels, train, dev, test, isUnsplit }: Dataset): string[] {
  const doubts: string[] = [];
  const counts = countLabels(train);
  const rare = labels.filter((label) => (counts.get(label) ?? 0) < RARE_CLASS_ROWS);
  if (rare.length > 0) doubts.push(`classes with fewer than ${RARE_CLASS_ROWS} training rows: ${listSome(rare)}`);
  if (dev.length === 0 && !isUnsplit) {
    doubts.push(`there are no dev rows, since no class has ${FEWEST_TO_SCORE} distinct texts; add rows`);
  }
  const scored = test.length > 0 ? test : isUnsplit ? fairRowsOf(train).map((row) => train[row]) : dev;
  const hard = scored.filter(({ isSuggested }) => isSuggested).length;
  if (hard > 0) {
    doubts.push(
      `${hard} of the ${scored.length} rows that score this run were chosen by "data suggest" for being hard, so the ` +
        'score is no guide to the model; for a fair one, label some random rows and give them to evaluate or compare, with --data',
    );
  }
  return doubts;
}

/** Reads, splits and checks the data that the settings name, and tells which columns were read. */
export async function readDataset(
  settings: DataSettings,
  reporter: Reporter,
  provenance: Provenance,
  checkSources?: (sources: DataFile[]) => void,
): Promise<{ dataset: Dataset; columns?: RememberedColumns }> {
  const classes = await readClasses(settings, reporter);
  if (settings.classes && !trainingSourceOf(settings) && !provenance.earlier) {
    return { dataset: ofClassesAlone(classes, settings), columns: provenance.columns };
  }
  const sources = await readSources(settings, reporter, undefined, provenance);
  checkSources?.(sources);
  const listener: Listener = {
    info: (message) => reporter.info(message),
    warn: (message) => reporter.warn(message),
    refuse(message): never {
      throw new UserError(message);
    },
  };
  const dataset = assemble(sources, settings, listener, { ...provenance, classes });
  for (const doubt of doubtsAbout(dataset)) reporter.warn(doubt);
  return { dataset, columns: sources[0].columns };
}

/** The data that the settings name, as a new run would split it. */
export async function loadDataset(settings: DataSettings, reporter: Reporter): Promise<Dataset> {
  return (await readDataset(settings, reporter, { pairing: 'allowed' })).dataset;
}
