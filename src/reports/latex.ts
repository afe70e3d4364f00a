import stringWidth from 'string-width';
import { printable } from '../support/printable.js';
import { type Cell, type Section, type Table, textOf } from './tables.js';

/** More lines than this may not fit a page. */
const MAX_FLOAT_LINES = 42;
/** A text column wider than this many characters wraps. */
const MAX_UNWRAPPED = 18;

const ESCAPES: Record<string, string> = {
  ...Object.fromEntries([...'#$%&_{}'].map((character) => [character, `\\${character}`])),
  // At the start of a row, these would be read as options of the `\\` or the rule before it.
  ...Object.fromEntries([...'[]*()'].map((character) => [character, `{${character}}`])),
  '\\': '\\textbackslash{}',
  '~': '\\textasciitilde{}',
  '^': '\\textasciicircum{}',
  '<': '\\textless{}',
  '>': '\\textgreater{}',
  '|': '\\textbar{}',
  '`': '\\textasciigrave{}',
  '±': '$\\pm$',
  '−': '$-$',
  Δ: '$\\Delta$',
  α: '$\\alpha$',
  β: '$\\beta$',
  γ: '$\\gamma$',
};

export function escapeLatex(text: string): string {
  const escaped = Array.from(printable(text), (character) => ESCAPES[character] ?? character).join('');
  return escaped.replace(/([-',])(?=\1)/g, '$1{}'); // A doubled one would join into another sign.
}

const cellText = (cell: Cell): string =>
  typeof cell === 'string' ? escapeLatex(cell) : `\\textbf{${escapeLatex(cell.strong)}}`;
const line = (row: Cell[]): string => `${row.map(cellText).join(' & ')} \\\\`;

function alignment({ columns, textColumns, rows }: Table): string {
  const share = columns.length > 5 ? 0.2 : 0.45;
  const align = (column: number): string => {
    if (column >= textColumns) return 'r';
    const isWide = rows.some((row) => stringWidth(textOf(row[column])) > MAX_UNWRAPPED);
    return isWide ? `>{\\raggedright\\arraybackslash}p{${share}\\linewidth}` : 'l';
  };
  return `@{}${columns.map((_, column) => align(column)).join('')}@{}`;
}

function formatTable(table: Table, caption: string): string[] {
  const { columns, rows, footer } = table;
  const size = columns.length > 5 ? '\\scriptsize\\setlength{\\tabcolsep}{2.5pt}' : '\\small';
  const head = ['\\toprule', line(columns), '\\midrule'];
  const body = [...rows.map(line), ...(footer ? ['\\midrule', ...footer.map(line)] : []), '\\bottomrule'];
  const lines = rows.reduce((sum, [name]) => sum + Math.ceil(stringWidth(textOf(name)) / MAX_UNWRAPPED), 0);
  if (lines > MAX_FLOAT_LINES) {
    const start = [`{${size}`, `\\begin{longtable}{${alignment(table)}}`, `\\caption{${caption}} \\\\`];
    return [...start, ...head, '\\endfirsthead', ...head, '\\endhead', ...body, '\\end{longtable}}'];
  }
  const start = ['\\begin{table}[htbp]', '\\centering', `\\caption{${caption}}\\smallskip`, size];
  return [...start, `\\begin{tabular}{${alignment(table)}}`, ...head, ...body, '\\end{tabular}', '\\end{table}'];
}

/** Tables to `\input` into a paper. */
export function toLatex(title: string, sections: Section[]): string {
  const blocks = sections.map(({ heading, caption, table }) => {
    const text = escapeLatex(`${heading === null ? title : `${title}: ${heading}`}. ${caption}`);
    return table ? formatTable(table, text).join('\n') : text;
  });
  const needs = '% Needs \\usepackage{array,booktabs,longtable}. For Chinese, add \\usepackage{ctex} and run XeLaTeX.';
  return `${[needs, ...blocks].join('\n\n')}\n`;
}
