// What a report says first, in words.
import type { Scores } from '../tasks/evaluation/metrics.js';
import { taskOfScores } from '../tasks/registry.js';
import type { Difference, Scored, VariantResult } from './content.js';
import { counted, interval, metricName, percent, pValue, shortened, signed, splitName, whole } from './format.js';
import { type Group, isOutdone } from './groups.js';
import type { Say, Sentence } from './language.js';
import { SIGNIFICANCE } from './tables.js';

/** The first sentence is the finding itself. */
export type Finding = [string, ...Sentence[]];

const quoted = (name: string): string => `“${shortened(name, 160)}”`;

export const whyDevDecides = (say: Say): string =>
  say(
    'Dev decides, because a model that is picked for its test score looks better on test than it is. The test rows only measure the choice.',
    '胜者由验证集决定：若按测试集得分挑选模型，它的测试得分就会虚高。测试集只用来衡量选出的模型。',
  );

/** How the winner stands against one rival. */
function standing(rival: string, difference: Difference | null, { split }: Group, say: Say): string {
  if (!difference) {
    return say(
      `It was scored on other rows than ${rival}, so no test compares them.`,
      `它与${rival}的评分样本不同，无法检验。`,
    );
  }
  const { mean, p, adjustedP } = difference;
  const [points, where] = [percent(Math.abs(mean)), splitName(split, say)];
  const gap =
    Math.abs(mean) < 1e-12
      ? say(`is level with ${rival}`, `与${rival}持平`)
      : mean > 0
        ? say(`leads ${rival} by ${points} points`, `领先${rival} ${points} 个百分点`)
        : say(`trails ${rival} by ${points} points`, `落后${rival} ${points} 个百分点`);
  const name = adjustedP === p ? 'p' : say('adjusted p', '校正 p');
  const chance = `${name} ${adjustedP < 0.001 ? '< 0.001' : `= ${pValue(adjustedP)}`}`;
  const ends = interval(difference.interval, signed, say);
  const isSignificant = adjustedP < SIGNIFICANCE;
  return say(
    `On ${where} it ${gap}: ${isSignificant ? 'significant' : 'not significant'} (95% CI ${ends}, ${chance}).`,
    `在${where}上，它${gap}，差异${isSignificant ? '显著' : '不显著'}（95% 置信区间 ${ends}，${chance}）。`,
  );
}

function rivalsOf(winner: VariantResult, group: Group, say: Say): Sentence[] {
  const baseline = group.variants.find(({ isBaseline }) => isBaseline);
  const { runnerUp, versusBaseline } = winner;
  const rival = (english: string, chinese: string, name: string): string =>
    say(`the ${english} ${quoted(name)}`, `${chinese}${quoted(name)}`);
  if (baseline && runnerUp?.name === baseline.name) {
    return [standing(rival('baseline and runner-up', '基线兼第二名', baseline.name), versusBaseline, group, say)];
  }
  return [
    baseline === winner
      ? say('It is itself the baseline.', '它本身就是基线。')
      : baseline && standing(rival('baseline', '基线', baseline.name), versusBaseline, group, say),
    runnerUp && standing(rival('runner-up', '第二名', runnerUp.name), runnerUp.difference, group, say),
  ];
}

export function groupFinding(group: Group, say: Say): Finding {
  const { variants, metric, split } = group;
  const winner = variants.find(({ isWinner }) => isWinner);
  if (!winner?.dev) {
    return variants.some(({ dev }) => dev)
      ? [say("The group's winner is in its other table.", '本组的胜者在另一张表中。')]
      : [say('No variant wins, since there are no dev rows to choose by.', '没有验证集，因此不评出胜者。')];
  }
  const [name, measure, onDev] = [quoted(winner.name), metricName(metric, say), winner.dev[metric].mean];
  const [score, ends] = [percent(winner[metric].mean), interval(winner[metric].interval, percent, say)];
  const second = variants.find((one) => one.name === winner.runnerUp?.name)?.dev;
  const tests = [winner.versusBaseline, winner.runnerUp?.difference].flatMap((one) => one?.test ?? []);
  return [
    variants.length > 1 || winner.runnerUp
      ? say(
          `${name} wins, with the best dev ${measure}: ${percent(onDev)}%.`,
          `${name}胜出：验证集${measure}最高，为 ${percent(onDev)}%。`,
        )
      : say(
          `${name} is the only variant. Its dev ${measure} is ${percent(onDev)}%.`,
          `只有${name}一个方案，验证集${measure}为 ${percent(onDev)}%。`,
        ),
    second &&
      Math.abs(second[metric].mean - onDev) < 1e-12 &&
      say('The runner-up has the same score, and no lower dev loss.', '第二名得分相同，按验证集损失排序后胜者在前。'),
    isOutdone(group) && say('Only a variant with all its runs can win.', '只有全部运行都已完成的方案才能胜出。'),
    split === 'test'
      ? say(
          `Its test ${measure} is ${score}% (95% CI ${ends}).`,
          `胜者的测试集${measure}为 ${score}%（95% 置信区间 ${ends}）。`,
        )
      : say(
          'There are no test rows, so the rows that chose it also score it, which flatters its score and its lead.',
          '没有测试集，挑选和评分用的是同一批样本，所以它的得分和领先幅度都偏高。',
        ),
    ...rivalsOf(winner, group, say),
    tests.some((test) => test !== 'bootstrap') &&
      say(
        'With one seed, or seeds that answer alike, p ignores the luck of training.',
        '只有一个随机种子，或各种子结果相同时，p 值不反映训练的随机性。',
      ),
  ];
}

