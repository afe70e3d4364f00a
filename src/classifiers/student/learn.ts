import { textsOf } from '../../data/table.js';
import { type FitContext, pause } from '../../features/features.js';
import { countNgrams, MAX_NGRAMS } from '../../features/ngram-features.js';
import { longTextWarner } from '../../features/ngrams.js';
import type { SparseRows } from '../../features/sparse-rows.js';
import { Vectoriser } from '../../features/vectoriser.js';
import { UserError } from '../../support/errors.js';
import { randomStream, shuffled } from '../../support/random.js';
import type { Reporter, Task } from '../../support/reporter.js';
import type { EpochRecord } from '../../training/history.js';
import type { Job, Learner } from '../learner.js';
import { oneStepLearner } from '../one-step.js';
import { analyserOf, type ReadingSettings, StudentClassifier } from './classifier.js';
import { type Lessons, lessonsOfLabels } from './lessons.js';
import { firstWeights, StudentNetwork } from './network.js';
import { OUTPUTS } from './outputs.js';
import { type StudentSettings, sizedFor } from './settings.js';

export interface LearnSettings extends ReadingSettings {
  seed: number;
}

type SizedSettings = LearnSettings & { model: Required<StudentSettings> };

/** 4 GB, over the two times that they are counted. */
const MAX_VALUES = 250_000_000;
/** Keeps a student small however much it reads: 64 MB at 32 units. */
const MAX_VOCABULARY = 500_000;
/** Undoes the softening or smoothing of the targets. It stands where there are no dev rows. */
const PRIOR_TEMPERATURE = 0.5;
const VALUES_BETWEEN_PAUSES = 100_000;

export function checkCounts(ngrams: number, values: number): void {
  if (ngrams <= MAX_NGRAMS && values <= MAX_VALUES) return;
  const excess =
    ngrams > MAX_NGRAMS
      ? `${MAX_NGRAMS.toLocaleString('en')} distinct n-grams`
      : `${MAX_VALUES.toLocaleString('en')} n-grams, counting each once a text`;
  throw new UserError(
    `model.type student: the texts have over ${excess}. Lower model.maxNgram or text.maxCharacters, or give fewer texts.`,
  );
}

/** `columns` has an n-gram's index once for each text with it. */
export function commonNgrams(ngrams: string[], columns: Int32Array, minCount: number, reporter: Reporter): Set<string> {
  const counts = new Int32Array(ngrams.length);
  for (let entry = 0; entry < columns.length; entry++) counts[columns[entry]]++;
  const common = [...ngrams.keys()].filter((column) => counts[column] >= minCount);
  if (common.length === 0) {
    throw new UserError(`model.minCount: no n-gram is in ${minCount} of the texts. Lower it, or add rows.`);
  }
  if (common.length > MAX_VOCABULARY) {
    reporter.info(`Keeping the commonest ${MAX_VOCABULARY} of ${common.length} n-grams.`);
    common.sort((a, b) => counts[b] - counts[a]).splice(MAX_VOCABULARY);
  }
  return new Set(common.map((column) => ngrams[column]));
}

/** Counts twice: a row is scaled by the n-grams that are kept, as it will be in prediction. */
async function vectorise(
  settings: LearnSettings,
  texts: string[],
  { reporter, signal }: FitContext,
): Promise<{ vectoriser: Vectoriser; rows: SparseRows }> {
  const analyse = await analyserOf(settings);
  const count = (list: typeof analyse): ReturnType<typeof countNgrams> =>
    countNgrams(list, texts, { reporter, signal, check: checkCounts });
  const all = await count(analyse);
  const kept = commonNgrams(all.vectoriser.ngrams, all.rows.columns, settings.model.minCount, reporter);
  const { vectoriser, rows } = await count((text) => analyse(text).filter((ngram) => kept.has(ngram)));
  return { vectoriser: Vectoriser.restore(analyse, vectoriser.ngrams, vectoriser.idf), rows };
}

