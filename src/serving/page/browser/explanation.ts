import type { ExplainedWord, Explanation } from '../../../classifiers/explanation.js';
import { type Content, listed, make, percent, say } from './dom.js';

/** The darkest shade stands for at least this, so that words that hardly matter stay pale. */
const LEAST_FULL_SHADE = 0.05;
/** A smaller contribution is not named among the strongest. */
const LEAST_NAMED = 0.001;

function points(contribution: number): string {
  const size = Math.abs(100 * contribution).toFixed(1);
  return Number(size) === 0 ? size : `${contribution > 0 ? '+' : '−'}${size}`;
}

function shadedText(text: string, words: ExplainedWord[], full: number): HTMLElement {
  const shaded = make('p', { className: 'shaded' });
  for (const [at, { word, start, contribution, isCut }] of words.entries()) {
    const span = make('span', { title: points(contribution) }, word);
    span.classList.toggle('against', contribution <= -full / 10);
    span.classList.toggle('cut', isCut === true);
    span.style.background = `rgb(${contribution > 0 ? '40 150 255' : '255 135 0'} / ${(0.7 * Math.abs(contribution)) / full})`;
    shaded.append(text.slice(words[at - 1]?.end ?? start, start), span);
  }
  return shaded;
}

function strongest(words: ExplainedWord[], sign: 1 | -1): HTMLElement[] {
  const named = words
    .filter(({ contribution }) => sign * contribution >= LEAST_NAMED)
    .sort((a, b) => sign * (b.contribution - a.contribution))
    .slice(0, 3)
    .map(({ word, contribution }) => `“${word}” ${points(contribution)}`);
  if (named.length === 0) return [];
  return [make('p', {}, say(sign > 0 ? 'strongestFor' : 'strongestAgainst', { words: listed(named) }))];
}

function tableOf(words: ExplainedWord[]): HTMLElement {
  const cells = {
    word: ({ word }: ExplainedWord) => word,
    field: ({ field }: ExplainedWord) => field && { text: '1', pair: '2' }[field],
    contribution: ({ contribution }: ExplainedWord) => points(contribution),
    weight: ({ weight }: ExplainedWord) => weight?.toFixed(2),
    attention: ({ attention }: ExplainedWord) => (attention === null ? undefined : `${(100 * attention).toFixed(1)}%`),
  };
  const names = (Object.keys(cells) as (keyof typeof cells)[]).filter((name) => words.some(cells[name]));
  const row = (tag: 'th' | 'td', contents: Content[]): HTMLElement =>
    make('tr', {}, ...contents.map((content) => make(tag, {}, content)));
  const header = row(
    'th',
    names.map((name) => say(name)),
  );
  const rows = words.map((word) =>
    row(
      'td',
      names.map((name) => cells[name](word) ?? ''),
    ),
  );
  return make('table', {}, make('thead', {}, header), make('tbody', {}, ...rows));
}

/** `label` is the explained one, as the page spells it. */
export function explanationView(explanation: Explanation, label: string): HTMLElement[] {
  const { text, pair, words, baseline, probabilities, explained } = explanation;
  const full = Math.max(LEAST_FULL_SHADE, ...words.map(({ contribution }) => Math.abs(contribution)));
  const sum = { label, baseline: percent(baseline), probability: percent(probabilities[explained]) };
  const ofFirst = words.filter(({ field }) => field !== 'pair');
  return [
    shadedText(text, ofFirst, full),
    ...(pair === undefined ? [] : [shadedText(pair, words.slice(ofFirst.length), full)]),
    make('p', { className: 'note' }, say('legend', { label })),
    ...(words.some(({ isCut }) => isCut) ? [make('p', { className: 'note' }, say('cut'))] : []),
    ...strongest(words, 1),
    ...strongest(words, -1),
    make('p', { className: 'note' }, say('sum', sum)),
    make('details', {}, make('summary', {}, say('everyWord')), tableOf(words)),
  ];
}
