// npm run bench:routing: whether `--max-error` keeps its promise, and how well `unfamiliarity` finds texts of no class.
import { join } from 'node:path';
import type { Classifier } from '../../dist/classifiers/classifier.js';
import { calibrate, fitReference } from '../../dist/classifiers/routing/fit.js';
import { significanceFor } from '../../dist/classifiers/routing/promises.js';
import { distancesFrom, isUnfamiliar, measureOf } from '../../dist/classifiers/routing/router.js';
import { outputsOf, verdictsOf } from '../../dist/classifiers/scoring.js';
import { formatTable } from '../../dist/cli/table.js';
import { dataRoot } from '../../dist/data/root.js';
import { inHashOrder } from '../../dist/data/split.js';
import { type Row, readRows, textsOf } from '../../dist/data/table.js';
import { loadClassifier, type Prediction, train } from '../../dist/index.js';
import { findOwnRows, trainingTextsOf } from '../../dist/runs/data.js';
import { openSavedModel } from '../../dist/runs/saved-model.js';
import { range } from '../../dist/support/arrays.js';
import { UserError } from '../../dist/support/errors.js';
import { randomStream, shuffled } from '../../dist/support/random.js';
import { silentReporter } from '../../dist/support/reporter.js';
import { blend, fitBlend } from '../../dist/tasks/calibration.js';
import { cutsOf } from '../../dist/tasks/evaluation/coverage.js';
import { thresholdAt } from '../../dist/tasks/evaluation/error-bound.js';
import type { Task } from '../../dist/tasks/task.js';
import { commandLine, machine, note, reporter, runCommand, wholeNumber } from './command.js';
import { percent, sum } from './numbers.js';

/** The last two of the corpus's own list. */
const WITHHELD = ['game', 'entertainment'];
/** The measure was chosen on the first reviews by hash, and on dev titles. */
const REVIEWS_SKIPPED = 10_000;
const MAX_ERRORS = [0.02, 0.05, 0.1];

const options = commandLine('bench:routing')
  .options({
    show: { choices: ['bound', 'strangers'] as const, demandOption: true },
    checkpoint: { type: 'string', describe: 'bound: a finished blend. strangers: a folder to keep its run in' },
    draws: { type: 'number', default: 20, coerce: wholeNumber('draws') },
    rows: { type: 'number', default: 4000, coerce: wholeNumber('rows'), describe: 'strangers: titles to train on' },
    texts: { type: 'number', default: 1000, coerce: wholeNumber('texts'), describe: 'strangers: texts of each kind' },
  })
  .parseSync();
const set = [`threads=${options.threads}`, ...options.set];

interface Predicted {
  row: Row;
  /** The network's probabilities, and the SVM's. */
  parts: Float32Array[];
  distances: number[];
}

async function predictOnce(
  classifier: Classifier,
  rows: Row[],
  distancesOf: ReturnType<typeof distancesFrom>,
): Promise<Predicted[]> {
  const { parts, vectors } = await outputsOf(classifier, textsOf(rows), { cache: true, withVectors: true });
  if (!parts) throw new UserError('--checkpoint must be a blend, as a run with no config is.');
  return rows.map((row, at) => ({
    row,
    parts: [parts.network.probabilities[at], parts.svm.probabilities[at]],
    distances: distancesOf(row.text, vectors?.[at]),
  }));
}

type Outcome = Record<'coverage' | 'error' | 'hindsight', number>;

/** One for each of `MAX_ERRORS`. The drawn rows fit the blend's weights too, as a run's dev rows do. */
function tryDraw(task: Task, drawn: Predicted[], test: Predicted[], significance: number): Outcome[] {
  const membersOf = (own: Predicted[]): Float32Array[][] => [0, 1].map((at) => own.map(({ parts }) => parts[at]));
  const [rows, testRows] = [drawn, test].map((own) => own.map(({ row }) => row));
  const powers = fitBlend(task, membersOf(drawn), task.targets(rows));
  const [probabilities, onTest] = [drawn, test].map((own) => blend(task, membersOf(own), powers));
  const heldOut = { rows, probabilities, distances: drawn.map(({ distances }) => distances) };
  const state = calibrate(task, heldOut, { source: 'dev', significance });
  const verdicts = verdictsOf(task, onTest, testRows);
  const familiar = verdicts.filter(
    ({ confidence }, at) => !isUnfamiliar(measureOf(confidence, test[at].distances, state)),
  );
  const cuts = cutsOf(verdicts, verdicts.length);
  return MAX_ERRORS.map((maxError) => {
    const threshold = thresholdAt(state.bounds, maxError) ?? Number.POSITIVE_INFINITY;
    const answers = familiar.filter(({ confidence }) => confidence >= threshold);
    return {
      coverage: answers.length / test.length,
      error: answers.filter(({ isWrong }) => isWrong).length / (answers.length || 1),
      hindsight: (cuts.findLast((cut) => cut.errors <= maxError * cut.rows)?.rows ?? 0) / test.length,
    };
  });
}

