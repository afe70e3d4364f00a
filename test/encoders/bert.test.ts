import { readFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs-core';
import { describe, expect, it } from 'vitest';
import { readBertShape, readBertWeights } from '../../src/encoders/bert/pretrained.js';
import { bert } from '../../src/nn/bert.js';
import { zeros } from '../../src/support/arrays.js';
import { distance, integers, onnxOn } from '../support/engines.js';
import { fixture } from '../support/helpers.js';
import { changedByBatchMates, cosineOf, frozenEncoder } from './bert-support.js';

const folder = fixture('tiny-bert');
const shape = await readBertShape(folder);
const cases = JSON.parse(readFileSync(fixture('tiny-bert.golden.json'), 'utf8'));
const texts = cases.map(({ ids }) => ids);

describe.each([
  ['alone', cases.map((each) => [each])],
  ['packed', [cases]],
  ['over several packs', [Array(40).fill(cases).flat()]],
])('hidden states, %s', (_, groups) => {
  async function pairs(precision) {
    const encode = await frozenEncoder(folder, precision);
    const vectors = [];
    for (const group of groups) vectors.push(...(await encode(group.map(({ ids }) => ids))));
    return groups.flat().map(({ hidden }, index) => [vectors[index], hidden]);
  }

  it("equal transformers' in fp32", async () => {
    for (const [actual, expected] of await pairs('fp32')) expect(distance(actual, expected)).toBeLessThan(2e-5);
  });

  it("are near transformers' in int8", async () => {
    for (const [actual, expected] of await pairs('int8')) {
      expect(cosineOf(actual, expected)).toBeGreaterThan(0.9995);
      expect(distance(actual, expected)).toBeLessThan(0.1);
      expect(distance(actual, expected), 'it was not quantised').toBeGreaterThan(1e-4);
    }
  });
});

it.each(['fp32', 'int8'])("a text's vectors do not depend on its batch mates, to the bit, in %s", async (precision) => {
  const lengths = [2, 3, 7, 15, 16, 17, 23, 31, 33, 50, 64, 65, 100, 128];
  const random = lengths.map((length) => integers([length], shape.vocabularySize).data);
  const groups = [2, 3, 5, 9, 30, 150].map((count) => [...integers([count], lengths.length).data]);
  const encode = await frozenEncoder(folder, precision);
  expect(await changedByBatchMates(encode, random, [[...lengths.keys()], ...groups])).toEqual([]);
});

it("every weight's gradient through packed rows equals transformers'", async () => {
  const golden = JSON.parse(readFileSync(fixture('tiny-bert.gradients.json'), 'utf8'));
  const rows = [
    [4, 0, 1],
    [2, 3],
  ];
  const length = 32;
  const whole = (value) => ({ shape: [rows.length, length], data: new Int32Array(rows.length * length).fill(value) });
  const [ids, positions, owners] = [whole(0), whole(0), whole(-1)];
  const factors = zeros([rows.length, length, shape.width]);
  for (const [index, row] of rows.entries()) {
    let at = index * length;
    for (const text of row) {
      ids.data.set(texts[text], at);
      positions.data.set([...texts[text].keys()], at);
      owners.data.fill(text, at, at + texts[text].length);
      factors.data.set([...cases[text].hidden.keys()].map(Math.sin), at * shape.width);
      at += texts[text].length;
    }
  }

  const weights = await readBertWeights(folder, shape);
  const names = Object.keys(weights);
  expect(names.toSorted()).toEqual(Object.keys(golden).sort());
  const store = await (await onnxOn('cpu')).store(weights);
  const program = store.compile((inputs, stored) => {
    const lossOf = () => {
      const words = tf.gather(stored['embeddings.word'], tf.reshape(inputs.ids, [-1]));
      const hidden = bert(stored, { ...inputs, wordVectors: tf.reshape(words, factors.shape) }, shape);
      return tf.sum(tf.mul(hidden, inputs.factors));
    };
    const gradients = tf.grads(lossOf)(names.map((name) => stored[name]));
    return { outputs: Object.fromEntries(names.map((name, index) => [name, gradients[index]])) };
  });
  const gradients = await program({ ids, positions, owners, factors });
  await store.dispose();

  for (const [name, { norm, indices, values }] of Object.entries(golden)) {
    const { data, shape } = gradients[name];
    expect(shape).toEqual(weights[name].shape);
    const actual = [Math.hypot(...data), ...indices.map((index) => data[index])];
    expect(distance(actual, [norm, ...values]), name).toBeLessThan(1e-4);
  }
});
