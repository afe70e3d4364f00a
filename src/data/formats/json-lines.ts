import { errorMessage, UserError } from '../../support/errors.js';
import { linesOf } from '../text-file.js';
import { MAX_COLUMNS, type Sheet, type SheetRow } from './sheet.js';

function parseObject(source: string, where: string): object {
  let value: unknown;
  try {
    value = JSON.parse(source);
  } catch (cause) {
    throw new UserError(`${where}: not JSON (${errorMessage(cause)}); put one whole object on each line`, { cause });
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw new UserError(`${where}: not an object; write each line like {"text": "…", "label": "…"}`);
  }
  return value;
}

/** One object a line. Its keys are the columns; a missing key or a null is an empty cell. */
export function parseJsonLines(text: string, path: string): Sheet {
  const columns = new Map<string, number>();
  const rows = linesOf(text).map((source, index): SheetRow => {
    const line = index + 1;
    const cells: SheetRow['cells'] = [];
    if (source.trim() === '') return { line, cells };
    for (const [key, value] of Object.entries(parseObject(source, `${path}:${line}`))) {
      const column = columns.get(key) ?? columns.size;
      if (column >= MAX_COLUMNS) {
        throw new UserError(`${path}:${line}: over ${MAX_COLUMNS} different keys; keep only the text and the label`);
      }
      columns.set(key, column);
      cells[column] = value !== null && typeof value === 'object' ? null : String(value ?? '').trim();
    }
    return { line, cells };
  });
  return { names: [...columns.keys()], rows };
}
