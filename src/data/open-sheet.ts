import { extname } from 'node:path';
import { UserError } from '../support/errors.js';
import type { Reporter } from '../support/reporter.js';
import type { ColumnOptions, ReadingRule } from './column-names.js';
import { openClassFiles } from './formats/class-files.js';
import { openDelimited } from './formats/delimited.js';
import { isFolder, openFolder } from './formats/folder.js';
import { isFastText, openFastText, openPlainLines } from './formats/lines.js';
import { hasHeader, rareSeparator } from './formats/separator.js';
import type { Sheet, SheetRow } from './formats/sheet.js';
import { openTabs, type Tab } from './formats/tabs.js';
import { findHeader, holdsName } from './header.js';
import type { Contents } from './in-memory.js';
import type { ColumnListener } from './remembered-columns.js';
import type { DataSettings } from './settings.js';
import { isSuggestionHeader } from './suggestion-sheet.js';
import {
  type ByteFile,
  fileOf,
  MAX_FILE_MB,
  openFile,
  openText,
  readBytes,
  specimenOf,
  tooLarge,
} from './text-file.js';

export type TableOptions = Pick<
  DataSettings,
  'labelSeparator' | 'levelSeparator' | 'exactLabels' | 'separator' | 'encoding' | 'sheet'
> &
  ColumnOptions &
  ReadingRule &
  ColumnListener & {
    /** For a caller that gives the labels the spellings of a model, which may tell `IT` from `it`. */
    keepsSpellings?: boolean;
    contents?: Contents;
    /** For a file that is to be split. */
    splitBy?: Pick<DataSettings, 'group' | 'time'>;
    /** For `data check`, which looks for a column that should have decided the split. */
    keepsIdentifiers?: boolean;
    /** The classes of the earlier run whose rows this file's will join. */
    earlierLabels?: string[];
  };

/** Labelled rows and those of other tables are held in memory. Texts to predict are streamed, and need no labels. */
type Purpose = 'labelled' | 'rows' | 'texts';

const UNREAD_FORMATS = '.xlsb .ods .numbers .arrow .feather .doc .docx .pdf .zip .gz .rar .7z'.split(' ');
const PLAIN_ENDINGS = ['', '.txt', '.text', '.utf8', '.seg'];
const SAVE_AS = 'save the rows as .xlsx, CSV or JSON Lines';

function startsWith({ head }: ByteFile, hex: string): boolean {
  return head.toString('hex', 0, hex.length / 2) === hex;
}

/** The sheets of the file, if it is a workbook. */
async function tabsOf(file: ByteFile, extension: string, { encoding }: TableOptions): Promise<Tab[] | undefined> {
  const { path } = file;
  const whole = async (): Promise<Buffer> => file.whole ?? readBytes(path);
  if (startsWith(file, '504b0304')) return (await import('./formats/workbook.js')).openXlsx(path, await whole());
  // Old workbooks and encrypted new ones share this container.
  if (startsWith(file, 'd0cf11e0')) return (await import('./formats/xls.js')).openXls(file, whole);
  if (!/^\.xls[xm]?$/.test(extension)) return undefined;
  // Web applications often export a web page, XML or a TSV under the name .xls.
  if (file.head.toString('utf8', 0, 100).trimStart().startsWith('<')) {
    const markup = async (): Promise<string> => (await openText(file, encoding)).text();
    return (await import('./formats/xls.js')).openXls(file, markup);
  }
  if (extension === '.xls') return undefined;
  throw new UserError(`${path}: not a workbook, despite its name; if it is text, end its name with .csv`);
}

/** A .txt file is a table only with a sign of which column to take, as in a spreadsheet's text export. */
function isPlainLines(head: string, options: TableOptions, isHeader: (row: SheetRow) => boolean): boolean {
  if (options.separator !== undefined) return false;
  const cells = head
    .trimStart()
    .split('\n', 1)[0]
    .split(rareSeparator(head) ?? '\t');
  const wantsColumns = options.text !== undefined || options.pairing === 'needed';
  if (cells.length > 1 && (wantsColumns || holdsName('text', { line: 1, cells }, options))) return false;
  return !hasHeader(head, isHeader);
}

