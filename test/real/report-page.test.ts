import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { report } from '../../src/index.js';
import { writeExperimentReport } from '../../src/reports/write.js';
import { printable } from '../../src/support/printable.js';
import {
  AWKWARD,
  awkwardExperiment,
  FACTORS,
  gridOf,
  longLabels,
  range,
  sampleExperiment,
} from '../reports/samples.js';
import { scratchFolder } from '../support/helpers.js';
import { LEARNED, smallProject } from '../support/runs.js';

const CHROMIUM = '/usr/bin/chromium';
const CLOSE_UP = ['confusion', 'classes', 'mistakes'];

/** Runs in the page. Names each text that leaves its figure, or covers another. */
function layoutFaults() {
  const faults = [];
  if (document.documentElement.scrollWidth > window.innerWidth) faults.push('the page scrolls sideways');
  for (const figure of document.querySelectorAll('figure')) {
    const frame = figure.getBoundingClientRect();
    const boxes = [...figure.querySelectorAll('svg text')]
      .map((element) => ({ element, box: element.getBoundingClientRect() }))
      .filter(({ box }) => box.width > 0);
    for (const { element, box } of boxes) {
      if (box.left < frame.left - 8 || box.right > frame.right + 8) faults.push(`${element.textContent} sticks out`);
    }
    const level = boxes.filter(({ element }) => !element.getAttribute('transform')?.includes('rotate'));
    for (const [index, { element, box }] of level.entries()) {
      const covered = level
        .slice(0, index)
        .find(
          ({ box: b }) =>
            box.left + 1 < b.right && b.left + 1 < box.right && box.top + 3 < b.bottom && b.top + 3 < box.bottom,
        );
      if (covered) faults.push(`${figure.className}: ${element.textContent} covers ${covered.element.textContent}`);
    }
  }
  return faults;
}

describe.skipIf(!existsSync(CHROMIUM))('in Chromium', () => {
  let browser: Awaited<ReturnType<typeof chromium.launch>>;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: CHROMIUM });
  });
  afterAll(() => browser.close());

  /** Opens a page, checks what must hold for any, and returns it with the kinds of its figures. */
  async function open([path]) {
    const page = await browser.newPage({ viewport: { width: 1100, height: 800 } });
    onTestFinished(() => page.close());
    const url = pathToFileURL(path).href;
    const events = [];
    page.on('console', (message) => events.push(message.text()));
    page.on('pageerror', (error) => events.push(error.message));
    page.on('dialog', (dialog) => events.push(dialog.message()) && dialog.dismiss());
    page.on('request', (request) => events.push(request.url()));
    await page.goto(url);
    for (const summary of (await page.locator('details:not([open]) > summary').all()).reverse()) await summary.click();

    expect(events).toEqual([url]);
    expect(await page.evaluate(() => getComputedStyle(document.body).maxWidth)).toBe('1000px');
    expect(await page.evaluate(layoutFaults)).toEqual([]);
    const figures = await page.$$eval('figure', (all) =>
      all
        .filter((one) => one.querySelector('svg[role=img], table')?.getBoundingClientRect().height > 30)
        .map((one) => one.className),
    );
    return { page, figures };
  }

  const openExperiment = async (content) => open(await writeExperimentReport(content, scratchFolder()));

  test('a trained run has its figures', async () => {
    const project = smallProject({ encoder: LEARNED, training: { learningRate: 1e-6 } });
    await project.train();
    const { figures } = await open((await report({ folder: project.out })).files);
    expect(figures).toEqual(['curves', 'confusion', 'classes', 'results', 'mistakes']);
  });

  test('each group has its own figures, and the page refuses a script', async () => {
    const grid = [{ name: 'no weighting' }, ...FACTORS].map((variant) => ({ ...variant, group: '复旦' }));
    const models = range(40).map((index) => ({ name: `model ${index}`, group: '搜狗' }));
    const { page, figures } = await openExperiment(sampleExperiment([...grid, ...models]));
    const rest = ['time', 'curves', ...CLOSE_UP, ...CLOSE_UP];
    expect(figures).toEqual(['results', 'forest', 'grid', ...rest, 'results', 'forest', ...rest]);
    await expect(page.addScriptTag({ content: 'document.title = "ran"' })).rejects.toThrow('Content Security Policy');
  });

  test('a thousand variants and 200 long labels stay legible', async () => {
    const content = sampleExperiment(gridOf({ a: range(40), b: range(25) }), { labels: longLabels(200) });
    expect((await openExperiment(content)).figures).toEqual(expect.arrayContaining(['forest', 'grid', ...CLOSE_UP]));
  });

  test('awkward names stay text', async () => {
    const { page } = await openExperiment(awkwardExperiment());
    for (const place of ['.results td', '.forest text', '.confusion text', '.mistakes td', 'aside td']) {
      expect(await page.locator(place).allTextContents()).toEqual(expect.arrayContaining(AWKWARD.map(printable)));
    }
    expect([await page.locator('script').count(), await page.title()]).toEqual([0, `${AWKWARD[8]} · acbilstm`]);
  });
});
