import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { chooseRows, marginOf } from '../../src/api/suggest/choose.js';
import { samplePool } from '../../src/api/suggest/pool.js';
import { suggestRows } from '../../src/api/suggest/suggest.js';
import { KnownTexts } from '../../src/data/known-texts.js';
import { openOutput } from '../../src/data/output/file.js';
import { readCells } from '../../src/data/table.js';
import { evaluate, train } from '../../src/index.js';
import { loadRunConfig } from '../../src/runs/config.js';
import { newRunData, peekAtRecord } from '../../src/runs/data.js';
import { taskOf } from '../../src/tasks/registry.js';
import { recordingReporter, scratchFolder } from '../support/helpers.js';
import { runCli } from '../support/processes.js';
import { headlines, LEARNED, MLP, refusal, TINY_BERT, useCache, workOf, writeRows } from '../support/runs.js';

const ALL = headlines(150, 6);
const [OLD, NEW] = [ALL.slice(0, 60), ALL.slice(60)];
const SVM = { model: { type: 'svm' } };
const NETWORK = { engine: 'eager', encoder: LEARNED, model: MLP, training: { epochs: 1, batchSize: 64 } };
const quiet = recordingReporter();

async function project({ header = ['text', 'label'], rows = OLD, name = 'old.tsv', ...options } = {}) {
  const folder = scratchFolder();
  useCache();
  const at = (file) => join(folder, file);
  if (name.endsWith('.jsonl')) writeFileSync(at(name), rows.map((row) => JSON.stringify(row)).join('\n'));
  else writeFileSync(at(name), [...(header ? [header] : []), ...rows].map((row) => row.join('\t')).join('\n'));
  const { checkpoint } = await train({ config: SVM, data: at(name), out: at('old'), ...options });
  return {
    at,
    checkpoint,
    suggest: (data, more = {}) => suggestRows({ checkpoint, data, rows: 6, out: at('sheet.csv'), ...more }),
    /** The rows that `train --from` would have. */
    read: async (data) => newRunData((await loadRunConfig({ from: checkpoint, data })).config, quiet),
  };
}

/** Fills in the last column, saves the sheet, and gives its header. */
async function fill(sheet, labels) {
  const { names, rows } = await readCells(sheet, {}, quiet);
  const write = await openOutput(sheet, { command: 'test', sheet: 'Sheet1', inputs: [], force: true });
  await write([names, ...rows.map(({ cells }, row) => [...cells.slice(0, names.length - 1), labels[row]])]);
  return names;
}

const addedTo = ({ train }) =>
  Object.fromEntries(train.filter((row) => row.isSuggested).map((row) => [row.text, row.label]));

