import type { Context } from '../../encoders/encoder.js';
import type { PromptedEncoder } from '../../encoders/prompted.js';
import { encoders } from '../../encoders/registry.js';
import type { GraphBuilder, Symbolic } from '../../engine/onnx/builder.js';
import type { CheckpointFiles } from '../../storage/checkpoint.js';
import { OUT_OF_FOLD, PROMPT, readJson, WEIGHTS } from '../../storage/checkpoint-files.js';
import { decodeSafetensors, encodeSafetensors } from '../../storage/safetensors.js';
import { countWeights, range, type Weights } from '../../support/arrays.js';
import { taskOf } from '../../tasks/registry.js';
import type { Task, TaskState } from '../../tasks/task.js';
import { bundleEncoder } from '../bundle-encoder.js';
import type { Bundle, Classifier, Outputs } from '../classifier.js';
import type { ClassifierSettings, Files } from '../learner.js';
import type { PromptSettings } from './settings.js';

export type Settings = ClassifierSettings<PromptSettings>;

interface PromptState extends TaskState {
  encoder: unknown;
}

/** The schema has refused an encoder that reads no prompt. */
export function openEncoder(settings: Settings, context: Context, files?: Files): Promise<PromptedEncoder> {
  const saved = files && { state: readJson<PromptState>(files, PROMPT).encoder, files };
  const { openPrompted } = encoders.of(settings.encoder);
  return openPrompted?.(settings, settings.model.prompt, { saved }, context) as Promise<PromptedEncoder>;
}

function decodeRows(file: Uint8Array): Float32Array[] {
  const { shape, data } = decodeSafetensors(file, OUT_OF_FOLD).probabilities;
  return range(shape[0]).map((row) => data.subarray(row * shape[1], (row + 1) * shape[1]));
}

function encodeRows(rows: Float32Array[]): Uint8Array {
  const data = Float32Array.from(rows.flatMap((row) => [...row]));
  return encodeSafetensors({ probabilities: { shape: [rows.length, rows[0].length], data } });
}

/** One linear layer on the views of a prompted encoder. Its `kernel`, [C, ·], and `bias` give calibrated logits. */
export class PromptClassifier implements Classifier {
  readonly weightCount: number;
  private isDisposed = false;

  constructor(
    readonly task: Task,
    private readonly parts: { settings: Settings; context: Context; encoder: PromptedEncoder; weights: Weights },
    readonly outOfFold?: Float32Array[],
  ) {
    this.weightCount = countWeights(parts.weights);
  }

  static async load(settings: Settings, files: Files, context: Context): Promise<PromptClassifier> {
    const [encoder, weights] = [
      await openEncoder(settings, context, files),
      decodeSafetensors(files[WEIGHTS], WEIGHTS),
    ];
    const outOfFold = OUT_OF_FOLD in files ? decodeRows(files[OUT_OF_FOLD]) : undefined;
    return new PromptClassifier(taskOf(readJson(files, PROMPT)), { settings, context, encoder, weights }, outOfFold);
  }

  private get state(): PromptState {
    return { ...this.task.state, encoder: this.parts.encoder.state };
  }

  /** What `load` reads. */
  files(): CheckpointFiles {
    return {
      [PROMPT]: JSON.stringify(this.state),
      [WEIGHTS]: encodeSafetensors(this.parts.weights),
      ...(this.outOfFold && { [OUT_OF_FOLD]: encodeRows(this.outOfFold) }),
    };
  }

  async probabilities(texts: string[], options: { cache: boolean }): Promise<Float32Array[]> {
    return (await this.withVectors(texts, options)).probabilities;
  }

  async withVectors(texts: string[], options: { cache: boolean }): Promise<Outputs> {
    const [{ kernel, bias }, vectors] = [this.parts.weights, await this.hidden(texts, options)];
    const probabilities = vectors.map((views) => {
      const logits = Float64Array.from(bias.data);
      for (let label = 0, from = 0; label < logits.length; label++) {
        for (let at = 0; at < views.length; at++) logits[label] += kernel.data[from++] * views[at];
      }
      return this.task.probabilities(logits);
    });
    return { probabilities, vectors };
  }

  async hidden(texts: string[], options: { cache: boolean }): Promise<Float32Array[]> {
    if (this.isDisposed) throw new Error('This classifier has been disposed.');
    return this.parts.encoder.read(texts, options);
  }

  charactersRead(text: string): number {
    return this.parts.encoder.charactersRead(text);
  }

  bundle(folder: string): Promise<Bundle> {
    return bundleEncoder({ ...this.parts, state: this.state }, PROMPT, folder);
  }

  async graph(graph: GraphBuilder): Promise<Symbolic> {
    const [views, { tf }] = [await this.parts.encoder.graph(graph), graph];
    return graph.call<string>({ ...(await graph.weights(WEIGHTS)), views }, ({ views, kernel, bias }) =>
      tf.add(tf.matMul(views, kernel, false, true), bias),
    );
  }

  dispose(): Promise<void> {
    this.isDisposed = true;
    return this.parts.encoder.dispose();
  }
}
