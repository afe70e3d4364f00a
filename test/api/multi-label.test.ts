import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { predictTable } from '../../src/api/predict.js';
import { formatCheck } from '../../src/cli/check.js';
import { formatExplanation } from '../../src/cli/explanations.js';
import { writePredictions } from '../../src/cli/prediction-file.js';
import { formatPrediction } from '../../src/cli/predictions.js';
import { formatResult } from '../../src/cli/results.js';
import { formatScores } from '../../src/cli/scores.js';
import { loadDataset } from '../../src/data/dataset.js';
import { dataSettings } from '../../src/data/settings.js';
import {
  checkData,
  distill,
  evaluate,
  experiment,
  explain,
  exportModel,
  loadClassifier,
  report,
  serve,
  train,
} from '../../src/index.js';
import { openSavedModel } from '../../src/runs/saved-model.js';
import { silentReporter } from '../../src/support/reporter.js';
import { fixture, scratchFolder } from '../support/helpers.js';
import {
  headlines,
  jsonLines,
  LEARNED,
  logOf,
  outcomeOf,
  predictWith,
  refusal,
  smallProject,
  stoppingAt,
  TINY_BERT,
  useCache,
  writeRows,
} from '../support/runs.js';
import { runJobsHere } from '../support/trials.js';

const STORED = fixture('format-1', 'multi-label');
const BOTH = '足球冠军股票银行';

/** Every other text is two headlines, with the labels of both. */
function joined(count) {
  const rows = headlines(2 * count + 1, 3);
  return rows.slice(0, count).map(([text, label], at) => {
    const [other, otherLabel] = rows[count + at + (at % 4 === 1 ? 1 : -1)];
    return at % 2 ? [text + other, `${label}|${otherLabel}`] : [text, label];
  });
}

function project({ rows = joined(90), ...settings } = {}) {
  const model = { type: 'textcnn', filters: 8, dropout: 0.1 };
  const made = smallProject({ rows, encoder: LEARNED, model, ...settings });
  return { ...made, train: (options = {}) => made.train({ set: { 'data.labelSeparator': '|' }, ...options }) };
}

it('a blended network learns, keeps its thresholds, resumes exactly, and grows a label', async () => {
  const run = project({ training: { blend: 'svm', labelSmoothing: 0.05, classBalance: 0.5, batchSize: 16 } });
  const whole = await run.train();
  expect(whole.test.microF1).toBeGreaterThan(0.9);
  const log = logOf(run.out);
  expect(log.at(-1).unblended.microF1).toBeGreaterThan(0.85);
  expect(whole.dev.microF1).toBe(Math.max(...log.map(({ dev }) => dev.microF1)));
  expect(await evaluate({ checkpoint: run.out, split: 'dev' })).toEqual(whole.dev);

  const out = join(run.folder, 'broken');
  await expect(run.train({ out, ...stoppingAt(7) })).rejects.toThrow('Stopped and saved');
  expect(outcomeOf(await run.train({ out, resume: true }))).toEqual(outcomeOf(whole));

  const data = writeRows(join(run.folder, 'more.tsv'), [...headlines(30), ['明天下雨', '天气']]);
  const grown = await train({ from: run.out, data, out: join(run.folder, 'grown'), set: { 'training.epochs': 1 } });
  expect(Object.keys(grown.dev.thresholds)).toEqual(['体育', '教育', '财经', '天气']);
});

it.each([
  ['a fine-tuned BERT', { encoder: { ...TINY_BERT, trainLayers: 1, frozenEpochs: 0 }, model: { type: 'linear' } }],
  ['capsules', { model: { type: 'capsule', filters: 8, capsules: 2, capsuleWidth: 4, routings: 1, dropout: 0 } }],
])('%s can say that a label does not apply', async (_, settings) => {
  const rows = joined(90).map(([text, label]) => [text.slice(0, 4) + text.slice(-4), label]);
  const run = project({
    rows,
    weighting: { type: 'none' },
    training: { epochs: 5, batchSize: 40, learningRate: 0.05 },
    ...settings,
  });
  const { sample } = await run.train();
  const log = logOf(run.out);
  expect(log.at(-1).trainLoss).toBeLessThan(log[0].trainLoss);
  expect(Math.min(...Object.values(sample.probabilities))).toBeLessThan(0.45);
});