describe('the sheet comes back', () => {
  const two = (text) => [text.slice(0, 6), text.slice(6)];
  const other = (label) => (label === '体育' ? '财经' : '体育');
  const cases = {
    'the same columns, with stale labels': {
      training: { header: ['客户原话', '归属部门'], set: ['data.text=客户原话', 'data.label=归属部门'] },
      pool: [['编号', '客户原话', '归属部门'], ([text], at) => [at, text, '教育']],
      names: ['编号', '客户原话', 'input_归属部门', 'model_guess', 'guess_probability', '归属部门'],
    },
    'other columns': {
      training: { header: ['内容', '类别'] },
      pool: [['标题', '渠道', '类别'], ([text], at) => [text, at % 2 ? '电话' : '网页', '']],
      names: ['标题', '渠道', 'text', 'model_guess', 'guess_probability', '类别'],
    },
    'no header in training': {
      training: { header: null, rows: OLD.map(([text, label], at) => [at, label, text]) },
      pool: [['text'], ([text]) => [text]],
      names: ['text', 'model_guess', 'guess_probability', 'label'],
    },
    'joined columns': {
      training: {
        header: ['a', 'b', 'label'],
        rows: OLD.map(([text, label]) => [...two(text), label]),
        set: ['data.text=[a,b]'],
      },
      pool: [['b', 'a'], ([text]) => two(text).reverse()],
      names: ['b', 'a', 'model_guess', 'guess_probability', 'label'],
    },
    pairs: {
      training: {
        header: ['sentence1', 'sentence2', 'label'],
        rows: OLD.map(([text, label]) => [...two(text), label]),
      },
      pool: [['text_a', 'text_b'], ([text]) => two(text)],
      names: ['text_a', 'text_b', 'text', 'text_pair', 'model_guess', 'guess_probability', 'label'],
    },
    'a column for each level': {
      training: { header: ['内容', '一级分类', '二级分类'], rows: OLD.map(([text, label]) => [text, '新闻', label]) },
      pool: [['内容', '一级分类', '二级分类'], ([text]) => [text, '', '']],
      names: ['内容', 'model_guess', 'guess_probability', 'label'],
      typed: ['新闻 ## 体育', '', '新闻##财经'],
      read: ['新闻##体育', undefined, '新闻##财经'],
    },
    ...Object.fromEntries(
      Object.entries({
        'a separator': {
          rows: OLD.map(([text, label], at) => [text, at % 4 ? label : `${label} ${other(label)}`]),
          set: { 'data.labelSeparator': ' ' },
        },
        lists: {
          name: 'old.jsonl',
          rows: OLD.map(([text, label], at) => ({ text, label: at % 4 ? [label] : [label, other(label)] })),
        },
        flags: {
          header: ['text', '体育', '财经'],
          rows: OLD.map(([text, label]) => [text, Number(label !== '财经'), Number(label !== '体育')]),
          set: ['data.label=[体育,财经]'],
        },
      }).map(([name, training]) => [
        `several labels, from ${name}`,
        {
          training,
          pool: [['text'], ([text]) => [text]],
          names: ['text', 'model_guesses', 'guess_probability', 'label'],
          typed: ['财经|体育', '', '（none）', '体育，财经', '体育'],
          read: ['体育|财经', undefined, '', '体育|财经', '体育'],
        },
      ]),
    ),
  };

  test.for(Object.keys(cases).map((name, at) => [name, ['csv', 'xlsx', 'tsv'][at % 3]]))(
    '%s, in %s',
    async ([name, format]) => {
      const {
        training,
        pool,
        names,
        typed = ['财经', '', '体育', '体育'],
        read = typed.map((one) => one || undefined),
      } = cases[name];
      const { at, suggest, checkpoint, read: readBack } = await project(training);
      const sheet = at(`sheet.${format}`);
      const { suggestions } = await suggest(writeRows(at('pool.tsv'), NEW.map(pool[1]), pool[0]), { out: sheet });
      expect(await refusal(readBack(sheet))).toContain(`column "${names.at(-1)}" is empty`);

      expect(await fill(sheet, typed)).toEqual(names);
      const { dataset, origin, oldTest } = await readBack(sheet);
      const inner = suggestions.map(({ text, pair }) => (pair ? `${text}\ufdd0${pair}` : text));
      expect(inner.map((text) => addedTo(dataset)[text])).toEqual(inner.map((_, row) => read[row]));
      // The test rows are still the old ones, and the model still reads files like its first.
      expect([dataset.test, origin.columns]).toEqual([oldTest, (await peekAtRecord(checkpoint)).columns]);
    },
  );

  test('a text that looks like a formula stays text, and is learnt as it was', async () => {
    const { at, suggest, read } = await project();
    const texts = ['=SUM(足球)', '@老师 考试', '-_-股票'];
    await suggest(
      writeRows(
        at('pool.tsv'),
        texts.map((text) => [text]),
        ['text'],
      ),
    );
    for (const text of texts) expect(readFileSync(at('sheet.csv'), 'utf8')).toContain(`\n'${text},`);
    await fill(at('sheet.csv'), ['体育', '体育', '体育']);
    expect(Object.keys(addedTo((await read(at('sheet.csv'))).dataset)).sort()).toEqual(texts.sort());
  });

  test('without its column of labels, the guess is not taken in its place', async () => {
    const { at, checkpoint } = await project();
    const sheet = writeRows(at('cut.tsv'), NEW, ['Text', 'Model Guess']);
    for (const options of [{ from: checkpoint }, { config: SVM }]) {
      expect(await refusal(train({ ...options, data: sheet, out: at('new') }))).toContain("only a model's guesses");
    }
  });

  test('from no labels at all, with the pool in the cache for the next round', async () => {
    const tiny = [`encoder.model=${TINY_BERT.model}`, 'device=cpu', 'threads=1'];
    const pool = writeRows(
      join(scratchFolder(), 'pool.tsv'),
      NEW.map(([text]) => [text]),
      ['内容'],
    );
    const { at, suggest, checkpoint } = await project({
      config: undefined,
      data: undefined,
      set: [...tiny, 'data.classes=[体育,财经,教育]', `data.unlabelled=${pool}`],
    });
    const { suggestions } = await suggest(pool, { rows: 9 });
    await fill(
      at('sheet.csv'),
      suggestions.map(({ row }) => NEW[row - 1][1]),
    );
    const told = recordingReporter();
    const learnt = await train({ from: checkpoint, data: at('sheet.csv'), out: at('new'), set: tiny, reporter: told });
    expect(learnt.rows).toEqual({ train: 9, dev: 0, test: 0 });
    expect(told.warnings.join()).toContain('9 of the 9 rows that score this run were chosen');

    const reporter = recordingReporter();
    const next = await suggest(pool, { checkpoint: at('new'), out: undefined, rows: 20, reporter });
    expect([workOf(reporter, 'Encoding'), next.suggestions.length]).toEqual([0, 20]);
    expect(next.suggestions.filter(({ row }) => suggestions.some((one) => one.row === row))).toEqual([]);
    expect(
      (await evaluate({ checkpoint: at('new'), data: writeRows(at('fresh.tsv'), OLD, ['内容', '类别']) })).rows,
    ).toBe(60);
  });
});

