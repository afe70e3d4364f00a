import { execFileSync, spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../support/helpers.js';
import {
  checkpointsIn,
  hashesOf,
  headlines,
  outcomeOf,
  predictWith,
  refusal,
  shardsIn,
  smallProject,
  useCache,
  watchingReporter,
  workOf,
} from '../support/runs.js';

function smallDisk(skip, size) {
  const folder = scratchFolder();
  const mount = spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'tmpfs', folder]);
  skip(mount.status !== 0, 'mounting a tmpfs needs root on Linux');
  // It fails if a file has been left open.
  onTestFinished(() => void execFileSync('umount', [folder]));
  const filler = join(folder, 'filler');
  return {
    folder,
    /** A reporter that fills the disk, as another program might, once a task has done this much. */
    fillingAt(taskName, amount) {
      let isFull = false;
      return watchingReporter((name, done) => {
        if (isFull || name !== taskName || done < amount) return;
        isFull = true;
        expect(() => writeFileSync(filler, Buffer.alloc(8 << 20))).toThrow('ENOSPC');
      });
    },
    free: () => rmSync(filler),
  };
}

test.for([
  [7, 'step-8', ['best', 'step-4', 'step-6']],
  [11, 'metrics.jsonl', ['best', 'step-6', 'step-8']],
])('a disk that fills at step %i loses no checkpoint, and the run resumes', async ([step, name, kept], { skip }) => {
  const disk = smallDisk(skip, '2m');
  const project = smallProject();
  const out = join(disk.folder, 'run');
  const message = await refusal(project.train({ out, reporter: disk.fillingAt('Training', step) }));
  expect(message).toContain(`${name}: the disk is full`);
  expect(message).toContain(`kept: ${kept.join(', ')}`);
  expect(checkpointsIn(out)).toEqual(kept);

  const before = hashesOf(out);
  expect(await refusal(project.train({ out, resume: true }))).toContain('the disk is full');
  expect(hashesOf(out)).toEqual(before);
  expect(await predictWith(out, ['足球比赛'])).toHaveLength(1);

  disk.free();
  expect(outcomeOf(await project.train({ out, resume: true }))).toEqual(outcomeOf(await project.train()));
});

const longProject = () => smallProject({ rows: headlines(210, 40), training: { epochs: 1, batchSize: 64 } });

test('a disk that fills during encoding keeps its whole shards, and the pass continues', async ({ skip }) => {
  const disk = smallDisk(skip, '2m');
  const project = longProject();
  const whole = await project.train({ out: join(project.folder, 'unbroken') });
  const cache = useCache(join(disk.folder, 'cache'));
  const message = await refusal(project.train({ reporter: disk.fillingAt('Encoding', 12_000) }));
  expect(message).toMatch(/Cannot cache vectors.*ENOSPC.*ACBILSTM_CACHE/);
  expect(shardsIn(cache)).toEqual([expect.stringMatching(/\.shard$/)]);

  disk.free();
  const resumed = await project.train();
  expect(workOf(resumed.reporter, 'Encoding')).toBeLessThanOrEqual(workOf(whole.reporter, 'Encoding') - 8000);
  expect([outcomeOf(resumed), hashesOf(cache)]).toEqual([outcomeOf(whole), hashesOf(project.cache)]);
});

test('vectors that cannot fit are refused before any are made', async ({ skip }) => {
  const disk = smallDisk(skip, '512k');
  const project = longProject();
  useCache(disk.folder);
  expect(await refusal(project.train())).toMatch(/The vectors need 1\.\d MB .* 0\.5 MB free/);
  expect(shardsIn(disk.folder)).toEqual([]);
});

test('a full cache that has every vector still serves', async ({ skip }) => {
  const disk = smallDisk(skip, '2m');
  const project = smallProject();
  useCache(disk.folder);
  const first = await project.train({ reporter: disk.fillingAt('Training', 1) });
  expect(outcomeOf(await project.train({ out: join(project.folder, 'again') }))).toEqual(outcomeOf(first));
});
