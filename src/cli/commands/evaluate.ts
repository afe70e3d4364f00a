import { UserError } from '../../support/errors.js';
import { checkpointOption, defineCommand, jsonOption, pluginOption, setOption, textOption } from '../command.js';
import { maxErrorOf, maxErrorOption } from '../max-error.js';
import { print, toJson } from '../output.js';
import { withReporter } from '../reporter.js';
import { formatScores } from '../scores.js';

/** For a file or a pipe, which has no width of its own. */
const DEFAULT_WIDTH = 120;

export const evaluateCommand = defineCommand({
  name: 'evaluate',
  summary: 'Score a trained classifier, class by class',
  options: {
    checkpoint: checkpointOption,
    split: { ...textOption("A part of the run's own data"), choices: ['train', 'dev', 'test'] },
    data: textOption('A file of labelled texts, in place of a split'),
    'max-error': maxErrorOption,
    set: setOption,
    plugin: pluginOption,
    json: jsonOption,
  },
  examples: ['--checkpoint checkpoints/quickstart --split dev', '--checkpoint checkpoints/tickets --max-error 0.05'],
  async run({ checkpoint, split, data, set, json, ...flags }): Promise<undefined> {
    if (split && data) throw new UserError('--split and --data both say what to score; keep one');
    const maxError = maxErrorOf(flags['max-error']);
    const { evaluate } = await import('../../api/evaluate.js');
    const scores = await withReporter((reporter) => evaluate({ checkpoint, split, data, maxError, set, reporter }));
    await print(json ? toJson(scores) : formatScores(scores, process.stdout.columns || DEFAULT_WIDTH));
  },
});
