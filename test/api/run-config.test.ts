import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { InterruptedError, train } from '../../src/index.js';
import { loadRunConfig } from '../../src/runs/config.js';
import { recipeForSize } from '../../src/runs/default-recipe.js';
import { recordingReporter } from '../support/helpers.js';
import { runCli } from '../support/processes.js';
import { headlines, smallProject, stoppingAt, TINY_BERT } from '../support/runs.js';

test('a run with no config is blended and is named after its data; one with a config has only what it names', async () => {
  const bare = await loadRunConfig({ data: '工单.xlsx', set: ['encoder.type=learned'] });
  expect(bare).toMatchObject({ name: '工单', config: { encoder: { type: 'learned' }, training: { blend: 'svm' } } });
  const configured = await loadRunConfig({ data: '工单.xlsx', config: { seed: 1 } });
  expect(configured.config).toMatchObject({ encoder: { precision: 'fp32' }, training: { blend: 'none' } });
});

const TINY = [`encoder.model=${TINY_BERT.model}`, 'model.units=2', 'training.blend=none', 'device=cpu', 'threads=1'];

test.each([
  [100, ['training.epochs=3'], undefined],
  [2999, [], undefined],
  [3000, [], { 'encoder.adapterRank': 16, 'encoder.trainLayers': 1, 'training.epochs': 2 }],
  [3000, ['encoder.layers=7'], { 'encoder.trainLayers': 3 }],
  [3000, ['encoder.trainLayers=0'], undefined],
  [3000, ['encoder=learned'], undefined],
  [3000, ['model.type=rnn'], undefined],
])('the default recipe for %i rows with %j is %j', async (rows, own, expected) => {
  const set = [...(own[0] === 'encoder=learned' ? [] : TINY), ...own];
  const recipe = await recipeForSize(
    { train: Array(rows), labels: ['甲', '乙'] },
    (await loadRunConfig({ set })).config,
    set,
    recordingReporter(),
  );
  if (expected) expect(recipe).toMatchObject(expected);
  else expect(recipe).toEqual({});
});

test('a run prints and saves its recipe, and resumes with the one that it began with', async () => {
  const { folder, data } = smallProject({ rows: headlines(4000, 7) });
  const set = [...TINY, 'training.epochs=1', 'training.batchSize=1024'];
  const savedIn = (out) => parse(readFileSync(join(out, 'config.yaml'), 'utf8'));
  const [adapted, frozen] = [join(folder, 'adapted'), join(folder, 'checkpoints/data')];
  const first = stoppingAt(1);
  await expect(train({ data, set, out: adapted, ...first })).rejects.toThrow(InterruptedError);
  expect(first.reporter.infos.join('\n')).toMatch(/From 3,000 training rows, .* encoder.adapterRank=16/);
  expect(savedIn(adapted)).toMatchObject({ encoder: { adapterRank: 16, trainLayers: 1 }, training: { epochs: 1 } });

  const older = train({ config: 'default.yaml', data, set, out: frozen, ...stoppingAt(1) });
  await expect(older).rejects.toThrow(InterruptedError);
  const resumed = await runCli(['train', '--data', data, '--resume'], { cwd: folder });
  expect(resumed).toMatchObject({ code: 0, stderr: expect.stringContaining('Resuming from step') });
  expect(savedIn(frozen).encoder.trainLayers).toBe(0);
});
