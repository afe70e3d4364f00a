// Work that holds its thread runs in a child process, since not every native addon is safe in a worker thread.
import { type ForkOptions, fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { TooManyWordsError } from '../classifiers/explanation.js';
import { UserError } from '../support/errors.js';
import type { Reporter, Task } from '../support/reporter.js';
import type { AnyCalls, Failure, Message } from './child-calls.js';
import { ProcessEndedError } from './refusals.js';

type ResultOf<Call> = Call extends (...words: never[]) => Promise<infer Result> ? Result : never;

export interface Child<Calls extends AnyCalls> {
  /** It takes one call at a time. */
  call<Name extends keyof Calls>(name: Name, ...words: Parameters<Calls[Name]>): Promise<ResultOf<Calls[Name]>>;
  /** Resolves when the process has ended, to an error that says how. */
  ended: Promise<ProcessEndedError>;
  stop(): Promise<void>;
}

function errorOf({ kind, message, stack }: Failure): Error {
  if (kind === 'bug') return Object.assign(new Error(message), { stack });
  return kind === 'length' ? new TooManyWordsError(message) : new UserError(message);
}

/** `program` is a path under dist/, so that it is found from the sources too. It ends with `answerCalls`. */
export function startChild<Calls extends AnyCalls>(
  program: string,
  reporter: Reporter,
  options: ForkOptions,
): Child<Calls> {
  const path = fileURLToPath(new URL(`../../dist/${program}`, import.meta.url));
  const child = fork(path, { execArgv: [], stdio: ['ignore', 'ignore', 'inherit', 'ipc'], ...options });
  const tasks = new Map<number, Task>();
  let caller: { resolve(result: never): void; reject(error: Error): void } | undefined;
  let ending: Error | undefined;

  child.on('message', (message: Message) => {
    if ('result' in message) caller?.resolve(message.result as never);
    else if ('failure' in message) caller?.reject(errorOf(message.failure));
    else if ('level' in message) reporter[message.level](message.text);
    else if ('begin' in message) tasks.set(message.task, reporter.task(...message.begin));
    else if ('amount' in message) tasks.get(message.task)?.advance(message.amount, message.note);
    else {
      tasks.get(message.task)?.finish();
      tasks.delete(message.task);
    }
  });
  const ended = once(child, 'exit')
    .then(([code, signal]) => {
      const hint = signal === 'SIGKILL' ? ', as it does when memory runs out' : '';
      return `ended with ${signal ?? `code ${code}`}${hint}`;
    })
    .catch((error: Error) => `could not start (${error.message})`)
    .then((how) => {
      ending = new ProcessEndedError(`The model's process ${how}.`);
      for (const task of tasks.values()) task.finish();
      caller?.reject(ending);
      return ending;
    });

  return {
    call: (name, ...words) =>
      new Promise((resolve, reject) => {
        if (ending) return reject(ending);
        caller = { resolve, reject };
        // It fails only if the process has ended, which `ended` reports.
        if (child.connected) child.send({ name, words }, () => {});
      }),
    ended,
    async stop(): Promise<void> {
      child.kill('SIGKILL'); // It has nothing to save, and ignores gentler signals.
      await ended;
    },
  };
}
