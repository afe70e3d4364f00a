import { readFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs-core';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { poolingFeed } from '../../src/encoders/pooling.js';
import { Network } from '../../src/inference/network.js';
import { buildModel } from '../../src/models/registry.js';
import { modelSettings } from '../../src/models/settings.js';
import { crossEntropy } from '../../src/nn/layers.js';
import { mapValues, prefixed, zeros } from '../../src/support/arrays.js';
import { toHalf } from '../../src/support/half.js';
import { randomStream } from '../../src/support/random.js';
import { silentReporter } from '../../src/support/reporter.js';
import { initialState, Trainer } from '../../src/training/trainer.js';
import { distance, onnxOn } from '../support/engines.js';
import { fixture } from '../support/helpers.js';

const TOLERANCE = 1e-4;
const engine = await onnxOn('cpu');
const readGolden = (name) => JSON.parse(readFileSync(fixture('head', name), 'utf8'));
const filled = (weights, values) =>
  mapValues(weights, ({ shape }, name) => ({ shape, data: Float32Array.from(values[name]) }));

function expectClose(actual, expected) {
  for (const [name, values] of Object.entries(expected)) {
    expect(distance(actual[name].data, values), name).toBeLessThan(TOLERANCE);
  }
}

describe("logits, loss and gradients equal PyTorch's", () => {
  const { width, classes, texts, targets, dropouts, weights: weightSets, cases } = readGolden('readings.json');
  const size = texts.length;
  // Each real position's place in a time-major batch, text by text.
  const places = texts.flatMap((text, column) =>
    Array.from({ length: text.length / width }, (_, time) => time * size + column),
  );

  function batchOf(length) {
    const [vectors, mask, wanted] = [zeros([length, size, width]), zeros([length, size, 1]), zeros([size, classes])];
    const values = texts.flat();
    for (const [index, place] of places.entries()) {
      vectors.data.set(values.slice(index * width, (index + 1) * width), place * width);
      mask.data[place] = 1;
    }
    for (const [row, target] of targets.entries()) wanted.data[row * classes + target] = 1 / size;
    const masks = mapValues(dropouts, (mask) => ({ shape: [size, mask.length / size], data: Float32Array.from(mask) }));
    return { vectors, mask, wanted, ...masks };
  }

  const titleOf = ({ settings: { padding, query, values, scale }, weights }) =>
    `${padding}, ${query}, ${values}, scale ${scale}, ${weights}`;

  // The longest text has 8 positions: every third batch pads it too.
  it.each(cases.map((golden, index) => [titleOf(golden), golden, index % 3 ? 8 : 10]))(
    '%s',
    async (_, golden, length) => {
      const model = buildModel(modelSettings.parse({ type: 'acbilstm', ...golden.settings }), { width, classes });
      const weights = model.initialWeights((name) => randomStream(0, name));
      expect(Object.keys(weights).sort()).toEqual(Object.keys(golden.gradients).sort());
      const store = await engine.store(filled(weights, weightSets[golden.weights]));
      const program = store.compile((inputs, stored) => {
        const logitsOf = () => model.forward(stored, { ...inputs, dropout: (name, x) => tf.mul(x, inputs[name]) });
        const lossOf = () => tf.add(crossEntropy(logitsOf(), inputs.wanted), model.penalty(stored));
        const variables = { ...stored, vectors: inputs.vectors };
        const { value, grads } = tf.valueAndGrads(lossOf)(Object.values(variables));
        const gradients = Object.fromEntries(Object.keys(variables).map((name, index) => [name, grads[index]]));
        return { outputs: { logits: logitsOf(), loss: value, ...gradients } };
      });
      const outputs = await program(batchOf(length));
      await store.dispose();

      expectClose(outputs, { logits: golden.logits, loss: [golden.loss], ...golden.gradients });
      const real = places.flatMap((place) => [...outputs.vectors.data.subarray(place * width, (place + 1) * width)]);
      expect(distance(real, golden.textGradients)).toBeLessThan(TOLERANCE);
    },
  );
});

it("training steps equal those of PyTorch's AdamW, with clipping, decay and spare columns", async () => {
  const golden = readGolden('training.json');
  const { config } = await loadConfig({
    config: { encoder: { model: fixture('tiny-bert') }, model: golden.model, training: golden.training },
  });
  const { network } = await Network.fit(config, ['a', 'b', 'c'], ['落户'], { engine, reporter: silentReporter });
  const { width } = network.encoder;
  const examples = golden.texts.map((text) => ({
    halves: toHalf(Float32Array.from(text)),
    units: Array.from({ length: text.length / width }, (_, firstToken) => ({ firstToken, tokenCount: 1, weight: 1 })),
  }));
  const feed = poolingFeed({ read: ({ halves }) => halves, close() {} }, width);
  const state = initialState(filled(network.initialWeights(0), prefixed('model.', golden.before)));
  const trainer = await Trainer.create(network, feed, { ...config.training, seed: 0 }, state, engine);

  for (const [index, { rows, learningRate, ...expected }] of golden.steps.entries()) {
    const { loss, gradientNorm } = await trainer.step({
      examples: rows.map((row) => examples[row]),
      targets: rows.map((row) => golden.targets[row]),
      size: 4,
      step: index + 1,
      learningRate,
    });
    const error = distance([loss, gradientNorm], [expected.loss, expected.gradientNorm]);
    expect(error, `step ${index + 1}`).toBeLessThan(TOLERANCE);
  }
  expectClose((await trainer.state()).weights, prefixed('model.', golden.after));
  const probabilities = (await trainer.probabilities(examples)).flatMap((row) => [...row]);
  expect(distance(probabilities, golden.probabilities)).toBeLessThan(TOLERANCE);
  await trainer.dispose();
});
