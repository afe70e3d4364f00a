import { CsvError, parse } from 'csv-parse/sync';
import { UserError } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import { linesOf } from '../text-file.js';
import { type Sheet, type SheetRow, usualWidth } from './sheet.js';

/** In order of preference, when several fit equally well. */
const SEPARATORS = ['\t', ',', ';', '|'];
const SAMPLE_LINES = 200;

function splitLines(lines: string[], separator: string): SheetRow[] {
  return lines.map((source, index) => ({ line: index + 1, cells: source.split(separator).map((cell) => cell.trim()) }));
}

interface Reading {
  rows: SheetRow[];
  /** Where the row starts at which the quoting broke down. */
  brokenLine?: number;
  /** Where the first row starts that spans several lines. */
  wrappedLine?: number;
}

function readQuoted(text: string, separator: string, allowStrayQuotes: boolean): Reading {
  const reading: Reading = { rows: [] };
  let line = 1;
  try {
    parse(text, {
      delimiter: separator,
      record_delimiter: '\n',
      relax_column_count: true,
      relax_quotes: allowStrayQuotes,
      ltrim: separator !== '\t',
      on_record: (cells: string[]): null => {
        reading.rows.push({ line, cells: cells.map((cell) => cell.trim()) });
        const span = cells.join('').split('\n').length;
        if (span > 1) reading.wrappedLine ??= line;
        line += span;
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    reading.brokenLine = line;
  }
  return reading;
}

function readCsv(text: string, separator: string, path: string): SheetRow[] {
  const strict = readQuoted(text, separator, false);
  if (strict.brokenLine === undefined) return strict.rows;
  // A stray quote is harmless within one line. Across lines it may have swallowed other rows.
  const lenient = readQuoted(text, separator, true);
  if (lenient.brokenLine === undefined && lenient.wrappedLine === undefined) return lenient.rows;
  throw new UserError(
    `${path}:${lenient.wrappedLine === undefined ? lenient.brokenLine : strict.brokenLine}: a quotation mark is not ` +
      'paired; put the whole cell in quotation marks and double those inside it',
  );
}

/** Spreadsheets quote the cells of a TSV and most scripts do not, so quotes are syntax only where they behave so. */
function readTsv(text: string, path: string, reporter: Reporter): SheetRow[] {
  const bare = splitLines(linesOf(text), '\t');
  if (!text.includes('"')) return bare;
  const quoted = readQuoted(text, '\t', false);
  if (quoted.brokenLine !== undefined) return bare;
  const { width, share } = usualWidth(bare);
  if (quoted.wrappedLine !== undefined && width > 1 && share === 1) {
    reporter.warn(
      `${path}:${quoted.wrappedLine}: a quotation mark closes on a later line, yet each line is a whole row and is ` +
        'read as one; if a cell does span lines, save the file as CSV',
    );
    return bare;
  }
  const hasCell = (row: SheetRow, pattern: RegExp): boolean => row.cells.some((cell) => pattern.test(cell ?? ''));
  const needsQuotes =
    quoted.wrappedLine !== undefined ||
    quoted.rows.some((row) => hasCell(row, /["\t]/)) ||
    bare.some((row) => hasCell(row, /^".*,/));
  const isAllQuoted = bare.filter((row) => row.cells.length > 1).every((row) => hasCell(row, /^"/));
  return needsQuotes || isAllQuoted ? quoted.rows : bare;
}

/** The separator that reveals a header or, failing that, cuts the first lines most evenly. */
function chooseSeparator(text: string, fallback: string, isHeader: (row: SheetRow) => boolean): string {
  const lines = text.trimStart().split('\n', SAMPLE_LINES);
  const scores = SEPARATORS.map((separator) => {
    const rows = separator === '\t' ? splitLines(lines, '\t') : readQuoted(lines.join('\n'), separator, true).rows;
    if (rows.some((row) => row.cells.length > 1 && isHeader(row))) return 2 + usualWidth(rows).share;
    const { width, share } = usualWidth(rows);
    return width > 1 ? share : 0;
  });
  const best = Math.max(...scores);
  // Texts often hold commas but hardly ever tabs, so a few broken rows do not count against the tab.
  if (best < 2 && scores[0] > 0) return '\t';
  // Nor do commas in a lone column of texts make a .tsv file into a table.
  if (best === 0 || (best < 1 && fallback === '\t')) return fallback;
  return SEPARATORS[scores.indexOf(best)];
}

/** CSV and TSV. The content decides the separator; `fallback` is the one that the file's name suggests. */
export function parseDelimited(
  text: string,
  path: string,
  hints: { fallback: string; isHeader: (row: SheetRow) => boolean },
  reporter: Reporter,
): Sheet {
  const separator = chooseSeparator(text, hints.fallback, hints.isHeader);
  return { rows: separator === '\t' ? readTsv(text, path, reporter) : readCsv(text, separator, path) };
}