it('an SVM treats two labels as independent, and reads another file with its separator', async () => {
  const rows = joined(120).map(([text, label]) => [text, label.replace('教育', '')]);
  const run = project({ rows, model: { type: 'svm' } });
  await run.train();
  const predictions = await predictWith(run.out, [BOTH, '学校老师考试']);
  expect(predictions.map(({ labels }) => labels.toSorted())).toEqual([['体育', '财经'], []]);
  expect(predictions[1].label).toBeNull();
  const scores = await evaluate({ checkpoint: run.out, data: run.data });
  expect([scores.allRows.rows, scores.allRows.microF1 > 0.95]).toEqual([120, true]);
  expect(formatScores(scores, 100)).toMatch(/micro-F1.*all labels right.*threshold %.*micro mean/s);

  const [page, , csv] = (await report({ folder: run.out })).files.map((file) => readFileSync(file, 'utf8'));
  expect([page.includes('Test micro-F1'), page.includes('Confusion matrix'), /^"?micro"?,/m.test(csv)]).toEqual([
    true,
    false,
    true,
  ]);
});

it('a multi-label checkpoint in format 1 predicts as it did', async () => {
  const expected = jsonLines(readFileSync(`${STORED}.jsonl`, 'utf8'));
  const classifier = await loadClassifier(STORED);
  onTestFinished(classifier.dispose);
  expect(classifier.thresholds).toEqual([0.5, 0.5, 0.447].map((threshold) => expect.closeTo(threshold, 3)));
  const near = ({ probabilities, ...rest }) => ({
    ...rest,
    probabilities: Object.fromEntries(Object.entries(probabilities).map(([label, p]) => [label, expect.closeTo(p, 5)])),
  });
  expect(await classifier.predict(expected.map(({ text }) => text))).toEqual(expected.map(near));
});

it('files, explanations and the server give all the labels', async () => {
  const folder = scratchFolder();
  const data = writeRows(join(folder, 'in.tsv'), [[BOTH, '旧']], ['text', 'labels']);
  const written = async (name) => {
    await writePredictions(join(folder, name), await predictTable({ checkpoint: STORED, data }));
    return readFileSync(join(folder, name), 'utf8');
  };
  const { input_labels, ...prediction } = JSON.parse(await written('out.jsonl'));
  const [first, second] = prediction.labels;
  expect([input_labels, prediction.label, prediction.labels.toSorted()]).toEqual(['旧', first, ['体育', '财经']]);
  expect(await written('out.csv')).toContain(`旧,${first}|${second},${prediction.probabilities[second].toFixed(6)}`);
  expect(formatPrediction(prediction).split('\t')).toEqual([
    `${first}|${second}`,
    expect.stringMatching(/%\|.*%/),
    BOTH,
  ]);
  expect(formatPrediction(prediction, 3)).toMatch(/^..\t\S+\t..\t\S+\t\(教育\?\)\t/);

  const [explanation] = await explain({ checkpoint: STORED, texts: ['足球冠军比赛股票'], label: '财经' });
  const strongest = explanation.words.toSorted((a, b) => b.contribution - a.contribution)[0];
  expect(strongest.word).toBe('股票');
  expect(formatExplanation(explanation, 1)).toMatch(/^Labels that apply: 体育.*\n财经 /);

  const server = await serve({ checkpoint: STORED, port: 0 });
  onTestFinished(server.close);
  const post = async (body) => {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    return (await (await fetch(`${server.url}/predict`, request)).json()).predictions;
  };
  expect(await post({ texts: [BOTH] })).toEqual([prediction]);
  expect((await post({ texts: [BOTH], threshold: prediction.probabilities[first] }))[0].labels).toEqual([first]);
});

