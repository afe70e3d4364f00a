import { type ConfigOptions, loadConfig } from '../../config/load.js';
import { readClasses } from '../../data/classes.js';
import { areFew, assemble, doubtsAbout, fingerprint, readSources } from '../../data/dataset.js';
import {
  baselineOf,
  type Crossing,
  classSizes,
  countSharedTexts,
  findCrossings,
  findLeaks,
  groupByText,
  type LabelShape,
  labelShapeOf,
  lengthsOf,
} from '../../data/findings.js';
import { type Rows, type SplitRows, withRows } from '../../data/in-memory.js';
import { countLabels } from '../../data/labels.js';
import { fieldsOf, isEmpty, type TextFields } from '../../data/pairs.js';
import { hasUsualSplit, trainingSourceOf } from '../../data/settings.js';
import { labelsOf } from '../../data/split.js';
import type { Row, RowPlace } from '../../data/table.js';
import { UserError } from '../../support/errors.js';
import { type Reporter, silentReporter } from '../../support/reporter.js';
import { type Cut, countCut } from './cut.js';
import { rankWrongLabels } from './wrong-labels.js';

export interface CheckDataOptions extends Omit<ConfigOptions, 'data'> {
  /** A file of labelled texts, or the rows themselves. The `line` of such a row is its index plus 1. */
  data?: string | Rows | SplitRows;
  reporter?: Reporter;
}

/** Where a row is. A file that is one text has no `line`. */
export interface Place {
  file: string;
  line?: number;
}

/** A text with one label, and every row that says so. */
export interface Labelled extends TextFields {
  label: string;
  /** Where the text has several labels or none. `label` is then these, joined by `|`. */
  labels?: string[];
  places: Place[];
}

export interface DataCheck extends LabelShape {
  /** All labelled ones, duplicates too. `labels`, `majority` and `lengths` count the same rows. */
  rows: number;
  labels: Record<string, number>;
  /** SHA-256 of the texts and labels, in order. */
  fingerprint: string;
  /** The commonest label, and the accuracy of always answering it: for multi-label data, the micro-F1. */
  majority: { label: string; share: number };
  /** The rows that `train` would put in each part, unless they are so few that it cross-validates. */
  split: { train: number; dev: number; test: number };
  /** In characters. */
  lengths: { shortest: number; median: number; percentile95: number; longest: number };
  cut: Cut;
  empty: Place[];
  /** Rows with no label, which are set aside and not among `rows`. */
  unlabelled: Place[];
  /** The most repeated first. */
  duplicates: Labelled[];
  /** For each text whose rows disagree, one entry for each answer. */
  conflicts: Labelled[][];
  /** Rows of `part` whose text `other` has too: exactly, or but for case, width, spaces and punctuation. */
  leaks: (TextFields & {
    part: 'dev' | 'test';
    other: 'train' | 'dev';
    isExact: boolean;
    place: Place;
    otherPlace: Place;
  })[];
  /** Only for pairs: the dev and test rows whose first text a training row has too, and those whose second. */
  sharedTexts?: { first: number; second: number };
  /** Columns that look like a customer or a ticket, and whose values the split parts. */
  crossings: Crossing[];
  /** Of `checked` distinct rows, those that got another label out of fold, the most doubtful first. */
  wrongLabels: { checked: number; suspects: (Labelled & { predicted: string; doubt: number })[] };
  warnings: string[];
  /** Why `train` would refuse the data. */
  errors: string[];
}

const placeOf = ({ file, line }: RowPlace): Place => ({ file: file as string, line });

/** `byLabel` leaves a pair joined, as the search for wrong labels reads it. */
const parted = (one: Labelled): Labelled => ({ ...one, ...fieldsOf(one.text) });

function byLabel(rows: Row[]): Labelled[] {
  const found = new Map<string, Labelled>();
  for (const row of rows) {
    const { text, label, labels } = row;
    if (!found.has(label)) found.set(label, { text, label, ...(labels && { labels }), places: [] });
    found.get(label)?.places.push(placeOf(row));
  }
  return [...found.values()];
}

