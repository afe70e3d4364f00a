import { expect, test } from 'vitest';
import { models } from '../../src/models/registry.js';
import { zeros } from '../../src/support/arrays.js';
import {
  exported,
  largestDifference,
  multiLabelProject,
  randomCheckpoint,
  readJsonIn,
  runOnnx,
  smallModel,
} from '../export/support.js';
import { fixture } from '../support/helpers.js';
import { start } from '../support/processes.js';
import { LEARNED, MLP, smallProject, TINY_BERT } from '../support/runs.js';

const python = process.env.ACBILSTM_TEST_PYTHON;

/** Python starts once. For each folder, it gives lists of rows of probabilities, and what its tokenizer makes of the texts. */
const RUNNER = `
import json, os, sys
import numpy as np, onnxruntime
from tokenizers import Tokenizer

def run(folder):
    os.chdir(folder)
    described, samples = (json.load(open(name, encoding="utf-8")) for name in ["export.json", "samples.json"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("model.onnx", options)
    def predict(batch, spare):
        feeds = {}
        for one in described["onnx"]["inputs"]:
            rows = [sample["inputs"][one["name"]] for sample in batch]
            length = max(1, *map(len, rows)) + spare
            feeds[one["name"]] = np.array([row + [0] * (length - len(row)) for row in rows], one["type"])
        return session.run(["probabilities"], feeds)[0].tolist()
    many = samples * 7
    rows = [
        [row for at in range(0, len(texts), size) for row in predict(texts[at : at + size], spare)][-len(samples) :]
        for texts, size, spare in [(samples, 1, 0), (samples, 1, 1), (samples, 2, 0), (samples, 3, 5), (many, 70, 0)]
    ]
    if not os.path.exists("tokenizer.json"):
        return {"rows": rows}
    tokenizer = Tokenizer.from_file("tokenizer.json")
    return {"rows": rows, "ids": [tokenizer.encode(sample["text"]).ids for sample in samples]}

print(json.dumps([run(folder) for folder in json.load(sys.stdin)]))
`;

const bert = (encoder, settings) => ({ model: MLP, encoder: { ...TINY_BERT, maxTokens: 40, ...encoder }, ...settings });
const architecture = (name) => bert({ model: fixture('architectures', name), maxTokens: 12 });
const PLAIN = bert({}, { weighting: { type: 'none' }, text: { dropPunctuation: false } });

test.skipIf(!python)("Python's onnxruntime gives the run's probabilities, at any batch size and padding", async () => {
  const checkpoints = [await randomCheckpoint(PLAIN)];
  const blended = smallProject({ model: MLP, training: { epochs: 1, batchSize: 48, blend: 'svm' } });
  checkpoints.push((await blended.train()).checkpoint);
  for (const settings of [
    bert({}, { model: { units: 3 } }),
    bert({ precision: 'int8' }),
    bert({ trainLayers: 'all' }, { text: { unit: 'word' } }),
    architecture('ernie'),
    architecture('xlm-roberta'),
    ...models.builtIn.map((definition) => ({
      ...(definition.readsFirstToken && bert({})),
      model: smallModel(definition),
    })),
  ]) {
    checkpoints.push(await randomCheckpoint(settings));
  }
  // With this, the weights are too many to copy into the ONNX file.
  const large = checkpoints.push(await randomCheckpoint({ model: MLP }, { ballast: zeros([5_000_000]) })) - 1;
  for (const project of [smallProject({ model: { type: 'student' } }), multiLabelProject({ blend: 'svm' })]) {
    checkpoints.push((await project.train()).checkpoint);
  }
  const folders = [];
  for (const checkpoint of [...checkpoints, fixture('format-1', 'svm'), fixture('format-1', 'exported')]) {
    folders.push((await exported(checkpoint)).folder);
  }
  expect(readJsonIn(folders[large], 'export.json').onnx.dataFiles).toEqual(['weights.safetensors']);

  const { child, ended } = start(python, ['-X', 'utf8', '-c', RUNNER]);
  child.stdin.end(JSON.stringify(folders));
  const { stdout, stderr } = await ended;
  expect(stdout, stderr).not.toBe('');
  const answers = JSON.parse(stdout);

  for (const [index, folder] of folders.entries()) {
    const { rows, ids } = answers[index];
    const samples = readJsonIn(folder, 'samples.json');
    const { model, encoder } = readJsonIn(folder, 'classifier.json').config;
    const expected = samples.map(({ probabilities }) => probabilities);
    expect(rows).toHaveLength(5);
    for (const found of rows) expect(largestDifference(expected, found), model.type).toBeLessThan(2e-4);
    if (encoder.type === 'bert' && 'input_ids' in samples[0].inputs)
      expect(ids).toEqual(samples.map(({ inputs }) => inputs.input_ids));
  }
});

test('a pyramid too deep for open lengths takes up to maxTokens positions, and fails past them', async () => {
  const settings = { model: { type: 'dpcnn', filters: 1, blocks: 10 }, encoder: { ...LEARNED, maxTokens: 6 } };
  const { folder, onnx } = await exported(await randomCheckpoint(settings));
  expect(onnx.difference).toBeLessThan(1e-5);
  const run = (row) => runOnnx(folder, [[{ input_ids: row, attention_mask: row, token_weights: row }]]);
  expect(await run([1, 1, 1, 1, 1, 1, 0, 0])).toHaveLength(1);
  await expect(run([1, 1, 1, 1, 1, 1, 1])).rejects.toThrow('Gather');
});