/** One step for each row. Returns the mean loss. */
async function runEpoch(
  network: StudentNetwork,
  { starts, columns, values }: SparseRows,
  targets: Float32Array[],
  { seed, model, epoch }: SizedSettings & { epoch: number },
  { bar, signal }: { bar: Task; signal?: AbortSignal },
): Promise<number> {
  const random = randomStream(seed, 'student epoch', epoch);
  const longest = targets.reduce((most, _, row) => Math.max(most, starts[row + 1] - starts[row]), 0);
  const [keptColumns, keptValues] = [new Int32Array(longest), new Float32Array(longest)];
  let [loss, done, reported, sincePause] = [0, 0, 0, 0];
  for (const row of shuffled([...targets.keys()], random)) {
    let size = 0;
    for (let entry = starts[row]; entry < starts[row + 1]; entry++) {
      if (random() < model.inputDropout) continue;
      keptColumns[size] = columns[entry];
      keptValues[size++] = values[entry] / (1 - model.inputDropout);
    }
    const rate = model.learningRate * (1 - (epoch - 1 + done++ / targets.length) / model.epochs);
    loss += network.step(keptColumns, keptValues, size, targets[row], rate);
    sincePause += size + targets[row].length;
    if (sincePause < VALUES_BETWEEN_PAUSES && done < targets.length) continue;
    if (!Number.isFinite(loss)) {
      throw new UserError(`The loss is not finite in epoch ${epoch}. Lower model.learningRate.`);
    }
    bar.advance(done - reported, `epoch ${epoch}, loss ${(loss / done).toFixed(3)}`);
    [reported, sincePause] = [done, 0];
    await pause(signal);
  }
  return loss / targets.length;
}

/** Trains a student on the lessons, and fits its temperature and any thresholds to the dev rows. It touches no files. */
async function learnStudent(
  settings: SizedSettings,
  { texts, targets }: Lessons,
  { task, dataset: { dev }, onEpoch }: Job,
  context: FitContext,
): Promise<{ classifier: StudentClassifier; history: EpochRecord[] }> {
  const { seed, model } = settings;
  const { reporter, signal } = context;
  const [devTexts, devTargets] = [textsOf(dev), task.targets(dev)];
  const warnOfLong = longTextWarner(settings.text.maxCharacters, reporter);
  warnOfLong([...texts, ...devTexts]);
  const { vectoriser, rows } = await vectorise(settings, texts, context);
  const devRows = vectoriser.transform(devTexts);
  const output = OUTPUTS[task.activation];
  const weights = firstWeights(
    rows.width,
    model.units,
    output.firstBias(targets),
    randomStream(seed, 'student weights'),
  );
  const network = new StudentNetwork(weights, output);

  const history: EpochRecord[] = [];
  let [temperature, shift, tuned] = [1, 0, task];
  const bar = reporter.task('Training', model.epochs * texts.length, 'steps');
  try {
    for (let epoch = 1; epoch <= model.epochs; epoch++) {
      const trainLoss = await runEpoch(network, rows, targets, { ...settings, epoch }, { bar, signal });
      const logits = network.logitsOf(devRows);
      ({ temperature, shift } = task.calibrate(logits, devTargets, PRIOR_TEMPERATURE));
      const shifted = logits.map((row) => row.map((score) => score + shift));
      const onDev = shifted.map((row) => task.probabilities(row, temperature));
      tuned = task.tuned(onDev, devTargets);
      const scores = dev.length === 0 ? null : tuned.devScores(onDev, devTargets);
      const learningRate = model.learningRate * (1 - epoch / model.epochs);
      history.push({ epoch, step: epoch * texts.length, learningRate, trainLoss, dev: scores });
      if (await onEpoch?.(history[epoch - 1])) break;
    }
  } finally {
    bar.finish();
  }
  const bias = weights['output.bias'].data;
  for (const label of bias.keys()) bias[label] += shift;
  reporter.info(
    `Fitted ${model.units} units on ${rows.width} n-grams in ${history.length} epochs, from a rate of ${model.learningRate}; ` +
      `temperature ${temperature.toFixed(3)}.`,
  );
  return {
    classifier: new StudentClassifier(
      tuned,
      { settings, vectoriser, network, temperature, trainedWith: model },
      warnOfLong,
    ),
    history,
  };
}

/** With no `lessons` from a teacher, the student learns from the labels. */
export function studentLearner(settings: LearnSettings, context: FitContext, lessons?: Lessons): Learner {
  return oneStepLearner({
    learn(job) {
      const own = lessons ?? lessonsOfLabels(job.task, job.dataset.train);
      const size = { classes: job.task.labels.length, texts: own.texts.length, hasTeacher: lessons !== undefined };
      return learnStudent({ ...settings, model: sizedFor(settings.model, size) }, own, job, context);
    },
    load: (files) => StudentClassifier.load(settings, files, context.reporter),
  });
}
