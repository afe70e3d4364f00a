import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatCheck } from '../../src/cli/check.js';
import { loadConfig } from '../../src/config/load.js';
import { loadDataset } from '../../src/data/dataset.js';
import { PARTS } from '../../src/data/split.js';
import { splitByUse } from '../../src/data/split-by-use.js';
import { parseTime, readTimes } from '../../src/data/times.js';
import { checkData, evaluate, train } from '../../src/index.js';
import { recordingReporter, scratchFolder } from '../support/helpers.js';
import { headlines, LEARNED, refusal, useCache, writeRows } from '../support/runs.js';

const HEADER = ['text', 'label', '客户编号', '创建时间', '客户等级'];
const dayOf = (at) => new Date(Date.UTC(2024, 0, 1 + Math.floor(at / 3))).toISOString().slice(0, 10);
const TICKETS = headlines(300, 6).map((row, at) => [
  ...row,
  `C${100 + ((at * 7) % 50)}`,
  dayOf(at),
  `V${100 + (at % 12)}`,
]);
const fileOf = (rows = TICKETS) => writeRows(join(scratchFolder(), 'tickets.tsv'), rows, HEADER);

async function split(data, rows = TICKETS, reporter = recordingReporter()) {
  return loadDataset((await loadConfig({ config: { data: { path: fileOf(rows), ...data } } })).config.data, reporter);
}
const textsIn = (dataset) => PARTS.map((part) => dataset[part].map(({ text }) => text));
const groupsIn = (rows) => new Set(rows.map(({ group }) => group));
const timesIn = (rows) => rows.map(({ time }) => time);

describe('data.group', () => {
  test('keeps each customer on one side, near the shares, whatever the order and the spelling', async () => {
    const dataset = await split({ group: '客户编号' });
    expect(PARTS.map((part) => groupsIn(dataset[part]).size)).toEqual([40, 5, 5]);
    const untidy = TICKETS.map((row, at) => row.with(2, at % 2 ? row[2].toLowerCase() : row[2])).reverse();
    expect(textsIn(await split({ group: 3 }, untidy))).toEqual(textsIn(dataset));
    expect(textsIn(await split({ group: 3, splitSeed: 1 }))).not.toEqual(textsIn(dataset));
  });

  test('tests every row once over the folds', async () => {
    const folds = await Promise.all([1, 2, 3].map((fold) => split({ group: 3, folds: 3, fold })));
    expect(folds.flatMap(({ test }) => test.map(({ text }) => text)).sort()).toEqual(
      TICKETS.map(([text]) => text).sort(),
    );
    for (const fold of folds) expect(PARTS.reduce((sum, part) => sum + groupsIn(fold[part]).size, 0)).toBe(50);
  });

  test('is pointed out by data check until it is set', async () => {
    const data = fileOf();
    const check = await checkData({ data });
    expect(check.crossings).toEqual([{ column: '客户编号', rows: 60, share: 1 }]);
    expect(formatCheck(check)).toContain('Column "客户编号" looks like a customer');
    expect((await checkData({ data, set: ['data.group=客户编号'] })).crossings).toEqual([]);
  });

  test.each([
    ['account', 1],
    ['order_count', 0],
  ])('is pointed out under the name %s: %i', async (name, found) => {
    const data = TICKETS.map(([text, label, customer]) => ({ text, label, [name]: customer }));
    expect((await checkData({ data })).crossings).toHaveLength(found);
  });

  test('holds when a run is evaluated, and when another goes on from it', async () => {
    useCache();
    const [out, next] = ['first', 'next'].map((name) => join(scratchFolder(), name));
    const config = {
      device: 'cpu',
      encoder: LEARNED,
      model: { type: 'linear' },
      training: { epochs: 1 },
      data: { group: 3 },
    };
    const first = await train({ config, data: fileOf(TICKETS.slice(0, 200)), out });
    expect((await evaluate({ checkpoint: out })).accuracy).toBe(first.test.accuracy);
    const bare = writeRows(join(scratchFolder(), 'bare.tsv'), headlines(9));
    expect((await evaluate({ checkpoint: out, data: bare })).rows).toBe(9);
    // Every customer has 4 old rows and 2 new ones.
    const { rows } = await train({ from: out, data: fileOf(TICKETS.slice(200)), out: next });
    expect(Object.values(rows)).toEqual(Object.values(first.rows).map((count) => 1.5 * count));
  });
});

