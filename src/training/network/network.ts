import * as tf from '@tensorflow/tfjs-core';
import type { EncoderConfig } from '../../encoders/definition.js';
import type { BatchShape, Context, Encoder, EncoderBatch, Example, Feed } from '../../encoders/encoder.js';
import { examplesOf, prepareExamples, unitOf } from '../../encoders/examples.js';
import { type EncoderSettings, encoders } from '../../encoders/registry.js';
import type { HostTensors, Program, Store, Tensors } from '../../engine/engine.js';
import { buildModel } from '../../models/build.js';
import type { Model, ModelSize } from '../../models/model.js';
import { distance, probe } from '../../models/probe.js';
import { type ModelSettings, models } from '../../models/registry.js';
import { NETWORK, readJson } from '../../storage/checkpoint-files.js';
import { type HostTensor, prefixed, sizeOf, type Weights, withPrefix, zeros } from '../../support/arrays.js';
import { UserError } from '../../support/errors.js';
import { pluggedIn } from '../../support/plugins.js';
import { randomStream } from '../../support/random.js';
import { runAhead } from '../../support/run-ahead.js';
import { ACTIVATIONS } from '../../tasks/activations.js';
import { taskOf } from '../../tasks/registry.js';
import type { Task, TaskState } from '../../tasks/task.js';
import { TextPipeline, type TextPipelineState } from '../../text/pipeline.js';
import { BatchShapes } from './batch-shapes.js';
import { gatherRows, numberRows, ROWS, TABLE, takeRows } from './table.js';

export interface NetworkSettings extends EncoderConfig<EncoderSettings> {
  model: ModelSettings;
}

/** All that a network learnt from its training rows, but for the weights. It is saved as JSON. */
export interface NetworkState extends TaskState {
  text: TextPipelineState;
  encoder: unknown;
  /** It is kept here too, since an export runs with no definition of a plugin's model. */
  readsFirstToken?: boolean;
  /** Of a plugin's model: its logits in a `probe`, by which a changed definition is told from the one that was trained. */
  probe?: number[];
}

type Files = Record<string, Uint8Array>;

/** Gives one row of numbers for each example. `table` is the encoder's, if the host has it. */
export type Predictor = (examples: Example[], feed: Feed, table?: HostTensor<Float32Array>) => Promise<Float32Array[]>;

interface FitOptions {
  dev?: string[];
  test?: string[];
  /** The checkpoint of the run itself, or of the model that it starts from. */
  saved?: Files;
  isResumed?: boolean;
  /** Whether the word weights of `saved` stay, since its model was trained on other texts. */
  keepsWordWeights?: boolean;
}

export const MODEL = 'model.';
export const ENCODER = 'encoder.';
/** Of the tables that a feed keeps on the device. */
export const FEED = 'feed:';

const FIRST_TOKEN: Example['units'] = [{ firstToken: 0, tokenCount: 1, weight: 1 }];

