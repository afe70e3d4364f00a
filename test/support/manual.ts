import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { marked } from 'marked';
import { projectRoot } from './helpers.js';

/** The Markdown files under a folder, from the project's root. */
export const pagesIn = (folder) =>
  readdirSync(join(projectRoot, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `${folder}/${name.replaceAll('\\', '/')}`);

/** The English guides. */
export const GUIDES = pagesIn('docs/guides').filter((page) => !page.endsWith('.zh-CN.md'));

/** A page's tokens of the given types, at any depth. */
export function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(join(projectRoot, page), 'utf8')), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** The commands in a page's `sh` blocks, in order and without comments. Each is a line, or a side of `&&`. */
export const commandsOf = (page) =>
  tokensOf(page, 'code')
    .filter(({ lang }) => lang === 'sh')
    .flatMap(({ text }) => text.replace(/(^|\s)# .*/g, '').split(/\n|&&/))
    .map((command) => command.trim())
    .filter(Boolean);
