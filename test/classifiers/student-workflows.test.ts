import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { distill } from '../../src/api/distill.js';
import { sizedFor } from '../../src/classifiers/student/settings.js';
import { formatDistilled } from '../../src/cli/commands/distill.js';
import { evaluate, InterruptedError, listCache, pruneCache, train } from '../../src/index.js';
import { range } from '../../src/support/arrays.js';
import { randomStream } from '../../src/support/random.js';
import { readJsonIn } from '../export/support.js';
import { fixture, recordingReporter, scratchFolder } from '../support/helpers.js';
import {
  flipByte,
  hashesOf,
  headlines,
  jsonLines,
  logOf,
  predictWith,
  refusal,
  shardsIn,
  stoppingAt,
  useCache,
  writeRows,
} from '../support/runs.js';

const ASKING = 'Asking the teacher';
const asked = ({ tasks }) => tasks.reduce((sum, { name, done }) => sum + (name === ASKING ? done : 0), 0);

/** 72 / 9 / 9 rows, and an SVM as the teacher. */
async function project(rows = headlines(90), type = 'svm') {
  const [folder, cache] = [scratchFolder(), useCache()];
  const [data, checkpoint, out] = [
    writeRows(join(folder, 'data.tsv'), rows),
    join(folder, 'first'),
    join(folder, 'out'),
  ];
  const learn = (options = {}) => train({ config: { model: { type } }, data, out: checkpoint, ...options });
  return {
    ...{ folder, cache, data, checkpoint, out, learn },
    first: await learn(),
    distill: (options = {}) => distill({ checkpoint, out, ...options }),
    unlabelled: (texts) =>
      writeRows(
        join(folder, 'more.tsv'),
        texts.map((text) => [text]),
        ['text'],
      ),
  };
}

test('a student trains on labels alone, the same for a seed, and reads odd texts', async () => {
  const { first, checkpoint, out, folder, learn } = await project(headlines(90), 'student');
  expect([first.dev.accuracy, first.test.accuracy, first.steps]).toEqual([1, 1, 720]);
  expect(await evaluate({ checkpoint })).toEqual(first.test);
  const log = logOf(checkpoint);
  expect(log.at(-1).trainLoss).toBeLessThan(log[0].trainLoss);
  // Smoothing holds the raw probability near 0.87, which calibration undoes.
  expect(log.at(-1).dev.loss).toBeLessThan(-Math.log(0.9));

  const hashes = hashesOf(checkpoint);
  await learn({ out });
  await learn({ resume: true });
  expect([hashesOf(out), hashesOf(checkpoint)]).toEqual([hashes, hashes]);
  expect((await learn({ out: join(folder, 'other'), set: { seed: 1 } })).sample).not.toEqual(first.sample);

  const reporter = recordingReporter();
  const odd = ['', '球', '😀', '𠮷', '\ud842', '__proto__', '银行'.repeat(10_000) + '足球'.repeat(50_000)];
  const predictions = await predictWith(checkpoint, odd, { reporter });
  for (const { probabilities } of predictions) {
    expect(Object.values(probabilities).reduce((sum, share) => sum + share)).toBeCloseTo(1, 5);
  }
  expect([predictions.at(-1).label, reporter.warnings.length]).toEqual(['财经', 1]);
  expect(await predictWith(checkpoint, [odd[1]])).toEqual([predictions[1]]);
  const diverging = learn({ out: join(folder, 'diverged'), set: { 'model.learningRate': 1e30 } });
  expect(await refusal(diverging)).toContain('Lower model.learningRate');
});

test.each([
  [{}, 10, 60_000, false, 32, 0.3],
  [{}, 10, 80_000, true, 32, 0.4],
  [{}, 16, 1296, false, 32, 1],
  [{}, 17, 1296, true, 64, 1],
  [{}, 1000, 1000, false, 128, 2],
  [{ units: 4, learningRate: 0.1 }, 1000, 1000, false, 4, 0.1],
])('given %j, %d classes and %d texts choose the rest', (model, classes, texts, hasTeacher, units, learningRate) => {
  expect(sizedFor(model, { classes, texts, hasTeacher })).toEqual({ units, learningRate });
});

test('many classes of few rows get a student that learns them, and the run keeps what was chosen', async () => {
  const random = randomStream(0, 'many classes');
  // Each class has 8 characters of its own, and a text has 3 of those among 12 that any class may have.
  const drawn = (count, first, choices) =>
    range(count).map(() => String.fromCodePoint(0x4e00 + first + Math.floor(random() * choices)));
  const rows = range(600).map((at) => [
    [...drawn(3, 8 * (at % 50), 8), ...drawn(12, 400, 200)].join(''),
    `类${at % 50}`,
  ]);
  const { first, checkpoint, out, folder, learn, distill } = await project(rows, 'student');
  const narrow = await learn({ out: join(folder, 'narrow'), set: { 'model.units': 32, 'model.learningRate': 0.3 } });
  expect(first.dev.accuracy).toBeGreaterThan(narrow.dev.accuracy + 0.1);
  await distill({ set: { 'model.epochs': 1 } });
  for (const run of [checkpoint, out]) {
    expect(readJsonIn(run, 'best/student.json').trainedWith).toMatchObject({ units: 128, learningRate: 2 });
  }
});

