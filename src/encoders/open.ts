import type { AnalysedText } from '../text/pipeline.js';
import { openBert } from './bert/encoder.js';
import type { Context, Encoder } from './encoder.js';
import type { PretrainedState } from './frozen-encoder.js';
import { fitVocabulary, LearnedEncoder, type LearnedState } from './learned.js';
import type { EncoderSettings } from './settings.js';
import { openTransformersJs } from './transformers-js.js';

/** A new encoder is fitted to the training texts. A saved one is made from its `Encoder.state`. */
export type EncoderSource = { trainTexts: AnalysedText[] } | { state: unknown };

export async function openEncoder(
  settings: EncoderSettings,
  unit: 'word' | 'token',
  source: EncoderSource,
  context: Context,
): Promise<Encoder> {
  const saved = 'state' in source ? source.state : undefined;
  switch (settings.type) {
    case 'bert':
      return openBert(settings, context, saved as PretrainedState | undefined);
    case 'transformers-js':
      return openTransformersJs(settings, context, saved as PretrainedState | undefined);
    case 'learned': {
      const state = 'state' in source ? (saved as LearnedState) : fitVocabulary(settings, unit, source.trainTexts);
      return new LearnedEncoder(settings, unit, state);
    }
  }
}
