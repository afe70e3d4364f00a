// npm run bench:suggest: rounds of `data suggest` and `train --from`, beside as many random rows. The corpus is the labeller.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { suggestRows } from '../../dist/api/suggest/suggest.js';
import { formatTable } from '../../dist/cli/table.js';
import { inHashOrder } from '../../dist/data/split.js';
import { evaluate, train } from '../../dist/index.js';
import { range } from '../../dist/support/arrays.js';
import { commandLine, machine, note, runCommand, wholeNumber } from './command.js';
import { CORPORA, rowsOf } from './corpora.js';
import { percent, sum } from './numbers.js';

const FIRST_LABELS = 100;

const options = commandLine('bench:suggest')
  .options({
    corpus: { choices: Object.keys(CORPORA), default: 'thucnews' },
    pool: { type: 'number', default: 4000, coerce: wholeNumber('pool'), describe: 'Texts to choose from' },
    rows: { type: 'number', default: 100, coerce: wholeNumber('rows'), describe: 'Labels in each round' },
    rounds: { type: 'number', default: 5, coerce: wholeNumber('rounds') },
    seeds: { type: 'number', default: 5, coerce: wholeNumber('seeds') },
  })
  .parseSync();

/** On the fresh rows, and as `train` prints it. */
type Point = { accuracy: number; printed: number; calibrationError: number };

const labelsAt = (round: number): number => FIRST_LABELS + round * options.rows;
const mean = (values: number[]): number => sum(values) / values.length;

/** The labels with which a curve first reaches an accuracy, on the straight line between two rounds. */
function labelsToReach(curve: number[], accuracy: number): number | undefined {
  const round = curve.findIndex((own) => own >= accuracy);
  if (round <= 0) return round === 0 ? FIRST_LABELS : undefined;
  return Math.round(labelsAt(round - (curve[round] - accuracy) / (curve[round] - curve[round - 1])));
}

await runCommand(async (scratch) => {
  const { pool: all, fresh } = await rowsOf(CORPORA[options.corpus]);
  const pool = inHashOrder(all, 0).slice(0, options.pool);
  const [texts, set] = [join(scratch, 'pool.jsonl'), [`threads=${options.threads}`]];
  await writeFile(texts, pool.map(({ text }) => JSON.stringify({ text })).join('\n'));

  async function fit(
    out: string,
    source: Pick<NonNullable<Parameters<typeof train>[0]>, 'data' | 'from'>,
  ): Promise<Point> {
    const { checkpoint, test } = await train({ ...source, out, set: [...set, ...options.set] });
    const scores = await evaluate({ checkpoint, data: fresh, set });
    // Every model is scored on the same rows, so also on the few that copy one of the pool.
    const { accuracy } = scores.allRows ?? scores;
    return { accuracy, printed: test?.accuracy ?? Number.NaN, calibrationError: scores.calibrationError ?? Number.NaN };
  }

  const runs: Record<'random' | 'suggested', Point[][]> = { random: [], suggested: [] };
  for (const seed of range(options.seeds)) {
    const drawn = inHashOrder(pool, seed + 1);
    const runAt = (round: number): string => join(scratch, `${seed}-suggested-${round}`);
    const first = await fit(runAt(0), { data: drawn.slice(0, FIRST_LABELS) });
    const [random, suggested] = [[first], [first]];
    for (let round = 1; round <= options.rounds; round++) {
      const [checkpoint, out] = [runAt(round - 1), `${runAt(round)}.csv`];
      const { suggestions } = await suggestRows({ checkpoint, data: texts, rows: options.rows, out, set });
      const [header, ...rows]: string[][] = parse(await readFile(out), { bom: true });
      const filled = rows.map((cells, at) => cells.with(-1, pool[suggestions[at].row - 1].label));
      await writeFile(out, stringify([header, ...filled]));
      suggested.push(await fit(runAt(round), { from: checkpoint, data: out }));
      random.push(await fit(join(scratch, `${seed}-random-${round}`), { data: drawn.slice(0, labelsAt(round)) }));
      note(
        `seed ${seed}, ${labelsAt(round)} labels: ${percent(suggested[round].accuracy)} against ${percent(random[round].accuracy)}`,
      );
    }
    runs.random.push(random);
    runs.suggested.push(suggested);
  }

  const rounds = range(options.rounds + 1);
  const curveOf = (own: Point[][], key: keyof Point): number[] =>
    rounds.map((round) => mean(own.map((one) => one[round][key])));
  const neededBy = (suggested: Point[][], random: Point[][]): number | undefined =>
    labelsToReach(curveOf(suggested, 'accuracy'), curveOf(random, 'accuracy')[options.rounds]);
  const needed = neededBy(runs.suggested, runs.random);
  const bySeed = range(options.seeds).map((seed) => neededBy([runs.suggested[seed]], [runs.random[seed]]));
  if (options.json) return console.log(JSON.stringify({ machine, runs, needed, bySeed }));
  const lines = (['accuracy', 'printed', 'calibrationError'] as const).flatMap((key) =>
    Object.entries(runs).map(([name, own]) => [`${name}: ${key}`, ...curveOf(own, key).map(percent)]),
  );
  const most = labelsAt(options.rounds);
  console.log(
    `${options.corpus}: a pool of ${pool.length}, ${fresh.length} fresh rows, ${options.seeds} seeds. ${machine}`,
  );
  console.log(formatTable([['labels', ...rounds.map((round) => `${labelsAt(round)}`)], ...lines]));
  console.log(
    `Labels for the accuracy of ${most} random ones: ${needed ? `${needed}, ${percent(1 - needed / most)} fewer` : 'not reached'}. ` +
      `By seed: ${bySeed.map((own) => own ?? 'not reached').join(', ')}.`,
  );
});
