import type { Dataset } from '../data/dataset.js';
import type { Row } from '../data/table.js';
import type { Context, Example } from '../encoders/encoder.js';
import type { Classifier } from '../inference/classifier.js';
import { Network, type NetworkSettings, type NetworkState } from '../inference/network.js';
import { NetworkClassifier } from '../inference/network-classifier.js';
import { UserError, unlessAborted } from '../support/errors.js';
import type { CheckpointFiles } from './checkpoint.js';
import { NETWORK, readJson } from './checkpoint-files.js';
import { type Labelled, runLoop } from './loop.js';
import { RunWriter, readSnapshot, type Snapshot } from './progress.js';
import type { RunFolder } from './run-folder.js';
import type { TrainingSettings } from './settings.js';
import { initialState, Trainer } from './trainer.js';

export interface FitSettings extends NetworkSettings {
  seed: number;
  training: TrainingSettings;
}

export interface FitTarget {
  run: RunFolder;
  /** Files that every checkpoint gets, besides the network's own. */
  common: CheckpointFiles;
  /** The checkpoint to continue from. */
  resumed: Record<string, Uint8Array> | undefined;
  /** Called after the last check and before the first write, so that a refused run changes no file. */
  begin(): Promise<void>;
}

/** 1 GB of input. The step's other arrays come to a few times that. */
const MAX_BATCH_VALUES = 2 ** 28;

function checkBatchSize(network: Network, examples: Example[], batchSize: number): void {
  const { length } = network.shapeOf(examples, batchSize, 8);
  const fitting = Math.floor(MAX_BATCH_VALUES / (length * network.encoder.width));
  if (Math.min(batchSize, examples.length) <= fitting) return;
  throw new UserError(
    `training.batchSize: ${batchSize} texts of up to ${length} positions need over 1 GB for their vectors alone. ` +
      `Lower it to ${fitting}, or lower encoder.maxTokens.`,
  );
}

/** A resumed run must see its texts as it did: a stop-word file or the segmenter may have changed. */
function checkSameState(saved: NetworkState, current: NetworkState): void {
  const differs = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);
  const changed = [
    differs(saved.text.stopWords, current.text.stopWords) && 'the words in the files of text.stopWords',
    differs(saved.text.documentFrequencies, current.text.documentFrequencies) && 'the words that the segmenter finds',
    differs(saved.encoder, current.encoder) && "the words of the encoder's vocabulary",
  ].find(Boolean);
  if (changed)
    throw new UserError(`Cannot resume: ${changed} have changed. Restore them, or start a new run with --out.`);
}

function freshSnapshot(network: Network, seed: number): Snapshot {
  const progress = { step: 0, lossSum: 0, history: [], bestEpoch: 0 };
  return { ...initialState(network.initialWeights(seed)), progress, best: undefined };
}

/** Trains a network under the gradient loop, and returns it with its best weights. */
export async function fitNetwork(
  settings: FitSettings,
  { labels, train, dev, test }: Dataset,
  { run, common, resumed, begin }: FitTarget,
  context: Context,
): Promise<{ classifier: Classifier; steps: number }> {
  const textsOf = (rows: Row[]): string[] => rows.map(({ text }) => text);
  const savedState = resumed && readJson<NetworkState>(resumed, NETWORK);
  const fitting = Network.fit(settings, labels, textsOf(train), context, savedState);
  const { network, examples } = await unlessAborted(fitting, context.signal);
  const { state } = network;
  if (savedState) checkSameState(savedState, state);
  checkBatchSize(network, examples, settings.training.batchSize);
  const devExamples = network.examples(textsOf(dev), 'dev texts');
  // The test texts are encoded now too: one pass is the same for every split seed, and BERT is loaded only once.
  const everything = [...examples, ...devExamples, ...network.examples(textsOf(test), 'test texts')];

  const indexOf = new Map(labels.map((label, index) => [label, index]));
  const labelled = (rows: Row[], examples: Example[]): Labelled => ({
    examples,
    targets: rows.map(({ label }) => indexOf.get(label) as number),
  });
  const snapshot = resumed ? readSnapshot(resumed) : freshSnapshot(network, settings.seed);
  const { progress, best } = snapshot;
  const events = settings.training.tensorboard ? new (await import('./tensorboard.js')).EventLog(run) : undefined;
  const writer = new RunWriter(run, { ...common, [NETWORK]: JSON.stringify(state) }, events);
  await begin();
  // After a crash, the log and best/ may be ahead of the checkpoint or behind it.
  await writer.saveLog(progress);
  if (best) await writer.saveBest(best);

  const feed = await network.encoder.prepare(everything, { cache: true });
  const loopSettings = { ...settings.training, seed: settings.seed };
  let trainer: Trainer | undefined;
  try {
    trainer = await Trainer.create(network, feed, loopSettings, snapshot, context.engine);
    const data = { labels, train: labelled(train, examples), dev: labelled(dev, devExamples) };
    const weights = await runLoop({ trainer, settings: loopSettings, writer, progress, best, ...data }, context);
    return { classifier: await NetworkClassifier.create(network, weights, context.engine), steps: progress.step };
  } finally {
    feed.close();
    await trainer?.dispose();
  }
}
