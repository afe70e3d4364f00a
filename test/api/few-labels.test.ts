import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { readRunReport } from '../../src/api/run-report.js';
import { readClasses } from '../../src/data/classes.js';
import { FEW_ROWS } from '../../src/data/few-labels.js';
import { distill, evaluate, explain, train } from '../../src/index.js';
import { loadRunConfig } from '../../src/runs/config.js';
import { randomStream, shuffled } from '../../src/support/random.js';
import { exported, readJsonIn } from '../export/support.js';
import { recordingReporter, scratchFolder } from '../support/helpers.js';
import { runCli } from '../support/processes.js';
import { headlines, predictWith, refusal, TINY_BERT, useCache, writeRows } from '../support/runs.js';

const TINY = [`encoder.model=${TINY_BERT.model}`, 'device=cpu', 'threads=1'];
const ALL = headlines(FEW_ROWS + 200, 6);
const asRows = (rows) => rows.map(([text, label]) => ({ text, label }));

function project(rows = ALL.slice(0, 24), header = undefined) {
  const folder = scratchFolder();
  useCache();
  const at = (name) => join(folder, name);
  const data = rows.length > 0 ? writeRows(at('few.tsv'), rows, header) : undefined;
  const texts = at('texts.txt');
  writeFileSync(
    texts,
    ALL.slice(100, 190)
      .map(([text]) => `${text}\n`)
      .join(''),
  );
  async function run({ set = [], out = 'run', ...options } = {}) {
    const reporter = recordingReporter();
    return { ...(await train({ data, out: at(out), set: [...TINY, ...set], reporter, ...options })), reporter };
  }
  return { at, data, texts, run };
}

const typeOf = async (run) => (await loadRunConfig({ resumed: run })).config.model.type;

