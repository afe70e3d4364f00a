// npm run bench:serve: `serve` under load, in one of four scenarios. Every answer is checked against `predict`'s.
import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { formatTable } from '../../dist/cli/table.js';
import { loadClassifier, type Prediction, predictFile, UserError } from '../../dist/index.js';
import { chunks } from '../../dist/support/arrays.js';
import { commandLine, machine, note, projectPath, reporter, runCommand, wholeNumber } from './command.js';
import { figure, median, sum } from './numbers.js';
import { kill, pointAt, reload } from './serve/disturbances.js';
import { Clients } from './serve/load.js';
import { startServer } from './serve/server.js';

/** How many of the connections send long texts, how many each, and how often the server is disturbed. */
const SCENARIOS = {
  throughput: { longConnections: 0, longTexts: 128, times: 0 },
  mixed: { longConnections: 4, longTexts: 128, times: 0 },
  reloads: { longConnections: 1, longTexts: 8, times: 20 },
  kills: { longConnections: 1, longTexts: 8, times: 5 },
};
const LONG_CHARACTERS = 600;

function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}

/** Each begins otherwise, since a batch encodes equal texts once. */
function joined(texts: string[], count: number): string[] {
  return Array.from({ length: count }, (_, first) => {
    let text = '';
    for (let at = first; text.length < LONG_CHARACTERS; at++) text += `${texts[at % texts.length]}。`;
    return text;
  });
}

