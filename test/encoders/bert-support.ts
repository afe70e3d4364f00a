import { onTestFinished } from 'vitest';
import { FrozenBert } from '../../src/encoders/bert/frozen.js';
import { readBertShape } from '../../src/encoders/bert/pretrained.js';
import { onnxOn } from '../support/engines.js';

/** Gives a function from lists of token ids to their vectors. The model is freed when the current test ends. */
export async function frozenEncoder(folder, precision) {
  const bert = await FrozenBert.load(folder, await readBertShape(folder), precision, await onnxOn('cpu'));
  onTestFinished(() => bert.dispose());
  return async (texts) => {
    const vectors = Array(texts.length);
    for await (const pack of bert.encode(texts.map((ids) => Int32Array.from(ids)))) {
      for (const [text, values] of pack) vectors[text] = values.slice();
    }
    return vectors;
  };
}

export function cosineOf(a, b) {
  const dot = (left, right) => left.reduce((sum, value, index) => sum + value * right[index], 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

/** Encodes each text alone and in each group, which lists indices of texts, and describes those that differ. */
export async function changedByBatchMates(encode, texts, groups) {
  const alone = [];
  for (const text of texts) alone.push(...(await encode([text])));
  const changes = [];
  for (const [index, group] of groups.entries()) {
    for (const [place, vectors] of (await encode(group.map((text) => texts[text]))).entries()) {
      const expected = alone[group[place]];
      const gap = expected.reduce((largest, value, at) => Math.max(largest, Math.abs(value - vectors[at])), 0);
      if (gap !== 0) changes.push(`${texts[group[place]].length} tokens in group ${index}: by ${gap.toPrecision(2)}`);
    }
  }
  return changes;
}
