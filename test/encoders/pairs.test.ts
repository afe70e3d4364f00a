import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { joinParts } from '../../src/data/pairs.js';
import { segmentOf, wordIdOf } from '../../src/encoders/bert/segments.js';
import { loadTokenizer } from '../../src/encoders/bert/tokenizer.js';
import { distance } from '../support/engines.js';
import { fixture } from '../support/helpers.js';
import { frozenEncoder } from './bert-support.js';

const golden = JSON.parse(readFileSync(fixture('pairs.golden.json'), 'utf8'));
const encode = async (name, pair, options) =>
  (await loadTokenizer(fixture(name), { lowercase: 'auto', ...options })).encode(joinParts(pair));

describe.each(Object.entries(golden.encoders))('pairs in %s', (name, cases) => {
  it("have transformers' token ids and segment ids, cut as longest_first cuts them", async () => {
    for (const { pair, maxTokens, ids, segments } of cases) {
      const own = [...(await encode(name, pair, { maxTokens })).ids];
      expect([own.map(wordIdOf), own.map(segmentOf)], `${pair} in ${maxTokens}`).toEqual([ids, segments]);
    }
  });

  it("have transformers' hidden states, packed beside a single text", async () => {
    const known = cases.filter(({ hidden }) => hidden);
    const texts = [];
    for (const pair of [...known.map((one) => one.pair), ['北京']]) {
      texts.push((await encode(name, pair, { maxTokens: 15 })).ids);
    }
    const vectors = await (await frozenEncoder(fixture(name), 'fp32'))(texts);
    expect(known.map(({ hidden }, at) => distance(vectors[at], hidden) < 2e-5)).toEqual([true, true]);
  });
});

it('keeps both ends of each text with head-tail, and its spans point into the pair', async () => {
  const pair = ['一二三四五六七八九十', '北京上海天地'];
  const { spans, isCut } = await encode('tiny-bert', pair, { maxTokens: 11, cut: 'head-tail' });
  const pieces = spans.map(({ start, end }) => joinParts(pair).slice(start, end) || '|');
  expect([pieces.join(''), isCut]).toEqual(['|一八九十|北海天地|', true]);
  expect((await encode('tiny-bert', pair, { maxTokens: 19 })).isCut).toBe(false);
});

it('refuses a limit that leaves a text of the pair no token', async () => {
  await expect(encode('tiny-bert', ['北', '京'], { maxTokens: 4 })).rejects.toThrow("a pair's special tokens take 3");
});
