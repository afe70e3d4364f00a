// npm run bench:gpu: checks a device against the CPU, and times both beside PyTorch. Weights and texts are random.
import { formatTable } from '../../dist/cli/table.js';
import { loadConfig } from '../../dist/config/load.js';
import { FrozenBert } from '../../dist/encoders/bert/frozen.js';
import type { Example } from '../../dist/encoders/encoder.js';
import type { Engine } from '../../dist/engine/engine.js';
import { openEngine } from '../../dist/engine/open.js';
import { Network } from '../../dist/inference/network.js';
import type { BertShape } from '../../dist/nn/bert.js';
import { randomStream } from '../../dist/support/random.js';
import { epochBatches } from '../../dist/training/schedule.js';
import { commandLine, machine, note, reporter, runCommand, wholeNumber } from './command.js';
import { acbilstmOnly, type HeadRun, type HeadTask, randomFeed, startHead } from './head.js';
import { figure, largestGap, median, sum } from './numbers.js';
import { pythonWithTorch, startPeer } from './python.js';
import { writeRandomBert } from './random-bert.js';
import { encodeAll } from './rows/encoder.js';
import { alternate, type Side, timed } from './timing.js';

const FIXED = { vocabularySize: 1000, maxPositions: 128, epsilon: 1e-12 };
/** `words` is the least and the most in a text. The full size is BERT-base, on texts like Fudan's titles. */
const SIZES = {
  full: {
    shape: { layers: 12, heads: 12, width: 768, innerWidth: 3072, ...FIXED },
    set: ['training.batchSize=128'],
    words: [3, 12],
    steps: 16,
    encodedTexts: 256,
  },
  small: {
    shape: { layers: 2, heads: 2, width: 32, innerWidth: 64, ...FIXED },
    set: ['training.batchSize=8', 'model.units=8', 'training.learningRate=0.01'],
    words: [1, 5],
    steps: 4,
    encodedTexts: 8,
  },
};
const LABELS = ['a', 'b', 'c', 'd', 'e'];
const CURVE_EPOCHS = 2;

/** The largest difference allowed. CUDA multiplies in TF32, which has 10 bits after the point. */
function toleranceOf({ device }: Engine): number {
  return device === 'cuda' ? 3e-2 : 2e-3;
}

/** Words of two or three tokens, between an opening and a closing token. */
function randomExamples(count: number, [fewest, most]: number[]): Example[] {
  const random = randomStream(0, 'examples');
  const below = (limit: number): number => Math.floor(limit * random());
  return Array.from({ length: count }, () => {
    let tokens = 1;
    const units = Array.from({ length: fewest + below(most - fewest + 1) }, () => {
      const unit = { firstToken: tokens, tokenCount: 2 + below(2), weight: 0.5 + random() };
      tokens += unit.tokenCount;
      return unit;
    });
    return { ids: Int32Array.from({ length: tokens + 1 }, () => below(FIXED.vocabularySize)), units };
  });
}

interface Work {
  folder: string;
  shape: BertShape;
  texts: Int32Array[];
  task: HeadTask;
  batches: number[][];
}

type Sides = Record<'encoder' | 'head', Side>;

/** The results to compare, which also compile every graph, and the same work to time. */
async function warmUp(
  { folder, shape, texts, task, batches }: Work,
  engine: Engine,
): Promise<{ vectors: Float32Array[]; losses: number[]; sides: Sides; dispose(): Promise<void> }> {
  note(`Running on ${engine.description}.`);
  const bert = await FrozenBert.load(folder, shape, 'fp32', engine);
  const head: HeadRun = await startHead(task, randomFeed(shape.width), engine);
  const tokens = sum(texts.map(({ length }) => length));
  return {
    vectors: await encodeAll(bert, texts),
    losses: await head.steps(Array(CURVE_EPOCHS).fill(batches).flat()),
    sides: {
      encoder: () => timed(() => encodeAll(bert, texts).then(() => tokens)),
      head: () => timed(async () => (await head.steps(batches)).length),
    },
    dispose: () => bert.dispose().then(() => head.trainer.dispose()),
  };
}

/** PyTorch on its GPU, or on the CPU if it sees none. */
async function startTorch(
  { shape, texts, task, batches }: Work,
  threads: number,
): Promise<{ name: string; card: string | null; sides: Sides; dispose(): void } | undefined> {
  const python = pythonWithTorch();
  if (!python) {
    note('No Python with torch was found, so PyTorch is not timed. ACBILSTM_BENCH_PYTHON can name one.');
    return undefined;
  }
  const peer = startPeer(python, 'gpu.py', threads);
  const { result } = await peer.call<{ version: string; device: string; name: string | null }>('describe');
  const name = `PyTorch ${result.version} on ${result.device}`;
  note(`Running on ${name}.`);
  const tokens = texts.map(({ length }) => length);
  const words = task.examples.map(({ units }) => units.length);
  await peer.call('start_encoder', shape, tokens);
  await peer.call('start_head', task.config, shape.width, LABELS.length, words, batches);
  const sides: Sides = {
    encoder: async () => ({ ...(await peer.call('encode')), amount: sum(tokens) }),
    head: async () => ({ ...(await peer.call('steps')), amount: batches.length }),
  };
  return { name, card: result.name, sides, dispose: peer.close };
}

