import { createHash } from 'node:crypto';
import { type Drawing, type Figure, NARROW, toSvg, WIDE } from '../figures/figure.js';
import { chinese, english, fileName, type Say } from '../language.js';
import { distinctSlugs } from '../slugs.js';
import type { Term } from '../terms.js';
import { type Content, caption, Html, html, withLinks } from './html.js';
import { STYLE } from './style.js';

const FIGURES = 'figures';

export interface WrittenPage {
  markup: string;
  /** What its links need. `stem` is the path from the page, without the language and the extension. */
  figures: { stem: string; title: string; svg: Drawing }[];
}

interface Heading {
  kind: string;
  name: string;
  summary: string;
  terms: Term[];
}

export function tableLinks(say: Say): Html[] {
  const paths = {
    CSV: 'results.csv',
    Markdown: fileName(say, 'results', 'md'),
    LaTeX: fileName(say, 'results', 'tex'),
  };
  return Object.entries(paths).map(([type, path]) => html` <a href="${path}">${type}</a>`);
}

const figureLinks = (stem: string, say: Say): Html[] =>
  ['svg', 'pdf'].map((type) => html` <a href="${fileName(say, stem, type)}">${type.toUpperCase()}</a>`);

/** One page in one language. It keeps the figures that are put on it, so that each is also written as files. */
export class Page {
  private readonly figures: WrittenPage['figures'] = [];
  private readonly slugOf = distinctSlugs();

  constructor(readonly say: Say) {}

  /** `scope` starts the names of its files, as a group's name does. */
  figure(figure: Figure | false, ...scope: (string | null)[]): Html | false {
    if (!figure) return false;
    const { kind, title } = figure;
    const stem = `${FIGURES}/${this.slugOf(...scope, kind)}`;
    const [wide, narrow] = [WIDE, NARROW].map((width) => toSvg(figure, width));
    this.figures.push({ stem, title, svg: wide });
    return html`<figure class="${kind}"><h3>${withLinks(title, figureLinks(stem, this.say))}</h3>
<div class="wide">${new Html(wide.markup)}</div><div class="narrow">${new Html(narrow.markup)}</div>${caption(this.say, ...figure.caption)}</figure>\n`;
  }

  /** The links to the tables' files, and to the figures that are on the page by now. */
  private files(): Html {
    const { say } = this;
    const figures = this.figures.map(
      ({ stem }) => html`<li>${stem.slice(FIGURES.length + 1)}:${figureLinks(stem, say)}</li>`,
    );
    return html`<section id="files"><h2>${say('Files', '文件')}</h2>
<p>${say('Tables:', '表格：')}${tableLinks(say)}</p>
${figures.length > 0 && html`<p>${say('Figures:', '图：')}</p><ul>${figures}</ul>`}</section>\n`;
  }

  /** Its policy lets the browser apply the one style sheet, and fetch or run nothing. */
  finish({ kind, name, summary, terms }: Heading, body: Content): WrittenPage {
    const { say, figures } = this;
    const hash = createHash('sha256').update(STYLE).digest('base64');
    const policy = `default-src 'none'; style-src 'sha256-${hash}'; img-src data:; base-uri 'none'; form-action 'none'`;
    const other = say(chinese, english);
    const meanings = terms
      .map((term) => say(...term))
      .map(([term, meaning]) => html`<dt>${term}</dt><dd>${meaning}</dd>`);
    const { markup } = html`<!doctype html>
<html lang="${say('en', 'zh-CN')}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${new Html(policy)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${name} · acbilstm</title>
<style>${new Html(STYLE)}</style>
</head>
<body>
<header><nav><a href="#files">${say('Files', '文件')}</a> <a href="#terms">${say('Terms', '术语')}</a>
<a href="${fileName(other, 'report', 'html')}" lang="${other('en', 'zh-CN')}">${other('English', '中文')}</a></nav>
<p class="kind">acbilstm ${kind}</p><h1>${name}</h1><p>${summary}</p></header>
<main>${body}${this.files()}<section id="terms"><h2>${say('Terms', '术语')}</h2><dl>${meanings}</dl></section></main>
</body>
</html>
`;
    return { markup, figures };
  }
}
