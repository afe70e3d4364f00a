// A frozen BERT that reads a prompt after each text. The prompt's tokens close a text as [SEP] does, so the tokenizer
// leaves room for them, and an exported one adds them by itself.
import pLimit from 'p-limit';
import { chunks } from '../../support/arrays.js';
import { UserError } from '../../support/errors.js';
import { halfToFloatTable } from '../../support/half.js';
import { reportCut } from '../../text/cut.js';
import type { EncoderConfig, EncoderSource } from '../definition.js';
import type { Context } from '../encoder.js';
import { openFrozen } from '../frozen-encoder.js';
import { MASK, type PromptedEncoder, VIEWS } from '../prompted.js';
import type { BertSettings } from './definition.js';
import { findBert } from './encoder.js';
import { createTokenizer, type Tokenizer } from './tokenizer.js';

/** Bounds the vectors held in memory: about 60 MB for titles. */
const UNCACHED_TEXTS_AT_ONCE = 1024;
const [TEXT, FIRST_BLANK, OTHER_BLANKS, NO_VIEW] = [0, 1, 2, -1];

/** Each of the prompt's tokens, with the view that it belongs to. */
function tokensOfPrompt(prompt: string, { source }: Tokenizer, model: string): { id: number; view: number }[] {
  const [description, options] = source;
  const mask = description.addedTokens.find(({ content }) => content === MASK || content === '<mask>');
  if (!mask) {
    throw new UserError(`model.prompt has blanks, and ${model} has no ${MASK} token. Choose another model.type.`);
  }
  const bare = createTokenizer({ ...description, opening: [], closing: [] }, { ...options, maxTokens: prompt.length });
  let blanks = 0;
  return prompt.split(MASK).flatMap((piece, at, pieces) => {
    const words = bare.tokensOf(piece).ids.map((id) => ({ id, view: NO_VIEW }));
    if (at === pieces.length - 1) return words;
    if (at === 0 || piece !== '') blanks++;
    return [...words, { id: mask.id, view: blanks === 1 ? FIRST_BLANK : OTHER_BLANKS }];
  });
}

/** The mean vector of each view's tokens. A view with no tokens is zero. */
function meansOf(halves: Uint16Array, views: number[], width: number): Float32Array {
  const floats = halfToFloatTable();
  const [means, counts] = [new Float32Array(VIEWS * width), Array(VIEWS).fill(0)];
  for (const view of views) if (view !== NO_VIEW) counts[view]++;
  for (const [token, view] of views.entries()) {
    if (view === NO_VIEW) continue;
    const share = 1 / counts[view];
    for (let at = 0; at < width; at++) means[view * width + at] += share * floats[halves[token * width + at]];
  }
  return means;
}

export async function openPrompted(
  config: EncoderConfig<BertSettings>,
  prompt: string,
  source: EncoderSource,
  context: Context,
): Promise<PromptedEncoder> {
  const { frozen } = await openFrozen(findBert, config, source, context);
  const plain = frozen.tokenizer as Tokenizer;
  const [description, options] = plain.source;
  const ofPrompt = tokensOfPrompt(prompt, plain, config.encoder.model);
  const closing = [...ofPrompt.map(({ id }) => id), ...description.closing];
  const tokenizer = createTokenizer({ ...description, closing }, options);
  const openingViews = description.opening.map(() => NO_VIEW);
  const closingViews = closing.map((_, at) => ofPrompt[at]?.view ?? NO_VIEW);
  const viewsOf = ({ length }: Int32Array): number[] =>
    openingViews.concat(Array(length - openingViews.length - closing.length).fill(TEXT), closingViews);

  async function read(texts: string[], { cache }: { cache: boolean }): Promise<Float32Array[]> {
    const encodings = texts.map(tokenizer.encode);
    reportCut(encodings.filter(({ isCut }) => isCut).length, texts.length, 'texts', config.encoder, context.reporter);
    const rows: Float32Array[] = [];
    const examples = encodings.map(({ ids }) => ({ ids, units: [] }));
    for (const part of chunks(examples, cache ? examples.length || 1 : UNCACHED_TEXTS_AT_ONCE)) {
      const vectors = await frozen.tokenVectors(part, { cache });
      try {
        for (const example of part) rows.push(meansOf(vectors.read(example), viewsOf(example.ids), frozen.width));
      } finally {
        vectors.close();
      }
    }
    return rows;
  }

  // Calls take turns, since they share the encoder's buffers.
  const inTurn = pLimit(1);
  return {
    state: frozen.state,
    read: (...given) => inTurn(() => read(...given)),
    charactersRead(text) {
      const { spans, isCut } = tokenizer.encode(text);
      return isCut ? Math.max(...spans.map(({ end }) => end)) : text.length;
    },
    async graph(graph) {
      const [{ tokensGraph }, { tf }] = [await import('./graph.js'), graph];
      const tokens = await tokensGraph(graph, (text) => tokenizer.encode(text).ids, {}, config, tokenizer);
      // Row i is for the token that has i others after it, and the last row for all of the text's own.
      const members = [...closingViews.toReversed(), TEXT].map((view) =>
        Array.from({ length: VIEWS }, (_, at) => Number(at === view)),
      );
      return graph.call(tokens, ({ vectors, mask }) => {
        const [before, after] = [false, true].map((reverse) => tf.cumsum(mask, 1, true, reverse));
        const isRead = tf.mul(
          tf.cast(tf.greaterEqual(before, openingViews.length), 'float32'),
          tf.cast(mask, 'float32'),
        );
        const places = tf.cast(tf.minimum(after, closing.length), 'int32');
        const isMember = tf.mul(tf.gather(tf.tensor2d(members), places), tf.expandDims(isRead, 2)); // [B, L, VIEWS]
        const shares = tf.div(isMember, tf.maximum(tf.sum(isMember, 1, true), 1));
        return tf.reshape(tf.matMul(shares, vectors, true), [-1, VIEWS * frozen.width]);
      });
    },
    dispose: () => inTurn(() => frozen.dispose()),
  };
}
