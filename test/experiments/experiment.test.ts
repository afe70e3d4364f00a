import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { readStoredExperiment, resultFile, writeResult } from '../../src/experiments/folder.js';
import * as local from '../../src/experiments/local.js';
import { readExperimentReport } from '../../src/experiments/read.js';
import { summarise } from '../../src/experiments/summary.js';
import { evaluate, experiment, InterruptedError } from '../../src/index.js';
import { recordingReporter } from '../support/helpers.js';
import { runCli } from '../support/processes.js';
import { headlines, LEARNED, refusal, smallProject, stoppingAt, workOf, writeRows } from '../support/runs.js';
import { runJobsHere, trialsIn } from '../support/trials.js';

/** Every fourth label is wrong, so that there are mistakes. */
const NOISY = headlines(90).map(([text, label], row, rows) => [text, row % 4 === 0 ? rows[row + 1][1] : label]);
const SVM = { 'model.type': 'svm' };

const { runLocally } = local;

// A process for each trial would be most of this file's time. Two tests here and execute.test.ts start real ones.
beforeEach(() => void runJobsHere());

function project(spec) {
  const base = smallProject({ rows: NOISY, encoder: LEARNED });
  const [config, out] = [join(base.folder, 'study.yaml'), join(base.folder, 'study')];
  const write = (changes = {}) => writeFileSync(config, stringify({ base: 'small.yaml', ...spec, ...changes }));
  write();
  async function run(options = {}) {
    const reporter = options.reporter ?? recordingReporter();
    const result = await experiment({ config, out, ...options, reporter });
    return { ...result, trained: workOf(reporter, 'Trials'), reporter };
  }
  return { base, config, out, write, run };
}

it('scores what train does, picks the winner on dev, and tests against the baseline', async () => {
  const { base, run } = project({ seeds: [4, 5], baseline: 'network', variants: { network: {}, svm: SVM } });
  const { results, unfinished } = await run();
  const [network, svm] = results;
  const plain = [];
  for (const seed of [4, 5]) plain.push(await base.train({ set: { seed }, out: join(base.folder, `plain${seed}`) }));
  for (const metric of ['accuracy', 'macroF1']) {
    const [a, b] = plain.map(({ test }) => test[metric]);
    expect(network[metric]).toMatchObject({
      mean: expect.closeTo((a + b) / 2),
      sd: expect.closeTo(Math.abs(a - b) / Math.SQRT2),
    });
    expect(network.dev[metric].mean).toBeCloseTo((plain[0].dev[metric] + plain[1].dev[metric]) / 2);
  }
  expect(await evaluate({ checkpoint: network.checkpoints[0] })).toEqual(plain[0].test);
  expect(unfinished).toEqual([]);
  expect(network).toMatchObject({ runs: 2, isBaseline: true, versusBaseline: null });
  expect(svm.versusBaseline.mean).toBeCloseTo(svm.accuracy.mean - network.accuracy.mean);
  const [winner, loser] = results.toSorted((a, b) => b.isWinner - a.isWinner);
  expect([winner.isWinner, loser.isWinner]).toEqual([true, false]);
  expect(winner.dev.accuracy.mean).toBeGreaterThanOrEqual(loser.dev.accuracy.mean);
});

it('scores each level of a hierarchy as evaluate does', async () => {
  const { base, out, run } = project({ variants: { svm: { ...SVM, 'data.testShare': 0.4 } } });
  writeRows(
    base.data,
    NOISY.map(([text, label], row) => [text, `${label}##${row % 2}`]),
  );
  const [{ levels, checkpoints }] = (await run()).results;
  const expected = (await evaluate({ checkpoint: checkpoints[0] })).levels;
  const near = ({ accuracy, macroF1 }) => [accuracy, macroF1].map((score) => expect.closeTo(score, 12));
  expect(levels.map(({ accuracy, macroF1 }) => [accuracy.mean, macroF1.mean])).toEqual(expected.map(near));
  expect(expected[0].accuracy).toBeGreaterThan(expected[1].accuracy);
  expect(readFileSync(join(out, 'results.md'), 'utf8')).toContain((100 * expected[0].accuracy).toFixed(2));
});

it('picks the winner on dev where test says otherwise', async () => {
  const { out, run } = project({ variants: { first: SVM, second: { ...SVM, seed: 1 } } });
  await run();
  const { plan, results } = await readStoredExperiment(out);
  for (const [index, { runs }] of plan.variants.entries()) {
    const trial = results.get(runs[0].id);
    [trial.dev.mistakes, trial.test.mistakes] = index === 0 ? [[[0, 0, 1, 1]], []] : [[], [[0, 0, 1, 1]]];
    await writeResult({ resultFile: resultFile(out, runs[0].id) }, trial);
  }
  expect((await run()).results.map(({ isWinner, accuracy }) => [isWinner, accuracy.mean === 1])).toEqual([
    [false, true],
    [true, false],
  ]);
});

