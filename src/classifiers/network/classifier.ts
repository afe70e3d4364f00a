import pLimit from 'p-limit';
import type { Engine, Store } from '../../engine/engine.js';
import { typeOfHost, type ValueType } from '../../engine/graph.js';
import type { GraphBuilder, Symbolic } from '../../engine/onnx/builder.js';
import { POWERS, THRESHOLDS } from '../../storage/checkpoint-files.js';
import type { HostTensor, Weights } from '../../support/arrays.js';
import { chunks, countWeights, mapValues, withPrefix } from '../../support/arrays.js';
import { taskOf } from '../../tasks/registry.js';
import type { Task } from '../../tasks/task.js';
import { MODEL, type Network, type Predictor } from '../../training/network/network.js';
import { TABLE } from '../../training/network/table.js';
import type { Bundle, Classifier, Outputs, TextReading } from '../classifier.js';
import { wordReader } from './word-reader.js';

/** Bounds the vectors held in memory: about 30 MB for titles. */
const UNCACHED_TEXTS_AT_ONCE = 1024;

export function modelTypesOf(weights: Weights): Record<string, ValueType> {
  return mapValues(withPrefix(MODEL, weights), typeOfHost);
}

/** A network with trained weights. */
export class NetworkClassifier implements Classifier {
  readonly task: Task;
  readonly read: (texts: string[]) => Promise<TextReading[]>;
  private readonly predict: Predictor;
  private readonly findHidden: Predictor;
  private readonly findMean: Predictor;
  /** Calls take turns, since they share buffers and the encoder's weights. */
  private readonly inTurn = pLimit(1);
  private isDisposed = false;

  private constructor(
    private readonly network: Network,
    private readonly store: Store,
    private readonly table: HostTensor<Float32Array> | undefined,
    private readonly modelTypes: Record<string, ValueType>,
    readonly weightCount: number,
    /** What was fitted to the dev rows. Only the best weights have any. */
    readonly fitted: Partial<Weights>,
  ) {
    const thresholds = fitted[THRESHOLDS]?.data;
    this.task = taskOf({ ...network.task.state, thresholds: thresholds && [...thresholds] });
    this.predict = network.predictor(store);
    this.findHidden = network.hiddenFinder(store);
    this.findMean = network.meanFinder(store);
    const read = wordReader(network, store, table);
    this.read = (texts) => this.whileAlive(() => read(texts));
  }

  static async create(network: Network, weights: Weights, engine: Pick<Engine, 'store'>): Promise<NetworkClassifier> {
    const { [POWERS]: powers, [THRESHOLDS]: thresholds, ...trained } = weights;
    const { [TABLE]: table, ...dense } = trained;
    const fitted = { [POWERS]: powers, [THRESHOLDS]: thresholds };
    return new NetworkClassifier(
      network,
      await engine.store(await network.forPrediction(dense)),
      table,
      modelTypesOf(trained),
      countWeights(trained),
      fitted,
    );
  }

  probabilities(texts: string[], { cache }: { cache: boolean }): Promise<Float32Array[]> {
    return this.apply(this.predict, texts, cache);
  }

  async withVectors(texts: string[], { cache }: { cache: boolean }): Promise<Outputs> {
    const [rows, classes] = [await this.apply(this.findMean, texts, cache), this.task.labels.length];
    return {
      probabilities: rows.map((row) => row.slice(0, classes)),
      vectors: rows.map((row) => row.subarray(classes)),
    };
  }

  readonly hidden = (texts: string[], { cache }: { cache: boolean }): Promise<Float32Array[]> =>
    this.apply(this.findHidden, texts, cache);

  readonly bundle = async (folder: string): Promise<Bundle> =>
    (await import('./bundle.js')).bundleNetwork(this.network, this.modelTypes, folder);

  async graph(graph: GraphBuilder): Promise<Symbolic> {
    return (await import('./graph.js')).networkGraph(graph, this.network);
  }

  dispose(): Promise<void> {
    return this.inTurn(async () => {
      this.isDisposed = true;
      await this.store.dispose();
      await this.network.encoder.dispose();
    });
  }

  private apply(predictor: Predictor, texts: string[], cache: boolean): Promise<Float32Array[]> {
    return this.whileAlive(async () => {
      const rows: Float32Array[][] = [];
      const examples = this.network.examples(texts);
      for (const part of cache ? [examples] : chunks(examples, UNCACHED_TEXTS_AT_ONCE)) {
        const feed = await this.network.encoder.prepare(part, { cache });
        try {
          rows.push(await predictor(part, feed, this.table));
        } finally {
          feed.close();
        }
      }
      return rows.flat();
    });
  }

  private whileAlive<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.inTurn(() => {
      if (this.isDisposed) throw new Error('This classifier has been disposed.');
      return work();
    });
  }
}
