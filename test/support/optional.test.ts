import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openEngine } from '../../src/engine/open.js';
import { installCommand, OPTIONAL_PACKAGES } from '../../src/support/optional.js';
import { silentReporter } from '../../src/support/reporter.js';
import { projectRoot } from './helpers.js';
import { installationWith } from './optional.js';

const train = ['train', '--config', 'quickstart.yaml', '--set', 'device=cpu', '--set'];

test.each([
  ['engine=tensorflow', '"npm install @tensorflow/tfjs-node-gpu@4.22.0"'],
  ['encoder.type=transformers-js', '"npm install @huggingface/transformers@4.3.2"'],
  ['segmenter=nodejieba', '"npm install nodejieba@3.4.4"'],
])('%s without its package gives the install command', async (setting, command) => {
  expect(await installationWith().run(...train, setting)).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(command),
  });
});

test('Transformers.js with another version of the native runtime is refused before it loads', async () => {
  const { run } = installationWith({
    '@huggingface/transformers/index.js': 'process.exit(9);',
    '@huggingface/transformers/node_modules/onnxruntime-node/index.js': '',
    '@huggingface/transformers/node_modules/onnxruntime-node/package.json': '{ "version": "1.14.0" }',
  });
  expect(await run(...train, 'encoder.type=transformers-js')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/onnxruntime-node 1\.14\.0 .*npm install @huggingface\/transformers@/),
  });
});

test.each(['webgpu', 'dml'])('engine: tensorflow refuses device: %s', async (device) => {
  await expect(openEngine({ engine: 'tensorflow', device }, silentReporter)).rejects.toThrow(
    /cpu and cuda.*engine=onnx/,
  );
});

test('the advised versions are those that are declared, tested and documented', () => {
  const read = (name) => readFileSync(join(projectRoot, name), 'utf8');
  const { peerDependencies, peerDependenciesMeta } = JSON.parse(read('package.json'));
  expect(Object.keys(peerDependencies).sort()).toEqual(Object.keys(OPTIONAL_PACKAGES).sort());
  for (const [name, { version }] of Object.entries(OPTIONAL_PACKAGES)) {
    expect([peerDependencies[name], peerDependenciesMeta[name]]).toEqual([`^${version}`, { optional: true }]);
    expect(read('.ci/optional-packages')).toContain(`${name}@${version}`);
    expect(read('docs/reference/installing.md')).toContain(installCommand(name));
  }
});
