import { taskOfScores } from '../../tasks/registry.js';
import type { RunReport, Scored } from '../content.js';
import { classFigure, confusionFigure } from '../figures/classes.js';
import { BLUE } from '../figures/colours.js';
import { coverageFigure } from '../figures/coverage.js';
import { curvesFigure } from '../figures/curves.js';
import type { Figure } from '../figures/figure.js';
import { runFinding } from '../findings.js';
import {
  blendNote,
  capitalised,
  confidence,
  counted,
  metricName,
  percent,
  scoreName,
  splitName,
  whole,
} from '../format.js';
import { paragraph, type Say } from '../language.js';
import { classCaption, classTable } from '../tables.js';
import { SCORE_TERMS } from '../terms.js';
import { block, findingParagraph, type Html, headlines, html, lines, notice, table, withLinks } from './html.js';
import { mistakesBlock } from './mistakes.js';
import { Page, tableLinks, type WrittenPage } from './page.js';

/** The figures of a scored run, in order. A line here puts one on both pages, and writes and links its files. */
const FIGURES: ((scored: Scored, say: Say) => Figure | false)[] = [confusionFigure, classFigure, coverageFigure];

const MAX_TABLE_ROWS = 500;

function overall({ split, scores }: Scored, say: Say): Html {
  const name = scoreName(split, taskOfScores(scores).leadMetric, say);
  const classes = scores.labels.length;
  return headlines([
    [
      name,
      `${percent(scores.microF1)}%`,
      confidence(scores.microF1Interval, say) + blendNote(scores.parts, 'microF1', say),
    ],
    [capitalised(metricName('macroF1', say)), `${percent(scores.macroF1)}%`, confidence(scores.macroF1Interval, say)],
    [
      say('Weighted F1', '加权平均F1'),
      `${percent(scores.weightedF1)}%`,
      say('Each class counts by its rows', '按各类样本数加权'),
    ],
    [
      say(`${capitalised(split)} rows`, `${splitName(split, say)}样本数`),
      whole(scores.rows),
      say(counted(classes, 'class', 'classes'), `${whole(classes)} 个类别`),
    ],
  ]);
}

function tableBlock(scored: Scored, say: Say): Html {
  const { labels } = scored.scores;
  return block(
    say,
    'results',
    withLinks(say('All scores', '全部得分'), tableLinks(say)),
    table(classTable(scored.scores, say, labels.slice(0, MAX_TABLE_ROWS))),
    classCaption(scored, say),
    labels.length > MAX_TABLE_ROWS &&
      say(
        `Showing the first ${MAX_TABLE_ROWS} of ${whole(labels.length)} classes; results.csv has them all.`,
        `共 ${whole(labels.length)} 个类别，只显示前 ${MAX_TABLE_ROWS} 个；全部见 results.csv。`,
      ),
  );
}

function training({ history }: RunReport, page: Page): Html | false {
  const { say } = page;
  const title = say('Training', '训练');
  if (history.length === 0)
    return block(say, 'training', title, '', say('No epoch has ended yet.', '还没有完成任何一轮训练。'));
  const [{ dev }] = history;
  const lead = dev?.microF1 === undefined ? 'accuracy' : 'microF1';
  if (history.length > 1) {
    return page.figure(curvesFigure([{ name: '', colour: BLUE, histories: [history] }], [lead, 'macroF1'], say));
  }
  const reason = say(
    'There are no curves: the log has one record, as for a model without epochs.',
    '日志只有一条记录（例如模型不按轮次训练），因此没有学习曲线。',
  );
  if (!dev) return block(say, 'training', title, '', reason);
  const [name, first, macro] = [
    scoreName('dev', lead, say),
    percent(dev.microF1 ?? dev.accuracy),
    percent(dev.macroF1),
  ];
  const scores = say(
    `${name} is ${first}%, and dev macro-F1 ${macro}%.`,
    `${name}为 ${first}%，宏平均F1为 ${macro}%。`,
  );
  return block(say, 'training', title, '', reason, scores);
}

export function runPage(report: RunReport, say: Say): WrittenPage {
  const { name, config, history, outcome } = report;
  const page = new Page(say);
  const body =
    'missing' in outcome
      ? [
          notice(
            say('No scores, confusion matrix or mistakes', '没有得分、混淆矩阵和错误样本'),
            html`<p>${lines(outcome.missing)}</p>`,
          ),
          training(report, page),
        ]
      : [
          html`<section id="finding">${findingParagraph(runFinding(outcome, say), say)}</section>`,
          overall(outcome, say),
          training(report, page),
          FIGURES.map((figureOf) => page.figure(figureOf(outcome, say))),
          tableBlock(outcome, say),
          mistakesBlock(outcome, say),
        ];
  const steps = history.at(-1)?.step ?? 0;
  const summary = paragraph(say, [
    history.length > 1 &&
      say(
        `${counted(history.length, 'epoch')}, ${counted(steps, 'step')}.`,
        `共训练 ${whole(history.length)} 轮、${whole(steps)} 步。`,
      ),
    !('missing' in outcome) &&
      (outcome.split === 'cross-validated'
        ? say(
            'The scores are cross-validated: each row was answered by a model fitted without it.',
            '以下是交叉验证的得分：每条样本都由没学过它的模型来判断。',
          )
        : say(
            `The best weights, scored on the ${outcome.split} rows.`,
            `以下是最佳权重在${splitName(outcome.split, say)}上的得分。`,
          )),
  ]);
  return page.finish({ kind: say('run', '运行报告'), name, summary, terms: SCORE_TERMS }, [
    body,
    html`<details><summary>${say('Settings', '设置')}</summary><pre>${lines(config.trimEnd())}</pre></details>`,
  ]);
}
