import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Promises } from '../classifiers/routing/promises.js';
import type { Child } from './child.js';
import { removeCopy } from './model-copy.js';
import type { ModelInfo } from './model-info.js';
import type { Loaded, ModelCalls, ModelSource } from './model-process-main.js';
import { ModelEndedError, ProcessEndedError } from './refusals.js';
import { Tally } from './tally.js';
import { VERSION } from './version.js';

export type ModelProcess = Child<ModelCalls>;

export interface RestartPolicy {
  /** Whether a process that has ended may start again. */
  allowsRestart(cause: ProcessEndedError): boolean;
  /** The very same model can no longer be loaded. */
  onLost(model: ServedModel, error: unknown): void;
}

const UNAVAILABLE = "The model's process has ended, and could not start again as it was; try again shortly.";

/** One set of weights and labels, which outlives the processes that hold it. */
export class ServedModel {
  /** Known once `load` has resolved. */
  info!: ModelInfo;
  /** What errors a request may ask of it, if any. */
  promises: Promises | undefined;
  /** The requests that it has taken and not yet answered. */
  readonly requests = new Tally();
  private readonly copy = join(tmpdir(), `acbilstm-serve-${randomUUID()}`);
  private process: ModelProcess | undefined;
  /** Resolves to a warm process, or to nothing if there will be none. */
  private ready: Promise<ModelProcess | undefined> = Promise.resolve(undefined);
  private isStopped = false;

  constructor(
    private readonly original: ModelSource,
    private readonly startProcess: () => ModelProcess,
    private readonly policy: RestartPolicy,
  ) {}

  /** Where this very model is found, as far as it has been kept. */
  get source(): ModelSource {
    return existsSync(this.copy) ? { ...this.original, checkpoint: this.copy } : this.original;
  }

  async load(): Promise<void> {
    const { promises, ...facts } = await this.launch(this.original);
    this.promises = promises;
    this.info = { ...facts, version: VERSION, loadedAt: new Date().toISOString() };
    this.ready = Promise.resolve(this.process);
  }

  /** A call that its process does not survive is made once more. No more, since it may be what ends them. */
  readonly call: ModelProcess['call'] = async (name, ...words) => {
    for (let attempt = 1; ; attempt++) {
      const process = await this.ready;
      if (!process || this.isStopped) throw new ModelEndedError(UNAVAILABLE);
      try {
        return await process.call(name, ...words);
      } catch (error) {
        if (!(error instanceof ProcessEndedError)) throw error;
        this.replace(process, error);
        if (attempt === 2) throw new ModelEndedError("The model's process ended twice on this request's batch.");
      }
    }
  };

  async stop(): Promise<void> {
    this.isStopped = true;
    await this.process?.stop();
    await removeCopy(this.copy);
  }

  private async launch(source: ModelSource, hash?: string): Promise<Loaded> {
    const process = this.startProcess();
    this.process = process;
    try {
      const facts = await process.call('load', source, { copy: this.copy, hash });
      process.ended.then((cause) => this.replace(process, cause));
      return facts;
    } catch (error) {
      await process.stop();
      throw error;
    }
  }

  /** Both a failed call and the process's end lead here, and the first of them restarts it. */
  private replace(process: ModelProcess, cause: ProcessEndedError): void {
    if (process !== this.process || this.isStopped) return;
    this.process = undefined;
    this.ready = this.restart(cause);
  }

  private async restart(cause: ProcessEndedError): Promise<ModelProcess | undefined> {
    if (!this.policy.allowsRestart(cause)) return undefined;
    try {
      await this.launch(this.source, this.info.hash);
      return this.process;
    } catch (error) {
      if (this.isStopped) return undefined;
      if (error instanceof ProcessEndedError) return this.restart(error);
      this.policy.onLost(this, error);
      return undefined;
    }
  }
}
