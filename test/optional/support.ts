import { join } from 'node:path';
import { afterEach, beforeEach, expect, vi } from 'vitest';
import { loadClassifier, train } from '../../src/index.js';
import { scratchFolder } from '../support/helpers.js';
import { runCli } from '../support/processes.js';

const SMALL = { device: 'cpu', threads: 1, 'model.units': 16, 'training.epochs': 2, 'training.learningRate': 0.01 };
const TEXTS = ['女排苦战五局夺冠', 'The central bank raised rates', '', '𠮷😀'];

/** From now on, no vectors are cached. */
export const emptyCache = () => vi.stubEnv('ACBILSTM_CACHE', scratchFolder());

beforeEach(() => void emptyCache());
afterEach(() => void vi.unstubAllEnvs());

export function trainSmall(set, options = {}) {
  return train({ config: 'quickstart.yaml', set: { ...SMALL, ...set }, out: join(scratchFolder(), 'run'), ...options });
}

export function trainOnCli(set, out = join(scratchFolder(), 'run')) {
  const overrides = Object.entries({ ...SMALL, ...set }).flatMap(([key, value]) => ['--set', `${key}=${value}`]);
  return runCli(['train', '--config', 'quickstart.yaml', '--out', out, '--json', ...overrides]);
}

export async function probabilitiesOf(checkpoint, set = {}, texts = TEXTS) {
  const classifier = await loadClassifier(checkpoint, { set: { device: 'cpu', threads: 1, ...set } });
  try {
    return (await classifier.predict(texts)).flatMap(({ probabilities }) => Object.values(probabilities));
  } finally {
    await classifier.dispose();
  }
}

export async function expectDoctorToSay(name, detail) {
  const { stdout } = await runCli(['doctor', '--json']);
  expect(JSON.parse(stdout)).toContainEqual({ name, status: 'ok', detail: expect.stringMatching(detail) });
}
