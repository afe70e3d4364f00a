import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { predictTable } from '../../src/api/predict.js';
import { abstain, toPrediction } from '../../src/classifiers/prediction.js';
import { jsonLines as writeLines } from '../../src/cli/predictions.js';
import { distill, evaluate, loadClassifier, predictFile, serve, train } from '../../src/index.js';
import { readCheckpoint, writeCheckpoint } from '../../src/storage/checkpoint.js';
import { taskOf } from '../../src/tasks/registry.js';
import { exported, readJsonIn } from '../export/support.js';
import { post } from '../serving/support.js';
import { fixture, recordingReporter, scratchFolder } from '../support/helpers.js';
import { runCli } from '../support/processes.js';
import {
  headlines,
  jsonLines,
  LEARNED,
  MLP,
  refusal,
  smallProject,
  TINY_BERT,
  useCache,
  writeRows,
} from '../support/runs.js';

const ALL = headlines(900, 6);
/** A tenth of the texts are half of one topic and half of another, so no model can be right on all. */
const ROWS = ALL.map(([text, label], at) =>
  at % 10 === 0
    ? [text.slice(0, 6) + ALL[at + 1][0].slice(0, 6), at % 20 === 0 ? label : ALL[at + 1][1]]
    : [text, label],
);
const [OWN, FRESH] = [ROWS.slice(0, 600), ROWS.slice(600)];
const [STRANGER, MIXED, PLAIN] = ['今天天气怎么样', '足球篮球冠军股票基金银行', '足球篮球冠军联赛球队比赛'];
const asRows = (rows) => rows.map(([text, label]) => ({ text, label }));

async function trained(settings = {}, rows = OWN) {
  const project = smallProject({ rows, model: { type: 'svm' }, ...settings });
  return { ...project, ...(await project.train({ set: ['data.devShare=0.4'] })) };
}

async function route(checkpoint, texts, options, loading = {}) {
  const classifier = await loadClassifier(checkpoint, loading);
  return classifier.predict(texts, options).finally(() => classifier.dispose());
}

