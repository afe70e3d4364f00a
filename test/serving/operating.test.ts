// Reloads, restarts, metrics and the log: first with played processes, whose every moment a test controls, then real ones.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { requestLog } from '../../src/cli/request-log.js';
import { serve } from '../../src/index.js';
import { RESTART_LIMIT } from '../../src/serving/supervisor.js';
import { sha256 } from '../../src/storage/files.js';
import { fixture, recordingReporter, scratchFolder } from '../support/helpers.js';
import { startCli } from '../support/processes.js';
import { flipByte, jsonLines, refusal } from '../support/runs.js';
import { echoServer, post, until } from './support.js';

const labelsIn = ({ predictions, headers }) => [
  ...new Set([...predictions.map(({ label }) => label), decodeURIComponent(headers['acbilstm-model'])]),
];
const alive = ({ processes }) => processes.map(({ isAlive }) => isAlive);

describe('a reload', () => {
  test('leaves a request of many batches to its own model, and frees that before the next is loaded', async () => {
    const server = await echoServer();
    const { slow } = await server.occupy(Array(300).fill('一'));
    server.folder.label = '财经';
    await server.models.reload();
    const later = server.predict(['二']);
    await server.waitsFor(302);
    const further = [server.models.reload(), server.models.reload()];
    await setImmediate();
    expect(alive(server)).toEqual([true, true]);
    server.release();
    expect([await slow, await later].map(labelsIn)).toEqual([['体育'], ['财经']]);
    await Promise.all(further);
    await until(() => expect(alive(server)).toEqual([false, false, true]));
    expect((await server.get('/model')).labels).toEqual(['财经']);
    expect(await server.metrics()).toContain('acbilstm_reloads_total 2');
  });

  test('that fails keeps the old model, and the next may succeed', async () => {
    const server = await echoServer();
    server.folder.label = '';
    expect(await refusal(server.models.reload())).toBe('The folder has changed.');
    expect([labelsIn(await server.predict(['一'])), alive(server)]).toEqual([['体育'], [true, false]]);
    expect(server.reporter.warnings).toEqual([expect.stringMatching(/^The reload failed, so model .* stays/)]);
    expect(await server.metrics()).toContain('acbilstm_failed_reloads_total 1');
    server.folder.label = '教育';
    await server.models.reload();
    expect(labelsIn(await server.predict(['一']))).toEqual(['教育']);
  });
});

describe('when the process ends', () => {
  test('its batch is run again, and an idle one is replaced unasked', async () => {
    const server = await echoServer();
    const { slow } = await server.occupy();
    await server.processes[0].stop();
    await until(() => expect(server.batches).toEqual([['slow'], ['slow']]));
    server.release();
    expect((await slow).status).toBe(200);
    await server.processes[1].stop();
    await until(() => expect(alive(server)).toEqual([false, false, true]));
    expect(await server.metrics()).toContain('acbilstm_restarts_total 2');
  });

  test('twice on one batch, that batch gets 503 and the server goes on, up to its limit', async () => {
    const server = await echoServer();
    await server.occupy();
    const answers = Promise.all(['fatal', '一', '二'].map((text) => server.predict([text])));
    await server.waitsFor(4);
    server.release();
    expect(await answers).toMatchObject(Array(3).fill({ status: 503, headers: { 'retry-after': '1' } }));
    expect([(await server.predict(['一'])).status, server.processes.length]).toEqual([200, 3]);
    while (alive(server).includes(true)) await server.predict(['fatal']);
    expect((await server.models.failure).message).toContain('After 10 restarts in 5 minutes');
    expect([(await server.predict(['一'])).status, server.processes.length]).toEqual([503, 1 + RESTART_LIMIT.count]);
  });

  test('restarts of long ago do not count', async () => {
    const { models } = await echoServer();
    const clock = vi.spyOn(performance, 'now');
    onTestFinished(() => clock.mockRestore());
    const allowed = Array.from({ length: 30 }, (_, minute) => {
      clock.mockReturnValue(minute * 60_000);
      return models.allowsRestart(new Error('It ended.'));
    });
    expect(allowed).not.toContain(false);
  });

  test('and the same model cannot be had, its requests get 503 and the change is a reload', async () => {
    const server = await echoServer();
    const { slow } = await server.occupy();
    server.folder.label = '财经';
    await server.processes[0].stop();
    expect((await slow).status).toBe(503);
    await until(() => expect(server.reporter.infos.at(-1)).toMatch(/^Reloaded/));
    expect(labelsIn(await server.predict(['一']))).toEqual(['财经']);
    server.folder.label = '';
    await server.processes.at(-1).stop();
    expect((await server.models.failure).message).toBe('No model is left to serve.');
  });
});

