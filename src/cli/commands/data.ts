import { CORPUS_NAMES, type CorpusName } from '../../data/corpora/names.js';
import type { CorpusSummary } from '../../data/corpora/store.js';
import { UserError } from '../../support/errors.js';
import { suggest } from '../../support/suggest.js';
import { formatCount } from '../../support/units.js';
import { formatCheck } from '../check.js';
import {
  type CommandGroup,
  checkpointOption,
  defineCommand,
  forceOption,
  jsonOption,
  pluginOption,
  setOption,
  textOption,
  wholeNumberOf,
} from '../command.js';
import { print, toJson } from '../output.js';
import { withReporter } from '../reporter.js';
import { formatSuggestions } from '../suggestions.js';
import { formatTable } from '../table.js';

function corpusNamed(word: string): CorpusName {
  const name = CORPUS_NAMES.find((known) => known === word.toLowerCase());
  if (!name) throw new UserError(`unknown corpus "${word}"; ${suggest(word, CORPUS_NAMES)}`);
  return name;
}

function formatSummary({ files, skipped }: CorpusSummary): string {
  const table = formatTable([['file', 'rows'], ...files.map(({ path, rows }) => [path, formatCount(rows)])]);
  return skipped > 0 ? `${table}\nArticles that gave no row: ${formatCount(skipped)}` : table;
}

const checkCommand = defineCommand({
  name: 'check',
  summary: 'Look for imbalance, duplicates, leaks, long texts and wrong labels',
  words: { anyNumberOf: 'FILE' },
  options: {
    config: textOption('A YAML file, or the name of a shipped one'),
    set: setOption,
    plugin: pluginOption,
    json: jsonOption,
  },
  examples: ['tickets.csv', '--config thucnews.yaml', '--set data.train=train.tsv --set data.test=test.tsv'],
  async run({ words: [data, extra], config, set, json }): Promise<undefined> {
    if (extra !== undefined) {
      throw new UserError(
        `unexpected "${extra}"; give one file, or the parts of a split as --set data.train=FILE, data.dev and data.test`,
      );
    }
    const { checkData } = await import('../../api/check/check.js');
    const check = await withReporter((reporter) => checkData({ config, data, set, reporter }));
    await print(json ? toJson(check) : formatCheck(check));
  },
});

const suggestCommand = defineCommand({
  name: 'suggest',
  summary: 'Choose the unlabelled rows that are most worth labelling',
  words: ['FILE'],
  options: {
    checkpoint: checkpointOption,
    rows: textOption('How many rows to choose (default: 100)'),
    output: { ...textOption('The .xlsx, .csv or .tsv file to fill in, for "train --from"'), demandOption: true },
    force: forceOption,
    set: setOption,
    plugin: pluginOption,
    json: jsonOption,
  },
  examples: ['new.xlsx --checkpoint checkpoints/tickets --rows 100 --output round-1.xlsx'],
  async run({ words: [data], checkpoint, rows: count, output: out, force, set, json }): Promise<undefined> {
    const rows = wholeNumberOf('--rows', count);
    const { suggestRows } = await import('../../api/suggest/suggest.js');
    const result = await withReporter((reporter) => suggestRows({ checkpoint, data, rows, out, force, set, reporter }));
    await print(json ? toJson(result) : formatSuggestions(result, checkpoint, out));
  },
});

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
  summary: 'Check labelled texts; choose texts to label; import or fetch a named corpus',
  commands: [checkCommand, suggestCommand, importCommand, fetchCommand],
};
