// What every model must do. The lists come from the schema, so a new model is tested without being named here.

import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { choicesOf, outlineByKey } from '../../src/config/outline.js';
import { checkModel } from '../../src/extend.js';
import { evaluate } from '../../src/index.js';
import { models } from '../../src/models/registry.js';
import { randomStream } from '../../src/support/random.js';
import { distance, engineUnderTest } from '../support/engines.js';
import { ENGINE, fixture } from '../support/helpers.js';
import { headlines, predictWith, smallProject, TINY_BERT, useCache } from '../support/runs.js';
import { differentiate, expectClose, filled, modelOf, TOLERANCE } from './support.js';

const engine = await engineUnderTest(1); // lowering.test.ts tries each operation on two threads.
const { cases, ...batch } = JSON.parse(readFileSync(fixture('models.json'), 'utf8'));
const SMALL = { units: 8, filters: 8, blocks: 2, capsules: 2, capsuleWidth: 4, dropout: 0.1, inputDropout: 0.1 };
const networks = new Map(models.builtIn.map(({ settings: { shape } }) => [shape.type.value, shape]));

function smallSettings(type) {
  return { type, ...Object.fromEntries(Object.entries(SMALL).filter(([key]) => key in (networks.get(type) ?? {}))) };
}

describe.each([...networks.keys()])('the network %s', (type) => {
  it("gives PyTorch's logits and gradients, however it is padded", async () => {
    const goldens = cases.filter(({ settings }) => settings.type === type);
    expect(goldens, 'add it to test/golden/models.py').not.toHaveLength(0);
    for (const { settings, weights, logits, gradients, textGradients } of goldens) {
      const model = modelOf({ ...settings, l2: 0 }, batch);
      const initial = model.initialWeights((name) => randomStream(0, name));
      expect(Object.keys(initial).sort()).toEqual(Object.keys(weights).sort());
      for (const length of [9, 12]) {
        const outputs = await differentiate(engine, model, filled(initial, weights), batch, length);
        expectClose(outputs, { logits, textGradients, ...gradients });
      }
    }
  });

  it('passes the conformance check', async () => {
    useCache();
    const onBert = models.of({ type }).readsFirstToken && { encoder: { ...TINY_BERT, learningRate: 0.005 } };
    const set = { engine: ENGINE, model: smallSettings(type), ...onBert };
    expect(await checkModel(models.of({ type }), { set })).toHaveLength(6);
  });
});

const TYPES = choicesOf(outlineByKey().get('model.type'));

describe.each(TYPES.filter((type) => !networks.has(type)))('the model %s', (type) => {
  it('learns a small set, and once reloaded predicts alike alone, batched and reordered', async () => {
    const project = smallProject({ model: { type } });
    const { checkpoint, sample } = await project.train();
    expect((await evaluate({ checkpoint, split: 'train' })).accuracy).toBeGreaterThan(0.95);

    const texts = [sample.text, '', '球', '😀', '𠮷', headlines(1, 11)[0][0]];
    const sharesOf = (predictions) => predictions.flatMap(({ probabilities }) => Object.values(probabilities));
    const together = sharesOf(await predictWith(checkpoint, texts));
    expect(together.reduce((sum, share) => sum + share)).toBeCloseTo(texts.length, 4);
    expect(distance(sharesOf([sample]), together.slice(0, 3))).toBeLessThan(TOLERANCE);
    const reordered = (await predictWith(checkpoint, texts.slice(0, 5).reverse())).reverse();
    expect(distance(sharesOf(reordered), together.slice(0, 15))).toBeLessThan(TOLERANCE);
  });
});

it.each(TYPES)('the model %s has an example config', async (type) => {
  const { config } = await loadConfig({ config: type === 'acbilstm' ? 'fudan' : `fudan-${type}` });
  expect(config.model.type).toBe(type);
});