test('the log and the metrics count every request, and hold nothing that a client wrote', async () => {
  const server = await echoServer();
  await post(
    `${server.url}/predict?private`,
    { texts: ['private', 'private'] },
    { headers: { 'user-agent': 'private' } },
  );
  await post(`${server.url}/predict`, { texts: ['private'], threshold: 0.9 });
  await post(`${server.url}/predict`, 'private');
  await post(`${server.url}/private`, {});
  await server.occupy();
  const client = new AbortController();
  const gone = server.predict(['private', 'private'], { signal: client.signal }).catch(() => {});
  await server.waitsFor(3);
  client.abort();
  await Promise.all([gone, server.waitsFor(1)]);
  const log = server.log.filter(({ route }) => route !== '/health');
  expect(log.map(({ route, status, texts }) => [route, status, texts])).toEqual([
    ['/predict', 200, 2],
    ['/predict', 200, 1],
    ['/predict', 400, undefined],
    ['other', 404, undefined],
    ['/predict', 499, 2],
  ]);
  expect(log[0]).toMatchObject({ method: 'POST', client: '127.0.0.1', model: encodeURIComponent('体育') });
  expect(log.at(-1)).toMatchObject({ client: '127.0.0.1' });
  const metrics = await server.metrics();
  expect(metrics).toEqual(
    expect.arrayContaining([
      'acbilstm_requests_total{route="/predict",status="200"} 2',
      'acbilstm_request_duration_seconds_count{route="/predict"} 4',
      'acbilstm_labels_total{label="体育"} 2',
      'acbilstm_unlabelled_total 1',
      'acbilstm_dropped_texts_total 2',
      'acbilstm_waiting_texts 1',
    ]),
  );
  expect(JSON.stringify([server.log, metrics])).not.toContain('private');
});

test('a log that nobody reads loses lines, with one warning, and takes no more memory', async () => {
  const [stuck, reporter] = [new Writable({ write() {} }), recordingReporter()];
  const log = requestLog(stuck, reporter);
  for (let line = 0; line < 20; line++) await setImmediate(log.write({ route: 'x'.repeat(1e6) }));
  expect([Math.floor(stuck.writableLength / 1e6), reporter.warnings.length]).toEqual([8, 1]);
});

describe('with real processes', () => {
  const savedFor = (name) => jsonLines(readFileSync(fixture(`format-1/${name}.jsonl`), 'utf8'));
  function put(name, folder) {
    rmSync(folder, { recursive: true, force: true });
    cpSync(fixture('format-1', name), folder, { recursive: true });
    return folder;
  }
  async function expectAnswersOf(name, url) {
    const saved = savedFor(name);
    const { predictions } = await post(`${url}/predict`, { texts: saved.map(({ text }) => text) });
    expect(predictions).toEqual(saved);
  }
  function useTemporaryFolder(folder = scratchFolder()) {
    vi.stubEnv('TMPDIR', folder);
    onTestFinished(() => void vi.unstubAllEnvs());
    return folder;
  }

  test.skipIf(!['/bin/ps', '/usr/bin/ps'].some(existsSync))(
    'a killed model comes back as it was though its folder has changed, and SIGHUP then loads the new one',
    async () => {
      const checkpoint = put('svm', join(scratchFolder(), 'model'));
      const temporary = useTemporaryFolder();
      const { child, ended, says } = startCli(['serve', '--checkpoint', checkpoint, '--port', '0', '--json']);
      const { url } = JSON.parse((await once(child.stdout, 'data'))[0]);
      const described = async () => (await fetch(`${url}/model`)).json();
      const before = await described();

      put('forest', checkpoint);
      const processes = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' });
      process.kill(Number(processes.match(new RegExp(`(\\d+) +${child.pid}$`, 'm'))[1]), 'SIGKILL');
      await expectAnswersOf('svm', url);
      expect(await described()).toEqual(before);

      child.kill('SIGHUP');
      await says('Reloaded');
      await expectAnswersOf('forest', url);
      child.kill('SIGTERM');
      const { code, stdout, stderr } = await ended;
      expect([code, readdirSync(temporary)]).toEqual([0, []]);
      expect(stderr).toContain('SIGKILL, as it does when memory runs out. Starting it again');
      const models = jsonLines(stdout).flatMap(({ model }) => model ?? []);
      expect(models).toEqual([before.hash, expect.not.stringContaining(before.hash)]);
    },
  );

  test('the library describes its model, keeps it when a reload fails, and serves with no room for a copy', async () => {
    const checkpoint = put('svm/best', join(scratchFolder(), 'model'));
    useTemporaryFolder(join(checkpoint, 'missing'));
    const reporter = recordingReporter();
    const server = await serve({ checkpoint, port: 0, reporter });
    onTestFinished(server.close);
    const { files } = JSON.parse(readFileSync(join(checkpoint, 'manifest.json'), 'utf8'));
    const listing = Object.entries(files).map(([name, hash]) => `${hash}  ${name}\n`);
    const labels = Object.keys(savedFor('svm')[0].probabilities);
    expect(server.model).toMatchObject({ labels, hash: sha256(listing.join('')), task: 'single-label' });
    expect(reporter.warnings).toEqual([expect.stringContaining('No copy of the model can be kept')]);

    flipByte(join(checkpoint, 'svm.json'));
    expect(await refusal(server.reload())).toContain('damaged');
    await expectAnswersOf('svm', server.url);
    await server.close();
    expect(await refusal(server.reload())).toContain('has closed');
  });
});
