import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';

export interface Command {
  program: string;
  args: string[];
  env?: Record<string, string>;
}

/** A process that has ended well. It printed `output` as JSON. */
export interface Finished<Output> {
  milliseconds: number;
  output: Output;
}

const TURN_MILLISECONDS = 2000;

/** The process is killed if this one ends first: a paused process would otherwise stay for ever. */
export function start({ program, args, env }: Command): ChildProcessWithoutNullStreams {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  const kill = (): boolean => child.kill('SIGKILL');
  process.on('exit', kill);
  child.on('close', () => process.off('exit', kill));
  return child;
}

async function outputOf<Output>(child: ChildProcessWithoutNullStreams): Promise<Output> {
  child.stdin.end();
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  if (code !== 0) throw new Error(`${child.spawnargs.join(' ')} ended with ${signal ?? code}:\n${stderr}`);
  return JSON.parse(stdout);
}

export async function run<Output>(command: Command): Promise<Finished<Output>> {
  const started = performance.now();
  const output = await outputOf<Output>(start(command));
  return { milliseconds: performance.now() - started, output };
}

/**
 * Runs long processes one at a time in short turns, pausing the others, so that all meet the same drift in speed.
 * Each one's time is the sum of its turns. Windows cannot pause a process, so there each has one turn.
 */
export async function runInTurns<Output>(commands: Command[]): Promise<Finished<Output>[]> {
  const results: Finished<Output>[] = [];
  async function* turnsOf(command: Command, index: number): AsyncGenerator<undefined> {
    let turnStarted = performance.now();
    const child = start(command);
    const ending = outputOf<Output>(child).then((output) => ({ output }));
    for (let milliseconds = 0; ; turnStarted = performance.now()) {
      const turnEnd = process.platform === 'win32' ? [] : [setTimeout(TURN_MILLISECONDS)];
      const ended = await Promise.race([ending, ...turnEnd]);
      milliseconds += performance.now() - turnStarted;
      if (ended) {
        results[index] = { milliseconds, ...ended };
        return;
      }
      child.kill('SIGSTOP');
      yield;
      child.kill('SIGCONT');
    }
  }
  const waiting = commands.map(turnsOf);
  for (let next = waiting.shift(); next; next = waiting.shift()) {
    if (!(await next.next()).done) waiting.push(next);
  }
  return results;
}