describe('data.time', () => {
  test('makes test the latest rows and dev those before, with each day in one part', async () => {
    const { train, dev, test } = await split({ time: '创建时间' }, TICKETS.toReversed());
    expect([train.length, dev.length, test.length]).toEqual([240, 30, 30]);
    expect(Math.max(...timesIn(train))).toBeLessThan(Math.min(...timesIn(dev)));
    expect(Math.max(...timesIn(dev))).toBeLessThan(Math.min(...timesIn(test)));
  });

  test('lets a fold learn only from its past', async () => {
    const reporter = recordingReporter();
    const { train, dev, test } = await split({ time: 4, folds: 4, fold: 2 }, TICKETS, reporter);
    expect([train.length, dev.length, test.length]).toEqual([108, 12, 60]);
    expect(Math.max(...timesIn([...train, ...dev]))).toBeLessThan(Math.min(...timesIn(test)));
    expect(reporter.infos.join('\n')).toContain('which it does not use: 120');
  });

  test('trains on the first row of a class that comes late', async () => {
    const reporter = recordingReporter();
    const rows = TICKETS.map((row, at) => (at > 290 ? row.with(1, '新类') : row));
    const { train, labels } = await split({ time: 4 }, rows, reporter);
    expect([labels.length, train.filter(({ label }) => label === '新类').length]).toEqual([4, 1]);
    expect(reporter.warnings.join('\n')).toContain('"新类"');
  });

  test.each([
    ...[
      '2024-03-15 14:30',
      '2024/3/15 14:30:00',
      '2024.3.15 2:30 PM',
      '2024年3月15日 下午2:30',
      '2024年3月15日14时30分',
    ],
    ...['２０２４－０３－１５　１４：３０', '20240315143000', '2024-03-15T22:30:00.000+08:00', '2024-03-15T14:30:00Z'],
    ...[
      '3/15/24 14:30',
      '15-Mar-24 14:30',
      'March 15, 2024 2:30pm',
      'Fri, 15 Mar 2024 14:30:00 GMT',
      '2024/3/15 星期五 14:30',
    ],
  ])('reads %s', (cell) => {
    expect(parseTime(cell, 'monthFirst')).toBe(Date.UTC(2024, 2, 15, 14, 30));
  });

  const column = (...cells) =>
    readTimes(
      'a.csv',
      cells.map((cell, at) => ({ line: at + 2, cells: [cell] })),
      0,
    );

  test("takes the order of day and month from the other rows, numbers as they are, and a workbook's own dates", () => {
    expect(column('03/04/2024', '13/04/2024')).toEqual([Date.UTC(2024, 3, 3), Date.UTC(2024, 3, 13)]);
    expect(column('9', '10', '1710513000')).toEqual([9, 10, 1710513000]);
    const cell = { line: 2, cells: ['3/4/24'], values: [{ number: 45385.5, format: 'd/m/yy' }] };
    expect(readTimes('a.xlsx', [cell], 0)).toEqual([Date.UTC(2024, 3, 3, 12)]);
  });

  test.each([
    [['01/01/2024', '03/04/2024'], /a.csv:3: .* in several orders/],
    [['24-03-15', '24-04-01'], /a.csv:2: .* in several orders/],
    [['2024-03-15', ''], /a.csv:3: the time is missing/],
    [['2024-03-15', '2024-02-30', '2024-03-16'], /a.csv:3: the time "2024-02-30" is no date/],
    [['2024-03-15', '2024-03-16', '45385'], /a.csv:4: /],
  ])('refuses %j', (cells, message) => {
    expect(() => column(...cells)).toThrow(message);
  });
});

test.each([
  [{ group: 'label' }, 'is the column of the texts or the labels'],
  [{ group: '客户号' }, 'did you mean "客户编号"'],
  [{ time: 4 }, 'data.time leaves no dev rows', TICKETS.map((row) => row.with(3, '2024-01-01'))],
  [{ group: 3 }, 'data.group leaves no', TICKETS.map((row) => row.with(2, row[1]))],
])('%j is refused: %s', async (data, message, rows = TICKETS) => {
  expect(await refusal(split(data, rows))).toContain(message);
});

test('any rows end in exactly one part, with their group, and every class is learnt', () => {
  const row = fc.record({
    label: fc.constantFrom('a', 'b', 'c'),
    group: fc.option(fc.nat(12).map(String), { nil: undefined }),
    time: fc.nat(9),
  });
  const cuts = fc.record({
    time: fc.constantFrom(undefined, 1),
    folds: fc.constantFrom(undefined, 3),
    testShare: fc.constantFrom(0, 0.2),
  });
  fc.assert(
    fc.property(fc.array(row, { minLength: 1, maxLength: 60 }), cuts, (drawn, cut) => {
      const rows = drawn.map((one, at) => ({ ...one, text: `${at}`, time: cut.time && one.time }));
      const { splits, later } = splitByUse(rows, { splitSeed: 0, devShare: 0.1, fold: 2, ...cut });
      const placed = PARTS.flatMap((part) => splits[part].map((one) => ({ ...one, part })));
      expect([new Set(placed.map(({ text }) => text)).size, placed.length + later]).toEqual([
        placed.length,
        rows.length,
      ]);
      const partOf = new Map(placed.map(({ group, part }) => [group, part]));
      expect(placed.filter(({ group, part }) => group !== undefined && partOf.get(group) !== part)).toEqual([]);
      expect(new Set(splits.train.map(({ label }) => label))).toEqual(new Set(rows.map(({ label }) => label)));
      if (!cut.folds && cut.testShare === 0) expect(splits.test).toEqual([]);
    }),
    { seed: 1, numRuns: 300 },
  );
});
