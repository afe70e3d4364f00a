// Names in figures. An SVG does not wrap its text, and its font is the reader's, so widths are generous estimates.
import stringWidth from 'string-width';
import { printable } from '../../support/printable.js';
import { charactersOf, shortened } from '../format.js';

export const FONT_SIZE = 12;

function widthOfCharacter(character: string): number {
  if (character.length > 1 || character > '~') return stringWidth(character) > 1 ? 12.5 : 10;
  return /[A-Z@%&mw]/.test(character) ? 10 : /[ .,:;'ijlt]/.test(character) ? 4 : 7;
}

/** In pixels, of the longest line. */
export function widthOf(text: string): number {
  const ofLine = (line: string): number => charactersOf(line).reduce((sum, one) => sum + widthOfCharacter(one), 0);
  return Math.max(...text.split('\n').map(ofLine));
}

function linesOf(text: string, room: number): string[] {
  const words = text.match(/[\w.]+[ =/,#-]*|[^\w.]+/gu) ?? [];
  const pieces = words.flatMap((word) =>
    /^[\w.]/.test(word) && widthOf(word.trimEnd()) <= room ? word : charactersOf(word),
  );
  const lines = [''];
  let used = 0;
  for (const piece of pieces) {
    if (used > 0 && piece !== ' ' && used + widthOf(piece.trimEnd()) > room) {
      lines.push('');
      used = 0;
    }
    lines[lines.length - 1] += piece;
    used += widthOf(piece);
  }
  return lines.map((line) => line.trim());
}

/** The name in lines of at most `room` pixels. Only if `most` lines cannot hold it is its middle left out. */
export function wrapped(name: string, room: number, most: number): string {
  for (let columns = Math.ceil((most * room) / 4); ; columns = Math.floor(columns * 0.9)) {
    const lines = linesOf(shortened(name, columns), room);
    if (lines.length <= most || columns < 3) return lines.join('\n');
  }
}

export const countLines = (text: string): number => text.split('\n').length;

/** What the pointer shows of a name that `wrapped` has shortened. */
export const fullName = (name: string, shown: string): string | null =>
  shown.includes('…') && shown !== printable(name) ? shortened(name, 400) : null;
