import { UserError } from '../../support/errors.js';
import { checkpointOption, defineCommand, jsonOption, pluginOption, setOption, textOption } from '../command.js';
import { colourDepth, formatExplanation } from '../explanations.js';
import { pairsOfWords } from '../lines.js';
import { print, toJson } from '../output.js';
import { withReporter } from '../reporter.js';

export const explainCommand = defineCommand({
  name: 'explain',
  summary: 'Show what each word of a text contributes to its label',
  words: { anyNumberOf: 'TEXT' },
  options: {
    checkpoint: checkpointOption,
    label: textOption('Explain this label (default: the likeliest)'),
    set: setOption,
    plugin: pluginOption,
    json: jsonOption,
  },
  examples: [
    '--checkpoint checkpoints/quickstart "女排夺得世界杯冠军"',
    '--checkpoint checkpoints/pairs "怎么退款" "如何申请退款"',
  ],
  async run({ checkpoint, words: texts, label, set, json }): Promise<undefined> {
    if (texts.length === 0) throw new UserError('TEXT is missing; see "acbilstm explain --help"');
    const { explainWith } = await import('../../api/explain.js');
    const explanations = await withReporter((reporter) =>
      explainWith({ checkpoint, label, set, reporter }, ({ isPairs }) => (isPairs ? pairsOfWords(texts) : texts)),
    );
    if (json) await print(explanations.map(toJson).join('\n'));
    else await print(explanations.map((one) => formatExplanation(one, colourDepth())).join('\n\n'));
  },
});