test('a student learns new words from unlabelled texts, and never reads a held-out one', async () => {
  const rows = headlines(90);
  const { first, out, distill, unlabelled } = await project(rows);
  const fresh = ['足球', '篮球', '冠军', '联赛', '球队', '比赛'].map((word) => `${word}鲸鱼`);
  fresh.push(...['股票', '基金', '银行', '价格', '投资', '贷款'].map((word) => `${word}骆驼`));
  const reporter = recordingReporter();
  const file = unlabelled([...fresh, fresh[0], ...rows.map(([text]) => text)]);
  const result = await distill({ unlabelled: file, set: ['model.units=8', 'threads=1'], reporter });
  expect(result.texts).toMatchObject({ train: 72, unlabelled: 12 });
  expect(reporter.warnings).toEqual([expect.stringMatching(/dev or test texts.*: 18$/)]);
  expect(reporter.infos).toContainEqual(expect.stringMatching(/repeated or training texts.*: 73$/));
  expect(result.teacher).toEqual({ dev: first.dev, test: first.test });
  expect(await evaluate({ checkpoint: out })).toEqual(result.student.test);
  expect(result.student.test.accuracy).toBe(1);
  expect((await predictWith(out, ['鲸鱼', '骆驼'])).map(({ label }) => label)).toEqual(['体育', '财经']);
  expect(readFileSync(join(out, 'config.yaml'), 'utf8')).toMatch(/minCount: 3\n {2}units: 8/);
  expect(formatDistilled(result)).toMatch(/test, teacher +9 +100.00.*\ntest, student +9 +100.00/);
});

test("a stop keeps the teacher's answers, and the run ends as an unbroken one", async () => {
  const { folder, cache, out, distill } = await project();
  const [asking, training] = [stoppingAt(72, ASKING), stoppingAt(1)];
  await expect(distill(asking)).rejects.toThrow(InterruptedError);
  await expect(distill(training)).rejects.toThrow(InterruptedError);
  expect(existsSync(join(out, 'best'))).toBe(false);
  const reporter = recordingReporter();
  const { texts } = await distill({ reporter });
  expect([asking.reporter, training.reporter, reporter].map(asked)).toEqual([90, texts.words, 0]);
  expect((await listCache()).entries).toMatchObject([{ texts: 90 + texts.words }]);

  flipByte(shardsIn(cache)[0]);
  await distill({ out: join(folder, 'mended'), reporter });
  expect(reporter.warnings).toEqual([expect.stringContaining('damaged')]);
  expect(await pruneCache({ olderThanDays: 0 })).toMatchObject({ removed: 1 });
  await distill({ out: join(folder, 'unbroken') });
  expect(['mended', 'unbroken'].map((name) => hashesOf(join(folder, name)))).toEqual([hashesOf(out), hashesOf(out)]);
});

test("another teacher's answers are not taken from the cache", async () => {
  const { folder, learn, distill } = await project();
  const { texts } = await distill();
  const { checkpoint } = await learn({ out: join(folder, 'second'), set: ['model.cost=0.1'] });
  const reporter = recordingReporter();
  await distill({ checkpoint, out: join(folder, 'its-student'), reporter });
  expect(asked(reporter)).toBe(90 + texts.words);
});

test('a network teaches too', async () => {
  const folder = scratchFolder();
  useCache();
  cpSync(fixture('format-1'), folder, { recursive: true });
  const [checkpoint, set] = [join(folder, 'network'), { 'data.path': join(folder, 'data.tsv'), threads: 1 }];
  const { teacher, student } = await distill({ checkpoint, out: join(folder, 'out'), set });
  expect(teacher.test).toEqual(await evaluate({ checkpoint, set }));
  expect(student.test).toEqual(await evaluate({ checkpoint: join(folder, 'out') }));
});

test('mistakes are refused by name', async () => {
  const rows = headlines(90);
  const { data, checkpoint, distill, unlabelled } = await project(rows);
  expect(await refusal(distill({ out: checkpoint }))).toContain('already holds a model');
  expect(await refusal(distill({ set: ['model.type=svm'] }))).toContain('model.type');
  expect(await refusal(distill({ set: ['training.epochs=3'] }))).toContain('model.epochs');
  expect(await refusal(distill({ unlabelled: unlabelled([rows[0][0]]) }))).toContain('has no text that');
  expect(await refusal(distill({ set: { 'data.path': `${data}.gone` } }))).toContain("needs the teacher's data");
  expect(await refusal(distill({ set: ['data.splitSeed=1'] }))).toContain('dev rows have changed');
  useCache(data);
  expect(await refusal(distill())).toContain('ACBILSTM_CACHE');
});

test('a student in format 1 predicts as it did', async () => {
  const expected = jsonLines(readFileSync(fixture('format-1', 'student.jsonl'), 'utf8'));
  const texts = expected.map(({ text }) => text);
  expect(await predictWith(fixture('format-1', 'student'), texts)).toEqual(
    expected.map(({ probabilities, ...rest }) => ({
      ...rest,
      probabilities: Object.fromEntries(
        Object.entries(probabilities).map(([key, share]) => [key, expect.closeTo(share, 5)]),
      ),
    })),
  );
});
