import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadDataset, readSources } from '../../src/data/dataset.js';
import { countSharedTexts } from '../../src/data/findings.js';
import { KnownTexts } from '../../src/data/known-texts.js';
import { fieldsOf, innerTextOf, isPair, joinParts, partsOf } from '../../src/data/pairs.js';
import { dataSettings } from '../../src/data/settings.js';
import { splitRows } from '../../src/data/split.js';
import { silentReporter } from '../../src/support/reporter.js';
import { headlines, refusal } from '../support/runs.js';
import { fileWith, folderWith } from './helpers.js';

const ROWS = [
  ['怎么申请退款', '退钱的办法是什么', '同'],
  ['快递到哪里了', '发票应该怎么开', '异'],
  ['如何修改密码', '', '异'],
  ['订单可以取消吗', '不想要了能撤单吗', '同'],
];
const PAIRS = ROWS.map(([text, pair, label]) => ({ text, pair, label }));
const table = (header, separator = ',', rows = ROWS) =>
  [...(header ? [header] : []), ...rows].map((row) => `${row.join(separator)}\n`).join('');
const records = (keys) => ROWS.map((row) => Object.fromEntries(keys.map((key, at) => [key, row[at]])));
const jsonLines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');

async function read(path, settings = {}) {
  const data = dataSettings.parse({ path, ...settings });
  const [{ rows }] = await readSources(data, silentReporter, undefined, { pairing: 'allowed' });
  return rows.map(({ text, label }) => ({ ...fieldsOf(text), label }));
}

describe('the columns of a pair', () => {
  const columns = Object.fromEntries(['text_a', 'text_b', 'label'].map((key, at) => [key, ROWS.map((row) => row[at])]));
  test.each([
    ['a.csv', table(['sentence1', 'sentence2', 'label'])],
    ['a.tsv', table(['Text_A', 'TEXT_B', '是否同义'], '\t')],
    ['a.txt', `客服问句\n${table(['text', 'Text_Pair', 'label'], '|')}`],
    ['a.jsonl', jsonLines(records(['Sentence1', 'Sentence2', 'label']))],
    ['nested.jsonl', jsonLines(PAIRS.map(({ text, pair, label }) => ({ data: { text, text_pair: pair }, label })))],
    ['a.json', JSON.stringify({ version: 1, data: records(['sentence1', 'sentence2', 'label']) })],
    ['columns.json', JSON.stringify(columns)],
    ['named.csv', table(['问题', '相似问', 'label']), { pair: '相似问' }],
    ['bare.tsv', table(undefined, '\t'), { text: 1, pair: 2 }],
    ['first.csv', table(['sentence1', 'sentence2', 'label']), { text: 'sentence1' }],
  ])('are found in %s', async (name, content, settings = {}) => {
    expect(await read(fileWith(name, content), settings)).toEqual(PAIRS);
  });

  test('are found in a file for each class, if every file has them', async () => {
    const ofClass = (label) => ROWS.filter((row) => row[2] === label).map((row) => row.slice(0, 2));
    const files = { '同.csv': table(['text_a', 'text_b'], ',', ofClass('同')) };
    const rows = await read(folderWith({ ...files, '异.tsv': table(['text', 'text_pair'], '\t', ofClass('异')) }));
    expect(rows).toEqual([0, 3, 1, 2].map((at) => PAIRS[at]));
    expect(await refusal(read(folderWith({ ...files, '异.txt': '一句\n两句\n' })))).toContain('同.csv has pairs');
  });

  test.each([
    [{ pair: 'none' }, ROWS, '怎么申请退款'],
    [{ text: ['text', 'text_pair'] }, ROWS, '怎么申请退款 退钱的办法是什么'],
    [{}, ROWS.map((row) => row.with(1, '')), '怎么申请退款'],
  ])('give single texts with %j, or if the second is empty throughout', async (settings, rows, text) => {
    const [first] = await read(fileWith('a.csv', table(['text', 'text_pair', 'label'], ',', rows)), settings);
    expect(first).toEqual({ text, label: '同' });
  });

  test.each([
    ['a.csv', table(['q1', 'q2', 'label']), {}, 'and the second in data.pair'],
    ['a.csv', table(['q1', 'q2', 'label']), { text: 'q1', pair: 'q1' }, 'data.pair is the column of the first'],
    ['a.csv', table(['text', 'answer', 'label']), { pair: 'answr' }, 'did you mean "answer"'],
    ['a.txt', '__label__a 一句\n__label__b 两句\n', { pair: 2 }, 'has one text in a row, but data.pair is set'],
  ])('are asked about: %s %#', async (name, content, settings, message) => {
    expect(await refusal(read(fileWith(name, content), settings))).toContain(message);
  });

  test('are in every file of a split, or in none', async () => {
    const pairs = fileWith('pairs.csv', table(['text', 'text_pair', 'label']));
    const single = fileWith('single.csv', 'text,label\n一句,同\n两句,异\n');
    const load = (train, dev) => refusal(loadDataset(dataSettings.parse({ train, dev }), silentReporter));
    expect(await load(pairs, single)).toContain('single.csv: has one text in a row');
    expect(await load(single, pairs)).toContain('pairs.csv: holds pairs of texts');
  });
});

