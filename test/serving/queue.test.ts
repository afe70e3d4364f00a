import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { BATCH_TEXTS, BATCH_TOKENS, BatchQueue, estimateTokens } from '../../src/serving/queue.js';
import { inSlices } from '../../src/serving/sliced-explanations.js';

const never = () => new AbortController().signal;
const tokensOf = (text) => estimateTokens(text, 128);
const [SHORT, LONG] = ['短'.repeat(18), '长'.repeat(5000)];
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function useSimulatedTime() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
}

/** A queue and a model, in simulated time. By default the model is as slow as BERT on one core. */
function simulation(millisecondsAToken = 0.5) {
  useSimulatedTime();
  const [queue, batches] = [new BatchQueue(1e9), []];
  async function run(texts) {
    batches.push(texts);
    await sleep(texts.reduce((sum, text) => sum + millisecondsAToken * tokensOf(text), 0));
    return texts;
  }
  const work = { cost: 1, tokensOf, run };
  return {
    queue,
    batches,
    submit: (text, count = 1) => queue.submit(work, Array(count).fill(text), never()),
    play: (...clients) => Promise.all([...clients, vi.runAllTimersAsync()]),
  };
}

test('every request gets its own results, whatever fails or leaves beside it', () => {
  const request = fc.record({
    size: fc.oneof(fc.nat(3), fc.nat(300)),
    padding: fc.constantFrom('', '', LONG),
    kind: fc.nat(1),
    fate: fc.constantFrom('stays', 'stays', 'fails', 'leaves'),
    pauses: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.array(request, { maxLength: 12 }), async (requests) => {
    const queue = new BatchQueue(1e9);
    const seen = { running: 0, most: 0, places: 0 };
    const works = [1, 40].map((cost) => ({
      cost,
      tokensOf,
      async run(texts) {
        seen.most = Math.max(seen.most, ++seen.running);
        seen.places = Math.max(seen.places, texts.length * cost);
        await setImmediate();
        seen.running--;
        if (texts.includes('bad')) throw new Error('fails');
        return texts.map((text) => `${cost} ${text.split(' ')[0]}`);
      },
    }));
    const [outcomes, expected] = [[], []];
    for (const [id, { size, padding, kind, fate, pauses }] of requests.entries()) {
      const names = Array.from({ length: size + 1 }, (_, at) => `${id}.${at}`);
      const texts = names.map((name, at) => (fate === 'fails' && at === size ? 'bad' : `${name} ${padding}`));
      const client = new AbortController();
      outcomes.push(queue.submit(works[kind], texts, client.signal).catch(({ message }) => message));
      expected.push(fate === 'stays' ? names.map((name) => `${works[kind].cost} ${name}`) : fate);
      if (fate === 'leaves') client.abort(new Error('leaves'));
      if (pauses) await setImmediate();
    }
    expect(await Promise.all(outcomes)).toEqual(expected);
    expect([queue.waiting, seen.most <= 1, seen.places <= BATCH_TEXTS]).toEqual([0, true, true]);
  });
  return fc.assert(property, { seed: 1, numRuns: 40 });
});

test('a short request waits for one budget of long texts, however many requests of them came first', async () => {
  const { batches, submit, play } = simulation();
  await play(...Array.from({ length: 60 }, (_, at) => submit(LONG, at < 4 ? 128 : 1)), submit(SHORT));
  expect(batches.slice(0, 2)).toEqual([Array(BATCH_TOKENS / 128).fill(LONG), [SHORT]]);
  expect(Math.max(...batches.map(({ length }) => length))).toBe(4);
});

test('long texts get every other batch while short requests never let up', async () => {
  const { batches, submit, play } = simulation();
  let isDone = false;
  const caller = async () => {
    while (!isDone) await submit(SHORT);
  };
  const long = submit(LONG, 20).then(() => {
    isDone = true;
  });
  await play(long, ...Array.from({ length: 300 }, caller));
  expect(batches.slice(0, 9).map(([text]) => text[0])).toEqual([...'长短长短长短长短长']);
});

test('ten lines pass larger requests, and a stream of such does not starve the largest', async () => {
  const { submit, play } = simulation();
  const order = [];
  const large = Array.from({ length: 5 }, () => submit(LONG, 40).then(() => order.push('large')));
  const caller = async () => {
    while (order.length < 500 && !order.includes('large')) await submit(SHORT, 10).then(() => order.push('ten'));
  };
  await play(...large, ...Array.from({ length: 4 }, caller));
  expect(order[0]).toBe('ten');
  expect(order.indexOf('large')).toBeLessThan(500);
});

test('batches are large for a fast model, and for short texts while no short request is about', async () => {
  const sizesOf = async ({ batches, submit, play }, text, ...before) => {
    await play(...before.map((one) => submit(one)), submit(text, 300));
    return batches.slice(0, 3).map(({ length }) => length);
  };
  expect(await sizesOf(simulation(0.005), LONG)).toEqual([4, 128, 128]);
  expect(await sizesOf(simulation(), SHORT)).toEqual([128, 128, 44]);
  expect(await sizesOf(simulation(), SHORT, SHORT)).toEqual([1, 25, 25]);
});

test('callers that come back at once are merged into one batch', async () => {
  const { batches, submit, play } = simulation(10);
  const caller = async () => {
    while (batches.length < 3) await submit(SHORT).then(() => sleep(2));
  };
  await play(...Array.from({ length: 8 }, caller));
  expect(batches.slice(0, 3).map(({ length }) => length)).toEqual([1, 8, 8]);
});

test("a short request runs between the slices of a long text's explanation", async () => {
  const { queue, batches, submit, play } = simulation();
  const probabilities = (texts) => batches.push(texts) && sleep(64 * texts.length).then(() => texts.map(() => [1]));
  const blend = { terms: [{ weight: 1, classifier: { probabilities } }] };
  const advance = inSlices(blend, tokensOf, ({ terms }) => terms[0].classifier.probabilities(Array(10).fill(LONG)));
  const run = async () => [await advance()].filter(Boolean);
  const [[rows]] = await play(queue.submit({ cost: BATCH_TEXTS, tokensOf, run }, [LONG], never()), submit(SHORT));
  expect(rows).toHaveLength(10);
  expect(batches.map((texts) => texts[0][0] + texts.length)).toEqual(['长4', '短1', '长4', '长2']);
});
