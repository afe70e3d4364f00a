// A folder with a file for each class, and a text on each line or row of it.
import { basename, extname, join } from 'node:path';
import { UserError } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import { checkWidth, textOf } from '../cells.js';
import { type ColumnOptions, isCompoundName, isNameOf, isRowNumberName } from '../column-names.js';
import { chooseTextColumns, settingFor, textColumnsIn } from '../columns.js';
import { joinCutText, mayHoldSeparator, withWholeRows } from '../cut-texts.js';
import type { Table } from '../header.js';
import { namesPair } from '../pair-columns.js';
import { partsOf } from '../pairs.js';
import { partsAmong, withoutPart } from '../parts.js';
import type { DataSettings } from '../settings.js';
import { list, TABLE_NAME } from './folder.js';
import { findLabelCut } from './separator.js';
import { isBlank, MAX_COLUMNS, placeOf, type Sheet, type SheetRow, topRows, toRow } from './sheet.js';

const NOTES = /^(readme|licen[sc]e|说明)(\.|$)|\.(md|py|sh)$/i;
/** A class's only file is unlikely to be one text if it has this many lines. */
const LIST_LINES = 5;
/** More files than this that are named by a number are articles, and not classes. */
const NUMBERED_CLASSES = 20;

type OpenTexts = (file: string) => Promise<Sheet>;

const stemOf = (name: string): string => basename(name, extname(name));

function refuseParts(path: string, entries: string[], names: string[]): void {
  const parts = [...partsAmong(names)];
  if (parts.length === 0) return;
  const settings = parts.map(([part, at]) => `--set "data.${part}=${join(path, entries[at])}"`);
  const cure = parts[0][0] === 'train' ? `in place of the folder, give ${settings.join(' ')}` : 'name one of them';
  const listed = parts.map(([, at]) => entries[at]).join(', ');
  throw new UserError(
    `${path}: holds parts of a split (${listed}), which are not classes; ${cure}. If they are, set data.exactLabels to true`,
  );
}

const lineOf = ({ cells }: SheetRow): string => cells.filter(Boolean).join('\t');

function isTable(texts: string[]): boolean {
  const tabbed = texts.filter((text) => text.includes('\t')).length;
  return (
    tabbed > texts.length / 2 || (texts.length >= LIST_LINES && findLabelCut(texts, [',', ';', '|', ' ']) !== undefined)
  );
}

/** Gives the row's text, or its two. */
type TextReader = (row: SheetRow) => string[];

function onlyText(sheet: Sheet, row: SheetRow): string[] {
  const [text, ...others] = row.cells.filter(Boolean);
  if (text && others.length === 0) return [text];
  throw new UserError(
    `${placeOf(sheet.path, row)}: not one text, as each row of a class's file must be; keep one cell in it`,
  );
}

/** Reads the texts of a class's file that has several columns, unless one of the others may hold labels of its own. */
function columnReader(
  sheet: Sheet,
  header: SheetRow | undefined,
  rows: SheetRow[],
  options: ColumnOptions,
): TextReader {
  const { path, separator } = sheet;
  const names = sheet.names ?? header?.cells.map((cell) => cell ?? '');
  const width = names?.length ?? rows[0].cells.length;
  const maxWidth = sheet.isGrid || sheet.names ? MAX_COLUMNS : width;
  const table: Table = { path, names, width, minWidth: 0, maxWidth, separator, rows };
  const refusal = `${path}: a table, but a class's file has only texts; name this file itself, or move it out`;
  const hasLabels = names?.some((name) => isNameOf('label', name, options) || isCompoundName('label', name));
  // Lines that were not cut into cells have no column to choose.
  if (hasLabels || sheet.fixed || width === 1) throw new UserError(refusal);
  const chosen = chooseTextColumns(withWholeRows(table), options);
  const columns = textColumnsIn(chosen);
  if (options.text === undefined && !names?.every((name, at) => columns.includes(at) || isRowNumberName(name))) {
    throw new UserError(
      `${refusal}. If its name is its rows' class, add --set "data.text=${settingFor(table, columns[0])}"`,
    );
  }
  const [lastUsed, mayBeCut] = [Math.max(...columns), mayHoldSeparator(table, columns, [])];
  return (row) => {
    const whole = (mayBeCut && joinCutText(table, row, lastUsed)) || row;
    checkWidth(table, whole, lastUsed);
    return partsOf(textOf(table, whole, chosen));
  };
}

