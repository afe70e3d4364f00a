import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { distill, evaluate, explain, exportModel, train, writeFeatures } from '../../src/index.js';
import { decodeSafetensors } from '../../src/storage/safetensors.js';
import { distance } from '../support/engines.js';
import { fixture, recordingReporter, scratchFolder } from '../support/helpers.js';
import {
  headlines,
  LEARNED,
  MLP,
  predictWith,
  refusal,
  smallProject,
  TINY_BERT,
  useCache,
  writeRows,
} from '../support/runs.js';

const golden = JSON.parse(readFileSync(fixture('classifiers/golden.json'), 'utf8'));
const [NAMED, UNNAMED] = ['named', 'unnamed'].map((name) => fixture(`classifiers/${name}`));
const jsonIn = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const weightsIn = (...path) => decodeSafetensors(readFileSync(join(...path)), 'weights');
const dataOf = (rows) => writeRows(join(scratchFolder(), 'data.tsv'), rows);
const probabilitiesOf = async (checkpoint, texts) =>
  (await predictWith(checkpoint, texts)).flatMap(({ probabilities }) => Object.values(probabilities));

async function exported(checkpoint) {
  const out = join(scratchFolder(), 'out');
  return { out, ...(await exportModel({ checkpoint, out, format: 'transformers' })).transformers };
}

