import { createHash } from 'node:crypto';
import { printable } from '../../support/printable.js';
import { type Cell, type Table, textOf } from '../tables.js';
import { STYLE } from './style.js';

/** Finished markup. Whatever else goes into `html` is text. */
export class Html {
  constructor(readonly markup: string) {}
}

export type Content = Html | string | false | undefined | Content[];

function markupOf(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(markupOf).join('');
  return printable(content || '').replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(parts: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(parts.map((part, index) => part + markupOf(contents[index])).join(''));
}

export const lines = (text: string): Html[] => text.split('\n').map((line) => html`${line}\n`);

export const caption = (...sentences: (string | false)[]): Html =>
  html`<p class="caption">${sentences.filter(Boolean).join(' ')}</p>`;

/** `kind` names the figure for styles and tests. */
export const figure = (kind: string, title: string, body: Content, ...sentences: (string | false)[]): Html =>
  html`<figure class="${kind}"><h3>${title}</h3>${body}${caption(...sentences)}</figure>\n`;

export const panels = (...contents: Content[]): Html => html`<div class="panels">${contents}</div>`;

export const notice = (title: string, body: Content): Html => html`<aside><h3>${title}</h3>${body}</aside>\n`;

export function headlines(items: [name: string, value: string, detail: string][]): Html {
  const item = ([name, value, detail]: string[]): Html =>
    html`<div><dt>${name}</dt><dd class="${value.length > 16 ? 'long' : 'short'}">${value}</dd><dd>${detail}</dd></div>`;
  return html`<dl>${items.map(item)}</dl>\n`;
}

/** More rows than this scroll inside the table. */
const MAX_OPEN_ROWS = 45;

export function table({ columns, textColumns, rows, footer = [] }: Table, rowClasses: string[] = []): Html {
  const kind = (column: number): Html => new Html(column < textColumns ? ' class="text"' : '');
  const cell = (content: Cell, column: number): Html =>
    html`<td${kind(column)}>${typeof content === 'string' ? content : html`<b>${textOf(content)}</b>`}</td>`;
  const body = rows.map(
    (row, index) => html`<tr${rowClasses[index] ? html` class="${rowClasses[index]}"` : ''}>${row.map(cell)}</tr>\n`,
  );
  return html`<div class="table${rows.length > MAX_OPEN_ROWS && ' scrolling'}"><table>
<thead><tr>${columns.map((heading, column) => html`<th scope="col"${kind(column)}>${heading}</th>`)}</tr></thead>
<tbody>${body}</tbody><tfoot>${footer.map((row) => html`<tr>${row.map(cell)}</tr>`)}</tfoot></table></div>`;
}

/** A whole page. Its policy lets the browser apply the one style sheet, and fetch or run nothing. */
export function page(kind: string, name: string, summary: string, body: Content): string {
  const hash = createHash('sha256').update(STYLE).digest('base64');
  const policy = `default-src 'none'; style-src 'sha256-${hash}'; img-src data:; base-uri 'none'; form-action 'none'`;
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${new Html(policy)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${name} · acbilstm</title>
<style>${new Html(STYLE)}</style>
</head>
<body>
<header><p class="kind">acbilstm ${kind}</p><h1>${name}</h1><p>${summary}</p></header>
<main>${body}</main>
</body>
</html>
`.markup;
}