interface ClassFile {
  sheet: Sheet;
  header?: SheetRow;
  read: TextReader;
  /** How many texts a row has. Absent if there are no rows. */
  texts?: number;
}

async function* rowsOf({ sheet, header, read }: ClassFile, label: string): AsyncGenerator<SheetRow[]> {
  for await (const rows of sheet.batches()) {
    yield rows
      .filter((row) => !isBlank(row) && row.line !== header?.line)
      .map((row) => ({ ...toRow(row.line, [label, ...read(row)]), file: sheet.path }));
  }
}

/** Undefined if the folder has a folder for each class, with a file for each text. */
export async function openClassFiles(
  path: string,
  options: ColumnOptions & Pick<DataSettings, 'exactLabels'>,
  open: OpenTexts,
  reporter: Reporter,
): Promise<Sheet | undefined> {
  const { files: all, folders } = await list(path);
  const isNested = folders.length > 0;
  let files = all.filter((name) => !NOTES.test(name));
  if (!options.exactLabels) refuseParts(path, isNested ? folders : files, isNested ? folders : files.map(stemOf));
  if (isNested) {
    const inner = await Promise.all(folders.map((folder) => list(join(path, folder))));
    if (inner.some((one) => one.files.length !== 1 || one.folders.length > 0)) return undefined;
    files = folders.map((folder, at) => join(folder, inner[at].files[0]));
  }
  const labels = isNested ? folders : withoutPart(files.map(stemOf));
  const noClasses = (): UserError =>
    new UserError(`${path}: this is a folder with no folder or file for each class in it; name a file in it`);
  const isNumbered = labels.length > NUMBERED_CLASSES && labels.every((label) => /\d$/.test(label));
  if (!isNested && (files.length < 2 || isNumbered)) throw noClasses();

  const opened: { sheet: Sheet; top: SheetRow[] }[] = [];
  for (const name of files) {
    const sheet = await open(join(path, name));
    opened.push({ sheet, top: await topRows(sheet.batches()) });
  }
  // A row that starts every class's file is a text of none.
  const firstLines = opened.flatMap(({ top }) => top.slice(0, 1).map(lineOf));
  const startAlike = firstLines.length > 1 && new Set(firstLines).size === 1;
  let lists = 0;
  const classFiles = opened.map(({ sheet, top }): ClassFile => {
    const cells = top[0]?.cells ?? [];
    const namesText = cells.some((cell) => isNameOf('text', cell, options)) || namesPair(cells, options);
    const header = (!sheet.names || sheet.fixed) && (startAlike || namesText) ? top[0] : undefined;
    const isInTable = TABLE_NAME.test(sheet.path);
    if (top.length === 0) reporter.warn(`${sheet.path}: holds no text, so it is not a class`);
    if (top.length >= (isNested && !isInTable ? LIST_LINES : 2)) lists++;
    const body = top.slice(header ? 1 : 0);
    const hasColumns = body.length > 0 && (!isNested || isInTable) && isTable(top.map(lineOf));
    if (!hasColumns) return { sheet, header, read: (row) => onlyText(sheet, row), texts: body[0] && 1 };
    const read = columnReader(sheet, header, body, options);
    return { sheet, header, read, texts: read(body[0]).length };
  });
  if (lists < files.length / 2) {
    if (isNested) return undefined;
    throw noClasses();
  }
  const [ofSingles, ofPairs] = [1, 2].map((count) => classFiles.find(({ texts }) => texts === count));
  if (ofSingles && ofPairs) {
    throw new UserError(
      `${ofSingles.sheet.path}: has one text in a row, but ${ofPairs.sheet.path} has pairs; give them the same columns`,
    );
  }
  const unread = isNested ? all : all.filter((name) => NOTES.test(name));
  if (unread.length > 0)
    reporter.warn(`${path}: files of no class are not read: ${unread.length}, such as ${unread[0]}`);
  return {
    path,
    names: ['label', 'text', ...(ofPairs ? ['text_pair'] : [])],
    fixed: {
      text: 1,
      pair: ofPairs && 2,
      label: 0,
      description: `a file for each class and one ${ofPairs ? 'pair of texts' : 'text'} a line`,
    },
    async *batches(): AsyncGenerator<SheetRow[]> {
      for (const [at, file] of classFiles.entries()) yield* rowsOf(file, labels[at]);
    },
  };
}
