// Which columns hold a pair of texts, by their names, and whether a file may have any.
import { UserError } from '../support/errors.js';
import { type ColumnOptions, foldName, namesGiven } from './column-names.js';

/**
 * What a reader does about columns with the usual names of a pair: it takes them if they are there, or it needs a pair,
 * or it refuses one. A reader with no pairing passes over them.
 */
export type Pairing = 'allowed' | 'needed' | 'refused';

/** The value of `data.pair` that reads single texts, whatever the columns are called. */
export const NO_PAIR = 'none';

const USUAL_PAIRS = [
  ['sentence1', 'sentence2'],
  ['texta', 'textb'],
  ['text', 'textpair'],
];

/** `data.Text_A` gives `texta`. */
const plainName = (name: string | null): string => foldName(name).replace(/^.*\.|[ _-]/g, '');

/** The places of the first and the second text, if these names have a usual pair. */
export function usualPairIn(names: (string | null)[]): number[] | undefined {
  const plain = names.map(plainName);
  return USUAL_PAIRS.map((pair) => pair.map((name) => plain.indexOf(name))).find((found) => !found.includes(-1));
}

const looksForPairs = ({ pairing, pair }: ColumnOptions): boolean => pairing !== undefined && pair !== NO_PAIR;

const isGivenName = (name: string | null, options: ColumnOptions): boolean =>
  namesGiven('pair', options).some((given) => !Number(given) && foldName(given) === foldName(name));

/** Whether a key of a record may be that of either text of a pair. */
export function isPairName(name: string, options: ColumnOptions): boolean {
  return looksForPairs(options) && (isGivenName(name, options) || USUAL_PAIRS.flat().includes(plainName(name)));
}

/** Whether a row is the header of a table of pairs. */
export function namesPair(cells: (string | null)[], options: ColumnOptions): boolean {
  return looksForPairs(options) && (cells.some((cell) => isGivenName(cell, options)) || !!usualPairIn(cells));
}

/** `second` describes the column of second texts, if one was found. */
export function checkPairing(path: string, second: string | undefined, { pairing, pair }: ColumnOptions): void {
  if (second !== undefined && pairing === 'refused') {
    throw new UserError(
      `${path}: holds pairs of texts, with the second in ${second}, but the model's training texts are single; ` +
        `to read only the first, add --set data.pair=${NO_PAIR}`,
    );
  }
  if (second !== undefined || (pairing !== 'needed' && (pair ?? NO_PAIR) === NO_PAIR)) return;
  const reason = pairing === 'needed' ? "the model's training texts are pairs" : 'data.pair is set';
  throw new UserError(
    `${path}: has one text in a row, but ${reason}; give a table with the columns text and text_pair, ` +
      'or name its two columns with data.text and data.pair',
  );
}
