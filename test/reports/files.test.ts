import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inflateSync } from 'node:zlib';
import fc from 'fast-check';
import { SaxesParser } from 'saxes';
import { beforeAll, expect, test } from 'vitest';
import { textDrawing, toSvg, WIDE } from '../../src/reports/figures/figure.js';
import { toPdf } from '../../src/reports/figures/pdf.js';
import { widthOf, wrapped } from '../../src/reports/figures/wrap.js';
import { renderExperiment, writeReport } from '../../src/reports/write.js';
import { noteWritten } from '../../src/storage/outputs.js';
import { printable } from '../../src/support/printable.js';
import { scratchFolder } from '../support/helpers.js';
import { useCache } from '../support/runs.js';
import { AWKWARD, sampleExperiment } from './samples.js';

let files: Map<string, string | Buffer>;
beforeAll(async () => {
  files = await renderExperiment(
    sampleExperiment(['基线模型', ...AWKWARD].map((name) => ({ name, group: '../复旦' }))),
  );
});

const fileEnding = (end) => [...files].find(([name]) => name.endsWith(end))[1];

/** Throws unless the file is well-formed XML. */
function textsIn(svg) {
  const [parser, texts] = [new SaxesParser({ xmlns: true }), []];
  parser.on('text', (text) => texts.push(text));
  parser.write(svg).close();
  return texts;
}

/** The characters that a PDF's fonts map their glyphs to, and whether it embeds every font. */
function readPdf(pdf) {
  const source = pdf.toString('latin1');
  const streams = [...source.matchAll(/FlateDecode[^>]*>>\nstream\n(.*?)\nendstream/gs)].map(([, bytes]) =>
    inflateSync(Buffer.from(bytes, 'latin1')).toString('latin1'),
  );
  const points = streams
    .filter((one) => one.includes('begincmap'))
    .join()
    .match(/(?<=<)[0-9a-f]{4}(?=>)/g);
  const count = (pattern) => source.split(pattern).length - 1;
  return {
    characters: points.map((point) => String.fromCharCode(Number.parseInt(point, 16))),
    isEmbedded: count('/FontFile2') === count('/Subtype /Type0') && count('/Subtype /Type1') === 0,
  };
}

test('each page links to its own tables and figures, and every link has a file', () => {
  const linked = ['report.html', 'report.zh.html'].map((name) => files.get(name).match(/(?<=<a href=")[^#"]+/g));
  expect(new Set(linked.flat())).toEqual(new Set(files.keys()));
  expect(linked[0].filter((name) => name.includes('.zh.'))).toEqual(['report.zh.html']);
  const drawn = files.get('report.html').split('<div class="wide">').length - 1;
  const pdfs = [...files.keys()].filter((name) => /^figures\/[a-z0-9-]+\.pdf$/.test(name));
  expect([drawn, pdfs.length]).toEqual([7, 7]);
});

test('an SVG stands alone, with its legend and its names as text', () => {
  for (const [name, content] of files) if (name.endsWith('.svg')) textsIn(content);
  const expected = ['验证集最优', '差异不显著', '基线模型', ...AWKWARD.map(printable)];
  expect(textsIn(fileEnding('forest.zh.svg'))).toEqual(expect.arrayContaining(expected));
});

test('a PDF embeds the glyphs of its legend and names, in any script that the fonts have', async () => {
  expect(readPdf(fileEnding('forest.zh.pdf'))).toEqual({
    characters: expect.arrayContaining([...'验证集最优基线模型<&']),
    isEmbedded: true,
  });
  const svg = toSvg({ title: '', panels: () => [textDrawing('α 啣 😀', WIDE)] }, WIDE);
  const pdf = await toPdf(svg, '');
  expect(readPdf(pdf).characters).toEqual(expect.arrayContaining([...'α啣[U+1F600]']));
  expect((await toPdf(svg, '')).equals(pdf)).toBe(true);
});

test('a figure that a new report lacks is removed, unless someone has changed it', async () => {
  useCache();
  const folder = scratchFolder();
  const page = (...names) => [['report.html', names.map((name) => `<a href="figures/${name}">`).join()]];
  const report = (...names) => new Map([...page(...names), ...names.map((name) => [`figures/${name}`, name])]);
  for (const path of await writeReport(report('kept.svg', 'old.svg', 'edited.svg'), folder))
    await noteWritten(path, 'report');
  appendFileSync(join(folder, 'figures/edited.svg'), '!');
  await writeReport(report('kept.svg'), folder);
  expect(['kept', 'old'].map((name) => existsSync(join(folder, `figures/${name}.svg`)))).toEqual([true, false]);
  expect(readFileSync(join(folder, 'figures/edited.svg'), 'utf8')).toBe('edited.svg!');
});

test('a wrapped name fits its room, and is whole unless it says otherwise', () => {
  const names = fc.string({ unit: fc.constantFrom(...'aW1. =/中𠮷，', 'learningRate'), maxLength: 40 });
  const property = fc.property(
    names,
    fc.integer({ min: 40, max: 300 }),
    fc.integer({ min: 1, max: 5 }),
    (name, room, most) => {
      const shown = wrapped(name, room, most);
      expect([widthOf(shown) <= room, shown.split('\n').length <= most]).toEqual([true, true]);
      if (!shown.includes('…')) expect(shown.replace(/\s/g, '')).toBe(name.replace(/\s/g, ''));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});
