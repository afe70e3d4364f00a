import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { report } from '../../src/index.js';
import { renderExperiment, writeReport } from '../../src/reports/write.js';
import { printable } from '../../src/support/printable.js';
import {
  AWKWARD,
  awkwardExperiment,
  crowdedExperiment,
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

/** A laptop, a tablet, a small phone, and what is left of A4 between the page's margins. */
const VIEWS = [
  [1024, 'screen'],
  [768, 'screen'],
  [360, 'screen'],
  [688, 'print'],
];

/** Runs in the page. Names whatever is cut, covered or too small to read, and each interval that has no name beside it. */
function layoutFaults() {
  const faults = [];
  const boxesOf = (root, selector) =>
    [...root.querySelectorAll(selector)]
      .map((element) => ({ element, box: element.getBoundingClientRect() }))
      .filter(({ box }) => box.width > 0);
  if (document.documentElement.scrollWidth > window.innerWidth) faults.push('the page scrolls sideways');
  for (const { element: svg, box: frame } of boxesOf(document, 'svg')) {
    const kind = svg.closest('figure').className;
    if (frame.width < 0.75 * svg.viewBox.baseVal.width) faults.push(`${kind} is scaled to ${frame.width} px`);
    const texts = boxesOf(svg, 'text');
    for (const { element, box } of texts) {
      const isInside =
        box.left > frame.left - 1 &&
        box.right < frame.right + 1 &&
        box.top > frame.top - 1 &&
        box.bottom < frame.bottom + 1;
      if (!isInside) faults.push(`${kind}: ${element.textContent} is cut`);
    }
    const level = texts.filter(({ element }) => !element.getAttribute('transform')?.includes('rotate'));
    for (const [index, { element, box }] of level.entries()) {
      const covered = level
        .slice(0, index)
        .find(
          ({ box: b }) =>
            box.left + 1 < b.right && b.left + 1 < box.right && box.top + 3 < b.bottom && b.top + 3 < box.bottom,
        );
      if (covered) faults.push(`${kind}: ${element.textContent} covers ${covered.element.textContent}`);
    }
    for (const { element, box } of kind === 'forest' ? boxesOf(svg, '[aria-label=dot] circle') : []) {
      const isNamed = texts.some(
        ({ box: name }) => name.right < box.left && Math.abs(name.top + name.bottom - box.top - box.bottom) < 8,
      );
      if (!isNamed) faults.push(`${element.textContent} has no name`);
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

  /** Opens a page, checks what must hold for any in each language and view, and returns it with the kinds of its figures. */
  async function open([path]) {
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    const url = pathToFileURL(path).href;
    const events = [];
    page.on('console', (message) => events.push(message.text()));
    page.on('pageerror', (error) => events.push(error.message));
    page.on('dialog', (dialog) => events.push(dialog.message()) && dialog.dismiss());
    page.on('request', (request) => events.push(request.url()));
    await page.goto(url);
    await page.emulateMedia({ media: 'print' });
    expect(await page.locator('details figure:not(:visible)').count(), 'what is folded away prints').toBe(0);

    for (const other of ['中文', 'English']) {
      await page.$$eval('details', (all) => all.map((one) => one.setAttribute('open', '')));
      for (const [width, media] of VIEWS) {
        await page.setViewportSize({ width, height: 800 });
        await page.emulateMedia({ media });
        expect(await page.evaluate(layoutFaults), `${page.url()} at ${width} px`).toEqual([]);
      }
      await page.emulateMedia({ media: 'screen' });
      await page.getByRole('link', { name: other }).click();
      await page.waitForLoadState();
    }
    expect(events).toEqual([url, url.replace('.html', '.zh.html'), url]);
    expect(await page.evaluate(() => getComputedStyle(document.body).maxWidth)).toBe('940px');
    await page.setViewportSize({ width: 1024, height: 800 });
    await page.$$eval('details', (all) => all.map((one) => one.setAttribute('open', '')));
    const figures = await page.$$eval('figure', (all) =>
      all
        .filter((one) => one.querySelector('svg[role=img], table')?.getBoundingClientRect().height > 30)
        .map((one) => one.className),
    );
    return { page, figures };
  }

  const openExperiment = async (content) => open(await writeReport(await renderExperiment(content), scratchFolder()));

  test('a trained run has its figures', async () => {
    const project = smallProject({ encoder: LEARNED, training: { learningRate: 1e-6 } });
    await project.train();
    const { page, figures } = await open((await report({ folder: project.out })).files);
    expect(await page.locator('main > :first-child').innerText()).toMatch(/weakest class is.*commonest confusion/);
    await page.locator('.confusion').getByRole('link', { name: 'SVG' }).click();
    await page.waitForURL('**/figures/confusion.svg');
    expect(await page.locator('text').allTextContents()).toEqual(expect.arrayContaining(['体育', 'Predicted']));
    expect(figures).toEqual(['curves', 'confusion', 'classes', 'coverage', 'results', 'mistakes']);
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

  test('the widest table fits, and on a phone each of its figures has its heading', async () => {
    const content = crowdedExperiment();
    const { page } = await openExperiment(content);
    await page.setViewportSize({ width: 360, height: 800 });
    const interval = page.locator('.results td[data-name="95% CI"]').first();
    expect(await interval.evaluate((cell) => getComputedStyle(cell, '::before').content)).toBe('"95% CI"');
    const names = (await page.locator('.forest .narrow text').allTextContents()).map((name) =>
      name.replaceAll(' ', ''),
    );
    expect(names).toEqual(expect.arrayContaining(content.results.map(({ name }) => name.replaceAll(' ', ''))));
  });

  test('awkward names stay text', async () => {
    const { page } = await openExperiment(awkwardExperiment());
    for (const place of ['.results td', '.forest text', '.confusion text', '.mistakes td', 'aside td']) {
      expect(await page.locator(place).allTextContents()).toEqual(expect.arrayContaining(AWKWARD.map(printable)));
    }
    expect([await page.locator('script').count(), await page.title()]).toEqual([0, `${AWKWARD[8]} · acbilstm`]);
  });
});
