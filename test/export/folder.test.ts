import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { exportModel } from '../../src/api/export.js';
import { checkOnnx } from '../../src/export/verify.js';
import { safetensorsEntries } from '../../src/storage/safetensors.js';
import { fixture, recordingReporter, scratchFolder } from '../support/helpers.js';
import { flipByte, hashesOf, MLP, predictWith, refusal, smallProject, TINY_BERT, useCache } from '../support/runs.js';
import { exported, largestDifference, multiLabelProject, randomCheckpoint, readJsonIn, runOnnx } from './support.js';

const TEXTS = ['足球联赛决赛', '银行，贷款利率 NBA', ''];
const SVM = fixture('format-1', 'svm');

function copyOfBert() {
  const model = join(scratchFolder(), 'bert');
  cpSync(fixture('tiny-bert'), model, { recursive: true });
  return { type: 'bert', model };
}

it('a fine-tuned blend predicts as its run did, once moved and with all else gone', async () => {
  const stopWords = join(scratchFolder(), 'stop.txt');
  writeFileSync(stopWords, '联赛\n');
  const encoder = { ...copyOfBert(), trainLayers: 1 };
  const training = { epochs: 1, batchSize: 48, blend: 'svm' };
  const project = smallProject({ encoder, model: MLP, text: { stopWords: [stopWords] }, training });
  await project.train();
  const expected = await predictWith(project.out, TEXTS);
  const { folder, onnx } = await exported(project.out);
  expect(onnx.inputs).toEqual(expect.arrayContaining(['input_ids', 'ngram_ids']));
  expect(onnx.difference).toBeLessThan(2e-4);

  const moved = join(scratchFolder(), '模型');
  renameSync(folder, moved);
  for (const gone of [project.out, project.data, encoder.model, stopWords]) rmSync(gone, { recursive: true });
  const caches = useCache();
  vi.stubEnv('HF_HUB_CACHE', caches).stubEnv('HF_HUB_OFFLINE', '1');
  expect(await predictWith(moved, TEXTS)).toEqual(expected);
  expect(readdirSync(caches)).toEqual([]);
  const hashes = hashesOf(moved);
  for (const name of Object.keys(hashes))
    expect(readFileSync(join(moved, name), 'latin1'), name).not.toContain('acbilstm-test-');

  expect(hashesOf((await exported(moved)).folder)).toEqual(hashes);
  flipByte(join(moved, 'encoder/model.safetensors'));
  expect(await refusal(predictWith(moved, TEXTS))).toContain('are not those that the checkpoint was trained on');
});

it('an export comes through Git for Windows unchanged, and opens even if its line ends were converted', async () => {
  const project = smallProject({ encoder: copyOfBert(), model: MLP, training: { epochs: 1, batchSize: 48 } });
  await project.train();
  const { folder } = await exported(project.out);
  const throughGit = () => {
    const [repository, copy] = [scratchFolder(), scratchFolder()];
    const git = (...words) =>
      execFileSync('git', ['-c', 'core.autocrlf=true', `--git-dir=${repository}`, `--work-tree=${folder}`, ...words], {
        cwd: folder,
        stdio: 'ignore',
      });
    git('init');
    git('add', '.');
    git('checkout-index', '--all', `--prefix=${copy}/`);
    return copy;
  };
  expect(hashesOf(throughGit())).toEqual(hashesOf(folder));

  rmSync(join(folder, '.gitattributes'));
  const converted = throughGit();
  for (const name of ['manifest.json', 'classifier.json', 'predict.py', 'encoder/vocab.txt']) {
    expect(readFileSync(join(converted, name), 'utf8')).toContain('\r\n');
  }
  expect(await predictWith(converted, TEXTS)).toEqual(await predictWith(folder, TEXTS));
  flipByte(join(converted, 'classifier.json'));
  expect(await refusal(predictWith(converted, TEXTS))).toContain('classifier.json does not match its hash');
});

it.each([
  { type: 'student', epochs: 2 },
  { type: 'svm', unit: 'word', maxNgram: 2 },
])('a trained $type gives the same probabilities in ONNX', async (model) => {
  const project = smallProject({ model });
  await project.train();
  const { folder, onnx } = await exported(project.out);
  expect([onnx.inputs, onnx.difference < 1e-5]).toEqual([['ngram_ids', 'ngram_counts'], true]);
  const counts = readJsonIn(folder, 'samples.json').flatMap(({ inputs }) => inputs.ngram_counts);
  expect(Math.max(...counts)).toBeGreaterThan(1);
});

it('a multi-label blend exports its sigmoids and thresholds', async () => {
  const { checkpoint } = await multiLabelProject({ blend: 'svm' }).train();
  const { folder, onnx, description } = await exported(checkpoint);
  expect(onnx.difference).toBeLessThan(1e-5);
  const samples = readJsonIn(folder, 'samples.json');
  const rows = await runOnnx(folder, [samples.map(({ inputs }) => inputs)]);
  const applying = rows.map((row) => description.labels.filter((_, at) => row[at] >= description.thresholds[at]));
  const predicted = await predictWith(
    checkpoint,
    samples.map(({ text }) => text),
  );
  expect(applying).toEqual(predicted.map(({ labels }) => labels.toSorted()));
  expect(Math.max(...applying.map((labels) => labels.length))).toBeGreaterThan(1);
});

