import { existsSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { projectRoot, scratchFolder } from '../support/helpers.js';
import { expectQuickstart, freshCheckout, shellIn, WASM_WARNING } from '../support/installing.js';

const CONSUMER = `
import { type ConfigInput, evaluate, loadClassifier, type Prediction, train, UserError } from 'acbilstm';

const config: ConfigInput = { extends: 'quickstart.yaml', encoder: { type: 'learned' }, training: { epochs: 1 } };
const { checkpoint, test } = await train({ config, out: 'from-code' });
const accuracy: number = (await evaluate({ checkpoint, split: 'test' })).accuracy;
const classifier = await loadClassifier(checkpoint);
const [prediction]: Prediction[] = await classifier.predict(['女排夺冠']);
// @ts-expect-error: it takes a list
const isRefused = await classifier.predict('女排夺冠').catch((error) => error instanceof UserError);
await classifier.dispose();
// @ts-expect-error: a misspelt setting
export const misspelt: ConfigInput = { training: { epoch: 1 } };
console.log(JSON.stringify({ agrees: accuracy === test?.accuracy, isRefused, text: prediction.text }));
`;

async function projectWith(source) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'package.json'), '{ "private": true, "type": "module" }');
  const shell = await shellIn(folder);
  await shell(['npm', 'install', source]);
  return { folder, shell, native: join(folder, 'node_modules/onnxruntime-node') };
}

test('the packed file installs, trains the quickstart natively, and serves a TypeScript program', async (context) => {
  const checkout = freshCheckout();
  symlinkSync(join(projectRoot, 'node_modules'), join(checkout, 'node_modules'));
  await (await shellIn(checkout))(['npm', 'pack']);
  const tarball = join(
    checkout,
    readdirSync(checkout).find((name) => name.endsWith('.tgz')),
  );

  const { folder, shell, native } = await projectWith(tarball);
  if (!existsSync(native)) {
    await context.annotate('npm dropped onnxruntime-node. Following the cure that the warning names.');
    await shell(['npm', 'install', tarball], { ONNXRUNTIME_NODE_INSTALL: 'skip' });
  }
  expect(await expectQuickstart(shell, context.annotate)).not.toContain(WASM_WARNING);

  // With no `skipLibCheck` and no Node.js types, the package's declarations must stand on their own.
  const compilerOptions = { strict: true, target: 'ES2022', module: 'NodeNext', types: [] };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['consumer.ts'] }));
  writeFileSync(join(folder, 'consumer.ts'), CONSUMER);
  await shell([join(projectRoot, 'node_modules/.bin/tsc')]);
  const { stdout, stderr } = await shell([process.execPath, 'consumer.js']);
  expect([JSON.parse(stdout), stderr]).toEqual([{ agrees: true, isRefused: true, text: '女排夺冠' }, '']);
});

test('a git URL installs, and without the native runtime trains the quickstart on WebAssembly', async (context) => {
  const { shell, native } = await projectWith(`git+${pathToFileURL(freshCheckout())}`);
  await context.annotate(`npm ${existsSync(native) ? 'kept' : 'dropped'} onnxruntime-node.`);
  rmSync(native, { recursive: true, force: true });

  const messages = await expectQuickstart(shell, context.annotate);
  expect(messages).toContain('(wasm, cpu');
  expect(messages.split('\n').filter((line) => line.includes(WASM_WARNING))).toEqual([
    expect.stringContaining('ONNXRUNTIME_NODE_INSTALL=skip'),
  ]);
});
