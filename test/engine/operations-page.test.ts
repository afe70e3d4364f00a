import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modelTf } from '../../src/engine/operations/namespace.js';
import { Layers } from '../../src/models/layers.js';
import { projectRoot } from '../support/helpers.js';
import { golden } from './golden.js';
import { operations } from './operations.js';

const path = join(projectRoot, 'docs/reference/operations.md');
const page = readFileSync(path, 'utf8');
const GENERATED = /(?<=<!-- Written by npm run docs:operations\. -->\n)(.+\n)+/;

const functionsIn = (cases) => Object.keys(cases).filter((name) => !name.includes(' '));
const hasGradient = (name) => Object.values(golden.results[name].gradients).some(({ data }) => data.some(Boolean));

test('docs/reference/operations.md lists the tested operations (npm run docs:operations rewrites it)', async () => {
  const list = (names) => names.map((name) => `\`${name}\``).join(', ');
  const rows = Object.entries(operations).map(([kind, cases]) => {
    const names = functionsIn(cases);
    return [kind, list(names.filter(hasGradient)), list(names.filter((name) => !hasGradient(name)))];
  });
  const table = [['Kind', 'With a gradient', 'Without'], ['---', '---', '---'], ...rows];
  expect(page).toMatch(GENERATED);
  const text = table.map((cells) => `| ${cells.join(' | ')} |\n`).join('');
  await expect(page.replace(GENERATED, () => text)).toMatchFileSnapshot(path);
});

test('each listed name is a function of layers.tf', () => {
  const lookUp = (name) => name.split('.').reduce((owner, key) => owner?.[key], modelTf);
  const names = Object.values(operations).flatMap(functionsIn);
  expect(names.filter((name) => typeof lookUp(name) !== 'function')).toEqual([]);
});

test('the page has every public member of Layers', () => {
  const source = readFileSync(join(projectRoot, 'src/models/layers.ts'), 'utf8');
  const isPublic = (name) => name !== 'constructor' && !new RegExp(`private (readonly )?${name}\\b`).test(source);
  const members = [...Object.keys(new Layers()), ...Object.getOwnPropertyNames(Layers.prototype)].filter(isPublic);
  expect(members).toContain('gru');
  expect(members.filter((name) => !new RegExp(`\`${name}[\`(]`).test(page))).toEqual([]);
});
