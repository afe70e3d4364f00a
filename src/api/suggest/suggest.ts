import type { Classifier } from '../../classifiers/classifier.js';
import { classifierKindOf } from '../../classifiers/registry.js';
import { openInput } from '../../data/input.js';
import { KnownTexts } from '../../data/known-texts.js';
import { openOutput } from '../../data/output/file.js';
import { fieldsOf, type TextFields } from '../../data/pairs.js';
import { PARTS } from '../../data/split.js';
import { textsOf } from '../../data/table.js';
import { storedTextsOf } from '../../runs/data.js';
import { columnsOf } from '../../runs/record.js';
import { type LoadOptions, openSavedModel, type SavedModel } from '../../runs/saved-model.js';
import { EXPORT, NETWORK } from '../../storage/checkpoint-files.js';
import type { OutputOptions } from '../../storage/outputs.js';
import { chunks } from '../../support/arrays.js';
import { UserError } from '../../support/errors.js';
import { type Reporter, silentReporter } from '../../support/reporter.js';
import { formatCount } from '../../support/units.js';
import type { Task } from '../../tasks/task.js';
import { checkNotOwnData, hasPart, ownRowsOf } from '../past.js';
import { chooseRows, marginOf } from './choose.js';
import { samplePool, withoutCopies } from './pool.js';
import { labelNameOf, sheetOf } from './sheet.js';

export interface SuggestOptions extends LoadOptions, OutputOptions {
  checkpoint: string;
  /** Texts with no labels, as `predictFile` reads them. */
  data: string;
  /** How many to choose. Left out: 100. */
  rows?: number;
  /** The `.xlsx`, `.csv` or `.tsv` file to fill in. Left out, none is written. */
  out?: string;
}

export interface Suggestion extends TextFields {
  /** Its place in the file, from 1, below the header. */
  row: number;
  /** The model's label or, if it is multi-label, any number of them. */
  guesses: string[];
  /** Of the least sure guess or, with none, of the likeliest label. */
  probability: number;
  /** How near the model is to another answer. */
  margin: number;
}

export interface SuggestResult {
  /** The hardest first. */
  suggestions: Suggestion[];
  fileRows: number;
  /** How many texts they were chosen from. */
  candidates: number;
  /** The file had more new texts than those. */
  isSample: boolean;
  /** The name of the sheet's empty column. */
  labelColumn: string;
  isMultiLabel: boolean;
  /** How to learn from the sheet: with `from` this model, with `from` an export's run folder, or, as for a student, anew. */
  training: 'from' | 'from its run' | 'anew';
}

/** The model learns nothing between the rows of one round, so several smaller rounds choose better. */
const MOST_ROWS = 5000;
/** Each candidate goes through the model, which takes BERT about 14 ms for a title on one thread. */
const SAMPLE = { fewest: 10_000, forEachRow: 10 };
/** BERT's cached vectors take 1.5 kB a token, so this is about 1 GB with a prompt. */
const MOST_CACHED_CHARACTERS = 400_000;
const TEXTS_AT_ONCE = 1024;

/** The texts not to suggest: `known` has all that the model learnt from or is scored on, and `labelled` its own rows. */
async function textsSeenBy(saved: SavedModel, reporter: Reporter): Promise<{ known: KnownTexts; labelled: string[] }> {
  const [own, stored] = [await ownRowsOf(saved), storedTextsOf(saved.files)];
  if (typeof own !== 'string') {
    const labelled = PARTS.flatMap((part) => textsOf(own[part]));
    return { known: KnownTexts.of(labelled).and(stored ?? KnownTexts.none), labelled };
  }
  if (!stored || hasPart(saved.record, 'dev') || hasPart(saved.record, 'test')) {
    reporter.warn(
      `The model's ${stored ? 'dev and test' : 'own'} texts may be suggested, since they cannot be had: ${own}`,
    );
  }
  return { known: stored ?? KnownTexts.none, labelled: [] };
}

