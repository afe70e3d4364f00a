// A run's router: fitting it at the end of training, and finding it again.
import type { Classifier } from '../classifiers/classifier.js';
import { isUsed } from '../classifiers/registry.js';
import { cannotPromise, minConfidenceFor, significanceFor, wantOfRows } from '../classifiers/routing/promises.js';
import { Router } from '../classifiers/routing/router.js';
import { rowsToScore, type Scoring, scoreRows } from '../classifiers/scoring.js';
import type { Config } from '../config/schema.js';
import type { Dataset } from '../data/dataset.js';
import type { KnownTexts } from '../data/known-texts.js';
import { ROUTING, ROUTING_WEIGHTS, TRAINED } from '../storage/checkpoint-files.js';
import type { RunFolder } from '../storage/run-folder.js';
import type { Reporter } from '../support/reporter.js';
import type { SavedModel } from './saved-model.js';

interface Trained {
  classifier: Classifier;
  config: Config;
  dataset: Dataset;
  trained: KnownTexts;
}

export interface Routing {
  router: Router;
  /** The confidence from which a familiar text is answered. */
  minConfidence: number;
}

const KEPT = [ROUTING, ROUTING_WEIGHTS, TRAINED];

const significanceOf = (config: Config): number =>
  significanceFor(isUsed(config, 'training.epochs') ? config.training.epochs : 1);

async function fitOnDev({
  classifier,
  config,
  dataset,
  trained,
}: Trained): Promise<{ dev?: Scoring; router?: Router }> {
  const [rows, safeguard] = rowsToScore('dev', dataset, trained, !!classifier.outOfFold);
  const dev = await scoreRows(classifier, rows, safeguard, { withVectors: true });
  const { fitRouter } = await import('../classifiers/routing/fit.js');
  const settings = { seed: config.seed, significance: significanceOf(config) };
  return { dev, router: await fitRouter(classifier, dataset, dev, settings) };
}

/** Adds a router to the run's `best/`. It scores the dev rows on the way, and gives those scores. */
export async function storeRouter(run: RunFolder, model: Trained): Promise<Scoring['scores'] | undefined> {
  const { dev, router } = await fitOnDev(model);
  if (router) await run.addToBest(router.files());
  return dev?.scores;
}

/**
 * Gives a function from an error to the routing that promises it. A checkpoint with no router gets one from its run's
 * rows, once and only in memory. The function keeps none of the checkpoint's large files.
 */
export function routingFinder(
  { record, config, files }: SavedModel,
  classifier: Classifier,
  reporter: Reporter,
): (maxError: number) => Promise<Routing> {
  const kept = Object.fromEntries(Object.entries(files).filter(([name]) => KEPT.includes(name)));
  /** Or else why the run's rows cannot be had. */
  async function fitAnew(): Promise<Router | string | undefined> {
    const { findRowsBeside, storedTextsOf, trainingTextsOf } = await import('./data.js');
    const dataset = await findRowsBeside(record, config.data);
    if (typeof dataset === 'string') return dataset;
    if (dataset.dev.length === 0 && !classifier.outOfFold) return undefined;
    reporter.info(
      "This checkpoint stores no thresholds for an error, so they are fitted to its run's dev rows now. " +
        '"acbilstm train --resume --out RUN" stores them in a finished run.',
    );
    const trained = storedTextsOf(kept) ?? trainingTextsOf(dataset);
    return (await fitOnDev({ classifier, config, dataset, trained })).router;
  }
  let found: ReturnType<typeof fitAnew> | undefined;
  return async (maxError) => {
    found ??= ROUTING in kept ? Promise.resolve(Router.load(kept)) : fitAnew();
    const router = await found;
    if (router instanceof Router) return { router, minConfidence: minConfidenceFor(router.state, maxError) };
    if (router === undefined) throw wantOfRows(maxError, significanceOf(config));
    const cure = record.isImported
      ? 'Go on training it with "acbilstm train --from FOLDER --data FILE", on labelled texts that it has not seen.'
      : 'Put the data back, or say where it is, as in --set data.path=FILE. For an export, run "acbilstm train ' +
        '--resume --out RUN" on its run, which needs dev rows, and export that again.';
    throw cannotPromise(maxError, `the model stores no thresholds, and its rows cannot be had: ${router}\n${cure}`);
  };
}
