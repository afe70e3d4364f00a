import { defineCommand, forceOption, jsonOption, pluginOption, setOption, textOption } from '../command.js';
import { print, toJson } from '../output.js';
import { withReporter } from '../reporter.js';

export const compareCommand = defineCommand({
  name: 'compare',
  summary: 'Test runs, exports or files of predictions against the first, on rows that none was trained on',
  words: { anyNumberOf: 'DIR' },
  options: {
    data: textOption("A file of labelled texts, in place of the runs' test rows"),
    output: textOption('Write the rows that changed to an .xlsx, .csv or .tsv file'),
    force: forceOption,
    set: setOption,
    plugin: pluginOption,
    json: jsonOption,
  },
  examples: [
    'checkpoints/march checkpoints/april',
    'checkpoints/april other-tool.csv --data labelled.xlsx --output changes.xlsx',
  ],
  async run({ words: models, data, output: out, force, set, json }): Promise<undefined> {
    const [{ compare }, { formatComparison }] = [
      await import('../../api/compare/compare.js'),
      await import('../comparison.js'),
    ];
    const comparison = await withReporter((reporter) => compare({ models, data, out, force, set, reporter }));
    await print(json ? toJson(comparison) : formatComparison(comparison, out));
  },
});