describe('choosing', () => {
  test("no row copies another, or one of the model's training, dev or test rows", async () => {
    const { at, suggest } = await project();
    const [kept, retyped] = [NEW.slice(0, 5).map(([text]) => text), (text) => `${text.slice(0, -1)}呀`];
    const copies = [...OLD.map(([text]) => text), ...kept].flatMap((text) => [
      `${text}！`,
      `${text}，谢谢`,
      retyped(text),
    ]);
    const reporter = recordingReporter();
    const pool = writeRows(
      at('pool.tsv'),
      [...copies, ''].map((text) => [text]),
      ['text'],
    );
    const { suggestions, training } = await suggest(pool, { rows: 50, reporter });
    expect(training).toBe('from');
    expect(suggestions.map(({ text }) => text.slice(0, 11)).sort()).toEqual(
      kept.map((text) => text.slice(0, 11)).sort(),
    );
    expect(reporter.warnings.join()).toContain('has only 5 texts');
    expect(await refusal(suggest(at('old.tsv')))).toContain('no text that is new');
  });

  test('the margin is between the first two classes, or to the nearest threshold', () => {
    const [labels, row] = [['a', 'b', 'c'], Float32Array.of(0.25, 0.625, 0.125)];
    expect(marginOf(taskOf({ labels }), row)).toBe(0.375);
    expect(marginOf(taskOf({ labels, thresholds: [0.9, 0.9, 0.125] }), row)).toBe(0);
  });

  test('small margins come first, but not all from one template or one cluster', async () => {
    const ofTemplate = Array.from({ length: 20 }, (_, at) => `订单${1000 + at}还没有发货`);
    const rows = [...ofTemplate, ...NEW.map(([text]) => text)].map((text, margin) => ({ text, margin }));
    const marginsOf = async (...given) => (await chooseRows(...given)).map(({ margin }) => margin);
    expect(await marginsOf(rows, 3)).toEqual([0, 20, 21]);
    expect(await marginsOf(rows.slice(0, 21), 3)).toEqual([0, 1, 20]);
    const inTwoClusters = async (texts) => texts.map((_, at) => Float32Array.of(at < 3 ? 1 : -1, at / 100));
    expect(await marginsOf(rows, 2, inTwoClusters)).toEqual([0, 22]);
    const many = headlines(400, 5).map(([text], margin) => ({ text, margin }));
    expect(new Set(await marginsOf(many, 101, inTwoClusters)).size).toBe(101);
  });

  test('a sample does not depend on the order of the file, and changes only by the rows that were labelled', async () => {
    const texts = ALL.map(([text]) => text);
    const sample = async (own, known = KnownTexts.none) => {
      const { candidates, isSample } = await samplePool({ batches: () => [own.map((text) => ({ text }))] }, known, 20);
      return [isSample, ...candidates.map(({ text }) => text)];
    };
    const first = await sample(texts);
    expect([first[0], first.length, await sample(texts.toReversed())]).toEqual([true, 21, first]);
    expect((await sample(texts, KnownTexts.of(first.slice(1, 6)))).slice(1, 16)).toEqual(first.slice(6));
    expect((await sample(texts.slice(0, 20)))[0]).toBe(false);
  });
});

test('the command writes the sheet, and replaces no labels', async () => {
  const { at, checkpoint, suggest } = await project({ config: NETWORK });
  const pool = writeRows(
    at('pool.tsv'),
    NEW.map(([text]) => [text]),
    ['text'],
  );
  const { code, stdout } = await runCli([
    'data',
    'suggest',
    pool,
    '--checkpoint',
    checkpoint,
    '--rows',
    '4',
    '--output',
    at('sheet.csv'),
  ]);
  expect([code, stdout]).toEqual([0, expect.stringContaining(`train --from ${checkpoint} --data ${at('sheet.csv')}`)]);
  await suggest(pool, { rows: 30 });
  await fill(at('sheet.csv'), Array(29).fill('体育'));
  const { rows } = await train({ from: checkpoint, data: at('sheet.csv'), out: at('new') });
  expect(rows).toEqual({ train: 48 + 29, dev: 6, test: 6 });
  expect(await refusal(suggest(pool))).toContain('has changed since');
  expect(await refusal(suggest(pool, { checkpoint: at('new'), force: true }))).toContain("the model's own data file");
  expect(await refusal(suggest(pool, { out: pool, force: true }))).toContain('the input file');
  expect(await refusal(suggest(pool, { out: at('sheet.txt') }))).toContain('end the name with');
  expect(await refusal(suggest(pool, { rows: 5001 }))).toContain('from 1 to 5,000');
  expect((await suggest(pool, { force: true })).suggestions).toHaveLength(6);
});
