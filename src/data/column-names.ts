// What the names in a header say about their columns.
import type { Pairing } from './pair-columns.js';
import type { DataSettings } from './settings.js';

export type Role = 'text' | 'label';
export type ColumnSettings = Pick<DataSettings, Role | 'pair'>;
export type ColumnOptions = ColumnSettings & { pairing?: Pairing };

export interface ReadingRule {
  /**
   * For finding the rows of a stored run whose record names no rule, which its fingerprints then confirm. Labels stay
   * as written, only a header with usual names is one, only one sheet is read, and no second text column is asked about.
   */
  byFirstRule?: boolean;
}

/** Such a column is often only a part of the text, or a remark on it. */
const SIDE_TEXT_NAMES = 'title headline comment 标题 新闻标题 標題'.split(' ');
const USUAL_NAMES: Record<Role, Set<string>> = {
  text: new Set([
    ...SIDE_TEXT_NAMES,
    ...`text texts content sentence review body tweet tweet_text
    文本 内容 正文 句子 评论 文本内容 评论内容 內容`.split(/\s+/),
  ]),
  label: new Set(
    `label labels class category cat cats tag target topic sentiment intent
    类别 标签 分类 类型 类目 情感 意图 類別 標籤 分類`.split(/\s+/),
  ),
};
/** The usual names as people capitalise them, to look up in every row of a file without folding its cells. */
export const USUAL_SPELLINGS = [...USUAL_NAMES.text, ...USUAL_NAMES.label].flatMap((name) => [
  name,
  name.toUpperCase(),
  name[0].toUpperCase() + name.slice(1),
]);
/** Chinese headers qualify a usual word, as in 问题描述 and 工单类型. They count only where no column has a usual name. */
const COMPOUND_NAMES: Record<Role, RegExp> = {
  text: /^\p{Script=Han}{0,4}(描述|内容|详情|标题|文本|正文|摘要|反馈|留言|评论)$/u,
  label: /^\p{Script=Han}{1,4}(类型|类别|分类|标签|类目|意图)$/u,
};
const LEVEL_NAME =
  /^\p{Script=Han}{0,2}?(?:([一二三四五1-5])级(?:分类|类别|类目|标签|类型|意图)|([大中小])类)$|^(?:(?:label|category|class)[ _-]?l(?:evel)?|level)[ _-]?([1-5])$/u;
const ROW_NUMBER_NAMES = ['', 'id', 'index', 'no', 'no.', '序号', '编号'];

/** A header may start with the `#` of a comment, and a form marks the columns that must be filled with `*`. */
export function foldName(name: string | null | undefined): string {
  return (name ?? '')
    .normalize('NFKC')
    .replace(/\p{Cf}|^\s*[#*]|\*\s*$/gu, '')
    .trim()
    .toLowerCase();
}

export function namesGiven(role: keyof ColumnSettings, options: ColumnOptions): string[] {
  return [options[role]].flat().filter((chosen) => typeof chosen === 'string');
}

/** Whether a cell is a usual name for that role's column, or the name that the settings give. */
export function isNameOf(role: Role, cell: string | null, options: ColumnOptions): boolean {
  const name = foldName(cell);
  return USUAL_NAMES[role].has(name) || (!!name && namesGiven(role, options).some((given) => foldName(given) === name));
}

export function isCompoundName(role: Role, cell: string | null): boolean {
  return COMPOUND_NAMES[role].test(foldName(cell));
}

/** Whether the name of a nested value, such as `data.text`, ends in a usual one. A model's guesses are no labels. */
export function isNestedName(role: Role, cell: string | null): boolean {
  const [first, ...inner] = foldName(cell).split('.');
  const last = inner.at(-1) ?? '';
  if (first === 'predictions' || first === 'drafts') return false;
  return USUAL_NAMES[role].has(last) || (role === 'label' && last === 'choices');
}

/** For a name such as 二级分类, `level_2` or 小类, a number that is larger for a deeper level. */
export function levelNamed(name: string | undefined): number | undefined {
  const found = LEVEL_NAME.exec(foldName(name));
  if (!found) return undefined;
  const mark = found[1] ?? found[2] ?? found[3];
  return Number(mark) || Math.max('一二三四五'.indexOf(mark), '大中小'.indexOf(mark)) + 1;
}

/** Whether the name says that this is the text, whatever other columns of text there are. */
export function isMainTextName(name: string | undefined): boolean {
  const last = foldName(name).split('.').at(-1) ?? '';
  return USUAL_NAMES.text.has(last) && !SIDE_TEXT_NAMES.includes(last);
}

export function isRowNumberName(name: string): boolean {
  return ROW_NUMBER_NAMES.includes(foldName(name));
}

/** As a setting takes it, in YAML or after `--set`. */
export function listOf(values: (string | number)[]): string {
  const isPlain = (value: string | number): boolean =>
    /^(?!(null|true|false)$)[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/iu.test(String(value));
  return `[${values.map((value) => (isPlain(value) ? value : JSON.stringify(value)))}]`;
}
