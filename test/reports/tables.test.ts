import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { parseHTML } from 'linkedom';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { experimentCsv, runCsv } from '../../src/reports/csv.js';
import { shortened } from '../../src/reports/format.js';
import { escapeLatex, toLatex } from '../../src/reports/latex.js';
import { toMarkdown } from '../../src/reports/markdown.js';
import { experimentSections, runSections } from '../../src/reports/tables.js';
import { printable } from '../../src/support/printable.js';
import { AWKWARD, awkwardExperiment, crowdedExperiment, range, sampleDetails, sampleExperiment } from './samples.js';

const rendered = (markdown) => parseHTML(`<html><body>${marked.parse(markdown)}</body></html>`).document;
const cellsOf = (table) =>
  [...table.querySelectorAll('tr')].map((row) => [...row.children].map((one) => one.textContent));
const markdownOf = (report) => toMarkdown(report.name, experimentSections(report));

/** Unquoted numbers become numbers, as in a spreadsheet. */
const sheetOf = (csv) =>
  parse(csv, {
    bom: true,
    columns: true,
    cast: (value, { quoting }) => (!quoting && /\d/.test(value) ? +value : value),
  });

const PIECES = [
  ...'\\`*_[]()<>|~&$#!{}^%-=+@:;"\' \n\r\t1a中😀',
  'http://a.b',
  'www.a.b',
  'a@b.cn',
  '&amp;',
  '<b>',
  '<0.1',
];
const texts = fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 8 }).map((text) => text.trim() || 'x');
const SEEDED = { seed: 1, numRuns: 150 };

function twoVariants() {
  const spread = (mean, sd) => ({ mean, sd, interval: [mean - 0.02, mean + 0.01] });
  const dev = (mean) => ({ accuracy: spread(mean, 0), macroF1: spread(0.1, 0), loss: 1 });
  const report = sampleExperiment([
    { name: '基线', accuracy: spread(0.85, 0.0123), macroF1: spread(0.7, 0.02), dev: dev(0.8), seconds: 1234.5 },
    { name: 'b', runs: 1, accuracy: spread(0.8, null), macroF1: spread(0.6, null), dev: dev(0.9), seconds: 2.34 },
  ]);
  report.results[1].versusBaseline = { mean: -0.05, interval: [-0.07, -0.03], p: 0.0002, adjustedP: 0.0004 };
  return report;
}

test('the Markdown table gives percentages, and marks the winner on dev', () => {
  const page = rendered(markdownOf(twoVariants()));
  expect(cellsOf(page.querySelector('table'))).toEqual([
    ['Variant', 'Runs', 'Dev', 'Test accuracy', '95% CI', 'Macro-F1', 'Δ', 'Adj. p', 'Seconds'],
    ['基线', '3', '80.00', '85.00 ± 1.23', '83.00 to 86.00', '70.00 ± 2.00', 'baseline', '', '1,235'],
    ['b', '1', '90.00', '80.00', '78.00 to 81.00', '60.00', '−5.00', '<0.001', '2.3'],
  ]);
  expect([...page.querySelectorAll('strong')].map((one) => one.textContent)).toEqual(['90.00']);
});

test('the number of weights has a column only if some variant has one', () => {
  const report = twoVariants();
  expect(sheetOf(experimentCsv(report))[0]).not.toHaveProperty('weights');
  report.results[1].weights = 1_234_567;
  const cells = cellsOf(rendered(markdownOf(report)).querySelector('table'));
  expect(cells.map((row) => row.at(-2))).toEqual(['Weights', '', '1,234,567']);
  expect(sheetOf(experimentCsv(report)).map(({ weights }) => weights)).toEqual(['', 1_234_567]);
});

test('each group has a table, dev scores are never headed as test scores, and unfinished runs are named', () => {
  const variants = [{ group: 'x' }, { group: 'y' }, { group: 'x' }, { group: 'x', split: 'dev' }];
  const report = sampleExperiment(
    variants.map((variant, index) => ({ name: `v${index}`, ...variant })),
    { unfinished: [{ name: 'v9/seed-1', error: 'The disk is full\n  at a stack' }] },
  );
  const tables = [...rendered(markdownOf(report)).querySelectorAll('table')].map(cellsOf);
  expect(tables.map((rows) => rows.slice(1).map(([name]) => name))).toEqual([
    ['v0', 'v2'],
    ['v1'],
    ['v3'],
    ['v9/seed-1'],
  ]);
  expect(tables[2][0][2]).toBe('Dev accuracy');
  expect(sheetOf(experimentCsv(report)).at(-1)).toMatchObject({ name: 'v9/seed-1', runs: 0, accuracy: '' });
});

