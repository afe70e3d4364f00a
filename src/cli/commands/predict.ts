import { existsSync } from 'node:fs';
import type { PredictedRow, PredictedTable } from '../../api/predict.js';
import type { TextOrPair } from '../../data/pairs.js';
import { UserError } from '../../support/errors.js';
import type { Reporter } from '../../support/reporter.js';
import { formatCount } from '../../support/units.js';
import {
  checkpointOption,
  defineCommand,
  forceOption,
  jsonOption,
  pluginOption,
  setOption,
  textOption,
  wholeNumberOf,
} from '../command.js';
import { lineBatches, pairOfLine, pairsOfWords } from '../lines.js';
import { maxErrorOf, maxErrorOption } from '../max-error.js';
import { print } from '../output.js';
import { checkOutput, writePredictions } from '../prediction-file.js';
import { formatPrediction, predictionJson } from '../predictions.js';
import { withReporter } from '../reporter.js';

export const predictCommand = defineCommand({
  name: 'predict',
  summary: 'Label texts from the command line, a file or stdin',
  words: { anyNumberOf: 'TEXT' },
  options: {
    checkpoint: checkpointOption,
    data: textOption('A file or folder of texts'),
    'top-k': textOption('Show the N likeliest labels (default: 1, or all in JSON)'),
    threshold: textOption('Give no label where none has this probability, from 0 to 1'),
    'max-error': maxErrorOption,
    output: textOption('Write the rows with their labels to a .csv, .tsv, .xlsx or .jsonl file'),
    force: forceOption,
    set: setOption,
    plugin: pluginOption,
    json: jsonOption,
  },
  examples: [
    '--checkpoint checkpoints/quickstart "女排夺得世界杯冠军"',
    '--checkpoint checkpoints/quickstart --data titles.xlsx --output labelled.xlsx --max-error 0.05',
    '--checkpoint checkpoints/pairs "怎么退款" "如何申请退钱"',
  ],
  async run({
    checkpoint,
    words: texts,
    data,
    'top-k': topKText,
    threshold: thresholdText,
    'max-error': maxErrorText,
    output,
    force,
    set,
    json,
  }): Promise<undefined> {
    const topK = wholeNumberOf('--top-k', topKText);
    const threshold = thresholdText === undefined ? undefined : Number(thresholdText);
    if (threshold !== undefined && !(threshold >= 0 && threshold <= 1)) {
      throw new UserError(`--threshold cannot be "${thresholdText}"; use a number from 0 to 1, such as 0.8`);
    }
    const maxError = maxErrorOf(maxErrorText);
    if (data && texts.length > 0) throw new UserError(`--data and the text "${texts[0]}" are both given; keep one`);
    if (output) await checkOutput(output, texts.length > 0 ? undefined : (data ?? 0), { force });
    const format = json ? predictionJson : formatPrediction;

    await withReporter(
      async (reporter) => {
        if (texts.length === 1 && /\.\w+$/.test(texts[0]) && existsSync(texts[0])) {
          const doubt = `"${texts[0]}" is taken as a text. To label the rows of that file, put --data before it.`;
          if (output) throw new UserError(doubt);
          reporter.warn(doubt);
        }
        const request = { checkpoint, threshold, maxError, set, reporter };
        const table: PredictedTable = data
          ? await (await import('../../api/predict.js')).predictTable({ ...request, data })
          : await predictLines(texts, request);
        if (output) {
          const { rows, abstained } = await writePredictions(output, table, topK);
          const which = maxError ? 'uncertain or unfamiliar' : 'under the threshold';
          const unsure = (maxError ?? threshold) === undefined ? '' : `; ${which}: ${formatCount(abstained)}`;
          reporter.info(`Rows written to ${output}: ${formatCount(rows)}${unsure}`);
        } else {
          for await (const rows of table.batches) {
            await print(rows.map(({ prediction }) => format(prediction, topK)).join('\n'));
          }
        }
      },
      // A bar would break up the lines of a file's results on the same screen.
      { bars: !(data && !output && process.stdout.isTTY) },
    );
  },
});

interface Request {
  checkpoint: string;
  threshold?: number;
  maxError?: number;
  set?: string[];
  reporter: Reporter;
}

/** The texts given or, if there are none, the lines of stdin. */
async function predictLines(
  texts: string[],
  { checkpoint, threshold, maxError, set, reporter }: Request,
): Promise<PredictedTable> {
  const { loadClassifier } = await import('../../api/load-classifier.js');
  const classifier = await loadClassifier(checkpoint, { set, reporter });
  const { isPairs } = classifier;
  async function* given(): AsyncGenerator<TextOrPair[]> {
    if (texts.length > 0) return yield isPairs ? pairsOfWords(texts) : texts;
    const what = isPairs ? 'two texts on each line, with a tab between' : 'one text on each line';
    if (process.stdin.isTTY) reporter.info(`Type ${what}. Ctrl-D ends.`);
    let read = 0;
    for await (const lines of lineBatches(process.stdin)) {
      yield isPairs ? lines.map((line) => pairOfLine(line, `stdin:${++read}`)) : lines;
    }
  }
  async function* batches(): AsyncGenerator<PredictedRow[]> {
    try {
      // An error that cannot be promised is refused before anything is typed.
      if (maxError) await classifier.predict([], { maxError });
      for await (const batch of given()) {
        const predictions = await classifier.predict(batch, { threshold, maxError });
        yield predictions.map((prediction, at) => ({ values: [batch[at]].flat(), prediction }));
      }
    } finally {
      await classifier.dispose();
    }
  }
  return { names: isPairs ? ['', ''] : [''], textColumn: 0, pairColumn: isPairs ? 1 : undefined, batches: batches() };
}