describe('with maxError', () => {
  test('a model abstains with the reason, and evaluate counts what predict does', async () => {
    const { checkpoint, test: scores } = await trained();
    const answers = await route(checkpoint, [PLAIN, STRANGER, ' '], { maxError: 0.05 });
    expect(answers.map(({ label, reason }) => [label, reason])).toEqual([
      ['体育', undefined],
      [null, 'unfamiliar'],
      [null, 'unfamiliar'],
    ]);
    expect(Object.keys((await route(checkpoint, [STRANGER]))[0])).toEqual(['text', 'label', 'probabilities']);

    const predictions = await route(
      checkpoint,
      FRESH.map(([text]) => text),
      { maxError: 0.05 },
    );
    const count = (isCounted) => predictions.filter(isCounted).length;
    const { routed, rows, errorByCoverage, accuracy } = await evaluate({
      checkpoint,
      data: asRows(FRESH),
      maxError: 0.05,
    });
    expect([rows, routed]).toMatchObject([
      FRESH.length,
      {
        answered: count(({ label }) => label),
        wrong: count(({ label }, at) => label && label !== FRESH[at][1]),
        uncertain: count(({ reason }) => reason === 'uncertain'),
        unfamiliar: count(({ reason }) => reason === 'unfamiliar'),
      },
    ]);
    expect([routed.uncertain > 0, routed.coverage > 0.8, routed.error < 1 - accuracy]).toEqual([true, true, true]);
    expect(errorByCoverage.at(-1).error).toBeCloseTo(1 - accuracy);
    expect(await evaluate({ checkpoint, maxError: 0.05 })).toMatchObject({
      ...scores,
      routed: { threshold: routed.threshold },
    });
    expect(routed.isCrossValidated).toBeUndefined();
    // As the manual has it for Python.
    const { unfilteredBounds } = readJsonIn(join(checkpoint, 'best'), 'routing.json');
    const { threshold } = unfilteredBounds.findLast(({ maxError }) => maxError <= 0.05);
    const wrong = count(
      ({ confidence, probabilities }, at) => confidence >= threshold && probabilities[FRESH[at][1]] < confidence,
    );
    expect(wrong / count(({ confidence }) => confidence >= threshold)).toBeLessThan(0.05);
    expect((await evaluate({ checkpoint, split: 'dev', maxError: 0.05 })).routed.isCrossValidated).toBe(true);
  });

  test('no test row has a part in what is stored', async () => {
    const folder = scratchFolder();
    const stored = async (name, rows) => {
      const parts = { train: OWN.slice(0, 300), dev: OWN.slice(300), test: rows };
      const data = Object.fromEntries(Object.entries(parts).map(([part, own]) => [part, asRows(own)]));
      const { checkpoint } = await train({ data, out: join(folder, name), set: ['model.type=svm'] });
      const files = await readCheckpoint(join(checkpoint, 'best'));
      return [String(files['routing.json']), files['routing.safetensors']];
    };
    const first = await stored('first', FRESH);
    expect(JSON.parse(first[0]).bounds.length).toBeGreaterThan(0);
    expect(
      await stored(
        'second',
        FRESH.slice(0, 50).map(([text]) => [text, '体育']),
      ),
    ).toEqual(first);
  });

  test('too few rows, a poor model and a bad value are each told apart', async () => {
    const { checkpoint } = await trained({}, headlines(60, 6));
    expect(await refusal(route(checkpoint, [PLAIN], { maxError: 0.05 }))).toMatch(
      /has 24 dev rows .* needs about (9\d|10\d)\. .* can promise is 0\.1\d/,
    );
    for (const maxError of [0, 1, 5, Number.NaN, '0.05']) {
      expect(await refusal(evaluate({ checkpoint, maxError }))).toContain('between 0 and 1');
    }
    const poor = await trained(
      {},
      OWN.map(([text], at) => [text, at % 7 < 3 ? '甲' : '乙']),
    );
    expect(await refusal(evaluate({ checkpoint: poor.checkpoint, maxError: 0.05 }))).toContain('a better model');
    const tiny = await train({
      data: asRows(ALL.slice(0, 3)),
      out: join(scratchFolder(), 'run'),
      set: ['model.type=svm'],
    });
    expect(await refusal(route(tiny.checkpoint, [PLAIN], { maxError: 0.05 }))).toContain('needs at least 90');
  });

  test('a blend routes as its export does, with the probabilities that it always gives, and so does its student', async () => {
    const { checkpoint, folder } = await trained({
      encoder: LEARNED,
      model: MLP,
      training: { epochs: 1, batchSize: 32, blend: 'svm' },
    });
    const texts = [PLAIN, STRANGER, MIXED];
    const answers = await route(checkpoint, texts, { maxError: 0.1 });
    expect(answers.slice(0, 2).map(({ reason }) => reason)).toEqual([undefined, 'unfamiliar']);
    expect(answers.map((one) => one.probabilities)).toEqual(
      (await route(checkpoint, texts)).map((one) => one.probabilities),
    );
    expect(await route((await exported(checkpoint)).folder, texts, { maxError: 0.1 })).toEqual(answers);
    const student = await distill({ checkpoint, out: join(folder, 'student') });
    expect(readJsonIn(join(student.checkpoint, 'best'), 'routing.json').source).toBe('dev');
    expect(await route(student.checkpoint, texts.slice(0, 2), { maxError: 0.1 })).toMatchObject([
      { label: '体育' },
      { reason: 'unfamiliar' },
    ]);
  });

  test('a checkpoint that stores nothing is routed from its data, until resuming stores the same', async () => {
    const { checkpoint, data, train: resume } = await trained();
    const [best, texts, reporter] = [join(checkpoint, 'best'), [PLAIN, MIXED, STRANGER], recordingReporter()];
    const expected = await route(checkpoint, texts, { maxError: 0.05 });
    const { 'routing.json': state, 'routing.safetensors': _, ...old } = await readCheckpoint(best);
    rmSync(best, { recursive: true });
    await writeCheckpoint(best, old);
    expect(await route(checkpoint, texts, { maxError: 0.05 }, { reporter })).toEqual(expected);
    expect(reporter.infos.join()).toContain('--resume');
    rmSync(data);
    expect(await refusal(route(checkpoint, texts, { maxError: 0.05 }))).toContain('its rows cannot be had');
    writeRows(data, OWN);
    await resume({ resume: true, set: ['data.devShare=0.4'] });
    expect((await readCheckpoint(best))['routing.json']).toEqual(state);
  });

  test('a multi-label answer is wrong unless all its labels are right', async () => {
    const folder = scratchFolder();
    const sets = ALL.map(([text, label], at) => ({
      text,
      labels: at % 3 === 0 && at % 4 === 0 ? [label, '其他'] : [label],
    }));
    const [own, fresh] = [sets.slice(0, 700), sets.slice(700)];
    const { checkpoint } = await train({
      data: own,
      out: join(folder, 'run'),
      set: ['model.type=svm', 'data.devShare=0.4'],
    });
    const predictions = await route(
      checkpoint,
      fresh.map(({ text }) => text),
      { maxError: 0.1 },
    );
    const wrong = predictions.filter(
      ({ labels, reason }, at) => !reason && `${labels.toSorted()}` !== `${fresh[at].labels.toSorted()}`,
    );
    const { routed } = await evaluate({ checkpoint, data: fresh, maxError: 0.1 });
    expect([routed.wrong, wrong.length > 0]).toEqual([wrong.length, true]);
    expect(predictions.find(({ reason }) => reason)).toMatchObject({ label: null, labels: [] });
  });

  test('an answer is given whole or not at all, and finding no label is an answer', () => {
    const predicted = (state, row) => {
      const [task, probabilities] = [taskOf(state), Float32Array.from(row)];
      return { ...toPrediction('', task, probabilities), confidence: task.confidence(probabilities), unfamiliarity: 0 };
    };
    const path = predicted({ labels: ['a/x', 'a/y'], levelSeparator: '/' }, [0.6, 0.4]);
    expect(abstain(path, { threshold: 0.8 })).toMatchObject({ label: 'a', reason: undefined });
    expect(abstain(path, { minConfidence: 0.8 })).toMatchObject({
      label: null,
      paths: [],
      levels: [],
      reason: 'uncertain',
    });
    expect(abstain(path, { minConfidence: 0.5, threshold: 0.8 }).label).toBeNull();
    const [none, one] = [
      [0.1, 0.1],
      [0.6, 0.1],
    ].map((row) => predicted({ labels: ['a', 'b'], isMultiLabel: true }, row));
    expect([none.confidence, one.confidence]).toEqual([expect.closeTo(0.81), expect.closeTo(0.54)]);
    for (const abstention of [{ minConfidence: 0.8 }, { threshold: 0.8 }]) {
      expect([none, one].map((own) => abstain(own, abstention).reason)).toEqual([undefined, 'uncertain']);
    }
  });
});

