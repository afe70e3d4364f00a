import type { Prediction } from '../../../dist/index.js';
import { note } from '../command.js';
import type { RunningServer } from './server.js';

/** Batch mates change only the last bits of a probability. */
const TOLERANCE = 1e-4;

function isSame(answer: Prediction | undefined, expected: Prediction): boolean {
  if (answer?.text !== expected.text) return false;
  const wanted = Object.entries(expected.probabilities);
  const isNear = (a: number, b: number): boolean => Math.abs(a - b) < TOLERANCE;
  const isTie = isNear(expected.probabilities[`${answer.label}`], expected.probabilities[`${expected.label}`]);
  return (
    (answer.label === expected.label || isTie) &&
    Object.keys(answer.probabilities).length === wanted.length &&
    wanted.every(([label, probability]) => isNear(answer.probabilities[label], probability))
  );
}

/** Clients of one kind, each with one request in flight. */
export class Clients {
  readonly latencies: number[] = [];
  /** For each model, the requests that were wholly its answer. */
  readonly byModel: number[];
  failed = 0;
  wrong = 0;
  private sent = 0;

  /** `expected` is [models, texts]. The texts are sent in rotation. */
  constructor(
    private readonly expected: Prediction[][],
    readonly connections: number,
    readonly textsEach: number,
  ) {
    this.byModel = expected.map(() => 0);
  }

  /** Resolves once `goesOn` is false and the last requests are answered. */
  async run(server: RunningServer, goesOn: () => boolean): Promise<void> {
    const client = async (): Promise<void> => {
      while (goesOn() && server.isAlive()) await this.ask(server);
    };
    await Promise.all(Array.from({ length: this.connections }, client));
  }

  private async ask(server: RunningServer): Promise<void> {
    const [first] = this.expected;
    const rows = Array.from({ length: this.textsEach }, () => this.sent++ % first.length);
    const sentAt = performance.now();
    try {
      const texts = rows.map((row) => first[row].text);
      const { predictions } = await server.call<{ predictions: Prediction[] }>('/predict', { texts });
      this.latencies.push(performance.now() - sentAt);
      const model = this.expected.findIndex((own) => rows.every((row, at) => isSame(predictions[at], own[row])));
      if (model >= 0 && predictions.length === rows.length) this.byModel[model]++;
      else this.wrong++;
    } catch (error) {
      if (this.failed++ === 0) note(`The first failure: ${error}`);
    }
  }
}
