import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as tf from '@tensorflow/tfjs-core';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { frozenPart, mergeAdapters } from '../../src/encoders/bert/adapters.js';
import { packTogether, rowLengthFor } from '../../src/encoders/bert/packing.js';
import { exportModel, InterruptedError } from '../../src/index.js';
import { adaptedLinear } from '../../src/nn/adapter.js';
import { decodeSafetensors } from '../../src/storage/safetensors.js';
import { prefixed, withPrefix, zeros } from '../../src/support/arrays.js';
import { silentReporter } from '../../src/support/reporter.js';
import { singleLabel } from '../../src/tasks/single-label.js';
import { classWeights } from '../../src/tasks/task.js';
import { Network } from '../../src/training/network/network.js';
import { encoderRateAt } from '../../src/training/schedule.js';
import { initialState, Trainer } from '../../src/training/trainer.js';
import { distance, engineUnderTest, floats } from '../support/engines.js';
import { fixture } from '../support/helpers.js';
import { headlines, outcomeOf, predictWith, refusal, smallProject, stoppingAt, TINY_BERT } from '../support/runs.js';

const golden = JSON.parse(readFileSync(fixture('fine-tuning.golden.json'), 'utf8'));

function exampleOf(ids) {
  const units = [];
  for (let firstToken = 1; firstToken < ids.length - 1; firstToken += 2) {
    units.push({ firstToken, tokenCount: Math.min(2, ids.length - 1 - firstToken), weight: 1 + units.length / 4 });
  }
  return { ids: Int32Array.from(ids), units };
}

test.each([
  // An engine that says that it has bf16 gets the frozen layers unrounded.
  ['adapters', { adapterRank: 4 }, {}, { precision: 'bf16' }],
  ['top', { trainLayers: 1 }, { labelSmoothing: 0.1, classBalance: 0.5, accumulation: 2 }, {}],
  ['all', { trainLayers: 'all' }, {}, {}],
])("three steps equal PyTorch's: %s", async (name, encoder, training, claims) => {
  const { config } = await loadConfig({
    config: {
      encoder: { ...TINY_BERT, ...encoder, dropout: 0, layerDecay: 0.5 },
      model: { type: 'linear', dropout: 0, l2: 0 },
      training: { ...training, weightDecay: 0.1 },
    },
  });
  const engine = { ...(await engineUnderTest()), ...claims };
  const { network } = await Network.fit(config, singleLabel(['a', 'b', 'c']), [], { engine, reporter: silentReporter });
  const weights = {
    ...network.initialWeights(0),
    ...prefixed('encoder.', await network.encoder.tuning.initialWeights()),
  };
  for (const [weight, { data }] of Object.entries(weights)) {
    if (weight.endsWith('.down')) data.set(data.map((_, index) => Math.cos(index) / 8));
    if (weight.endsWith('.up')) data.set(data.map((_, index) => Math.sin(index) / 32));
  }
  weights['model.output.kernel'].data.set(Array.from({ length: 96 }, (_, index) => Math.sin(index) / 4));
  const examples = golden.texts.map(exampleOf);
  const feed = await network.encoder.prepare(examples, { cache: false });
  const trainer = await Trainer.create(network, feed, { ...config.training, seed: 0 }, initialState(weights), engine);

  const lossesAndNorms = [];
  for (const step of [1, 2, 3]) {
    const { loss, gradientNorm } = await trainer.step({
      examples,
      targets: golden.targets,
      size: training.accumulation ? 4 : 6,
      step,
      learningRate: 0.01,
      encoder: { step, learningRate: 0.002 },
      classWeights: classWeights(golden.targets, 3, config.training.classBalance),
    });
    lossesAndNorms.push(loss, gradientNorm);
  }
  const after = (await trainer.state()).weights;
  await trainer.dispose();
  await network.encoder.dispose();
  expect(distance(lossesAndNorms, golden[name].lossesAndNorms)).toBeLessThan(2e-4);
  for (const [weight, values] of Object.entries(golden[name].weights)) {
    expect(distance(after[weight].data.subarray(0, values.length), values), weight).toBeLessThan(2e-5);
  }
});

