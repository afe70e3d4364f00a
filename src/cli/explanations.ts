import { WriteStream } from 'node:tty';
import type { ExplainedWord, Explanation } from '../classifiers/explanation.js';
import { printable } from '../support/printable.js';
import { percent } from '../support/units.js';
import { formatTable } from './table.js';

/** Backgrounds from weak to strong: blue for the label and orange against, which colour-blind readers tell apart. */
const SHADES = { for: ['48;5;195', '48;5;117', '48;5;39'], against: ['48;5;230', '48;5;222', '48;5;208'] };
const BASIC_SHADES = { for: ['46', '46', '106'], against: ['43', '43', '103'] };
/** Where no word contributes this much, none gets the strongest shade. */
const LEAST_FULL_CONTRIBUTION = 0.1;

/** Bits of colour that stdout takes, where 1 is none. Node.js reads NO_COLOR, FORCE_COLOR and TERM. */
export function colourDepth({ isTTY }: { isTTY?: boolean } = process.stdout, env = process.env): number {
  return isTTY || env.FORCE_COLOR !== undefined ? WriteStream.prototype.getColorDepth(env) : 1;
}

function signed(value: number): string {
  const size = Math.abs(value).toFixed(2);
  return Number(size) === 0 ? size : `${value > 0 ? '+' : '-'}${size}`;
}

/** The explained label and the text or pair, then a row for each word. Columns that the model has nothing for are left out. */
export function formatExplanation(
  { text, pair, labels, explained, probabilities, baseline, words }: Explanation,
  depth: number,
): string {
  const full = Math.max(LEAST_FULL_CONTRIBUTION, ...words.map(({ contribution }) => Math.abs(contribution)));
  const paint = ({ word, contribution }: ExplainedWord): string => {
    const shades = (depth >= 8 ? SHADES : BASIC_SHADES)[contribution > 0 ? 'for' : 'against'];
    const level = [0.1, 0.35, 0.7].findLastIndex((share) => Math.abs(contribution) >= share * full);
    return depth > 1 && level >= 0 ? `\x1b[30;${shades[level]}m${printable(word)}\x1b[0m` : printable(word);
  };
  const painted = (own: string, field: ExplainedWord['field']): string =>
    words
      .filter((word) => word.field === field)
      .map((word, at, all) => printable(own.slice(all[at - 1]?.end ?? word.start, word.start)) + paint(word))
      .join('');
  const shownText =
    pair === undefined ? painted(text, undefined) : `${painted(text, 'text')} ‖ ${painted(pair, 'pair')}`;
  // A parent in a hierarchy is not among the probabilities.
  const probability = Object.hasOwn(probabilities, explained)
    ? probabilities[explained]
    : words.reduce((sum, { contribution }) => sum + contribution, baseline);
  const applying = labels ? `Labels that apply: ${printable(labels.join(', ') || 'none')}\n` : '';
  const heading = `${applying}${printable(explained)}  ${percent(probability)}%  ${shownText}`;
  if (words.length === 0) return `${heading}(no words)`;

  const columns: Record<string, (word: ExplainedWord) => string | undefined> = {
    word: ({ word }) => word,
    tag: ({ tag }) => tag,
    text: ({ field }) => field && { text: '1', pair: '2' }[field],
    weight: ({ weight }) => weight?.toFixed(2),
    'attention, %': ({ attention }) => (attention === null ? undefined : percent(attention)),
    'contribution, points': ({ contribution }) => signed(100 * contribution),
  };
  const shown = Object.entries(columns).filter(([, cell]) => words.some((word) => cell(word) !== undefined));
  const rows = words.map((word) => shown.map(([, cell]) => cell(word) ?? ''));
  const [header, ...lines] = formatTable([shown.map(([name]) => name), ...rows], 2).split('\n');
  // Painted after the table is laid out, since that escapes control characters.
  const body = lines.map((line, index) => paint(words[index]) + line.slice(printable(words[index].word).length));
  return [heading, '', header, ...body, '', `With no words: ${percent(baseline)}%`].join('\n');
}
