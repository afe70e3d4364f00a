import { basename, resolve } from 'node:path';
import type { Classifier } from '../classifiers/classifier.js';
import { checkOrigin } from '../classifiers/network/start-from.js';
import { classifierKindOf } from '../classifiers/registry.js';
import { formatConfig } from '../config/load.js';
import type { Config } from '../config/schema.js';
import type { KnownTexts } from '../data/known-texts.js';
import { CONFIG, NETWORK, RECORD, readJson, TRAINED } from '../storage/checkpoint-files.js';
import { LargeFile } from '../storage/files.js';
import { RunFolder } from '../storage/run-folder.js';
import { UserError } from '../support/errors.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import type { Scores } from '../tasks/evaluation/metrics.js';
import { extendedTask, taskOf } from '../tasks/registry.js';
import type { EpochListener } from '../training/history.js';
import { type RunData, storedTextsOf, trainingTextsOf } from './data.js';
import { openTrained } from './open-trained.js';
import { checkResumable, recordOf, withNewDefaults } from './record.js';
import { storeRouter } from './routing.js';

export interface Fitted {
  classifier: Classifier;
  steps: number;
  run: RunFolder;
  /** All that the model has learnt from, also before this run. */
  trained: KnownTexts;
  /** The scores on the dev rows, or by cross-validation, if there are rows for either. */
  dev?: Scores;
}

interface RunOptions {
  out: string;
  resume: boolean;
  reporter: Reporter;
  signal?: AbortSignal;
  onEpoch?: EpochListener;
}

/** Fits a classifier in the run folder `out`, and lends it to `use`. The folder stays locked until `use` ends. */
export async function trainOn<Result>(
  config: Config,
  { dataset, origin, inherited, contents = new Map() }: RunData,
  { out, resume, reporter, signal, onEpoch }: RunOptions,
  use: (fitted: Fitted) => Promise<Result>,
): Promise<Result> {
  const kind = classifierKindOf(config.model);
  if (dataset.train.length === 0 && !kind.isForFewLabels) {
    throw new UserError(
      `model.type ${config.model.type} needs labelled rows. Give them with --data FILE or, to learn from the classes' ` +
        'names alone, add --set model.type=prompt.',
    );
  }
  const learner = await kind.open(config, { reporter, signal });
  if (learner.engine) reporter.info(`Running on ${learner.engine}.`);
  const run = await RunFolder.open(resolve(out), { resume }, reporter);
  let classifier: Classifier | undefined;
  try {
    const record = recordOf(config, dataset, origin, learner.engine);
    const latest = resume ? await run.latest() : undefined;
    if (latest) checkResumable(readJson(latest.files, RECORD), record, run.folder, reporter);
    if (resume)
      reporter.info(latest ? `Resuming from step ${latest.step}.` : 'There is no checkpoint yet: starting afresh.');

    const stored = latest && storedTextsOf(latest.files);
    const trained = stored ?? inherited?.and(trainingTextsOf(dataset)) ?? trainingTextsOf(dataset);
    const startFrom = kind.startsAnew || origin.startsAnew ? undefined : config.training.startFrom;
    const start = startFrom && !latest ? (await openTrained(startFrom, reporter, dataset.labels)).files : undefined;
    if (startFrom && start) checkOrigin(startFrom, start, config, withNewDefaults);
    // A run that started from a trained model has had that model's classes in its own checkpoints since.
    const earlier = startFrom ? (latest?.files ?? start) : undefined;
    const task = earlier
      ? extendedTask(readJson(earlier, NETWORK), dataset, latest ? silentReporter : reporter)
      : taskOf(dataset);
    await kind.checkFit(config, { task, dataset });
    // Dev rows that are trained on would favour the epoch that has memorised most. Rule 1 used them all the same.
    const dev = origin.splitRule === 1 ? dataset.dev : dataset.dev.filter(({ text }) => !trained.match(text));
    const fitted = await learner.fit({
      dataset: { ...dataset, dev },
      task,
      run,
      common: {
        [RECORD]: JSON.stringify(record, null, 2),
        [TRAINED]: new LargeFile(Buffer.from(JSON.stringify(trained))),
      },
      resumed: latest?.files,
      origin: start,
      async begin() {
        for (const [path, content] of contents) await run.writeFile(basename(path), content);
        await run.writeFile(CONFIG, formatConfig(config));
      },
      onEpoch,
    });
    classifier = fitted.classifier;
    const devScores = await storeRouter(run, { classifier, config, dataset, trained });
    return await use({ ...fitted, run, trained, dev: devScores });
  } finally {
    await classifier?.dispose();
    await run.close();
  }
}
