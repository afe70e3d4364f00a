// Learning from few labels or none. No row can be spared for dev, so the whole fit is cross-validated to calibrate it.
import { Matrix } from 'ml-matrix';
import type { Dataset } from '../../data/dataset.js';
import { dealFolds, fairRowsOf } from '../../data/few-labels.js';
import { pathOf } from '../../data/levels.js';
import { type Row, textsOf } from '../../data/table.js';
import type { Context } from '../../encoders/encoder.js';
import { openEngine } from '../../engine/open.js';
import { type FitContext, pause } from '../../features/features.js';
import { range, type Weights } from '../../support/arrays.js';
import { randomStream, shuffled } from '../../support/random.js';
import { formatCount } from '../../support/units.js';
import type { Calibration, Target } from '../../tasks/task.js';
import type { EpochRecord } from '../../training/history.js';
import { withFairThresholds } from '../fair-thresholds.js';
import type { Job, Learner } from '../learner.js';
import { oneStepLearner } from '../one-step.js';
import { openEncoder, PromptClassifier, type Settings } from './classifier.js';
import { fitNames, fitRidge, type Linear, pickRows, scoresOf } from './ridge.js';
import { selfTrainer } from './self-training.js';

/** More folds leave out fewer rows, and so understate the final model less. That matters only while rows are scarce. */
const foldsFor = (rows: number): number => (rows <= 200 ? 10 : 5);

/** About what held-out rows give on six sets of topics and reviews. A model that has learnt only its own guesses is surer. */
const usualTemperature = (classes: number, rows: number): number => (0.14 + 0.7 / classes) * (rows > 0 ? 1 : 1.75);

/** Fits a model to the training rows with these indices, and to all that has no label. */
type Fit = (rows: number[]) => Linear;

/** What BERT reads for a class: its name, or each level's, and any description. A code beside words only distracts. */
function textOfClass(label: string, { levelSeparator, descriptions }: Dataset): string {
  const parts = [...(levelSeparator ? pathOf(label, levelSeparator) : [label]), descriptions?.get(label) ?? ''];
  return parts.filter((part) => /\p{L}/u.test(part)).join('，') || label;
}

function fitterOf(views: Record<'train' | 'names' | 'unlabelled', Matrix>, targets: Target[], seed: number): Fit {
  const { train, names, unlabelled } = views;
  const allTargets = new Matrix(train.rows, names.rows);
  for (const [row, own] of targets.entries()) for (const label of [own].flat()) allTargets.set(row, label, 1);
  const selfTrain = unlabelled.rows > 0 ? selfTrainer(train, unlabelled, names.rows, seed) : undefined;
  return (given) => {
    const rows = shuffled(given, randomStream(seed, 'ridge rows'));
    const own = pickRows(allTargets, rows);
    const first =
      rows.length > 0 ? fitRidge(pickRows(train, rows), own, names, unlabelled) : fitNames(unlabelled, names);
    return selfTrain?.(first, rows, own) ?? first;
  };
}

/** From -1 to 1, as an SVM's are, since a task's calibration expects that range. */
function marginsOf(rows: Matrix, model: Linear): Float64Array[] {
  return scoresOf(rows, model)
    .mul(2)
    .sub(1)
    .to2DArray()
    .map((row) => Float64Array.from(row));
}

function weightsOf({ kernel, bias }: Linear, { temperature, shift }: Calibration): Weights {
  const scaled = kernel.transpose().mul(2 / temperature);
  return {
    kernel: { shape: [scaled.rows, scaled.columns], data: Float32Array.from(scaled.to1DArray()) },
    bias: { shape: [bias.length], data: Float32Array.from(bias, (own) => (2 * own - 1 + shift) / temperature) },
  };
}

