import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { OPTIONAL_PACKAGES } from '../../src/support/optional.js';
import { projectRoot, scratchFolder } from './helpers.js';
import { start } from './processes.js';

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** A copy of the compiled product whose node_modules has no optional package, whatever the checkout has, but `files`. */
export function installationWith(files = {}) {
  const root = scratchFolder();
  for (const name of ['dist', 'configs', 'package.json'])
    cpSync(join(projectRoot, name), join(root, name), { recursive: true });
  const modules = join(projectRoot, 'node_modules');
  const names = readdirSync(modules).flatMap((name) =>
    name.startsWith('@') ? readdirSync(join(modules, name)).map((inner) => `${name}/${inner}`) : [name],
  );
  for (const name of names.filter((name) => !name.startsWith('.') && !(name in OPTIONAL_PACKAGES))) {
    mkdirSync(dirname(join(root, 'node_modules', name)), { recursive: true });
    symlinkSync(join(modules, name), join(root, 'node_modules', name), 'junction');
  }
  writeFiles(join(root, 'node_modules'), files);
  const env = { ...process.env, ACBILSTM_CACHE: join(root, 'cache'), HF_HUB_OFFLINE: '1' };
  const run = (...words) =>
    start(process.execPath, [join(root, 'dist/cli/main.js'), ...words], { cwd: root, env }).ended;
  return { root, run };
}

/** The training and dev loss of each epoch of a run. */
export function lossCurve(folder) {
  const lines = readFileSync(join(folder, 'metrics.jsonl'), 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line)).flatMap(({ trainLoss, dev }) => [trainLoss, dev.loss]);
}
