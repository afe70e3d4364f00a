// Nothing of the user's is replaced, and the library's boundary.
import { appendFileSync, closeSync, existsSync, openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { checked } from '../../src/boundary.js';
import { runProgram } from '../../src/cli/program.js';
import * as library from '../../src/index.js';
import { fixture, scratchFolder } from '../support/helpers.js';
import { LEARNED, refusal, smallProject, useCache } from '../support/runs.js';

const MINE = 'label,text\n体育,我的数据\n';
const SVM = fixture('format-1', 'svm');
beforeEach(() => void useCache());

/** Runs a command line in this process. `fault` is what writing to stdout gives. */
async function run(words, fault = undefined) {
  let stderr = '';
  const spies = [
    vi.spyOn(process.stdout, 'write').mockImplementation((_, done) => done?.(fault)),
    vi.spyOn(process.stderr, 'write').mockImplementation((text) => {
      stderr += text;
    }),
  ];
  const code = await runProgram(words);
  for (const spy of spies) spy.mockRestore();
  return { code, stderr };
}

async function trained(settings) {
  const project = smallProject(settings);
  await project.train();
  return project;
}

const COMMANDS = {
  predict: async (folder) => ['labels.csv', ['--checkpoint', SVM, '足球', '--output', join(folder, 'labels.csv')]],
  report: async (folder) => ['results.csv', [(await trained({ model: { type: 'svm' } })).out, '--out', folder]],
  async features(folder) {
    const { out, data } = await trained({ encoder: LEARNED, training: { epochs: 1 } });
    return ['rows.npy', ['--checkpoint', out, '--data', data, '--out', join(folder, 'rows.npy')]];
  },
  async 'vectors train'(folder) {
    const settings = '--width 4 --epochs 1 --min-count 1 --threads 1'.split(' ');
    return ['words.txt', ['--data', smallProject().data, '--out', join(folder, 'words.txt'), ...settings]];
  },
};

test.each(Object.keys(COMMANDS))('%s replaces only its own unchanged output, unless forced', async (command) => {
  const folder = scratchFolder();
  const [name, options] = await COMMANDS[command](folder);
  const [path, words] = [join(folder, name), [...command.split(' '), ...options]];
  writeFileSync(path, MINE);
  expect(await run(words)).toEqual({ code: 2, stderr: expect.stringMatching(/^error: .* already exists .*--force/) });
  expect([readdirSync(folder), readFileSync(path, 'utf8')]).toEqual([[name], MINE]);

  expect((await run([...words, '--force'])).code).toBe(0);
  expect(readFileSync(path, 'utf8')).not.toBe(MINE);
  expect((await run(words)).code).toBe(0);

  appendFileSync(path, '更正');
  expect((await run(words)).stderr).toContain(`has changed since "${command}" wrote it`);
  expect(readFileSync(path, 'utf8')).toMatch(/更正$/);
});

test('an empty file is replaced, and the input never is', async () => {
  const path = join(scratchFolder(), 'labels.csv');
  closeSync(openSync(path, 'w'));
  expect((await run(['predict', '--checkpoint', SVM, '足球', '--output', path])).code).toBe(0);
  const forced = await run(['predict', '--checkpoint', SVM, '--data', path, '--output', path, '--force']);
  expect(forced.stderr).toContain('this is the input file');
});

test("in a run's own folder, a report replaces a report from anywhere, but not another table of that name", async () => {
  const { out } = await trained({ model: { type: 'svm' } });
  await run(['predict', '--checkpoint', out, '足球', '--output', join(out, 'results.csv')]);
  expect(await refusal(library.report({ folder: out }))).toContain('is not known as the output of "report"');
  expect(existsSync(join(out, 'report.html'))).toBe(false);
  await library.report({ folder: out, force: true });
  useCache();
  expect((await library.report({ folder: out })).files).toContain(join(out, 'results.csv'));
});

describe('the library refuses an unknown option', () => {
  const ELSEWHERE = ['InterruptedError', 'UserError', 'importCorpus', 'listCache'];
  const LEADING = { loadClassifier: [SVM], fetchCorpus: ['sogou', undefined] };

  test.each(Object.entries(library).filter(([name]) => !ELSEWHERE.includes(name)))('of %s', async (name, operation) => {
    const result = operation(...(LEADING[name] ?? []), { epochs: 3 });
    expect(await refusal(result.next?.() ?? result)).toContain(`${name} has no option "epochs"`);
  });

  test('with the likely meaning, also on a loaded classifier', async () => {
    expect(await refusal(library.train({ ouput: 'a', resme: true }))).toContain('or give a setting in "set"');
    expect(await refusal(library.train('tickets.csv'))).toContain('takes its options as one object');
    const classifier = await library.loadClassifier(SVM);
    expect(await refusal(classifier.predict(['足球'], { treshold: 1 }))).toContain('did you mean "threshold"?');
  });
});

test('a full disk that no writer explained gets a message and no stack', async () => {
  const full = Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' });
  const { code, stderr } = await run(['predict', '--checkpoint', SVM, '足球'], full);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^error: The disk is full.*ENOSPC.*\n$/)]);
  const wrapping = checked(() => Promise.reject(new Error('in a worker', { cause: full })), {});
  expect(await refusal(wrapping())).toContain('The disk is full');
});
