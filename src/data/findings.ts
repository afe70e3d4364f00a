// What can be said of labelled rows without a model.
import type { Dataset } from './dataset.js';
import { countBy } from './formats/sheet.js';
import { KeyTable } from './hashing.js';
import { countLabels, labelsIn } from './labels.js';
import { depthOf } from './levels.js';
import { listSome } from './list-some.js';
import { isEmpty, partsOf } from './pairs.js';
import { LEAK_DIRECTIONS, type Splits } from './split.js';
import type { Row } from './table.js';
import { essenceOf, keysOf, keysOfAll } from './text-keys.js';

interface Leak {
  part: 'dev' | 'test';
  other: 'train' | 'dev';
  row: Row;
  /** The first row of `other` with the same text, or else with nearly the same. */
  twin: Row;
}

/** The rows of each text, in the order of the first. */
export function groupByText(rows: Row[]): Row[][] {
  const groups = new Map<string, Row[]>();
  for (const row of rows) {
    const group = groups.get(row.text);
    if (group) group.push(row);
    else groups.set(row.text, [row]);
  }
  return [...groups.values()];
}

export function findLeaks(splits: Splits): Leak[] {
  const rows = [...splits.train, ...splits.dev, ...splits.test];
  const { wholes, cores, starts, boilerplate, isTemplate } = keysOfAll(rows.map(({ text }) => text));

  function twinFinder(from: number, to: number): (row: Row) => Row | undefined {
    const exact = new Map<string, number>();
    const [byWhole, byCore] = [new KeyTable(to - from), new KeyTable(starts[to] - starts[from])];
    for (let at = to - 1; at >= from; at--) {
      exact.set(rows[at].text, at);
      byWhole.set(wholes[at], at);
      for (const core of cores.slice(starts[at], starts[at + 1])) if (!isTemplate(core)) byCore.set(core, at);
    }
    return ({ text }) => {
      const keys = keysOf(text, boilerplate, { withTrims: true });
      const at = [
        exact.get(text),
        ...[keys.whole, ...keys.cores, ...keys.trims].map((key) => byWhole.get(key)),
        ...[keys.whole, ...keys.cores].map((key) => byCore.get(key)),
      ].find((one) => one !== undefined);
      return at === undefined ? undefined : rows[at];
    };
  }

  const devStart = splits.train.length;
  const finders = { train: twinFinder(0, devStart), dev: twinFinder(devStart, devStart + splits.dev.length) };
  return LEAK_DIRECTIONS.flatMap(([part, other]) =>
    splits[part].flatMap((row) => {
      const twin = finders[other](row);
      return twin ? [{ part, other, row, twin }] : [];
    }),
  );
}

/** How many dev and test pairs have a first text that a training pair has too, and how many a second. */
export function countSharedTexts({ train, dev, test }: Splits): { first: number; second: number } {
  const [first, second] = [0, 1].map((side) => {
    const essenceIn = ({ text }: Row): string => essenceOf(partsOf(text)[side]);
    const trained = new Set(train.map(essenceIn).filter(Boolean));
    return [...dev, ...test].filter((row) => trained.has(essenceIn(row))).length;
  });
  return { first, second };
}

/** Each label with its number of rows, the commonest first. */
export function classSizes(rows: Row[]): [label: string, rows: number][] {
  return [...countLabels(rows)].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1));
}

/** The micro-F1 of always answering `label`. With one label a row, that is the accuracy. */
export function baselineOf(label: string, rows: Row[]): number {
  const labels = rows.flatMap(labelsIn);
  return (2 * labels.filter((one) => one === label).length) / (rows.length + labels.length);
}

function countCharacters(text: string): number {
  return text.length - (text.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
}

/** In characters, by nearest rank. A pair has those of both its texts. */
export function lengthsOf(rows: Row[]): { shortest: number; median: number; percentile95: number; longest: number } {
  const lengths = Uint32Array.from(rows, ({ text }) => countCharacters(partsOf(text).join(''))).sort();
  const at = (percent: number): number => lengths[Math.max(Math.ceil((percent * lengths.length) / 100) - 1, 0)];
  return { shortest: at(0), median: at(50), percentile95: at(95), longest: at(100) };
}

/** The short form of `data check`: what `loadDataset` and the encoders do not report themselves. */
export function summarise(dataset: Dataset): string[] {
  const { train, dev, labels, isMultiLabel, levelSeparator, isPairs } = dataset;
  const sizes = classSizes(train);
  if (sizes.length === 0) return [];
  const [[largest, most], [smallest, fewest]] = [sizes[0], sizes[sizes.length - 1]];
  const balance =
    most === fewest
      ? `Training rows in each class: ${most}`
      : `Training rows in a class: from ${fewest} (${listSome([smallest])}) to ${most} (${listSome([largest])})`;
  const [name, scored] = dev.length > 0 ? ['dev', dev] : ['them', train];
  const score = `${(100 * baselineOf(largest, scored)).toFixed(2)}%${isMultiLabel ? ' micro-F1' : ''}`;
  const baseline = `always answering ${listSome([largest])} scores ${score}`;
  const mean = train.flatMap(labelsIn).length / train.length;
  const { median, longest } = lengthsOf(train);
  const empty = train.filter(({ text }) => isEmpty(text)).length;
  return [
    ...(isMultiLabel ? [`The data is multi-label: a training text has ${mean.toFixed(2)} labels on average.`] : []),
    ...(levelSeparator ? [`The labels are a hierarchy of ${depthOf(labels, levelSeparator)} levels.`] : []),
    `${balance}; ${baseline} on ${name}.`,
    `Characters in a training ${isPairs ? 'pair' : 'text'}: median ${median}, at most ${longest}${empty > 0 ? `; empty texts: ${empty}` : ''}.`,
    '"acbilstm data check" lists duplicates, leaks and likely wrong labels, by line.',
  ];
}

export interface LabelShape {
  /** Some row has several labels, or none. */
  isMultiLabel: boolean;
}

export const labelShapeOf = ({ isMultiLabel = false }: Dataset): LabelShape => ({ isMultiLabel });

/** A column that looks like a customer or a ticket, with the held-out rows whose value in it a training row has. */
export interface Crossing {
  /** As `data.group` takes it. */
  column: string | number;
  rows: number;
  /** Of all the dev and test rows. */
  share: number;
}

/** The worst first. */
export function findCrossings({ train, dev, test }: Splits): Crossing[] {
  const cellsOf = ({ identifiers = {} }: Row): string[][] => Object.entries(identifiers);
  const trained = new Set(train.flatMap(cellsOf).map((cell) => cell.join('\t')));
  const heldOut = [...dev, ...test];
  const shared = heldOut.flatMap(cellsOf).filter((cell) => trained.has(cell.join('\t')));
  return [...countBy(shared, ([column]) => column)]
    .map(([column, rows]) => ({ column: JSON.parse(column), rows, share: rows / heldOut.length }))
    .sort((a, b) => b.rows - a.rows);
}
