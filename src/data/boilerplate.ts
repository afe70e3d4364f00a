// Finds what many texts of the same data begin or end with, such as `催单：` or `工单56399860`.
import { mixed } from './hashing.js';
import { type Outline, outlineOf } from './outline.js';
import { partsOf } from './pairs.js';

/** Hashes of the prefixes and suffixes that are boilerplate. Stored models hold them. */
export interface Boilerplate {
  has(key: number): boolean;
}

/** Boilerplate stops where texts go on in this many ways, which copies of one text and half a phrase do not. */
const FEWEST_SEQUELS = 9;
/** The least share of the texts for boilerplate of one unit. That of n units needs an nth of it. */
const LEAST_SHARE = 0.02;
const WIDESPREAD_SHARE = 0.1;
const MOST_UNITS = 256;
const MOST_CUTS = 8;
/** Widespread boilerplate of this length is always cut, or it would pass for the core of the short texts beside it. */
const LONG_UNITS = 5;
/** What must be left of a text. It is less by `relief` if the cut parts clauses, and again if it is widespread. */
const REST = { fewestUnits: 6, relief: 2 };

type End = 'start' | 'end';
const SEEDS = { start: 1 << 20, end: 2 << 20 };
const placeOf = (end: End, depth: number, length: number): number => (end === 'start' ? depth : length - 1 - depth);
const extended = (key: number, unit: number): number => mixed(key ^ unit) >>> 2;
const asWidespread = (key: number): number => extended(key, 1 << 16);

/** The keys of the boilerplate in these texts, or in the first texts of pairs. It walks a trie of them, along the crowded branches only. */
export function learnBoilerplate(texts: string[]): Set<number> {
  // A string is the smallest form in which to keep them all. The middle of a long text is never reached.
  const shapes = texts.map((text) => {
    const { shape } = outlineOf(partsOf(text)[0]);
    shape.splice(MOST_UNITS + 1, shape.length - 2 * (MOST_UNITS + 1));
    return String.fromCharCode(...shape);
  });
  const keys = new Set<number>();
  function visit(sharing: string[], end: End, depth: number, key: number): void {
    const branches = new Map<number, string[]>();
    for (const shape of sharing) {
      if (shape.length === depth) continue;
      const unit = shape.charCodeAt(placeOf(end, depth, shape.length));
      const branch = branches.get(unit);
      if (branch) branch.push(shape);
      else branches.set(unit, [shape]);
    }
    const share = sharing.length / shapes.length;
    if (branches.size >= FEWEST_SEQUELS && share * depth >= LEAST_SHARE) {
      keys.add(key);
      if (share >= WIDESPREAD_SHARE) keys.add(asWidespread(key));
    }
    for (const [unit, branch] of depth < MOST_UNITS ? branches : []) {
      if (branch.length >= FEWEST_SEQUELS) visit(branch, end, depth + 1, extended(key, unit));
    }
  }
  for (const end of ['start', 'end'] as const) visit(shapes, end, 0, SEEDS[end]);
  return keys;
}

interface Cut {
  /** The number of the unit before which it falls. */
  at: number;
  fewestLeft: number;
}

function cutsAt(end: End, { shape, clauses }: Outline, boilerplate: Boilerplate): Cut[] {
  let cuts = [{ at: end === 'start' ? 0 : shape.length, fewestLeft: 0 }];
  let [key, hasLong] = [SEEDS[end], false];
  for (let depth = 1; depth < shape.length && depth <= MOST_UNITS && cuts.length <= MOST_CUTS; depth++) {
    key = extended(key, shape[placeOf(end, depth - 1, shape.length)]);
    if (!boilerplate.has(key)) continue;
    const at = end === 'start' ? depth : shape.length - depth;
    const isWidespread = boilerplate.has(asWidespread(key));
    if (isWidespread && depth >= LONG_UNITS && !hasLong) [cuts, hasLong] = [[], true];
    cuts.push({
      at,
      fewestLeft: REST.fewestUnits - REST.relief * (Number(isWidespread) + Number(clauses.includes(at))),
    });
  }
  return cuts;
}

type Range = [start: number, end: number];

/**
 * The `rests` are the ranges of units that are left of a text without boilerplate at one end or both. They all lie
 * within its `body`, which lacks only the boilerplate that is always cut.
 */
export function cutBoilerplate(outline: Outline, boilerplate: Boilerplate): { body: Range; rests: Range[] } {
  const [heads, tails] = [cutsAt('start', outline, boilerplate), cutsAt('end', outline, boilerplate)];
  const rests: Range[] = [];
  for (const head of heads) {
    for (const tail of tails) {
      const left = tail.at - head.at;
      if (left < outline.shape.length && left >= Math.max(head.fewestLeft, tail.fewestLeft))
        rests.push([head.at, tail.at]);
    }
  }
  return { body: [heads[0].at, tails[0].at], rests };
}
