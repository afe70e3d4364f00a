// Hashes by which a text is known again when it comes back in another case or width, or with a few words added.
import { type Boilerplate, cutBoilerplate, learnBoilerplate } from './boilerplate.js';
import { KeyTable, mixed, RollingHash } from './hashing.js';
import { essenceOf, outlineOf } from './outline.js';
import { isPair, partsOf } from './pairs.js';

export { essenceOf };

/** Each is a hash of 53 bits. Stored models hold them, so the way that they are computed cannot change. */
export interface TextKeys {
  /** Of the text's essence. */
  whole: number;
  /** Of what is left without boilerplate or short clauses at the ends, such as `催单：` or `，谢谢`. */
  cores: number[];
  /** Of what is left without a few units at the ends, wherever the clauses are. */
  trims: number[];
}

// Lengths are in the units of an outline.
const CORE = { fewestUnits: 5, leastShare: 0.6, mostClausesAtAnEnd: 3 };
const TRIM = { fewestUnits: 6, leastShare: 0.7, mostUnitsAtAnEnd: 6 };

const [first, second] = [new RollingHash(0x9e3779b3), new RollingHash(0x7feb352d)];

function keyBetween(start: number, end: number): number {
  const high = mixed(first.between(start, end));
  return (high >>> 11) * 2 ** 32 + mixed(second.between(start, end) ^ high);
}

/** The key of a whole essence. `keyBetween` then gives those of its stretches. */
function essenceKeyOf(essence: string): number {
  first.read(essence);
  second.read(essence);
  return keyBetween(0, essence.length);
}

/** The key of a text's essence, or of those of a pair. */
export function wholeKeyOf(text: string): number {
  const [own, second] = partsOf(text).map((part) => essenceKeyOf(essenceOf(part)));
  return second === undefined ? own : pairKeyOf(own, second);
}

const pairKeyOf = (one: number, other: number): number => essenceKeyOf(`${one} ${other}`);

/**
 * A near copy of a pair has its texts in the other order, or a near copy of its first text. The second must be the
 * same, since a small change in that is often just what the label is about.
 */
function keysOfPair([one, other]: string[], boilerplate: Boilerplate, options: { withTrims: boolean }): TextKeys {
  const { whole, cores, trims } = keysOf(one, boilerplate, options);
  const otherKey = wholeKeyOf(other);
  const withOther = (key: number): number => pairKeyOf(key, otherKey);
  return {
    whole: withOther(whole),
    cores: [pairKeyOf(otherKey, whole), ...cores.map(withOther)],
    trims: trims.map(withOther),
  };
}

/** Trims are many, and are only ever looked up, so they are computed only if they are asked for. */
export function keysOf(text: string, boilerplate: Boilerplate, { withTrims }: { withTrims: boolean }): TextKeys {
  if (isPair(text)) return keysOfPair(partsOf(text), boilerplate, { withTrims });
  const outline = outlineOf(text);
  const { essence, units } = outline;
  const { body, rests } = cutBoilerplate(outline, boilerplate);
  const keys: TextKeys = { whole: essenceKeyOf(essence), cores: [], trims: [] };
  for (const [start, end] of rests) keys.cores.push(keyBetween(units[start], units[end]));

  // Shares are of the body, since two texts are no more alike for having the same boilerplate.
  const [from, to] = body;
  const count = to - from;
  const clauses = [from, ...outline.clauses.filter((at) => at > from && at < to), to];
  const leastCore = Math.max(CORE.fewestUnits, CORE.leastShare * count);
  for (let head = 0; head <= CORE.mostClausesAtAnEnd; head++) {
    for (let tail = head === 0 ? 1 : 0; tail <= CORE.mostClausesAtAnEnd && head + tail < clauses.length; tail++) {
      const start = clauses[head];
      const end = clauses[clauses.length - 1 - tail];
      if (end - start >= leastCore) keys.cores.push(keyBetween(units[start], units[end]));
    }
  }
  const spare = withTrims ? count - Math.max(TRIM.fewestUnits, TRIM.leastShare * count) : 0;
  for (let head = 0; head <= TRIM.mostUnitsAtAnEnd; head++) {
    for (let tail = head === 0 ? 1 : 0; tail <= TRIM.mostUnitsAtAnEnd && head + tail <= spare; tail++) {
      keys.trims.push(keyBetween(units[head], units[units.length - 1 - tail]));
    }
  }
  return keys;
}

/** More texts than this around one core are a template that was filled in, and not copies of one text. */
export const MOST_COPIES = 8;

/** The keys of many texts, in flat lists. Those of the text at `n` start at `cores[starts[n]]`. */
interface KeyLists {
  wholes: Float64Array;
  cores: number[];
  starts: Int32Array;
  boilerplate: Set<number>;
  /** Whether a core is that of a template among these texts. */
  isTemplate(core: number): boolean;
}

export function keysOfAll(texts: string[]): KeyLists {
  const [wholes, starts] = [new Float64Array(texts.length), new Int32Array(texts.length + 1)];
  const cores: number[] = [];
  const boilerplate = learnBoilerplate(texts);
  for (let at = 0; at < texts.length; at++) {
    const keys = keysOf(texts[at], boilerplate, { withTrims: false });
    wholes[at] = keys.whole;
    starts[at + 1] = cores.push(...keys.cores);
  }
  // Texts that differ only in punctuation and the like count once.
  const [seen, counts] = [new KeyTable(cores.length), new KeyTable(cores.length)];
  for (let at = 0; at < texts.length; at++) {
    for (let next = starts[at]; next < starts[at + 1]; next++) {
      const [core, pair] = [cores[next], wholes[at] + cores[next]];
      if (!seen.get(pair)) counts.set(core, (counts.get(core) ?? 0) + 1);
      seen.set(pair, 1);
    }
  }
  return { wholes, cores, starts, boilerplate, isTemplate: (core) => (counts.get(core) ?? 0) > MOST_COPIES };
}
