// Rows whose values have names and may be nested, as in JSON and Parquet.
import { UserError } from '../../support/errors.js';
import { type ColumnOptions, isNameOf, isNestedName, namesGiven, type ReadingRule } from '../column-names.js';
import { isPairName } from '../pair-columns.js';
import { MAX_COLUMNS, type SheetRow, type TypedValue, toRow, type Value } from './sheet.js';

/** Parsing rounds a number of this length, such as the id of a post. */
export const LONG_NUMBER = /\d{16}/;
/** How deep nested values are looked for, and how many of them become columns. */
const NESTED = { depth: 12, columns: 200 };

/** `source` is the value as the file spells it. */
export function toValue(value: unknown, source?: string): Value {
  if (typeof value === 'string') return value;
  if (value === null) return { shown: '', json: 'null' };
  const isLong = source !== undefined && LONG_NUMBER.test(source);
  const json = isLong ? source.replace(/\s*\n\s*/g, '') : JSON.stringify(value);
  if (typeof value !== 'object') {
    return { shown: json, json, number: typeof value === 'number' && !isLong ? value : undefined };
  }
  if (!Array.isArray(value)) return { shown: json, json, flaw: 'an object; make it one string' };
  const isName = (item: unknown): boolean => typeof item === 'string' || (typeof item !== 'object' && !isLong);
  return value.every(isName)
    ? { shown: json, json, flaw: 'a list; make it one string', items: value.map(String) }
    : {
        shown: json,
        json,
        flaw: 'a list of other things than names; make it one string, or for labels a list of strings',
      };
}

export type Members = [key: string, value: Value][];

export interface RecordOptions extends ColumnOptions, ReadingRule {
  needsLabels: boolean;
}

/** The values within `value`, by dotted name. The entries of a list share their names. */
function gather(value: unknown, name: string, found: Map<string, unknown[]>, depth = 0): void {
  if (depth > NESTED.depth || value === null) return;
  const isObject = (one: unknown): one is object => typeof one === 'object' && one !== null;
  if (Array.isArray(value) && value.some(isObject)) for (const entry of value) gather(entry, name, found, depth + 1);
  else if (isObject(value) && !Array.isArray(value)) {
    for (const [key, inner] of Object.entries(value)) gather(inner, `${name}.${key}`, found, depth + 1);
  } else if (found.has(name)) found.get(name)?.push(value);
  else found.set(name, [value]);
}

function nestedIn(key: string, { json }: TypedValue): Members {
  const found = new Map<string, unknown[]>();
  gather(JSON.parse(json), key, found);
  found.delete(key);
  return Array.from(found, ([name, values]) => {
    const isAgreed = new Set(values.map(String)).size === 1;
    return [
      name,
      isAgreed ? toValue(values[0]) : { ...(toValue([...new Set(values.flat())]) as TypedValue), isPooled: true },
    ];
  });
}

/** Gives each new key the next column. A missing key is an empty cell. */
export class Keys {
  readonly names: string[] = [];
  private readonly columns = new Map<string, number>();
  /** The first row decides whether nested values get columns, such as `data.text`. */
  private isNested: boolean | undefined;

  constructor(
    private readonly path: string,
    private readonly options: RecordOptions,
  ) {}

  toRow(line: number, members: Members): SheetRow {
    if (members.length > 0) this.isNested ??= this.needsNested(members);
    const values: Value[] = [];
    for (const [key, value] of members) {
      const nested =
        this.isNested && typeof value === 'object' && value.flaw && !value.items ? nestedIn(key, value) : [];
      // Texts to predict are written out again as they came, but labelled rows need no second copy of what is nested.
      if (nested.length === 0 || !this.options.needsLabels || isNameOf('label', key, this.options))
        values[this.columnOf(key, line)] = value;
      for (const [name, inner] of nested) if (this.isWanted(name)) values[this.columnOf(name, line)] = inner;
    }
    return toRow(line, values);
  }

  private needsNested(members: Members): boolean {
    const { needsLabels, byFirstRule } = this.options;
    return !byFirstRule && (this.lacks('text', members) || (needsLabels && this.lacks('label', members)));
  }

  private lacks(role: 'text' | 'label', members: Members): boolean {
    const given = namesGiven(role, this.options);
    if (given.length > 0) return given.some((name) => !members.some(([key]) => key === name));
    return !members.some(([key, value]) => isNameOf(role, key, {}) && (role === 'label' || typeof value === 'string'));
  }

  private isWanted(name: string): boolean {
    const { options } = this;
    if (this.columns.has(name) || isNameOf('text', name, options) || isNestedName('text', name)) return true;
    if (isPairName(name, options)) return true;
    return options.needsLabels && (this.names.length < NESTED.columns || isNameOf('label', name, options));
  }

  private columnOf(key: string, line: number): number {
    let column = this.columns.get(key);
    if (column === undefined) {
      if (this.names.length === MAX_COLUMNS) {
        throw new UserError(
          `${this.path}:${line}: over ${MAX_COLUMNS} different keys; keep only the text and the label`,
        );
      }
      column = this.names.push(key) - 1;
      this.columns.set(key, column);
    }
    return column;
  }
}
