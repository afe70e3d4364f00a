import stringWidth from 'string-width';
import { printable } from '../support/printable.js';

/** Cuts text to a width in terminal columns. */
export function truncate(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = '';
  let used = 0;
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    used += stringWidth(segment);
    if (used >= width) break;
    kept += segment;
  }
  return `${kept}…`;
}

/** Aligns cells by their width on screen: the first `textColumns` to the left, the rest to the right. */
export function formatTable(rows: string[][], textColumns = 1): string {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell));
  }
  const pad = (cell: string, column: number): string => {
    const gap = ' '.repeat(widths[column] - stringWidth(cell));
    return column < textColumns ? cell + gap : gap + cell;
  };
  return cells.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}
