import { buffer } from 'node:stream/consumers';
import PDFDocument from 'pdfkit';
import drawSvg from 'svg-to-pdfkit';
import { escapeMarkup } from '../format.js';
import type { Drawing } from './figure.js';
import { openSlice, sliceWith } from './fonts.js';

const POINTS_A_PIXEL = 0.75;

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>' };

/** Undoes the only escapes that a figure's markup has. */
const unescaped = (text: string): string =>
  text.replace(/&(?:#(\d+)|(amp|lt|gt));/g, (_, point, name) => ENTITIES[name] ?? String.fromCodePoint(Number(point)));

/** One page of the SVG's size, with its text in embedded fonts. A character that they lack is written as `[U+1F600]`. */
export function toPdf({ width, height, markup }: Drawing, title: string): Promise<Buffer> {
  const size = [width * POINTS_A_PIXEL, height * POINTS_A_PIXEL];
  // Transparency needs version 1.4. With a fixed date, the same figure has the same bytes.
  const info = { Title: title, Creator: 'acbilstm', CreationDate: new Date(0) };
  const pdf = new PDFDocument({ size, margin: 0, pdfVersion: '1.4', info });
  const fonts = new Map<string, string>();

  function fontOf(character: string): string {
    const file = sliceWith(character.codePointAt(0) as number) as string;
    if (!fonts.has(file)) {
      fonts.set(file, `font${fonts.size}`);
      pdf.registerFont(fonts.get(file) as string, openSlice(file) as never); // Its types do not know that it takes a font.
    }
    return fonts.get(file) as string;
  }

  /** A PDF has no fallback among fonts, so each run of characters names its own. */
  function inFonts(text: string): string {
    const drawable = text.replace(/./gsu, (character) => {
      const point = character.codePointAt(0) as number;
      return sliceWith(point) ? character : `[U+${point.toString(16).toUpperCase().padStart(4, '0')}]`;
    });
    const runs: { font: string; text: string }[] = [];
    for (const character of drawable) {
      const font = fontOf(character);
      if (runs.at(-1)?.font === font) runs[runs.length - 1].text += character;
      else runs.push({ font, text: character });
    }
    return runs.map((run) => `<tspan font-family="${run.font}">${escapeMarkup(run.text)}</tspan>`).join('');
  }

  const svg = markup.replace(/<title>[^<]*<\/title>/g, '').replace(/(?<=>)[^<]+/g, (text) => inFonts(unescaped(text)));
  const latin = fontOf('a');
  drawSvg(pdf, svg, 0, 0, { fontCallback: (family) => (family.startsWith('font') ? family : latin) });
  pdf.end();
  return buffer(pdf);
}
