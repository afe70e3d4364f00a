import { basename, dirname } from 'node:path';
import type { Reporter } from '../../support/reporter.js';
import { collapseSpaces, type Imported, readArticles } from './originals.js';

/** The classes with over 1,000 titles. */
const CLASSES = ['Art', 'Agriculture', 'Economy', 'Politics', 'Sports'];
const TITLE_MARK = '【 标  题 】';
/** A longer field has run on into the article. */
const MAX_TITLE_LINES = 4;

/** The title field of an article, or '' if it has none. */
export function fudanTitle(article: string): string {
  const start = article.indexOf(TITLE_MARK);
  if (start < 0) return '';
  const [field] = article.slice(start + TITLE_MARK.length).split(/[\r\n][ \t\u3000]*【/, 1);
  const lines = field
    .split(/[\r\n]/)
    .map(collapseSpaces)
    .filter(Boolean);
  const title = lines.length > MAX_TITLE_LINES ? lines[0] : lines.join('\n');
  return title.replace(/(?<=[A-Za-z0-9])\n(?=[A-Za-z0-9])/g, ' ').replaceAll('\n', '');
}

/** Articles in folders such as `C3-Art`, from one half of the corpus or both. */
export async function importFudan(paths: string[], reporter: Reporter): Promise<Imported> {
  const articles = paths.flatMap((path) => {
    const label = /^C\d+-(\w+)$/.exec(basename(dirname(path)))?.[1];
    return label ? [{ path, label }] : [];
  });
  const wanted = articles.filter(({ label }) => CLASSES.includes(label));
  const rows = await readArticles(wanted, fudanTitle, reporter);
  if (wanted.length < articles.length) {
    reporter.info(
      `${articles.length - wanted.length} of the files that give no row are of classes other than ${CLASSES.join(', ')}`,
    );
  }
  return { files: { 'titles.tsv': rows }, skipped: articles.length - rows.length };
}
