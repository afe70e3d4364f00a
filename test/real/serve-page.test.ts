// The jobs that people bring to the page of `serve`, in Chromium. With SCREENSHOTS=FOLDER, it leaves pictures there.
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { serve, train } from '../../src/index.js';
import { fixture, scratchFolder } from '../support/helpers.js';
import { headlines, useCache, writeRows } from '../support/runs.js';

const CHROMIUM = '/usr/bin/chromium';
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
/** The stored models know two of the three topics. */
const TEN_ROWS = headlines(15).filter(([, label]) => label !== '教育');
const poll = (read) => expect.poll(read, { timeout: 30_000, interval: 20 });

describe.skipIf(!existsSync(CHROMIUM))('in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: CHROMIUM });
  });
  afterAll(() => browser.close());

  /** The test fails if the page throws, is refused by its own policy, or asks another server. */
  async function open(checkpoint, { token = undefined, ...device } = {}) {
    const server = await serve({ checkpoint, port: 0, token });
    const page = await browser.newPage({ locale: 'en-GB', viewport: { width: 1024, height: 800 }, ...device });
    page.setDefaultTimeout(30_000);
    const faults = [];
    page.on('console', (message) => message.text().includes('Failed to load resource') || faults.push(message.text()));
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('dialog', (dialog) => faults.push(dialog.message()) && dialog.dismiss());
    page.on('request', (request) => request.url().includes(server.url) || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      await server.close();
      expect(faults).toEqual([]);
    });
    await page.goto(server.url);
    const shown = (selector) => page.locator(selector).allInnerTexts();
    /** Gives the answer's sentence, the count of lines, or the complaint. */
    async function ask(text) {
      await page.locator('#text').fill(text);
      await page.locator('#form .primary').click();
      return page.locator('#result p, #status .failed').first().innerText();
    }
    async function look(name) {
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(
        page.viewportSize().width,
      );
      const { SCREENSHOTS } = process.env;
      if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}.png`), fullPage: true });
    }
    /** Holds the requests of a route until the result is called. */
    async function hold(route) {
      let release: () => void;
      const released = new Promise((resolve) => {
        release = resolve;
      });
      await page.route(`**/${route}`, (held) => released.then(() => held.continue()).catch(() => {}));
      return release;
    }
    return { server, page, shown, ask, look, hold };
  }

  async function trained(rows, header) {
    const folder = useCache(scratchFolder());
    const data = writeRows(join(folder, 'data.tsv'), rows, header);
    return (await train({ config: { data: { path: data }, model: { type: 'svm' } }, out: join(folder, 'run') }))
      .checkpoint;
  }

  test('a text gets its label at once and its explanation after, and no other label passes for the answer', async () => {
    const { server, page, shown, ask, look, hold } = await open(fixture('format-1/network'), { token: 's3cret' });
    expect(await ask('足球')).toBe('The token is missing or wrong.');
    await page.getByLabel('Token').fill('s3cret');
    const [release, predicted] = [await hold('explain'), page.waitForResponse('**/predict')];
    const sentence = await ask('足球冠军比赛，股票');
    const [{ label, probabilities }] = (await (await predicted).json()).predictions;
    expect(sentence).toBe(`This text is most likely ${label} (${(100 * probabilities[label]).toFixed(1)}%).`);
    expect(await shown('.shaded')).toEqual([]);
    const explained = page.waitForResponse('**/explain');
    release();
    const [{ words }] = (await (await explained).json()).explanations;
    await poll(() => shown('.shaded span')).toEqual(['足球', '冠军', '比赛', '，', '股票']);
    await page.getByText('Every word in figures').click();
    const figures = (await shown('td:nth-child(2)')).map((cell) => Number(cell.replace('−', '-')));
    expect(figures).toEqual(words.map(({ contribution }) => expect.closeTo(100 * contribution, 1)));
    await look('one-text');

    const colours = () =>
      page.locator('.labels button').evaluateAll((all) => all.map((one) => getComputedStyle(one).backgroundColor));
    const before = await colours();
    await page.getByRole('button', { pressed: false }).filter({ hasText: '%' }).first().click();
    await page.locator('.shaded').waitFor();
    expect([await shown('.sentence'), await colours()]).toEqual([[sentence], before]);
    expect(await shown('h3')).toEqual([expect.stringContaining('which is not the answer')]);
    await look('other-label');

    const markup = '<img src=x onerror=alert(1)> **&amp;** {label} </script><b>𠮷</b>';
    await ask(markup);
    expect([await page.locator('.shaded').textContent(), await page.locator('img, b').count()]).toEqual([markup, 0]);
    expect(await ask('球，'.repeat(5000))).toContain('most likely');
    await page.locator('.shaded').waitFor();
    expect(await ask('球'.repeat(10_001))).toBe('Line 1 has over 10,000 characters. Shorten it.');
    await server.close();
    expect(await ask('足球')).toBe('The server cannot be reached.');
  });

  test('no answer stays under, or arrives for, another text or model, and blank input gets none', async () => {
    const checkpoint = join(scratchFolder(), 'model');
    cpSync(fixture('format-1/svm'), checkpoint, { recursive: true });
    const { server, page, shown, ask, hold } = await open(checkpoint);
    await ask('足球冠军');
    await page.locator('.shaded').waitFor();
    rmSync(checkpoint, { recursive: true });
    cpSync(fixture('format-1/forest'), checkpoint, { recursive: true });
    await server.reload();
    await page.locator('.labels button').nth(1).click();
    await poll(() => shown('.explanation .failed')).toEqual([expect.stringContaining('another model')]);

    await page.locator('#text').press('a');
    expect(await shown('#result')).toEqual(['']);
    const [release, sent] = [await hold('predict'), page.waitForRequest('**/predict')];
    await page.locator('#text').press('Enter');
    await sent;
    const withdrawn = page.waitForEvent('requestfailed');
    await page.locator('#text').fill('股票');
    release();
    await withdrawn;
    expect(await shown('#result, #status')).toEqual(['', '']);
    for (const blank of ['', ' \n\u3000\u200b\n']) expect(await ask(blank)).toBe('Type or paste a text first.');
  });

  test('on a Chinese phone, ten lines get ten labels, and the switch of language keeps them', async () => {
    const { page, shown, ask, look } = await open(fixture('format-1/svm'), { locale: 'zh-CN', ...PHONE });
    const rows = TEN_ROWS;
    const lines = rows.map(([text]) => text).toSpliced(2, 0, '');
    expect(await ask(`${lines.join('\r\n')}\r\n`)).toContain('共 10 行');
    expect(await shown('.verdict strong')).toEqual(rows.map(([, label]) => label));
    expect((await shown('.lines summary .note'))[2]).toBe('4');
    await page.locator('.lines summary').nth(1).tap();
    await page.locator('.shaded').waitFor();
    expect(await shown('.sentence')).toEqual([expect.stringMatching(/^这条文本最可能属于财经/)]);
    expect(await page.locator('main').innerText()).not.toMatch(/[a-z]+ [a-z]+|undefined/);
    await look('ten-lines-phone');

    await page.getByRole('button', { name: 'English' }).tap();
    expect(await shown('.sentence')).toEqual([expect.stringMatching(/^This text is most likely 财经/)]);
    await page.getByLabel('These lines are one text').check();
    expect(await ask(lines.join('\n'))).toContain('This text is');
    await page.reload();
    await poll(() => shown('dt')).toContain('Contribution');
  });

  test('a GB18030 file is dropped in and taken away labelled', async () => {
    const { page, shown, look } = await open(fixture('format-1/svm'));
    async function drop(name, text) {
      const dataTransfer = await page.evaluateHandle(
        ([own, bytes]) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([Uint8Array.from(bytes)], own));
          return transfer;
        },
        [name, [...iconv.encode(text, 'gb18030')]],
      );
      await page.dispatchEvent('#drop', 'drop', { dataTransfer });
    }
    await drop('坏.xlsx', '不是表格');
    await poll(() => shown('#file-result .failed')).toEqual([expect.stringContaining('坏.xlsx: not a workbook')]);
    const rows = TEN_ROWS;
    await drop('工单.csv', ['甲,乙', ...rows.map(([text], at) => `${rows[9 - at][0]},${text}`)].join('\r\n'));
    await poll(() => shown('#file-result')).toEqual([expect.stringContaining('which column or sheet')]);
    await page.getByLabel('Column of the texts').fill('乙');
    await page.keyboard.press('Enter');
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Download').click()]);
    const lines = readFileSync(await download.path(), 'utf8')
      .trim()
      .split('\r\n');
    expect(download.suggestedFilename()).toBe('工单-labelled.csv');
    expect(lines.map((line) => line.split(',').slice(1, 3))).toEqual([['乙', 'prediction'], ...rows]);
    await look('file');
  });

  test('a multi-label model names all that apply, and each reason for no label has its words', async () => {
    const { page, shown, ask, look } = await open(fixture('format-1/multi-label'), PHONE);
    expect(await ask('足球冠军股票基金')).toMatch(/^These labels apply: (体育|财经) \(.*\), (体育|财经) \(.*\)\.$/);
    await page.locator('.shaded').waitFor();
    expect(await shown('.labels .answer')).toHaveLength(2);
    await look('multi-label-phone');
    await page.getByText('Give no label when unsure').tap();
    await page.locator('#threshold').fill('100');
    expect(await ask('足球')).toBe('No label: none is as probable as you asked for.');
    expect(await shown('.labels .answer')).toEqual([]);
    await page.locator('#threshold').fill('101');
    expect(await ask('足球')).toContain('from 0 to 100');
    await page.locator('#threshold').fill('');
    for (const [reason, words] of [
      ['uncertain', 'not sure enough'],
      ['unfamiliar', 'unlike those'],
      [undefined, 'No label applies'],
    ]) {
      await page.route('**/predict', async (route) => {
        const response = await route.fetch();
        const [prediction] = (await response.json()).predictions;
        await route.fulfill({
          response,
          json: { predictions: [{ ...prediction, label: null, labels: [], reason, confidence: 0.5 }] },
        });
      });
      expect(await ask('足球')).toContain(words);
    }
    await page.locator('.shaded').waitFor();
    await look('no-label-phone');
  });

  test('a hierarchy shows its path, and backs off to a parent', async () => {
    const rows = headlines(90).map(([text, top]) => [text, `${top}##${/^[足篮股基学考]/.test(text) ? '甲' : '乙'}`]);
    const { page, shown, ask, look } = await open(await trained(rows));
    expect(await ask('足球冠军比赛')).toMatch(/^This text is most likely 体育 › [甲乙] /);
    const [parent, child] = (await shown('#result .note'))[0].match(/[\d.]+/g).map(Number);
    await page.getByText('Give no label when unsure').click();
    await page.locator('#threshold').fill(String((parent + child) / 2));
    expect(await ask('足球冠军比赛')).toMatch(/^This text is under 体育 \(.*level below\.$/);
    await page.locator('.shaded').waitFor();
    expect(await page.locator('#result').innerText()).not.toContain('##');
    await look('hierarchy');
  });

  test('a model of pairs takes two boxes, a tab, or a file with two columns', async () => {
    const texts = headlines(61).map(([text]) => text);
    const rows = texts.slice(1).flatMap((text, at) => [
      [text, text, '同'],
      [text, texts[at], '异'],
    ]);
    const { server, page, shown, ask, look } = await open(await trained(rows, ['text', 'text_pair', 'label']), PHONE);
    expect(await ask('足球冠军')).toContain('Line 1 needs two texts');
    await ask('足球冠军\t足球冠军\n足球冠军\t股票基金');
    expect(await shown('.verdict strong')).toEqual(['同', '异']);
    await page.getByLabel('Second text of each pair').fill('股票基金');
    expect(await shown('#result')).toEqual(['']);
    expect(await ask('足球冠军')).toMatch(/^This pair is most likely 异/);
    await poll(() => shown('.shaded')).toEqual(['足球冠军', '股票基金']);
    await page.getByText('Every word in figures').click();
    expect(await shown('td:nth-child(2)')).toEqual(['1', '1', '2', '2']);
    await look('pair-phone');
    const post = (route, entry) => page.request.post(`${server.url}/${route}`, { data: { texts: [entry] } });
    expect((await (await post('predict', '足球')).json()).error).toContain('reads pairs');
    expect((await (await post('explain', ['足球', ' 足球'])).json()).explanations[0].words).toMatchObject([
      { word: '足球', field: 'text', start: 0 },
      { word: '足球', field: 'pair', start: 1 },
    ]);

    const buffer = Buffer.from('text,text_pair\n足球冠军,足球冠军\n,\n足球冠军,股票基金\n');
    await page.locator('#file').setInputFiles({ name: 'pairs.csv', mimeType: 'text/csv', buffer });
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Download').click()]);
    expect(readFileSync(await download.path(), 'utf8')).toMatch(/,足球冠军,同,.*\r\n,,,\r\n.*,股票基金,异,/);
    expect((await shown('#file-result p'))[0]).toContain('labelled: 2; given no label: 0; blank: 1');
  });
});
