/** What a spreadsheet would run as a formula. A signed number it would not. */
const FORMULA = /^(?![-+]\d[\d,]*(\.\d+)?([eE][-+]?\d+)?%?$)[=+\-@\t\r＝＋－＠]/;

/** For a cell of a CSV or TSV file, which has no other way to say that it is text. */
export const escapeFormula = (cell: string): string => cell.replace(FORMULA, "'$&");

export const unescapeFormula = (cell: string): string =>
  cell.startsWith("'") && FORMULA.test(cell.slice(1)) ? cell.slice(1).trim() : cell;
