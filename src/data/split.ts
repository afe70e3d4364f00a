import { sha256 } from '../storage/files.js';
import { groupCopies } from './copies.js';
import { countBy } from './formats/sheet.js';
import {
  compareCodeUnits,
  compareLabels,
  countLabels,
  hasLabelSets,
  type Labelled,
  labelledWith,
  labelsIn,
} from './labels.js';
import { groupingTextsOf } from './pair-groups.js';
import { isPair } from './pairs.js';
import type { Row } from './table.js';
import { essenceOf } from './text-keys.js';

export interface Splits {
  train: Row[];
  dev: Row[];
  test: Row[];
}

export const PARTS = ['train', 'dev', 'test'] as const;

/**
 * A stored run says which rule cut its rows, and keeps it. Rule 1 drops every text with two labels, parts copies of a
 * text as it does any others, and holds out no row of a small class.
 */
export type SplitRule = 1 | 2;
export const SPLIT_RULE = 2;

/** From this many texts, a class can give dev and test one each. */
export const FEWEST_TO_SCORE = 3;

/** Each held-out part, with a part that it should share no text with. */
export const LEAK_DIRECTIONS = [
  ['dev', 'train'],
  ['test', 'train'],
  ['test', 'dev'],
] as const;

export function labelsOf(rows: Labelled[]): string[] {
  return [...countLabels(rows).keys()].sort(compareLabels);
}

/** The row whose label has at least twice as many rows as all the others together, if there is one. */
function clearMajority(rows: Row[]): Row | undefined {
  const votes = countBy(rows, ({ label }) => label);
  return rows.find(({ label }) => 3 * (votes.get(label) as number) >= 2 * rows.length);
}

/**
 * One row for each text. A text whose rows disagree is `settled` by a clear majority, or else is among the `conflicts`
 * and left out. In multi-label data, where a label is more often forgotten than wrong, it gets the labels of them all.
 */
export function mergeDuplicates(
  rows: Row[],
  rule: SplitRule = SPLIT_RULE,
): { rows: Row[]; merged: number; conflicts: string[]; settled: string[] } {
  const kept = new Map<string, Row>();
  const disputed = new Map<string, Row[]>();
  for (const row of rows) {
    const seen = kept.get(row.text);
    if (!seen) kept.set(row.text, row);
    else if (seen.label !== row.label) disputed.set(row.text, []);
  }
  for (const row of disputed.size > 0 ? rows : []) disputed.get(row.text)?.push(row);

  const unites = hasLabelSets(rows);
  const [conflicts, settled]: string[][] = [[], []];
  let dropped = 0;
  for (const [text, own] of disputed) {
    const { labels: _, ...first } = own[0];
    const united = unites ? { ...first, ...labelledWith(own.flatMap(labelsIn)) } : undefined;
    const winner = united ?? (rule > 1 ? clearMajority(own) : undefined);
    (winner && !united ? settled : conflicts).push(text);
    if (winner) kept.set(text, winner);
    else if (kept.delete(text)) dropped += own.length;
  }
  const merged = rows.length - dropped - kept.size;
  return { rows: [...kept.values()], merged, conflicts: conflicts.sort(), settled: settled.sort() };
}

/** The class of a row, for splitting. A row with several labels goes with its rarest, which can least spare it. */
function classFinder(rows: Row[]): (row: Row) => string {
  const counts = countLabels(rows);
  const rarer = (a: string, b: string): string => ((counts.get(b) as number) < (counts.get(a) as number) ? b : a);
  return ({ label, labels }) => (labels?.length ? labels.reduce(rarer) : label);
}

export function inHashOrder<Item extends Row>(rows: Item[], seed: number): Item[] {
  return rows
    .map((row) => ({ row, hash: sha256(`${seed}\t${row.text}`) }))
    .sort((a, b) => compareCodeUnits(a.hash, b.hash))
    .map(({ row }) => row);
}

interface Ranked<Item> {
  row: Item;
  rank: number;
  size: number;
}

function withRanks<Item extends Row>(ordered: Item[], classOf: (row: Row) => string): Ranked<Item>[] {
  const [sizes, seen] = [countBy(ordered, classOf), new Map<string, number>()];
  return ordered.map((row) => {
    const own = classOf(row);
    const rank = seen.get(own) ?? 0;
    seen.set(own, rank + 1);
    return { row, rank, size: sizes.get(own) as number };
  });
}

/**
 * The rows in hash order, each with its rank in its class and the size of that. Every cut of the data is a range of
 * these ranks.
 */
export function ranked<Item extends Row>(rows: Item[], seed: number): Ranked<Item>[] {
  return withRanks(inHashOrder(rows, seed), classFinder(rows));
}

/** For each row, the one that stands for all the copies of its text: the first of the originals. Pairs go by one of their texts. */
export function leadersOf(ordered: Row[]): Row[] {
  const texts = ordered.map(({ text }) => text);
  const copies = groupCopies(texts.some(isPair) ? groupingTextsOf(texts) : texts, ordered.map(classFinder(ordered)));
  const leaders = new Map<number, Row>();
  for (const [at, { group, isOriginal }] of copies.entries()) {
    if (isOriginal && !leaders.has(group)) leaders.set(group, ordered[at]);
  }
  return copies.map(({ group }) => leaders.get(group) as Row);
}

type Placer = (leaders: Row[]) => Map<Row, keyof Splits>;