describe('with few labels', () => {
  test('every row is trained on, and the cross-validated score is the same wherever it is shown', async () => {
    const { run, data } = project();
    const { checkpoint, rows, dev, test: scores } = await run();
    expect([await typeOf(checkpoint), rows]).toEqual(['prompt', { train: 24, dev: 0, test: 0 }]);
    expect(scores).toMatchObject({ rows: 24, isCrossValidated: true });
    expect([dev, await evaluate({ checkpoint })]).toEqual([scores, scores]);
    expect((await readRunReport(checkpoint, recordingReporter())).outcome.scores).toEqual(scores);
    expect((await run({ resume: true })).test).toEqual(scores);
    expect(await refusal(evaluate({ checkpoint, data }))).toContain('training has seen every one');
    const fresh = await evaluate({ checkpoint, data: asRows(ALL.slice(200, 500)) });
    expect(fresh.accuracy).toBeGreaterThan(0.6);

    writeRows(data, ALL.slice(0, 23));
    expect(await refusal(evaluate({ checkpoint }))).toContain('rows have changed');
  });

  test('labels that mean nothing score as chance does, though each text has a copy', async () => {
    const labels = shuffled(ALL.slice(0, 60), randomStream(0, 'labels')).map(([, label]) => label);
    const rows = labels.flatMap((label, at) => ['', '！'].map((end) => [ALL[at][0] + end, label]));
    const { test: scores } = await project(rows).run();
    expect([scores.rows, scores.accuracy < 0.5]).toEqual([120, true]);
  });

  test("a dev or test file, a split of one's own and a network's setting are each respected", async () => {
    const { run, at, data } = project(ALL.slice(0, 60));
    const test = writeRows(at('test.tsv'), ALL.slice(60, 90));
    const fixed = await run({ data: undefined, set: [`data.train=${data}`, `data.test=${test}`] });
    expect([fixed.rows, fixed.dev.isCrossValidated, fixed.test.isCrossValidated]).toEqual([
      { train: 60, dev: 0, test: 30 },
      true,
      undefined,
    ]);
    const shared = await run({ out: 'shared', set: ['data.testShare=0.5'] });
    expect([shared.rows.test, await typeOf(shared.checkpoint)]).toEqual([30, 'prompt']);
    const network = await run({ out: 'network', set: ['training.epochs=1', `data.unlabelled=${test}`] });
    expect([network.rows.test, await typeOf(network.checkpoint)]).toEqual([6, 'acbilstm']);
    expect(network.reporter.warnings.join()).toContain('data.unlabelled is not used');
  });

  test('it exports with no path of this machine, explains, and teaches its unlabelled texts to a student', async () => {
    const { run, at, texts } = project();
    const { checkpoint } = await run({ set: [`data.unlabelled=${texts}`, 'encoder.precision=fp32'] });
    const { folder, description } = await exported(checkpoint);
    expect(description.onnx.inputs.map(({ name }) => name)).toEqual(['input_ids', 'attention_mask']);
    expect(readFileSync(join(folder, 'classifier.json'), 'utf8')).not.toContain('texts.txt');
    expect(readJsonIn(folder, 'tokenizer.json').post_processor.single.length).toBeGreaterThan(16);
    const text = ALL[500][0];
    expect(await predictWith(folder, [text])).toEqual(await predictWith(checkpoint, [text]));
    const [{ words }] = await explain({ checkpoint, texts: [`${text.repeat(12)}足球`] });
    expect([words[0].contribution !== 0, words.at(-1).contribution, words.at(-1).isCut]).toEqual([true, 0, true]);
    expect((await distill({ checkpoint, out: at('student') })).texts).toMatchObject({ train: 24, unlabelled: 90 });
  });

  test('rows that were suggested for being hard are learnt from and never scored, however many they grow to', async () => {
    const { run, at } = project(ALL.slice(0, 60));
    const sheetOf = (name, rows) =>
      writeRows(
        at(name),
        rows.map(([text, label]) => [text, '体育', label]),
        ['text', 'model_guess', 'label'],
      );
    const first = await run();
    const second = await run({ from: first.checkpoint, data: sheetOf('a.tsv', ALL.slice(60, 90)), out: 'second' });
    expect([second.rows.train, second.test.rows, second.reporter.warnings]).toEqual([90, 60, []]);
    const third = await run({
      from: second.checkpoint,
      data: sheetOf('b.tsv', ALL.slice(90, 640)),
      out: 'third',
      set: ['model.type=svm'],
    });
    expect(third.rows).toEqual({ train: 592, dev: 24, test: 24 });
    // An SVM is fitted afresh too, and keeps its split.
    const data = sheetOf('c.tsv', ALL.slice(640, 650));
    const fourth = await run({ from: third.checkpoint, data, out: 'fourth' });
    expect([fourth.rows, fourth.oldTest.before]).toEqual([{ train: 602, dev: 24, test: 24 }, third.test]);
  });

  test('one row a class gives no score, and a label that the named classes lack is pointed out', async () => {
    const { dev, test, reporter } = await project(ALL.slice(0, 5)).run({ set: ['data.classes=[体育, 财经]'] });
    expect([dev, test]).toEqual([null, null]);
    expect(reporter.warnings.join()).toMatch(/few.tsv:4: classes that data.classes lacks are added: "教育"/);
  });

  test('several labels to a text, and levels', async () => {
    const sets = ALL.slice(0, 48).map(([text, label], at) =>
      at % 2 ? [text + ALL[at + 49][0], `${label}|${ALL[at + 49][1]}`] : [text, label],
    );
    const { run, texts } = project(sets);
    const { test: scores, checkpoint } = await run({ set: ['data.labelSeparator=|'] });
    expect([scores.isCrossValidated, Object.keys(scores.thresholds).length]).toEqual([true, 3]);
    expect(await evaluate({ checkpoint })).toEqual(scores);
    const withTexts = run({ out: 'other', set: ['data.labelSeparator=|', `data.unlabelled=${texts}`] });
    expect(await refusal(withTexts)).toContain('data.unlabelled is for single-label data');

    const paths = ALL.slice(0, 24).map(([text, label]) => [text, `${label === '体育' ? '玩' : '忙'}##${label}`]);
    const { test: levels, sample } = await project(paths).run();
    expect([levels.levels.length, sample.paths[0].length]).toEqual([2, 2]);
  });
});

