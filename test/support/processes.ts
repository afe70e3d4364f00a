import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { onTestFinished } from 'vitest';
import { projectRoot } from './helpers.js';

const MAIN = join(projectRoot, 'dist/cli/main.js');
const TRIPWIRE = pathToFileURL(join(import.meta.dirname, 'tripwire.mjs')).href;

/** Starts a process that does not outlive the test. */
export function start(command, words, options = {}) {
  const child = spawn(command, words, options);
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
  /** Resolves when stderr has shown this text, and rejects if the process ends first. */
  async function says(text) {
    while (!output.stderr.includes(text)) {
      const end = await Promise.race([once(child.stderr, 'data').then(() => undefined), ended]);
      if (end && !end.stderr.includes(text)) throw new Error(`It ended without saying "${text}":\n${end.stderr}`);
    }
  }
  return { child, ended, says };
}

/** Starts the compiled command line. With `trip`, it sends itself a signal at one event: see tripwire.mjs. */
export function startCli(words, { trip = undefined, cwd = undefined } = {}) {
  if (!trip) return start(process.execPath, [MAIN, ...words], { cwd });
  const env = { ...process.env, TRIPWIRE: JSON.stringify({ count: 1, ...trip, at: trip.at.source }) };
  return start(process.execPath, ['--import', TRIPWIRE, MAIN, ...words], { cwd, env });
}

export function runCli(words, options = {}) {
  return startCli(words, options).ended;
}
