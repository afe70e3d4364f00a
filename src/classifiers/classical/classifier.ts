import { setImmediate } from 'node:timers/promises';
import type { GraphBuilder, Symbolic } from '../../engine/onnx/builder.js';
import type { FeatureKind, Features } from '../../features/features.js';
import { longTextWarner } from '../../features/ngrams.js';
import { type FeatureSettings, featureKindOf } from '../../features/registry.js';
import type { CheckpointFiles } from '../../storage/checkpoint.js';
import { readJson, SPARSE_WEIGHTS, SVM, WEIGHTS } from '../../storage/checkpoint-files.js';
import { decodeSafetensors, encodeSafetensors } from '../../storage/safetensors.js';
import { chunks, type Weights } from '../../support/arrays.js';
import { NoGraph } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import { taskOf } from '../../tasks/registry.js';
import type { Task, TaskState } from '../../tasks/task.js';
import type { Classifier } from '../classifier.js';
import type { Files } from '../learner.js';
import { type Estimator, estimatorOf, type Scorer } from './estimators.js';
import { isSparse } from './linear-model.js';
import type { ClassicalSettings } from './settings.js';
import { sparseProduct } from './sparse-graph.js';

/** From texts to features, and from those to a score for each class. */
export interface Pipeline {
  featureKind: FeatureKind;
  estimator: Estimator;
  maxCharacters?: number;
  warnOfLong?(texts: string[]): void;
}

export function pipelineOf(settings: FeatureSettings & { model: ClassicalSettings }, reporter: Reporter): Pipeline {
  const { maxCharacters } = settings.text;
  const warnOfLong = longTextWarner(maxCharacters, reporter);
  return { featureKind: featureKindOf(settings), estimator: estimatorOf(settings.model), maxCharacters, warnOfLong };
}

/** What fitting a pipeline gives. */
interface Parts {
  features: Features;
  weights: Weights;
  score: Scorer;
  temperature: number;
}

/** Beside a network's files, in a blend or a stack, these two have other names. */
const OWN_FILES = { state: SVM, weights: WEIGHTS };

const TEXTS_AT_ONCE = 1024;

/** The decision values of each text, one for each class. */
export async function marginsOfTexts(
  texts: string[],
  { features, score }: Pick<Parts, 'features' | 'score'>,
  options: { cache: boolean },
): Promise<Float64Array[]> {
  const margins: Float64Array[] = [];
  for (const part of chunks(texts, TEXTS_AT_ONCE)) {
    if (margins.length > 0) await setImmediate(); // Lets signal handlers run.
    margins.push(...score(await features.transform(part, options)));
  }
  return margins;
}

/** A trained SVM or forest. */
export class ClassicalClassifier implements Classifier {
  readonly weightCount: Classifier['weightCount'];
  readonly hidden: Classifier['hidden'];
  readonly charactersRead: Classifier['charactersRead'];
  readonly read: Classifier['read'];

  constructor(
    readonly task: Task,
    private readonly pipeline: Pipeline,
    private held: Parts | undefined,
  ) {
    const { features, weights } = this.parts;
    this.weightCount = pipeline.estimator.countWeights?.(weights);
    this.hidden = features.hidden;
    this.charactersRead = () => pipeline.maxCharacters ?? Number.POSITIVE_INFINITY;
    const { readWords } = features;
    this.read = readWords && ((texts) => Promise.all(texts.map(async (text) => ({ words: await readWords(text) }))));
  }

  static async load(pipeline: Pipeline, files: Files, names = OWN_FILES): Promise<ClassicalClassifier> {
    const state = readJson<TaskState & { temperature: number }>(files, names.state);
    const weightsFile = SPARSE_WEIGHTS in files ? SPARSE_WEIGHTS : names.weights;
    const weights = decodeSafetensors(files[weightsFile], weightsFile);
    const features = await pipeline.featureKind.restore(state as never, weights, files);
    const parts = { features, weights, score: pipeline.estimator.scorer(weights), temperature: state.temperature };
    return new ClassicalClassifier(taskOf(state), pipeline, parts);
  }

  private get parts(): Parts {
    if (!this.held) throw new Error('This classifier has been disposed.');
    return this.held;
  }

  /** What `load` reads. */
  files(names = OWN_FILES): CheckpointFiles {
    const { features, weights, temperature } = this.parts;
    const stored = features.stored();
    return {
      ...stored.files,
      [names.state]: JSON.stringify({ ...this.task.state, temperature, ...stored.state }),
      [isSparse(weights) ? SPARSE_WEIGHTS : names.weights]: encodeSafetensors({ ...weights, ...stored.weights }),
    };
  }

  async probabilities(texts: string[], options = { cache: false }): Promise<Float32Array[]> {
    const { parts, task } = this;
    this.pipeline.warnOfLong?.(texts);
    return (await marginsOfTexts(texts, parts, options)).map((margins) =>
      task.probabilities(margins, parts.temperature),
    );
  }

  async graph(graph: GraphBuilder, names = OWN_FILES): Promise<Symbolic> {
    const [{ features, temperature }, { estimator }, { tf }] = [this.parts, this.pipeline, graph];
    if (!estimator.isLinear || !features.graph) throw new NoGraph(`the ${estimator.name} has no ONNX form`);
    const weights = await graph.weights(isSparse(this.parts.weights) ? SPARSE_WEIGHTS : names.weights);
    const product = await features.graph(graph, weights, isSparse(weights) ? sparseProduct(graph, weights) : undefined);
    return graph.call({ product, bias: weights.bias }, ({ product, bias }) =>
      tf.div(tf.add(product, bias), temperature),
    );
  }

  async dispose(): Promise<void> {
    await this.held?.features.dispose?.();
    this.held = undefined;
  }
}
