// npm run bench:explain: how faithful `explain` is, and what it costs, against removing each word in turn.
import type { Classifier } from '../../dist/classifiers/classifier.js';
import { explainTexts, type SegmentedText, withOnly } from '../../dist/classifiers/explanation.js';
import { formatTable } from '../../dist/cli/table.js';
import { findOwnRows } from '../../dist/runs/data.js';
import { openSavedModel, segmenterOf } from '../../dist/runs/saved-model.js';
import { UserError } from '../../dist/support/errors.js';
import { randomStream, shuffled } from '../../dist/support/random.js';
import { mostProbable } from '../../dist/tasks/single-label.js';
import { commandLine, machine, note, reporter, runCommand, wholeNumber } from './command.js';
import { figure, sum } from './numbers.js';

const DELETED_WORDS = 3;
/** Of the texts whose every subset of words is predicted. */
const ENUMERATED_WORDS = { least: 7, most: 8 };

/** Gives a score for each word of each text, for its likeliest label. */
type Method = (classifier: Classifier, texts: SegmentedText[]) => Promise<number[][]>;

const predict = (classifier: Classifier, texts: string[]): Promise<Float32Array[]> =>
  classifier.probabilities(texts, { cache: false });

function without(text: SegmentedText, deleted: number[]): string {
  const kept = [...text.words.keys()].filter((index) => !deleted.includes(index));
  return withOnly(text, kept);
}

function oneByOne(score: (classifier: Classifier, text: SegmentedText) => Promise<number[]>): Method {
  return async (classifier, texts) => {
    const scores: number[][] = [];
    for (const text of texts) scores.push(await score(classifier, text));
    return scores;
  };
}

/** The fall in log-odds without each word. Like `explain`, it also gives the prediction and reads the attention. */
const leaveOneOut = oneByOne(async (classifier, one) => {
  const { task } = classifier;
  await predict(classifier, [one.text]);
  await classifier.read?.([one.text]);
  const [whole, ...rest] = await predict(classifier, [one.text, ...one.words.map((_, index) => without(one, [index]))]);
  const label = mostProbable(whole);
  return rest.map((row) => task.logOdds(whole, label) - task.logOdds(row, label));
});

const together: Method = async (classifier, texts) =>
  (await explainTexts(classifier, texts)).map(({ words }) => words.map(({ contribution }) => contribution));

const METHODS: Record<string, Method> = {
  'leave-one-out': leaveOneOut,
  'explain, all texts in one call': together,
  'explain, one text a call': oneByOne(async (classifier, text) => (await together(classifier, [text]))[0]),
};

/** Shapley values by their definition, with none of the estimator's code. */
const enumerated = oneByOne(async (classifier, text) => {
  const indices = [...text.words.keys()];
  const subsets = Array.from({ length: 2 ** indices.length }, (_, bits) => indices.filter((at) => (bits >> at) & 1));
  const rows = await predict(
    classifier,
    subsets.map((kept) => withOnly(text, kept)),
  );
  const label = mostProbable(rows[rows.length - 1]);
  const factorial = (count: number): number => (count < 2 ? 1 : count * factorial(count - 1));
  const share = (before: number): number =>
    (factorial(before) * factorial(indices.length - before - 1)) / factorial(indices.length);
  return indices.map((at) =>
    sum(subsets.map(({ length }, bits) => share(length) * (rows[bits | (1 << at)][label] - rows[bits][label]))),
  );
});

const strongestFirst = (scores: number[]): number[] => [...scores.keys()].sort((a, b) => scores[b] - scores[a]);
const mean = (values: number[]): number => sum(values) / values.length;

/** For each text: how far the likeliest label's probability falls without the words of the highest scores. */
async function fallsOf(classifier: Classifier, texts: SegmentedText[], scores: number[][]): Promise<number[]> {
  const before = await predict(
    classifier,
    texts.map(({ text }) => text),
  );
  const shortened = texts.map((text, at) => without(text, strongestFirst(scores[at]).slice(0, DELETED_WORDS)));
  const after = await predict(classifier, shortened);
  return before.map((row, at) => row[mostProbable(row)] - after[at][mostProbable(row)]);
}

