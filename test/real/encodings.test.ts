// The table of encodings in docs/reference/data.md.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { openText } from '../../src/data/text-file.js';
import { corporaRoot, hasCorpora } from '../support/helpers.js';

const SOURCES = ['thucnews/dev', 'fudan/titles', 'reviews/waimai_10k'];
const ALL_RIGHT = Array(4).fill('300 / 0 / 0');

function withByteMissing(bytes) {
  const at = bytes.findLastIndex((byte) => byte > 0xe0);
  return at < 0 ? bytes : Buffer.concat([bytes.subarray(0, at + 2), bytes.subarray(at + 3)]);
}

/** With 0 rows, three characters. */
function sampleOf(lines, rows, index) {
  if (rows === 0) return lines[index * 23].split('\t').at(-1).slice(0, 3);
  return Array.from({ length: rows }, (_, row) => lines[(index * 131 + row * 977) % lines.length]).join('\n');
}

test.skipIf(!hasCorpora).each([
  ['utf8', 'whole', ALL_RIGHT],
  ['utf16', 'whole', ALL_RIGHT],
  ['gb18030', 'whole', ['298 / 0 / 2', '299 / 1 / 0', '300 / 0 / 0', '300 / 0 / 0']],
  ['big5', 'whole', ['9 / 191 / 100', '0 / 285 / 15', '0 / 300 / 0', '0 / 300 / 0']],
  ['utf8', 'damaged', ['8 / 290 / 2', '0 / 295 / 5', '0 / 300 / 0', '0 / 300 / 0']],
])('small %s files, %s, are read right, refused or read wrongly as stated', async (encoding, state, expected) => {
  const sources = SOURCES.map((name) =>
    readFileSync(join(corporaRoot, `${name}.tsv`), 'utf8')
      .split('\n')
      .slice(1, -1),
  );
  const found = [];
  for (const rows of [0, 1, 3, 10]) {
    const counts = [0, 0, 0];
    for (let index = 0; index < 300; index++) {
      const encoded = iconv.encode(sampleOf(sources[index % 3], rows, index), encoding);
      const whole = state === 'damaged' ? withByteMissing(encoded) : encoded;
      const text = await openText({ path: 'a', size: whole.length, head: whole, whole }, undefined)
        .then((file) => file.text())
        .catch(() => undefined);
      counts[text === iconv.decode(encoded, encoding) ? 0 : text === undefined ? 1 : 2]++;
    }
    found.push(counts.join(' / '));
  }
  expect(found).toEqual(expected);
});
