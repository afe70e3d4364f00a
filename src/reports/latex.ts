import stringWidth from 'string-width';
import { printable } from '../support/printable.js';
import { english } from './language.js';
import { distinctSlugs, slugOf } from './slugs.js';
import { type Cell, type Section, type Table, textOf } from './tables.js';

// Widths are in digits of \footnotesize, and a Chinese character is two.
/** What a line holds in the standard classes, at any of their sizes. */
const LINE = 74;
/** A float may be this wide, since it is scaled to the line: at most to about 70%, in an `article`. */
const MAX_SCALED = 116;
const BETWEEN_COLUMNS = 1.5;
/** A text column wraps at this width, or at what is left of the line if that is more. */
const MIN_WRAPPED = 18;
/** More lines than this may not fit a page, with the notes under them. */
const MAX_FLOAT_LINES = 30;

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
  ρ: '$\\rho$',
  '\u200b': '\\allowbreak{}',
};

export function escapeLatex(text: string): string {
  const escaped = Array.from(printable(text), (character) => ESCAPES[character] ?? character).join('');
  return escaped.replace(/([-',])(?=\1)/g, '$1{}'); // A doubled one would join into another sign.
}

const cellText = (cell: Cell): string =>
  typeof cell === 'string' ? escapeLatex(cell) : `\\textbf{${escapeLatex(cell.strong)}}`;

interface Column {
  at: number;
  /** Of its longest cell. */
  needs: number;
  width: number;
  heading: string[];
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const widthOf = (columns: Column[]): number => sum(columns.map(({ width }) => width + BETWEEN_COLUMNS));

function columnsOf({ columns, textColumns, rows, footer = [] }: Table): Column[] {
  const all = columns.map((name, at): Column => {
    const cells = [...rows, ...footer].reduce((most, row) => Math.max(most, stringWidth(textOf(row[at]))), 0);
    // A heading that is wider than its figures takes two lines.
    const heading = at >= textColumns && stringWidth(name) > cells + 2 ? name.split(/ (?=\S+$)/) : [name];
    const needs = Math.max(cells, ...heading.map((line) => stringWidth(line) + 1));
    return { at, needs, width: needs, heading };
  });
  const room = (LINE - widthOf(all.slice(textColumns))) / textColumns - BETWEEN_COLUMNS;
  for (const column of all.slice(0, textColumns)) {
    column.width = Math.min(column.needs, Math.max(MIN_WRAPPED, Math.floor(room)));
  }
  return all;
}

/** Deals the columns of figures into parts of at most `limit`, as evenly as it can. Each part repeats those of text. */
function partsOf(columns: Column[], textColumns: number, limit: number): Column[][] {
  const [names, figures] = [columns.slice(0, textColumns), columns.slice(textColumns)];
  const deal = (most: number): Column[][] => {
    const parts = [[...names]];
    for (const column of figures) {
      const last = parts[parts.length - 1];
      if (last.length === names.length || widthOf([...last, column]) <= most) last.push(column);
      else parts.push([...names, column]);
    }
    return parts;
  };
  let most = limit;
  while (most > LINE && deal(most - 1).length === deal(limit).length) most--;
  return deal(most);
}

function linesOf(
  { textColumns, rows, footer }: Table,
  columns: Column[],
): Record<'head' | 'body', string[]> & { layout: string } {
  const align = ({ at, needs, width }: Column): string =>
    at >= textColumns ? 'r' : needs > width ? `>{\\raggedright\\arraybackslash}p{${(0.52 * width).toFixed(1)}em}` : 'l';
  const cellIn = (row: Cell[], { at, needs, width }: Column): string =>
    // TeX does not break a word such as `weighting.alpha=0.5` by itself.
    needs > width ? escapeLatex(textOf(row[at]).replace(/[!-~]{12}(?=[!-~]{3})/g, '$&\u200b')) : cellText(row[at]);
  const line = (row: Cell[]): string => `${columns.map((column) => cellIn(row, column)).join(' & ')} \\\\`;
  const headings = columns.map(({ heading }) =>
    heading.length > 1 ? `\\shortstack[r]{${heading.map(escapeLatex).join('\\\\')}}` : escapeLatex(heading[0]),
  );
  return {
    layout: `@{}${columns.map(align).join('')}@{}`,
    head: ['\\toprule', `${headings.join(' & ')} \\\\`, '\\midrule'],
    body: [...rows.map(line), ...(footer ? ['\\midrule', ...footer.map(line)] : []), '\\bottomrule'],
  };
}

const STYLE = '\\footnotesize\\setlength{\\tabcolsep}{3pt}';

/** A float if it fits a page, and otherwise a table that goes on over pages. `notes` stand under it. */
function formatTable(table: Table, caption: string, notes: string): string[] {
  const { textColumns, rows, footer = [] } = table;
  const columns = columnsOf(table);
  const scaled = partsOf(columns, textColumns, MAX_SCALED);
  const heightOf = (row: Cell[]): number =>
    Math.max(
      1,
      ...columns.slice(0, textColumns).map(({ at, width }) => Math.ceil(stringWidth(textOf(row[at])) / width)),
    );
  const under = `\\noindent\\parbox{\\linewidth}{\\raggedright ${notes}}`;
  if (scaled.length * sum([...rows, ...footer].map(heightOf)) > MAX_FLOAT_LINES) {
    const parts = partsOf(columns, textColumns, LINE).flatMap((part, at) => {
      const { layout, head, body } = linesOf(table, part);
      // Every longtable counts as a table, with a caption or without.
      const start =
        at === 0
          ? [`\\begin{longtable}{${layout}}`, `${caption} \\\\`]
          : ['\\addtocounter{table}{-1}', `\\begin{longtable}{${layout}}`];
      return [...start, ...head, '\\endfirsthead', ...head, '\\endhead', ...body, '\\end{longtable}'];
    });
    return [`{${STYLE}`, ...parts, `${under}\\par}`];
  }
  const parts = scaled.flatMap((part) => {
    const { layout, head, body } = linesOf(table, part);
    const fitted = '\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%';
    return [fitted, `\\begin{tabular}{${layout}}`, ...head, ...body, '\\end{tabular}}\\par\\medskip'];
  });
  // A document without graphicx still compiles, with the table at its full size.
  const start = [
    '\\begin{table}[htbp]',
    '\\centering',
    `${caption}\\smallskip`,
    `${STYLE}\\providecommand{\\resizebox}[3]{#3}`,
  ];
  return [...start, ...parts, under, '\\end{table}'];
}

/** Tables to `\input` into a paper. */
export function toLatex(title: string, sections: Section[], say = english): string {
  const labelOf = distinctSlugs();
  const blocks = sections.map(({ key, heading, caption, table }) => {
    const name = escapeLatex(heading === null ? title : title + say(': ', '：') + heading);
    if (!table) return `${name}${say('. ', '。')}${escapeLatex(caption)}`;
    const start = `\\caption{${name}}\\label{tab:${slugOf(title)}:${labelOf(...key)}}`;
    return formatTable(table, start, escapeLatex(caption)).join('\n');
  });
  const needs =
    '% Needs \\usepackage{array,booktabs,graphicx,longtable}. For Chinese, add \\usepackage{ctex} and run XeLaTeX.';
  return `${[needs, ...blocks].join('\n\n')}\n`;
}
