// Training a network, from the texts to the loop: training/loop.ts goes on from here.
import { textsOf } from '../../data/table.js';
import type { Context, Example, Feed } from '../../encoders/encoder.js';
import type { PretrainedState } from '../../encoders/frozen-encoder.js';
import { encoders } from '../../encoders/registry.js';
import { openEngine } from '../../engine/open.js';
import type { FitContext } from '../../features/features.js';
import { type ModelSettings, models } from '../../models/registry.js';
import { MODEL_GRAPH, NETWORK, THRESHOLDS, WEIGHTS } from '../../storage/checkpoint-files.js';
import { decodeSafetensors } from '../../storage/safetensors.js';
import { countWeights, prefixed, type Weights } from '../../support/arrays.js';
import { UserError } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import { formatCount } from '../../support/units.js';
import type { Target, Task } from '../../tasks/task.js';
import { reportEstimate } from '../../training/estimate.js';
import { type Loop, runLoop, type Validation } from '../../training/loop.js';
import { ENCODER, MODEL, Network } from '../../training/network/network.js';
import { RunWriter, type Snapshot, takeSnapshot, takeTensors } from '../../training/progress.js';
import { stepsPerEpoch } from '../../training/schedule.js';
import { initialState, Trainer } from '../../training/trainer.js';
import type { ClassifierSettings, Job, Learner } from '../learner.js';
import { modelTypesOf, NetworkClassifier } from './classifier.js';
import { inherit } from './start-from.js';

type Settings = ClassifierSettings<ModelSettings>;
type Score = (probabilities: Float32Array[]) => Validation;

export interface NetworkJob extends Job {
  /** For a classifier that wraps the network: scores what it makes of the network's probabilities on dev. */
  validate?(probabilities: Float32Array[], score: Score): Validation;
}

/** 1 GB of input. The step's other arrays come to a few times that. */
const MAX_BATCH_VALUES = 2 ** 28;

function checkBatchSize(network: Network, examples: Example[], batchSize: number): void {
  const length = examples.reduce((longest, { units }) => Math.max(longest, units.length), network.model.minLength);
  const fitting = Math.floor(MAX_BATCH_VALUES / (length * network.encoder.width));
  if (Math.min(batchSize, examples.length) <= fitting) return;
  throw new UserError(
    `training.batchSize: ${batchSize} texts of up to ${length} positions need over 1 GB for their vectors alone. ` +
      `Lower it to ${fitting}, or lower encoder.maxTokens.`,
  );
}

/** Scores probabilities on the dev rows, at the thresholds that suit them best. */
function scoreDev(task: Task, targets: Target[], probabilities: Float32Array[]): Validation {
  const tuned = task.tuned(probabilities, targets);
  const data = tuned.thresholds && Float32Array.from(tuned.thresholds);
  return {
    dev: tuned.devScores(probabilities, targets),
    fitted: data ? { [THRESHOLDS]: { shape: [data.length], data } } : {},
  };
}

/** Says what came of the defaults of a model or of adapters, since no config file shows them. */
function reportRecipe(settings: Settings, reporter: Reporter): void {
  const settingAt = (key: string): unknown =>
    key.split('.').reduce<unknown>((part, name) => Object(part)[name], settings);
  const { adapters } = encoders.of(settings.encoder);
  const recipes = {
    'model.type': models.of(settings.model).recipe,
    [`encoder.${adapters?.setting}`]: adapters?.recipe,
  };
  for (const [choice, recipe] of Object.entries(recipes)) {
    if (!recipe || settingAt(choice) === undefined) continue;
    const keys = Object.keys(recipe(settingAt, settingAt)).filter((key) => settingAt(key) !== undefined);
    const values = keys.map((key) => `${key}=${settingAt(key)}`).join(', ');
    reporter.info(`${choice} ${settingAt(choice)} has defaults of its own. This run has ${values}.`);
  }
}

async function pretrainedPooler({ settings, encoder, readsFirstToken }: Network, reporter: Reporter): Promise<Weights> {
  if (!readsFirstToken) return {};
  const state = encoder.state as PretrainedState;
  const pooler = await encoders.of(settings.encoder).readPooler?.(settings.encoder, reporter, state);
  reporter.info(
    pooler
      ? 'The pooler starts from the pretrained one.'
      : 'The pretrained model has no pooler, so a new one is trained.',
  );
  return prefixed(`${MODEL}pooler.`, pooler ?? {});
}

async function firstSnapshot(
  network: Network,
  { seed, training }: Settings,
  job: Job,
  reporter: Reporter,
): Promise<Snapshot> {
  const pretrained = (await network.encoder.tuning?.initialWeights(seed)) ?? {};
  const weights = { ...network.initialWeights(seed), ...prefixed(ENCODER, pretrained) };
  if (!job.origin) {
    const pooler = Object.entries(await pretrainedPooler(network, reporter));
    for (const [name, { data }] of pooler) if (weights[name]?.data.length === data.length) weights[name].data.set(data);
  }
  const bias = job.task.initialBias?.(job.task.targets(job.dataset.train));
  if (bias) weights['model.output.bias']?.data.set(bias);
  if (job.origin) inherit(weights, takeTensors(job.origin, WEIGHTS));
  const progress = { step: 0, lossSum: 0, history: [], bestEpoch: 0 };
  return { ...initialState(weights, training.averagingEpochs > 0), progress, best: undefined };
}

