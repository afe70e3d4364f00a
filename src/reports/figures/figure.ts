// A figure is one SVG that holds its legend and all its panels, so that it can stand alone as a file.
import { escapeMarkup } from '../format.js';
import type { Sentence } from '../language.js';
import { INK } from './colours.js';
import { countLines, FONT_SIZE, widthOf, wrapped } from './wrap.js';

/** In pixels. At a thesis's line width of 15 cm, the wide figure's text has 7.5 points. The narrow one is for phones. */
export const [WIDE, NARROW] = [680, 340];

/** Part of an SVG, with its corner at the origin. */
export interface Drawing {
  width: number;
  height: number;
  markup: string;
}

export type LegendEntry = [name: string, colour: string, symbol?: keyof typeof SYMBOLS];

export interface Figure {
  /** Names its files, and its class on the page. */
  kind: string;
  title: string;
  legend?: LegendEntry[];
  /** For a figure of this width. They are laid from left to right, in as many rows as they need. */
  panels(width: number): Drawing[];
  caption: Sentence[];
}

/** Between two panels, or two entries of a legend. */
export const GAP = 16;
const PADDING = 6;
const FONTS =
  "Arial, Helvetica, 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', 'Noto Sans SC', 'WenQuanYi Micro Hei', sans-serif";

const SYMBOLS = {
  dot: (colour: string) => `<circle cx="7" cy="6" r="4.5" fill="${colour}"/>`,
  ring: (colour: string) => `<circle cx="7" cy="6" r="4" fill="#fff" stroke="${colour}" stroke-width="1.5"/>`,
  line: (colour: string) => `<path d="M0,6H14" stroke="${colour}" stroke-width="2.5"/>`,
  tick: (colour: string) => `<path d="M7,0V12" stroke="${colour}" stroke-width="1.5"/>`,
  dashes: (colour: string) => `<path d="M7,-1V14" stroke="${colour}" stroke-dasharray="3 3"/>`,
  box: (colour: string) => `<path d="M2,1H12V11H2Z" fill="none" stroke="${colour}" stroke-width="2"/>`,
};

/** A text of up to three lines, from `x` on. */
export function textDrawing(text: string, width: number, x = 0): Drawing {
  const shown = wrapped(text, width - x, 3);
  const line = (own: string, at: number): string =>
    `<text x="${x}" y="${10 + 14 * at}" text-anchor="start">${escapeMarkup(own)}</text>`;
  return { width: x + widthOf(shown), height: 14 * countLines(shown), markup: shown.split('\n').map(line).join('') };
}

function legendEntry([name, colour, symbol = 'dot']: LegendEntry, width: number): Drawing {
  const text = textDrawing(name, width, 19);
  return { ...text, markup: SYMBOLS[symbol](colour) + text.markup };
}

/** Lays drawings out as words are. With a `width` of 0, each goes under the one before. */
export function flow(drawings: Drawing[], width: number, betweenRows = 8): Drawing {
  const whole = { width: 0, height: 0, markup: '' };
  let [x, y] = [0, 0];
  for (const drawing of drawings) {
    if (x > 0 && x + drawing.width > width) [x, y] = [0, whole.height + betweenRows];
    whole.markup += `<g transform="translate(${x},${y})">${drawing.markup}</g>`;
    whole.width = Math.max(whole.width, Math.ceil(x + drawing.width));
    whole.height = Math.max(whole.height, Math.ceil(y + drawing.height));
    x = Math.ceil(x + drawing.width) + GAP;
  }
  return whole;
}

/** A whole SVG, which a page can also hold. It is wider than `width` only if a panel cannot be made to fit. */
export function toSvg({ title, legend = [], panels }: Figure, width: number): Drawing {
  const entries = legend.map((entry) => legendEntry(entry, width));
  const parts = [...(entries.length > 0 ? [flow(entries, width, 4)] : []), flow(panels(width), width)];
  const content = flow(parts, 0);
  const size = { width: content.width + 2 * PADDING, height: content.height + 2 * PADDING };
  const attributes = [
    `xmlns="http://www.w3.org/2000/svg" role="img" aria-label="${escapeMarkup(title)}"`,
    `width="${size.width}" height="${size.height}" viewBox="0 0 ${size.width} ${size.height}"`,
    `font-family="${FONTS}" font-size="${FONT_SIZE}" text-anchor="middle" fill="${INK}"`,
  ];
  const background = `<path d="M0,0H${size.width}V${size.height}H0Z" fill="#fff"/>`;
  const body = `<g transform="translate(${PADDING},${PADDING})">${content.markup}</g>`;
  // XML has no way to write these two.
  return {
    ...size,
    markup: `<svg ${attributes.join(' ')}>${background}${body}</svg>`.replace(/[\ufffe\uffff]/g, '\ufffd'),
  };
}
