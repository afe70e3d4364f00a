import { isPair, partsOf } from '../../data/pairs.js';
import type { Scored } from '../content.js';
import { counted, shortened, splitName, whole } from '../format.js';
import type { Say } from '../language.js';
import { block, type Html, table } from './html.js';

const MAX_MISTAKES = 20;

export function mistakesBlock({ scores, split, mistakes }: Scored, say: Say): Html {
  const [title, where] = [say('Worst mistakes', '最严重的错误'), splitName(split, say)];
  const total = Math.round(scores.rows * (1 - scores.accuracy));
  if (total === 0) {
    return block(
      say,
      'mistakes',
      title,
      '',
      say(`The model labels every ${where} row correctly.`, `${where}的样本全部判对。`),
    );
  }
  const shown = mistakes.slice(0, MAX_MISTAKES);
  const texts = shown.some(({ text }) => text !== null && isPair(text))
    ? say(['First text', 'Second text'], ['第一段文本', '第二段文本'])
    : [say('Text', '文本')];
  const rows = shown.map(({ text, label, predicted, probability }) => [
    ...texts.map((_, at) => shortened(partsOf(text ?? '–')[at] ?? '', 240)),
    ...[label, predicted].map((name) => shortened(name || say('(none)', '（无）'), 120)),
    `${(100 * probability).toFixed(1)}%`,
  ]);
  const columns = [...texts, ...say(['True', 'Predicted', 'Probability'], ['真实类别', '预测类别', '概率'])];
  return block(
    say,
    'mistakes',
    title,
    table({ columns, textColumns: texts.length + 2, rows }),
    shown.length < total
      ? say(
          `The ${shown.length} most confident of ${counted(total, 'mistake')} on the ${where} rows.`,
          `${where}上共有 ${whole(total)} 个错误，这里是模型最有把握的 ${shown.length} 个。`,
        )
      : say(
          `Every mistake on the ${where} rows, the most confident first.`,
          `${where}上的全部错误，模型最有把握的排在前面。`,
        ),
    scores.thresholds !== undefined &&
      say('The probability is that of the surest wrong answer on one label.', '概率取自判错的标签中最有把握的一个。'),
    shown.some(({ text }) => text === null) &&
      say('The texts are missing, as the data is not at hand.', '找不到原始数据，因此不显示文本。'),
  );
}
