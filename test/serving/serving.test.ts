import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../../src/api/serve.js';
import { predictionJson } from '../../src/cli/predictions.js';
import { exposureWarning, urlOf } from '../../src/serving/address.js';
import { UserError } from '../../src/support/errors.js';
import { onceEach } from '../../src/support/once-each.js';
import { fixture, recordingReporter } from '../support/helpers.js';
import { startCli } from '../support/processes.js';
import { echoServer, GUESS, JSON_TYPE, post } from './support.js';

describe('the server', () => {
  test('answers /health while busy, batches what waits, and fails a bad request alone', async () => {
    const server = await echoServer();
    await server.occupy();
    const answers = Promise.all([['一', '二'], ['bad'], ['\u2028三']].map((texts) => server.predict(texts)));
    await server.waitsFor(5);
    server.release();
    expect(await answers).toMatchObject([
      { status: 200, predictions: [{ text: '一' }, { text: '二' }] },
      { status: 500, error: expect.not.stringContaining('secret') },
      { status: 200, predictions: [{ text: '\u2028三' }] },
    ]);
    expect(server.batches[1]).toHaveLength(4);
    expect(server.reporter.warnings).toEqual([expect.stringContaining('a secret path')]);
  });

  test('each request of a batch has its own topK and threshold', async () => {
    const server = await echoServer();
    await server.occupy();
    const options = [{}, { topK: 2, threshold: 0.6 }, { threshold: 0.7 }];
    const answers = Promise.all(options.map((more) => post(`${server.url}/predict`, { texts: ['一'], ...more })));
    await server.waitsFor(4);
    server.release();
    const whole = { text: '一', ...GUESS };
    expect((await answers).map(({ predictions }) => JSON.stringify(predictions[0]))).toEqual([
      predictionJson(whole),
      predictionJson(whole, 2),
      predictionJson({ ...whole, label: null, reason: 'uncertain' }),
    ]);
  });

  test('drops the texts of a client that has gone, pipelined ones too', async () => {
    const server = await echoServer();
    await server.occupy();
    const socket = await server.open();
    const head = 'POST /predict HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 18\r\n\r\n';
    socket.write(`${head}{"texts":["gone"]}`.repeat(2));
    await server.waitsFor(3);
    socket.destroy();
    await server.waitsFor(1);
    server.release();
    await server.predict(['next']);
    expect([server.batches, server.reporter.warnings]).toEqual([[['slow'], ['next']], []]);
  });

  test('answers 429 while the queue is full, but takes any request when it is empty', async () => {
    const server = await echoServer({ maxQueue: 2 });
    await server.occupy();
    const fitting = server.predict(['一']);
    await server.waitsFor(2);
    expect(await server.predict(['二'])).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
    server.release();
    expect([(await fitting).status, (await server.predict(['一', '二', '三'])).status]).toEqual([200, 200]);
  });

  test('says what is wrong with a request', async () => {
    const { url, batches, predict } = await echoServer();
    const gbk = Buffer.from('{"texts":["\xd7\xe3\xc7\xf2"]}', 'latin1');
    const cases = [
      ['/predict', '{"texts":', 400, 'not JSON'],
      ['/predict', '', 400, 'not JSON'],
      ['/predict', gbk, 400, 'not UTF-8'],
      ['/predict', ['一'], 400, 'The body must be object'],
      ['/predict', { text: '一' }, 400, "required property 'texts'"],
      ['/predict', { texts: '一' }, 400, 'texts must be array'],
      ['/predict', { texts: ['一', 2] }, 400, 'texts[1] must be string'],
      ['/predict', { texts: [['一', '二']] }, 400, 'reads single texts, and texts[0] is a pair'],
      ['/predict', { texts: [['一', '二', '三']] }, 400, 'texts[0] is a list, and no pair'],
      ['/predict', { texts: [['一', 2]] }, 400, 'texts[0][1] must be string'],
      ['/predict', { texts: [['一', '二'.repeat(10_001)]] }, 413, 'texts[0][1] has more than 10000'],
      ['/predict', { texts: [], colour: 1 }, 400, 'unknown key "colour"'],
      ['/predict', { texts: [], topK: 0 }, 400, 'topK must be >= 1'],
      ['/predict', { texts: [], threshold: 80 }, 400, 'threshold must be <= 1'],
      ['/predict', { texts: Array(1001).fill('') }, 413, 'more than 1000 texts'],
      ['/predict', { texts: ['', '一'.repeat(10_001)] }, 413, 'texts[1] has more than 10000 characters'],
      ['/predict', ' '.repeat(1_000_001), 413, 'over 1000000 bytes'],
      ['/predict', { texts: [] }, 415, 'application/json', { 'content-type': 'text/plain' }],
      ['/explain', { texts: Array(11).fill('') }, 413, 'more than 10 texts'],
      ['/explain', { texts: ['long'] }, 413, 'Too long.'],
      ['/explain', { texts: ['一'], label: '体育类' }, 400, 'did you mean "体育"'],
      ['/label?type=csv', ' '.repeat(20_000_001), 413, 'over 20000000 bytes'],
      ['/classify', { texts: [] }, 404, 'this server has POST /predict'],
    ];
    for (const [path, body, status, words, headers] of cases) {
      expect(await post(url + path, body, { headers })).toMatchObject({
        status,
        error: expect.stringContaining(words),
      });
    }
    expect(batches).toEqual([]);
    expect((await post(`${url}/predict`, '\ufeff{"texts":[]}')).predictions).toEqual([]);
    expect((await predict([...Array(999).fill(''), '𠮷'.repeat(10_000)])).predictions).toHaveLength(1000);
  });

  test('a token guards the model, and the description says so', async () => {
    const { url, get } = await echoServer({ token: 's3cret' });
    for (const path of ['/predict', '/explain']) {
      const send = (headers) => post(url + path, { texts: ['一'] }, { headers });
      const refused = {
        status: 401,
        headers: { 'www-authenticate': 'Bearer' },
        error: expect.stringContaining('token'),
      };
      expect([await send({}), await send({ authorization: 'Bearer s3cre' })]).toMatchObject([refused, refused]);
      expect((await send({ authorization: 'Bearer s3cret' })).status).toBe(200);
    }
    const statuses = (headers) =>
      Promise.all(
        [['/model'], ['/metrics'], ['/label?type=csv', 'POST']].map(
          async ([path, method]) => (await fetch(url + path, { method, headers })).status,
        ),
      );
    expect(await statuses({})).toEqual([401, 401, 401]);
    expect(await statuses({ authorization: 'Bearer s3cret' })).toEqual([200, 200, 400]);
    const { paths, security } = await get('/openapi.json');
    expect(Object.keys(paths).sort()).toEqual(['/explain', '/health', '/label', '/metrics', '/model', '/predict']);
    expect(security).toEqual([{ token: [] }]);
    expect([paths['/health'].get.security, (await get('/health')).status]).toEqual([[], 'ok']);
    expect(paths['/predict'].post.requestBody.content['application/json'].schema.properties.texts.maxItems).toBe(1000);
  });

  test('on closing, it answers what it accepted, and waits for no idle connection', async () => {
    const server = await echoServer();
    const { slow } = await server.occupy();
    const queued = server.predict(Array(300).fill('一'));
    const [silent, late] = [await server.open(), await server.open()];
    late.write('POST /predict HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 12\r\n\r\n');
    await server.waitsFor(301);
    const closing = Promise.all([server.close(), once(silent, 'close')]);
    late.write('{"texts":[]}');
    expect(String((await once(late, 'data'))[0])).toMatch(/^HTTP\/1.1 503/);
    server.release();
    expect([(await slow).status, (await queued).predictions.length]).toEqual([200, 300]);
    await closing;
  });

  test('on closing, a slow reader still gets its whole answer', async () => {
    const { url, close } = await echoServer();
    const response = await fetch(`${url}/predict`, { method: 'POST', headers: JSON_TYPE, body: '{"texts":["huge"]}' });
    const [, { predictions }] = await Promise.all([close(), response.json()]);
    expect(predictions[0].text).toHaveLength(12e6);
  });
});

