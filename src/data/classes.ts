// `data.classes`: the classes of a model, apart from any labelled rows.
import { existsSync } from 'node:fs';
import { UserError } from '../support/errors.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';
import { foldName, isCompoundName, isNameOf } from './column-names.js';
import { isBlank, placeOf, type SheetRow } from './formats/sheet.js';
import { openSheet } from './open-sheet.js';
import { located } from './root.js';
import type { DataSettings } from './settings.js';

export interface ClassEntry {
  label: string;
  description: string;
}

const MOST_CLASSES = 10_000;
/** A title may stand above the header. */
const HEADER_SEARCH_ROWS = 5;
const HEADING = /^(name|code|id|description|meaning|.{0,4}(名称|编号|编码|代码|说明|描述|含义|定义))$/u;
const ROW_NUMBER = /^(序号|no\.?|index|)$/;
/** What people type between a class and its description on a plain line. */
const LINE_PARTS = /^(.*?)\s*(?:(?:[\t,，：]|: | - )\s*(.*))?$/su;
const LIST_SEPARATORS = /\s*[,，、;；]\s*/u;

/** Takes the `2.` or `2、` off the second line of a numbered list, and so on. */
const unnumbered = (line: string, place: number): string =>
  line.replace(new RegExp(`^${place}([.．](?!\\d)|[、)）])\\s*`), '');

/** One class is never meant, so a lone entry is a list on one line. */
const ofOneLine = (line: string): ClassEntry[] =>
  line.split(LIST_SEPARATORS).flatMap((label) => (label ? [{ label, description: '' }] : []));

const isHeading = (cell: string | null): boolean =>
  isNameOf('label', cell, {}) || isCompoundName('label', cell) || HEADING.test(foldName(cell));

async function filledRows(path: string, reporter: Reporter): Promise<SheetRow[]> {
  const sheet = await openSheet(path, {}, 'texts', { ...silentReporter, info: (message) => reporter.info(message) });
  const filled: SheetRow[] = [];
  for await (const rows of sheet.batches()) {
    for (const row of rows.filter((one) => !isBlank(one))) {
      const parts = sheet.fixed && LINE_PARTS.exec(unnumbered(row.cells[sheet.fixed.text] ?? '', filled.length + 1));
      filled.push(parts ? { ...row, cells: parts.slice(1) } : row);
    }
    if (filled.length > MOST_CLASSES) {
      throw new UserError(
        `data.classes: ${path} has over ${formatCount(MOST_CLASSES)} rows. Give it one row for each class.`,
      );
    }
  }
  return sheet.names
    ? [{ line: 0, cells: sheet.names.map((_, at) => (at ? 'description' : 'label')) }, ...filled]
    : filled;
}

/** The first column has the classes, unless it numbers the rows, and any others describe them. */
async function readClassFile(path: string, reporter: Reporter): Promise<ClassEntry[]> {
  if (!existsSync(path)) {
    throw new UserError(
      `data.classes: there is no file ${path}. For a list of names, write --set "data.classes=[体育, 财经]".`,
    );
  }
  const rows = await filledRows(path, reporter);
  if (rows.length === 1) return ofOneLine(rows[0].cells.filter(Boolean).join());
  const header = rows.slice(0, HEADER_SEARCH_ROWS).findLastIndex(({ cells }, at) => {
    const isWide = cells.filter(Boolean).length > 1;
    return (
      (at === 0 || isWide) &&
      cells.some(isHeading) &&
      cells.every((cell) => isHeading(cell) || ROW_NUMBER.test(foldName(cell)))
    );
  });
  const first = Math.max(rows[header]?.cells.findIndex(isHeading) ?? 0, 0);
  const entries = rows.slice(header + 1).map((row) => {
    const [label, ...others] = row.cells.slice(first);
    if (!label)
      throw new UserError(
        `${placeOf(path, row)}: a description with no class before it; fill that in, or delete the row`,
      );
    return { label, description: others.filter(Boolean).join('，') };
  });
  const described = entries.filter(({ description }) => description !== '').length;
  reporter.info(`${path}: ${described} of ${entries.length} classes have a description`);
  return entries;
}

export async function readClasses({ classes = [] }: DataSettings, reporter: Reporter): Promise<ClassEntry[]> {
  if (typeof classes === 'string') return readClassFile(located(classes), reporter);
  if (classes.length === 1) return ofOneLine(String(classes[0]));
  return classes.map((label) => ({ label: String(label), description: '' }));
}