async function showBound(checkpoint: string | undefined): Promise<string[][]> {
  if (!checkpoint) throw new UserError('--show bound needs --checkpoint, a finished run.');
  const { record, config, load } = await openSavedModel(checkpoint, { set, reporter });
  const dataset = await findOwnRows(record, config.data, silentReporter);
  if (typeof dataset === 'string') throw new UserError(dataset);
  const [classifier, trained] = [await load(), trainingTextsOf(dataset)];
  const distancesOf = distancesFrom(await fitReference(classifier, textsOf(dataset.train), config.seed));
  const predictPart = (part: 'dev' | 'test'): Promise<Predicted[]> => {
    const { isNew } = trained.forPart(part, dataset).sift(dataset[part]);
    return predictOnce(
      classifier,
      dataset[part].filter((_, at) => isNew[at]),
      distancesOf,
    );
  };
  const [dev, test] = [await predictPart('dev'), await predictPart('test')];
  await classifier.dispose();

  const ways: Record<string, (random: () => number) => [Predicted[], Predicted[]]> = {
    'half of dev': (random) => [shuffled(dev, random).slice(0, dev.length >> 1), test],
    'dev and test dealt anew'(random) {
      const all = shuffled([...dev, ...test], random);
      return [all.slice(0, dev.length), all.slice(dev.length)];
    },
  };
  const significance = significanceFor(config.training.epochs);
  const lines = Object.entries(ways).flatMap(([name, deal]) => {
    const draws = range(options.draws).map((draw) =>
      tryDraw(classifier.task, ...deal(randomStream(draw, name)), significance),
    );
    return MAX_ERRORS.map((maxError, at) => {
      const own = draws.map((outcomes) => outcomes[at]);
      const mean = (key: keyof Outcome): string => percent(sum(own.map((one) => one[key])) / own.length);
      const worst = (of: (one: Outcome) => number): string => percent(Math.max(...own.map(of)));
      const counts = [own.filter(({ coverage }) => coverage > 0), own.filter(({ error }) => error <= maxError)];
      const gap = worst(({ hindsight, coverage }) => hindsight - coverage);
      return [
        name,
        `${maxError}`,
        ...counts.map(({ length }) => `${length}`),
        worst(({ error }) => error),
        mean('coverage'),
        mean('hindsight'),
        gap,
      ];
    });
  });
  note(`${dev.length} dev and ${test.length} test rows, ${options.draws} draws.`);
  return [
    ['drawn', 'max error', 'promised', 'held', 'worst error', 'coverage', 'in hindsight', 'widest gap'],
    ...lines,
  ];
}

/** The chance that a stranger scores above a usual text. A tie counts half. */
function auroc(usual: number[], strangers: number[]): number {
  const wins = strangers.map((own) => sum(usual.map((other) => (Math.sign(own - other) + 1) / 2)));
  return sum(wins) / (usual.length * strangers.length);
}

async function showStrangers(out: string): Promise<string[][]> {
  const read = async (file: string): Promise<Row[]> =>
    inHashOrder(await readRows(join(dataRoot(), file), { text: 'text', label: 'label' }, silentReporter), 0);
  const isKnown = ({ label }: Row): boolean => !WITHHELD.includes(label);
  const known = (await read('thucnews/train.tsv')).filter(isKnown).slice(0, options.rows);
  await train({ data: known.map(({ text, label }) => ({ text, label })), out, resume: true, set, reporter });

  const test = await read('thucnews/test.tsv');
  const kinds = {
    'titles of its classes': test.filter(isKnown),
    'titles of the withheld classes': test.filter((row) => !isKnown(row)),
    reviews: (await read('reviews/online_shopping_10_cats.tsv')).slice(REVIEWS_SKIPPED),
  };
  const classifier = await loadClassifier(out, { set: [`threads=${options.threads}`] });
  const predicted: Prediction[][] = [];
  // Any error that it can promise gives the measure.
  for (const rows of Object.values(kinds))
    predicted.push(await classifier.predict(textsOf(rows.slice(0, options.texts)), { maxError: 0.9 }));
  await classifier.dispose();
  const scores = [(one: Prediction) => one.unfamiliarity as number, (one: Prediction) => -(one.confidence as number)];
  const lines = Object.keys(kinds).map((name, at) => [
    name,
    ...scores.map((score) => (at > 0 ? auroc(predicted[0].map(score), predicted[at].map(score)).toFixed(3) : '')),
    percent(predicted[at].filter(({ reason }) => reason === 'unfamiliar').length / predicted[at].length),
  ]);
  return [['', 'AUROC of unfamiliarity', 'of the top probability', 'unfamiliar'], ...lines];
}

await runCommand(async (scratch) => {
  const { show, checkpoint, json } = options;
  const table = await (show === 'bound' ? showBound(checkpoint) : showStrangers(checkpoint ?? join(scratch, 'run')));
  console.log(json ? JSON.stringify(table) : `${formatTable(table)}\n${machine}`);
});
