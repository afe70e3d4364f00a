import type { Tensor3D } from '@tensorflow/tfjs-core';
import type { Tensors } from '../../engine/engine.js';
import type { BertShape } from '../../nn/bert.js';
import { UserError } from '../../support/errors.js';
import { toHalf } from '../../support/half.js';
import type { AnalysedText } from '../../text/pipeline.js';
import { cachedVectors } from '../cache.js';
import type { Context, Encoder, Example, Feed } from '../encoder.js';
import { resolveModel } from '../hub.js';
import { poolingFeed, type TokenVectors } from '../pooling.js';
import type { BertSettings } from '../settings.js';
import { FrozenBert } from './frozen.js';
import { readBertShape } from './pretrained.js';
import { type Encoding, loadTokenizer, type Tokenizer } from './tokenizer.js';

export interface BertState {
  /** The hub's commit, or null for a folder. */
  revision: string | null;
  weightsSha256: string;
}

export class BertEncoder implements Encoder {
  readonly width: number;
  /** Loaded on first need: a run on cached vectors never reads the weights. */
  private network: Promise<FrozenBert> | undefined;

  private constructor(
    private readonly settings: BertSettings,
    readonly state: BertState,
    private readonly folder: string,
    private readonly shape: BertShape,
    private readonly tokenizer: Tokenizer,
    private readonly context: Context,
  ) {
    this.width = shape.width;
  }

  /** With `saved`, it opens the very weights that a checkpoint was trained on, or fails. */
  static async open(settings: BertSettings, context: Context, saved?: BertState): Promise<BertEncoder> {
    const { model, lowercase } = settings;
    const pinned = { revision: saved?.revision ?? settings.revision };
    const { folder, revision, weightsSha256 } = await resolveModel(model, pinned, context.reporter);
    if (saved && saved.weightsSha256 !== weightsSha256) {
      throw new UserError(
        `encoder.model: the weights of ${model} are not those that the checkpoint was trained on ` +
          `(SHA-256 ${saved.weightsSha256}). Point to the original with --set encoder.model=FOLDER, or train again.`,
      );
    }
    const full = await readBertShape(folder);
    const layers = settings.layers ?? full.layers;
    if (layers > full.layers)
      throw new UserError(`encoder.layers is ${layers}, but ${model} has ${full.layers}. Lower it.`);
    if (settings.maxTokens > full.maxPositions) {
      throw new UserError(
        `encoder.maxTokens is ${settings.maxTokens}, but ${model} reads at most ${full.maxPositions}. Lower it.`,
      );
    }
    const tokenizer = await loadTokenizer(folder, { lowercase, maxTokens: settings.maxTokens });
    if (tokenizer.vocabularySize > full.vocabularySize) {
      throw new UserError(
        `${model}: the tokenizer has ${tokenizer.vocabularySize} tokens, but the weights have vectors for ` +
          `${full.vocabularySize}. Use the tokenizer's files that came with these weights.`,
      );
    }
    return new BertEncoder(
      settings,
      saved ?? { revision, weightsSha256 },
      folder,
      { ...full, layers },
      tokenizer,
      context,
    );
  }

  tokenize({ text }: AnalysedText): Encoding {
    return this.tokenizer.encode(text);
  }

  async prepare(examples: Example[], { cache }: { cache: boolean }): Promise<Feed> {
    return poolingFeed(await (cache ? this.onDisk(examples) : this.inMemory(examples)), this.width);
  }

  embed({ vectors }: Tensors): Tensor3D {
    return vectors as Tensor3D;
  }

  async dispose(): Promise<void> {
    const network = this.network;
    this.network = undefined;
    await (await network?.catch(() => undefined))?.dispose();
  }

  /** Vectors are rounded to half precision whether or not they are cached, so that prediction sees what training saw. */
  private async *encode(texts: Int32Array[]): AsyncGenerator<[number, Uint16Array][]> {
    this.network ??= FrozenBert.load(this.folder, this.shape, this.settings.precision, this.context.engine);
    for await (const pack of (await this.network).encode(texts)) {
      yield pack.map(([text, vectors]) => [text, toHalf(vectors)]);
    }
  }

  private async inMemory(examples: Example[]): Promise<TokenVectors> {
    const vectors = new Map<Example, Uint16Array>();
    for await (const pack of this.encode(examples.map(({ ids }) => ids))) {
      for (const [text, halves] of pack) vectors.set(examples[text], halves);
    }
    return { read: (example) => vectors.get(example) as Uint16Array, close: (): void => vectors.clear() };
  }

  private async onDisk(examples: Example[]): Promise<TokenVectors> {
    const { model, precision } = this.settings;
    const encoder = {
      label: `${model} (${this.shape.layers} layers, ${precision})`,
      identity: { weights: this.state.weightsSha256, shape: this.shape, precision },
      width: this.width,
      encode: (texts: Int32Array[]) => this.encode(texts),
    };
    try {
      return await cachedVectors(examples, encoder, this.context);
    } finally {
      await this.dispose(); // What follows reads the cache, and can use the memory.
    }
  }
}