describe('serve', () => {
  const checkpoint = fixture('format-1/svm');

  test('refuses a port in use and bad options before it loads a model', async () => {
    const port = Number(new URL((await echoServer()).url).port);
    const refusal = (options) => serve({ checkpoint: 'missing', port: 0, ...options }).catch((error) => error);
    const cases = { 'is in use': { port }, 'port cannot be': { port: 65536 }, 'host is empty': { host: '' } };
    Object.assign(cases, { 'cannot hold 0': { maxQueue: 0 }, 'only ASCII': { token: '口令' } });
    for (const [words, options] of Object.entries(cases)) {
      expect(await refusal(options)).toSatisfy((error) => error instanceof UserError && error.message.includes(words));
    }
    vi.stubEnv('ACBILSTM_TOKEN', '');
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await refusal({})).message).toContain('token is empty');
  });

  test('warns of an address beyond loopback with no token, and of each kind of thing once', () => {
    const hosts = ['127.0.0.1', '127.8.0.1', '::1', '::ffff:127.0.0.1', '0.0.0.0', '::', '::12', '10.127.0.1'];
    expect(hosts.filter((host) => exposureWarning(host, undefined))).toEqual(hosts.slice(4));
    expect([exposureWarning('::', 'token'), urlOf({ host: '::1', port: 1 })]).toEqual([undefined, 'http://[::1]:1']);
    const reporter = recordingReporter();
    ['1 of 2 (50.0%) cut', '3 of 64 (4.69%) cut', 'other'].forEach(onceEach(reporter).info);
    expect(reporter.infos).toEqual(['1 of 2 (50.0%) cut', 'other']);
  });

  test('the command answers as predict does, takes its token from the environment, and ends on SIGTERM', async () => {
    vi.stubEnv('ACBILSTM_TOKEN', 's3cret');
    onTestFinished(() => void vi.unstubAllEnvs());
    const { child, ended } = startCli(['serve', '--checkpoint', checkpoint, '--port', '0', '--json', '--quiet']);
    const { url } = JSON.parse((await once(child.stdout, 'data'))[0]);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    const saved = readFileSync(`${checkpoint}.jsonl`, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const [body, headers] = [{ texts: saved.map(({ text }) => text) }, { authorization: 'Bearer s3cret' }];
    expect((await post(`${url}/predict`, body)).status).toBe(401);
    expect((await post(`${url}/predict`, body, { headers })).predictions).toEqual(saved);
    expect((await post(`${url}/explain`, body, { headers })).explanations).toMatchObject(saved);
    const long = await post(`${url}/explain`, { texts: ['球，'.repeat(100)] }, { headers });
    expect(long.explanations[0].words).toHaveLength(200);
    child.kill('SIGTERM');
    expect(await ended).toMatchObject({
      code: 0,
      stdout: `${JSON.stringify({ url })}\n`,
      stderr: expect.stringMatching(/^Loading the model.\nStopping .*\n$/),
    });
  });
});
