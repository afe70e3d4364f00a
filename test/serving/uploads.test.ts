import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { predictTable } from '../../src/api/predict.js';
import { writePredictions } from '../../src/cli/prediction-file.js';
import { type Server, serve } from '../../src/index.js';
import { LIMITS } from '../../src/serving/limits.js';
import { fixture, scratchFolder } from '../support/helpers.js';
import { jsonLines, useCache } from '../support/runs.js';

const checkpoint = fixture('format-1/svm');
let server: Server;
beforeAll(async () => {
  server = await serve({ checkpoint, port: 0 });
});
afterAll(() => server.close());

async function upload(query, body) {
  const response = await fetch(`${server.url}/label?${query}`, { method: 'POST', body });
  const events = jsonLines(await response.text());
  return { status: response.status, model: response.headers.get('acbilstm-model'), ...Object.assign({}, ...events) };
}

/** What `predict --data FILE --output FILE` writes. */
async function predicted(name, bytes, outputName, options = {}) {
  const folder = useCache(scratchFolder());
  const [data, output] = [join(folder, name), join(folder, outputName)];
  writeFileSync(data, bytes);
  await writePredictions(output, await predictTable({ checkpoint, data, ...options }));
  return readFileSync(output);
}

const rows = ['1,足球冠军比赛', '2,', '3,=股票基金', '4,今天天气'];
const table = iconv.encode(['编号,内容', ...Array(100).fill(rows).flat(), ''].join('\r\n'), 'gb18030');

test('a GB18030 table comes back as predict writes it, with its counts', async () => {
  const { file, ...rest } = await upload('type=csv&threshold=0.6', table);
  const expected = await predicted('in.csv', table, 'out.csv', { threshold: 0.6 });
  expect(Buffer.from(file, 'base64').toString()).toBe(expected.toString());
  expect(rest).toMatchObject({ rows: 400, done: 400, column: '内容', labelled: 200, abstained: 100, blank: 100 });
  expect(rest.model).toBe(server.model.hash);
});

test('a workbook comes back as a workbook, by the column and the sheet that are asked for', async () => {
  const workbook = await predicted('in.csv', table, 'out.xlsx');
  const { file, ...rest } = await upload('type=XLSX&column=prediction&sheet=1', workbook);
  expect(rest).toMatchObject({ type: 'xlsx', column: 'prediction' });
  const expected = await predicted('in.xlsx', workbook, 'out.xlsx', { set: ['data.text=prediction'] });
  expect(Buffer.from(file, 'base64').equals(expected)).toBe(true);
});

test('a file that cannot be labelled is refused with the reason', async () => {
  const cases = [
    ['', 'a', 400, "required property 'type'"],
    ['type=../x', 'a', 400, 'type must match'],
    ['type=csv&threshold=80', 'a', 400, 'from 0 to 1'],
    ['type=csv', '', 400, 'is empty'],
    ['type=xlsx', 'text', 400, 'upload.xlsx: not a workbook'],
    ['type=txt', '球\n'.repeat(LIMITS.fileRows + 1), 400, 'over 100,000 rows'],
  ];
  for (const [query, body, status, words] of cases) {
    expect(await upload(query, body)).toMatchObject({ status, error: expect.stringContaining(words) });
  }
});
