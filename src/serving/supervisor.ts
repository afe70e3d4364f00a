import { errorMessage, UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import type { ModelSource } from './model-process-main.js';
import { ModelEndedError, type ProcessEndedError } from './refusals.js';
import { type ModelProcess, type RestartPolicy, ServedModel } from './served-model.js';

/** Past this, a model is taken to be beyond restarting, and a service manager should hear of it. */
export const RESTART_LIMIT = { count: 10, minutes: 5 };

const nameOf = ({ info }: ServedModel): string => `model ${info.hash.slice(0, 12)}`;

/** Says which model takes new requests. A request stays with the model that took it, however many batches it spans. */
export class Supervisor implements RestartPolicy {
  /** Known once `start` has resolved. */
  current!: ServedModel;
  readonly counts = { restarts: 0, reloads: 0, failedReloads: 0 };
  /** Resolves when no model can be served any more. */
  readonly failure: Promise<Error>;
  private giveUp!: (error: Error) => void;
  /** The current one, and one that is loading or finishing its requests. */
  private readonly models = new Set<ServedModel>();
  private restartTimes: number[] = [];
  private queuedReload: Promise<ServedModel> | undefined;
  /** Resolves when the last reload is over and the model that it replaced is freed, so that memory holds two at most. */
  private settled: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(
    private readonly source: ModelSource,
    private readonly startProcess: () => ModelProcess,
    private readonly reporter: Reporter,
  ) {
    this.failure = new Promise((resolve) => {
      this.giveUp = resolve;
    });
  }

  async start(): Promise<void> {
    this.current = await this.load();
  }

  /** Resolves once a model that was read after this call takes the requests. Calls that have to wait share one load. */
  reload(): Promise<ServedModel> {
    if (this.queuedReload) return this.queuedReload;
    if (this.models.size > 1) this.reporter.info('The reload waits until the one before it has freed its old model.');
    const reloaded = this.settled.then(() => {
      this.queuedReload = undefined;
      return this.replaceCurrent();
    });
    this.queuedReload = reloaded;
    this.settled = reloaded.then(
      () => this.retireOthers(),
      () => {},
    );
    return reloaded;
  }

  /** Resolves when every request that a model has taken is answered. */
  async idle(): Promise<void> {
    await Promise.all([...this.models].map(({ requests }) => requests.none()));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.models].map((model) => model.stop()));
  }

  allowsRestart({ message }: ProcessEndedError): boolean {
    const [{ count, minutes }, now] = [RESTART_LIMIT, performance.now()];
    this.restartTimes = this.restartTimes.filter((time) => now - time < minutes * 60_000);
    if (this.restartTimes.push(now) > count) {
      this.giveUp(new ModelEndedError(`${message} After ${count} restarts in ${minutes} minutes, the server stops.`));
      return false;
    }
    this.counts.restarts++;
    this.reporter.warn(`${message} Starting it again, on the same model.`);
    return true;
  }

  onLost(model: ServedModel, error: unknown): void {
    this.reporter.warn(`The process of ${nameOf(model)} cannot start again: ${errorMessage(error)}`);
    if (model !== this.current) return;
    this.reload().catch((cause) => {
      if (model === this.current) this.giveUp(new ModelEndedError('No model is left to serve.', { cause }));
    });
  }

  private async load(): Promise<ServedModel> {
    const model = new ServedModel(this.source, this.startProcess, this);
    this.models.add(model);
    try {
      await model.load();
      return model;
    } catch (error) {
      await this.free(model);
      throw error;
    }
  }

  private async replaceCurrent(): Promise<ServedModel> {
    const closed = new UserError('The server has closed, so it loads no model.');
    if (this.isClosed) throw closed;
    const old = nameOf(this.current);
    this.reporter.info('Reloading the model.');
    try {
      this.current = await this.load();
    } catch (error) {
      if (this.isClosed) throw closed;
      this.counts.failedReloads++;
      this.reporter.warn(`The reload failed, so ${old} stays: ${errorMessage(error)}`);
      throw error;
    }
    this.counts.reloads++;
    this.reporter.info(`Reloaded: ${nameOf(this.current)} takes the place of ${old}.`);
    return this.current;
  }

  private async retireOthers(): Promise<void> {
    for (const model of this.models) {
      if (model === this.current) continue;
      await model.requests.none();
      await this.free(model);
    }
  }

  private async free(model: ServedModel): Promise<void> {
    await model.stop();
    this.models.delete(model);
  }
}