test('any text stays text in Markdown', () => {
  const property = fc.property(texts, (text) => {
    const table = { columns: ['a', 'b'], textColumns: 2, rows: [[text, 'end']] };
    const page = rendered(toMarkdown(text, [{ heading: text, caption: 'c', table }]));
    const places = ['h1', 'h2', 'td'].map((tag) => page.querySelector(tag));
    expect(places.map((one) => [one.textContent, one.children.length])).toEqual(Array(3).fill([printable(text), 0]));
    expect(page.querySelectorAll('td')[1].textContent).toBe('end');
  });
  fc.assert(property, { ...SEEDED, examples: AWKWARD.map((text) => [text]) });
});

test('the CSV starts with a byte-order mark, and its numbers stay numbers, negative ones too', () => {
  const report = twoVariants();
  report.results[1].settings = { shift: -1, sizes: [2, 3] };
  const csv = experimentCsv(report);
  expect([csv[0], csv.split('\r\n').length]).toEqual(['\ufeff', 4]);
  expect(sheetOf(csv)).toMatchObject([
    { name: '基线', accuracy: 0.85, accuracySd: 0.0123, isBaseline: 'TRUE', difference: '', seconds: 1234.5 },
    { accuracySd: '', devAccuracy: 0.9, difference: -0.05, differenceLow: -0.07, shift: -1, sizes: '[2,3]' },
  ]);
});

test('any text stays text in the CSV, and only what starts like a formula is changed', () => {
  const report = twoVariants();
  const property = fc.property(texts, (text) => {
    Object.assign(report.results[0], { name: text, group: text, settings: { [text]: text } });
    const guarded = /^[=+\-@]/.test(text) ? `'${text}` : text;
    expect(sheetOf(experimentCsv(report))[0]).toMatchObject({ name: guarded, group: guarded, [guarded]: guarded });
  });
  fc.assert(property, { ...SEEDED, examples: AWKWARD.map((text) => [text]) });
});

test("a run's tables hold each class, then the overall scores", () => {
  const outcome = sampleDetails(['macro', '__proto__', '-1']);
  const { perClass, macroF1, weightedF1, accuracy } = outcome.scores;
  expect(sheetOf(runCsv({ outcome })).map(({ kind, label, f1 }) => [kind, label, f1])).toEqual([
    ...Object.values(perClass).map(({ f1 }, index) => ['class', ['macro', '__proto__', "'-1"][index], f1]),
    ['macro', '', macroF1],
    ['weighted', '', weightedF1],
  ]);
  const rows = cellsOf(rendered(toMarkdown('run', runSections({ outcome }))).querySelector('table'));
  expect(rows.at(-1)).toEqual(['Accuracy', '60', '', '', (100 * accuracy).toFixed(2)]);
});

test('no text leaves a command, a special character or an open group in LaTeX', () => {
  const ESCAPE = /\\text(backslash|asciitilde|asciicircum|less|greater|bar|asciigrave)\{\}|\\[#$%&_{}]|\{[[\]*()]?\}/g;
  const property = fc.property(texts, (text) => {
    expect(escapeLatex(text).replace(ESCAPE, 'x')).not.toMatch(/[\\{}$&#^_~%<>|[*\n]|--/);
  });
  fc.assert(property, SEEDED);
  const latex = toLatex('t', experimentSections(awkwardExperiment()));
  for (const start of ['a\\_b \\& c & 3', '\\textbackslash{}input\\{x\\} & 3', '{[}x{]} & 3']) {
    expect(latex).toContain(`\n${start}`);
  }
});

test('a LaTeX table too long for a page breaks across pages', () => {
  const environments = (count) =>
    toLatex('t', experimentSections(sampleExperiment(range(count).map(String)))).match(/(?<=\\begin\{)\w+/g);
  expect([environments(30), environments(31)]).toEqual([
    ['table', 'tabular'],
    ['longtable', 'longtable'],
  ]);
});

test('each LaTeX table has a label of its own, in ASCII', () => {
  const groups = ['Fudan', 'fudan', '复旦', '搜狗', '}%'];
  const latex = toLatex('My run', experimentSections(sampleExperiment(groups.map((group) => ({ name: 'a', group })))));
  const labels = latex.match(/(?<=\\label\{)[^}]*/g);
  expect([labels[0], new Set(labels).size]).toEqual(['tab:my-run:fudan-results', 5]);
  expect(labels.join('')).toMatch(/^[a-z0-9:-]+$/);
});

test('a LaTeX table too wide for a page is dealt into parts, which each name the variants', () => {
  const [section] = experimentSections(crowdedExperiment());
  const headings = toLatex('t', [section])
    .match(/(?<=\\toprule\n).*/g)
    .map((line) => line.split(' & '));
  expect(headings.map(([first]) => first)).toEqual(['Variant', 'Variant']);
  expect(headings.flat().length).toBe(section.table.columns.length + 1);
});

test('a long name keeps both its ends, and whole characters', () => {
  expect(shortened('weighting.alpha=0.5', 19)).toBe('weighting.alpha=0.5');
  expect(shortened('weighting.alpha=0.5', 11)).toBe('weigh…a=0.5');
  expect(shortened('𠮷'.repeat(1000), 10)).toBe('𠮷𠮷…𠮷𠮷');
});
