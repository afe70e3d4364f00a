import { parseHTML } from 'linkedom';
import { expect, test, vi } from 'vitest';
import { labelledWith } from '../../src/data/labels.js';
import { joinParts } from '../../src/data/pairs.js';
import { findGrids } from '../../src/reports/grids.js';
import { chinese, english } from '../../src/reports/language.js';
import * as experiments from '../../src/reports/page/experiment.js';
import * as runs from '../../src/reports/page/run.js';
import { printable } from '../../src/support/printable.js';
import { taskOf } from '../../src/tasks/registry.js';
import {
  AWKWARD,
  awkwardExperiment,
  FACTORS,
  gridOf,
  longLabels,
  range,
  sampleDetails,
  sampleExperiment,
  withSettings,
} from './samples.js';

const experimentPage = (report, say = english) => experiments.experimentPage(report, say).markup;
const runPage = (report, say = english) => runs.runPage(report, say).markup;

/** As a wide screen shows it. */
function read(markup) {
  const { document } = parseHTML(markup);
  for (const copy of document.querySelectorAll('.narrow')) copy.remove();
  const all = (selector) => [...document.querySelectorAll(selector)];
  return { all, texts: (selector) => all(selector).map((one) => one.textContent) };
}

const gridsOf = (variants) => findGrids(variants).map(({ cells, ...grid }) => ({ ...grid, cells: cells.length }));

test('three factors with a fixed sum make one grid, without the variants that lie off it', () => {
  const others = [withSettings({}), withSettings({ 'weighting.type': 'none' }), { ...FACTORS[3] }];
  expect(gridsOf([...FACTORS, ...others])).toEqual([
    { x: 'weighting.alpha', y: 'weighting.beta', derived: ['weighting.gamma'], fixed: [], cells: 36 },
  ]);
});

test('a point that a constraint leaves alone in its row and column is still on the grid', () => {
  const falling = gridOf({ alpha: [5, 6, 7, 8, 9], beta: [1, 2, 3, 4], gamma: [0, 1, 2] }).filter(
    ({ settings: { alpha, beta, gamma } }) => alpha + beta + gamma === 10 && beta > gamma,
  );
  expect(gridsOf(falling)).toEqual([{ x: 'alpha', y: 'beta', derived: ['gamma'], fixed: [], cells: 8 }]);
});

test('a third free key gives a grid for each of its values', () => {
  const grid = { x: 'rate', y: 'type', derived: [], cells: 9 };
  expect(gridsOf(gridOf({ units: [8, 16], rate: [1, 2, 3], type: ['a', 'b', 'c'] }))).toEqual([
    { ...grid, fixed: ['units=8'] },
    { ...grid, fixed: ['units=16'] },
  ]);
});

test('one key, random draws, or a rate for each model make no grid', () => {
  expect(gridsOf(range(6).map((model) => withSettings({ model, rate: model % 2 })))).toEqual([]);
  expect(gridsOf(gridOf({ rate: [1, 2, 3], units: [8] }))).toEqual([]);
  expect(gridsOf(range(5).map((draw) => withSettings({ rate: Math.sin(draw), decay: Math.cos(draw) })))).toEqual([]);
});

test("the heat map puts each variant's dev score at its settings", () => {
  const report = sampleExperiment(['plain', ...gridOf({ rate: [10, 2], units: [8, 16, 4] }).slice(1)]);
  const { all, texts } = read(experimentPage(report));
  const placed = all('.grid svg text[transform]');
  const at = (text) => {
    const element = [...placed].find((one) => one.textContent === String(text));
    return element
      .getAttribute('transform')
      .match(/[\d.]+/g)
      .map(Number);
  };
  const [plain, ...cells] = report.results.map((one) => ({
    ...one.settings,
    dev: (100 * one.dev.accuracy.mean).toFixed(2),
  }));
  for (const { rate, units, dev } of cells) expect(at(dev)).toEqual([at(rate)[0], at(units)[1]]);
  expect([at(2)[0] < at(10)[0], at(16)[1] < at(4)[1]]).toEqual([true, true]);
  expect(texts('.grid svg text')).toEqual(expect.arrayContaining(['plain', plain.dev]));
});

