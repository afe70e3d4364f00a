import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as tf from '@tensorflow/tfjs-core';
import { beforeAll, describe, expect, test } from 'vitest';
import { isWorthUsing, surveyGpu } from '../../src/engine/devices.js';
import { cases } from '../engine/cases.js';
import { expectSameAsPyTorch } from '../engine/golden.js';
import { layerCases, operationCases } from '../engine/operations.js';
import { distance, expectSameAsEager, floats, onnxOn, runOnce } from '../support/engines.js';
import {
  headlines,
  LEARNED,
  logOf,
  predictWith,
  refusal,
  smallProject,
  stoppingAt,
  TINY_BERT,
} from '../support/runs.js';

// With no GPU, point VK_ICD_FILENAMES at SwiftShader: docs/reference/devices.md says how. Sessions on WebGPU forbid the CPU
// fallback, so whatever runs here runs wholly on the device.
const survey = await surveyGpu('webgpu');
const isSoftware = /swiftshader/.test(process.env.VK_ICD_FILENAMES ?? '');
const onGpu = { device: 'webgpu' };
const rows = headlines(30, 2);
const training = { epochs: 2 };
const curveOf = (folder) => logOf(folder).flatMap(({ trainLoss, dev }) => [trainLoss, dev.loss]);

describe.skipIf('problem' in survey && !process.env.CI)('WebGPU', () => {
  let engine = null;
  // While one store lives, the device and its compiled shaders do too.
  beforeAll(async () => {
    engine = await onnxOn('webgpu');
    const store = await engine.store({ one: floats([1]) });
    return () => store.dispose();
  });

  test.skipIf(!isSoftware)('a software GPU works, and auto would pass it over', () => {
    expect(survey.rates.gpu).toBeGreaterThan(0);
    expect(isWorthUsing(survey.rates)).toBe(false);
  });

  test.each(Object.keys(cases))('%s equals eager TensorFlow.js', async (op) => {
    const [fn, ...inputs] = cases[op];
    const widened = inputs.map(({ shape, data }) => ({
      shape,
      data: data instanceof Int8Array ? Float32Array.from(data) : data,
    }));
    await expectSameAsEager(engine, fn, widened, 1e-3);
  });

  test.each(Object.entries({ ...operationCases, ...layerCases }))("%s has PyTorch's values and gradients", (name, fn) =>
    expectSameAsPyTorch(engine, name, fn, 1e-3),
  );

  test.each([
    ['BERT', TINY_BERT, 1e-3],
    ['int8 BERT', { ...TINY_BERT, precision: 'int8' }, 2e-2],
    ['fine-tuned BERT', { ...TINY_BERT, trainLayers: 'all' }, 1e-3],
    ['a learned table', LEARNED, 1e-3],
  ])(
    "training on %s follows the CPU's losses, and each checkpoint opens on the other device",
    async (_, encoder, tolerance) => {
      // Each project has its own cache, so each device encodes for itself.
      const cpu = await smallProject({ rows, encoder, training }).train();
      const gpu = await smallProject({ rows, encoder, training }).train({ set: onGpu });
      expect(gpu.reporter.infos.join()).toContain('webgpu');
      expect(distance(curveOf(gpu.checkpoint), curveOf(cpu.checkpoint))).toBeLessThan(tolerance);

      const probabilitiesOf = async (checkpoint, set) =>
        (await predictWith(checkpoint, ['足球比赛', ''], { set })).flatMap(({ probabilities }) =>
          Object.values(probabilities),
        );
      const crossed = [
        await probabilitiesOf(gpu.checkpoint, { device: 'cpu' }),
        await probabilitiesOf(cpu.checkpoint, onGpu),
      ];
      expect(distance(...crossed)).toBeLessThan(tolerance);
    },
  );

  test('a run stopped on the GPU resumes on the CPU', async () => {
    const whole = await smallProject({ rows, training }).train();
    const project = smallProject({ rows, training });
    await expect(project.train({ set: onGpu, ...stoppingAt(2) })).rejects.toThrow('saved at step 2');
    expect(readFileSync(join(project.out, 'config.yaml'), 'utf8')).toContain('device: webgpu');
    await project.train({ resume: true });
    expect(distance(curveOf(project.out), curveOf(whole.checkpoint))).toBeLessThan(1e-3);
  });

  test('a softmax of more rows than a dispatch has workgroups equals the eager one', () =>
    expectSameAsEager(engine, (x) => tf.softmax(x), [floats([66_001, 2])], 1e-3));

  test.skipIf(!isSoftware)(
    "a tensor over the guaranteed size runs, and one over SwiftShader's own is refused",
    async () => {
      const cornerOf = (rows) =>
        runOnce(engine, (column, row) => tf.slice(tf.add(column, row), [rows - 1, 9999]), [
          floats([rows, 1]),
          floats([1, 10_000]),
        ]);
      const [{ data }] = await cornerOf(3400);
      expect(data[0]).toBeCloseTo(floats([3400, 1]).data.at(-1) + floats([1, 10_000]).data.at(-1));
      expect(await refusal(cornerOf(30_000))).toMatch(/a tensor of 1\.2 GB.*training\.batchSize/);
    },
  );

  test('state stays on the device, in flat memory', async () => {
    const store = await engine.store({
      state: { shape: [1024, 1024], data: new Float32Array(2 ** 20) },
    });
    const step = store.compile(({ x }, { state }) => ({
      outputs: { x: tf.neg(x) },
      updates: { state: tf.add(state, 1) },
    }));
    const residentAfter = async (steps) => {
      for (let count = 0; count < steps; count++) await step({ x: floats([4]) });
      return process.memoryUsage().rss;
    };
    const early = await residentAfter(10);
    // A leak of the state would be 4 MB a step.
    expect((await residentAfter(100)) - early).toBeLessThan(100e6);
    expect(store.stored.state.location).toBe('gpu-buffer');
    expect(new Set((await store.read(['state'])).state.data)).toEqual(new Set([110]));
    await store.dispose();
  });
});