test('predict on a file tells drift from chance, and writes the reasons beside a column of that name', async () => {
  const { checkpoint, folder } = await trained();
  const reporter = recordingReporter();
  const usual = writeRows(join(folder, 'usual.tsv'), FRESH);
  for await (const prediction of predictFile({ checkpoint, data: usual, reporter }))
    expect(prediction).not.toHaveProperty('unfamiliarity');
  expect(reporter.infos.slice(-2).join('\n')).toMatch(
    /of 300 \(\d\.\d\d%\), where 3\.00% is usual\.\n.*none beyond chance/,
  );

  const texts = [
    ...FRESH.filter(([, label]) => label === '体育').map(([text]) => text),
    ...Array(40).fill(STRANGER),
    '',
  ];
  const data = writeRows(
    join(folder, 'drifted.tsv'),
    texts.map((text) => [text, '我的']),
    ['text', 'reason'],
  );
  const output = join(folder, 'out.csv');
  const { stderr } = await runCli([
    'predict',
    '--checkpoint',
    checkpoint,
    '--data',
    data,
    '--max-error',
    '5%',
    '--output',
    output,
  ]);
  expect(stderr).toMatch(
    /Unfamiliar texts: 4\d of 1\d\d .* more than chance[\s\S]*"体育" 3\d\.\d\d% → [6-9]\d[\s\S]*uncertain or unfamiliar: \d\d/,
  );
  expect(readFileSync(output, 'utf8')).toMatch(
    /text,input_reason,prediction,probability,reason,unfamiliarity[\s\S]*今天天气怎么样,我的,,0\.\d+,unfamiliar,1\.0/,
  );
  const { value: lines } = await writeLines(await predictTable({ checkpoint, data, threshold: 0.99 })).next();
  expect(jsonLines(lines).at(-2)).toMatchObject({ input_reason: '我的', label: null, reason: 'uncertain' });
});