/** The mean in points, with its standard error. */
function points(values: number[]): string {
  const centre = mean(values);
  const variance = sum(values.map((value) => (value - centre) ** 2)) / (values.length - 1);
  return `${(100 * centre).toFixed(1)} ± ${(100 * Math.sqrt(variance / values.length)).toFixed(1)}`;
}

await runCommand(async () => {
  const options = commandLine('bench:explain')
    .options({
      checkpoint: { type: 'string', demandOption: true, describe: 'A run whose data is still there' },
      part: { choices: ['dev', 'test'] as const, default: 'test' as const, describe: 'Where the texts come from' },
      texts: { type: 'number', default: 200, coerce: wholeNumber('texts'), describe: 'Texts to explain' },
      exact: { type: 'number', default: 20, coerce: wholeNumber('exact'), describe: 'Short texts to enumerate' },
    })
    .parseSync();
  const saved = await openSavedModel(options.checkpoint, {
    set: [`threads=${options.threads}`, ...options.set],
    reporter,
  });
  const dataset = await findOwnRows(saved.record, saved.config.data, reporter);
  if (typeof dataset === 'string') throw new UserError(`Cannot read the run's rows: ${dataset}.`);
  const segment = await segmenterOf(saved);
  const all = shuffled(dataset[options.part], randomStream(0, 'explained texts')).map(({ text }) => ({
    text,
    words: segment(text),
  }));
  const texts = all.slice(0, options.texts);

  const methods: { name: string; falls: number[]; milliseconds: number }[] = [];
  for (const [name, method] of Object.entries(METHODS)) {
    note(name);
    // Each method loads the model anew, so that it pays for compiling its own shapes of batch. Loading is not timed.
    const classifier = await saved.load();
    await predict(classifier, [texts[0].text]);
    const start = process.cpuUsage();
    const scores = await method(classifier, texts);
    const { user, system } = process.cpuUsage(start);
    methods.push({
      name,
      falls: await fallsOf(classifier, texts, scores),
      milliseconds: (user + system) / 1000 / texts.length,
    });
    await classifier.dispose();
  }

  note('exact values');
  const { least, most } = ENUMERATED_WORDS;
  const short = all.filter(({ words }) => words.length >= least && words.length <= most).slice(0, options.exact);
  const classifier = await saved.load();
  const [exact, estimated] = [await enumerated(classifier, short), await together(classifier, short)];
  await classifier.dispose();
  const againstExact = {
    texts: short.length,
    meanSize: mean(exact.flat().map(Math.abs)),
    meanError: mean(exact.flatMap((own, at) => own.map((value, word) => Math.abs(value - estimated[at][word])))),
    sameTopWord: exact.filter((own, at) => strongestFirst(own)[0] === strongestFirst(estimated[at])[0]).length,
  };

  if (options.json) return console.log(JSON.stringify({ machine, methods, againstExact }));
  const [baseline] = methods;
  const rows = methods.map(({ name, falls, milliseconds }) => [
    name,
    points(falls),
    points(falls.map((fall, at) => fall - baseline.falls[at])),
    figure(milliseconds),
    (milliseconds / baseline.milliseconds).toFixed(2),
  ]);
  console.log(`${texts.length} ${options.part} texts; ${machine}\n`);
  console.log(formatTable([['', 'fall, points', 'over leave-one-out', 'CPU ms a text', 'share of its time'], ...rows]));
  if (short.length === 0) return;
  console.log(
    `\nOn ${short.length} texts of ${least} to ${most} words, the exact values are ${figure(100 * againstExact.meanSize)} points ` +
      `in size, and the estimates are off by ${figure(100 * againstExact.meanError)}. ${againstExact.sameTopWord} have the same top word.`,
  );
});
