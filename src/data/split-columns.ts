// The columns that decide a split, besides the text and the label, and those that look as if they should.
import { UserError } from '../support/errors.js';
import { foldName } from './column-names.js';
import { bySetting, describeColumn } from './columns.js';
import type { Table } from './header.js';
import type { TableOptions } from './open-sheet.js';
import type { Row } from './table.js';
import { parseTime, readTimes } from './times.js';

const PARTY =
  /客户|顾客|用户|会员|账[号户]|买家|作者|提交人|联系人|手机|电话|邮箱|会话|[单编]号|(customer|client|user|account|member|author|ticket|order|case|session|conversation|thread|phone|e-?mail)|(^|[^a-z])u?id$/;
const PROPERTY = /(类型|类别|等级|级别|状态|时间|日期|金额|type|level|status|time|date|_at|amount|(?<!ac)count)$/;
const CODE = /^(?:[a-z]{1,8}[-_]?\d[\d-]{2,}|\d{6,})$/;
/** A column with fewer values than this holds kinds of rows, and not who or what they are about. */
const FEWEST_IDENTIFIERS = 10;

/** `C001` and `c001 ` are one customer, and so are `17` and the `17.0` of a column that once had a gap. */
const groupIn = (cell: string | null | undefined): string => foldName(cell).replace(/^(\d+)\.0$/, '$1');

/** Gives each row its group and its time. `rows` are those of `table.rows`, in the same order. */
export function addSplitColumns(table: Table, rows: Row[], used: number[], splitBy: TableOptions['splitBy']): void {
  for (const role of ['group', 'time'] as const) {
    const chosen = splitBy?.[role];
    if (chosen === undefined) continue;
    const column = bySetting(table, role, chosen);
    if (used.includes(column)) {
      throw new UserError(`${table.path}: data.${role} is the column of the texts or the labels; name another`);
    }
    const values =
      role === 'time'
        ? readTimes(table.path, table.rows, column)
        : table.rows.map(({ cells }) => groupIn(cells[column]));
    for (const [at, value] of values.entries()) if (value !== '') Object.assign(rows[at], { [role]: value });
  }
}

/** Gives each row its cells in the columns that look like a customer or a ticket, by name or by content. */
export function addIdentifiers(table: Table, rows: Row[], used: number[]): void {
  for (let column = 0; column < table.width; column++) {
    const name = foldName(table.names?.[column]);
    if (used.includes(column) || PROPERTY.test(name)) continue;
    const cells = table.rows.map((row) => groupIn(row.cells[column]));
    const distinct = [...new Set(cells)].filter(Boolean);
    const isCode = (cell: string): boolean => CODE.test(cell) && Number.isNaN(parseTime(cell, 'yearFirst'));
    const isIdentifier = PARTY.test(name) ? distinct.every((cell) => cell.length <= 64) : distinct.every(isCode);
    if (distinct.length < FEWEST_IDENTIFIERS || !isIdentifier) continue;
    const key = describeColumn(table, column);
    for (const [at, cell] of cells.entries()) if (cell) rows[at].identifiers = { ...rows[at].identifiers, [key]: cell };
  }
}