test('an adapted layer in int8 gives nearly what it does in fp32, forwards and back', async () => {
  const engine = await engineUnderTest();
  const pretrained = { 'dense.kernel': floats([24, 64]), 'dense.bias': floats([24]) };
  const given = {
    x: floats([5, 64]),
    dy: floats([5, 24]),
    down: floats([64, 2]),
    up: zeros([2, 24]),
    bias: floats([24]),
  };
  async function run(precision) {
    const store = await engine.store(withPrefix('dense.', frozenPart(pretrained, { ...engine, precision })));
    const program = store.compile(({ x, dy, ...trained }, frozen) => {
      const { value, grad } = tf.valueAndGrad(() => adaptedLinear(x, { ...trained, ...frozen }))(x, dy);
      return { outputs: { value, grad } };
    });
    return program(given).finally(() => store.dispose());
  }
  const [rounded, exact] = [await run('fp32'), await run('bf16')];
  for (const name of ['value', 'grad']) {
    const error = Math.hypot(...rounded[name].data.map((value, at) => value - exact[name].data[at]));
    expect(error / Math.hypot(...exact[name].data)).toSatisfy((share) => share > 1e-4 && share < 0.015);
  }
});

test.each([2, 7])('a layer with its adapter of rank %i merged computes the same', async (rank) => {
  const [kernel, x] = [floats([24, 64]), floats([5, 64])];
  const adapter = { down: floats([64, rank]), up: floats([rank, 24]), bias: floats([24]) };
  const pretrained = { 'dense.kernel': structuredClone(kernel), 'dense.bias': zeros([24]) };
  const merged = mergeAdapters(pretrained, prefixed('dense.', adapter));
  const store = await (await engineUnderTest()).store({ kernel, ...adapter, ...merged });
  const program = store.compile(({ x }, stored) => ({
    outputs: {
      adapted: adaptedLinear(x, stored),
      plain: tf.add(tf.matMul(x, stored['dense.kernel'], false, true), stored['dense.bias']),
    },
  }));
  const { adapted, plain } = await program({ x }).finally(() => store.dispose());
  expect(distance(adapted.data, plain.data)).toBeLessThan(1e-4);
});

test.each(['fp32', 'int8'])(
  'adapters in %s are all that is saved, resume exactly, and export as they predict',
  async (precision) => {
    const project = smallProject({
      rows: headlines(36),
      encoder: { ...TINY_BERT, adapterRank: 2, learningRate: 0.02, precision },
      model: { type: 'linear' },
      training: { epochs: 1 },
    });
    const whole = await project.train({ out: join(project.folder, 'whole') });
    expect(whole.reporter.infos.join('\n')).toContain('This run has encoder.trainLayers=all');
    expect(whole.reporter.infos.join('\n')).toContain('Training adapters on 2 layers should take');
    await expect(project.train(stoppingAt(2))).rejects.toThrow(InterruptedError);
    expect(outcomeOf(await project.train({ resume: true }))).toEqual(outcomeOf(whole));
    const namesIn = (folder) =>
      Object.keys(decodeSafetensors(readFileSync(join(folder, 'weights.safetensors')), folder));
    const parts = (folder) =>
      [...new Set(namesIn(folder).flatMap((name) => /^encoder.*\.(\w+)$/.exec(name)?.[1] ?? []))].sort();
    expect(parts(join(project.out, 'best'))).toEqual(['bias', 'down', 'up']);

    const { folder, onnx } = await exportModel({ checkpoint: project.out, out: join(project.folder, 'model') });
    expect(parts(folder)).not.toContain('up');
    expect(parts(folder).includes('kernelScale')).toBe(precision === 'int8');
    expect(onnx.difference).toBeLessThan(1e-3);
    const [[exported], [own]] = await Promise.all(
      [folder, project.out].map((one) => predictWith(one, [whole.sample.text])),
    );
    expect(exported.probabilities).toEqual(own.probabilities);

    const set = ['encoder.learningRate=1e-9', 'training.learningRate=1e-9'];
    const next = await project.train({ from: project.out, out: join(project.folder, 'next'), set });
    expect(distance(...[next, whole].map(({ sample }) => Object.values(sample.probabilities)))).toBeLessThan(0.01);
  },
);

