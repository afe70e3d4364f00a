import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { InterruptedError, UserError } from '../../support/errors.js';
import type { ExecutorOptions } from './executor.js';
import { runLocally } from './local.js';
import { logOf, type Task } from './tasks.js';
import type { Trial } from './trial.js';

export interface ExecuteOptions extends ExecutorOptions {
  executor: 'local' | 'slurm';
  onEnd(trial: Trial, failure: string | undefined): void;
}

/** Runs each trial in a process of its own. On abort, they save, and it rejects with an `InterruptedError`. */
export async function execute(trials: Trial[], given: ExecuteOptions): Promise<void> {
  const options = { ...given, workFolder: resolve(given.workFolder) };
  const { workFolder, jobs, signal, onEnd } = options;
  if (jobs !== undefined && !(Number.isInteger(jobs) && jobs >= 1)) {
    throw new UserError(`jobs cannot be ${jobs}; give a whole number from 1.`);
  }
  if (options.executor !== 'local') throw new UserError(`There is no executor "${options.executor}"; use local.`);
  if (trials.length === 0) return;
  await mkdir(join(workFolder, 'logs'), { recursive: true });
  const tasks = trials.map((trial): Task => ({ id: trial.id, name: trial.name, trial }));
  await runLocally(tasks, options, (task, failure) =>
    onEnd(task.trial, failure === undefined ? undefined : `${failure} Log: ${logOf(workFolder, task)}`),
  );
  if (signal?.aborted) throw new InterruptedError('Stopped. The same command continues from here.');
}
