import type { Reporter } from '../support/reporter.js';

export type Cut = 'head' | 'head-tail';

/** The split of "How to Fine-Tune BERT for Text Classification?", Sun, Qiu, Xu and Huang: 128 and 382 of 510. */
export function headOf(limit: number, cut: Cut): number {
  return cut === 'head' ? limit : Math.ceil(limit / 4);
}

/** At most `limit` of a text's tokens or words. */
export function keptOf<Item>(items: Item[], limit: number, cut: Cut): Item[] {
  if (items.length <= limit) return items;
  const head = headOf(limit, cut);
  return [...items.slice(0, head), ...items.slice(items.length - (limit - head))];
}

/**
 * How many tokens each text of a pair keeps, as `longest_first` of the transformers library has it: the longer one is cut
 * first, and then both. The longer one gets an odd token, or of two alike the second.
 */
export function shareLimit([first, second]: number[], limit: number): number[] {
  const shorter = Math.min(first, second, Math.floor(limit / 2));
  return first > second ? [limit - shorter, shorter] : [shorter, limit - shorter];
}

/** The head and the tail of a text, in at most `limit` UTF-16 units. A space keeps them from fusing into a word. */
export function endsOf(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = headOf(limit, 'head-tail');
  return `${text.slice(0, head - 1)} ${text.slice(text.length - (limit - head))}`;
}

/** In words, as in "the first 128 tokens". */
export function describeKept(limit: number, cut: Cut, items: string): string {
  const head = headOf(limit, cut);
  return head === limit ? `first ${limit} ${items}` : `first ${head} and last ${limit - head} ${items}`;
}

/** Says how many texts, which `what` names, are longer than an encoder reads. */
export function reportCut(
  cut: number,
  texts: number,
  what: string,
  { maxTokens, cut: ends }: { maxTokens: number; cut: Cut },
  reporter: Reporter,
): void {
  if (cut === 0) return;
  const share = `${((100 * cut) / texts).toPrecision(3)}%`;
  const kept = `${ends === 'head' ? 'their first' : 'a head and a tail of'} ${maxTokens} tokens (encoder.maxTokens)`;
  reporter.info(`${cut} of ${texts} ${what} (${share}) are cut to ${kept}.`);
}
