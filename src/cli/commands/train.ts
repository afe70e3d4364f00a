import { isAbsolute, relative } from 'node:path';
import type { train } from '../../api/train.js';
import { printable } from '../../support/printable.js';
import { formatCount, formatDuration } from '../../support/units.js';
import type { Scores } from '../../tasks/evaluation/metrics.js';
import { defineCommand, jsonOption, pluginOption, setOption, switchOption, textOption } from '../command.js';
import { print, toJson } from '../output.js';
import { formatPrediction } from '../predictions.js';
import { formatHeadlines } from '../scores.js';
import { quoteForShell } from '../shell.js';
import { runStoppable } from '../stoppable.js';
import { truncate } from '../table.js';

export const trainCommand = defineCommand({
  name: 'train',
  summary: 'Train a classifier and score it',
  options: {
    config: textOption('A YAML file, or the name of a shipped one'),
    data: textOption("A file of labelled texts, in place of the config's data"),
    from: textOption('A trained model to start from, with its rows, and its settings unless --config gives others'),
    set: setOption,
    plugin: pluginOption,
    out: textOption('The run folder (default: checkpoints/<name of the config or data>)'),
    resume: switchOption('Continue from the last checkpoint in the run folder; with --out, it needs no other option'),
    json: jsonOption,
  },
  examples: ['--config quickstart.yaml', '--data tickets.csv --set training.epochs=5'],
  async run({ config, data, from, set, out, resume, plugin, json }): Promise<number | undefined> {
    const { train } = await import('../../api/train.js');
    return runStoppable(
      (reporter, signal) => train({ config, data, from, set, out, resume, reporter, signal }),
      async (result) => void (await print(json ? toJson(result) : formatResult(result, plugin))),
    );
  },
});

function formatResult(result: Awaited<ReturnType<typeof train>>, plugins: string[] = []): string {
  const { steps, weights, seconds, rows, oldTest, sample } = result;
  const near = relative(process.cwd(), result.checkpoint) || '.';
  const folder = printable(near.startsWith('..') || isAbsolute(near) ? result.checkpoint : near);
  const isTwice = result.dev?.isCrossValidated && result.test?.isCrossValidated;
  const parts = (isTwice ? (['test'] as const) : (['dev', 'test'] as const)).flatMap((name): [string, Scores][] =>
    result[name] ? [[name, result[name]]] : [],
  );
  if (oldTest) parts.push(['old test, before', oldTest.before], ['old test, after', oldTest.after]);
  const unscored = (['dev', 'test'] as const).filter((name) => rows[name] > 0 && !result[name]);
  const flags = [`--checkpoint ${quoteForShell(folder)}`, ...plugins.map((file) => `--plugin ${quoteForShell(file)}`)];
  const shortened = (text: string): string => truncate(printable(text), 80);
  const ownTexts = sample.pair === undefined ? '"你的文本"' : '"第一段文本" "第二段文本"';
  return [
    `Trained ${weights ? `${formatCount(weights)} weights ` : ''}on ${formatCount(rows.train)} rows: ${formatCount(steps)} step${steps === 1 ? '' : 's'} in ${formatDuration(seconds)}. Saved in ${folder}`,
    ...(parts.length > 0 ? [formatHeadlines(parts)] : []),
    ...(parts.length + unscored.length === 0 ? [noScore(rows.train, flags)] : []),
    ...unscored.map((name) => `No ${name} score: training has seen every ${name} text, or a near copy of it.`),
    `A sample prediction:\n  ${formatPrediction({ ...sample, text: shortened(sample.text), pair: sample.pair && shortened(sample.pair) })}`,
    `Try your own text:\n  npx acbilstm predict ${flags.join(' ')} ${ownTexts}`,
  ].join('\n\n');
}

function noScore(rows: number, flags: string[]): string {
  const why = rows > 0 ? 'its labelled rows are too few to hold any out' : 'it has seen no labels';
  return (
    `This model has no score, and its probabilities are unchecked: ${why}. Label some texts, and then:\n` +
    `  npx acbilstm evaluate ${flags.join(' ')} --data FILE`
  );
}