export async function withEncoderWeights(
  weights: Weights,
  replace: (own: Weights) => Promise<HostTensors>,
): Promise<HostTensors> {
  const others = Object.entries(weights).filter(([name]) => !name.startsWith(ENCODER));
  return { ...Object.fromEntries(others), ...prefixed(ENCODER, await replace(withPrefix(ENCODER, weights))) };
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

/** The one path from a text to class scores, for training and prediction alike. It holds no weights. */
export class Network {
  readonly size: ModelSize;
  readonly model: Model;
  readonly shapes: BatchShapes;
  readonly readsFirstToken: boolean | undefined;
  private probed: number[] | undefined;

  private constructor(
    readonly settings: NetworkSettings,
    readonly task: Task,
    readonly pipeline: TextPipeline,
    readonly encoder: Encoder,
    readonly context: Context,
    build = (size: ModelSize): Model => buildModel(settings.model, size),
    readsFirstToken = models.find(settings.model)?.readsFirstToken,
  ) {
    this.size = { width: encoder.width, classes: task.labels.length, positions: settings.encoder.maxTokens };
    this.model = build(this.size);
    this.readsFirstToken = readsFirstToken;
    this.shapes = new BatchShapes(context.engine.traits, this.model.minLength, encoder.tuning !== undefined);
  }

  /** Fits the word weights and any vocabulary to the training texts, and makes examples of all the texts. */
  static async fit(
    settings: NetworkSettings,
    task: Task,
    texts: string[],
    context: Context,
    { dev = [], test = [], saved: files, isResumed = false, keepsWordWeights }: FitOptions = {},
  ): Promise<{ network: Network } & Record<'examples' | 'dev' | 'test', Example[]>> {
    const state = files && readJson<NetworkState>(files, NETWORK);
    const inheritance = {
      pipeline: state && keepsWordWeights ? await TextPipeline.restore(settings, state.text) : undefined,
      saved: files && { state: state?.encoder, files },
      isResumed,
    };
    const { pipeline, encoder, train, ...heldOut } = await prepareExamples(
      settings,
      { train: texts, dev, test },
      inheritance,
      context,
    );
    const network = new Network(settings, task, pipeline, encoder, context);
    await network.probePlugin(isResumed ? state : undefined);
    if (state && isResumed) checkSameState(state, network.state);
    const [examples, ofDev, ofTest] = [train, heldOut.dev, heldOut.test].map((part) => network.asRead(part));
    return { network, examples, dev: ofDev, test: ofTest };
  }

  /** `build` gives a model in place of the one that the settings name. */
  static async restore(
    settings: NetworkSettings,
    files: Files,
    context: Context,
    build?: (size: ModelSize) => Model,
  ): Promise<Network> {
    const state = readJson<NetworkState>(files, NETWORK);
    const pipeline = await TextPipeline.restore(settings, state.text);
    const source = { saved: { state: state.encoder, files } };
    const encoder = await encoders.of(settings.encoder).open(settings, source, context);
    const network = new Network(settings, taskOf(state), pipeline, encoder, context, build, state.readsFirstToken);
    if (build) network.probed = state.probe;
    else await network.probePlugin(state);
    return network;
  }

  /** A plugin's file may be edited after training. Its comments and its printing may change, but not what it computes. */
  private async probePlugin(saved: NetworkState | undefined): Promise<void> {
    const { model } = this.settings;
    if (!pluggedIn().some(({ definition }) => definition === models.of(model))) return;
    const eager = (await import('../../engine/eager/engine.js')).eagerEngine(this.context.engine);
    const lengths = [2, 5].map((length) => Math.min(length, this.settings.encoder.maxTokens));
    const { logits } = await probe(this.model, eager, { width: this.encoder.width, lengths });
    this.probed = saved?.probe ?? [...logits.data];
    if (!saved?.probe || distance(logits.data, saved.probe) < 1e-4) return;
    throw new UserError(
      `The plugin's model "${model.type}" no longer computes what it did in training, so the stored weights do not ` +
        'fit it. Give --plugin the file as it was then, or train again.',
    );
  }

  /** What one position is. */
  get unit(): 'word' | 'token' {
    return unitOf(this);
  }

  get state(): NetworkState {
    const { task, pipeline, encoder, probed, readsFirstToken } = this;
    return { ...task.state, text: pipeline.state, encoder: encoder.state, probe: probed, readsFirstToken };
  }

  /** All but those of pretrained layers, which `encoder.tuning` has. */
  initialWeights(seed: number): Weights {
    const weights = this.model.initialWeights((name) => randomStream(seed, MODEL + name));
    const table = this.encoder.initialTable?.(randomStream(seed, TABLE));
    const own = prefixed(ENCODER, this.encoder.initialWeights?.() ?? {});
    return { ...prefixed(MODEL, weights), ...own, ...(table && { [TABLE]: table }) };
  }

  /** What a trainer's store needs besides the weights of a checkpoint. */
  async frozenWeights(): Promise<HostTensors> {
    return prefixed(ENCODER, (await this.encoder.tuning?.frozenWeights()) ?? {});
  }

  /** What a store that only predicts holds, for these weights of a checkpoint. */
  async forPrediction(weights: Weights): Promise<HostTensors> {
    const { tuning } = this.encoder;
    return tuning ? withEncoderWeights(weights, (own) => tuning.forPrediction(own)) : weights;
  }

  /** `what` names the texts in the report of how many were cut. */
  examples(texts: string[], what = 'texts'): Example[] {
    return this.asRead(examplesOf(this, texts, what, this.context.reporter));
  }

  /** The inputs of `logits`. Spare columns are texts of one zero vector. `table` is the encoder's, if the host has it. */
  batch(examples: Example[], shape: BatchShape, feed: Feed, table?: HostTensor<Float32Array>): EncoderBatch {
    const { inputs, tableRows } = feed.batch(examples, shape);
    const mask = zeros([shape.length, shape.size, 1]);
    mask.data.fill(1, 0, shape.size);
    for (const [column, { units }] of examples.entries()) {
      for (let time = 1; time < units.length; time++) mask.data[time * shape.size + column] = 1;
    }
    if (!tableRows) return { inputs: { ...inputs, mask } };
    const capacity = Math.min(sizeOf(mask.shape), this.encoder.tableLength as number);
    const rows = table ? { [ROWS]: takeRows(table, tableRows, capacity) } : numberRows(tableRows, capacity);
    return { inputs: { ...inputs, ...rows, mask }, tableRows };
  }

  /** What the model reads, [T, B, D]. `weights` has the feed's tables too, under `FEED`. */
  vectors(weights: Tensors, inputs: Tensors): tf.Tensor3D {
    const rows: Tensors = TABLE in weights && !(ROWS in inputs) ? { [ROWS]: gatherRows(weights[TABLE], inputs) } : {};
    return this.encoder.embed({ ...inputs, ...withPrefix(FEED, weights), ...rows }, withPrefix(ENCODER, weights));
  }

  /** Gives [B, C]. A dropout applies if `inputs` has its mask, as `dropout.<name>`. */
  logits(weights: Tensors, inputs: Tensors): tf.Tensor2D {
    const masks = withPrefix('dropout.', inputs);
    return this.model.forward(withPrefix(MODEL, weights), {
      vectors: this.vectors(weights, inputs),
      mask: inputs.mask as tf.Tensor3D,
      dropout: (name, x) => (name in masks ? tf.mul(x, masks[name]) : x),
    });
  }

  penalty(weights: Tensors): tf.Scalar {
    return this.model.penalty(withPrefix(MODEL, weights));
  }

  /** Predicts with whatever weights the store holds at the time of each call, preferring those under `prefix`. */
  predictor(store: Store, prefix = ''): Predictor {
    if (this.context.engine.traits.compilesSlowly) {
      // Every run needs the program with the mean, and a mean costs far less than a second compilation.
      const withMean = this.meanFinder(store, prefix);
      return async (...given) => (await withMean(...given)).map((row) => row.slice(0, this.task.labels.length));
    }
    const program: Program = store.compile((inputs, weights) => {
      const logits = this.logits({ ...weights, ...withPrefix(prefix, weights) }, inputs);
      return { outputs: { values: ACTIVATIONS[this.task.activation].activate(logits) } };
    }, 'prediction');
    return this.inBatches(program);
  }

  /** The same for the model's last hidden layer. */
  hiddenFinder(store: Store): Predictor {
    const program: Program = store.compile((inputs, weights) => {
      const input = { vectors: this.vectors(weights, inputs), mask: inputs.mask as tf.Tensor3D };
      return { outputs: { values: this.model.hidden(withPrefix(MODEL, weights), input) } };
    }, 'the hidden layer');
    return this.inBatches(program);
  }

  /** Each row is a text's probabilities and then the mean of the vectors that the model read, [C + D]. */
  meanFinder(store: Store, prefix = ''): Predictor {
    const program: Program = store.compile((inputs, stored) => {
      const weights = { ...stored, ...withPrefix(prefix, stored) };
      const input = { vectors: this.vectors(weights, inputs), mask: inputs.mask as tf.Tensor3D };
      const logits = this.model.forward(withPrefix(MODEL, weights), { ...input, dropout: (_, x) => x });
      const mean = tf.div(tf.sum(input.vectors, 0), tf.sum(input.mask, 0)); // [T, B, D] -> [B, D]
      return { outputs: { values: tf.concat([ACTIVATIONS[this.task.activation].activate(logits), mean], 1) } };
    }, 'prediction');
    return this.inBatches(program);
  }

  private asRead(examples: Example[]): Example[] {
    if (!this.readsFirstToken) return examples;
    return examples.map(({ ids }) => ({ ids, units: FIRST_TOKEN }));
  }

  /** `program` gives `values`, [B, ·]. */
  private inBatches(program: Program): Predictor {
    return async (examples, feed, table) => {
      const rows: Float32Array[] = Array(examples.length);
      const calls = this.shapes.forPrediction(examples).map(([indices, shape]) => async () => {
        const members = indices.map((index) => examples[index]);
        return { indices, ...(await program(this.batch(members, shape, feed, table).inputs)).values };
      });
      for await (const { indices, shape, data } of runAhead(calls, this.context.engine.traits.callsInFlight)) {
        const [, width] = shape;
        for (const [column, index] of indices.entries())
          rows[index] = data.subarray(column * width, (column + 1) * width);
      }
      return rows;
    };
  }
}
