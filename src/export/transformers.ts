// A run as a folder for the transformers library: the classifier where that library has the same one, else the encoder.
import { join } from 'node:path';
import type { Classifier } from '../classifiers/classifier.js';
import { classifierKindOf } from '../classifiers/registry.js';
import type { TransformersContents } from '../encoders/bert/save-pretrained.js';
import type { PretrainedState } from '../encoders/frozen-encoder.js';
import { encoders } from '../encoders/registry.js';
import { engineSettingsOf } from '../engine/settings.js';
import { models } from '../models/registry.js';
import { openSavedModel, type SavedModel } from '../runs/saved-model.js';
import { EXPORT, NETWORK, POWERS, readJson, THRESHOLDS, WEIGHTS } from '../storage/checkpoint-files.js';
import { writeSynced } from '../storage/files.js';
import { syncFolder } from '../storage/folders.js';
import { decodeSafetensors } from '../storage/safetensors.js';
import { mapValues, type Weights, withPrefix } from '../support/arrays.js';
import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import { taskOf } from '../tasks/registry.js';
import { ENCODER, MODEL, type NetworkState } from '../training/network/network.js';
import { largestDifference } from './verify.js';

export interface TransformersExport {
  /** The class that the folder holds. `BertModel` is the encoder alone, which classifies nothing. */
  architecture: 'BertForSequenceClassification' | 'BertModel';
  /** Of a classifier: its largest from the run's probabilities, on the samples. */
  difference: number | null;
  /** Where the folder is not the run. Its README.md has them too. */
  notes: string[];
}

const PROBLEM_TYPES = { softmax: 'single_label_classification', sigmoid: 'multi_label_classification' };
/** For a folder that leaves nothing of its run out. */
const TOLERANCE = 1e-4;
const PAIRS_NOTE =
  'The model reads pairs of texts. Give the pipeline {"text": FIRST, "text_pair": SECOND}, or the tokenizer both texts.';

/** What the run does with the network's logits, and no model of transformers can. */
function partsLeftOut({ config }: SavedModel): string[] {
  return (classifierKindOf(config.model).wrappers?.(config) ?? []).map(
    ({ description, setting }) =>
      `The run ${description}. The folder holds the network alone, so its answers and scores are not those of the run. ` +
      `For the same answers, export to ONNX or train with ${setting} none.`,
  );
}

function thresholdsNote({ labels }: NetworkState, thresholds: Float32Array | undefined): string[] {
  if (!thresholds) return [];
  const named = Object.fromEntries(labels.map((label, index) => [label, thresholds[index]]));
  return [
    'transformers gives the probabilities, with top_k=None, and applies no thresholds. In the run, a label applies from ' +
      `its own: ${JSON.stringify(named)}.`,
  ];
}

/** A fitted temperature scales the logits, and so the output layer. */
function headOf(architecture: string, state: NetworkState, weights: Weights, scale = 1): TransformersContents['head'] {
  const { labels, activation } = taskOf(state);
  return {
    pooler: withPrefix(`${MODEL}pooler.`, weights),
    classifier: mapValues(withPrefix(`${MODEL}output.`, weights), ({ shape, data }) => ({
      shape,
      data: data.map((value) => value * scale),
    })),
    config: {
      architectures: [architecture],
      problem_type: PROBLEM_TYPES[activation],
      id2label: { ...labels },
      label2id: Object.fromEntries(labels.map((label, index) => [label, index])),
    },
  };
}

function readme({ architecture, notes }: TransformersExport): string {
  const use =
    architecture === 'BertModel' ? 'AutoModel.from_pretrained(FOLDER)' : 'pipeline("text-classification", FOLDER)';
  return `# ${architecture}\n\nExported by acbilstm. Load it with \`${use}\`.\n\n${notes.map((note) => `- ${note}\n`).join('')}`;
}

/** Fills `folder`, and opens a classifier again to compare it with the run. */
export async function writeTransformers(
  folder: string,
  saved: SavedModel,
  reporter: Reporter,
): Promise<TransformersExport> {
  const { config, files } = saved;
  const write = encoders.of(config.encoder).writeTransformers;
  if (!(NETWORK in files) || !write) {
    const what = NETWORK in files ? `encoder.type ${config.encoder.type}` : `model.type ${config.model.type}`;
    throw new UserError(
      `The transformers library has nothing like this run's ${what}. Use --format onnx, or train with model.type cls.`,
    );
  }
  if (EXPORT in files) {
    throw new UserError('This is an export, which holds only what prediction reads. Give --checkpoint its run folder.');
  }
  const state = readJson<NetworkState>(files, NETWORK);
  const weights = decodeSafetensors(files[WEIGHTS], WEIGHTS);
  const { transformersClass } = models.of(config.model);
  const leftOut = partsLeftOut(saved);
  // A blend's power for the network was fitted beside the SVM's, and is no temperature of the network alone.
  const scale = leftOut.length === 0 ? weights[POWERS]?.data[0] : undefined;
  const { isExact, notes: ofEncoder } = await write(config.encoder, reporter, {
    folder,
    state: state.encoder as PretrainedState,
    trained: withPrefix(ENCODER, weights),
    head: transformersClass && headOf(transformersClass, state, weights, scale),
  });
  const notes = [...(saved.isPairs ? [PAIRS_NOTE] : []), ...ofEncoder];

  const reopen = async (): Promise<Classifier> =>
    (await openSavedModel(folder, { set: engineSettingsOf(config) })).load();
  const encoderAlone =
    `The folder holds only the run's encoder, and classifies nothing: transformers has no ${config.model.type} head. ` +
    'For a classifier, export to ONNX or train with model.type cls.';
  const result: TransformersExport = transformersClass
    ? {
        architecture: transformersClass,
        difference: await largestDifference([() => saved.load(), reopen], saved.isPairs),
        notes: [...leftOut, ...(leftOut.length > 0 ? [] : thresholdsNote(state, weights[THRESHOLDS]?.data)), ...notes],
      }
    : { architecture: 'BertModel', difference: null, notes: [encoderAlone, ...notes] };
  const isWhole = isExact && leftOut.length === 0 && config.encoder.cut === 'head';
  if (isWhole && !((result.difference ?? 0) <= TOLERANCE)) {
    throw new Error(`The folder's probabilities differ from the run's by ${result.difference}.`);
  }
  await writeSynced(join(folder, 'README.md'), readme(result));
  await syncFolder(folder);
  return result;
}
