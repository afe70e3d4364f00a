import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../src/api/serve.js';
import { fixture, projectRoot, scratchFolder } from '../support/helpers.js';
import { start } from '../support/processes.js';
import { refusal } from '../support/runs.js';

const hasPs = ['/bin/ps', '/usr/bin/ps'].some(existsSync);

test('a missing checkpoint is a mistake of the user, though another process finds it', async () => {
  expect(await refusal(serve({ checkpoint: fixture('missing'), port: 0 }))).toContain('missing');
});

/** A server in a process group of its own, whose model is paused with one request waiting. */
async function stalledServer() {
  const words = [
    join(projectRoot, 'dist/cli/main.js'),
    'serve',
    '--checkpoint',
    fixture('format-1/svm'),
    '--port',
    '0',
  ];
  const TMPDIR = scratchFolder();
  const { child, ended, says } = start(process.execPath, words, { detached: true, env: { ...process.env, TMPDIR } });
  const url = (await once(child.stdout, 'data'))[0].trim().split(' ').at(-1);
  const processes = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' });
  const model = Number(processes.match(new RegExp(`(\\d+) +${child.pid}$`, 'm'))[1]);
  process.kill(model, 'SIGSTOP');
  onTestFinished(() => void (child.exitCode === null && child.signalCode === null && process.kill(model, 'SIGKILL')));
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"texts":["足球"]}' };
  const answer = fetch(`${url}/predict`, request);
  await vi.waitFor(async () => expect((await (await fetch(`${url}/health`)).json()).waiting).toBe(1), 20_000);
  return { child, ended, says, model, answer, TMPDIR };
}

test.skipIf(!hasPs)('Ctrl-C, which reaches the model too, loses no accepted request', async () => {
  const { child, ended, says, model, answer } = await stalledServer();
  process.kill(-child.pid, 'SIGINT');
  await says('Stopping');
  process.kill(model, 'SIGCONT');
  expect((await (await answer).json()).predictions).toMatchObject([{ text: '足球', label: '体育' }]);
  expect((await ended).code).toBe(0);
  expect(() => process.kill(model, 0)).toThrow('ESRCH');
});

test.skipIf(!hasPs)('a model that dies while the server is stopping still answers what was accepted', async () => {
  const { child, ended, says, model, answer } = await stalledServer();
  child.kill('SIGTERM');
  await says('Stopping');
  process.kill(model, 'SIGKILL');
  expect([(await answer).status, (await ended).code]).toEqual([200, 0]);
});

test.skipIf(!hasPs)('SIGHUP to the whole group reloads, and ends no process that has a request', async () => {
  const { child, ended, says, model, answer } = await stalledServer();
  process.kill(-child.pid, 'SIGHUP');
  await says('Reloaded');
  process.kill(model, 'SIGCONT');
  expect((await answer).status).toBe(200);
  child.kill('SIGTERM');
  expect(await ended).toMatchObject({ code: 0, stderr: expect.not.stringContaining('warning') });
});

test.skipIf(!hasPs)("when the server is killed, the model's process removes its copy and ends", async () => {
  const { child, ended, model, answer, TMPDIR } = await stalledServer();
  expect(readdirSync(TMPDIR)).toHaveLength(1);
  child.kill('SIGKILL');
  await expect(answer).rejects.toThrow();
  process.kill(model, 'SIGCONT');
  await ended; // The model's process holds stderr open.
  expect(readdirSync(TMPDIR)).toEqual([]);
});