test("a user's text is never taken for a pair, and a pair always parts where it was joined", async () => {
  const text = fc.string({ unit: fc.constantFrom('甲', ' ', '\t', '\ufdd0', '\ufffd', '𠮷') });
  fc.assert(
    fc.property(text, text, (first, second) => {
      expect(isPair(innerTextOf(first, {}, 'it'))).toBe(false);
      const parts = partsOf(innerTextOf([first, second], {}, 'it'));
      expect(parts).toEqual([first, second].map((one) => one.replaceAll('\ufdd0', '\ufffd')));
    }),
    { seed: 1 },
  );
  const [row] = await read(fileWith('a.csv', 'text,label\n甲\ufdd0乙,a\n丙,b\n'));
  expect(row).toEqual({ text: '甲\ufffd乙', label: 'a' });
});

describe('a split of pairs', () => {
  const texts = headlines(300, 5).map(([text]) => text);
  const split = (pairs) => {
    const rows = pairs.map((pair, at) => ({ text: joinParts(pair), label: 'ab'[at % 2] }));
    const splits = splitRows(rows, 0, { dev: 0.1, test: 0.1 });
    expect(splits.test.length / rows.length).toBeGreaterThan(0.05);
    expect(splits.test.length / rows.length).toBeLessThan(0.15);
    return splits;
  };

  test('keeps the pairs of a first text on one side', () => {
    const pairs = texts.slice(0, 100).flatMap((text, at) => [100, 101].map((next) => [text, texts[at + next]]));
    expect(countSharedTexts(split(pairs)).first).toBe(0);
  });

  test('goes by the second text where the first is one of a few', () => {
    const splits = split(texts.flatMap((text) => ['价格', '服务', '环境'].map((aspect) => [aspect, text])));
    expect(countSharedTexts(splits)).toEqual({ first: splits.dev.length + splits.test.length, second: 0 });
  });

  test('keeps a pair with its mirror image', () => {
    const pairs = texts.slice(0, 150).map((text, at) => [text, texts[at + 150]]);
    const { train, test } = split(pairs.flatMap((pair) => [pair, pair.toReversed()]));
    expect(KnownTexts.of(train.map(({ text }) => text)).sift(test).isNew).not.toContain(false);
  });
});

const [TITLE, KEYWORDS] = ['水运工程施工项目全过程管理的有效性探索', '项目管理，全过程管理，水运工程'];
test.each([
  [[`${TITLE}。`, '项目管理 全过程管理 水运工程'], 'trained'],
  [[`转载：${TITLE}`, KEYWORDS], 'nearCopies'],
  [[KEYWORDS, TITLE], 'nearCopies'],
  [[TITLE, '水库'], undefined],
  [[TITLE, `${KEYWORDS}，水稻`], undefined],
  [['长江河口空间元数据研究', KEYWORDS], undefined],
  [[TITLE + KEYWORDS[0], KEYWORDS.slice(1)], undefined],
])('a model trained on one pair takes %j for %s', (pair, reason) => {
  const stored = JSON.stringify(KnownTexts.of([joinParts([TITLE, KEYWORDS])]));
  expect(KnownTexts.fromJSON(JSON.parse(stored)).match(joinParts(pair))).toBe(reason);
});
