import { isMap, isSeq, Scalar } from 'yaml';
import { z } from 'zod';
import { UserError } from '../../support/errors.js';
import { randomStream } from '../../support/random.js';
import { type Assignment, outlineOf, readSetting, type Source } from '../assignments.js';
import { formsOf, isSection } from '../outline.js';
import { parseConstraint, shortName } from './constraints.js';
import { type Entry, entriesOf, itemsOf, refuse, takeOut, textOf, valueIn } from './nodes.js';

export const SEARCH_KEYS = ['grid', 'random', 'where'] as const;
export const MAX_POINTS = 10_000;
/** Before the constraints. */
const MAX_CANDIDATES = 200_000;
const DRAWS_PER_SAMPLE = 200;

/** One value for each setting that a search varies. */
export type Point = Assignment[];

const rangeSchema = z
  .strictObject({ min: z.number(), max: z.number(), log: z.boolean().optional() })
  .refine(({ min, max, log }) => min < max && (!log || min > 0));

/** One entry for each setting, named by its dotted key. */
function settingsIn(source: Source, mapping: Entry, prefix = ''): Entry[] {
  return entriesOf(source, mapping, 'settings, each with the values to try').flatMap((entry) => {
    const name = prefix + entry.name;
    return isSection(outlineOf(name, entry.where)) ? settingsIn(source, entry, `${name}.`) : [{ ...entry, name }];
  });
}

function choicesIn(source: Source, entry: Entry): Assignment[] {
  if (!isSeq(entry.node) || entry.node.items.length === 0) refuse(entry, 'expected a list of values, such as [1, 2]');
  return itemsOf(source, entry).flatMap((item) => readSetting(source, entry.name, item, entry.where));
}

/** Turns a number in [0, 1) into a value. */
function samplerOf(source: Source, entry: Entry): (draw: number) => Assignment {
  if (!isMap(entry.node)) {
    const choices = choicesIn(source, entry);
    return (draw) => choices[Math.floor(draw * choices.length)];
  }
  const expected = 'a list, or a range such as { min: 0.0001, max: 0.01, log: true }, with min under max';
  const { min, max, log } = valueIn(source, entry, rangeSchema, expected);
  const isWhole = formsOf(outlineOf(entry.name, entry.where)).every(({ type }) => type === 'integer');
  const end = isWhole ? max + 1 : max;
  return (draw) => {
    const exact = log ? min * (end / min) ** draw : min + (end - min) * draw;
    // Three digits keep the names of the rows short.
    const value = Math.min(Math.max(isWhole ? Math.floor(exact) : Number(exact.toPrecision(3)), min), max);
    return readSetting(source, entry.name, new Scalar(value), entry.where)[0];
  };
}

export function valuesOf(point: Assignment[]): Record<string, unknown> {
  return Object.fromEntries(point.map(({ key, value }) => [key, value]));
}

/** Such as `alpha=0.6 beta=0.3`. */
export function nameOf(point: Point): string {
  const keys = point.map(({ key }) => key);
  return point.map(({ key, value }) => `${shortName(key, keys)}=${value}`).join(' ');
}

/** Every point of the grid, each with its random samples, that meets the constraints. With no search, one empty point. */
export function readSearch(
  source: Source,
  { grid, random, where }: Partial<Record<(typeof SEARCH_KEYS)[number], Entry>>,
): Point[] {
  const axes = grid ? settingsIn(source, grid) : [];
  const parts = random && takeOut(source, random, ['samples']);
  const drawn = random ? settingsIn(source, { ...random, node: parts?.rest }) : [];
  const keys = [...axes, ...drawn].map(({ name }) => name);
  const twice = [...axes, ...drawn].find(({ name }, index) => keys.indexOf(name) < index);
  if (twice) refuse(twice, 'the search varies it twice; keep one');
  const constraints = where
    ? itemsOf(source, where).map((item) => parseConstraint(textOf(item), keys, source.locate(item)))
    : [];

  let samples = 1;
  if (random) {
    const given = parts?.taken.samples ?? refuse(random, 'needs "samples", the number of points to try');
    samples = valueIn(source, given, z.int().min(1).max(MAX_POINTS), `an integer from 1 to ${MAX_POINTS}`);
  }
  const choices = axes.map((axis) => choicesIn(source, axis));
  const size = choices.reduce((product, { length }) => product * length, 1);
  if (grid && (size > MAX_CANDIDATES || (random && size * samples > MAX_POINTS))) {
    refuse(grid, `${size * samples} points are too many; vary fewer settings, or use fewer values`);
  }
  const corners = choices.reduce<Point[]>(
    (points, values) => points.flatMap((point) => values.map((value) => [...point, value])),
    [[]],
  );

  const samplers = drawn.map((entry) => samplerOf(source, entry));
  const points = new Map<string, Point>();
  for (const corner of corners) {
    // Each setting has its own stream, so more samples extend a search and leave its first points as they were.
    const streams = drawn.map(({ name }) => randomStream(0, `search ${name}`));
    const goal = points.size + samples;
    for (let left = random ? samples * DRAWS_PER_SAMPLE : 1; left > 0 && points.size < goal; left--) {
      const point = [...corner, ...samplers.map((sampler, index) => sampler(streams[index]()))];
      const values = valuesOf(point);
      if (constraints.every((holds) => holds(values))) points.set(nameOf(point), point);
    }
  }
  if (where && points.size === 0) refuse(where, 'no point of the search meets all of these; loosen one');
  if (random && !grid && points.size < samples) {
    throw new UserError(
      `${random.where} random: found ${points.size} distinct points, not ${samples}; lower "samples", or use a grid`,
    );
  }
  return [...points.values()];
}
