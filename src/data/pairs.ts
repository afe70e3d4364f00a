// A pair of texts travels as one string, so that rows, caches and classifiers need no second field.
import { UserError } from '../support/errors.js';

/** A noncharacter, which Unicode keeps for a program's own use. It must never be shown or written to a user's file. */
const SEPARATOR = '\ufdd0';

/** As a caller gives it: one text, or a pair. */
export type TextOrPair = string | readonly [string, string];

/** As a result has it. */
export interface TextFields {
  text: string;
  /** Only of a pair: its second text. */
  pair?: string;
}

/** Joins one or two of a user's texts. A separator within them becomes U+FFFD, so no text can pass for a pair. */
export function joinParts(parts: readonly string[]): string {
  return parts.map((part) => part.replaceAll(SEPARATOR, '\ufffd')).join(SEPARATOR);
}

/** The text itself, or the two of a pair. */
export const partsOf = (text: string): string[] => text.split(SEPARATOR);

export const isPair = (text: string): boolean => text.includes(SEPARATOR);

/** Where the second text starts in a pair whose first text this is. */
export const offsetAfter = (first: string): number => first.length + SEPARATOR.length;

/** Of a pair: both texts are. */
export const isEmpty = (text: string): boolean => text === '' || text === SEPARATOR;

export const trimParts = (text: string): string =>
  partsOf(text)
    .map((part) => part.trim())
    .join(SEPARATOR);

export function fieldsOf(joined: string): TextFields {
  const [text, pair] = partsOf(joined);
  return pair === undefined ? { text } : { text, pair };
}

/** For a message or a table that has one place for a text. */
export const shownText = (text: string): string => partsOf(text).join(' ‖ ');

/**
 * What a classifier reads for a caller's text or pair. A model that does not say which it was trained on takes both.
 * `name` is the argument, as in `texts[0]`.
 */
export function innerTextOf(given: unknown, { isPairs }: { isPairs?: boolean }, name: string): string {
  const isTwo = Array.isArray(given) && given.length === 2 && [...given].every((part) => typeof part === 'string');
  if (isTwo && isPairs !== false) return joinParts(given);
  if (typeof given === 'string' && !isPairs) return joinParts([given]);
  if (isPairs) {
    throw new UserError(
      `The model reads pairs of texts, and ${name} is ${typeof given === 'string' ? 'one text' : 'no pair of strings'}; ` +
        'give each pair as a list of two, as in [["怎么退款", "如何申请退钱"]].',
    );
  }
  throw new UserError(
    isTwo
      ? `The model reads single texts, and ${name} is a pair; give one string, or train a model on pairs (data.pair).`
      : `${name} is no string; give an array of strings, as in ["一条新闻"].`,
  );
}
