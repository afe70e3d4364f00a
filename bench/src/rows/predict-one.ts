import { join } from 'node:path';
import { encoderOperations } from '../floors.js';
import { largestGap } from '../numbers.js';
import { type Command, run } from '../processes.js';
import { peerCommand } from '../python.js';
import { type Bench, cliCommand, fudanFile, type Row, trainCommand } from '../setup.js';
import { alternate, compare, type Side } from '../timing.js';

/** Model-written, of a Fudan title's mean length. Both jiebas cut and tag it alike. */
const TITLE = '试论农村金融体制改革与农业经济的持续发展';
/** How well a model was trained does not change how long it takes. */
const TRAINING_ROWS = 100;
/** We round BERT's vectors to half precision, and the peer does not. */
const TOLERANCE = 5e-3;

export async function predictOne(bench: Bench): Promise<Row> {
  const { scratch, network } = bench;
  const out = join(scratch, 'small');
  const set = [...bench.set, 'training.epochs=2', 'encoder.precision=fp32'];
  await run(trainCommand(await fudanFile(scratch, TRAINING_ROWS), set, out));
  const threads = [`threads=${bench.config.threads}`, 'device=cpu'];
  const ours = cliCommand(['predict', '--checkpoint', out, TITLE], threads, join(scratch, 'unused-cache'));
  const peer = peerCommand(bench.python, 'predict.py', [out, bench.folder, TITLE]);

  // These first runs also bring each side's files into the system's cache.
  async function probabilitiesOf(command: Command): Promise<number[]> {
    const { output } = await run<{ probabilities: Record<string, number> }>(command);
    return Object.keys(output.probabilities)
      .sort()
      .map((label) => output.probabilities[label]);
  }
  const gap = largestGap(await probabilitiesOf(ours), await probabilitiesOf(peer));
  if (!(gap < TOLERANCE)) throw new Error(`Our probabilities differ from the peer's by ${gap}.`);

  const sideOf =
    (command: Command): Side =>
    async () => ({ ...(await run(command)), amount: 1 });
  const costs = await alternate({ ours: sideOf(ours), peer: sideOf(peer) }, bench.rounds);
  return {
    ...compare(costs.ours, costs.peer, 1 / 1000),
    unit: 's',
    floor: encoderOperations(network.examples([TITLE]), bench.shape) / (await bench.rates('fp32')).best / 1000,
    others: {},
    details: { largestDifference: gap.toExponential(1) },
  };
}
