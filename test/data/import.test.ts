import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { importCorpus } from '../../src/data/corpora/store.js';
import { recordingReporter } from '../support/helpers.js';
import { fileWith, folderWith, gb18030, useDataRoot } from './helpers.js';

/** The lines of each file that an import writes, below the header. */
async function imported(name, originals, reporter = recordingReporter()) {
  useDataRoot();
  const { folder, skipped } = await importCorpus(name, folderWith(originals), reporter);
  const lines = (file) => readFileSync(join(folder, file), 'utf8').split('\n').slice(1, -1);
  return { skipped, ...Object.fromEntries(readdirSync(folder).map((file) => [file, lines(file)])) };
}

const article = (title) => gb18030(`【 日  期 】某日\r\n【 标  题 】${title}\r\n【 正  文 】\r\n正文从这里开始`);

test('Fudan: joins wrapped titles, and counts what it skips', async () => {
  const reporter = recordingReporter();
  const result = await imported(
    'fudan',
    {
      'train/C3-Art/1.txt': article('山水画\u3000 的留白\r\n    ——Ink\r\n and Paper'),
      'train/C3-Art/2.txt': article('只要首行\n二\n三\n四\n五'),
      'train/C3-Art/3.txt': gb18030('没有标题'),
      'train/C39-Sports/1.txt': Buffer.concat([gb18030('【 标  题 】长跑'), Buffer.of(0xff), gb18030('训练')]),
      'train/C11-Space/1.txt': article('别的类别'),
    },
    reporter,
  );
  expect(result).toEqual({
    skipped: 2,
    'titles.tsv': ['Art\t山水画 的留白——Ink and Paper', 'Art\t只要首行', 'Sports\t长跑训练'],
  });
  expect(reporter.warnings.join()).toContain('3 rows that do not match the recorded hash of 8450');
});

test('Sogou: takes leads from class folders and titles from <doc> files', async () => {
  const doc = (host, title) => `<doc>\n<url>http://${host}/1</url>\n<contenttitle>${title}</contenttitle>\n</doc>\n`;
  const result = await imported('sogou', {
    'Reduced/C000008/1.txt': gb18030('快讯。\r\n&nbsp;&nbsp今年的粮价\0保持平稳运行！后面一句不要。'),
    'Reduced/C000014/1.txt': gb18030('太短。'),
    'news_a.dat': gb18030(doc('sports.sohu.com', '主队\u3000获胜') + doc('it.sohu.com', '')),
    'news_b.dat': doc('mil.news.sohu.com', '演习结束'),
  });
  expect(result).toEqual({
    skipped: 2,
    'leads.tsv': ['财经\t今年的粮价 保持平稳运行！'],
    'titles.tsv': ['sports\t主队 获胜', 'mil\t演习结束'],
  });
});

test('THUCNews: makes train from the larger files, less one copy of each dev and test row', async () => {
  const result = await imported('thucnews', {
    'data/class.txt': 'finance\r\nsports',
    'data/dev.txt': '甲\t0\r\n',
    'data/test.txt': '"乙\t1\n',
    'saved_dict/data/dev.txt': '甲\t0\n丙\t1\n甲\t0\n',
    'saved_dict/data/test.txt': '"乙\t1\n丁\t0\n',
  });
  expect(result).toEqual({
    skipped: 0,
    'train.tsv': ['sports\t丙', 'finance\t甲', 'finance\t丁'],
    'dev.tsv': ['finance\t甲'],
    'test.tsv': ['sports\t"乙'],
  });
});

test('THUCNews: reads cnews, and says which parts are lacking', async () => {
  const reporter = recordingReporter();
  const result = await imported('thucnews', { 'cnews.val.txt': '体育\t一篇\t报道\n' }, reporter);
  expect(result['dev.tsv']).toEqual(['体育\t一篇 报道']);
  expect(reporter.warnings.join()).toContain('lacks train.tsv, test.tsv');
});

test('THUCNews: splits the titles of the official folders', async () => {
  const articles = Array.from({ length: 20 }, (_, n) => [`${n % 2 ? '体育' : '财经'}/${n}.txt`, `标题${n}\n正文`]);
  const result = await imported('thucnews', { ...Object.fromEntries(articles), '体育/99.txt': '' });
  expect(['train', 'dev', 'test'].map((part) => result[`${part}.tsv`].length)).toEqual([16, 2, 2]);
  expect(result['train.tsv'].join('\n')).toMatch(/^((体育|财经)\t标题\d+\n?)+$/);
  expect(result.skipped).toBe(1);
});

test('names a broken line, a wrong folder and an unknown corpus', async () => {
  await expect(imported('thucnews', { 'class.txt': 'a\nb', 'dev.txt': '甲\t0\n乙\t2' })).rejects.toThrow(/dev\.txt:2:/);
  await expect(imported('fudan', { 'corpus.zip': '' })).rejects.toThrow(/unpacked, that holds class folders/);
  await expect(imported('fudna', {})).rejects.toThrow(/unknown corpus "fudna"/);
});

test('imports the same data twice, but writes nothing over or beside different data', async () => {
  const folder = join(useDataRoot(), 'stopwords');
  const run = (files) => importCorpus('stopwords', folderWith(files), recordingReporter());
  const first = await run({ 'scu_stopwords.txt': '的\n了\n' });
  expect(first.files).toEqual([{ path: join(folder, 'scu_stopwords.txt'), rows: 2 }]);
  expect(await run({ 'scu_stopwords.txt': '了\r\n的\r\n' })).toEqual(first);
  await expect(run({ 'hit_stopwords.txt': '啊', 'scu_stopwords.txt': '吗' })).rejects.toThrow(/different data/);
  expect(readdirSync(folder)).toEqual(['scu_stopwords.txt']);
  expect(readFileSync(first.files[0].path, 'utf8')).toBe('的\n了\n');
});

test('says so if the data root cannot be written', async () => {
  useDataRoot();
  vi.stubEnv('ACBILSTM_DATA', fileWith('not-a-folder', ''));
  const list = fileWith('hit_stopwords.txt', '的');
  await expect(importCorpus('stopwords', list, recordingReporter())).rejects.toThrow(
    /cannot be written.*ACBILSTM_DATA/,
  );
});