test('the confusion matrix has true classes down and predicted ones across', () => {
  const outcome = sampleDetails(['a', 'b']);
  outcome.scores.confusion = [
    [11, 9],
    [3, 17],
  ];
  const { texts } = read(runPage({ name: 'run', config: '', history: [], outcome }));
  expect(texts('.confusion rect title')).toEqual(['a → a: 55.00%', 'a → b: 45.00%', 'b → a: 15.00%', 'b → b: 85.00%']);
});

test('a flat curve keeps its axis within the scores that are possible', () => {
  const dev = { loss: 0, accuracy: 1, macroF1: 1 };
  const history = range(3).map((epoch) => ({ epoch, step: epoch, learningRate: 1, trainLoss: 0, dev }));
  const { texts } = read(runPage({ name: 'run', config: '', history, outcome: { missing: '' } }));
  const ticks = texts('[aria-label="y-axis tick label"] text').map(Number);
  expect([Math.min(...ticks), Math.max(...ticks)]).toEqual([0, 100]);
});

test('awkward names stay text, in tables and in figures', () => {
  const markup = experimentPage(awkwardExperiment());
  const { all, texts } = read(markup);
  expect(markup).not.toMatch(/<script|<\/svg><b>/);
  for (const place of ['.results td', '.forest text', '.confusion text', '.classes text', '.mistakes td', 'aside td']) {
    expect(texts(place)).toEqual(expect.arrayContaining(AWKWARD.map(printable)));
  }
  expect([texts('h1'), texts('#group-1 h2'), all('.grid').length]).toEqual([[AWKWARD[8]], [AWKWARD[0]], 1]);
});

test('a thousand variants and 200 classes make a small page that says what it leaves out', () => {
  const report = sampleExperiment(gridOf({ a: range(40), b: range(25) }), { labels: longLabels(200) });
  const markup = experimentPage(report);
  const { texts } = read(markup);
  expect(Buffer.byteLength(markup)).toBeLessThan(1_000_000);
  expect(
    texts('.caption')
      .join(' ')
      .match(/Showing[^:.]*/g),
  ).toEqual(
    expect.arrayContaining([
      'Showing 200 of 1,000 variants',
      'Showing 40 of 1,000 variants',
      'Showing 6 of 1,000 variants',
      'Showing 30 of 200 classes',
      'Showing the 30 of 200 classes with the lowest F1',
    ]),
  );
  const [baseline, ...others] = report.results;
  const bestOnDev = others.sort((a, b) => b.dev.accuracy.mean - a.dev.accuracy.mean).slice(0, 39);
  expect(texts('.forest text')).toEqual(expect.arrayContaining([baseline, ...bestOnDev].map(({ name }) => name)));
});

test.each([
  ['no finished run', () => sampleExperiment([], { unfinished: [{ name: 'a', error: null }] }), []],
  ['one variant', () => sampleExperiment(['a']), ['results', 'curves']],
  [
    'no dev rows, no epochs, no time and equal scores',
    () => {
      const accuracy = { mean: 1, sd: null, interval: [1, 1] };
      const report = sampleExperiment(FACTORS.map((variant) => ({ ...variant, accuracy, dev: null, seconds: 0 })));
      for (const details of report.details) details.histories = [[{ ...details.histories[0][0], dev: null }]];
      return report;
    },
    ['results', 'forest', 'time'],
  ],
])('an experiment with %s has the figures that make sense', (_, report, figures) => {
  const warn = vi.spyOn(console, 'warn');
  const markup = experimentPage(report());
  expect(
    read(markup)
      .all('section > figure')
      .map((one) => one.className),
  ).toEqual(figures);
  expect(markup).not.toMatch(/NaN|undefined|Infinity|>null/);
  expect(warn).not.toHaveBeenCalled();
});

