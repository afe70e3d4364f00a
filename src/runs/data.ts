// The rows of a run: reading them for a new one, and finding those of a stored one again.

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { classifierKindOf } from '../classifiers/registry.js';
import type { Config } from '../config/schema.js';
import { type DataFile, type Dataset, fingerprint, type Provenance, readDataset } from '../data/dataset.js';
import type { Contents } from '../data/in-memory.js';
import { KnownTexts } from '../data/known-texts.js';
import { trainingSourceOf } from '../data/settings.js';
import { PARTS, SPLIT_RULE, type SplitRule, type Splits } from '../data/split.js';
import { type Row, textsOf } from '../data/table.js';
import { listSteps, stepName } from '../storage/checkpoint.js';
import { NETWORK, RECORD, readJson, TRAINED } from '../storage/checkpoint-files.js';
import { sha256 } from '../storage/files.js';
import { UserError } from '../support/errors.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import { checkClassesKept, checkSeveralClasses } from './kept-classes.js';
import { NO_TRAINING_ROWS, openTrained } from './open-trained.js';
import { columnsOf, type DataOrigin, pairingOf, type RunRecord } from './record.js';
import { withUnlabelled } from './unlabelled.js';

export interface RunData {
  dataset: Dataset;
  /** For the run's record. */
  origin: DataOrigin;
  /** What the model that the run starts from was trained on. */
  inherited?: KnownTexts;
  /** The test rows that were that model's too, with their present labels. */
  oldTest?: Row[];
  /** The files of rows that came in memory, which the run keeps in its folder. */
  contents?: Contents;
}

type Files = Record<string, Uint8Array>;

export function trainingTextsOf({ train, dev, test }: Splits): KnownTexts {
  return KnownTexts.of(textsOf(train), textsOf([...dev, ...test]));
}

export function storedTextsOf(files: Files): KnownTexts | undefined {
  return TRAINED in files ? KnownTexts.fromJSON(readJson(files, TRAINED)) : undefined;
}

/** The fault lies in the files of the model that a run started from, which no setting of that run names. */
export class EarlierDataError extends UserError {}

async function reloadEarlier(before: NonNullable<DataOrigin['earlier']>, reporter: Reporter): Promise<Dataset> {
  try {
    return (await reloadData(before, before.data, reporter)).dataset;
  } catch (error) {
    if (!(error instanceof UserError) || error instanceof EarlierDataError) throw error;
    throw new EarlierDataError(
      `${error.message}\nThis is data of the model that the run started from, and no setting moves it: put it back as it was.`,
    );
  }
}

/** Reads a stored run's data, which is now at `data`, by its own rule and columns. The files may have changed since. */
export function reloadData(
  record: DataOrigin & Pick<RunRecord, 'isImported'>,
  data: Config['data'],
  reporter: Reporter,
  contents?: Contents,
): Promise<RunData> {
  const pairing = record.isPairs ? 'needed' : record.isImported && 'allowed';
  return readData(record, data, reporter, { contents, pairing, unsplit: record.isUnsplit && 'always' });
}

async function readData(
  record: DataOrigin,
  data: Config['data'],
  reporter: Reporter,
  reading: Pick<Provenance, 'contents' | 'pairing' | 'unsplit'>,
): Promise<RunData> {
  const { splitRule = 1, startsAnew, earlier: before } = record;
  const earlier = before && (await reloadEarlier(before, reporter));
  const { dataset, columns } = await readDataset(data, reporter, {
    splitRule,
    columns: record.columns,
    earlier,
    ...reading,
  });
  const { isPairs, isUnsplit } = dataset;
  const origin = { splitRule, columns, isPairs, isUnsplit, startsAnew, earlier: before };
  return withOldTest({ dataset, origin, contents: reading.contents }, earlier);
}

function withOldTest(data: RunData, earlier: Dataset | undefined): RunData {
  const old = new Set(textsOf(earlier?.test ?? []));
  return earlier ? { ...data, oldTest: data.dataset.test.filter(({ text }) => old.has(text)) } : data;
}

/** The very rows that a stored run had, or else why they cannot be had. */
export async function findOwnRows(
  record: RunRecord,
  data: Config['data'],
  reporter: Reporter,
): Promise<Dataset | string> {
  if (record.isImported) return NO_TRAINING_ROWS;
  const source = trainingSourceOf(data) ?? data.classes;
  if (source === undefined) return 'an export does not say where its data is';
  try {
    const { dataset } = await reloadData(record, data, reporter);
    const isSame = PARTS.every((part) => fingerprint(dataset[part]) === record.fingerprints[part]);
    return isSame ? dataset : `${source}${record.earlier ? ', or an earlier file,' : ''} has changed`;
  } catch (error) {
    if (error instanceof UserError) return error.message;
    throw error;
  }
}

