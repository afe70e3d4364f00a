import { readFileSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { explain } from '../../src/api/explain.js';
import { checkLabel, explainText, explainTexts, withOnly, wordsToExplain } from '../../src/classifiers/explanation.js';
import { NetworkClassifier } from '../../src/classifiers/network/classifier.js';
import { attentionOfWords, spreadWindows } from '../../src/classifiers/network/word-reader.js';
import { predictTexts } from '../../src/classifiers/prediction.js';
import { shapleyValues } from '../../src/classifiers/shapley/values.js';
import { colourDepth, formatExplanation } from '../../src/cli/explanations.js';
import { loadConfig } from '../../src/config/load.js';
import { joinParts, partsOf } from '../../src/data/pairs.js';
import { models } from '../../src/models/registry.js';
import { openSavedModel } from '../../src/runs/saved-model.js';
import { zeros } from '../../src/support/arrays.js';
import { randomStream } from '../../src/support/random.js';
import { silentReporter } from '../../src/support/reporter.js';
import { multiLabel } from '../../src/tasks/multi-label.js';
import { taskOf } from '../../src/tasks/registry.js';
import { singleLabel } from '../../src/tasks/single-label.js';
import { loadSegmenter } from '../../src/text/segmenter.js';
import { Network } from '../../src/training/network/network.js';
import { filled, modelOf } from '../models/support.js';
import { distance, onnxOn } from '../support/engines.js';
import { fixture, recordingReporter } from '../support/helpers.js';
import { runCli } from '../support/processes.js';
import { headlines, LEARNED, refusal, smallProject, TINY_BERT, writeRows } from '../support/runs.js';

const engine = await onnxOn('cpu');
const segment = await loadSegmenter('jieba', false);
const close = (values) => values.map((value) => expect.closeTo(value, 4));

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const count = (text, word) => text.split(word).length - 1;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const contributionsOf = ({ words }) => words.map(({ contribution }) => contribution);
const explainWith = (classifier, text, label = undefined) =>
  explainText(classifier, text, wordsToExplain(text, '', segment), label);

/** A classifier with these log-odds of 体育. `asked` lists all that it has read. */
function withLogOdds(logOdds) {
  const asked = [];
  const probabilities = async (texts) => {
    asked.push(...texts);
    return texts.map((text) => Float32Array.of(sigmoid(-logOdds(text)), sigmoid(logOdds(text))));
  };
  return { task: singleLabel(['财经', '体育']), probabilities, asked };
}
const counting = withLogOdds((text) => 2 * count(text, '足球') - count(text, '股票'));

/** Shapley values by their definition, over every subset of the words. */
async function exactValues(classifier, text, label) {
  const words = segment(text).map((word) => word.text);
  const subsets = Array.from({ length: 2 ** words.length }, (_, bits) => words.filter((_, at) => (bits >> at) & 1));
  const rows = await classifier.probabilities(
    subsets.map((subset) => subset.join('')),
    { cache: false },
  );
  const worth = rows.map((row) => row[classifier.task.labels.indexOf(label)]);
  const factorial = (n) => (n < 2 ? 1 : n * factorial(n - 1));
  const share = (before) => (factorial(before) * factorial(words.length - before - 1)) / factorial(words.length);
  return words.map((_, at) =>
    sum(subsets.map(({ length }, bits) => share(length) * (worth[bits | (1 << at)] - worth[bits]))),
  );
}

describe('the contribution of a word', () => {
  test('needs only probabilities', async () => {
    const { explained, baseline, words } = await explainWith(counting, ' 😀足球，股票');
    expect([explained, baseline]).toEqual(['体育', 0.5]);
    const mean = (a, b) => expect.closeTo((a + b) / 2, 4);
    expect(words.map(({ word, start, end, contribution }) => [word, start, end, contribution])).toEqual([
      ['😀', 1, 3, mean(0, 0)],
      ['足球', 3, 5, mean(sigmoid(2) - 0.5, sigmoid(1) - sigmoid(-1))],
      ['，', 5, 6, mean(0, 0)],
      ['股票', 6, 8, mean(sigmoid(-1) - 0.5, sigmoid(1) - sigmoid(2))],
    ]);
    expect(words[1]).toMatchObject({ tag: 'n', weight: null, attention: null });
    expect(contributionsOf(await explainWith(counting, '足球', '财经'))).toEqual(close([sigmoid(-2) - 0.5]));
  });

  test('is shared among words that say the same, when the probability has rounded to 1', async () => {
    const [against, ...shares] = contributionsOf(await explainWith(counting, `股票${'足球 '.repeat(12)}`));
    expect(against).toBeLessThan(-0.01);
    expect(distance(shares, Array(12).fill((0.5 - against) / 12))).toBeLessThan(0.01);
  });

  test.each([
    ['add up', (text) => 2 * count(text, '足球') + count(text, '比赛') - count(text, '股票'), 0.03],
    ['say the same', (text) => (/足球|比赛/.test(text) ? 5 : -3), 0.03],
    ['count only together', (text) => (/足球.*比赛/.test(text) ? 4 : -4), 0.1],
    ['turn another around', (text) => count(text, '股票') * (text.includes('不是') ? 4 : -4), 0.1],
  ])('is near the exact Shapley value where words %s', async (_, logOdds, tolerance) => {
    const [classifier, text] = [withLogOdds(logOdds), '今天足球的比赛不是股票新闻'];
    const [found, exact] = [
      contributionsOf(await explainWith(classifier, text)),
      await exactValues(classifier, text, '体育'),
    ];
    expect(distance(found, exact)).toBeLessThan(tolerance);
    expect(sum(found)).toBeCloseTo(sum(exact), 5);
    expect(exact[found.indexOf(Math.max(...found))]).toBeCloseTo(Math.max(...exact), 5);
  });

  test('is for one label alone in a multi-label task', async () => {
    const probabilities = async (texts) =>
      texts.map((text) => Float32Array.from(['股票', '足球'], (word) => sigmoid(4 * count(text, word) - 2)));
    const explanation = await explainWith({ task: multiLabel(['财经', '体育']), probabilities }, '足球股票', '体育');
    expect(contributionsOf(explanation)).toEqual(close([sigmoid(2) - sigmoid(-2), 0]));
  });

  test('is the same each time, and beside other texts', async () => {
    const texts = ['股票和足球，'.repeat(9), '', '今天足球的比赛不是股票新闻'];
    const together = await explainTexts(
      counting,
      texts.map((text) => ({ text, words: segment(text) })),
    );
    expect(together).toEqual(await Promise.all(texts.map((text) => explainWith(counting, text))));
  });

  test('costs a bounded number of readings of a long text, even if its words act together', async () => {
    const classifier = withLogOdds((text) => (/足球.*比赛/.test(text) ? 4 : -4));
    const text = `足球${'今天的新闻，'.repeat(50)}比赛`;
    expect(sum(contributionsOf(await explainWith(classifier, text)))).toBeCloseTo(sigmoid(4) - sigmoid(-4), 5);
    expect(classifier.asked.join('').length).toBeLessThan(18 * text.length);
  });

  test('comes only from the terms of a blend that read the word', async () => {
    const short = { ...withLogOdds((text) => 3 * count(text.slice(0, 4), '足球')), charactersRead: () => 4 };
    const terms = [short, withLogOdds((text) => -count(text, '股票'))].map((classifier) => ({
      classifier,
      weight: 0.5,
    }));
    const explanation = await explainWith({ task: short.task, terms }, '足球新闻足球股票');
    expect(explanation.probabilities.体育).toBeCloseTo(sigmoid(1), 5);
    expect(contributionsOf(explanation).map((value) => Math.sign(Math.round(1e4 * value)) + 0)).toEqual([1, 0, 0, -1]);
  });

  test.each([
    ['a-b', [0, 2], 'a b'],
    ['5比3', [0, 2], '5 3'],
    ['𠮷的家', [0, 2], '𠮷家'],
    ['NBA 球队', [1], '球队'],
    ['足球 的  比赛', [0, 2], '足球 比赛'],
    ['足球\t比赛。', [0, 1], '足球\t比赛'],
  ])('deleting from %s fuses no words', (text, kept, rest) => {
    expect(withOnly({ text, words: segment(text) }, kept)).toBe(rest);
  });
});

test('sampled Shapley values are near the enumerated ones, and a player who adds nothing gets nothing', () => {
  const votes = [4, 3, 2, 1, 1, 1, -2, -1, 0.5, 0.5, 0];
  const game = (coalition) => (player, change) =>
    sigmoid(sum(coalition.map((one) => votes[one])) + change * votes[player] - 3);
  const [sampled, exact] = [512, 2048].map((samples) => shapleyValues(votes.length, game, samples));
  expect(distance(sampled, exact)).toBeLessThan(0.02);
  expect([sampled[10], exact[10], exact[3] - exact[4], sum(sampled), sum(exact)]).toEqual(
    close([0, 0, 0, ...Array(2).fill(sigmoid(7) - sigmoid(-3))]),
  );
});

test('log-odds are finite at 0 and 1, and take independent labels one by one', () => {
  const { logOdds } = counting.task;
  expect([0, 1].map((index) => Number.isFinite(logOdds(Float32Array.of(0, 1), index)))).toEqual([true, true]);
  expect(multiLabel(['a', 'b']).logOdds(Float32Array.of(0.8, 0.9), 0)).toBeCloseTo(Math.log(4), 5);
});

describe('attention', () => {
  const read = (name) => JSON.parse(readFileSync(fixture('head', name), 'utf8'));
  const [golden, readings] = [read('attention.json'), read('readings.json')];

  test.each(golden.cases)("equals PyTorch's, with $settings.padding padding", async ({ settings, attention }) => {
    const model = modelOf({ type: 'acbilstm', ...settings }, readings);
    const initial = model.initialWeights((name) => randomStream(0, name));
    const store = await engine.store(filled(initial, readings.weights[golden.weights]));
    onTestFinished(() => store.dispose());
    const [vectors, mask] = [zeros([10, 1, readings.width]), zeros([10, 1, 1])];
    vectors.data.set(readings.texts[golden.text]);
    mask.data.fill(1, 0, 8);
    const program = store.compile((inputs, weights) => ({ outputs: { shares: model.attention(weights, inputs) } }));
    expect(distance((await program({ vectors, mask })).shares.data, [...attention, 0, 0])).toBeLessThan(1e-5);
  });

  test('belongs to the models that have it', () => {
    const has = (settings) => Boolean(modelOf(settings, { width: 2, classes: 2 }).attention);
    const types = models.builtIn.map(({ settings }) => settings.shape.type.value);
    expect(types.filter((type) => has({ type }))).toEqual(['acbilstm', 'attention-lstm']);
    expect(has({ type: 'acbilstm', without: 'attention' })).toBe(false);
  });

  test('goes from windows to positions, and from tokens to words, with none lost', () => {
    expect(spreadWindows([0.9, 0.1, 0], 3, 4)).toEqual(close([0.3, 0.3 + 0.1 / 3, 0.3 + 0.1 / 3, 0.1 / 3]));
    expect(spreadWindows([1, 0], 3, 2)).toEqual([0.5, 0.5]);
    const spans = (...edges) => edges.slice(1).map((end, index) => ({ start: edges[index], end }));
    const [words, tokens] = [spans(0, 2, 3, 4, 5), spans(0, 0, 1, 2, 4)]; // The last word is cut off.
    expect(attentionOfWords(words, tokens, 'token', [0.1, 0.3, 0.6])).toEqual(close([0.4, 0.3, 0.3, 0]));
    expect(attentionOfWords(words, tokens, 'word', [0.1, 0.3, 0.6])).toEqual(close([0.1, 0.3, 0.6, 0]));
  });

  // At scale 0, every position gets the same attention.
  test.each([
    ['tokens', { encoder: TINY_BERT }, [3 / 7, 0, 2 / 7, 2 / 7]],
    ['words', { encoder: LEARNED, text: { unit: 'word', dropStopWords: 'before' } }, [1 / 3, 0, 1 / 3, 1 / 3]],
    ['no model', { encoder: LEARNED, model: { type: 'linear' }, weighting: { type: 'none' } }, undefined],
  ])('of %s reaches the words of the text', async (_, settings, expected) => {
    const text = '运动员，比赛足球';
    const { config } = await loadConfig({ config: { model: { units: 2, scale: 0 }, ...settings } });
    const { network } = await Network.fit(config, singleLabel(['a', 'b']), [text, '足球'], {
      engine,
      reporter: silentReporter,
    });
    const classifier = await NetworkClassifier.create(network, network.initialWeights(0), engine);
    onTestFinished(() => classifier.dispose());
    const { words } = await explainWith(classifier, text);
    // Three nouns and verbs, of which only the last is in both training texts.
    const rare = Math.log(3 / 2) + 1;
    const weights = [rare, 0, rare, 1].map((idf) => (3 * idf) / (2 * rare + 1));
    expect(words.map(({ attention }) => attention)).toEqual(expected ? close(expected) : Array(4).fill(null));
    expect(words.map(({ weight }) => weight)).toEqual(expected ? close(weights) : Array(4).fill(null));
  });
});

test.each([
  ['head', [true, true, false, false, false]],
  ['head-tail', [true, false, false, false, true]],
])('a word that a cut to the %s hides from a network contributes nothing', async (cut, expected) => {
  const text = '足球新闻股票银行冠军';
  const { config } = await loadConfig({
    config: { model: { units: 2 }, encoder: { ...LEARNED, maxTokens: 2, cut }, text: { unit: 'word' } },
  });
  const { network } = await Network.fit(config, singleLabel(['a', 'b']), [text, text], {
    engine,
    reporter: silentReporter,
  });
  const classifier = await NetworkClassifier.create(network, network.initialWeights(0), engine);
  onTestFinished(() => classifier.dispose());
  expect(contributionsOf(await explainWith(classifier, text)).map((value) => value !== 0)).toEqual(expected);
});

describe('explain', () => {
  test.each([
    ...['svm', 'forest', 'vector-svm', 'student', 'network', 'second', 'multi-label', 'exported'].map(
      (kind) => `format-1/${kind}`,
    ),
    'format-2/exported',
  ])('agrees with predict and with enumeration on a saved %s', async (kind) => {
    const checkpoint = fixture(kind);
    const texts = [' 足球股票冠军', '', '今天足球的比赛不是股票新闻'];
    const classifier = await (await openSavedModel(checkpoint, {})).load();
    onTestFinished(() => classifier.dispose());
    const label = classifier.task.labels[1];
    const predictions = await predictTexts(classifier, texts);
    const explanations = await explain({ checkpoint, texts, label });
    for (const [at, one] of explanations.entries()) {
      expect(one).toMatchObject({ text: texts[at], label: predictions[at].label, explained: label });
      expect(Object.values(one.probabilities)).toEqual(close(Object.values(predictions[at].probabilities)));
      expect([one.baseline, one.baseline + sum(contributionsOf(one))]).toEqual(
        close([1, at].map((row) => predictions[row].probabilities[label])),
      );
    }
    expect(contributionsOf(explanations[0])).toEqual(close(await exactValues(classifier, texts[0], label)));
  });

  test('takes 10,000 words, and refuses more, an unknown label and a bare text', async () => {
    const options = { checkpoint: fixture('format-1/svm'), reporter: recordingReporter() };
    const [{ words }] = await explain({ ...options, texts: [`${'，'.repeat(9999)}股票`], label: '财经' });
    expect(words.reduce((a, b) => (b.contribution > a.contribution ? b : a)).start).toBe(9999);
    expect(await refusal(explain({ ...options, texts: ['', '，'.repeat(10_001)] }))).toMatch(
      /^Text 2 has 10001 .* 10000/,
    );
    expect(await refusal(explain({ ...options, texts: ['足球'], label: '体育类' }))).toContain('did you mean "体育"');
    expect(await refusal(explain({ ...options, texts: '足球' }))).toContain('array of strings');
    expect(await refusal(explain({ ...options, texts: [['足球', '股票']] }))).toContain('texts[0] is a pair');
    expect(await explain({ ...options, texts: ['足\ufdd0球'] })).toMatchObject([{ text: '足\ufffd球' }]);
  });
});

describe('a pair', () => {
  /** Each of these words counts only if both texts have it. */
  const matching = () =>
    withLogOdds(
      (text) => 3 * ['足球', '比赛'].filter((word) => partsOf(text).every((own) => own.includes(word))).length - 3,
    );

  test('gives the credit to the words that both texts have, and stays a pair for the model', async () => {
    const classifier = matching();
    const explanation = await explainWith(classifier, joinParts([' 今天足球的比赛', '😀比赛，股票 足球新闻']));
    const { words, baseline, probabilities } = explanation;
    for (const { word, field, start, end } of words) expect(explanation[field].slice(start, end)).toBe(word);
    expect(words.map(({ field }) => field)).toEqual([...Array(4).fill('text'), ...Array(6).fill('pair')]);
    expect(classifier.asked.filter((text) => partsOf(text).length !== 2)).toEqual([]);
    // By symmetry, the four that count have equal shares.
    const share = (probabilities.体育 - baseline) / 4;
    const exact = words.map(({ word }) => (/足球|比赛/.test(word) ? share : 0));
    expect(distance(contributionsOf(explanation), exact)).toBeLessThan(share / 4);
    expect(formatExplanation(explanation, 1)).toMatch(
      /^体育 {2}95.26% {2}今天足球的比赛 ‖ 😀比赛，股票 足球新闻\n.*\n股票 +n +2 /s,
    );
  });

  test('has its limits for each text', async () => {
    const short = { ...counting, charactersRead: () => 4 };
    const explanation = await explainWith(short, joinParts(['足球新闻股票', '  股票新闻足球']));
    expect(contributionsOf(explanation).map((value) => value !== 0)).toEqual([true, true, false, true, true, false]);
    const longest = '，'.repeat(10_000);
    expect(wordsToExplain(joinParts([longest, longest]), '', segment)).toHaveLength(20_000);
    expect(() => wordsToExplain(joinParts(['', `${longest}，`]), joinParts(['a', 'b']), segment)).toThrow(
      'a ‖ b has 10001 words in its second text',
    );
  });

  test('is read by a network as it is cut, and is two arguments of the command', async () => {
    const project = smallProject({
      model: { type: 'linear' },
      encoder: { ...TINY_BERT, maxTokens: 9 },
      training: { epochs: 1, batchSize: 48 },
    });
    writeRows(
      project.data,
      headlines(30).map(([text, label]) => [text, text.slice(2), label]),
      ['text', 'text_pair', 'label'],
    );
    const { checkpoint } = await project.train();
    const { stdout } = await runCli(['explain', '--checkpoint', checkpoint, '--json', '足球新闻股票', '，冠军']);
    // The first text keeps three tokens. The dropped comma is read, though the word before it is not.
    expect(
      JSON.parse(stdout).words.map(({ word, field, weight, contribution }) => [
        word,
        field,
        weight > 0,
        contribution !== 0,
      ]),
    ).toEqual([
      ['足球', 'text', true, true],
      ['新闻', 'text', true, true],
      ['股票', 'text', true, false],
      ['，', 'pair', false, true],
      ['冠军', 'pair', true, true],
    ]);
    expect(await refusal(explain({ checkpoint, texts: ['足球'] }))).toContain('reads pairs of texts');
  });
});

test.each([
  [false, [0.1, 0.2, 0.7], [0.5, 0.4, 0.1], 0.3, 0.9],
  [true, [0.1, 0.2, 0.7], [0.5, 0.4, 0.1], 0.2, 0.5],
])('a hierarchy explains a class or a parent, with several labels: %s', async (isMultiLabel, none, all, from, to) => {
  const task = taskOf({ labels: ['体育##篮球', '体育##足球', '体育类##其他'], levelSeparator: '##', isMultiLabel });
  const classifier = {
    task,
    probabilities: async (texts) => texts.map((text) => Float32Array.from(text.includes('足球') ? all : none)),
  };
  const [ofClass, ofParent] = await Promise.all(
    [undefined, '体育'].map((label) => explainWith(classifier, '足球新闻', label)),
  );
  expect(ofClass).toMatchObject({ explained: '体育##篮球', paths: [['体育', '篮球']] });
  expect([ofClass.baseline, ...contributionsOf(ofClass)]).toEqual(close([0.1, 0.4, 0]));
  expect([ofParent.baseline, ...contributionsOf(ofParent)]).toEqual(close([from, to - from, 0]));
  expect(formatExplanation(ofParent, 1)).toContain(`体育  ${100 * to}.00%  足球新闻`);
  checkLabel('体育', task.state);
  for (const label of ['体', '足球', '体育##']) expect(() => checkLabel(label, task.state)).toThrow('has no label');
});

describe('in a terminal', () => {
  const explanationOf = (text) => explainWith(counting, text);

  test('colour marks the words for and against, and changes nothing else', async () => {
    const explanation = await explanationOf('足球 和股票');
    const plain = formatExplanation(explanation, 1);
    expect(plain.split('\n')).toEqual([
      '体育  73.11%  足球 和股票',
      '',
      'word  tag  contribution, points',
      '足球  n                  +42.15',
      '和    c                    0.00',
      '股票  n                  -19.04',
      '',
      'With no words: 50.00%',
    ]);
    expect(formatExplanation(explanation, 8)).toContain('\x1b[30;48;5;39m足球\x1b[0m 和\x1b[30;48;5;222m股票\x1b[0m');
    for (const depth of [4, 8]) expect(stripVTControlCharacters(formatExplanation(explanation, depth))).toBe(plain);
  });

  test('a text cannot send controls', () => {
    const piece = fc.constantFrom('\x1b[2J', '\n', '\r', '\u202e', '\u2066', '\x9b', '足球', 'a', ' ');
    const property = fc.asyncProperty(fc.array(piece, { minLength: 1 }), async (pieces) => {
      const explanation = await explanationOf(`和${pieces.join('')}`);
      const lines = formatExplanation(explanation, 1).split('\n');
      expect(lines).toHaveLength(5 + explanation.words.length);
      expect(lines.join('')).not.toMatch(/[\p{Cc}\u202e\u2066]/u);
    });
    return fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test('NO_COLOR and pipes get no colour', () => {
    const env = { TERM: 'xterm-256color' };
    const [terminal, pipe] = [{ isTTY: true }, {}];
    expect(colourDepth(terminal, env)).toBeGreaterThan(1);
    expect([colourDepth(terminal, { ...env, NO_COLOR: '1' }), colourDepth(pipe, env)]).toEqual([1, 1]);
    expect(colourDepth(pipe, { FORCE_COLOR: '2' })).toBe(8);
  });
});