describe('a fine-tuning run', () => {
  const settings = {
    rows: headlines(36),
    encoder: { ...TINY_BERT, trainLayers: 1, frozenEpochs: 0.5, learningRate: 0.003 },
    model: { type: 'linear' },
    training: { epochs: 2, averagingEpochs: 1, blend: 'svm' },
  };
  const topLayerOf = (project, checkpoint) => {
    const weights = decodeSafetensors(readFileSync(join(project.out, checkpoint, 'weights.safetensors')), checkpoint);
    return weights['encoder.layer1.inner.kernel'].data;
  };

  test('trains the model alone first, resumes to the same bits, and predicts as it scored', async () => {
    const project = smallProject(settings);
    const whole = await project.train({ out: join(project.folder, 'whole') });
    expect(whole.reporter.infos.join('\n')).toMatch(/Fine-tuning 1 layer .* should take about .* of memory/);

    await expect(project.train(stoppingAt(2))).rejects.toThrow(InterruptedError);
    const pretrained = decodeSafetensors(readFileSync(fixture('tiny-bert/model.safetensors')), 'tiny');
    expect(topLayerOf(project, 'step-2')).toEqual(pretrained['encoder.layer.1.intermediate.dense.weight'].data);
    await expect(project.train({ resume: true, ...stoppingAt(1) })).rejects.toThrow(InterruptedError);
    expect(topLayerOf(project, 'step-3')).not.toEqual(topLayerOf(project, 'step-2'));
    expect(outcomeOf(await project.train({ resume: true }))).toEqual(outcomeOf(whole));

    const [alone] = await predictWith(project.out, [whole.sample.text]);
    expect(distance(Object.values(alone.probabilities), Object.values(whole.sample.probabilities))).toBeLessThan(1e-5);
  });

  test.each([
    ['encoder.trainLayers=3', /encoder.trainLayers is 3, but .* has 2/],
    ['encoder.frozenEpochs=2', /would never train/],
  ])('refuses %s', async (setting, message) => {
    expect(await refusal(smallProject(settings).train({ set: [setting] }))).toMatch(message);
  });
});

test("the encoder's rate starts its own warm-up after the frozen steps, and ends with the run", () => {
  const own = { learningRate: 4, warmupShare: 0.25, frozenEpochs: 0.4 };
  const rates = Array.from({ length: 10 }, (_, at) => encoderRateAt(at + 1, 5, { epochs: 2, schedule: 'linear' }, own));
  expect(rates.map((rate) => rate?.step)).toEqual([undefined, undefined, 1, 2, 3, 4, 5, 6, 7, 8]);
  expect(rates.slice(2).map(({ learningRate }) => Math.round(1.5 * learningRate))).toEqual([3, 6, 6, 5, 4, 3, 2, 1]);
});

test('a packed batch holds each text once, in rows that fit', () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1, maxLength: 64 }), (lengths) => {
      const length = rowLengthFor(lengths);
      const rows = packTogether(lengths, length);
      expect(rows.flat().sort((a, b) => a - b)).toEqual([...lengths.keys()]);
      for (const row of rows) expect(row.reduce((sum, text) => sum + lengths[text], 0)).toBeLessThanOrEqual(length);
    }),
    { seed: 1, numRuns: 50 },
  );
});