it('data check counts each label, and finds a forgotten one', async () => {
  const rows = joined(90);
  rows[1][1] = '财经';
  const count = (label) => rows.filter(([, cell]) => cell.includes(label)).length;
  const data = writeRows(join(scratchFolder(), 'data.tsv'), rows);
  const check = await checkData({ data, set: ['data.labelSeparator=|'] });
  expect(check).toMatchObject({ isMultiLabel: true, errors: [], labels: { 体育: count('体育'), 财经: count('财经') } });
  expect(check.majority.share).toBeCloseTo((2 * 45) / (90 + 134));
  expect(check.wrongLabels.suspects[0]).toMatchObject({ text: rows[1][0], predicted: '教育|财经' });
  expect(formatCheck(check)).toContain('a row has 1.49 labels');
  expect((await checkData({ data })).errors).toEqual([expect.stringContaining('data.labelSeparator=|')]);
});

it('a model that gives one label a text is not scored on rows with several', async () => {
  const options = { checkpoint: fixture('format-1', 'svm'), data: project().data, set: ['data.labelSeparator=|'] };
  expect(await refusal(evaluate(options))).toMatch(/:3: 45 of 90 rows have several labels/);
});

it('a student learns sigmoids from a teacher, fits its own thresholds, and exports', async () => {
  useCache();
  const run = project({ model: { type: 'svm' } });
  await run.train();
  const [out, model] = ['student', 'model'].map((name) => join(run.folder, name));
  const { student } = await distill({ checkpoint: run.out, out, set: ['model.epochs=20'] });
  expect(student.test.microF1).toBeGreaterThan(0.9);
  expect(await evaluate({ checkpoint: out })).toEqual(student.test);
  // The log is from before the shift went into the bias.
  const { loss, microF1 } = logOf(out).at(-1).dev;
  const classifier = await (await openSavedModel(out, { reporter: silentReporter })).load();
  const { dev } = await loadDataset(dataSettings.parse({ path: run.data, labelSeparator: '|' }), silentReporter);
  const probabilities = await classifier.probabilities(dev.map(({ text }) => text));
  const targets = classifier.task.targets(dev);
  expect([loss, microF1]).toEqual([
    expect.closeTo(classifier.task.logLoss(probabilities, targets), 5),
    student.dev.microF1,
  ]);
  expect(classifier.task.state.thresholds).toEqual(classifier.task.tuned(probabilities, targets).thresholds);

  expect((await exportModel({ checkpoint: out, out: model })).onnx.difference).toBeLessThan(1e-5);
  expect((await predictWith(model, [BOTH]))[0].labels.toSorted()).toEqual(['体育', '财经']);
});

it('an experiment leads with micro-F1, and scores what evaluate does', async () => {
  runJobsHere();
  const rows = joined(120).map(([text, label], at) => [text, at % 7 === 0 ? '教育|体育' : label]);
  const { folder } = project({ rows, model: { type: 'svm' } });
  const [config, out] = [join(folder, 'study.yaml'), join(folder, 'study')];
  writeFileSync(config, 'base: small.yaml\nbaseline: svm\nvariants: { svm: {}, student: { model.type: student } }\n');
  const result = await experiment({ config, out, set: ['data.labelSeparator=|', 'data.testShare=0.3'] });
  const [svm, student] = result.results;
  for (const variant of result.results) {
    const scores = await evaluate({ checkpoint: variant.checkpoints[0] });
    for (const key of ['accuracy', 'microF1', 'macroF1']) expect(variant[key].mean).toBeCloseTo(scores[key], 12);
    expect(scores.accuracy).toBeLessThan(scores.microF1);
  }
  expect([result.metric, student.versusBaseline.test]).toEqual(['microF1', 'permutation']);
  expect(student.versusBaseline.mean).toBeCloseTo(student.microF1.mean - svm.microF1.mean, 12);
  expect(formatResult(result)).toMatch(/Test micro-F1.*All labels right/);
  expect(readFileSync(join(out, 'results.csv'), 'utf8')).toContain(`${svm.microF1.mean},`);
  expect(readFileSync(join(out, 'report.html'), 'utf8')).not.toMatch(/NaN|undefined/);
});
