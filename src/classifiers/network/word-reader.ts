import type { Tensor3D } from '@tensorflow/tfjs-core';
import type { Store } from '../../engine/engine.js';
import { type HostTensor, withPrefix } from '../../support/arrays.js';
import { ACTIVATIONS } from '../../tasks/activations.js';
import { alignUnits } from '../../text/align.js';
import type { Span } from '../../text/spans.js';
import type { Word } from '../../text/words.js';
import { MODEL, type Network } from '../../training/network/network.js';
import type { TextReading } from '../classifier.js';

/** Shares each window's attention evenly among its real positions. Windows past the text have none. */
export function spreadWindows(attention: ArrayLike<number>, windowWidth: number, positions: number): number[] {
  const shares: number[] = Array(positions).fill(0);
  for (let first = 0; first < Math.min(attention.length, positions); first++) {
    const past = Math.min(first + windowWidth, positions);
    for (let position = first; position < past; position++) shares[position] += attention[first] / (past - first);
  }
  return shares;
}

/** Sums the attention of each word's units. A unit that reaches over several words is shared among them. */
export function attentionOfWords(words: Word[], tokens: Span[], unit: 'word' | 'token', ofUnits: number[]): number[] {
  return words.map((word) => {
    // With only this word weighing 1, a unit's weight is the word's share in it.
    const marked = words.map((other) => ({ ...other, weight: Number(other === word) }));
    return alignUnits(marked, tokens, unit).reduce((sum, { weight }, index) => sum + weight * ofUnits[index], 0);
  });
}

/** Whether any token reaches each word. Both come in text order. */
function reachedWords(words: Word[], tokens: Span[]): boolean[] {
  const real = tokens.filter(({ start, end }) => end > start);
  let next = 0;
  return words.map(({ start, end }) => {
    while (next < real.length && real[next].end <= start) next += 1;
    return next < real.length && real[next].start < end;
  });
}

/** Gives a function that reads texts in one pass: their probabilities, and their kept words with weights and attention. */
export function wordReader(
  network: Network,
  store: Store,
  table: HostTensor<Float32Array> | undefined,
): (texts: string[]) => Promise<TextReading[]> {
  const { settings, model, task } = network;
  const program = store.compile((inputs, weights) => {
    const own = withPrefix(MODEL, weights);
    const input = { vectors: network.vectors(weights, inputs), mask: inputs.mask as Tensor3D };
    const probabilities = ACTIVATIONS[task.activation].activate(model.forward(own, { ...input, dropout: (_, x) => x }));
    return { outputs: { probabilities, ...(model.attention && { attention: model.attention(own, input) }) } };
  }, 'the attention');

  function wordsOf(text: string, ofUnits: number[] | undefined): TextReading['words'] {
    const analysed = network.pipeline.analyse(text);
    const { spans, isCut } = network.encoder.tokenize(analysed);
    const isReached = reachedWords(analysed.words, spans);
    const reached = analysed.words.filter((_, index) => isReached[index]);
    const attention = ofUnits && attentionOfWords(reached, spans, network.unit, ofUnits);
    let next = 0;
    return analysed.words.map((word, index) => ({
      text: word.text,
      weight: settings.weighting.type === 'none' ? null : word.weight,
      attention: attention ? (isReached[index] ? attention[next++] : 0) : null,
      isCut: isCut && !isReached[index],
    }));
  }

  return async (texts) => {
    const readings: TextReading[] = Array(texts.length);
    const examples = network.examples(texts);
    const feed = await network.encoder.prepare(examples, { cache: false });
    try {
      for (const [indices, shape] of network.shapes.forPrediction(examples)) {
        const members = indices.map((index) => examples[index]);
        // [B, C] and [T', B, 1]
        const { probabilities, attention } = await program(network.batch(members, shape, feed, table).inputs);
        const classes = task.labels.length;
        for (const [column, index] of indices.entries()) {
          const windows = attention?.data.filter((_, at) => at % shape.size === column);
          const ofUnits =
            windows && spreadWindows(windows, shape.length - windows.length + 1, examples[index].units.length);
          readings[index] = {
            words: wordsOf(texts[index], ofUnits),
            probabilities: probabilities.data.subarray(column * classes, (column + 1) * classes),
          };
        }
      }
      return readings;
    } finally {
      feed.close();
    }
  };
}
