import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checkCounts, commonNgrams } from '../../src/classifiers/student/learn.js';
import { soften } from '../../src/classifiers/student/lessons.js';
import { StudentNetwork } from '../../src/classifiers/student/network.js';
import { OUTPUTS } from '../../src/classifiers/student/outputs.js';
import { wordsToAsk } from '../../src/classifiers/student/words.js';
import { mapValues } from '../../src/support/arrays.js';
import { taskOfType } from '../../src/tasks/registry.js';
import { fixture, recordingReporter } from '../support/helpers.js';

const near = (values) => values.map((value) => expect.closeTo(value, 5));

function sparse(rows) {
  const [starts, columns, values] = [[0], [], []];
  for (const row of rows) {
    for (const [column, value] of row.entries()) if (value !== 0) values[columns.push(column) - 1] = value;
    starts.push(columns.length);
  }
  return { starts, columns: Int32Array.from(columns), values: Float32Array.from(values) };
}

test.each(['single-label', 'multi-label'])(
  "steps on a %s teacher give PyTorch's losses, weights and logits",
  (type) => {
    const task = taskOfType(type, ['a', 'b', 'c']);
    const file = JSON.parse(readFileSync(fixture('student.golden.json'), 'utf8'));
    const golden = { ...file, ...file[task.activation] };
    const weights = mapValues(golden.before, ({ shape, data }) => ({ shape, data: Float32Array.from(data) }));
    const network = new StudentNetwork(weights, OUTPUTS[task.activation]);
    const losses = golden.rows.map((row, step) => {
      const { columns, values } = sparse([row]);
      return network.step(
        columns,
        values,
        columns.length,
        soften(task, Float32Array.from(golden.teacher[step])),
        golden.rates[step],
      );
    });
    expect(losses).toEqual(near(golden.losses));
    expect(mapValues(weights, ({ data }) => [...data])).toEqual(mapValues(golden.after, ({ data }) => near(data)));
    expect(network.logitsOf(sparse(golden.rows)).map((row) => [...row])).toEqual(golden.logits.map(near));
  },
);

test('rare n-grams are dropped, and only the commonest 500,000 are kept', () => {
  const reporter = recordingReporter();
  expect([...commonNgrams(['a', 'b', 'c'], Int32Array.of(0, 2, 1, 2, 0), 2, reporter)]).toEqual(['a', 'c']);
  expect(() => commonNgrams(['a'], Int32Array.of(0), 2, reporter)).toThrow(/^model.minCount/);
  const many = Array.from({ length: 500_001 }, (_, index) => index);
  const kept = commonNgrams(many, Int32Array.from([...many, 500_000]), 1, reporter);
  expect([kept.size, kept.has(500_000), reporter.infos.length]).toEqual([500_000, true, 1]);
});

test('counts that would not fit in memory are refused', () => {
  checkCounts(10_000_000, 250_000_000);
  expect(() => checkCounts(10_000_001, 0)).toThrow('10,000,000 distinct');
  expect(() => checkCounts(0, 250_000_001)).toThrow('250,000,000 n-grams');
});

test('the teacher is asked about repeated words, but for those that are whole texts', async () => {
  const texts = ['银行和足球2024', '足球和股票2024', '银行的足球比赛', '股票和学校', '学校', '大学和大学'];
  const settings = { segmenter: 'jieba', text: { maxCharacters: 100 } };
  expect((await wordsToAsk(texts, ['股票'], settings)).toSorted()).toEqual(['大学', '足球', '银行']);
});
