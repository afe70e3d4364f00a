import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { describeRunner } from '../../src/export/runner.js';

const [TOKENS, WEIGHTED, NGRAMS] = [['input_ids'], ['input_ids', 'token_weights'], ['ngram_ids', 'ngram_counts']];
const NETWORK = { 'network.json': '' };

const configOf = async (config) => (await loadConfig({ config })).config;

test.each([
  [{}, [...WEIGHTED, ...NGRAMS], NETWORK, 'tokenizers regex rjieba'],
  [{ segmenter: 'english' }, WEIGHTED, NETWORK, 'tokenizers regex'],
  [{ segmenter: 'nodejieba', model: { type: 'cls' } }, TOKENS, NETWORK, 'tokenizers'],
  [{ model: { type: 'student' } }, NGRAMS, {}, ''],
  [{ model: { type: 'svm', unit: 'word' } }, NGRAMS, {}, 'regex rjieba'],
])('the runner of %j asks only for the packages that it uses', async (settings, inputs, files, packages) => {
  const { requirements } = describeRunner(await configOf(settings), inputs, files).runner;
  expect(requirements.map((line) => line.match(/\w+/)[0]).join(' ')).toBe(`numpy onnxruntime ${packages}`.trim());
});

test('there is no runner where it could not make the inputs', async () => {
  const config = await configOf({});
  for (const [change, why] of [
    [{ segmenter: 'nodejieba' }, 'segmenter: nodejieba'],
    [{ encoder: { type: 'hashed' } }, 'encoder.type: hashed'],
  ]) {
    const described = describeRunner({ ...config, ...change }, WEIGHTED, NETWORK);
    expect(described).toEqual({ runner: null, whyNoRunner: expect.stringContaining(why) });
  }
});
