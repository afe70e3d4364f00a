// Counts the texts whose ends a model would not read, with no download.

import { isUsed } from '../../classifiers/registry.js';
import type { Config } from '../../config/schema.js';
import { partsOf } from '../../data/pairs.js';
import { encoders, readsWords } from '../../encoders/registry.js';
import { UserError } from '../../support/errors.js';
import { TextPipeline } from '../../text/pipeline.js';

export interface Cut {
  /** The setting that limits a text, and its value. */
  setting: string;
  limit: number;
  rows: number;
  share: number;
  isEstimate: boolean;
}

type IsCut = (text: string) => boolean;

/** Of more texts that may be cut, an even sample is tokenised. */
const MOST_TOKENISED = 10_000;
const SPECIAL_TOKENS = 2;
/** As Chinese BERTs cut a text, if each Latin word or number is one token. */
const LIKELY_TOKEN = /[\p{Script=Latin}\d]+|\S/gu;

/** Stop words stay in, since the paper's lists are a download. */
function openPipeline(config: Config): Promise<TextPipeline> {
  return TextPipeline.restore(config, { stopWords: [], documents: 0, documentFrequencies: [] });
}

/** The encoder's own test, if all that it needs is on disk. */
async function encodersTest(config: Config): Promise<IsCut | undefined> {
  const { tokenizerOnDisk } = encoders.of(config.encoder);
  try {
    const tokenizer = await tokenizerOnDisk?.(config);
    if (tokenizerOnDisk && !tokenizer) return undefined;
    const pipeline = readsWords(config) ? await openPipeline(config) : undefined;
    return (text) => {
      const read = pipeline?.analyse(text) ?? { text, words: [] };
      return tokenizer ? tokenizer.tokenize(read).isCut : read.words.length > config.encoder.maxTokens;
    };
  } catch (error) {
    // A half-downloaded model is no fault of the data, and the count is marked as an estimate.
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

export async function countCut(texts: string[], config: Config): Promise<Cut> {
  const { encoder, text: settings } = config;
  const counted = (rows: number): Pick<Cut, 'rows' | 'share'> => ({ rows, share: rows / texts.length });
  if (!isUsed(config, 'encoder.maxTokens')) {
    const limit = settings.maxCharacters;
    const rows = texts.filter((text) => partsOf(text).some(({ length }) => length > limit)).length;
    return { setting: 'text.maxCharacters', limit, ...counted(rows), isEstimate: false };
  }
  const limit = encoder.maxTokens;
  const named = { setting: 'encoder.maxTokens', limit };
  // A token takes at least a byte, so most files need no tokenizer at all.
  const long = texts.filter((text) => Buffer.byteLength(text) + SPECIAL_TOKENS > limit);
  if (long.length === 0) return { ...named, ...counted(0), isEstimate: false };

  const exact = await encodersTest(config);
  const isCut: IsCut = exact ?? ((text) => (text.match(LIKELY_TOKEN)?.length ?? 0) + SPECIAL_TOKENS > limit);
  const stride = Math.ceil(long.length / MOST_TOKENISED);
  const sample = long.filter((_, index) => index % stride === 0);
  const rows = Math.round((sample.filter(isCut).length * long.length) / sample.length);
  const losesStopWords = settings.stopWords !== 'none' && readsWords(config);
  return { ...named, ...counted(rows), isEstimate: !exact || stride > 1 || losesStopWords };
}