test("a server keeps its promise on every route, takes a request's own, and loads no model that cannot", async () => {
  const { checkpoint, folder } = await trained();
  const server = await serve({ checkpoint, port: 0, maxError: 0.05 });
  onTestFinished(() => server.close());
  const all = await route(checkpoint, [...FRESH.map(([text]) => text), STRANGER], { maxError: 0.05 });
  const expected = [undefined, 'uncertain', 'unfamiliar'].map((wanted) => all.find(({ reason }) => reason === wanted));
  const texts = expected.map(({ text }) => text);
  const ask = (path, more = {}) => post(`${server.url}/${path}`, { texts, ...more });
  expect([server.model.maxError, (await ask('predict')).predictions]).toEqual([0.05, expected]);
  expect((await ask('explain')).explanations.map(({ label, reason }) => [label, reason])).toEqual(
    expected.map(({ label, reason }) => [label, reason]),
  );
  expect((await ask('predict', { maxError: 0.4 })).predictions).toEqual(
    await route(checkpoint, texts, { maxError: 0.4 }),
  );
  expect(await ask('predict', { maxError: 0.001 })).toMatchObject({
    status: 400,
    error: expect.stringContaining('needs about'),
  });
  expect((await ask('predict', { maxError: 5 })).status).toBe(400);
  const labelled = await fetch(`${server.url}/label?type=txt`, { method: 'POST', body: `${PLAIN}\n${STRANGER}\n` });
  expect(String(Buffer.from(jsonLines(await labelled.text()).at(-1).file, 'base64'))).toContain(',unfamiliar,');

  const { hash } = server.model;
  rmSync(checkpoint, { recursive: true });
  await train({ data: asRows(OWN.slice(0, 60)), out: join(folder, 'run'), set: ['model.type=svm'] });
  expect(await refusal(server.reload())).toContain('Cannot promise');
  expect(server.model.hash).toBe(hash);
});

describe('a model for few labels', () => {
  const set = [`encoder.model=${TINY_BERT.model}`, 'device=cpu', 'threads=1'];

  test('is routed by cross-validation, and with no labels only watches for drift', async () => {
    const folder = useCache();
    const { checkpoint } = await train({ data: asRows(ALL.slice(0, 90)), out: join(folder, 'few'), set });
    const { routed } = await evaluate({ checkpoint, maxError: 0.4 });
    expect(routed).toMatchObject({ isCrossValidated: true, unfamiliar: 2 });
    expect(routed.answered).toBeGreaterThan(45);
    expect(await refusal(evaluate({ checkpoint, maxError: 0.01 }))).toContain('90 cross-validated rows');

    const [data, reporter] = [join(folder, 'texts.txt'), recordingReporter()];
    writeFileSync(
      data,
      ALL.slice(0, 60)
        .map(([text]) => text)
        .join('\n'),
    );
    const none = await train({
      out: join(folder, 'none'),
      set: [...set, `data.unlabelled=${data}`, 'data.classes=[体育,财经,教育]'],
    });
    expect(await refusal(route(none.checkpoint, [PLAIN], { maxError: 0.05 }))).toContain('no labelled rows');
    for await (const _ of predictFile({ checkpoint: none.checkpoint, data, reporter }));
    expect(reporter.infos.join()).toContain('Unfamiliar texts');
  });

  test('in format 2 routes as it did', async () => {
    const expected = jsonLines(readFileSync(fixture('format-2', 'prompt.jsonl'), 'utf8'));
    const answers = await route(
      fixture('format-2', 'prompt'),
      expected.map(({ text }) => text),
      { maxError: 0.1 },
      { set },
    );
    expect(new Set(expected.map(({ reason }) => reason)).size).toBe(3);
    for (const [at, { label, reason, confidence, unfamiliarity }] of expected.entries()) {
      expect(answers[at]).toMatchObject({
        label,
        reason,
        confidence: expect.closeTo(confidence, 3),
        unfamiliarity: expect.closeTo(unfamiliarity, 2),
      });
    }
  });
});
