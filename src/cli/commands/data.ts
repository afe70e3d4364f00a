import { CORPUS_NAMES, type CorpusName } from '../../data/corpora/names.js';
import type { CorpusSummary } from '../../data/corpora/store.js';
import { UserError } from '../../support/errors.js';
import { suggest } from '../../support/suggest.js';
import { type CommandGroup, defineCommand, jsonOption, textOption } from '../command.js';
import { print, toJson } from '../output.js';
import { withReporter } from '../reporter.js';
import { formatTable } from '../table.js';
import { formatCount } from '../units.js';

function corpusNamed(word: string): CorpusName {
  const name = CORPUS_NAMES.find((known) => known === word.toLowerCase());
  if (!name) throw new UserError(`unknown corpus "${word}"; ${suggest(word, CORPUS_NAMES)}`);
  return name;
}

function formatSummary({ files, skipped }: CorpusSummary): string {
  const table = formatTable([['file', 'rows'], ...files.map(({ path, rows }) => [path, formatCount(rows)])]);
  return skipped > 0 ? `${table}\nArticles that gave no row: ${formatCount(skipped)}` : table;
}

const importCommand = defineCommand({
  name: 'import',
  summary: `Convert your copy of a corpus (${CORPUS_NAMES.join(', ')})`,
  words: ['CORPUS', 'PATH'],
  options: { json: jsonOption },
  async run({ words: [corpus, path], json }): Promise<undefined> {
    const name = corpusNamed(corpus);
    const { importCorpus } = await import('../../data/corpora/store.js');
    const summary = await withReporter((reporter) => importCorpus(name, path, reporter));
    await print(json ? toJson(summary) : formatSummary(summary));
  },
});

const fetchCommand = defineCommand({
  name: 'fetch',
  summary: `Download and import a corpus (${CORPUS_NAMES.join(', ')})`,
  words: ['CORPUS'],
  options: { mirror: textOption('The URL of a mirror of GitHub (default: ACBILSTM_MIRROR)'), json: jsonOption },
  async run({ words: [corpus], mirror, json }): Promise<undefined> {
    const name = corpusNamed(corpus);
    const { fetchCorpus } = await import('../../data/corpora/store.js');
    const summary = await withReporter((reporter) => fetchCorpus(name, reporter, { mirror }));
    await print(json ? toJson(summary) : formatSummary(summary));
  },
});

export const dataCommands: CommandGroup = {
  name: 'data',
  summary: 'Import or fetch a named corpus',
  commands: [importCommand, fetchCommand],
};
