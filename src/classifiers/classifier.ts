import type { GraphBuilder, Symbolic } from '../engine/onnx/builder.js';
import type { Task } from '../tasks/task.js';
import type { WordReading } from '../text/words.js';

/** A row of probabilities for each text, and the task that decides on them. */
export interface Answers {
  task: Task;
  probabilities: Float32Array[];
}

/** What one pass of a classifier gives, with a row for each text. */
export interface Outputs {
  probabilities: Float32Array[];
  /** Of a blend: what each of its parts answers alone. */
  parts?: Record<'network' | 'svm', Answers>;
  /** What its encoder made of each text. */
  vectors?: Float32Array[];
}

/** What a model makes of one text. */
export interface TextReading {
  /** The words of the run's segmenter that the model keeps, in order. One that `isCut` lies beyond its last token. */
  words: (WordReading & { isCut?: boolean })[];
  /** If they came out of the same pass. */
  probabilities?: Float32Array;
}

/** What an export holds besides the checkpoint. */
export interface Bundle {
  /** They join the checkpoint's files, or replace them. */
  files: Record<string, string>;
  /** Where the bundled encoder came from. */
  origin?: { model: string; revision: string | null; weightsSha256: string };
}

/** A trained model of any kind. The library's operations see only this. */
export interface Classifier {
  readonly task: Task;
  /** The weights that training has set. A forest and an RBF SVM have none. */
  readonly weightCount?: number;
  /**
   * One row for each text, in the order of the task's labels. With `cache`, costly work on these texts is kept on disk,
   * for texts that will come again.
   */
  probabilities(texts: string[], options: { cache: boolean }): Promise<Float32Array[]>;
  /** Only a blend has this: its probabilities, with what each of its parts answers alone. */
  withParts?(texts: string[], options: { cache: boolean }): Promise<Outputs>;
  /** Only if it has an encoder: its probabilities and any parts, with the vectors of the same pass. */
  withVectors?(texts: string[], options: { cache: boolean }): Promise<Outputs>;
  /** Only a blend or a calibrated network has these. Its logits are the sum of theirs, each times its weight. */
  readonly terms?: { classifier: Classifier; weight: number }[];
  /** Only if it was cross-validated: each training row's probabilities, from a model that was fitted without it. */
  readonly outOfFold?: Float32Array[];
  /** It reads no more than this many characters from the start of the text. */
  charactersRead?(text: string): number;
  /** The last hidden layer for each text, if the model has one. */
  hidden?(texts: string[], options: { cache: boolean }): Promise<Float32Array[]>;
  /** One for each text, if the model weighs or attends to words. */
  read?(texts: string[]): Promise<TextReading[]>;
  /** Writes whatever it reads from outside its checkpoint into an export's folder. */
  bundle?(folder: string): Promise<Bundle>;
  /**
   * After `bundle`: adds itself to an exported graph, and gives its logits, [B, C], or throws `NoGraph`. The package's
   * declarations leave this out, since its types are those of TensorFlow.js.
   * @internal
   */
  graph?(graph: GraphBuilder): Promise<Symbolic>;
  dispose(): Promise<void>;
}
