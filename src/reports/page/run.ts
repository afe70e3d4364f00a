import { taskOfScores } from '../../tasks/registry.js';
import type { RunReport, Scored } from '../content.js';
import { blendNote, capitalised, counted, interval, percent, whole } from '../format.js';
import { classCaption, classTable } from '../tables.js';
import { classFigure, confusionFigure, mistakesFigure } from './classes.js';
import { curvesFigure } from './curves.js';
import { figure, type Html, headlines, html, lines, notice, page, table } from './html.js';
import { BLUE } from './style.js';

const MAX_TABLE_ROWS = 500;

function overall({ split, scores }: Scored): Html {
  const name = `${capitalised(split)} ${taskOfScores(scores).metric}`;
  const ofParts = blendNote(scores.parts, 'microF1');
  return headlines([
    [name, `${percent(scores.microF1)}%`, `95% CI ${interval(scores.microF1Interval)}${ofParts}`],
    ['Macro-F1', `${percent(scores.macroF1)}%`, `95% CI ${interval(scores.macroF1Interval)}`],
    ['Weighted F1', `${percent(scores.weightedF1)}%`, 'Each class counts by its rows'],
    [`${capitalised(split)} rows`, whole(scores.rows), counted(scores.labels.length, 'class', 'classes')],
  ]);
}

function tableFigure(scored: Scored): Html {
  const { labels } = scored.scores;
  return figure(
    'results',
    'All scores',
    table(classTable(scored.scores, labels.slice(0, MAX_TABLE_ROWS))),
    classCaption(scored),
    labels.length > MAX_TABLE_ROWS &&
      `Showing the first ${MAX_TABLE_ROWS} of ${whole(labels.length)} classes; results.csv has them all.`,
  );
}

function training({ history }: RunReport): Html {
  const lead = history[0]?.dev?.microF1 === undefined ? 'accuracy' : 'microF1';
  if (history.length > 1) return curvesFigure([{ name: '', colour: BLUE, histories: [history] }], [lead, 'macroF1']);
  if (history.length === 0) return figure('training', 'Training', '', 'No epoch has ended yet.');
  const [{ dev }] = history;
  const metric = dev?.microF1 === undefined ? 'accuracy' : 'micro-F1';
  const scores =
    dev !== null &&
    `Dev ${metric} is ${percent(dev.microF1 ?? dev.accuracy)}%, and dev macro-F1 ${percent(dev.macroF1)}%.`;
  const reason = 'There are no curves: the log has one record, as for a model without epochs.';
  return figure('training', 'Training', '', reason, scores);
}

export function runPage(report: RunReport): string {
  const { name, config, history, outcome } = report;
  const body =
    'missing' in outcome
      ? [notice('No scores, confusion matrix or mistakes', html`<p>${lines(outcome.missing)}</p>`), training(report)]
      : [
          overall(outcome),
          training(report),
          [confusionFigure, classFigure, tableFigure, mistakesFigure].map((show) => show(outcome)),
        ];
  const length =
    history.length > 1 && `${counted(history.length, 'epoch')}, ${counted(history.at(-1)?.step ?? 0, 'step')}.`;
  const source = !('missing' in outcome) && `The best weights, scored on the ${outcome.split} rows.`;
  return page('run', name, [length, source].filter(Boolean).join(' '), [
    body,
    html`<details><summary>Settings</summary><pre>${lines(config.trimEnd())}</pre></details>`,
  ]);
}
