// A model's own files leave out what the run adds, such as lower-casing. This file has it all, for other languages.

import type { BertSettings } from './definition.js';
import { segmentOf, wordIdOf } from './segments.js';
import { loadTokenizer } from './tokenizer.js';
import type { Stage, TokenizerDescription } from './tokenizer-files.js';

const CAPITALS = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'].join(' ');

/** Whether `lowercase: auto` comes to that shows in what the tokenizer does. */
async function lowercases(folder: string, { lowercase }: BertSettings): Promise<boolean> {
  if (lowercase !== 'auto') return lowercase;
  const { encode } = await loadTokenizer(folder, { lowercase, maxTokens: 128 });
  return `${encode(CAPITALS).ids}` === `${encode(CAPITALS.toLowerCase()).ids}`;
}

function withCase(stages: Stage[], lowercase: boolean): Stage[] {
  if (stages.some(({ type }) => type === 'BertNormalizer')) {
    return stages.flatMap((stage) => {
      if (stage.type === 'Lowercase') return [];
      return stage.type === 'BertNormalizer'
        ? { ...stage, strip_accents: stage.strip_accents ?? null, lowercase }
        : stage;
    });
  }
  if (!lowercase) return stages.filter(({ type }) => type !== 'Lowercase');
  return stages.some(({ type }) => type === 'Lowercase') ? stages : [...stages, { type: 'Lowercase' }];
}

export async function tokenizerJson(
  folder: string,
  { addedTokens, normalizers, preTokenizers, model, opening, closing, pair }: TokenizerDescription,
  settings: BertSettings,
): Promise<string> {
  const names = new Map(addedTokens.map(({ id, content }) => [id, content]));
  const nameOf = (id: number): string => names.get(wordIdOf(id)) ?? String(wordIdOf(id));
  const special = (ids: number[]): object[] =>
    ids.map((id) => ({ SpecialToken: { id: nameOf(id), type_id: segmentOf(id) } }));
  const text = (id: string, segment = 0): object => ({ Sequence: { id, type_id: segment } });
  const specials = [opening, closing, pair.opening, pair.middle, pair.closing].flat();
  return JSON.stringify({
    version: '1.0',
    // The format has no cut that keeps both ends.
    truncation:
      settings.cut === 'head'
        ? { direction: 'Right', max_length: settings.maxTokens, strategy: 'LongestFirst', stride: 0 }
        : null,
    padding: null,
    added_tokens: [
      ...new Map(addedTokens.map((token) => [token.id, { ...token, special: !token.normalized }])).values(),
    ],
    normalizer: { type: 'Sequence', normalizers: withCase(normalizers, await lowercases(folder, settings)) },
    pre_tokenizer: { type: 'Sequence', pretokenizers: preTokenizers },
    post_processor: {
      type: 'TemplateProcessing',
      single: [special(opening), text('A'), special(closing)].flat(),
      pair: [
        special(pair.opening),
        text('A'),
        special(pair.middle),
        text('B', pair.segment),
        special(pair.closing),
      ].flat(),
      special_tokens: Object.fromEntries(
        specials.map((id) => [nameOf(id), { id: nameOf(id), ids: [wordIdOf(id)], tokens: [nameOf(id)] }]),
      ),
    },
    decoder: null,
    model: Array.isArray(model.vocab)
      ? { ...model, type: 'Unigram' }
      : {
          type: 'WordPiece',
          unk_token: model.unk_token ?? '[UNK]',
          continuing_subword_prefix: model.continuing_subword_prefix ?? '##',
          max_input_chars_per_word: model.max_input_chars_per_word ?? 100,
          vocab: model.vocab,
        },
  });
}
