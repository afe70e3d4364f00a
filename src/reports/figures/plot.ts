// What the figures share. Users' text enters a plot only as the content of `text` and `title` elements.
import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import { hasRole, type Variant } from '../groups.js';
import type { Say } from '../language.js';
import { BLUE, INK, MUTED, ORANGE } from './colours.js';
import type { Drawing, LegendEntry } from './figure.js';
import { countLines, fullName, widthOf, wrapped } from './wrap.js';

const { document } = parseHTML('<!doctype html><html><body></body></html>');

export function draw(options: Plot.PlotOptions & { width: number; height: number }): Drawing {
  const svg = Plot.plot({ ...options, document });
  svg.querySelector('style')?.remove(); // The page's policy allows only its own sheet.
  const plain = (tag: string): string => tag.replace(/(\.\d\d)\d+/g, '$1').replaceAll('currentColor', INK);
  return { width: options.width, height: options.height, markup: svg.innerHTML.replace(/<[^>]*>/g, plain) };
}

export const indices = (items: unknown[]): number[] => items.map((_, index) => index);

/** The title of an x axis, under its middle. */
export const xTitle = (label: string): Plot.ScaleOptions => ({ label, labelAnchor: 'center', labelArrow: 'none' });

/** A scale with a band for each item. It goes by position, as two names may be alike once shortened. */
export const bands = (items: unknown[]): Plot.ScaleOptions => ({
  type: 'band',
  domain: indices(items),
  axis: null,
  padding: 0,
  round: false,
});

interface Names {
  /** What the largest of them takes, with some space around it. */
  width: number;
  height: number;
  /** Whether each has one line, and all its characters. */
  arePlain: boolean;
  mark(options: Plot.TextOptions): Plot.Markish;
  /** To the left of the bands of y. */
  rows: Plot.Markish;
}

/** Names that are wrapped to `room` pixels, in at most `lines` lines. */
export function fitNames(names: string[], room: number, lines: number): Names {
  const shown = names.map((name) => wrapped(name, room, lines));
  const titles = names.map((name, at) => fullName(name, shown[at]));
  const mostLines = Math.max(1, ...shown.map(countLines));
  const mark = (options: Plot.TextOptions): Plot.Markish =>
    Plot.text(shown, { title: titles, lineHeight: 1.15, ...options });
  return {
    width: 10 + Math.ceil(Math.max(0, ...shown.map(widthOf))),
    height: 8 + 14 * mostLines,
    arePlain: mostLines === 1 && titles.every((title) => title === null),
    mark,
    rows: mark({ y: indices(names), frameAnchor: 'left', textAnchor: 'end', dx: -8 }),
  };
}

export const colourOf = ({ isWinner, isBaseline }: Variant): string => (isWinner ? BLUE : isBaseline ? ORANGE : MUTED);

export function roleLegend(variants: Variant[], say: Say): LegendEntry[] {
  const roles = variants.filter(hasRole).sort((a, b) => Number(b.isWinner) - Number(a.isWinner));
  const role = ({ isWinner, isBaseline }: Variant): string => {
    if (!isWinner) return say('Baseline', '基线');
    return isBaseline ? say('Best on dev, and the baseline', '验证集最优，也是基线') : say('Best on dev', '验证集最优');
  };
  return roles.map((variant) => [role(variant), colourOf(variant)]);
}

/** The range of some values, widened to `atLeast` without passing `limits`. */
export function span(values: number[], atLeast: number, [floor, ceiling] = [-Infinity, Infinity]): [number, number] {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  if (high - low >= atLeast) return [low, high];
  const start = Math.max(floor, Math.min((low + high - atLeast) / 2, ceiling - atLeast));
  return [start, start + atLeast];
}