it.each(['first', 'second', 'third'])(
  'tests the winner against the runner-up on dev, with %s as the baseline',
  async (baseline) => {
    const outcome = (wrong) => ({
      fingerprint: '',
      support: [50, 50],
      loss: 1,
      mistakes: [...Array(wrong).keys()].map((row) => [row, 0, 1, 1]),
    });
    const wrongOnDevAndTest = { third: [9, 0], first: [1, 2], second: [2, 8] };
    const entries = Object.entries(wrongOnDevAndTest);
    const results = new Map(
      entries.map(([id, [dev, test]]) => [
        id,
        { labels: ['a', 'b'], inputs: {}, dev: outcome(dev), test: outcome(test) },
      ]),
    );
    const variants = entries.map(([name]) => ({ name, group: null, runs: [{ id: name }] }));
    const { summary } = summarise({ folder: '', plan: { metric: 'accuracy', baseline, variants }, results });
    const { name, difference } = summary.results[1].runnerUp;
    // Six rows are mended and none broken. Holm's method doubles p only where it is the lesser of the baseline's two.
    const adjusted = { first: 2 / 32, second: 1 / 32, third: 1 / 32 }[baseline];
    expect([name, difference.mean, difference.p, difference.adjustedP]).toEqual([
      'second',
      ...[0.06, 1 / 32, adjusted].map((one) => expect.closeTo(one, 9)),
    ]);
    expect(difference.interval[0]).toBeGreaterThan(0);
  },
);

it('reruns nothing when names, threads or paths change, and all when the data does', async () => {
  const { base, out, write, run } = project({ variants: { a: SVM, twin: SVM } });
  expect((await run()).trained).toBe(1);
  const before = await trialsIn(out);
  rmSync(join(out, 'runs'), { recursive: true });
  write({ variants: { renamed: SVM } });
  const moved = writeRows(join(base.folder, 'moved.tsv'), NOISY.toReversed());
  expect(await run({ set: { threads: 2, 'data.path': moved } })).toMatchObject({
    trained: 0,
    results: [{ name: 'renamed' }],
  });
  expect((await run({ set: ['seeds=2'] })).trained).toBe(1);
  expect(await trialsIn(out)).toMatchObject(before);
  writeRows(base.data, NOISY.slice(1));
  expect((await run()).trained).toBe(1);
});

it('warns of rows that are the same model, or are scored on other rows', async () => {
  const variants = { svm: SVM, twin: { ...SVM, 'weighting.type': 'none' }, other: { ...SVM, 'data.splitSeed': 3 } };
  const { trained, results, reporter } = await project({ baseline: 'svm', variants }).run();
  expect([trained, results[2].versusBaseline]).toEqual([2, null]);
  expect(reporter.warnings).toEqual([
    expect.stringContaining('"twin" trains the same model as "svm"'),
    expect.stringContaining('"other" is scored on other rows than "svm"'),
  ]);
});

it('tests every row once over the folds', async () => {
  const { out, run } = project({ folds: 4, variants: { svm: SVM } });
  expect((await run()).results).toMatchObject([{ runs: 4 }]);
  const tests = Object.values(await trialsIn(out)).map(({ test }) => test);
  expect(new Set(tests.map(({ fingerprint }) => fingerprint)).size).toBe(4);
  expect(tests.flatMap(({ support }) => support).reduce((sum, rows) => sum + rows)).toBe(NOISY.length);
});

it('continues after an interruption', async () => {
  const { run } = project({ seeds: 3, variants: { svm: SVM } });
  local.runLocally.mockImplementationOnce(runLocally);
  await expect(run({ jobs: 1, ...stoppingAt(1, 'Trials') })).rejects.toThrow(InterruptedError);
  expect(await run()).toMatchObject({ trained: 2, results: [{ runs: 3 }] });
});

it('keeps the other trials when some fail, and says so in its exit code', async () => {
  const variants = {
    diverges: { 'training.learningRate': 1e30 },
    'no data': { 'data.path': 'gone.tsv' },
    '$(x); y': SVM,
  };
  const { config, out } = project({ variants });
  const { code, stdout, stderr } = await runCli(['experiment', '--config', config, '--out', out, '--json']);
  expect(JSON.parse(stdout)).toMatchObject({
    results: [{ name: '$(x); y', runs: 1, isWinner: true }],
    unfinished: [
      { name: 'diverges', error: expect.stringContaining('is not finite') },
      { name: 'no data', error: expect.stringContaining('gone.tsv') },
    ],
  });
  expect([code, stderr]).toEqual([1, expect.stringContaining('runs that failed: 2')]);
});

it('shows the texts of mistakes while the data is there, and stores none', async () => {
  const { base, out, run } = project({ variants: { svm: { ...SVM, 'data.testShare': 0.4 } } });
  await run();
  const [{ mistakes, scores }] = (await readExperimentReport(await readStoredExperiment(out), recordingReporter()))
    .details;
  expect(mistakes).toHaveLength(Math.round(scores.rows * (1 - scores.accuracy)));
  expect(NOISY).toEqual(expect.arrayContaining(mistakes.map(({ text, label }) => [text, label])));
  expect(readFileSync(join(out, 'experiment.jsonl'), 'utf8')).not.toContain(mistakes[0].text);
  rmSync(base.data);
  const reporter = recordingReporter();
  expect(
    (await readExperimentReport(await readStoredExperiment(out), reporter)).details[0].mistakes[0].text,
  ).toBeNull();
  expect(reporter.warnings).toEqual([expect.stringContaining('without their texts')]);
});

it('refuses a folder of other things, a damaged result and a newer format', async () => {
  const { base, out, run } = project({ variants: { svm: SVM } });
  expect(await refusal(run({ out: base.folder }))).toContain('something other than an experiment');
  mkdirSync(join(out, 'trials'), { recursive: true });
  writeFileSync(join(out, 'trials/abc.json'), '{"format":');
  expect(await refusal(run())).toMatch(/abc.json: cannot be read .* Delete it/);
  writeFileSync(join(out, 'trials/abc.json'), '{"format":2}');
  expect(await refusal(run())).toContain('Upgrade acbilstm');
});
