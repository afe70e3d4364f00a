// npm run bench:few-labels: `train` with no settings on a few rows of each class or none, beside Python's usual ways.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { formatTable } from '../../dist/cli/table.js';
import { inHashOrder, labelsOf, ranked } from '../../dist/data/split.js';
import { textsOf } from '../../dist/data/table.js';
import { evaluate, train } from '../../dist/index.js';
import { range } from '../../dist/support/arrays.js';
import { commandLine, machine, note, runCommand, wholeNumber } from './command.js';
import { CORPORA, rowsOf } from './corpora.js';
import { percent, sum } from './numbers.js';
import { pythonWithPeers, startPeer } from './python.js';

/** Each draw takes its unlabelled texts from this many, so that the draws share their encoding. */
const UNLABELLED_POOL = 10_000;
const PEERS = ['svm', 'logistic', 'setfit'] as const;

const options = commandLine('bench:few-labels')
  .options({
    corpus: { choices: Object.keys(CORPORA), default: 'thucnews' },
    rows: { type: 'number', default: 8, describe: 'Labelled rows of each class' },
    unlabelled: { type: 'number', default: 0, describe: 'Texts with no labels' },
    draws: { type: 'number', default: 5, coerce: wholeNumber('draws') },
    peers: { choices: PEERS, array: true, default: [] as (typeof PEERS)[number][] },
    'setfit-iterations': { type: 'number', default: 20, describe: 'Pairs that SetFit makes of each row, of each kind' },
  })
  .parseSync();

await runCommand(async (scratch) => {
  const { pool, fresh } = await rowsOf(CORPORA[options.corpus]);
  const peer =
    options.peers.length > 0 &&
    startPeer(pythonWithPeers(['torch', 'sklearn', 'setfit']), 'few_labels.py', options.threads);
  const results: Record<string, { accuracy: number; calibrationError?: number; seconds: number }[]> = {};
  const add = (name: string, result: (typeof results)[string][number]): void => {
    results[name] = [...(results[name] ?? []), result];
    note(`${name}: ${percent(result.accuracy)}`);
  };
  const intervals: string[] = [];
  for (const draw of range(options.draws)) {
    const rows = ranked(pool, draw + 1).flatMap(({ row, rank }) => (rank < options.rows ? [row] : []));
    const [unlabelled, texts] = [
      join(scratch, 'texts.jsonl'),
      inHashOrder(inHashOrder(pool, 0).slice(0, UNLABELLED_POOL), draw),
    ];
    await writeFile(
      unlabelled,
      textsOf(texts.slice(0, options.unlabelled))
        .map((text) => JSON.stringify({ text }))
        .join('\n'),
    );
    const set = [
      ...[`threads=${options.threads}`, ...options.set],
      ...(options.unlabelled > 0 ? [`data.unlabelled=${unlabelled}`] : []),
      ...(rows.length === 0 ? [`data.classes=${JSON.stringify(labelsOf(pool))}`] : []),
    ];
    const { checkpoint, test, seconds } = await train({
      data: rows.length > 0 ? rows : undefined,
      set,
      out: join(scratch, `${draw}`),
    });
    const scores = await evaluate({ checkpoint, data: fresh, set: [`threads=${options.threads}`] });
    // The peers are scored on every row, copies of training rows too.
    add('acbilstm', { ...scores, ...scores.allRows, seconds });
    if (test) {
      const [low, high] = test.accuracyInterval;
      const holds = low <= scores.accuracy && scores.accuracy <= high;
      intervals.push(
        `${percent(test.accuracy)} (${percent(low)} to ${percent(high)}) ${holds ? 'holds' : 'misses'} ${percent(scores.accuracy)}`,
      );
    }
    for (const name of peer ? options.peers : []) {
      const call = (peer as ReturnType<typeof startPeer>).call<(typeof results)[string][number]>;
      add(name, (await call(name, rows, fresh, draw, options.setfitIterations)).result);
    }
  }
  if (peer) peer.close();

  const mean = (values: number[]): number => sum(values) / values.length;
  const table = Object.entries(results).map(([name, own]) => [
    name,
    percent(mean(own.map(({ accuracy }) => accuracy))),
    own.map(({ accuracy }) => percent(accuracy)).join(' '),
    own.map(({ calibrationError }) => (calibrationError === undefined ? '' : percent(calibrationError))).join(' '),
    mean(own.map(({ seconds }) => seconds)).toFixed(1),
  ]);
  console.log(
    `${options.corpus}: ${options.rows} rows a class, ${options.unlabelled} unlabelled, ${fresh.length} fresh. ${machine}`,
  );
  console.log(formatTable([['', 'mean', 'accuracy', 'calibration error', 'seconds to train'], ...table]));
  if (intervals.length > 0) console.log(`Printed intervals:\n${intervals.join('\n')}`);
});