/** Takes up a checkpoint or makes the first weights, and puts them on the engine. The host's copy ends with this call. */
async function prepareLoop(
  { network, examples, dev, test }: Awaited<ReturnType<typeof Network.fit>>,
  settings: Settings,
  job: NetworkJob,
  context: Context,
): Promise<Loop & { feed: Feed }> {
  const { task, dataset, run, resumed, onEpoch, validate = (own, score) => score(own) } = job;
  const { encoder, shapes } = network;
  const { width, tuning } = encoder;
  const training = { ...settings.training, seed: settings.seed };
  const snapshot = resumed ? takeSnapshot(resumed) : await firstSnapshot(network, settings, job, context.reporter);
  const { progress, best } = snapshot;
  context.reporter.info(`The network has ${formatCount(countWeights(snapshot.weights))} weights to train.`);

  const events = training.tensorboard ? new (await import('../../training/tensorboard.js')).EventLog(run) : undefined;
  const writer = new RunWriter(
    run,
    { ...job.common, ...encoder.files, [NETWORK]: JSON.stringify(network.state) },
    events,
  );
  await job.begin();
  // After a crash, the log and best/ may be ahead of the checkpoint or behind it.
  await writer.saveLog(progress);
  if (best) await writer.saveBest(best);

  const totalSteps = training.epochs * stepsPerEpoch(examples.length, training.batchSize * training.accumulation);
  if (tuning && progress.step < totalSteps) {
    await reportEstimate(
      { width, tuning },
      { train: examples, dev },
      training,
      1 - progress.step / totalSteps,
      context,
    );
  }

  // The test texts are encoded now too: one pass is the same for every split seed, and BERT is loaded only once.
  const everything = [...examples, ...dev, ...test];
  const feed = await encoder.prepare(everything, { cache: true, tableBytes: context.engine.traits.tableBytes });
  shapes.planPrediction(everything);
  const trainer = await Trainer.create(network, feed, training, snapshot, context.engine).catch((error) => {
    feed.close();
    throw error;
  });
  const train = { examples, targets: task.targets(dataset.train) };
  const score: Score = (probabilities) => scoreDev(task, task.targets(dataset.dev), probabilities);
  const onDev = async (): Promise<Validation> =>
    dev.length > 0 ? validate(await trainer.probabilities(dev), score) : { dev: null, fitted: {} };
  return {
    trainer,
    feed,
    shapes,
    settings: training,
    tuning,
    task,
    train,
    validate: onDev,
    onEpoch,
    writer,
    progress,
    best,
  };
}

/** Trains a network under the gradient loop, and returns it with its best weights. */
export async function fitNetwork(
  settings: Settings,
  job: NetworkJob,
  context: Context,
): Promise<{ classifier: NetworkClassifier; steps: number }> {
  const { task, dataset, resumed, origin } = job;
  reportRecipe(settings, context.reporter);
  const prepared = await Network.fit(settings, task, textsOf(dataset.train), context, {
    dev: textsOf(dataset.dev),
    test: textsOf(dataset.test),
    saved: resumed ?? origin,
    isResumed: resumed !== undefined,
    keepsWordWeights: settings.training.startFrom !== undefined,
  });
  const { network, examples } = prepared;
  checkBatchSize(network, examples, settings.training.batchSize);

  const loop = await prepareLoop(prepared, settings, job, context);
  let weights: Weights;
  try {
    weights = await runLoop(loop, context);
  } finally {
    loop.feed.close();
    await loop.trainer.dispose();
  }
  return { classifier: await NetworkClassifier.create(network, weights, context.engine), steps: loop.progress.step };
}

export async function networkLearner(
  settings: Settings,
  caller: FitContext,
): Promise<Learner<NetworkClassifier, NetworkJob>> {
  const engine = await openEngine(settings, caller.reporter, caller.signal);
  const context = { ...caller, engine };
  return {
    engine: engine.description,
    fit: (job) => fitNetwork(settings, job, context),
    async load(files) {
      const weights = decodeSafetensors(files[WEIGHTS], WEIGHTS);
      const stored = MODEL_GRAPH in files ? await import('../../models/stored-model.js') : undefined;
      const network = await Network.restore(
        settings,
        files,
        context,
        stored && ((size) => stored.restoreModel(files, modelTypesOf(weights), size)),
      );
      return NetworkClassifier.create(network, weights, stored?.blamingGraph(engine) ?? engine);
    },
  };
}
