import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, vi } from 'vitest';
import { TooManyWordsError } from '../../src/classifiers/explanation.js';
import { ProcessEndedError } from '../../src/serving/refusals.js';
import { listen } from '../../src/serving/server.js';
import { Supervisor } from '../../src/serving/supervisor.js';
import { UserError } from '../../src/support/errors.js';
import { recordingReporter } from '../support/helpers.js';

export const JSON_TYPE = { 'content-type': 'application/json' };
export const GUESS = { label: '体育', probabilities: { 教育: 0.1, 体育: 0.6, 财经: 0.3 } };
export const until = (check) => vi.waitFor(check, { interval: 2, timeout: 20_000 });

export async function post(url, body, { headers = {}, signal = undefined } = {}) {
  const raw = typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body);
  const response = await fetch(url, { method: 'POST', body: raw, headers: { ...JSON_TYPE, ...headers }, signal });
  return { status: response.status, headers: Object.fromEntries(response.headers), ...(await response.json()) };
}

/**
 * A server whose model processes are played here. A model echoes its texts with the label that `folder` had when it was
 * loaded, fails on "bad", ends its process on "fatal", and holds "slow" until it is released.
 */
export async function echoServer(options = {}) {
  const [batches, processes, log] = [[], [], []];
  const folder = { label: '体育' };
  const { promise: released, resolve: release } = withResolvers();

  function startProcess() {
    const { promise: ended, resolve } = withResolvers();
    const { label } = folder;
    const own = encodeURIComponent(label);
    const stop = async () => {
      process.isAlive = false;
      resolve(new ProcessEndedError('It ended.'));
    };
    const calls = {
      async load(_, { hash = own }) {
        if (!label || hash !== own) throw new UserError('The folder has changed.');
        return { labels: [label], hash, task: 'single-label', maxTokens: 128, isPairs: false };
      },
      async predict(texts) {
        batches.push(texts);
        if (texts.includes('fatal')) await stop().then(() => new Promise(() => {}));
        if (texts.includes('slow')) await released;
        if (texts.includes('bad')) throw new Error('a secret path');
        return texts.map((text) => ({ text: text === 'huge' ? 'x'.repeat(12e6) : text, ...GUESS, label }));
      },
      async explain({ text, label: explained }) {
        if (text === 'long') throw new TooManyWordsError('Too long.');
        return { text, explained };
      },
    };
    const call = (name, ...words) =>
      Promise.race([ended.then((error) => Promise.reject(error)), calls[name](...words)]);
    const process = { isAlive: true, call, ended, stop };
    processes.push(process);
    return process;
  }

  const reporter = recordingReporter();
  const models = new Supervisor({ checkpoint: 'folder', plugins: [] }, startProcess, reporter);
  await models.start();
  const settings = { host: '127.0.0.1', port: 0, maxQueue: 2000, reporter, onRequest: (one) => log.push(one) };
  const { url, close } = await listen(models, { ...settings, ...options });
  onTestFinished(async () => {
    release();
    await close();
    await models.close();
  });
  const predict = (texts, more = {}) => post(`${url}/predict`, { texts }, more);
  const get = async (path) => (await fetch(url + path)).json();
  const metrics = async () => (await (await fetch(`${url}/metrics`)).text()).split('\n');
  const waitsFor = (waiting) => until(async () => expect(await get('/health')).toEqual({ status: 'ok', waiting }));
  /** Resolves once the model is busy, with a request of "slow" and these texts. */
  const occupy = async (others = []) => {
    const slow = predict(['slow', ...others]);
    await waitsFor(1 + others.length);
    return { slow };
  };
  const open = async () => {
    const socket = connect(new URL(url).port, '127.0.0.1').on('error', () => {});
    await once(socket, 'connect');
    return socket.resume();
  };
  const seen = { batches, processes, log, reporter };
  return { url, close, models, folder, release, predict, get, metrics, waitsFor, occupy, open, ...seen };
}

/** Node.js 20 lacks `Promise.withResolvers`. */
function withResolvers() {
  const pending = {};
  pending.promise = new Promise((resolve) => Object.assign(pending, { resolve }));
  return pending;
}
