import type { AnalysedText } from '../text/pipeline.js';
import { BertEncoder, type BertState } from './bert/encoder.js';
import type { Context, Encoder } from './encoder.js';
import { fitVocabulary, LearnedEncoder, type LearnedState } from './learned.js';
import type { EncoderSettings } from './settings.js';

/** A new encoder is fitted to the training texts. A saved one is made from its `Encoder.state`. */
export type EncoderSource = { trainTexts: AnalysedText[] } | { state: unknown };

export async function openEncoder(
  settings: EncoderSettings,
  unit: 'word' | 'token',
  source: EncoderSource,
  context: Context,
): Promise<Encoder> {
  switch (settings.type) {
    case 'bert':
      return BertEncoder.open(settings, context, 'state' in source ? (source.state as BertState) : undefined);
    case 'learned': {
      const state =
        'state' in source ? (source.state as LearnedState) : fitVocabulary(settings, unit, source.trainTexts);
      return new LearnedEncoder(settings, unit, state);
    }
  }
}
