import { join } from 'node:path';
import type { Bundle, Classifier } from '../classifiers/classifier.js';
import type { Config } from '../config/schema.js';
import { GraphBuilder, SUM_TOLERANCE } from '../engine/onnx/builder.js';
import { neededToPredict, type UsedPlugin } from '../runs/plugins.js';
import type { RunRecord } from '../runs/record.js';
import { type CheckpointFiles, NEWEST_FORMAT, writeCheckpoint } from '../storage/checkpoint.js';
import {
  BEST_WEIGHTS,
  EXPORT,
  MODEL_GRAPH,
  OPTIMIZER,
  OUT_OF_FOLD,
  PROGRESS,
  RECORD,
  readJson,
  TOKENIZER,
} from '../storage/checkpoint-files.js';
import { writeSynced } from '../storage/files.js';
import { NoGraph } from '../support/errors.js';
import { ACTIVATIONS } from '../tasks/activations.js';
import { describeOnnx, ONNX, type OnnxDescription, SAMPLES, samplesJson } from './description.js';
import { describeRunner, REQUIREMENTS, RUNNER, type RunnerRecipe, runnerFiles } from './runner.js';
import { sampleTexts } from './samples.js';
import type { Samples } from './verify.js';

/** export.json */
interface Description {
  labels: string[];
  /** Of a multi-label model: a label applies where its probability is at least this. */
  thresholds?: readonly number[];
  /** Of a hierarchy: what stands between the levels in `labels`. */
  levelSeparator?: string;
  /** The model reads pairs of texts. */
  isPairs?: boolean;
  encoder?: Bundle['origin'];
  onnx: OnnxDescription | null;
  whyNoOnnx?: string;
  runner: RunnerRecipe | null;
  whyNoRunner?: string;
  /** Those without which acbilstm cannot open the folder. */
  needsPlugins?: UsedPlugin[];
}

/** What only training needs, and what an earlier export made. */
const LEFT_OUT = [
  OPTIMIZER,
  OUT_OF_FOLD,
  PROGRESS,
  BEST_WEIGHTS,
  EXPORT,
  ONNX,
  SAMPLES,
  TOKENIZER,
  RUNNER,
  REQUIREMENTS,
];

const GIT_ATTRIBUTES = '# These files are checked by their hashes, so Git must leave their line ends alone.\n* -text\n';

async function onnxOf(classifier: Classifier, graph: GraphBuilder): Promise<Uint8Array | NoGraph> {
  if (!classifier.graph) return new NoGraph('this kind of classifier has no ONNX form');
  const { labels, thresholds, activation } = classifier.task;
  const metadata = { labels: JSON.stringify(labels), ...(thresholds && { thresholds: JSON.stringify(thresholds) }) };
  try {
    const logits = await classifier.graph(graph);
    const probabilities = graph.call({ logits }, ({ logits }) => ACTIVATIONS[activation].activate(logits));
    return graph.finish(probabilities, labels.length, metadata);
  } catch (error) {
    if (error instanceof NoGraph) return error;
    throw error;
  }
}

/** Fills `folder`. `saved` are the files that the classifier was loaded from, and `config` has today's defaults filled in. */
export async function writeFolder(
  folder: string,
  classifier: Classifier,
  saved: Record<string, Uint8Array>,
  record: RunRecord,
  config: Config,
): Promise<{ description: Description; samples: Samples }> {
  const [{ task }, { isPairs }] = [classifier, record];
  const bundle = await classifier.bundle?.(folder);
  const graph = new GraphBuilder(saved, folder);
  const onnx = await onnxOf(classifier, graph);
  const texts = sampleTexts(graph.terms, isPairs);
  const expected = await classifier.probabilities(texts, { cache: false });
  // A stored graph has no fused operations and no fast convolution, so it adds in another order than its plugin.
  const copyTolerance = bundle?.files[MODEL_GRAPH]
    ? Math.max(SUM_TOLERANCE, ACTIVATIONS[task.activation].inversionError)
    : 0;
  const samples = { texts, inputs: texts.map((text) => graph.rowsOf(text)), expected, copyTolerance };
  const inputs = graph.inputs.map(({ name }) => name);
  const needed = neededToPredict({ ...bundle?.files }, record.plugins);

  const description: Description = {
    labels: task.labels,
    thresholds: task.thresholds,
    levelSeparator: task.state.levelSeparator,
    isPairs,
    encoder: EXPORT in saved ? readJson<Description>(saved, EXPORT).encoder : bundle?.origin,
    ...(onnx instanceof NoGraph
      ? { onnx: null, whyNoOnnx: onnx.message, runner: null, whyNoRunner: onnx.message }
      : { onnx: describeOnnx(graph, task, isPairs), ...describeRunner(config, inputs, saved) }),
    needsPlugins: needed.length > 0 ? needed : undefined,
  };
  const files: CheckpointFiles = {
    ...Object.fromEntries(Object.entries(saved).filter(([name]) => !LEFT_OUT.includes(name))),
    ...bundle?.files,
    ...(onnx instanceof Uint8Array && {
      ...graph.extraFiles,
      [ONNX]: onnx,
      [SAMPLES]: samplesJson(texts, samples.inputs, expected),
    }),
    ...(description.runner && (await runnerFiles(description.runner))),
    [RECORD]: JSON.stringify(record, null, 2),
    [EXPORT]: `${JSON.stringify(description, null, 2)}\n`,
  };
  await writeSynced(join(folder, '.gitattributes'), GIT_ATTRIBUTES);
  await writeCheckpoint(folder, files, NEWEST_FORMAT);
  return { description, samples };
}
