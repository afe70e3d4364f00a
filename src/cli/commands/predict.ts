import { existsSync } from 'node:fs';
import type { Prediction } from '../../inference/prediction.js';
import { UserError } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import { checkpointOption, defineCommand, jsonOption, setOption, textOption } from '../command.js';
import { lineBatches } from '../lines.js';
import { print } from '../output.js';
import { checkOutput, formatPrediction, predictionJson, writePredictions } from '../predictions.js';
import { withReporter } from '../reporter.js';
import { formatCount } from '../units.js';

export const predictCommand = defineCommand({
  name: 'predict',
  summary: 'Label texts from the command line, a file or stdin',
  words: { anyNumberOf: 'TEXT' },
  options: {
    checkpoint: checkpointOption,
    data: textOption('A file of texts'),
    'top-k': textOption('Show the N likeliest labels (default: 1, or all in JSON)'),
    output: textOption('Write JSON Lines to this .jsonl file'),
    set: setOption,
    json: jsonOption,
  },
  examples: [
    '--checkpoint checkpoints/quickstart "女排夺得世界杯冠军"',
    '--checkpoint checkpoints/quickstart --data titles.tsv --output labels.jsonl',
  ],
  async run({ checkpoint, words: texts, data, 'top-k': topKText, output, set, json }): Promise<undefined> {
    if (topKText !== undefined && !/^[1-9]\d*$/.test(topKText)) {
      throw new UserError(`--top-k cannot be "${topKText}"; use a whole number from 1`);
    }
    if (data && texts.length > 0) throw new UserError(`--data and the text "${texts[0]}" are both given; keep one`);
    if (output) await checkOutput(output, texts.length > 0 ? undefined : (data ?? 0));
    const topK = topKText === undefined ? undefined : Number(topKText);
    const format = json ? predictionJson : formatPrediction;

    await withReporter(
      async (reporter) => {
        if (texts.length === 1 && /\.\w+$/.test(texts[0]) && existsSync(texts[0])) {
          reporter.warn(`"${texts[0]}" is taken as a text. To label the rows of that file, put --data before it.`);
        }
        const predictions = predictAll({ checkpoint, texts, data, set, reporter });
        if (output) {
          const count = await writePredictions(output, predictions, topK);
          reporter.info(`Predictions written to ${output}: ${formatCount(count)}`);
        } else {
          for await (const prediction of predictions) await print(format(prediction, topK));
        }
      },
      // A bar would break up the lines of a file's results on the same screen.
      { bars: !(data && !output && process.stdout.isTTY) },
    );
  },
});

interface Request {
  checkpoint: string;
  texts: string[];
  data?: string;
  set?: string[];
  reporter: Reporter;
}

async function* predictAll({ checkpoint, texts, data, set, reporter }: Request): AsyncGenerator<Prediction> {
  if (data) {
    const { predictFile } = await import('../../workflows/predict.js');
    yield* predictFile({ checkpoint, data, set, reporter });
    return;
  }
  const { loadClassifier } = await import('../../workflows/load-classifier.js');
  const classifier = await loadClassifier(checkpoint, { set, reporter });
  try {
    if (texts.length === 0 && process.stdin.isTTY) reporter.info('Type one text on each line. Ctrl-D ends.');
    for await (const batch of texts.length > 0 ? [texts] : lineBatches(process.stdin)) {
      yield* await classifier.predict(batch);
    }
  } finally {
    await classifier.dispose();
  }
}