describe('a folder that transformers saved', () => {
  test.each(Object.entries(golden.answers))(
    "gives the pipeline's answers, also once exported: %s",
    async (name, rows) => {
      const folder = fixture(`classifiers/${name}`);
      for (const checkpoint of [folder, (await exported(folder)).out]) {
        for (const [at, { probabilities, labels }] of (await predictWith(checkpoint, golden.texts)).entries()) {
          const actual = Object.keys(rows[at]).map((label) => probabilities[label]);
          expect(distance(actual, Object.values(rows[at])), golden.texts[at]).toBeLessThan(1e-5);
          expect(labels !== undefined).toBe(name === 'multi-label');
        }
      }
    },
  );

  test('is exported as the very tensors that transformers wrote', async () => {
    const { out } = await exported(NAMED);
    expect(weightsIn(out, 'model.safetensors')).toEqual(weightsIn(NAMED, 'model.safetensors'));
    const { pad_token_id, problem_type, label2id, ...config } = jsonIn(out, 'config.json');
    expect(jsonIn(NAMED, 'config.json')).toMatchObject(config);
  });

  test('is scored with a warning, explained, distilled, exported to ONNX, and gives features', async () => {
    useCache();
    const [data, folder, reporter] = [dataOf(headlines(30)), scratchFolder(), recordingReporter()];
    await evaluate({ checkpoint: NAMED, data, reporter });
    expect(reporter.warnings.join()).toMatch(/cannot be left out.*does not say which rows it was trained on/);
    expect(await refusal(evaluate({ checkpoint: NAMED }))).toMatch(/no rows of its own.*--data FILE/);
    const [{ words }] = await explain({ checkpoint: NAMED, texts: ['北京房价上涨'] });
    expect(words.map(({ word, contribution }) => contribution !== 0 && word)).toEqual(['北京', '房价', '上涨']);
    expect(await writeFeatures({ checkpoint: NAMED, data, out: join(folder, 'f.npy') })).toMatchObject({
      rows: 30,
      width: 8,
    });
    expect((await exportModel({ checkpoint: NAMED, out: join(folder, 'onnx') })).onnx.difference).toBeLessThan(1e-5);

    const student = { checkpoint: NAMED, out: join(folder, 'student') };
    expect(await refusal(distill(student))).toMatch(/--set data.path=FILE/);
    const { teacher } = await distill({ ...student, set: { 'data.path': data, 'model.epochs': 1 } });
    expect((await evaluate({ checkpoint: student.out })).labels).toEqual(teacher.test.labels);
  });

  test('never has its unnamed classes matched with those of the data', async () => {
    const data = dataOf(headlines(30).map(([text], at) => [text, at % 2]));
    expect(await refusal(evaluate({ checkpoint: UNNAMED, data }))).toMatch(/no names.*id2label/);
    const student = { checkpoint: UNNAMED, out: join(scratchFolder(), 'student'), set: { 'data.path': data } };
    expect(await refusal(distill(student))).toMatch(/no names.*id2label/);
  });

  /** The rates are too low to move a weight. */
  async function startFrom(from, rows, ...set) {
    useCache();
    const [out, reporter] = [join(scratchFolder(), 'run'), recordingReporter()];
    const still = ['training.epochs=1', 'training.learningRate=1e-12', 'encoder.learningRate=1e-12', 'threads=1'];
    await train({ from, data: dataOf(rows), out, reporter, set: [...still, ...set] });
    const { labels } = jsonIn(out, 'best/network.json');
    return { out, labels, reporter, bias: [...weightsIn(out, 'best/weights.safetensors')['model.output.bias'].data] };
  }

  test('is started from, with its classes in their places and new ones after them', async () => {
    const rows = headlines(80).map(([text, label], at) => [text, at % 4 ? label : '新']);
    const { out, labels, bias } = await startFrom(NAMED, rows, 'encoder.trainLayers=1');
    expect(labels).toEqual(['体育', '财经', '教育', '新']);
    expect(distance(bias, [...weightsIn(NAMED, 'model.safetensors')['classifier.bias'].data, 0])).toBeLessThan(1e-6);
    const [{ probabilities }] = await predictWith(out, [golden.texts[1]]);
    const expected = golden.answers.named[1];
    expect(probabilities.体育 / probabilities.财经 / (expected.体育 / expected.财经)).toBeCloseTo(1, 2);
  });

  test('gets a new output layer when its classes have no names', async () => {
    const { labels, bias, reporter } = await startFrom(UNNAMED, headlines(30));
    expect(labels.toSorted()).toEqual(['体育', '教育', '财经']);
    expect(distance(bias, [0, 0, 0])).toBeLessThan(1e-6);
    expect(reporter.infos.filter((line) => line.includes('output layer is left behind'))).toHaveLength(1);
  });

  test.each([
    [{ model_type: 'distilbert' }, /type "distilbert", and only bert, ernie, xlm-roberta/],
    [{ architectures: ['BertForTokenClassification'] }, /a BertForTokenClassification, and no classifier of texts/],
    [{ problem_type: 'regression' }, /a regression model/],
    [{ id2label: { 0: 'a', 1: 'a', 2: 'b' } }, /has 3 outputs.*a different name for each/],
    [{ id2label: { 1: 'a', 2: 'b', 3: 'c' } }, /from 0 to 2/],
    [{ id2label: [] }, /config.json that is not a model's \(id2label/],
    ['tokenizer.json', /has no tokenizer/],
    ['model.safetensors', /has neither model.safetensors nor/],
  ])('is refused with %j changed', async (change, message) => {
    const folder = join(scratchFolder(), 'model');
    cpSync(NAMED, folder, { recursive: true });
    if (typeof change === 'string') rmSync(join(folder, change));
    else writeFileSync(join(folder, 'config.json'), JSON.stringify({ ...jsonIn(NAMED, 'config.json'), ...change }));
    expect(await refusal(predictWith(folder, ['球']))).toMatch(message);
  });

  test("is told from an encoder's, and from the folder of a Trainer", async () => {
    expect(await refusal(predictWith(TINY_BERT.model, ['球']))).toMatch(
      /a BertModel, and no classifier.*encoder.model=/,
    );
    const folder = scratchFolder();
    cpSync(NAMED, join(folder, 'checkpoint-500'), { recursive: true });
    expect(await refusal(predictWith(folder, ['球']))).toMatch(/Choose one of them, such as .*checkpoint-500/);
  });
});

describe('an export for transformers', () => {
  async function trained({ encoder, training, rows = headlines(30), model = { type: 'cls' } }) {
    const settings = { rows, model, encoder: { ...TINY_BERT, learningRate: 0.01, ...encoder } };
    return (await smallProject({ ...settings, training: { epochs: 1, ...training } }).train()).checkpoint;
  }

  test("has a run's temperature, lower-casing and length limit, and so has its ONNX export", async () => {
    const checkpoint = await trained({ encoder: { maxTokens: 9, lowercase: false }, training: { calibrate: true } });
    expect(Math.abs(weightsIn(checkpoint, 'best/weights.safetensors')['blend.powers'].data[0] - 1)).toBeGreaterThan(
      0.005,
    );
    const { out, architecture, notes } = await exported(checkpoint);
    expect(architecture).toBe('BertForSequenceClassification');
    expect(notes).toEqual([expect.stringMatching(/truncation=True/)]);
    expect(jsonIn(out, 'tokenizer_config.json')).toMatchObject({ do_lower_case: false, model_max_length: 9 });
    const expected = await probabilitiesOf(checkpoint, golden.texts);
    expect(distance(await probabilitiesOf(out, golden.texts), expected)).toBeLessThan(1e-5);
    expect(await refusal(exportModel({ checkpoint, out, format: 'transformers' }))).toMatch(/overwrites nothing/);

    const { folder, onnx } = await exportModel({ checkpoint, out: `${out}-onnx` });
    expect(onnx.inputs).toEqual(['input_ids', 'attention_mask']);
    expect(onnx.difference).toBeLessThan(1e-5);
    expect(distance(await probabilitiesOf(folder, golden.texts), expected)).toBeLessThan(1e-6);
  });

  test('says, also in its README, all that it leaves out of the run', async () => {
    const encoder = { trainLayers: 1, precision: 'int8', cut: 'head-tail' };
    const { out, notes, difference } = await exported(await trained({ encoder, training: { blend: 'svm' } }));
    expect(notes).toEqual([/network alone/, /in int8/, /both ends/].map((one) => expect.stringMatching(one)));
    for (const note of notes) expect(readFileSync(join(out, 'README.md'), 'utf8')).toContain(note);
    expect(difference).toBeGreaterThan(0.01);
  });

  test('of a multi-label run has the problem type, and lists the thresholds', async () => {
    const rows = headlines(40).map(([text, label], at) => [text, JSON.stringify(at % 2 ? [label] : [label, '新'])]);
    const { out, notes, difference } = await exported(await trained({ rows, encoder: { trainLayers: 0 } }));
    expect(jsonIn(out, 'config.json').problem_type).toBe('multi_label_classification');
    expect(notes.join('\n')).toMatch(/applies no thresholds.*"新":0\.\d.*\n.*half precision/);
    expect(difference).toBeLessThan(2e-3);
  });

  test('of another head is the whole encoder, with its frozen and its trained layers', async () => {
    const checkpoint = await trained({ model: MLP, encoder: { trainLayers: 1 } });
    const { out, architecture, notes } = await exported(checkpoint);
    expect([architecture, ...notes].join('\n')).toMatch(/^BertModel\n.*classifies nothing.*\n.*has no pooler/);
    const [ours, pretrained] = [out, TINY_BERT.model].map((folder) => weightsIn(folder, 'model.safetensors'));
    expect(Object.keys(ours).sort()).toEqual(Object.keys(pretrained).sort());
    const [lower, upper] = [0, 1].map((layer) => `encoder.layer.${layer}.intermediate.dense.weight`);
    expect(ours[lower]).toEqual(pretrained[lower]);
    expect(ours[upper]).toEqual(weightsIn(checkpoint, 'best/weights.safetensors')['encoder.layer1.inner.kernel']);
    expect(ours[upper]).not.toEqual(pretrained[upper]);
  });

  test.each([
    ['model.type svm', { model: { type: 'svm' } }],
    ['encoder.type learned', { model: MLP, encoder: LEARNED, training: { epochs: 1 } }],
  ])('is refused for %s, and leaves nothing', async (what, settings) => {
    const { checkpoint } = await smallProject(settings).train();
    const parent = scratchFolder();
    const options = { checkpoint, out: join(parent, 'out'), format: 'transformers' };
    expect(await refusal(exportModel(options))).toContain(`nothing like this run's ${what}. Use --format onnx`);
    expect(readdirSync(parent)).toEqual([]);
  });
});
