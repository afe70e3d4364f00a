// The child's side of child.ts.
import { inspect } from 'node:util';
import { TooManyWordsError } from '../classifiers/explanation.js';
import { errorMessage, UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';

export type AnyCalls = Record<string, (...words: never[]) => Promise<unknown>>;

export interface Failure {
  kind: 'length' | 'mistake' | 'bug';
  message: string;
  stack: string;
}

export type Message =
  | { result: unknown }
  | { failure: Failure }
  | { level: 'info' | 'warn'; text: string }
  | { task: number; begin: Parameters<Reporter['task']> }
  | { task: number; amount: number; note?: string }
  | { task: number };

const send = (message: Message): void => void process.send?.(message, () => {});

let tasks = 0;

export const parentReporter: Reporter = {
  info: (text) => send({ level: 'info', text }),
  warn: (text) => send({ level: 'warn', text }),
  task(...begin) {
    const task = tasks++;
    send({ task, begin });
    return { advance: (amount, note) => send({ task, amount, note }), finish: () => send({ task }) };
  },
};

export function answerCalls(calls: AnyCalls): void {
  // A terminal or a service manager signals the whole group, and the server still has requests to answer.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
  process.on('disconnect', () => process.exit());
  process.on('message', async ({ name, words }: { name: string; words: never[] }) => {
    try {
      send({ result: await calls[name](...words) });
    } catch (error) {
      const kind = error instanceof TooManyWordsError ? 'length' : error instanceof UserError ? 'mistake' : 'bug';
      send({ failure: { kind, message: errorMessage(error), stack: inspect(error) } });
    }
  });
}