/** The parts, in hash order. `place` is given one row of each group of copies, and the others follow it. */
function cut(rows: Row[], seed: number, rule: SplitRule, place: Placer): Splits {
  const ordered = inHashOrder(rows, seed);
  const leaders = rule > 1 ? leadersOf(ordered) : ordered;
  const parts = place(ordered.filter((row, at) => leaders[at] === row));
  if (rule > 1 && !hasLabelSets(rows)) {
    // Every row of a class may be a copy of another class's text, and the class must still be learnt.
    const learnt = new Set(ordered.filter((_, at) => parts.get(leaders[at]) === 'train').map(({ label }) => label));
    for (const [at, { label }] of ordered.entries()) {
      if (!learnt.has(label)) parts.set(leaders[at], 'train');
      learnt.add(label);
    }
  }
  const splits: Splits = { train: [], dev: [], test: [] };
  for (const [at, row] of ordered.entries()) splits[parts.get(leaders[at]) as keyof Splits].push(row);
  return splits;
}

interface Shares {
  dev: number;
  test: number;
}

function placeByShares(ordered: Row[], shares: Shares, rule: SplitRule): ReturnType<Placer> {
  const parts: ReturnType<Placer> = new Map();
  for (const { row, rank, size } of withRanks(ordered, classFinder(ordered))) {
    const least = rule > 1 && size >= FEWEST_TO_SCORE ? 1 : 0;
    // The nudge keeps 100 × 0.29 = 28.999… from losing a row.
    const rowsFor = (share: number): number => (share > 0 ? Math.max(Math.floor(size * share + 1e-9), least) : 0);
    const testEnd = rowsFor(shares.test);
    const devEnd = Math.min(testEnd + rowsFor(shares.dev), size - 1);
    parts.set(row, rank < testEnd ? 'test' : rank < devEnd ? 'dev' : 'train');
  }
  return parts;
}

/** Of each class in hash order, the first rows are test, the next dev and the rest train. Texts must be distinct. */
export function splitRows(rows: Row[], seed: number, shares: Shares, rule: SplitRule = SPLIT_RULE): Splits {
  return cut(rows, seed, rule, (leaders) => placeByShares(leaders, shares, rule));
}

/** Fold `fold` (from 1) of each class in hash order is test. Of the other rows, the first are dev. */
export function foldRows(
  rows: Row[],
  seed: number,
  fold: number,
  folds: number,
  devShare: number,
  rule: SplitRule = SPLIT_RULE,
): Splits {
  return cut(rows, seed, rule, (leaders) => {
    const test: Row[] = [];
    const others: Row[] = [];
    for (const { row, rank, size } of withRanks(leaders, classFinder(leaders))) {
      const isInFold = Math.floor((rank * folds) / size) === fold - 1;
      (isInFold ? test : others).push(row);
    }
    const parts = placeByShares(others, { dev: devShare, test: 0 }, rule);
    for (const row of test) parts.set(row, 'test');
    return parts;
  });
}

/**
 * An earlier run's rows, each in the part that it had, and then the added ones. A text that both have takes its new
 * label. It stays in its old part, as a group does, unless it comes in one of the `fixed` parts, which have files of their own.
 */
export function joinSplits(earlier: Splits, added: Splits, fixed: (keyof Splits)[]): Splits {
  const news = PARTS.flatMap((part) => added[part].map((row) => ({ row, part, essence: essenceOf(row.text) })));
  const movable = news.filter(({ part }) => !fixed.includes(part));
  const byText = new Map(movable.map(({ row }) => [row.text, row]));
  const byEssence = new Map(movable.map(({ row, essence }) => [essence, row]));
  const oldParts = new Map<string, keyof Splits>();
  const groupParts = new Map(
    PARTS.flatMap((part) => earlier[part].flatMap(({ group }) => (group ? [[group, part]] : []))),
  );
  const joined: Splits = { train: [], dev: [], test: [] };
  for (const part of PARTS) {
    for (const row of earlier[part]) {
      const essence = essenceOf(row.text);
      if (!oldParts.has(essence)) oldParts.set(essence, part);
      joined[part].push({ ...(byText.get(row.text) ?? byEssence.get(essence) ?? row), text: row.text });
    }
  }
  const oldTexts = new Map(PARTS.map((part) => [part, new Set(earlier[part].map(({ text }) => text))]));
  for (const { row, part, essence } of news) {
    const home = fixed.includes(part) ? part : (oldParts.get(essence) ?? groupParts.get(row.group ?? '') ?? part);
    if (!oldTexts.get(home)?.has(row.text)) joined[home].push(row);
  }
  // A new class may consist of texts that the earlier run held out.
  const learnt = new Set(joined.train.flatMap(labelsIn));
  for (const part of (['dev', 'test'] as const).filter((one) => !fixed.includes(one))) {
    const isLearnt = (row: Row): boolean => labelsIn(row).every((label) => learnt.has(label));
    joined.train = joined.train.concat(joined[part].filter((row) => !isLearnt(row)));
    joined[part] = joined[part].filter(isLearnt);
  }
  return joined;
}

/** The first `limit` rows in hash order, with each class in proportion and, if they suffice, none left out. */
export function limitRows(rows: Row[], limit: number, seed: number): Row[] {
  if (rows.length <= limit) return rows;
  // Sainte-Laguë apportionment, after one row for each class: a smaller limit gives a subset of a larger one.
  const kept = ranked(rows, seed)
    .map(({ row, rank, size }) => ({ row, turn: rank === 0 ? 0 : (rank + 0.5) / size }))
    .sort((a, b) => a.turn - b.turn)
    .slice(0, limit);
  const keptRows = new Set(kept.map(({ row }) => row));
  return rows.filter((row) => keptRows.has(row));
}
