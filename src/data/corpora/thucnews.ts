import { basename, dirname, join, sep } from 'node:path';
import { UserError } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import { countBy } from '../formats/sheet.js';
import { mergeDuplicates, splitRows } from '../split.js';
import type { Row } from '../table.js';
import { linesOf, readBytes } from '../text-file.js';
import { collapseSpaces, type Imported, readArticles } from './originals.js';

const PARTS = ['train', 'dev', 'test'] as const;
type Part = (typeof PARTS)[number];
type Parts = Partial<Record<Part, Row[]>>;

const CNEWS_NAMES: Record<Part, string> = { train: 'cnews.train.txt', dev: 'cnews.val.txt', test: 'cnews.test.txt' };

async function readLines(path: string): Promise<string[]> {
  const bytes = await readBytes(path);
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new UserError(`${path}: not UTF-8 text; use the file as it was published`, { cause });
  }
  return linesOf(text).map((line) => line.replace(/\r$/, ''));
}

async function readLineRows(path: string, form: string, parse: (line: string) => Row | undefined): Promise<Row[]> {
  return (await readLines(path)).flatMap((line, index) => {
    if (line.trim() === '') return [];
    const row = parse(line);
    if (!row) throw new UserError(`${path}:${index + 1}: expected ${form}; mend or delete the line`);
    return [{ text: row.text.replace(/[\t\r]/g, ' ').trim(), label: row.label.trim() }];
  });
}

function readIndexed(path: string, classes: string[]): Promise<Row[]> {
  return readLineRows(path, `a title, a tab and a class from 0 to ${classes.length - 1}`, (line) => {
    const match = /\t(\d+)\s*$/.exec(line);
    const label = match && classes[Number(match[1])];
    return match && label ? { text: line.slice(0, match.index), label } : undefined;
  });
}

function readCnews(path: string): Promise<Row[]> {
  return readLineRows(path, 'a class, a tab and an article', (line) => {
    const tab = line.indexOf('\t');
    return tab > 0 ? { label: line.slice(0, tab), text: line.slice(tab + 1) } : undefined;
  });
}

/** Takes out one copy for each row of `removed`; a title that the source repeats keeps its other copies. */
function subtract(rows: Row[], removed: Row[]): Row[] {
  const keyOf = (row: Row): string => `${row.label}\t${row.text}`;
  const owed = countBy(removed, keyOf);
  return rows.filter((row) => {
    const count = owed.get(keyOf(row)) ?? 0;
    if (count > 0) owed.set(keyOf(row), count - 1);
    return count === 0;
  });
}

function onlyFile(paths: string[], name: string): string | undefined {
  const found = paths.filter((path) => basename(path) === name);
  if (found.length > 1) throw new UserError(`found both ${found[0]} and ${found[1]}; name the folder of one of them`);
  return found[0];
}

/** `title⇥index` files with a class.txt beside them. */
async function indexedParts(paths: string[]): Promise<Parts> {
  const isLarger = (path: string): boolean => dirname(path).endsWith(`${sep}saved_dict${sep}data`);
  const usual = paths.filter((path) => !isLarger(path));
  const parts: Parts = {};
  let classes: string[] = [];
  for (const part of PARTS) {
    const path = onlyFile(usual, `${part}.txt`);
    if (!path) continue;
    classes = (await readLines(join(dirname(path), 'class.txt'))).map((line) => line.trim()).filter(Boolean);
    parts[part] = await readIndexed(path, classes);
  }
  // An early commit has dev and test files of 40,000 rows. Each holds the usual 10,000; the rest make the 60,000.
  const [dev, test] = ['dev.txt', 'test.txt'].map((name) => onlyFile(paths.filter(isLarger), name));
  if (!parts.train && parts.dev && parts.test && dev && test) {
    parts.train = [
      ...subtract(await readIndexed(dev, classes), parts.dev),
      ...subtract(await readIndexed(test, classes), parts.test),
    ];
  }
  return parts;
}

async function cnewsParts(paths: string[]): Promise<Parts> {
  const parts: Parts = {};
  for (const part of PARTS) {
    const path = onlyFile(paths, CNEWS_NAMES[part]);
    if (path) parts[part] = await readCnews(path);
  }
  return parts;
}

function toFiles(parts: Parts): Imported['files'] {
  return Object.fromEntries(Object.entries(parts).map(([part, rows]) => [`${part}.tsv`, rows]));
}

/** The official release: a folder for each class, of numbered articles that open with the title. It has no splits. */
async function importArticles(paths: string[], reporter: Reporter): Promise<Imported> {
  const articles = paths
    .filter((path) => /^\d+\.txt$/.test(basename(path)))
    .map((path) => ({ path, label: basename(dirname(path)) }));
  const titleOf = (article: string): string => collapseSpaces(article.trimStart().split(/[\r\n]/, 1)[0]);
  const { rows } = mergeDuplicates(await readArticles(articles, titleOf, reporter));
  return { files: toFiles(splitRows(rows, 0, { dev: 0.1, test: 0.1 })), skipped: articles.length - rows.length };
}

export async function importThucnews(paths: string[], reporter: Reporter): Promise<Imported> {
  const indexed = toFiles(await indexedParts(paths));
  if (Object.keys(indexed).length > 0) {
    const cnews = paths.find((path) => Object.values(CNEWS_NAMES).includes(basename(path)));
    if (cnews) reporter.warn(`${cnews}: not read, since the title files beside it have other classes`);
    return { files: indexed, skipped: 0 };
  }
  const cnews = toFiles(await cnewsParts(paths));
  return Object.keys(cnews).length > 0 ? { files: cnews, skipped: 0 } : importArticles(paths, reporter);
}
