import * as tf from '@tensorflow/tfjs-core';
import { describe, expect, it } from 'vitest';
import { quantise } from '../../src/encoders/bert/quantise.js';
import { overwritingUpdates } from '../../src/engine/onnx/in-place.js';
import { lower } from '../../src/engine/onnx/lower.js';
import { OnnxStore } from '../../src/engine/onnx/store.js';
import { nativeRuntime, targetOf } from '../../src/engine/onnx/targets.js';
import { int8MatMul, scan } from '../../src/engine/primitives.js';
import { traceStep } from '../../src/engine/step-graph.js';
import { uniform } from '../../src/nn/initialisers.js';
import { mapValues } from '../../src/support/arrays.js';
import { randomStream } from '../../src/support/random.js';

const SHAPE = [256, 256];
const TYPE = { shape: SHAPE, dtype: 'float32' };
const runtime = await nativeRuntime();
const target = targetOf(runtime, 'cpu', 2);
/** The Node binding, which makes a new array for every output. */
const copying = { ...target, load: (graph) => runtime.ort.InferenceSession.create(lower(graph)) };

const halved = (x) => tf.mul(x, 0.5);
const total = (x) => tf.mean(x);

/** Each step, and the stored tensors that it may write over. */
const STEPS = {
  'a decayed sum': [({ x }, { a }) => ({ outputs: {}, updates: { a: tf.add(halved(a), x) } }), ['a']],
  'a weight whose readers all lead to its update': [
    ({ x }, { a }) => ({ outputs: {}, updates: { a: tf.sub(a, tf.mul(x, total(tf.matMul(x, a)))) } }),
    ['a'],
  ],
  'a reader that may run later': [
    ({ x }, { a }) => ({ outputs: { y: tf.matMul(x, a) }, updates: { a: tf.add(halved(a), x) } }),
    [],
  ],
  'a later reader of a view': [
    ({ x }, { a }) => {
      const view = tf.reshape(a, [-1]);
      return { outputs: { y: tf.mul(view, total(x)) }, updates: { a: tf.sub(a, tf.mul(x, total(view))) } };
    },
    [],
  ],
  'a later reader inside a loop': [
    ({ x }, { a }) => {
      const body = ([sum], [row]) => ({ carry: [tf.add(sum, tf.mul(a, row))], outputs: [] });
      return { outputs: { y: scan(body, [x], [tf.slice(x, 0, 2)]).carry[0] }, updates: { a: tf.add(a, x) } };
    },
    [],
  ],
  'a product that would be fused with the sum': [
    ({ x }, { a }) => ({ outputs: {}, updates: { a: tf.add(tf.matMul(a, x), x) } }),
    [],
  ],
  'the old value as an output': [({ x }, { a }) => ({ outputs: { y: a }, updates: { a: tf.add(a, x) } }), []],
  'an update that another one reads': [
    ({ x }, { a, b }) => ({ outputs: {}, updates: { a: tf.add(a, x), b: tf.add(halved(b), a) } }),
    ['b'],
  ],
  'a swap': [(_, { a, b }) => ({ outputs: {}, updates: { a: b, b: a } }), []],
  'a constant': [(_, { a }) => ({ outputs: { y: halved(a) }, updates: { a: tf.zerosLike(a) } }), []],
};

const randomTensor = (seed) => uniform(SHAPE, 0.1, randomStream(seed, 'in place'));
const bytes = (tensors) => mapValues(tensors, ({ data }) => Buffer.from(data.buffer).toString('base64'));

describe.each(Object.entries(STEPS))('%s', (_, [step, overwritten]) => {
  it('is written in place only if that is safe in any order', () => {
    const graph = traceStep(step, { x: TYPE }, { a: TYPE, b: TYPE }, { unroll: false });
    expect([...overwritingUpdates(graph)]).toEqual(overwritten.map((name) => `update:${name}`));
  });

  it("has the bits of the Node binding, and leaves the caller's arrays and earlier results alone", async () => {
    const given = { a: randomTensor(1), b: randomTensor(2) };
    const before = bytes(given);
    async function history(on) {
      const store = await OnnxStore.create(on, given);
      const program = store.compile(step);
      const seen = [];
      for (const seed of [3, 4, 5]) seen.push(await program({ x: randomTensor(seed) }), await store.read(['a', 'b']));
      await store.dispose();
      return seen.map(bytes);
    }
    expect(await history(target)).toEqual(await history(copying));
    expect(bytes(given)).toEqual(before);
  });
});

it.runIf(process.platform === 'linux')(
  'reuses the tensor that it made, and reports a failure of the runtime',
  async () => {
    const step = ({ rows }, { a }) => ({ outputs: {}, updates: { a: tf.add(a, halved(tf.gather(a, rows))) } });
    const graph = traceStep(step, { rows: { shape: [1], dtype: 'int32' } }, { a: TYPE }, { unroll: false });
    const session = await target.load(graph, ['update:a']);
    const run = async (a, row) =>
      (await session.run({ 'stored:a': a, 'input:rows': new runtime.ort.Tensor(Int32Array.of(row)) }))['update:a'];
    const first = await run(new runtime.ort.Tensor(new Float32Array(2 ** 16).fill(4), SHAPE), 0);
    expect(await run(first, 0)).toBe(first);
    expect(new Set(first.data)).toEqual(new Set([9]));
    await expect(run(first, 256)).rejects.toThrow(/out of data bounds/);
    await session.release();
  },
);

it('prepacked int8 matrices give the bits of the Node binding, in every shape and after other stores have closed', async () => {
  const product = ({ x }, stored) => ({ outputs: { y: int8MatMul(x, stored['a.kernel'], stored['a.kernelScale']) } });
  const open = async (on, seed) => {
    const store = await OnnxStore.create(on, quantise({ 'a.kernel': randomTensor(seed) }, 'cpu'));
    const program = store.compile(product);
    return {
      store,
      run: async (rows) => bytes(await program({ x: uniform([rows, 256], 1, randomStream(rows, 'x')) })),
    };
  };
  const [first, twin, other] = [await open(target, 1), await open(target, 1), await open(target, 2)];
  const [plain, otherPlain] = [await open(copying, 1), await open(copying, 2)];
  for (const rows of [1, 40]) {
    for (const own of [first, twin]) expect(await own.run(rows)).toEqual(await plain.run(rows));
    expect(await other.run(rows)).toEqual(await otherPlain.run(rows));
  }
  for (const { store } of [first, other, otherPlain]) await store.dispose();
  for (const rows of [40, 7]) expect(await twin.run(rows)).toEqual(await plain.run(rows));
  for (const { store } of [twin, plain]) await store.dispose();
});