await runCommand(async (folder) => {
  const options = commandLine('bench:gpu')
    .options({
      device: { type: 'string', default: 'webgpu', describe: 'The device to check: webgpu, cuda or dml' },
      small: { type: 'boolean', default: false, describe: 'Tiny networks, for a software GPU' },
      rounds: { type: 'number', default: 3, coerce: wholeNumber('rounds'), describe: 'Timed passes of each side' },
    })
    .parseSync();
  const { shape, words, steps, encodedTexts, ...size } = SIZES[options.small ? 'small' : 'full'];
  const set = [...size.set, ...options.set, `device=${options.device}`, `threads=${options.threads}`];
  const config = acbilstmOnly(await loadConfig({ config: { encoder: { model: folder } }, set }));
  const engine = await openEngine(config, reporter);
  const cpuEngine = await openEngine({ ...config, engine: 'onnx', device: 'cpu' }, reporter);
  await writeRandomBert(folder, shape);
  const { network } = await Network.fit(config, LABELS, ['文本'], { engine, reporter });
  const examples = randomExamples(steps * config.training.batchSize, words);
  const work = {
    folder,
    shape,
    texts: examples.slice(0, encodedTexts).map(({ ids }) => ids),
    task: { config, network, examples, targets: examples.map(({ ids }) => ids[1] % LABELS.length) },
    batches: epochBatches(examples, config.training.batchSize, config.seed, 1),
  };

  const [device, cpu] = [await warmUp(work, engine), await warmUp(work, cpuEngine)];
  const differences = {
    vectors: Math.max(...cpu.vectors.map((expected, text) => largestGap(device.vectors[text], expected))),
    losses: largestGap(device.losses, cpu.losses),
  };
  const tolerance = toleranceOf(engine);
  const gaps = `vectors ${differences.vectors.toExponential(1)}, losses ${differences.losses.toExponential(1)}`;
  const curves = [device, cpu].map(({ losses }) => losses.map((loss) => loss.toFixed(4)).join(' '));
  note(`Losses on ${engine.device}: ${curves[0]}\nLosses on the CPU: ${curves[1]}`);
  if (!(Math.max(differences.vectors, differences.losses) < tolerance)) {
    note(`MISMATCH: ${engine.device} differs from the CPU by more than ${tolerance}: ${gaps}.`);
    process.exit(1);
  }

  const torch = await startTorch(work, options.threads);
  const runners = Object.entries({ device, cpu, ...(torch && { torch }) });
  const medians = async (part: keyof Sides): Promise<number[]> => {
    const sides = Object.fromEntries(runners.map(([name, runner]) => [name, runner.sides[part]]));
    return Object.values(await alternate(sides, options.rounds)).map(median);
  };
  const tokensPerSecond = (await medians('encoder')).map((milliseconds) => 1000 / milliseconds);
  const stepMilliseconds = await medians('head');
  for (const [, runner] of runners) await runner.dispose();

  const names = [engine.description, cpuEngine.description, torch?.name];
  const timings = runners.map((_, index) => ({
    name: names[index] as string,
    tokensPerSecond: tokensPerSecond[index],
    stepMilliseconds: stepMilliseconds[index],
  }));
  if (options.json) {
    const losses = { device: device.losses, cpu: cpu.losses };
    console.log(JSON.stringify({ machine, small: options.small, differences, tolerance, losses, timings }, null, 2));
    return;
  }
  const cells = timings.map((each) => [each.name, figure(each.tokensPerSecond), figure(each.stepMilliseconds)]);
  const triple = (values: number[]): string =>
    [0, 1, 2].map((at) => (at in values ? figure(values[at]) : '-')).join(' / ');
  const row = [
    `${torch?.card ?? '(your GPU)'}; ${machine}`,
    `${engine.description}${options.small ? ', --small' : ''}`,
    torch?.name ?? '-',
    gaps,
    triple(tokensPerSecond),
    triple(stepMilliseconds),
  ];
  const order = '(device / CPU / PyTorch)';
  const header = ['Hardware', 'Device', 'Peer', 'Differs from the CPU by', `Tokens/s ${order}`, `Step, ms ${order}`];
  console.log(`${engine.device} agrees with the CPU within ${tolerance}: ${gaps}.\n`);
  console.log(`${formatTable([['', 'encoder, tokens/s', 'head step, ms'], ...cells])}\n`);
  for (const line of [header, header.map(() => '---'), row]) console.log(`| ${line.join(' | ')} |`);
});