/** The cells off the diagonal of a single-label model's matrix, the fullest first. */
export function confusionsOf({ confusion }: Scores): { truth: number; predicted: number; count: number }[] {
  return confusion
    .flatMap((row, truth) =>
      row.flatMap((count, predicted) => (count > 0 && truth !== predicted ? [{ truth, predicted, count }] : [])),
    )
    .sort((a, b) => b.count - a.count);
}

function commonestConfusion(scores: Scores, say: Say): Sentence {
  const [{ truth, predicted, count }] = confusionsOf(scores);
  const [from, to, rows] = [
    quoted(scores.labels[truth]),
    quoted(scores.labels[predicted]),
    scores.perClass[scores.labels[truth]].support,
  ];
  return say(
    `Its commonest confusion is to take ${from} for ${to}, in ${whole(count)} of ${counted(rows, 'row')}.`,
    `最常见的混淆是把${from}判为${to}：${whole(rows)} 条中有 ${whole(count)} 条。`,
  );
}

/** A text with several labels is not taken for one other class, so each label's own errors are counted. */
function commonestSlips({ labels, confusion }: Scores, say: Say): Sentence[] {
  const [given, missed] = [1, 2].map((column) => {
    const worst = confusion.reduce((best, row, at) => (row[column] > confusion[best][column] ? at : best), 0);
    return { name: quoted(labels[worst]), count: confusion[worst][column] };
  });
  return [
    missed.count > 0 &&
      say(
        `It most often misses ${missed.name}, in ${counted(missed.count, 'row')}.`,
        `最常漏掉的标签是${missed.name}，共 ${whole(missed.count)} 条。`,
      ),
    given.count > 0 &&
      say(
        `It most often adds ${given.name} wrongly, in ${counted(given.count, 'row')}.`,
        `最常多给的标签是${given.name}，共 ${whole(given.count)} 条。`,
      ),
  ];
}

export function weaknessesOf(scores: Scores, say: Say): Sentence[] {
  if (scores.accuracy === 1)
    return [say('It makes no mistake on them, so no class is the weakest.', '它没有任何错误，因此没有最弱的类别。')];
  const [weakest] = scores.labels
    .map((label) => ({ label, ...scores.perClass[label] }))
    .filter(({ support, f1 }) => support > 0 && f1 < 1)
    .sort((a, b) => a.f1 - b.f1 || b.support - a.support);
  return [
    weakest &&
      say(
        `Its weakest class is ${quoted(weakest.label)}, with an F1 of ${percent(weakest.f1)}% on ${counted(weakest.support, 'row')}.`,
        `最弱的类别是${quoted(weakest.label)}，F1 为 ${percent(weakest.f1)}%（${whole(weakest.support)} 条样本）。`,
      ),
    ...(scores.thresholds ? commonestSlips(scores, say) : [commonestConfusion(scores, say)]),
  ];
}

export function runFinding({ split, scores }: Scored, say: Say): Finding {
  const [measure, where] = [metricName(taskOfScores(scores).leadMetric, say), splitName(split, say)];
  const [score, ends] = [percent(scores.microF1), interval(scores.microF1Interval, percent, say)];
  return [
    say(
      `The model's ${measure} is ${score}% on ${counted(scores.rows, `${where} row`)} (95% CI ${ends}).`,
      `模型在 ${whole(scores.rows)} 条${where}样本上的${measure}为 ${score}%（95% 置信区间 ${ends}）。`,
    ),
    ...weaknessesOf(scores, say),
    split === 'dev' &&
      say(
        'There are no test rows. Training was tuned on dev, so this score is somewhat high.',
        '没有测试集。训练时用验证集做过调整，所以这个得分略微偏高。',
      ),
  ];
}