describe('with no labels', () => {
  test('a model says that it has no score, and --from grows it into a network', async () => {
    const { run, at, texts } = project([]);
    const set = ['data.classes=[体育, 财经, 教育]', `data.unlabelled=${texts}`, ...TINY];
    const { stdout } = await runCli(['train', '--out', at('none'), ...set.flatMap((one) => ['--set', one])]);
    expect(stdout).toContain('This model has no score');
    expect((await evaluate({ checkpoint: at('none'), data: asRows(ALL.slice(100, 130)) })).rows).toBe(30);

    const first = await run({
      from: at('none'),
      data: asRows(ALL.slice(0, 24).filter(([, label]) => label !== '教育')),
      out: 'first',
    });
    expect(first.test).toMatchObject({ rows: 16, labels: expect.arrayContaining(['教育']) });
    expect(first.reporter.infos.join()).toContain('16 labelled and 90 unlabelled');
    const corrected = [{ text: ALL[0][0], label: '教育' }, ...asRows(ALL.slice(24, 36))];
    const second = await run({ from: first.checkpoint, data: corrected, out: 'second' });
    expect([second.rows.train, second.test.perClass.教育.support]).toEqual([28, 5]);
    expect(await evaluate({ checkpoint: second.checkpoint })).toEqual(second.test);

    const grown = await run({ from: second.checkpoint, data: asRows(ALL.slice(36)), out: 'grown' });
    expect([await typeOf(grown.checkpoint), grown.test.leftOut.trained]).toEqual(['acbilstm', 0]);
    expect(grown.rows.train + grown.rows.dev + grown.rows.test).toBe(ALL.length - 8);
    expect(await evaluate({ checkpoint: grown.checkpoint })).toEqual(grown.test);
    expect(
      (await run({ from: second.checkpoint, data: asRows(ALL.slice(36)), out: 'grown', resume: true })).test,
    ).toEqual(grown.test);
  });

  test.each([
    [['data.classes=[体育, 财经]'], 'need at least 20 distinct texts'],
    [['data.classes=[101, 102]', 'TEXTS'], 'Nothing says what the classes "101", "102" mean'],
    [['data.classes=[体育，财经、教育]'], '3 classes need at least 30'],
    [['data.classes=[体育]', 'TEXTS'], 'at least 2 classes'],
    [['data.classes=体育,财经', 'TEXTS'], 'For a list of names'],
    [['TEXTS'], 'name the classes in data.classes'],
    [['data.classes=[体育, 财经]', 'TEXTS', 'model.type=svm'], 'needs labelled rows'],
  ])('%j is refused', async (set, message) => {
    const { run, texts } = project([]);
    expect(await refusal(run({ set: set.map((one) => one.replace('TEXTS', `data.unlabelled=${texts}`)) }))).toContain(
      message,
    );
  });

  const CLASSES = [
    { label: '101', description: '足球和篮球比赛' },
    { label: '102', description: '股票和基金' },
    { label: '教育', description: '' },
  ];
  test.each([
    ['a.csv', '类别,说明\r\n101,足球和篮球比赛\r\n102,股票和基金\r\n\r\n教育,\r\n', 'gb18030'],
    ['a.csv', 'label;description\n101;足球和篮球比赛\n102;股票和基金\n教育;\n', 'utf8'],
    ['a.tsv', '101\t足球和篮球比赛\n102\t股票和基金\n教育\n', 'utf16'],
    ['a.txt', '101\t足球和篮球比赛\n102\t股票和基金\n教育\n', 'utf8'],
    ['a.txt', '101：足球和篮球比赛\n102: 股票和基金\n教育\n', 'utf8'],
    ['a.csv', '类别一览,,\n序号,类别名称,说明\n1,101,足球和篮球比赛\n2,102,股票和基金\n3,教育,\n', 'utf8'],
    ['a.jsonl', CLASSES.map((one) => JSON.stringify(one)).join('\n'), 'utf8'],
    ['a.txt', '1. 101：足球和篮球比赛\n2、102 - 股票和基金\n3）教育\n', 'utf8'],
    ['a.csv', '编号,含义\n101,足球和篮球比赛\n102,股票和基金\n教育,\n', 'utf8'],
  ])('the classes of %s, %j', async (name, content, encoding) => {
    const classes = join(scratchFolder(), name);
    writeFileSync(classes, iconv.encode(content, encoding));
    expect(await readClasses({ classes }, recordingReporter())).toEqual(CLASSES);
  });
});