await runCommand(async (scratch) => {
  const count = (name: string, describe: string) => ({ type: 'number', coerce: wholeNumber(name), describe }) as const;
  const options = commandLine('bench:serve')
    .options({
      checkpoint: { type: 'string', demandOption: true, describe: 'A trained model' },
      data: { type: 'string', demandOption: true, describe: 'A file of short texts' },
      scenario: { choices: ['throughput', 'mixed', 'reloads', 'kills'] as const, default: 'throughput' as const },
      build: { type: 'string', default: projectPath('dist'), describe: 'The dist/ whose server to measure' },
      other: { type: 'string', describe: 'A second model, for reloads to alternate with' },
      rows: { ...count('rows', 'Texts to take from the file, and to send in rotation'), default: 512 },
      connections: { ...count('connections', 'Clients, each with one request in flight'), default: 64 },
      texts: { ...count('texts', 'Texts in a short request'), default: 1 },
      seconds: { ...count('seconds', 'How long to send requests, for throughput and mixed'), default: 30 },
      'long-connections': count('long-connections', 'Of those clients, how many send long texts'),
      'long-texts': count('long-texts', 'Texts in a long request'),
      times: count('times', 'How many reloads or kills'),
    })
    .parseSync();
  const { checkpoint, data, scenario, seconds } = options;
  const usual = SCENARIOS[scenario];
  const { longConnections = usual.longConnections, longTexts = usual.longTexts, times = usual.times } = options;
  if (longConnections >= options.connections) throw new UserError('--long-connections must be under --connections.');
  const set = [...options.set, `threads=${options.threads}`];

  note('predict: the right answers, untimed');
  const own: Prediction[] = [];
  for await (const prediction of predictFile({ checkpoint, data, set, reporter })) {
    if (own.push(prediction) === options.rows) break;
  }
  if (own.length === 0) throw new UserError(`${data} has no texts.`);
  const texts = own.map(({ text }) => text);
  const folders = scenario === 'reloads' && options.other ? [checkpoint, options.other] : [checkpoint];
  const expected = { short: [own], long: [] as Prediction[][] };
  for (const [at, folder] of longConnections > 0 ? folders.entries() : []) {
    const classifier = await loadClassifier(folder, { set, reporter });
    expected.short[at] ??= await classifier.predict(texts);
    expected.long[at] = await classifier.predict(joined(texts, longTexts));
    await classifier.dispose();
  }

  /** Texts a second, without loading and compiling. */
  async function timePredict(): Promise<number> {
    note('predict: timed');
    const classifier = await loadClassifier(checkpoint, { set, reporter });
    await classifier.predict(texts.slice(0, 128));
    const started = performance.now();
    let done = 0;
    do done += (await classifier.predict(texts)).length;
    while (performance.now() - started < (1000 * seconds) / 10);
    const rate = (1000 * done) / (performance.now() - started);
    await classifier.dispose();
    return rate;
  }
  const before = scenario === 'throughput' ? await timePredict() : undefined;

  note(`serve: ${scenario}, ${options.connections} connections`);
  const short = new Clients(expected.short, options.connections - longConnections, options.texts);
  const long = new Clients(expected.long, longConnections, longTexts);
  const link = join(scratch, 'model');
  if (scenario === 'reloads') pointAt(link, checkpoint);
  const server = await startServer(resolve(options.build), [
    ...['--checkpoint', scenario === 'reloads' ? link : checkpoint],
    ...['--max-queue', String(sum([short, long].map(({ connections, textsEach }) => connections * textsEach)))],
    ...set.flatMap((one) => ['--set', one]),
  ]);

  const [healthLatencies, megabytes]: number[][] = [[], []];
  let [goesOn, recoveries] = [true, [] as number[]];
  async function watch(): Promise<void> {
    for (; goesOn; await setTimeout(1000)) {
      const sentAt = performance.now();
      await server.call('/health').catch(() => {}); // A server that has ended fails its clients too.
      healthLatencies.push(performance.now() - sentAt);
      megabytes.push(sum((await server.processes()).map((one) => one.megabytes)));
    }
  }
  async function disturb(): Promise<void> {
    if (scenario === 'reloads') recoveries = await reload(server, times, link, folders);
    else if (scenario === 'kills') recoveries = await kill(server, times, short);
    else await setTimeout(1000 * seconds);
    goesOn = false;
  }
  const started = performance.now();
  async function load(clients: Clients) {
    await clients.run(server, () => goesOn);
    const { latencies, byModel, failed, wrong, textsEach } = clients;
    return {
      requests: latencies.length + failed,
      failed,
      wrong,
      rightByModel: byModel,
      textsPerSecond: (1000 * textsEach * sum(byModel)) / (performance.now() - started),
      medianMilliseconds: median(latencies),
      p99Milliseconds: percentile(latencies, 0.99) ?? Number.NaN,
    };
  }
  const [ofShort, ofLong] = await Promise.all([load(short), load(long), watch(), disturb()]);
  const ending = await server.stop();

  const result = {
    short: ofShort,
    ...(longConnections > 0 && { long: ofLong }),
    // Timed on both sides of the load, so that a drift in the machine's speed cancels.
    ...(before && { predictTextsPerSecond: (before + (await timePredict())) / 2 }),
    ...(usual.times > 0 && { survived: recoveries.length, medianRecoverySeconds: median(recoveries) }),
    slowestHealthMilliseconds: Math.max(...healthLatencies),
    megabytesByQuarter: chunks(megabytes, Math.ceil(megabytes.length / 4)).map(median),
    peakMegabytes: Math.max(...megabytes),
  };
  const faults = short.failed + short.wrong + long.failed + long.wrong;
  if (faults > 0 || ending !== 0 || (result.survived ?? times) < times) process.exitCode = 1;
  if (ending !== 0) note(`The server ended with ${ending}.`);
  if (options.json) return console.log(JSON.stringify(result, null, 2));

  const figures = (...values: number[]): string => values.map(figure).join('; ');
  const rowsOf = (kind: string, clients: Clients, got: typeof ofShort): string[][] => [
    [`${kind}: connections; texts a request`, `${clients.connections}; ${clients.textsEach}`],
    ['  requests; failed; wrong', [got.requests, got.failed, got.wrong].join('; ')],
    ...(folders.length > 1 ? [['  right, by model', got.rightByModel.join('; ')]] : []),
    ['  texts a second', figure(got.textsPerSecond)],
    ['  ms: median; 99th percentile', figures(got.medianMilliseconds, got.p99Milliseconds)],
  ];
  const { predictTextsPerSecond: ofPredict, survived } = result;
  const rows = [
    ...rowsOf('short', short, ofShort),
    ...(result.long ? rowsOf('long', long, ofLong) : []),
    ofPredict && ["predict's texts a second; our %", figures(ofPredict, (100 * ofShort.textsPerSecond) / ofPredict)],
    survived !== undefined && [
      `${scenario} survived; median seconds`,
      `${survived} of ${times}; ${figure(median(recoveries))}`,
    ],
    ['slowest /health, ms', figure(result.slowestHealthMilliseconds)],
    ['MB, median of each quarter', figures(...result.megabytesByQuarter)],
    ['MB, peak', figure(result.peakMegabytes)],
  ];
  console.log(`${machine}; threads: ${options.threads}; ${scenario}\n\n${formatTable(rows.filter(Array.isArray))}`);
});