/** Each row's margins, from a model that was fitted without its fold. */
async function crossValidate(fit: Fit, train: Matrix, folds: number[][], context: FitContext): Promise<Float64Array[]> {
  const margins: Float64Array[] = [];
  const bar = context.reporter.task('Cross-validating', folds.length, 'folds');
  try {
    for (const fold of folds) {
      const own = marginsOf(pickRows(train, fold), fit(folds.filter((other) => other !== fold).flat()));
      for (const [at, row] of fold.entries()) margins[row] = own[at];
      bar.advance(1);
      await pause(context.signal);
    }
  } finally {
    bar.finish();
  }
  return margins;
}

async function learn(
  settings: Settings,
  { task, dataset }: Job,
  context: Context,
): Promise<{ classifier: PromptClassifier; history: EpochRecord[] }> {
  const { labels } = task;
  const encoder = await openEncoder(settings, context);
  const parts = [labels.map((label) => textOfClass(label, dataset)), textsOf(dataset.train), dataset.unlabelled ?? []];
  // The held-out texts are encoded now too, so that BERT is loaded only once.
  const read = await encoder.read([...parts, textsOf(dataset.dev), textsOf(dataset.test)].flat(), { cache: true });
  const width = read[0].length;
  const [names, train, unlabelled] = parts.map(({ length }) =>
    length > 0 ? new Matrix(read.splice(0, length)) : new Matrix(0, width),
  );

  const targets = task.targets(dataset.train);
  const fit = fitterOf({ train, names, unlabelled }, targets, settings.seed);
  // With under two rows a class, a held-out row's class would mostly have none, which says nothing of the whole model.
  const folds = train.rows < 2 * labels.length ? [] : dealFolds(dataset.train, foldsFor(train.rows), settings.seed);
  const margins = await crossValidate(fit, train, folds, context);
  const fair = folds.length > 0 ? fairRowsOf(dataset.train) : [];
  const ofFair = <Item>(items: Item[]): Item[] => fair.map((row) => items[row]);
  const calibration = task.calibrate(ofFair(margins), ofFair(targets), usualTemperature(labels.length, train.rows));
  const { temperature, shift } = calibration;
  const calibrated = margins.map((own) =>
    task.probabilities(
      own.map((margin) => margin + shift),
      temperature,
    ),
  );
  const tuned = task.tuned(ofFair(calibrated), ofFair(targets));
  const outOfFold = folds.length > 0 ? withFairThresholds(tuned, calibrated, targets, folds) : undefined;
  const weights = weightsOf(fit(range(train.rows)), calibration);
  const classifier = new PromptClassifier(tuned, { settings, context, encoder, weights }, outOfFold);
  context.reporter.info(
    `Fitted on ${formatCount(train.rows)} labelled and ${formatCount(unlabelled.rows)} unlabelled texts, and the ` +
      `classes' names; temperature ${temperature.toFixed(3)}.`,
  );

  const probabilitiesOf = (rows: Row[]): Promise<Float32Array[]> =>
    classifier.probabilities(textsOf(rows), { cache: true });
  const trainLoss = train.rows > 0 ? task.logLoss(await probabilitiesOf(dataset.train), targets) : 0;
  const [onDev, devTargets] =
    dataset.dev.length > 0
      ? [await probabilitiesOf(dataset.dev), task.targets(dataset.dev)]
      : [outOfFold && ofFair(outOfFold), ofFair(targets)];
  const dev = onDev ? tuned.devScores(onDev, devTargets) : null;
  return { classifier, history: [{ epoch: 1, step: 1, learningRate: 0, trainLoss, dev }] };
}

export async function promptLearner(settings: Settings, caller: FitContext): Promise<Learner> {
  const context = { ...caller, engine: await openEngine(settings, caller.reporter, caller.signal) };
  const learner = oneStepLearner({
    async learn(job) {
      const learnt = await learn(settings, job, context);
      await job.onEpoch?.(learnt.history[0]);
      return learnt;
    },
    load: (files) => PromptClassifier.load(settings, files, context),
  });
  return { ...learner, engine: context.engine.description };
}
