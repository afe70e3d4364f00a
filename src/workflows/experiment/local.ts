import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { errorMessage } from '../../support/errors.js';
import type { Executor } from './executor.js';
import { forgetOutcome, logOf, PROGRAM, readOutcome, settingsOf, type Task, writeTasks } from './tasks.js';

export function defaultJobs(tasks: Task[], cores = availableParallelism()): number {
  const settings = tasks.map(settingsOf);
  if (settings.some(({ device }) => device !== 'cpu' && device !== 'auto')) return 1;
  const threads = settings.reduce((most, { threads = cores }) => Math.max(most, threads), 1);
  return Math.max(1, Math.floor(cores / threads));
}

/** Resolves to how the process ended, in words, for when it has left no outcome. */
async function runProcess(file: string, index: number, log: string, signal: AbortSignal): Promise<string> {
  const output = openSync(log, 'a');
  // A task stops when its channel closes, which the system also does if this process is killed.
  const child = spawn(process.execPath, [PROGRAM, 'task', file, String(index)], {
    stdio: ['ignore', output, output, 'ipc'],
    windowsHide: true,
  });
  closeSync(output);
  const stop = (): void => void (child.connected && child.disconnect());
  signal.addEventListener('abort', stop);
  try {
    const [code, killedBy] = await once(child, 'exit');
    if (!killedBy) return `Its process ${code > 128 ? 'was stopped' : 'ended'} with exit code ${code}.`;
    const mayBeMemory = killedBy === 'SIGKILL' || killedBy === 'SIGABRT';
    const hint = mayBeMemory ? ' It may have run out of memory: run fewer jobs, or lower training.batchSize.' : '';
    return `Its process was killed by ${killedBy}.${hint}`;
  } catch (error) {
    return `Its process did not start (${errorMessage(error)}).`;
  } finally {
    signal.removeEventListener('abort', stop);
  }
}

export const runLocally: Executor = async (tasks, { workFolder, jobs = defaultJobs(tasks), signal }, onEnd) => {
  const file = await writeTasks(workFolder, tasks);
  const broken = new AbortController();
  const queue = tasks.entries();
  async function work(): Promise<void> {
    const stop = AbortSignal.any([broken.signal, ...(signal ? [signal] : [])]);
    for (const [index, task] of queue) {
      await forgetOutcome(workFolder, task);
      if (stop.aborted) return;
      const ending = await runProcess(file, index, logOf(workFolder, task), stop);
      const outcome = await readOutcome(workFolder, task);
      if (outcome || !stop.aborted) onEnd(task, outcome ? outcome.failure : ending);
    }
  }
  const workers = Array.from({ length: Math.min(jobs, tasks.length) }, work);
  await Promise.all(workers.map((worker) => worker.catch((error) => broken.abort(error))));
  broken.signal.throwIfAborted();
};
