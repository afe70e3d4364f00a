// The corpora of the benchmarks with few labels, whose classes have Chinese names.
import { join } from 'node:path';
import { dataRoot } from '../../dist/data/root.js';
import { inHashOrder, mergeDuplicates } from '../../dist/data/split.js';
import { type Row, readRows } from '../../dist/data/table.js';
import { sha256 } from '../../dist/storage/files.js';
import { silentReporter } from '../../dist/support/reporter.js';

interface Corpus {
  /** The rows to draw from, and those to score. One file is halved by hash: the recipe was chosen on the first half. */
  files: string[];
  names?: Record<string, string>;
  freshRows: number;
}

const REVIEWS = { 1: '好评', 0: '差评' };
export const CORPORA: Record<string, Corpus> = {
  thucnews: {
    files: ['thucnews/train.tsv', 'thucnews/test.tsv'],
    // biome-ignore format: a glossary
    names: { finance: '财经', realty: '房产', stocks: '股票', education: '教育', science: '科技', society: '社会', politics: '时政', sports: '体育', game: '游戏', entertainment: '娱乐' },
    freshRows: 4000,
  },
  waimai: { files: ['reviews/waimai_10k.tsv'], names: REVIEWS, freshRows: 2000 },
  hotels: { files: ['reviews/chnsenticorp_htl.tsv'], names: REVIEWS, freshRows: 600 },
  fudan: { files: ['fudan/titles.tsv'], freshRows: 1000 },
};

export async function rowsOf({ files, names, freshRows }: Corpus): Promise<Record<'pool' | 'fresh', Row[]>> {
  const read = async (file: string): Promise<Row[]> =>
    mergeDuplicates(await readRows(join(dataRoot(), file), { text: 'text', label: 'label' }, silentReporter)).rows.map(
      ({ text, label }) => ({ text, label: names?.[label] ?? label }),
    );
  const [all, other] = await Promise.all(files.map(read));
  const half = (isFirst: boolean): Row[] => all.filter(({ text }) => sha256(text) < '8' === isFirst);
  return { pool: other ? all : half(true), fresh: inHashOrder(other ?? half(false), 0).slice(0, freshRows) };
}