/** The same, quietly, for a command that reads another file too. Any overrides of the columns are meant for that file. */
export function findRowsBeside(record: RunRecord, data: Config['data']): Promise<Dataset | string> {
  const { text, pair, label, sheet, separator, encoding } = record.config.data;
  return findOwnRows(record, { ...data, text, pair, label, sheet, separator, encoding }, silentReporter);
}

/** The old run's rows and the new ones. */
async function continuedData(
  folder: string,
  config: Config,
  reporter: Reporter,
  { contents, unsplit }: Pick<Provenance, 'contents' | 'unsplit'>,
): Promise<RunData> {
  const { files } = await openTrained(folder, reporter, []);
  const record = readJson<RunRecord>(files, RECORD);
  const { data } = record.config;
  const { replay } = config.training;
  const stored = storedTextsOf(files);
  const found = replay || !stored ? await findOwnRows(record, data, reporter) : 'training.replay is false';
  const old = typeof found === 'string' ? undefined : found;
  const earlier = replay ? old : undefined;
  const { startsAnew } = classifierKindOf(record.config.model);
  const inherited = startsAnew ? KnownTexts.none : (stored ?? (old && trainingTextsOf(old)));
  if (startsAnew && replay && !earlier) {
    throw new UserError(
      `A model of type ${record.config.model.type} hands on only its rows, and those of ${folder} cannot be had: ${found}\n` +
        'Put its data back as it was, or give all the rows to train --data, with no --from.',
    );
  }
  function checkAlone(sources: DataFile[]): void {
    if (!replay) checkSeveralClasses(sources);
    else if (!earlier && NETWORK in files) {
      const problem = `The rows that ${folder} learnt from cannot be had: ${found}`;
      checkClassesKept(readJson<{ labels: string[] }>(files, NETWORK).labels, sources, problem, !record.isImported);
      reporter.warn(`${problem}\nOnly the new data is learnt from.`);
    }
  }
  const setsPair = config.data.pair !== undefined;
  const provenance = {
    columns: columnsOf(record),
    pairing: pairingOf(record) ?? (setsPair ? 'refused' : undefined),
    earlier,
    contents,
    unsplit,
  };
  const { dataset, columns } = await readDataset(config.data, reporter, provenance, checkAlone);
  const origin: DataOrigin = {
    splitRule: SPLIT_RULE,
    columns,
    isPairs: dataset.isPairs,
    isUnsplit: dataset.isUnsplit,
    startsAnew,
  };

  if (earlier) {
    const { splitRule, isPairs, isUnsplit } = record;
    origin.earlier = { data, splitRule, columns: record.columns, isPairs, isUnsplit, earlier: record.earlier };
    reporter.info(`The rows of ${folder} join the new ones. Where both have a text, the new label counts.`);
  }
  if (!inherited) reporter.warn(`${folder} does not say which texts it was trained on. Any in dev or test will count.`);
  return withOldTest({ dataset, origin, inherited, contents }, earlier);
}

/** The record in a run folder's newest step whose record is intact. It reads none of the weights. */
export async function peekAtRecord(runFolder: string): Promise<RunRecord | undefined> {
  for (const step of await listSteps(runFolder).catch((): number[] => [])) {
    const read = (name: string): Promise<string> => readFile(join(runFolder, stepName(step), name), 'utf8');
    try {
      const record = await read(RECORD);
      if (JSON.parse(await read('manifest.json')).files[RECORD] === sha256(record)) return JSON.parse(record);
    } catch {
      // Resuming reads the step in full, and reports what is damaged.
    }
  }
  return undefined;
}

/** The data of a run that begins now. Only a stored experiment asks for an older `splitRule`. */
export async function newRunData(
  config: Config,
  reporter: Reporter,
  splitRule: SplitRule = SPLIT_RULE,
  reading: Pick<Provenance, 'contents' | 'unsplit'> = {},
): Promise<RunData> {
  const { startFrom } = config.training;
  const pairing = splitRule === SPLIT_RULE ? 'allowed' : undefined;
  const data = await (startFrom && splitRule === SPLIT_RULE
    ? continuedData(startFrom, config, reporter, reading)
    : readData({ splitRule }, config.data, reporter, { ...reading, pairing }));
  return withUnlabelled(data, config, reporter);
}
