// Groups the copies and near copies of a text, so that a split can keep them on one side.
import { distance } from 'fastest-levenshtein';
import { countBy } from './formats/sheet.js';
import { KeyTable } from './hashing.js';
import { compareCodeUnits } from './labels.js';
import { essenceOf, keysOf, keysOfAll, MOST_COPIES } from './text-keys.js';

/** A retyped text differs in at most one of this many characters. */
const CHARACTERS_FOR_AN_EDIT = 12;
/** Long texts are compared by this many characters at each end, since the work grows with the square of the length. */
const END_LENGTH = 128;
/** A group with more of a class than this may leave the class without a row for dev or test. */
const LARGE_SHARE = 1 / 3;

/** Joins the groups of two essences, given by their numbers. */
type Link = (a: number, b: number) => void;

/** A text with words added at its ends, or two texts with different boilerplate or short clauses around the same core. */
function linkExtended(texts: string[], essenceAt: number[], link: Link): void {
  const { wholes, cores: allCores, boilerplate, isTemplate } = keysOfAll(texts);
  const [byWhole, byCore] = [new KeyTable(wholes.length), new KeyTable(allCores.length)];
  for (const [at, whole] of wholes.entries()) byWhole.set(whole, essenceAt[at]);
  for (const [at, text] of texts.entries()) {
    const own = essenceAt[at];
    const { cores, trims } = keysOf(text, boilerplate, { withTrims: true });
    for (const part of cores.concat(trims)) link(own, byWhole.get(part) ?? own);
    for (const core of cores) {
      if (isTemplate(core)) continue;
      link(own, byCore.get(core) ?? own);
      byCore.set(core, own);
    }
  }
}

function compareBackwards(a: string, b: string): number {
  for (let back = 1; back <= a.length && back <= b.length; back++) {
    const difference = a.charCodeAt(a.length - back) - b.charCodeAt(b.length - back);
    if (difference !== 0) return difference;
  }
  return a.length - b.length;
}

/**
 * A text with a few characters changed keeps its start or its end, so it sorts beside the original, forwards or
 * backwards: the sorted-neighbourhood method of "The Merge/Purge Problem for Large Databases", Hernández and Stolfo.
 */
function linkRetyped(essences: string[], link: Link): void {
  const ends = essences.map((one) =>
    one.length > 2 * END_LENGTH ? one.slice(0, END_LENGTH) + one.slice(-END_LENGTH) : one,
  );
  for (const compare of [compareCodeUnits, compareBackwards]) {
    const order = [...ends.keys()].sort((a, b) => compare(essences[a], essences[b]));
    for (let at = 1; at < order.length; at++) {
      const [a, b] = [order[at - 1], order[at]];
      const allowed = Math.floor(Math.max(ends[a].length, ends[b].length) / CHARACTERS_FOR_AN_EDIT);
      if (allowed === 0 || Math.abs(ends[a].length - ends[b].length) > allowed) continue;
      if (distance(ends[a], ends[b]) <= allowed) link(a, b);
    }
  }
}

/** `roots` after the links that `find` makes. A group's root is its shortest essence, whatever the order of the links. */
function linked(roots: Int32Array, essences: string[], find: (link: Link) => void): Int32Array {
  const parents = roots.slice();
  function rootOf(start: number): number {
    let at = start;
    for (; parents[at] !== at; at = parents[at]) parents[at] = parents[parents[at]];
    return at;
  }
  find((one, other) => {
    if (one === other) return;
    const [a, b] = [rootOf(one), rootOf(other)];
    if ((essences[a].length - essences[b].length || compareCodeUnits(essences[a], essences[b])) < 0) parents[b] = a;
    else parents[a] = b;
  });
  return parents.map((_, at) => rootOf(at));
}

/** The distinct essences of some texts, and the number of each text's own among them. */
function essencesOf(texts: string[]): { essences: string[]; essenceAt: number[] } {
  const numbers = new Map<string, number>();
  const essenceAt = texts.map((text) => {
    const essence = essenceOf(text);
    if (!numbers.has(essence)) numbers.set(essence, numbers.size);
    return numbers.get(essence) as number;
  });
  return { essences: [...numbers.keys()], essenceAt };
}

/** For each text, the number of a wider group than its copies: numbers are ignored, and a template's texts stay together. */
export function groupLookalikes(given: string[]): number[] {
  const texts = given.map((text) => text.replace(/\p{Nd}+/gu, '0'));
  const { essences, essenceAt } = essencesOf(texts);
  const roots = linked(Int32Array.from(essences.keys()), essences, (link) => {
    linkExtended(texts, essenceAt, link);
    linkRetyped(essences, link);
  });
  return essenceAt.map((own) => roots[own]);
}

/**
 * For each text, the number of its group, and whether it is the group's original: its shortest text, but for case,
 * width, spaces and punctuation. Texts that fill in one template are linked as copies are, often in long chains, so a
 * group that grows too large is taken apart again.
 */
export function groupCopies(texts: string[], classes: string[]): { group: number; isOriginal: boolean }[] {
  const { essences, essenceAt } = essencesOf(texts);
  const classSizes = countBy(classes, (one) => one);
  const classNumbers = new Map([...classSizes.keys()].map((name, at) => [name, at]));

  function grown(
    before: Int32Array,
    find: (link: Link) => void,
    isTemplate: (hasManyTexts: boolean, fillsClass: boolean) => boolean,
  ): Int32Array {
    const after = linked(before, essences, find);
    const sizes = new Int32Array(after.length);
    for (const root of after) sizes[root]++;
    const [rowsInClass, fillsClass] = [new Map<number, number>(), new Set<number>()];
    for (const [at, own] of classes.entries()) {
      const root = after[essenceAt[at]];
      if (sizes[root] === 1) continue;
      const pair = root * classSizes.size + (classNumbers.get(own) as number);
      const rows = (rowsInClass.get(pair) ?? 0) + 1;
      rowsInClass.set(pair, rows);
      if (rows > LARGE_SHARE * (classSizes.get(own) as number)) fillsClass.add(root);
    }
    return after.map((root, at) => (isTemplate(sizes[root] > MOST_COPIES, fillsClass.has(root)) ? before[at] : root));
  }

  const extended = grown(
    Int32Array.from(essences.keys()),
    (link) => linkExtended(texts, essenceAt, link),
    (hasManyTexts, fillsClass) => hasManyTexts && fillsClass,
  );
  // A changed character may be a typing slip or a template's blank, so these links are given up sooner.
  const roots = grown(
    extended,
    (link) => linkRetyped(essences, link),
    (hasManyTexts, fillsClass) => hasManyTexts || fillsClass,
  );
  return essenceAt.map((own) => ({ group: roots[own], isOriginal: roots[own] === own }));
}
