import { cpSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { NetworkClassifier } from '../../src/classifiers/network/classifier.js';
import { evaluate, loadClassifier, predictFile } from '../../src/index.js';
import { fixture, recordingReporter, scratchFolder } from '../support/helpers.js';
import {
  flipByte,
  headlines,
  LEARNED,
  predictWith,
  refusal,
  shardsIn,
  smallProject,
  TINY_BERT,
  useCache,
  writeRows,
} from '../support/runs.js';

/** Of many lengths, and more than one batch holds. */
const MIXED = [1, 2, 5, 9, 20].flatMap((words) => headlines(15, words));
const textsOf = (rows) => rows.map(([text]) => text);
const valuesOf = (predictions) => predictions.map(({ probabilities }) => Object.values(probabilities));

function largestGap(actual, expected) {
  const [some, others] = [actual, expected].map((rows) => rows.flatMap((row) => [...row]));
  expect(some).toHaveLength(others.length);
  return Math.max(...some.map((value, index) => Math.abs(value - others[index])));
}

async function trained(settings = { encoder: LEARNED }) {
  const project = smallProject({ training: { epochs: 2 }, ...settings });
  return { ...project, result: await project.train() };
}

async function collect(predictions) {
  const all = [];
  for await (const prediction of predictions) all.push(prediction);
  return all;
}

test.each([
  ['BERT', TINY_BERT],
  ['int8 BERT', { ...TINY_BERT, precision: 'int8' }],
  ['a learned table', LEARNED],
])("with %s, a moved run with no data or cache predicts evaluate's probabilities", async (_, encoder) => {
  const list = join(scratchFolder(), 'stop.txt');
  writeFileSync(list, '足球\n银行\n');
  const project = await trained({ encoder, text: { stopWords: [list] } });
  const spy = vi.spyOn(NetworkClassifier.prototype, 'probabilities');
  onTestFinished(() => spy.mockRestore());
  const scores = await evaluate({ checkpoint: project.out, data: writeRows(project.data, MIXED) });
  const used = await spy.mock.results[0].value;
  expect(largestGap([used[0]], [used[1]])).toBeGreaterThan(0.01);

  const moved = join(scratchFolder(), '新 位置');
  renameSync(project.out, moved);
  for (const path of [project.folder, project.cache, list]) rmSync(path, { recursive: true });
  const cache = useCache();
  const classifier = await loadClassifier(moved);
  onTestFinished(() => classifier.dispose());

  const together = await classifier.predict(textsOf(MIXED));
  const alone = [];
  for (const text of textsOf(MIXED)) alone.push(...(await classifier.predict([text])));
  const backwards = await classifier.predict(textsOf(MIXED).reverse());
  for (const predictions of [together, alone, backwards.reverse()]) {
    expect(largestGap(valuesOf(predictions), used)).toBeLessThan(1e-4);
  }
  expect(together.filter(({ label }, row) => label === MIXED[row][1]).length / MIXED.length).toBe(
    (scores.allRows ?? scores).accuracy,
  );
  expect(shardsIn(cache)).toEqual([]);
});

test('overlapping calls answer as calls in turn do, also around a bad one and a dispose', async () => {
  const classifier = await loadClassifier((await trained({})).out);
  const batches = [0, 10, 20, 30].map((from) => textsOf(MIXED.slice(from, from + 10)));
  const inTurn = [];
  for (const texts of batches) inTurn.push(await classifier.predict(texts));
  expect(await classifier.predict([])).toEqual([]);

  const bad = ['足球', [1], null].map((texts) => refusal(classifier.predict(texts)));
  const overlapping = Promise.all(batches.map((texts) => classifier.predict(texts)));
  await classifier.dispose();
  expect(await overlapping).toEqual(inTurn);
  for (const message of await Promise.all(bad)) expect(message).toContain('an array of strings');
  await expect(classifier.predict(['足球'])).rejects.toThrow('disposed');
});

test('a list that its caller reuses while a call is under way changes nothing', async () => {
  const classifier = await loadClassifier((await trained()).out);
  onTestFinished(() => classifier.dispose());
  const texts = ['足球', '银行'];
  const expected = await classifier.predict(texts);
  const pending = classifier.predict(texts);
  texts.splice(0, 2, '学校');
  expect(await pending).toEqual(expected);
});

test('best/ alone is a whole model, and a step-N/ has the weights of that step', async () => {
  const { out } = await trained();
  const copy = scratchFolder();
  cpSync(join(out, 'best'), copy, { recursive: true });
  const expected = await predictWith(out, ['足球比赛']);
  expect(await predictWith(copy, ['足球比赛'])).toEqual(expected);
  expect(await predictWith(join(out, 'step-8'), ['足球比赛'])).not.toEqual(expected);
});

describe("the encoder's folder", () => {
  async function trainedOnCopy() {
    const model = join(scratchFolder(), 'bert');
    cpSync(fixture('tiny-bert'), model, { recursive: true });
    return { model, ...(await trained({ encoder: { model } })) };
  }

  test('may move, if encoder.model says where', async () => {
    const { model, out, result } = await trainedOnCopy();
    const expected = await predictWith(out, ['足球比赛']);
    const set = { 'encoder.model': join(scratchFolder(), 'elsewhere') };
    renameSync(model, set['encoder.model']);
    expect(await refusal(predictWith(out, ['足球比赛']))).toMatch(/no model folder .*bert.*encoder.model/);
    expect(await predictWith(out, ['足球比赛'], { set })).toEqual(expected);
    expect(await evaluate({ checkpoint: out, set })).toEqual(result.test);
  });

  test('is refused with other weights', async () => {
    const { model, out } = await trainedOnCopy();
    flipByte(join(model, 'model.safetensors'));
    expect(await refusal(predictWith(out, ['足球']))).toContain('not those that the checkpoint was trained on');
    expect(await refusal(evaluate({ checkpoint: out }))).toContain('not those that the checkpoint was trained on');
  });

  test.each([
    ['vocab.txt', '足\n篮\n', '篮\n足\n'],
    ['config.json', '"num_attention_heads": 4', '"num_attention_heads": 2'],
  ])('is refused with another %s', async (name, before, after) => {
    const { model, out } = await trainedOnCopy();
    writeFileSync(join(model, name), readFileSync(join(model, name), 'utf8').replace(before, after));
    expect(await refusal(predictWith(out, ['足球']))).toContain('encoder.model');
  });
});

describe('evaluate', () => {
  test('gives the scores that train gave, and finds moved data through --set', async () => {
    const { out: checkpoint, data, result } = await trained();
    expect(await evaluate({ checkpoint })).toEqual(result.test);
    expect(await evaluate({ checkpoint, split: 'dev', set: ['threads=2'] })).toEqual(result.dev);
    renameSync(data, `${data}.tsv`);
    expect(await refusal(evaluate({ checkpoint }))).toMatch(/data.tsv.*--set data.path=FILE/s);
    expect(await evaluate({ checkpoint, set: [`data.path=${data}.tsv`] })).toEqual(result.test);
  });

  test('names each mistake', async () => {
    const { out: checkpoint, folder, data } = await trained();
    for (const [options, message] of [
      [{ checkpoint: join(folder, 'nowhere') }, 'There is no folder'],
      [{ checkpoint: folder }, 'holds no checkpoint'],
      [{ checkpoint: data }, 'is a file'],
      [{ split: 'dev', data }, 'not both'],
      [{ split: 'validation' }, 'split cannot be "validation"'],
      [{ data: join(folder, 'missing.tsv') }, 'missing.tsv'],
      [{ set: ['data.splitSeed=1'] }, 'The test rows have changed since training'],
      [{ set: ['model.units=9'] }, /--set cannot change a trained model.*model.units was 4, and is now 9/s],
      [{ set: ['thread=1'] }, 'did you mean "threads"'],
    ]) {
      expect(await refusal(evaluate({ checkpoint, ...options }))).toMatch(message);
    }
  });
});

describe('another file', () => {
  test('gets one prediction for each line, in order, blank and repeated ones too', async () => {
    const { out: checkpoint, folder } = await trained();
    const texts = Array.from({ length: 1100 }, (_, index) => (index === 5 ? '' : MIXED[index % 30][0]));
    const data = join(folder, 'lines.txt');
    writeFileSync(data, `${texts.join('\n')}\n`);
    expect(await collect(predictFile({ checkpoint, data }))).toEqual(await predictWith(checkpoint, texts));
    expect(await refusal(collect(predictFile({ checkpoint, data, set: ['text.unit=word'] })))).toContain('text.unit');
  });

  test('gets no label under the threshold, and keeps one that just reaches it', async () => {
    const { out: checkpoint, folder } = await trained();
    const data = writeRows(join(folder, 'mixed.tsv'), MIXED);
    const all = await collect(predictFile({ checkpoint, data }));
    const confidence = ({ label, probabilities }) => probabilities[label];
    const threshold = all.map(confidence).sort()[40];
    const expected = all.map((one) =>
      confidence(one) >= threshold ? one : { ...one, label: null, reason: 'uncertain' },
    );
    expect(new Set(expected.map(({ label }) => label === null)).size).toBe(2);
    expect(await collect(predictFile({ checkpoint, data, threshold }))).toEqual(expected);
    const classifier = await loadClassifier(checkpoint);
    onTestFinished(() => classifier.dispose());
    expect(await classifier.predict(textsOf(MIXED), { threshold })).toEqual(expected);
    expect(await refusal(classifier.predict(['足球'], { threshold: 80 }))).toContain('from 0 to 1');
  });

  test('is read in the encoding that --set gives', async () => {
    const { out: checkpoint, folder } = await trained();
    const data = join(folder, 'gbk.txt');
    writeFileSync(data, Buffer.from('d7e3c7f20a', 'hex'));
    const asUtf8 = predictFile({ checkpoint, data, set: ['data.encoding=utf-8'] });
    expect(await refusal(collect(asUtf8))).toContain('data.encoding');
    const predictions = predictFile({ checkpoint, data, set: ['data.encoding=gb18030'] });
    expect(await collect(predictions)).toMatchObject([{ text: '足球', label: '体育' }]);
  });

  test('is read by the columns that the run named, if it has them', async () => {
    const folder = scratchFolder();
    const rows = headlines(60).map(([text, label], row) => [`正文${row}`, row % 2, text, label]);
    const data = writeRows(join(folder, 'wide.tsv'), rows, ['text', 'label', '题头', '版面']);
    const { out: checkpoint } = await trained({ encoder: LEARNED, data: { path: data, text: '题头', label: '版面' } });

    const plain = writeRows(join(folder, 'plain.tsv'), headlines(60));
    const reporter = recordingReporter();
    expect(await evaluate({ checkpoint, data })).toEqual(await evaluate({ checkpoint, data: plain, reporter }));
    expect(reporter.warnings).toEqual([]);
    expect((await collect(predictFile({ checkpoint, data })))[0].text).toBe(rows[0][2]);
    expect((await collect(predictFile({ checkpoint, data, set: ['data.text=text'] })))[0].text).toBe('正文0');
    expect(await refusal(evaluate({ checkpoint, data: plain, set: ['data.text=题头'] }))).toContain('题头');
  });
});