test.each([
  [
    'a significant lead',
    0.02,
    0.01,
    /leads the baseline “base” by 2.00 points: significant .*adjusted p = 0.010/,
    /领先基线“base” 2.00 个百分点，差异显著/,
  ],
  [
    'a lead that only the unadjusted p finds',
    0.02,
    0.06,
    /by 2.00 points: not significant/,
    /2.00 个百分点，差异不显著/,
  ],
  [
    'a winner that is behind on test',
    -0.02,
    0.0001,
    /trails the baseline “base” by 2.00 points: significant .*p < 0.001/,
    /落后基线/,
  ],
])('the page opens with its finding: %s', (_, mean, adjustedP, inEnglish, inChinese) => {
  const report = sampleExperiment(['base', 'best', 'second']);
  const difference = { mean, interval: [mean - 0.01, mean + 0.01], p: adjustedP / 2, adjustedP, test: 'bootstrap' };
  const runnerUp = { name: 'second', difference: { ...difference, mean: 0, p: 1, adjustedP: 1 } };
  for (const result of report.results) Object.assign(result, { isWinner: false, runnerUp: undefined });
  Object.assign(report.results[1], { isWinner: true, versusBaseline: difference, runnerUp });
  const [first, second] = [english, chinese].map(
    (say) => read(experimentPage(report, say)).texts('main > :first-child')[0],
  );
  expect(first).toMatch(
    /^“best” wins, with the best dev accuracy.*level with the runner-up “second”: not significant.*Dev decides/,
  );
  expect([first, second]).toEqual([expect.stringMatching(inEnglish), expect.stringMatching(inChinese)]);
});

test('a winner with no test rows is said to be flattered', () => {
  const report = sampleExperiment(['a', 'b'].map((name) => ({ name, split: 'dev' })));
  expect(read(experimentPage(report)).texts('#finding')[0]).toMatch(
    /flatters its score and its lead\. (?!.*Dev decides)/,
  );
});

test.each([
  [
    false,
    ['a', 'a', 'a', 'b', 'b', 'c'],
    ['a', 'c', 'c', 'b', 'a', 'c'],
    /weakest class is “a”.*40.00% on 3 rows.*take “a” for “c”, in 2 of 3/,
  ],
  [
    true,
    ['ab', 'ab', 'a', 'c'],
    ['a', 'a', 'ac', 'c'],
    /weakest class is “b”.*misses “b”, in 2 rows.*adds “c” wrongly, in 1 row/,
  ],
  [false, ['a', 'b'], ['a', 'b'], /makes no mistake/],
])(
  "a run's page names its weakest class and its commonest error (multi-label: %s)",
  (isMultiLabel, truth, answers, expected) => {
    const [rows, given] = [truth, answers].map((side) => side.map((letters) => labelledWith([...letters])));
    const scores = taskOf({ labels: ['a', 'b', 'c', 'unseen'], isMultiLabel }).scoreAnswers(given, rows);
    const page = runPage({ name: 'run', config: '', history: [], outcome: { split: 'test', scores, mistakes: [] } });
    expect(read(page).texts('#finding')[0]).toMatch(expected);
  },
);

test('the two texts of a mistaken pair have a column each', () => {
  const mistakes = [{ text: joinParts(['怎么退款', '如何退钱']), label: '体育', predicted: '财经', probability: 0.9 }];
  const { texts } = read(runPage({ name: 'run', config: '', history: [], outcome: { ...sampleDetails(), mistakes } }));
  expect(texts('.mistakes th').slice(0, 3)).toEqual(['First text', 'Second text', 'True']);
  expect(texts('.mistakes td')).toEqual(['怎么退款', '如何退钱', '体育', '财经', '90.0%']);
});

test('the Chinese page has no English but the names of formats, methods and variants', () => {
  const report = sampleExperiment(['甲', ...gridOf({ 乙: [1, 2], 丙: [1, 2] })], {
    name: '丁',
    unfinished: [{ name: '戊', error: null }],
  });
  for (const { versusBaseline } of report.results) Object.assign(versusBaseline ?? {}, { test: 'bootstrap' });
  const run = { name: '丁', config: '', history: sampleDetails().histories[0], outcome: sampleDetails() };
  const words = [experimentPage(report, chinese), runPage(run, chinese)].flatMap((markup) =>
    markup
      .replace(/<style>.*<\/style>|<ul>.*?<\/ul>/gs, '')
      .replace(/<[^>]*>/g, ' ')
      .match(/[a-z]{2,}/gi),
  );
  expect(new Set(words)).toEqual(
    new Set('acbilstm English CSV Markdown LaTeX SVG PDF bootstrap Holm dropout'.split(' ')),
  );
});
