import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { renderSettingsPage } from '../../scripts/settings-page.js';
import { loadConfig } from '../../src/config/load.js';
import { configOutline, formsOf, isSection, outlineByKey, typesOf } from '../../src/config/outline.js';
import { bert } from '../../src/encoders/bert/definition.js';
import { loadRunConfig } from '../../src/runs/config.js';
import { recipeForSize } from '../../src/runs/default-recipe.js';
import { silentReporter } from '../../src/support/reporter.js';
import { projectRoot } from '../support/helpers.js';

const path = join(projectRoot, 'docs/reference/settings.md');
const page = readFileSync(path, 'utf8');

test('docs/reference/settings.md matches the schema (npm run docs:settings rewrites it)', async () => {
  await expect(renderSettingsPage(page)).toMatchFileSnapshot(path);
});

/** The cells of a section's tables. */
function rowsUnder(heading) {
  const [, text] = renderSettingsPage(page).split(`\n## ${heading}\n`);
  const lines = text.split('\n## ')[0].split('\n');
  return lines
    .filter((line) => line.startsWith('|'))
    .map((line) =>
      line
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
}
const bare = (cell) => cell.replace(/[`†]/g, '');

test.each(['weighting', 'encoder', 'model', 'second'])(
  'each %s type shows each setting once, with its default',
  (key) => {
    for (const form of formsOf(configOutline().properties[key])) {
      let holders = '';
      const shown = rowsUnder(`\`${key}\``).filter(([first, setting]) => {
        holders = first || holders;
        return setting.startsWith('`') && holders.includes(`\`${typesOf(form)[0]}\``) !== holders.startsWith('All');
      });
      const expected = Object.entries(form.properties)
        .filter(([name, outline]) => name !== 'type' && !isSection(outline))
        .map(([name, { default: value = '' }]) => `${key}.${name} ${Array.isArray(value) ? `[${value}]` : value}`);
      expect(shown.map(([, setting, , fallback]) => bare(`${setting} ${fallback}`)).sort()).toEqual(expected.sort());
    }
  },
);

test.each([
  [2999, 1],
  [3000, 2],
])('the page has every default that train replaces on %i rows with no config', async (rows, column) => {
  const layers = vi.spyOn(bert.adapters, 'countLayers').mockResolvedValue(12);
  onTestFinished(() => layers.mockRestore());
  const dataset = { train: Array(rows), labels: ['a', 'b'] };
  const recipe = await recipeForSize(dataset, (await loadRunConfig({})).config, [], silentReporter);
  const [{ config }, { config: plain }] = [await loadRunConfig({ recipe }), await loadConfig({ config: {} })];
  const valueIn = (settings, key) => `${key.split('.').reduce((section, name) => section?.[name], settings)}`;
  const replaced = [...outlineByKey()]
    .filter(([key, outline]) => !isSection(outline) && valueIn(config, key) !== valueIn(plain, key))
    .map(([key]) => [key, valueIn(config, key)]);
  const stated = rowsUnder('With no config')
    .slice(2)
    .filter((cells) => cells[column])
    .map((cells) => [bare(cells[0]), bare(cells[column]).split(' ')[0]]);
  expect(stated.sort()).toEqual(replaced.sort());
});
