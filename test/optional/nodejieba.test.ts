import { expect, test } from 'vitest';
import { hasCorpora } from '../support/helpers.js';
import { runCli } from '../support/processes.js';
import { agreement, expectToKeepItsPlace } from '../text/support.js';
import { expectDoctorToSay, trainOnCli } from './support.js';

test.each([false, true])('it keeps its place in awkward text, with hmm: %s', (hmm) =>
  expectToKeepItsPlace('nodejieba', hmm),
);

test.skipIf(!hasCorpora).each([false, true])(
  "it agrees with Python's jieba on real titles, with hmm: %s",
  async (hmm) => {
    expect(await agreement('nodejieba', hmm)).toBeGreaterThan(0.97);
  },
);

test('the command line trains, evaluates and predicts with it', async () => {
  const trained = await trainOnCli({
    segmenter: 'nodejieba',
    'encoder.type': 'learned',
    'encoder.minCount': 1,
    'training.epochs': 5,
  });
  expect(trained).toMatchObject({ code: 0 });
  const { checkpoint, test: scores } = JSON.parse(trained.stdout);
  const saved = ['--checkpoint', checkpoint, '--json', '--set', 'device=cpu', '--set', 'threads=1'];
  expect(JSON.parse((await runCli(['evaluate', ...saved])).stdout)).toEqual(scores);
  expect(JSON.parse((await runCli(['predict', ...saved, '中国女排苦战五局逆转巴西队'])).stdout).label).toBe('体育');
});

test('doctor tries it', () => expectDoctorToSay('nodejieba', /分类\/n/));
