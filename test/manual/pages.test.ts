import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from '../support/helpers.js';
import { commandsOf, GUIDES, pagesIn, tokensOf } from '../support/manual.js';

const inChinese = (page) => page.replace(/\.md$/, '.zh-CN.md');
const plainText = ({ tokens, text }) => (tokens ? tokens.map(plainText).join('') : text);

/** The anchors that GitHub gives a page's headings. A repeated one gets a number. */
function anchorsOf(page) {
  const slugs = tokensOf(page, 'heading').map((heading) =>
    plainText(heading)
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, at) => {
    const earlier = slugs.slice(0, at).filter((other) => other === slug).length;
    return earlier ? `${slug}-${earlier}` : slug;
  });
}

function resolves(page, href) {
  const [path, anchor] = decodeURI(href).split('#');
  const target = path ? posix.join(posix.dirname(page), path) : page;
  return existsSync(join(projectRoot, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

test('every relative link and anchor in the manual resolves', () => {
  const pages = ['README.md', 'README.zh-CN.md', ...pagesIn('docs'), ...pagesIn('examples')];
  const links = pages.flatMap((page) => tokensOf(page, 'link', 'image').map(({ href }) => ({ page, href })));
  const relative = links.filter(({ href }) => !URL.canParse(href));
  expect(relative.length).toBeGreaterThan(pages.length);
  const broken = relative.filter(({ page, href }) => !resolves(page, href));
  expect(broken.map(({ page, href }) => `${page}: ${href}`)).toEqual([]);
});

// test/real/guides.test.ts runs the English page's commands.
test.each(['README.md', ...GUIDES])('%s has the same commands in Chinese', (page) => {
  expect(commandsOf(inChinese(page))).toEqual(commandsOf(page));
});

test('a block in a guide is commands to run, or quotes a file in examples/', () => {
  const folder = join(projectRoot, 'examples');
  const examples = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
  const strays = ['README.md', 'README.zh-CN.md', ...pagesIn('docs/guides')]
    .flatMap((page) => tokensOf(page, 'code'))
    .filter(({ lang, text }) => lang !== 'sh' && !examples.some((example) => example.includes(text)));
  expect(strays.map(({ text }) => text)).toEqual([]);
});
