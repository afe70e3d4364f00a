import type { Finding } from '../findings.js';
import { escapeMarkup } from '../format.js';
import { paragraph, type Say, type Sentence } from '../language.js';
import { type Cell, type Table, textOf } from '../tables.js';

/** Finished markup. Whatever else goes into `html` is text. */
export class Html {
  constructor(readonly markup: string) {}
}

export type Content = Html | string | false | undefined | Content[];

function markupOf(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(markupOf).join('');
  return escapeMarkup(content || '');
}

export function html(parts: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(parts.map((part, index) => part + markupOf(contents[index])).join(''));
}

export const lines = (text: string): Html[] => text.split('\n').map((line) => html`${line}\n`);

export const caption = (say: Say, ...sentences: Sentence[]): Html =>
  html`<p class="caption">${paragraph(say, sentences)}</p>`;

/** A table or a remark, under a title. `kind` names it for styles and tests. */
export const block = (say: Say, kind: string, title: Content, body: Content, ...sentences: Sentence[]): Html =>
  html`<figure class="${kind}"><h3>${title}</h3>${body}${caption(say, ...sentences)}</figure>\n`;

/** A title, and the links to the files of what it heads. */
export const withLinks = (title: string, links: Content): Html => html`${title}<span class="files">${links}</span>`;

export const findingParagraph = ([first, ...rest]: Finding, say: Say, start: Content = ''): Html =>
  html`<p><strong>${start}${first}</strong> ${paragraph(say, rest)}</p>`;

export const notice = (title: string, body: Content): Html => html`<aside><h3>${title}</h3>${body}</aside>\n`;

export function headlines(items: [name: string, value: string, detail: string][]): Html {
  const item = ([name, value, detail]: string[]): Html =>
    html`<div><dt>${name}</dt><dd class="${value.length > 16 ? 'long' : 'short'}">${value}</dd><dd>${detail}</dd></div>`;
  return html`<dl class="headlines">${items.map(item)}</dl>\n`;
}

/** With more columns than this, a table has smaller type. */
const MAX_ROOMY_COLUMNS = 11;
/** A phone shows this many, where a column of text after the first counts as two. */
const MAX_PHONE_COLUMNS = 5;

export function table({ columns, textColumns, rows, footer = [] }: Table, rowClasses: string[] = []): Html {
  const isCards = columns.length + textColumns - 1 > MAX_PHONE_COLUMNS;
  const kind = (column: number): Html => new Html(column < textColumns ? ' class="text"' : '');
  const cell = (content: Cell, column: number): Html =>
    html`<td${kind(column)}${isCards && html` data-name="${columns[column]}"`}>${typeof content === 'string' ? content : html`<b>${textOf(content)}</b>`}</td>`;
  const body = rows.map(
    (row, index) => html`<tr${rowClasses[index] ? html` class="${rowClasses[index]}"` : ''}>${row.map(cell)}</tr>\n`,
  );
  return html`<table class="${isCards && 'cards'}${columns.length > MAX_ROOMY_COLUMNS && ' crowded'}">
<thead><tr>${columns.map((heading, column) => html`<th scope="col"${kind(column)}>${heading}</th>`)}</tr></thead>
<tbody>${body}</tbody><tfoot>${footer.map((row) => html`<tr>${row.map(cell)}</tr>`)}</tfoot></table>`;
}
