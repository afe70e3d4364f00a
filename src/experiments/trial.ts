import { existsSync } from 'node:fs';
import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Classifier } from '../classifiers/classifier.js';
import { scoreRows, whyUnscored } from '../classifiers/scoring.js';
import type { Config } from '../config/schema.js';
import { fingerprint } from '../data/dataset.js';
import { KnownTexts } from '../data/known-texts.js';
import { PARTS } from '../data/split.js';
import type { Row } from '../data/table.js';
import { GPUS, mayHaveHardware } from '../engine/devices.js';
import { mayHaveCard } from '../engine/xla/cards.js';
import { newRunData, trainingTextsOf } from '../runs/data.js';
import { readHistory } from '../runs/history.js';
import { pluginHashesOf } from '../runs/plugins.js';
import { stepOf } from '../storage/checkpoint.js';
import { writeAtomically } from '../storage/files.js';
import { UserError, unlessAborted } from '../support/errors.js';
import { silentReporter } from '../support/reporter.js';
import { startTimer } from '../support/timer.js';
import { outcomeOf } from '../tasks/evaluation/outcomes.js';
import { type PlannedTrial, writeResult } from './folder.js';
import type { JobContext } from './jobs.js';
import type { Inputs, StoredScores, TrialOutcome, TrialResult } from './results.js';

/** One run of one variant. */
export interface Trial extends PlannedTrial {
  config: Config;
  inputs: Inputs;
  runFolder: string;
}

const NOTE_TIME_EVERY_MS = 2000;

const metricsOf = ({ accuracy, microF1, macroF1 }: StoredScores): StoredScores => ({ accuracy, microF1, macroF1 });

async function outcomeOn(all: Row[], classifier: Classifier, trained: KnownTexts): Promise<TrialOutcome | null> {
  const scoring = await scoreRows(classifier, all, trained);
  if (!scoring) return null;
  const { rows, probabilities, scores } = scoring;
  const { task } = classifier;
  const probabilityAt = (row: number): number =>
    Number(task.disagreement(probabilities[row], rows[row])?.probability.toFixed(3));
  const { parts, leftOut, allRows } = scores;
  const counted = new Set(rows);
  const others = [...all.keys()].filter((at) => !counted.has(all[at]));
  return {
    ...outcomeOf(fingerprint(rows), task.labels, rows, probabilities.map(task.labelled), probabilityAt),
    loss: task.logLoss(probabilities, task.targets(rows)),
    ...(parts && { parts: { network: metricsOf(parts.network), svm: metricsOf(parts.svm) } }),
    ...(leftOut && allRows && { omitted: { leftOut, rows: others, allRows: metricsOf(allRows) } }),
  };
}

/** The texts that a trial's scores leave out. Trials can be tested against each other only if these agree. */
async function textsToLeaveOut({ config, inputs }: Trial, trained: KnownTexts): Promise<KnownTexts | undefined> {
  if ((inputs.splitRule ?? 1) === 1) return undefined;
  if (config.data.maxTrainRows === undefined) return trained;
  const uncut = { ...config, data: { ...config.data, maxTrainRows: undefined } };
  return trained.and(trainingTextsOf((await newRunData(uncut, silentReporter)).dataset));
}

/** Keeps the seconds in a file as they pass, so that a resumed trial counts its earlier attempts. */
async function startClock(file: string, isOnCpu: boolean): Promise<{ read(): number; stop(): Promise<void> }> {
  const earlier = Number(await readFile(file, 'utf8').catch(() => 0));
  const secondsSoFar = startTimer(isOnCpu);
  const read = (): number => earlier + secondsSoFar();
  let writing = Promise.resolve();
  const note = (): void => {
    writing = writing.then(() => writeAtomically(file, String(read()))).catch(() => {});
  };
  const timer = setInterval(note, NOTE_TIME_EVERY_MS);
  return {
    read,
    stop(): Promise<void> {
      clearInterval(timer);
      return writing;
    },
  };
}

/** Trains from wherever an earlier attempt stopped, and writes the result file. Of the checkpoints, it keeps `best/`. */
export async function runTrial(trial: Trial, context: JobContext): Promise<void> {
  const { config, inputs, resultFile, runFolder } = trial;
  if (existsSync(resultFile)) return;
  const { trainOn } = await import('../runs/train.js');
  const clockFile = `${runFolder}.seconds`;
  const isOnCpu =
    config.device === 'cpu' || (config.device === 'auto' && !mayHaveCard() && !GPUS.some(mayHaveHardware));
  const clock = await startClock(clockFile, isOnCpu);
  try {
    const data = await unlessAborted(newRunData(config, context.reporter, inputs.splitRule ?? 1), context.signal);
    const { dataset } = data;
    if (PARTS.some((split) => fingerprint(dataset[split]) !== inputs.fingerprints[split])) {
      throw new UserError('The data has changed since the experiment began. Run the experiment again.');
    }
    if (`${pluginHashesOf(config)}` !== `${inputs.plugins}`) {
      throw new UserError('A plugin has changed since the experiment began. Run the experiment again.');
    }
    await trainOn(config, data, { ...context, out: runFolder, resume: true }, async ({ classifier, trained }) => {
      const unfair = await textsToLeaveOut(trial, trained);
      const outcomeOnPart = (part: 'dev' | 'test'): Promise<TrialOutcome | null> =>
        outcomeOn(dataset[part], classifier, unfair?.forPart(part, dataset) ?? KnownTexts.none);
      const [dev, test] = [await outcomeOnPart('dev'), await outcomeOnPart('test')];
      if (!test && dataset.test.length > 0) throw new UserError(whyUnscored('test rows'));
      const history = await readHistory(runFolder);
      const seconds = Number(clock.read().toFixed(2));
      const [{ state }, weights] = [classifier.task, classifier.weightCount];
      await writeResult<TrialResult>(trial, { config, inputs, ...state, weights, seconds, history, dev, test });
      for (const name of await readdir(runFolder)) {
        if (stepOf(name) !== undefined) await rm(join(runFolder, name), { recursive: true });
      }
    });
  } finally {
    await clock.stop();
    if (existsSync(resultFile)) await rm(clockFile, { force: true });
  }
}
