// The Shapley values of a text's words for a label's probability, from a few predictions. A surrogate is fitted to the
// model's answers on chosen subsets of the words, and then played in the model's place.
import { range } from '../../support/arrays.js';
import { randomStream, shuffled } from '../../support/random.js';
import type { Task } from '../../tasks/task.js';
import { type Coalition, Surrogate } from './surrogate.js';
import { allCoalitions, type Game, shapleyValues } from './values.js';

/** Up to this many words, the model is asked about every coalition, so the values are exact. */
const MOST_ENUMERATED_WORDS = 4;
/** The words act together if the surrogate misses the whole text's probability by `error`, and none earns `share` alone. */
const INTERACTION = { error: 0.25, share: 0.05 };
/** A text is left out in at most this many stretches, so that the work stays linear in its length. */
const MOST_STRETCHES = 16;
/** Smaller random samples of a text would add little to what its words say alone. */
const SMALLEST_SAMPLE = 8;
/** A pair is split in two at random this often. The smaller part has from `least` to half of the words. */
const SPLITS = { count: 16, least: 0.15 };
/** The coalitions in which the surrogate is played: to find the strongest words, and for the final values. */
const PLAYS = { ranking: 32, final: 512 };
/** A long text or a model of many classes gets fewer final plays, so that words × classes × plays stays near this. */
const FINAL_WORK = 4_000_000;
/** With fewer classes, a play is no cheaper. */
const FEWEST_COSTED_CLASSES = 10;

/** One text. Its logits are a sum of terms: one, or two for a blend. */
export interface Question {
  task: Task;
  /** Those of the explained label: one, or all under a parent in a hierarchy. */
  classes: number[];
  /** Only of a pair: the words that both its texts have. */
  shared?: ReadonlySet<number>;
  /** Of each word, in characters. */
  lengths: number[];
  /** For each term: the words that it reads, and its logits on the whole text. */
  terms: { read: Coalition; whole: Float64Array }[];
}

export interface Estimate {
  /** The label's probability with no words. */
  baseline: number;
  contributions: number[];
}

/** It yields coalitions, and is sent each term's logits on each of them, so that its caller can batch many texts. */
export type Estimation = Generator<Coalition[], Estimate, Float64Array[][]>;

const ascending = (words: number[]): Coalition => words.toSorted((a, b) => a - b);

/** The words less each of a few stretches of neighbours. In a short text, a stretch is one word. */
function withoutStretches(words: Coalition): Coalition[] {
  const count = Math.min(words.length, MOST_STRETCHES);
  return range(count).map((stretch) => words.filter((_, at) => Math.floor((at * count) / words.length) !== stretch));
}

/** A random half of the words, a quarter, and so on. They show how the evidence grows between one word and a long text. */
function samplesOf(words: Coalition): Coalition[] {
  const random = randomStream(0, 'Shapley samples');
  const samples: Coalition[] = [];
  for (let size = words.length >> 1; size >= SMALLEST_SAMPLE; size >>= 1) {
    samples.push(ascending(shuffled(words, random).slice(0, size)));
  }
  return samples;
}

/** Both parts of several splits of a pair's words: into the shared ones and the rest, and at random. */
function splitsOf(words: Coalition, shared: ReadonlySet<number>): Coalition[] {
  const random = randomStream(0, 'Shapley splits');
  const shares = range(SPLITS.count).map((at) => SPLITS.least + ((0.5 - SPLITS.least) * at) / SPLITS.count);
  const parts = shares.map((share) => new Set(words.filter(() => random() < share)));
  return [shared, ...parts].flatMap((part) =>
    [true, false].map((isIn) => words.filter((word) => part.has(word) === isIn)),
  );
}

export function* estimateShapley({ task, classes, shared, lengths, terms }: Question): Estimation {
  const size = lengths.length;
  const all = range(size);
  const answers = yield [[], ...all.map((index) => [index])];
  const surrogates = terms.map(({ read, whole }, term) => {
    const players = read.map((index) => ({ index, length: lengths[index], alone: answers[term][1 + index] }));
    return new Surrogate(size, players, answers[term][0], whole);
  });
  const logits = new Float64Array(task.labels.length);
  // Classes that may apply together cannot be summed, so there a parent is as likely as its likeliest.
  const gather = task.activation === 'softmax' ? (a: number, b: number): number => a + b : Math.max;
  const game: Game = (coalition) => {
    const adders = surrogates.map((surrogate) => surrogate.around(coalition));
    return (word, change) => {
      logits.fill(0);
      for (const add of adders) add(logits, word, change);
      const probabilities = task.probabilities(logits);
      return classes.reduce((total, at) => gather(total, probabilities[at]), 0);
    };
  };
  const worth = (coalition: Coalition): number => game(coalition)(0, 0);

  const expected = worth(all);
  for (const [term, { whole }] of terms.entries()) surrogates[term].observe([all], [whole]);
  const [baseline, probability] = [worth([]), worth(all)];

  function furtherCoalitions(): Coalition[] {
    if (size <= MOST_ENUMERATED_WORDS) return allCoalitions(size).filter(({ length }) => length > 1 && length < size);
    const values = shapleyValues(size, game, PLAYS.ranking);
    // A word of a pair, alone, faces an empty text, which tells little of what it does beside the other.
    const actTogether =
      shared !== undefined ||
      (Math.abs(probability - expected) > INTERACTION.error &&
        all.every((word) => (worth([word]) - baseline) / (probability - baseline) < INTERACTION.share));
    return terms.flatMap(({ read }, term) => {
      // Every term is asked about every coalition, so one that reads the same words as another needs none of its own.
      if (terms.slice(0, term).some((other) => `${other.read}` === `${read}`)) return [];
      // The strongest words hide what the others say, so the model is asked about the text without them.
      const weaker = ascending(read.toSorted((a, b) => values[b] - values[a]).slice(Math.ceil(read.length / 4)));
      return [
        weaker,
        ...samplesOf(read),
        ...(actTogether ? withoutStretches(read) : []),
        ...(shared ? splitsOf(read, shared) : []),
      ];
    });
  }

  const further = furtherCoalitions();
  for (const [term, own] of (yield further).entries()) surrogates[term].observe(further, own);
  const affordable = Math.floor(FINAL_WORK / (size * Math.max(logits.length, FEWEST_COSTED_CLASSES)));
  const plays = Math.min(Math.max(affordable, PLAYS.ranking), PLAYS.final);
  return { baseline, contributions: shapleyValues(size, game, plays) };
}