function jsonKind(head: string, extension: string): 'document' | 'lines' | undefined {
  if (/^\s*\[\s*\{\s*"/.test(head)) return /^\s*\[.*\][ \t]*\n\s*\[/.test(head) ? 'lines' : 'document';
  if (extension === '.json') return /^\s*(\{.*\}[ \t]*\n\s*\S|$)/.test(head) ? 'lines' : 'document';
  return ['.jsonl', '.ndjson'].includes(extension) || /^\s*\{\s*"/.test(head) ? 'lines' : undefined;
}

/** Tells a file's format by its content and its name, and opens it. */
export async function openSheet(
  path: string,
  options: TableOptions,
  purpose: Purpose,
  reporter: Reporter,
): Promise<Sheet> {
  const needsLabels = purpose === 'labelled';
  const whole = options.contents?.get(path);
  if (!whole && (await isFolder(path))) {
    const { encoding, text, pair, pairing } = options;
    const openTexts = (file: string): Promise<Sheet> =>
      openSheet(file, { encoding, text, pair, pairing: pairing && 'allowed' }, 'texts', reporter);
    const byFile =
      needsLabels && !options.byFirstRule ? await openClassFiles(path, options, openTexts, reporter) : undefined;
    return byFile ?? openFolder(path, { ...options, needsLabels }, reporter);
  }
  const extension = extname(path).toLowerCase();
  if (UNREAD_FORMATS.includes(extension)) throw new UserError(`${path}: ${extension} files cannot be read; ${SAVE_AS}`);
  const bytes = whole ? fileOf(path, Buffer.from(whole)) : await openFile(path);
  if (/^\.ya?ml$/.test(extension)) {
    throw new UserError(
      `${path}: YAML, such as Rasa's lists of examples for each intent, is not read as rows; ${SAVE_AS}, with a text ` +
        'and a label in each. A file of settings goes after --config',
    );
  }
  if (purpose !== 'texts' && bytes.size > MAX_FILE_MB * 2 ** 20) throw tooLarge(path);
  const namesText = (row: SheetRow): boolean => holdsName('text', row, options);
  const isHeader = (row: SheetRow): boolean =>
    (namesText(row) && holdsName('label', row, options)) || isSuggestionHeader(row.cells);

  const tabs = await tabsOf(bytes, extension, options);
  if (tabs) {
    const hints = {
      sheet: options.sheet,
      byFirstRule: options.byFirstRule,
      isHeader: purpose === 'texts' ? namesText : isHeader,
      findHeader: (rows: SheetRow[]) => findHeader(rows, options),
    };
    return openTabs(path, tabs, hints, reporter);
  }
  if (bytes.head.toString('latin1', 0, 5) === 'PAR1\x15' || extension === '.parquet') {
    return (await import('./formats/parquet.js')).openParquet(bytes, { ...options, needsLabels });
  }

  const file = await openText(bytes, options.encoding);
  const { head, encoding } = file;
  if (!/^utf-?8$/i.test(encoding)) {
    reporter.info(`${path}: read as ${encoding}; if ${specimenOf(head)} is garbled, set data.encoding`);
  }
  if (isFastText(head)) return openFastText(file);
  const json = jsonKind(head, extension);
  if (json) {
    const { openJson, openJsonLines } = await import('./formats/json.js');
    return (json === 'lines' ? openJsonLines : openJson)(file, { ...options, needsLabels });
  }
  if (purpose === 'texts' && PLAIN_ENDINGS.includes(extension) && isPlainLines(head, options, isHeader)) {
    const separator = /\S\t+\S/.test(head) ? 'tabs' : JSON.stringify(rareSeparator(head));
    if (separator)
      reporter.warn(`${path}: some lines hold ${separator}; if they part columns, set data.text to the texts' column`);
    return openPlainLines(file);
  }
  const fallback = extension === '.tsv' ? '\t' : ',';
  const { separator, byFirstRule } = options;
  return openDelimited(file, { separator, byFirstRule, fallback, isHeader, needsLabels }, reporter);
}
