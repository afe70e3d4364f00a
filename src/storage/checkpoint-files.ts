/** The names of the files in a checkpoint. docs/reference/checkpoints.md describes each. */
export const RECORD = 'classifier.json';
export const TRAINED = 'trained.json';
export const NETWORK = 'network.json';
export const SVM = 'svm.json';
export const SVM_WEIGHTS = 'svm.safetensors';
/** In place of an SVM's own file of weights, if its kernel is sparse. */
export const SPARSE_WEIGHTS = 'sparse.safetensors';
export const PROMPT = 'prompt.json';
/** Each training row's probabilities, from a model that was fitted without it. */
export const OUT_OF_FOLD = 'out-of-fold.safetensors';
/** The thresholds for each error, and what tells an unfamiliar text. Only a finished run's `best/` has them. */
export const ROUTING = 'routing.json';
export const ROUTING_WEIGHTS = 'routing.safetensors';
export const SECOND = 'second.json';
export const SECOND_WEIGHTS = 'second.safetensors';
export const WEIGHTS = 'weights.safetensors';
export const BEST_WEIGHTS = 'best.safetensors';
export const OPTIMIZER = 'optimizer.safetensors';
export const PROGRESS = 'progress.json';
/** In the run folder itself: its resolved settings. */
export const CONFIG = 'config.yaml';
/** Marks an exported model. Its pretrained encoder, if it has one, is in the folder `BUNDLED_ENCODER` beside it. */
export const EXPORT = 'export.json';
export const BUNDLED_ENCODER = 'encoder';
/** In an export of a plugin's model: its graph, which stands in for its code. */
export const MODEL_GRAPH = 'model-graph.json';
/** In an export of a BERT: its tokenizer as the run used it. */
export const TOKENIZER = 'tokenizer.json';

/** Among a network's best weights: a blend's weight for the network and then for the SVM, and each label's threshold. */
export const [POWERS, THRESHOLDS] = ['blend.powers', 'thresholds'];

/** The manifest's hash has vouched for the content, so it is taken to be what was written. */
export function readJson<Content>(files: Record<string, Uint8Array>, name: string): Content {
  return JSON.parse(new TextDecoder().decode(files[name]));
}
