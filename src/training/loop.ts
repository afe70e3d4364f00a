import { setImmediate } from 'node:timers/promises';
import type { Context, Example } from '../encoders/encoder.js';
import { quickScore } from '../evaluation/metrics.js';
import { mostProbable } from '../inference/prediction.js';
import type { Weights } from '../support/arrays.js';
import { InterruptedError, UserError } from '../support/errors.js';
import type { DevScores, EpochRecord } from './history.js';
import type { Progress, RunWriter } from './progress.js';
import { epochBatches, learningRateAt, stepsPerEpoch } from './schedule.js';
import type { TrainingSettings } from './settings.js';
import type { Trainer } from './trainer.js';

export interface Labelled {
  examples: Example[];
  /** The index of each example's label. */
  targets: number[];
}

export interface Job {
  trainer: Trainer;
  settings: TrainingSettings & { seed: number };
  labels: string[];
  train: Labelled;
  dev: Labelled;
  writer: RunWriter;
  /** Changed in place. */
  progress: Progress;
  best: Weights | undefined;
}

async function scoreDev({ trainer, dev, labels }: Job): Promise<DevScores | null> {
  if (dev.examples.length === 0) return null;
  const rows = await trainer.probabilities(dev.examples);
  const loss =
    rows.reduce((sum, row, index) => sum - Math.log(Math.max(row[dev.targets[index]], 1e-30)), 0) / rows.length;
  return { loss, ...quickScore(labels, dev.targets, rows.map(mostProbable)) };
}

/** The lower loss breaks a tie. With no dev rows, the latest epoch is the best. */
function isBetter({ dev }: EpochRecord, best: EpochRecord | undefined, metric: TrainingSettings['metric']): boolean {
  if (!dev || !best?.dev) return true;
  return dev[metric] === best.dev[metric] ? dev.loss < best.dev.loss : dev[metric] > best.dev[metric];
}

function isOutOfPatience({ history, bestEpoch }: Progress, { patience }: TrainingSettings): boolean {
  return patience > 0 && history.length - bestEpoch >= patience;
}

function describe({ epoch, trainLoss, dev }: EpochRecord, epochs: number, isBest: boolean): string {
  const line = `Epoch ${epoch}/${epochs}: loss ${trainLoss.toFixed(4)}`;
  if (!dev) return line;
  const percent = (share: number): string => `${(100 * share).toFixed(2)}%`;
  const scores = `dev loss ${dev.loss.toFixed(4)}, accuracy ${percent(dev.accuracy)}, macro-F1 ${percent(dev.macroF1)}`;
  return `${line}, ${scores}${isBest ? ' (best)' : ''}`;
}

function divergence(step: number, what: string, { writer }: Job): UserError {
  return new UserError(
    `Step ${step}: ${what} is not finite. Any checkpoints in ${writer.folder} are from before it, and are kept. ` +
      'Start a new run with a lower training.learningRate.',
  );
}

async function save(job: Job, isBest: boolean): Promise<void> {
  const state = await job.trainer.state();
  const isSound = Object.values(state.weights).every(({ data }) => data.every(Number.isFinite));
  if (!isSound) throw divergence(job.progress.step, 'a weight', job);
  if (isBest) job.best = state.weights;
  await job.writer.saveStep({ ...state, progress: job.progress, best: job.best });
  if (isBest) await job.writer.saveBest(state.weights);
}

/** Scores and logs the epoch that has just ended, and says whether it is the best so far. */
async function endEpoch(job: Job, steps: number, learningRate: number, { reporter }: Context): Promise<boolean> {
  const { progress, settings } = job;
  const dev = await scoreDev(job);
  if (dev && !Number.isFinite(dev.loss)) throw divergence(progress.step, 'the dev loss', job);
  const epoch = progress.history.length + 1;
  const record = { epoch, step: progress.step, learningRate, trainLoss: progress.lossSum / steps, dev };
  const isBest = isBetter(record, progress.history[progress.bestEpoch - 1], settings.metric);
  progress.history.push(record);
  progress.lossSum = 0;
  if (isBest) progress.bestEpoch = epoch;
  await job.writer.saveLog(progress);
  reporter.info(describe(record, settings.epochs, isBest));
  return isBest;
}

/** Trains from wherever `job.progress` stands to the end, and returns the best weights. */
export async function runLoop(job: Job, context: Context): Promise<Weights> {
  const { trainer, settings, train, progress } = job;
  const { reporter, signal } = context;
  const steps = stepsPerEpoch(train.examples.length, settings.batchSize);
  const size = Math.ceil(train.examples.length / steps);
  const totalSteps = steps * settings.epochs;
  const isDone = (): boolean => progress.step >= totalSteps || isOutOfPatience(progress, settings);

  const task = reporter.task('Training', isDone() ? 0 : totalSteps - progress.step, 'steps');
  try {
    while (!isDone()) {
      const epoch = progress.history.length + 1;
      for (const rows of epochBatches(train.examples, settings.batchSize, settings.seed, epoch).slice(
        progress.step % steps,
      )) {
        const step = progress.step + 1;
        const learningRate = learningRateAt(step, totalSteps, settings);
        const examples = rows.map((row) => train.examples[row]);
        const targets = rows.map((row) => train.targets[row]);
        const { loss, gradientNorm } = await trainer.step({ examples, targets, size, step, learningRate });
        if (!Number.isFinite(loss)) throw divergence(step, 'the loss', job);
        if (!Number.isFinite(gradientNorm)) throw divergence(step, 'the gradient', job);
        progress.step = step;
        progress.lossSum += loss;
        task.advance(1, `epoch ${epoch}, loss ${loss.toFixed(3)}`);

        const isBest = step % steps === 0 && (await endEpoch(job, steps, learningRate, context));
        await setImmediate(); // Lets signal handlers run.
        const mustStop = signal?.aborted;
        if (isBest || mustStop || isDone() || step % settings.saveEverySteps === 0) await save(job, isBest);
        if (mustStop) throw new InterruptedError(`Stopped and saved at step ${step}. Add --resume to continue.`);
      }
    }
  } finally {
    task.finish();
  }
  if (progress.step < totalSteps) {
    reporter.info(
      `Stopped early: no better dev ${settings.metric} in the ${settings.patience} epochs since epoch ${progress.bestEpoch}.`,
    );
  }
  return job.best as Weights;
}
