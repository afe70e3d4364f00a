import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { start } from '../support/processes.js';
import { LEARNED, logOf, smallProject, stoppingAt } from '../support/runs.js';

const python = process.env.ACBILSTM_TEST_PYTHON;

/** For each line of input, what the reader behind TensorBoard's server then holds. */
const READER = `
import json, sys
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray
reader = EventAccumulator(sys.argv[1])
for _ in sys.stdin:
    tags = reader.Reload().Tags()["tensors"]
    points = {tag: [[one.step, make_ndarray(one.tensor_proto).item()] for one in reader.Tensors(tag)] for tag in tags}
    print(json.dumps(points), flush=True)
`;

function follow(run) {
  const { child, ended } = start(python, ['-c', READER, join(run, 'tensorboard')]);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return async () => {
    child.stdin.write('\n');
    const { value } = await lines.next();
    if (value === undefined) throw new Error((await ended).stderr);
    return JSON.parse(value);
  };
}

function pointsOf(run) {
  const series = (value) => logOf(run).map((record) => [record.step, Math.fround(value(record))]);
  return {
    'train/loss': series(({ trainLoss }) => trainLoss),
    'train/learningRate': series(({ learningRate }) => learningRate),
    'dev/loss': series(({ dev }) => dev.loss),
    'dev/accuracy': series(({ dev }) => dev.accuracy),
    'dev/macroF1': series(({ dev }) => dev.macroF1),
  };
}

test.skipIf(!python)('TensorBoard reads the log, also when it keeps running while a run goes back a step', async () => {
  const project = smallProject({ encoder: LEARNED, training: { tensorboard: true, saveEverySteps: 5 } });
  await expect(project.train(stoppingAt(12))).rejects.toThrow('Stopped and saved');
  const read = follow(project.out);
  const before = await read();
  expect(before).toEqual(pointsOf(project.out));
  expect(before['train/loss']).toHaveLength(2);

  // As if killed before saving step 12. More epochs change the rate, so the point logged there is now stale.
  rmSync(join(project.out, 'step-12'), { recursive: true });
  expect(readdirSync(project.out)).toContain('step-10');
  await project.train({ resume: true, set: { 'training.epochs': 5 } });
  const after = pointsOf(project.out);
  expect(after['train/learningRate'][1]).not.toEqual(before['train/learningRate'][1]);
  expect(await follow(project.out)()).toEqual(after);
  expect(await read()).toEqual(after);
});