/** Describes labelled data as `train` would read it. It rejects only if a file cannot be read as rows. */
export async function checkData(options: CheckDataOptions): Promise<DataCheck> {
  const { reporter = silentReporter, data: given } = options;
  const isFile = given === undefined || typeof given === 'string';
  const { config } = await loadConfig({ ...options, data: isFile ? given : undefined });
  const { data, contents } = isFile ? { data: config.data, contents: undefined } : withRows(config.data, given, '');
  if (!trainingSourceOf(data)) {
    throw new UserError('no data to check; give a FILE, a --config, or --set data.train=FILE');
  }
  const [warnings, errors]: string[][] = [[], []];
  const refuse = (message: string): void => void errors.push(message);
  const listener: Reporter = {
    info: (message) => reporter.info(message),
    warn: (message) => void warnings.push(message),
    task: (...task) => reporter.task(...task),
  };
  const sources = await readSources(data, listener, refuse, { contents, keepsIdentifiers: true, pairing: 'allowed' });
  for (const { path, rows } of sources) for (const row of rows) row.file ??= path;
  // What it would say of merged and dropped rows is listed in full below.
  const dataset = assemble(
    sources,
    data,
    { ...silentReporter, refuse },
    { classes: await readClasses(data, listener) },
  );
  warnings.push(...doubtsAbout(dataset));
  if (!options.config && hasUsualSplit(data) && areFew(sources)) {
    reporter.info(
      'With so few labels, train with no config learns from every row and cross-validates. The split below is for other models.',
    );
  }

  const rows = sources.flatMap((source) => source.rows);
  const counts = countLabels(rows);
  const commonest = classSizes(rows)[0]?.[0] ?? '';
  const texts = groupByText(rows.filter(({ text }) => !isEmpty(text))).map(byLabel);
  const distinct = texts.flat();
  const ranking = await rankWrongLabels(distinct, reporter);
  if (typeof ranking === 'string') warnings.push(`wrong labels were not looked for: ${ranking}`);
  const { checked, suspicions } = typeof ranking === 'string' ? { checked: 0, suspicions: [] } : ranking;
  if (checked > 0 && checked < distinct.length) {
    const left = distinct.length - checked;
    warnings.push(`distinct rows whose labels were not checked, for a tiny class or a huge file: ${left}`);
  }
  return {
    rows: rows.length,
    labels: Object.fromEntries(labelsOf(rows).map((label) => [label, counts.get(label) as number])),
    ...labelShapeOf(dataset),
    fingerprint: fingerprint(rows),
    majority: { label: commonest, share: baselineOf(commonest, rows) },
    split: { train: dataset.train.length, dev: dataset.dev.length, test: dataset.test.length },
    lengths: lengthsOf(rows),
    cut: await countCut(
      rows.map(({ text }) => text),
      config,
    ),
    empty: rows.filter(({ text }) => isEmpty(text)).map(placeOf),
    unlabelled: sources.flatMap(({ unlabelled = [] }) => unlabelled.map(placeOf)),
    duplicates: distinct
      .filter(({ places }) => places.length > 1)
      .map(parted)
      .sort((a, b) => b.places.length - a.places.length),
    conflicts: texts.filter((labels) => labels.length > 1).map((labels) => labels.map(parted)),
    leaks: findLeaks(dataset).map(({ part, other, row, twin }) => ({
      part,
      other,
      isExact: row.text === twin.text,
      ...fieldsOf(row.text),
      place: placeOf(row),
      otherPlace: placeOf(twin),
    })),
    ...(dataset.isPairs && { sharedTexts: countSharedTexts(dataset) }),
    crossings: findCrossings(dataset),
    wrongLabels: { checked, suspects: suspicions.map(({ row, ...verdict }) => ({ ...parted(row), ...verdict })) },
    warnings,
    errors,
  };
}