async function probabilitiesOf(
  classifier: Classifier,
  texts: string[],
  cache: boolean,
  reporter: Reporter,
): Promise<Float32Array[]> {
  // The cache shows its own progress, and loads the encoder anew for each call.
  if (cache) return classifier.probabilities(texts, { cache });
  const rows: Float32Array[] = [];
  const bar = reporter.task('Predicting', texts.length, 'texts');
  try {
    for (const part of chunks(texts, TEXTS_AT_ONCE)) {
      rows.push(...(await classifier.probabilities(part, { cache })));
      bar.advance(part.length);
    }
  } finally {
    bar.finish();
  }
  return rows;
}

function guessOf(task: Task, probabilities: Float32Array): Pick<Suggestion, 'guesses' | 'probability'> {
  const { label, labels: guesses = [label as string] } = task.decide(probabilities);
  const own = guesses.map((guess) => probabilities[task.labels.indexOf(guess)]);
  return { guesses, probability: own.length > 0 ? Math.min(...own) : Math.max(...probabilities) };
}

function trainingAfter({ files, config }: SavedModel): SuggestResult['training'] {
  if (!(NETWORK in files) && !classifierKindOf(config.model).startsAnew) return 'anew';
  return EXPORT in files ? 'from its run' : 'from';
}

/** Chooses the rows of a file that are most worth labelling, and writes them as a sheet that `train` takes back. */
export async function suggestRows(options: SuggestOptions): Promise<SuggestResult> {
  const { checkpoint, data, rows: count = 100, out, force, reporter = silentReporter } = options;
  if (typeof data !== 'string') throw new UserError('data must be the path of a file of texts.');
  if (!Number.isInteger(count) || count < 1 || count > MOST_ROWS) {
    throw new UserError(
      `rows cannot be ${count}; use a whole number from 1 to ${formatCount(MOST_ROWS)}, and more rounds for more`,
    );
  }
  const saved = await openSavedModel(checkpoint, options);
  if (typeof out === 'string') await checkNotOwnData(out, saved.record);
  const output = { command: 'data suggest', sheet: 'To label', inputs: [data], force };
  const write = out === undefined ? undefined : await openOutput(out, output);
  const [input, read] = await saved.readOther(async (own) => [await openInput(data, own, reporter), own] as const);
  const { known, labelled } = await textsSeenBy(saved, reporter);
  const pool = await samplePool(input, known, Math.max(SAMPLE.fewest, SAMPLE.forEachRow * count));
  const candidates = withoutCopies(pool.candidates, labelled);
  if (candidates.length === 0) {
    throw new UserError(
      `${data} has no text that is new to the model: its own rows have each, or a near copy. Give other texts.`,
    );
  }
  reporter.info(
    pool.isSample
      ? `${data}: too many to encode, so choosing from a sample of ${formatCount(candidates.length)} new texts`
      : `${data}: choosing from ${formatCount(candidates.length)} texts; blank rows, near copies of others and the ` +
          `model's own rows, left out: ${formatCount(input.rowCount - candidates.length)}`,
  );

  const texts = candidates.map(({ text }) => text);
  const cache = texts.reduce((sum, { length }) => sum + length, 0) <= MOST_CACHED_CHARACTERS;
  const classifier = await saved.load();
  try {
    const { task } = classifier;
    const probabilities = await probabilitiesOf(classifier, texts, cache, reporter);
    const hidden = classifier.hidden?.bind(classifier);
    const weighed = candidates.map((row, at) => ({ ...row, at, margin: marginOf(task, probabilities[at]) }));
    const chosen = (await chooseRows(weighed, count, hidden && ((some) => hidden(some, { cache })))).map(
      ({ at, ...row }) => ({ ...row, ...guessOf(task, probabilities[at]) }),
    );
    if (chosen.length < count) reporter.warn(`${data} has only ${formatCount(chosen.length)} texts to suggest.`);
    const [remembered, isMultiLabel] = [columnsOf(saved.record), task.thresholds !== undefined];
    await write?.(sheetOf(chosen, { input, read, remembered, isMultiLabel }));
    return {
      suggestions: chosen.map(({ text, values: _, ...rest }) => ({ ...fieldsOf(text), ...rest })),
      fileRows: input.rowCount,
      candidates: candidates.length,
      isSample: pool.isSample,
      labelColumn: labelNameOf(remembered),
      isMultiLabel,
      training: trainingAfter(saved),
    };
  } finally {
    await classifier.dispose();
  }
}
