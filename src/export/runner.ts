// An export's Python runner. predict.py is the same for every model, and reads what is particular to one from export.json.
import { readFile } from 'node:fs/promises';
import type { Config } from '../config/schema.js';
import { type FeatureChoice, longestNgram } from '../features/settings.js';
import { NETWORK, SVM } from '../storage/checkpoint-files.js';
import type { Cut } from '../text/cut.js';

export const RUNNER = 'predict.py';
export const REQUIREMENTS = 'requirements.txt';

/** The path holds from `src/` and from `dist/`. */
const SOURCE = new URL(`../../src/export/${RUNNER}`, import.meta.url);
/** The keys of `TOKEN_READERS` in predict.py. */
const READABLE_ENCODERS = ['bert', 'learned', 'static'];

/** `runner` in export.json. Each `file` holds what that reader has learnt from the training texts. */
export interface RunnerRecipe {
  file: string;
  requirements: string[];
  /** Before its words and tokens are found, a longer text is cut to a head and a tail of this many UTF-16 units. */
  keepEndsWithin?: number;
  words?: Pick<Config, 'segmenter' | 'text' | 'weighting'> & { file: string };
  /** A sum of word vectors has no `maxTokens`, and with `isAveraged` is divided by the number of words. */
  tokens?: { type: string; unit: Config['text']['unit']; cut: Cut; maxTokens?: number; isAveraged?: boolean };
  ngrams?: Pick<FeatureChoice, 'unit' | 'minNgram' | 'maxNgram'> &
    Pick<Config, 'segmenter'> & { file: string; maxCharacters: number };
}

function ngramsOf({ model, segmenter, text: { maxCharacters } }: Config): RunnerRecipe['ngrams'] {
  const blended = { file: SVM, unit: 'character', minNgram: 1, maxNgram: 2, segmenter, maxCharacters } as const;
  if (model.type === 'student') return { ...blended, file: 'student.json', maxNgram: model.maxNgram };
  if (model.type !== 'svm') return blended;
  return { ...blended, unit: model.unit, minNgram: model.minNgram, maxNgram: longestNgram(model, segmenter) };
}

/** Only a network and a sum of word vectors go through the text pipeline. A prompted BERT reads a text as it is. */
function readingOf(config: Config, inputs: string[], files: object): Omit<RunnerRecipe, 'file' | 'requirements'> {
  const { encoder, segmenter, text, weighting } = config;
  const isSum = !(NETWORK in files) && inputs.includes('token_weights');
  const hasPipeline = isSum || NETWORK in files;
  const needsWords =
    encoder.type !== 'bert' || inputs.some((name) => ['keep_mask', 'token_weights', 'word_starts'].includes(name));
  const isAveraged = weighting.type === 'none' || ('normalize' in weighting && weighting.normalize === 'mean');
  const { type, cut, maxTokens } = encoder;
  return {
    ...(hasPipeline && cut === 'head-tail' && { keepEndsWithin: text.maxCharacters }),
    ...(hasPipeline && needsWords && { words: { file: isSum ? SVM : NETWORK, segmenter, text, weighting } }),
    tokens: { type, unit: text.unit, cut, ...(isSum ? { isAveraged } : { maxTokens }) },
  };
}

/** `inputs` are those of model.onnx, and `files` the checkpoint's. */
export function describeRunner(
  config: Config,
  inputs: string[],
  files: object,
): { runner: RunnerRecipe } | { runner: null; whyNoRunner: string } {
  const { encoder, segmenter } = config;
  const hasEncoder = inputs.some((name) => !name.startsWith('ngram_'));
  if (hasEncoder && !READABLE_ENCODERS.includes(encoder.type)) {
    return { runner: null, whyNoRunner: `${RUNNER} cannot make the inputs of encoder.type: ${encoder.type}` };
  }
  const reading = hasEncoder ? readingOf(config, inputs, files) : {};
  const ngrams = inputs.includes('ngram_ids') ? ngramsOf(config) : undefined;
  const segments = reading.words !== undefined || ngrams?.unit === 'word';
  if (segments && segmenter === 'nodejieba') {
    return { runner: null, whyNoRunner: `${RUNNER} cannot find the words that segmenter: nodejieba finds` };
  }
  const requirements = [
    'numpy',
    'onnxruntime>=1.17',
    // Version 1 has another interface.
    ...(reading.tokens?.type === 'bert' ? ['tokenizers<1'] : []),
    ...(segments ? ['regex'] : []),
    // Its words and tags change between minor versions.
    ...(segments && segmenter === 'jieba' ? ['rjieba>=0.2.2,<0.3'] : []),
  ];
  return { runner: { file: RUNNER, requirements, ...reading, ngrams } };
}

export async function runnerFiles({ requirements }: RunnerRecipe): Promise<Record<string, string>> {
  return { [RUNNER]: await readFile(SOURCE, 'utf8'), [REQUIREMENTS]: `${requirements.join('\n')}\n` };
}
