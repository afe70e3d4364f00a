import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import * as library from '../../src/index.js';
import { runCli, startCli } from '../support/processes.js';
import { jsonLines, LEARNED, outcomeOf, smallProject } from '../support/runs.js';

const share = expect.toSatisfy((value) => value >= 0 && value <= 1);
const forEachLabel = (value) => ({ 体育: value, 财经: value, 教育: value });

test('train, evaluate and predict print only JSON of the promised shapes', async () => {
  const { folder: cwd, out } = smallProject();
  const checkpoint = join(realpathSync(cwd), 'checkpoints/small');
  const trained = JSON.parse((await runCli(['train', '--config', 'small.yaml', '--json'], { cwd })).stdout);
  const scores = {
    rows: 6,
    accuracy: share,
    macroF1: share,
    weightedF1: share,
    perClass: forEachLabel({ precision: share, recall: share, f1: share, support: 2 }),
    confusion: Array(3).fill(Array(3).fill(expect.any(Number))),
  };
  expect(trained).toMatchObject({
    checkpoint,
    steps: 18,
    seconds: expect.any(Number),
    rows: { train: 48, dev: 6, test: 6 },
    dev: scores,
    test: scores,
  });

  const evaluated = await runCli(['evaluate', '--checkpoint', checkpoint, '--json']);
  expect([evaluated.code, JSON.parse(evaluated.stdout)]).toEqual([0, trained.test]);

  const predicting = startCli(['predict', '--checkpoint', checkpoint, '--json']);
  predicting.child.stdin.end(` ${trained.sample.text}\r\n\n落户`);
  const predictions = jsonLines((await predicting.ended).stdout);
  expect(predictions).toEqual(
    [` ${trained.sample.text}`, '', '落户'].map((text) => ({
      text,
      label: expect.toBeOneOf(['体育', '财经', '教育']),
      probabilities: forEachLabel(share),
    })),
  );
  expect(predictions[0].probabilities.体育).toBeCloseTo(trained.sample.probabilities.体育, 4);

  const mistake = await runCli(['evaluate', '--checkpoint', out, '--json']);
  expect(mistake).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(/^error: There is no .*\n$/) });
});

test('the library exports what it promises, and no more', () => {
  expect(Object.keys(library).sort()).toEqual([
    'InterruptedError',
    'UserError',
    'checkData',
    'compare',
    'compareVectors',
    'distill',
    'doctor',
    'evaluate',
    'evaluateVectors',
    'experiment',
    'explain',
    'exportModel',
    'fetchCorpus',
    'importCorpus',
    'listCache',
    'loadClassifier',
    'predictFile',
    'pruneCache',
    'report',
    'serve',
    'similarWords',
    'suggestRows',
    'train',
    'trainVectors',
    'writeFeatures',
  ]);
});

test('the library trains from an object, prints nothing, and leaves signals to its caller', async () => {
  const { data, out } = smallProject();
  const listeners = process.listenerCount('SIGINT');
  const writes = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, 'write'));
  const config = { threads: 1, encoder: LEARNED, model: { units: 4 } };
  const { steps } = await library.train({ config, data, out, set: { 'training.epochs': 2 } });
  const printed = writes.flatMap(({ mock }) => mock.calls);
  vi.restoreAllMocks();
  expect([steps, printed, process.listenerCount('SIGINT')]).toEqual([2, [], listeners]);
});

test("a run's config.yaml trains the same run again, and the docs name each of its files", async () => {
  const project = smallProject({ encoder: LEARNED });
  const first = await project.train();
  const again = await project.train({ config: join(project.out, 'config.yaml'), out: join(project.folder, 'again') });
  expect(outcomeOf(again)).toEqual(outcomeOf(first));

  const page = readFileSync(new URL('../../docs/reference/checkpoints.md', import.meta.url), 'utf8');
  const documented = [...page.matchAll(/^\| `([\w.]+)` +\| (?:all|`step-N\/`) /gm)].map(([, name]) => name);
  expect(documented.sort()).toEqual(readdirSync(join(project.out, 'step-18')).sort());
});
