import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { errorMessage, UserError } from '../../support/errors.js';
import { isNameOf } from '../column-names.js';
import { checkHeap } from '../heap.js';
import { isPairName } from '../pair-columns.js';
import { countLineEnds, linesOf, type TextFile } from '../text-file.js';
import { entriesOf, recordsOf } from './json-layouts.js';
import { Keys, LONG_NUMBER, type Members, type RecordOptions, toValue } from './records.js';
import { inBatches, type Sheet, type SheetRow, toRow, type Value } from './sheet.js';

const MAX_JSON_MB = 64;
/** The heap that a document's tree and rows take, for each of its bytes and each of its commas. */
const HEAP_BYTES = { byte: 4, comma: 1100 };

/** Python writes a missing value as `NaN`, which JSON does not have. */
function withoutNaN(text: string): string {
  if (!text.includes('NaN')) return text;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\bNaN\b/g, (found) => (found === 'NaN' ? 'null' : found));
}

function nodeValue(node: Node, text: string): Value {
  if (node.type === 'string') return node.value;
  const source = text.slice(node.offset, node.offset + node.length);
  return toValue(JSON.parse(source), source);
}

function membersOf(object: Node, text: string): Members {
  return entriesOf(object).map(([key, node]) => [key, nodeValue(node, text)]);
}

const isObject = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A line holds one object, or a list of them. */
function objectsOfLine(source: string, path: string, line: number): Members[] {
  try {
    const objects = [JSON.parse(source)].flat();
    if (objects.every(isObject)) {
      const tree = LONG_NUMBER.test(source) && parseTree(source);
      if (tree) return (tree.type === 'array' ? (tree.children ?? []) : [tree]).map((node) => membersOf(node, source));
      return objects.map((object) => Object.entries(object).map(([key, member]) => [key, toValue(member)]));
    }
  } catch (cause) {
    const problem = `not JSON (${errorMessage(cause)}); put one whole object on each line`;
    throw new UserError(`${path}:${line}: ${problem}`, { cause });
  }
  throw new UserError(`${path}:${line}: not an object; write each line like {"text": "…", "label": "…"}`);
}

/** The objects' keys are the columns. */
export function openJsonLines(file: TextFile, options: RecordOptions): Sheet {
  const { path } = file;
  const keys = new Keys(path, options);
  const read = (source: string, line: number): SheetRow[] =>
    (source.trim() === '' ? [[]] : objectsOfLine(withoutNaN(source), path, line)).map((members, at, { length }) =>
      length > 1 ? { ...keys.toRow(line, members), record: at + 1 } : keys.toRow(line, members),
    );
  async function* batches(): AsyncGenerator<SheetRow[]> {
    for await (const { text, line } of file.blocks())
      yield linesOf(text).flatMap((source, at) => read(source, line + at));
  }
  return { path, names: keys.names, batches };
}

function parseDocument(text: string, path: string): Node {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { disallowComments: true });
  if (root && errors.length === 0) return root;
  const { error, offset } = errors[0];
  const problem = printParseErrorCode(error).replace(/(?<=.)[A-Z]/g, ' $&');
  throw new UserError(
    `${path}:${1 + countLineEnds(text.slice(0, offset))}: not JSON (${problem.toLowerCase()}); mend it here or just above`,
  );
}

function toSheet(text: string, path: string, options: RecordOptions): Sheet {
  const keys = new Keys(path, options);
  const records = recordsOf(
    parseDocument(text, path),
    path,
    (key) => isNameOf('text', key, options) || isPairName(key, options),
  );
  const isByPlace = records[0]?.cells.length > 0 && !Array.isArray(records[0].cells[0]);
  let [line, offset] = [1, 0];
  const rows = records.map(({ node, cells }, index): SheetRow => {
    line += countLineEnds(text.slice(offset, node.offset));
    offset = Math.max(offset, node.offset);
    const values: Value[] = [];
    const members: Members = [];
    for (const cell of cells) {
      if (Array.isArray(cell)) members.push([cell[0], nodeValue(cell[1], text)]);
      else values.push(nodeValue(cell, text));
    }
    if ((isByPlace ? members : values).length > 0) {
      throw new UserError(`${path}:${line}: record ${index + 1} is not of the first one's kind; write all alike`);
    }
    return { ...(isByPlace ? toRow(line, values) : keys.toRow(line, members)), record: index + 1 };
  });
  return { path, names: isByPlace ? undefined : keys.names, batches: () => inBatches(rows) };
}

/** One JSON document, which is read whole. */
export async function openJson(file: TextFile, options: RecordOptions): Promise<Sheet> {
  if (file.bytes.size > MAX_JSON_MB * 2 ** 20) {
    throw new UserError(`${file.path}: JSON can have ${MAX_JSON_MB} MB; write one object a line, to a .jsonl file`);
  }
  const { head, bytes } = file;
  const commas = (head.split(',').length * bytes.size) / Math.max(bytes.head.length, 1);
  checkHeap(file.path, HEAP_BYTES.byte * bytes.size + HEAP_BYTES.comma * commas);
  const text = await file.text();
  try {
    return toSheet(withoutNaN(text), file.path, options);
  } catch (cause) {
    if (!(cause instanceof RangeError)) throw cause;
    throw new UserError(`${file.path}: nested too deeply; write one list of rows`, { cause });
  }
}