it('refuses an encoder that has changed since training, and leaves nothing', async () => {
  const encoder = copyOfBert();
  const checkpoint = await randomCheckpoint({ encoder, model: MLP });
  const out = join(scratchFolder(), 'model');
  const vocabulary = join(encoder.model, 'vocab.txt');
  writeFileSync(vocabulary, readFileSync(vocabulary, 'utf8').replace('足', '𠮷'));
  expect(await refusal(exportModel({ checkpoint, out }))).toContain('the vocabulary or config.json');
  flipByte(join(encoder.model, 'model.safetensors'));
  expect(await refusal(exportModel({ checkpoint, out }))).toContain('are not those');
  expect(readdirSync(dirname(out))).toEqual([]);
});

it("takes none of a step's training state", async () => {
  const { folder } = await exported(fixture('format-1', 'network', 'step-2'));
  expect(readdirSync(folder).sort().join(' ')).toBe(
    '.gitattributes classifier.json export.json manifest.json model.onnx network.json predict.py requirements.txt samples.json weights.safetensors',
  );
});

it('fills an empty folder, and touches no other', async () => {
  const out = scratchFolder();
  const { onnx } = await exportModel({ checkpoint: SVM, out });
  expect([onnx.inputs, onnx.difference < 1e-5]).toEqual([['ngram_ids', 'ngram_counts'], true]);
  const before = hashesOf(out);
  expect(await refusal(exportModel({ checkpoint: SVM, out }))).toContain('overwrites nothing');
  expect(await refusal(exportModel({ checkpoint: SVM, out: onnx.file }))).toContain('Cannot export to');
  expect(hashesOf(out)).toEqual(before);
});

it('keeps files that come while it works, and leaves nothing when it is stopped', async () => {
  const out = join(scratchFolder(), 'model');
  const controller = new AbortController();
  const stopping = { ...recordingReporter(), info: () => controller.abort() };
  await expect(exportModel({ checkpoint: SVM, out, reporter: stopping, signal: controller.signal })).rejects.toThrow(
    'Stopped',
  );
  expect(readdirSync(dirname(out))).toEqual([]);

  const info = () => existsSync(out) || mkdirSync(join(out, 'theirs'), { recursive: true });
  expect(await refusal(exportModel({ checkpoint: SVM, out, reporter: { ...stopping, info } }))).toContain(
    'overwrites nothing',
  );
  expect(readdirSync(dirname(out), { recursive: true })).toEqual(['model', join('model', 'theirs')]);
});

it('says why a forest has no ONNX form', async () => {
  const { onnx, runner, description } = await exported(fixture('format-1', 'forest'));
  expect([onnx, runner, description.whyNoOnnx]).toEqual([null, null, 'the forest has no ONNX form']);
});

it('an int8 BERT is stored once, and as nothing that passes for a whole BERT', async () => {
  const { folder, description } = await exported(
    await randomCheckpoint({ encoder: { ...TINY_BERT, precision: 'int8' }, model: MLP }),
  );
  expect(description.onnx.dataFiles).toEqual(['encoder/model.safetensors']);
  const stored = safetensorsEntries(readFileSync(join(folder, 'encoder/model.safetensors')), 'the bundle');
  const kernels = stored.filter(({ name, shape }) => name.startsWith('encoder.layer.') && shape.length === 2);
  expect(kernels.map(({ dtype }) => dtype)).toEqual(Array(12).fill('I8'));
  expect(readJsonIn(folder, 'encoder/config.json')).toMatchObject({
    model_type: 'acbilstm-encoder',
    hidden_size: null,
  });
  expect(readJsonIn(folder, 'manifest.json').formatVersion).toBe(2);
});

it.each(['format-1/exported', 'format-1/fine-tuned', 'format-2/exported'])(
  'the export in %s predicts as it did, as do its ONNX file and an export of it',
  async (name) => {
    const folder = fixture(name);
    const samples = readJsonIn(folder, 'samples.json');
    const [texts, inputs, rows] = ['text', 'inputs', 'probabilities'].map((key) =>
      samples.map((sample) => sample[key]),
    );
    const predicted = (await predictWith(folder, texts)).map(({ probabilities }) => Object.values(probabilities));
    expect(largestDifference(predicted, rows)).toBeLessThan(2e-4);
    expect(largestDifference(await runOnnx(folder, [inputs]), rows)).toBeLessThan(2e-4);

    const { folder: copy, runner } = await exported(folder);
    expect(readFileSync(runner, 'utf8')).toContain('def predict(');
    expect(readJsonIn(copy, 'manifest.json').files).toHaveProperty(['predict.py']);
    const again = readJsonIn(copy, 'samples.json');
    expect(
      largestDifference(
        again.map(({ probabilities }) => probabilities),
        rows,
      ),
    ).toBeLessThan(2e-4);

    const wrong = { texts, inputs, expected: rows.with(2, rows[2].toReversed()) };
    await expect(checkOnnx(folder, readJsonIn(folder, 'export.json').onnx, wrong, 1)).rejects.toThrow(texts[2]);
  },
);
